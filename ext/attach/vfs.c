/* It is SQLite's own memdb VFS, whose files start out as the image and carry an attachment. An open
 * can only say "unable to open database", so a bad trace attaches, and its first read says why. */
#include "ext/attach/vfs.h"

#include "ext/attach/attachment.h"
#include "ext/attach/image.h"

static pthread_mutex_t registration_lock = PTHREAD_MUTEX_INITIALIZER;
static sqlite3_vfs *memory_vfs;
static sqlite3_vfs trace_vfs;

static int write_image(sqlite3_file *file, const struct session *session) {
    struct error error = {0};
    sqlite3_int64 size;
    unsigned char *image = image_build(session, &size, &error);
    int status = image ? file->pMethods->xWrite(file, image, (int)size, 0) : SQLITE_NOMEM;
    sqlite3_free(image);
    return status;
}

/* Straight after the open, SQLite says which connection it is for. Loading then, and not in the
 * open, is what lets Ctrl-C stop an ATTACH. */
static int control_file(sqlite3_file *file, int operation, void *argument) {
    struct attachment *attachment = attachment_of_file(file);
    if (operation == SQLITE_FCNTL_PDB && attachment->unread_path) {
        struct session *session = session_of_connection(*(sqlite3 **)argument);
        if (session && session->user.objects.count && write_image(file, session) != SQLITE_OK)
            return SQLITE_NOMEM;
        attachment_join(attachment, session);
    }
    return attachment->inner->xFileControl(file, operation, argument);
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags,
                     int *granted) {
    (void)vfs;
    int status = memory_vfs->xOpen(memory_vfs, NULL, file, flags, granted);
    if (status != SQLITE_OK || !(flags & SQLITE_OPEN_MAIN_DB) || !path)
        return status;
    struct attachment *attachment = attachment_wrap(file);
    if (attachment) {
        attachment->methods.xFileControl = control_file;
        attachment->unread_path = bytes_copy(bytes_of(path));
    }
    status = attachment && attachment->unread_path ? write_image(file, NULL) : SQLITE_NOMEM;
    if (status != SQLITE_OK) {
        file->pMethods->xClose(file);
        file->pMethods = NULL;
    }
    return status;
}

int vfs_register(void) {
    int status = SQLITE_OK;
    pthread_mutex_lock(&registration_lock);
    if (!memory_vfs && (memory_vfs = sqlite3_vfs_find("memdb"))) {
        trace_vfs = *memory_vfs;
        trace_vfs.zName = "perfetto";
        trace_vfs.pNext = NULL;
        trace_vfs.xOpen = open_file;
        status = sqlite3_vfs_register(&trace_vfs, 0);
    }
    if (!memory_vfs)
        status = SQLITE_ERROR;
    pthread_mutex_unlock(&registration_lock);
    return status;
}
