#include "ext/attach/image.h"

#include "ext/sqlite/connection.h"

enum {
    FIRST_ROOT_PAGE = 2 /* after that of sqlite_schema */
};

struct builder {
    sqlite3_stmt *insert;
    struct buffer sql;
    size_t rows;
    struct error *error;
};

/* False if the object is to be a virtual table. */
static bool append_view(struct buffer *sql, const struct embedded_object *object,
                        struct error *error) {
    struct definition *view =
        object && object->kind == OBJECT_VIEW ? library_parse(object, error) : NULL;
    bool is_view = view && !library_view_is_table(view);
    if (is_view) {
        buffer_append_text(sql, "CREATE VIEW ");
        definition_append_view_head(view, sql);
        tokens_render(view->statement.body, sql);
    }
    definition_release(view);
    return is_view;
}

static void add_row(void *context, const char *name, const struct embedded_object *object) {
    /* SQLite reads the type in any case, but .tables and its kin list only the lower. */
    static const char *const types[2][2] = {{"table", "view"}, {"TABLE", "VIEW"}};
    struct builder *builder = context;
    struct buffer *sql = &builder->sql;
    sql->size = 0;
    bool is_view = append_view(sql, object, builder->error);
    bool is_private = name[0] == '_';
    if (!is_view) {
        buffer_append_text(sql, "CREATE VIRTUAL TABLE ");
        buffer_append_quoted(sql, bytes_of(name), '"');
        buffer_append_text(sql, " USING " TRACE_TABLE_MODULE);
    }
    sqlite3_stmt *insert = builder->insert;
    sqlite3_bind_text(insert, 1, types[is_private][is_view], -1, SQLITE_STATIC);
    sqlite3_bind_text(insert, 2, name, -1, SQLITE_STATIC);
    /* VACUUM INTO would write a copy with no rows. It creates each table that has a root page, so
     * one claims to, and refuses to be created. */
    sqlite3_bind_int(insert, 3, !is_private && !is_view && !builder->rows++ ? FIRST_ROOT_PAGE : 0);
    sqlite3_bind_text(insert, 4, buffer_text(sql), -1, SQLITE_STATIC);
    host_check(sqlite3_db_handle(insert), sqlite3_step(insert), builder->error);
    sqlite3_reset(insert);
}

/* Writing the schema's rows directly is thirty times as fast as running the CREATE statements.
 * With sqlite_stat1 there already, the user's ANALYZE does not change the schema. The blob leaves
 * free pages at the end, as schema_file.c wants. */
unsigned char *image_build(const struct names *names, sqlite3_int64 *size, struct error *error) {
    static const char start[] =
        "PRAGMA page_size = 4096; PRAGMA auto_vacuum = NONE; PRAGMA writable_schema = ON; "
        "BEGIN; ANALYZE";
    static const char finish[] = "INSERT INTO sqlite_stat1(stat) VALUES (zeroblob(3 * 4096)); "
                                 "DELETE FROM sqlite_stat1; COMMIT";
    unsigned failures = mem_failures();
    sqlite3 *db = connection_open_private(error);
    if (!db)
        return NULL;
    struct builder builder = {.error = error};
    sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 0, NULL);
    if (host_execute(db, error, start))
        builder.insert =
            host_prepare(db, BYTES("INSERT INTO sqlite_schema VALUES (?1, ?2, ?2, ?3, ?4)"), error);
    if (builder.insert)
        names_each_of_trace(names, add_row, &builder);
    sqlite3_finalize(builder.insert);
    buffer_free(&builder.sql);
    unsigned char *image = NULL;
    if (error_check_memory(error, failures) && host_execute(db, error, finish) &&
        !(image = sqlite3_serialize(db, "main", size, 0)))
        error_set_memory(error);
    sqlite3_close(db);
    return image;
}
