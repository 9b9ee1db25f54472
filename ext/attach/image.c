#include "ext/attach/image.h"

#include "ext/library/library.h"
#include "ext/library/private_db.h"
#include "ext/table/relation.h"
#include "ext/table/vtab.h"

struct builder {
    sqlite3_stmt *insert;
    struct buffer sql;
    struct error *error;
};

static void append_view(struct buffer *sql, const struct embedded_object *object,
                        struct error *error) {
    struct definition *view = library_parse(object, error);
    if (view) {
        library_append_view_head(view, sql);
        tokens_render(view->statement.body, sql);
    }
    definition_release(view);
}

static void add_row(void *context, const char *name, const struct embedded_object *object) {
    struct builder *builder = context;
    bool is_view = object && object->kind == OBJECT_VIEW;
    struct buffer *sql = &builder->sql;
    sql->size = 0;
    if (is_view) {
        buffer_append_text(sql, "CREATE VIEW ");
        append_view(sql, object, builder->error);
    } else {
        buffer_append_text(sql, "CREATE VIRTUAL TABLE ");
        buffer_append_quoted(sql, bytes_of(name), '"');
        buffer_append_text(sql, " USING " TRACE_TABLE_MODULE);
    }
    sqlite3_stmt *insert = builder->insert;
    sqlite3_bind_text(insert, 1, is_view ? "view" : "table", -1, SQLITE_STATIC);
    sqlite3_bind_text(insert, 2, name, -1, SQLITE_STATIC);
    sqlite3_bind_text(insert, 3, buffer_text(sql), -1, SQLITE_STATIC);
    host_check(sqlite3_db_handle(insert), sqlite3_step(insert), builder->error);
    sqlite3_reset(insert);
}

/* Writing the schema's rows directly is thirty times as fast as running the CREATE statements. */
unsigned char *image_build(const struct session *session, sqlite3_int64 *size,
                           struct error *error) {
    unsigned failures = mem_failures();
    sqlite3 *db = private_db_open(error);
    if (!db)
        return NULL;
    struct builder builder = {.error = error};
    sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 0, NULL);
    if (host_execute(db, error,
                     "PRAGMA writable_schema = ON; BEGIN; CREATE VIEW v AS SELECT 1; "
                     "DELETE FROM sqlite_schema"))
        builder.insert =
            host_prepare(db, BYTES("INSERT INTO sqlite_schema VALUES (?1, ?2, ?2, 0, ?3)"), error);
    if (builder.insert)
        relation_each_name(session, add_row, &builder);
    sqlite3_finalize(builder.insert);
    buffer_free(&builder.sql);
    unsigned char *image = NULL;
    if (error_check_memory(error, failures) && host_execute(db, error, "COMMIT") &&
        !(image = sqlite3_serialize(db, "main", size, 0)))
        error_set_memory(error);
    sqlite3_close(db);
    return image;
}
