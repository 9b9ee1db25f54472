/* The file of an in-memory database that holds the image (image.h), and so stands for a trace.
 *
 * This lies between SQLite and the file's own methods. It notices a DETACH, of which SQLite tells
 * nobody, and refuses changes and backups. The file cannot simply be read-only: that would break
 * the user's BEGIN IMMEDIATE and ANALYZE, which take in every attached database.
 */
#ifndef EXT_ATTACH_SCHEMA_FILE_H
#define EXT_ATTACH_SCHEMA_FILE_H

#include "ext/attach/shared_trace.h"
#include "functions/host.h"

struct schema_file {
    sqlite3_io_methods methods; /* It must come first. */
    const sqlite3_io_methods *inner;
    struct shared_trace *shared; /* NULL if there is no trace */
    struct error failure;        /* why not */
    char *unread_path;           /* of a trace that the VFS has opened and not loaded yet */

    /* Of the connection that it is attached to, once that knows of it. */
    sqlite3 *db;
    void (*on_close)(void *context, struct schema_file *schema);
    void *context;
};

/* A schema with no trace, which `file` owns from now on; or NULL. */
MUST_CHECK struct schema_file *schema_file_create(sqlite3_file *file);

/* NULL if the file, which may be NULL, is not a trace's. */
struct schema_file *schema_file_of(sqlite3_file *file);
sqlite3_file *schema_file_find(sqlite3 *db, const char *name);

/* Puts the image in the database of that name, which `*schema` then stands for. A NULL one is
 * made. It frees `image`. If it fails, the schema may have been closed. */
MUST_CHECK bool schema_file_install(struct schema_file **schema, sqlite3 *db, const char *name,
                                    unsigned char *image, sqlite3_int64 size, struct error *error);

#endif
