#include "ext/attach/schema_file.h"

#include "ext/dialect/token.h"
#include "ext/sqlite/running.h"

/* In the header of an SQLite file: a count of the changes to its schema. */
enum {
    COOKIE_OFFSET = 40,
    COOKIE_SIZE = 4
};

static struct schema_file *wrapper_of(sqlite3_file *file) {
    return (struct schema_file *)file->pMethods;
}

static void schema_file_free(struct schema_file *schema) {
    if (schema->on_close)
        schema->on_close(schema->context, schema);
    shared_trace_close(schema->shared);
    mem_free(schema->unread_path);
    mem_free(schema);
}

static int close_file(sqlite3_file *file) {
    struct schema_file *schema = wrapper_of(file);
    file->pMethods = schema->inner;
    schema_file_free(schema);
    return file->pMethods->xClose(file);
}

static bool changes_schema(sqlite3_stmt *statement) {
    struct bytes rest = bytes_of(sqlite3_sql(statement));
    struct token verb;
    do
        verb = token_take(&rest);
    while (token_is_blank(&verb));
    return token_is_any(&verb, "CREATE DROP ALTER");
}

/* This fails the statement itself, and leaves the user's transaction standing. */
static int lock_file(sqlite3_file *file, int level) {
    const struct schema_file *schema = wrapper_of(file);
    sqlite3_stmt *statement = NULL;
    while (schema->db && level == SQLITE_LOCK_RESERVED &&
           (statement = running_next(schema->db, statement)))
        if (running_is_certain(statement) && changes_schema(statement))
            return SQLITE_READONLY;
    return schema->inner->xLock(file, level);
}

/* After BEGIN IMMEDIATE the lock is held already, and a change shows only at the commit. The first
 * page is written before any other. */
static int write_file(sqlite3_file *file, const void *page, int size, sqlite3_int64 offset) {
    const sqlite3_io_methods *inner = wrapper_of(file)->inner;
    char cookie[COOKIE_SIZE];
    if (!offset && inner->xRead(file, cookie, COOKIE_SIZE, COOKIE_OFFSET) == SQLITE_OK &&
        memcmp(cookie, (const char *)page + COOKIE_OFFSET, COOKIE_SIZE) != 0)
        return SQLITE_READONLY;
    return inner->xWrite(file, page, size, offset);
}

/* The image's last page is a free one, which nothing reads but a backup. */
static int read_file(sqlite3_file *file, void *page, int size, sqlite3_int64 offset) {
    const sqlite3_io_methods *inner = wrapper_of(file)->inner;
    sqlite3_int64 end = 0;
    inner->xFileSize(file, &end);
    return offset + size == end ? SQLITE_PERM : inner->xRead(file, page, size, offset);
}

static void wrap(struct schema_file *schema, sqlite3_file *file) {
    schema->inner = file->pMethods;
    schema->methods = *file->pMethods;
    schema->methods.xClose = close_file;
    schema->methods.xLock = lock_file;
    schema->methods.xWrite = write_file;
    schema->methods.xRead = read_file;
    file->pMethods = &schema->methods;
}

struct schema_file *schema_file_create(sqlite3_file *file) {
    struct schema_file *schema = mem_zalloc(1, sizeof *schema);
    if (schema)
        wrap(schema, file);
    return schema;
}

struct schema_file *schema_file_of(sqlite3_file *file) {
    return file && file->pMethods && file->pMethods->xClose == close_file ? wrapper_of(file) : NULL;
}

sqlite3_file *schema_file_find(sqlite3 *db, const char *name) {
    sqlite3_file *file = NULL;
    sqlite3_file_control(db, name, SQLITE_FCNTL_FILE_POINTER, &file);
    return file;
}

bool schema_file_install(struct schema_file **schema, sqlite3 *db, const char *name,
                         unsigned char *image, sqlite3_int64 size, struct error *error) {
    unsigned flags = SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE;
    if (*schema)
        schema_file_find(db, name)->pMethods = (*schema)->inner;
    host_check(db, sqlite3_deserialize(db, name, image, size, size, flags), error);
    sqlite3_file *file = schema_file_find(db, name);
    if (*schema && file && file->pMethods)
        wrap(*schema, file);
    else if (*schema)
        schema_file_free(*schema);
    else if (!error->code && !(*schema = schema_file_create(file)))
        error_set_memory(error);
    return !error->code;
}
