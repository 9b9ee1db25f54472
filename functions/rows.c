/* How rows reach a table function: by a table's name, by a query's text, or gathered by the _rows
 * aggregate.
 *
 *     SELECT * FROM f('my_table');
 *     SELECT * FROM f('SELECT id, ts, dur FROM slice WHERE depth = 0');
 *     SELECT * FROM f((SELECT _rows(id, ts, dur) FROM (SELECT ...)));
 *
 * The aggregate's result is a pointer, which SQL sees as NULL and cannot forge.
 */
#include "functions/function.h"
#include "store/table_shape.h"

static const char pointer_type[] = "perfetto_ext rows";

/* An aggregate over no rows never learns how many columns it has. */
enum {
    COLUMNS_OF_NO_ROWS = 64
};

static void step_rows(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct table **table = sqlite3_aggregate_context(context, sizeof(struct table *));
    if (table && !*table)
        *table = table_create_untyped((size_t)count, NULL);
    if (!table || !*table) {
        mem_note_failure();
        return;
    }
    row_id row = table_add_row(*table);
    for (int i = 0; i < count; i++)
        column_set_value(&(*table)->columns[i], row, host_read_value(arguments[i]));
}

static void release_rows(void *table) {
    table_release(table);
}

static void finish_rows(sqlite3_context *context) {
    struct table **gathered = sqlite3_aggregate_context(context, 0);
    struct table *table =
        gathered && *gathered ? *gathered : table_create_untyped(COLUMNS_OF_NO_ROWS, NULL);
    if (table)
        sqlite3_result_pointer(context, table, pointer_type, release_rows);
}

DEFINE_FUNCTION(_rows, .description = "Gathers rows, to pass to a table function.",
                .parameters = {{"value", "ANY", "A column."}}, .returns = "ANY", .variadic = true,
                .step = step_rows, .final = finish_rows);

struct table *function_rows_of(sqlite3_value *value) {
    return value ? sqlite3_value_pointer(value, pointer_type) : NULL;
}

/* The name may come from a view in an untrusted database, so it is quoted and never run as SQL. */
static void append_table_name(struct buffer *sql, sqlite3 *db, struct bytes name) {
    struct bytes table = name;
    struct bytes schema = bytes_take_until(&table, '.');
    for (int i = 0; table.data && sqlite3_db_name(db, i); i++) {
        if (bytes_equal_ignoring_case(schema, bytes_of(sqlite3_db_name(db, i)))) {
            buffer_append_quoted(sql, schema, '"');
            buffer_append_char(sql, '.');
            name = table;
            break;
        }
    }
    buffer_append_quoted(sql, name, '"');
}

static bool is_query(struct bytes text) {
    text = bytes_trim(text);
    size_t size = 0;
    while (size < text.size && char_is_letter(text.data[size]))
        size++;
    struct bytes verb = bytes_first(text, size);
    return size < text.size && (char_is_space(text.data[size]) || text.data[size] == '*') &&
           (bytes_equal_ignoring_case(verb, BYTES("SELECT")) ||
            bytes_equal_ignoring_case(verb, BYTES("WITH")));
}

static struct table *read_named_table(struct table_call *call, struct bytes name,
                                      const char *columns) {
    struct buffer sql = {0};
    buffer_printf(&sql, "SELECT %s FROM ", columns);
    if (!is_query(name))
        append_table_name(&sql, call->host->db, name);
    else if (call->host->is_users_text(call->host, name))
        buffer_printf(&sql, "(%.*s\n)", BYTES_FORMAT(name));
    else
        error_set(call->error, "a query in place of a table's name must be a literal or a "
                               "parameter of your own statement, or of a view in temp");
    sqlite3_stmt *statement =
        call->error->code ? NULL : host_prepare(call->host->db, buffer_bytes(&sql), call->error);
    buffer_free(&sql);
    struct table *table =
        statement ? table_create_untyped((size_t)sqlite3_column_count(statement), NULL) : NULL;
    if (!table || !host_collect(statement, table, call->error)) {
        table_release(table);
        table = NULL;
        error_set_memory(call->error);
        if (call->error->code == ERROR_INVALID && !strstr(call->error->message, "reading "))
            error_prefix(call->error, "reading %s from %.*s: ", columns, BYTES_FORMAT(name));
    }
    sqlite3_finalize(statement);
    return table;
}

struct table *table_call_rows(struct table_call *call, int parameter, const char *columns) {
    sqlite3_value *argument = call->arguments[parameter];
    struct table *gathered = function_rows_of(argument);
    size_t needed = 0;
    for (struct bytes rest = bytes_of(columns); rest.data; needed++)
        bytes_take_until(&rest, ',');
    if (gathered && gathered->def->column_count >= needed)
        return table_retain(gathered);
    if (argument && sqlite3_value_type(argument) == SQLITE_TEXT)
        return read_named_table(call, host_read_text(argument), columns);
    error_set(call->error,
              "argument %d must be the name, in single quotes, of a table with the columns %s",
              parameter + 1, columns);
    return NULL;
}
