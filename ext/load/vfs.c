/* It is SQLite's own memdb VFS, whose files start out as the image and stand for a trace. An open
 * can only say "unable to open database", so a bad trace attaches, and its first read says why. */
#include "ext/load/vfs.h"

#include "ext/attach/image.h"
#include "ext/load/load.h"
#include "ext/sqlite/process_lock.h"

static sqlite3_vfs *memory_vfs;
static sqlite3_vfs trace_vfs;

static int write_image(sqlite3_file *file, const struct names *names) {
    struct error error = {0};
    sqlite3_int64 size;
    unsigned char *image = image_build(names, &size, &error);
    int status =
        image ? schema_file_of(file)->inner->xWrite(file, image, (int)size, 0) : SQLITE_NOMEM;
    sqlite3_free(image);
    return status;
}

/* `session` is NULL if the connection has not loaded the extension. */
static void load(sqlite3_file *file, struct session *session) {
    struct schema_file *schema = schema_file_of(file);
    if (session && names_modules(session->names)->objects.count &&
        write_image(file, session->names) != SQLITE_OK)
        error_set_memory(&schema->failure);
    else if (!session || !session->settings.is_locked ||
             session_check_direct(session, "ATTACH", &schema->failure))
        schema->shared =
            load_shared(session, (struct load_request){schema->unread_path}, &schema->failure);
    mem_free(schema->unread_path);
    schema->unread_path = NULL;
    if (session)
        attachments_adopt(session->attachments, schema);
}

/* Straight after the open, SQLite says which connection it is for. Loading then, and not in the
 * open, is what lets Ctrl-C stop an ATTACH. */
static int control_file(sqlite3_file *file, int operation, void *argument) {
    const struct schema_file *schema = schema_file_of(file);
    if (operation == SQLITE_FCNTL_PDB && schema->unread_path)
        load(file, session_of_connection(*(sqlite3 **)argument));
    return schema->inner->xFileControl(file, operation, argument);
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags,
                     int *granted) {
    (void)vfs;
    int status = memory_vfs->xOpen(memory_vfs, NULL, file, flags, granted);
    if (status != SQLITE_OK || !(flags & SQLITE_OPEN_MAIN_DB) || !path)
        return status;
    struct schema_file *schema = schema_file_create(file);
    if (schema) {
        schema->methods.xFileControl = control_file;
        schema->unread_path = bytes_copy(bytes_of(path));
    }
    status = schema && schema->unread_path ? write_image(file, NULL) : SQLITE_NOMEM;
    if (status != SQLITE_OK) {
        file->pMethods->xClose(file);
        file->pMethods = NULL;
    }
    return status;
}

int vfs_register(void) {
    int status = SQLITE_OK;
    process_lock();
    if (!memory_vfs && (memory_vfs = sqlite3_vfs_find("memdb"))) {
        trace_vfs = *memory_vfs;
        trace_vfs.zName = "perfetto";
        trace_vfs.pNext = NULL;
        trace_vfs.xOpen = open_file;
        status = sqlite3_vfs_register(&trace_vfs, 0);
    }
    if (!memory_vfs)
        status = SQLITE_ERROR;
    process_unlock();
    return status;
}
