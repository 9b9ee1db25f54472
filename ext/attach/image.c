#include "ext/attach/image.h"

#include "ext/sqlite/schema_writer.h"

struct builder {
    struct schema_writer writer;
    struct buffer sql;
    bool has_claimed_root;
    struct error *error;
};

/* False if the view is to be a virtual table. Parsing them all would take as long as the rest of
 * start-up, so the build has picked most of them apart. */
static bool append_view(struct buffer *sql, const struct embedded_object *object,
                        struct error *error) {
    buffer_append_text(sql, "CREATE VIEW ");
    if (object->view) {
        buffer_append_text(sql, object->view);
        return *object->view;
    }
    struct definition *view = library_parse(object, error);
    bool is_view = view && !library_view_is_table(view);
    if (is_view) {
        definition_append_view_head(view, sql);
        tokens_render(view->statement.body, sql);
    }
    definition_release(view);
    return is_view;
}

/* SQLite reads a row's type in any case, but .tables and its kin list only the lower. */
static void add_row(void *context, const char *name, const struct embedded_object *object) {
    struct builder *builder = context;
    struct buffer *sql = &builder->sql;
    bool is_private = name[0] == '_';
    sql->size = 0;
    if (object && object->kind == OBJECT_VIEW && append_view(sql, object, builder->error) &&
        schema_writer_add(&builder->writer, (struct schema_row){is_private ? "VIEW" : "view", name,
                                                                0, buffer_bytes(sql)}))
        return;
    sql->size = 0;
    buffer_append_text(sql, "CREATE VIRTUAL TABLE ");
    buffer_append_quoted(sql, bytes_of(name), '"');
    buffer_append_text(sql, " USING " TRACE_TABLE_MODULE);
    struct schema_row row = {is_private ? "TABLE" : "table", name, 0, buffer_bytes(sql)};
    /* VACUUM INTO would write a copy with no rows. It creates each table that has a root page, so
     * one claims to, and refuses to be created. */
    if (!is_private && !builder->has_claimed_root) {
        row.root_page = SCHEMA_SOME_ROOT_PAGE;
        builder->has_claimed_root = true;
    }
    if (!schema_writer_add(&builder->writer, row))
        error_set(builder->error, "a table's name is too long: %.40s...", name);
}

unsigned char *image_build(const struct names *names, sqlite3_int64 *size, struct error *error) {
    unsigned failures = mem_failures();
    struct builder builder = {.error = error};
    names_each_of_trace(names, add_row, &builder);
    buffer_free(&builder.sql);
    error_check_memory(error, failures);
    return schema_writer_finish(&builder.writer, size, error);
}
