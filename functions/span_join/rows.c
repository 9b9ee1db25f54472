#include "functions/span_join/rows.h"

#include "store/table_shape.h"

/* NULL if SQLite refuses it. */
static sqlite3_stmt *prepare_select(sqlite3 *db, const char *columns, struct join_input *input) {
    struct error ignored = {0};
    struct buffer sql = {0};
    buffer_printf(&sql, "SELECT %s FROM %s LIMIT 1", columns, buffer_text(&input->table));
    sqlite3_stmt *query = host_prepare(db, buffer_bytes(&sql), &ignored);
    buffer_free(&sql);
    return query;
}

/* A view may pass on the column of a table whose rows it does not have. */
static bool hides_stored_column(sqlite3 *db, struct join_input *input) {
    sqlite3_stmt *all = prepare_select(db, "*", input);
    bool hides = all;
    for (int i = 0; hides && i < sqlite3_column_count(all); i++) {
        const char *name = sqlite3_column_name(all, i);
        hides = name && sqlite3_stricmp(name, STORED_TABLE_COLUMN) != 0;
    }
    sqlite3_finalize(all);
    return hides;
}

/* SQLite decides what the name means, and for which trace. */
static void find_stored_table(struct join_rows *rows, sqlite3 *db, struct join_input *input) {
    sqlite3_stmt *query = prepare_select(db, STORED_TABLE_COLUMN, input);
    const struct stored_table *stored =
        query && hides_stored_column(db, input) && sqlite3_step(query) == SQLITE_ROW
            ? sqlite3_value_pointer(sqlite3_column_value(query, 0), STORED_TABLE_POINTER)
            : NULL;
    if (stored) {
        rows->table = table_retain(stored->table);
        rows->trace = trace_retain(stored->trace);
    }
    sqlite3_finalize(query);
}

/* An absent name adds NULL. */
static bool add_stored_column(struct join_rows *rows, struct bytes name) {
    int position = name.size ? table_def_find(rows->table->def, name) : -1;
    struct column *column = position < 0 ? NULL : table_column(rows->table, (size_t)position);
    return (column || !name.size) && VEC_PUSH(&rows->columns, column);
}

static bool read_in_place(struct join_rows *rows, sqlite3 *db, const struct join_reading *reading) {
    struct join_input *input = reading->input;
    find_stored_table(rows, db, input);
    bool ok = rows->table && add_stored_column(rows, BYTES("ts")) &&
              add_stored_column(rows, input->has_dur ? BYTES("dur") : NO_BYTES) &&
              add_stored_column(rows, buffer_bytes(&input->partition));
    for (size_t i = 0; ok && i < reading->carried_count; i++)
        ok = reading->carried[i].size && add_stored_column(rows, reading->carried[i]);
    if (!ok)
        join_rows_free(rows);
    return ok;
}

static void write_query(const struct join_reading *reading, struct buffer *sql) {
    struct join_input *input = reading->input;
    buffer_printf(sql, "SELECT ts, %s, ", input->has_dur ? "dur" : "0");
    if (input->partition.size)
        buffer_append_quoted(sql, buffer_bytes(&input->partition), '`');
    else
        buffer_append_text(sql, "NULL");
    for (size_t i = 0; i < reading->carried_count; i++) {
        buffer_append_text(sql, ", ");
        buffer_append_quoted(sql, reading->carried[i], '`');
    }
    buffer_printf(sql, " FROM %s", buffer_text(&input->table));
    if (reading->partition) {
        buffer_append_text(sql, " WHERE ");
        buffer_append_quoted(sql, buffer_bytes(&input->partition), '`');
        buffer_printf(sql, " = %lld", (long long)*reading->partition);
    }
}

static bool read_copy(struct join_rows *rows, sqlite3 *db, const struct join_reading *reading,
                      struct error *error) {
    size_t count = JOIN_FIRST_CARRIED + reading->carried_count;
    rows->is_copy = true;
    if (!(rows->table = table_create_untyped(count, NULL)) || !VEC_RESERVE(&rows->columns, count))
        return error_set_memory(error);
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(&rows->columns, &rows->table->columns[i]);
    struct buffer sql = {0};
    write_query(reading, &sql);
    sqlite3_stmt *query = host_prepare(db, buffer_bytes(&sql), error);
    buffer_free(&sql);
    bool ok = query && host_collect(query, rows->table, error);
    sqlite3_finalize(query);
    return ok;
}

/* For one partition, a query can use an index. */
bool join_rows_read(struct join_rows *rows, sqlite3 *db, const struct join_reading *reading,
                    struct error *error) {
    return (!reading->partition && read_in_place(rows, db, reading)) ||
           read_copy(rows, db, reading, error);
}

void join_rows_drop_times(struct join_rows *rows) {
    if (rows->is_copy) {
        column_free(rows->columns.items[JOIN_TS]);
        column_free(rows->columns.items[JOIN_DUR]);
    }
}

void join_rows_free(struct join_rows *rows) {
    table_release(rows->table);
    trace_release(rows->trace);
    VEC_FREE(&rows->columns);
    *rows = (struct join_rows){0};
}
