/* Hands SQLite the cells of a cursor's row. */
#include "ext/table/cursor.h"

static ALWAYS_INLINE void return_text(const struct cursor *cursor, sqlite3_context *context,
                                      const struct column *column, row_id row) {
    /* Given no length, SQLite knows that the text is terminated, and never copies it. */
    string_id id = column_string(column, row);
    if (id)
        sqlite3_result_text(context, string_pool_get(column->pool, id).data, -1,
                            id <= cursor->reading.last_lasting_string ? SQLITE_STATIC
                                                                      : SQLITE_TRANSIENT);
}

/* A row that has not been folded is a group of one. */
static int return_part(struct cursor *cursor, sqlite3_context *context, int part) {
    if (!cursor->folding || part >= cursor->folding->part_count) {
        sqlite3_result_error(context, FOLD_PART_COLUMN " columns are for scripts' own use", -1);
        return SQLITE_ERROR;
    }
    int op = cursor->folding->parts[part].op;
    int position = cursor->folding->parts[part].column;
    row_id row = cursor->scan.batch[cursor->at];
    if (cursor->fold_state != UNFOLDED) {
        size_t group =
            cursor->fold_state == FOLDED_WHOLE ? fold_group_of(&cursor->fold, row) : cursor->at;
        int64_t value = fold_part(&cursor->fold, group, (size_t)part);
        if (value != NULL_INT)
            sqlite3_result_int64(context, value);
        return SQLITE_OK;
    }
    if (op > FOLD_COUNT)
        return cursor_column(&cursor->base, context, position);
    const struct column *column = column_at(cursor, op == FOLD_ROWS ? ROWID_COLUMN : position);
    if (!column)
        return cursor_report_failure(cursor);
    sqlite3_result_int(context, op == FOLD_ROWS || column_value(column, row).type != VALUE_NULL);
    return SQLITE_OK;
}

static int return_stored_table(struct cursor *cursor, sqlite3_context *context) {
    const struct reading *reading = &cursor->reading;
    cursor->stored = (struct stored_table){reading->rows.table, reading->chosen.trace};
    bool has_bias = false;
    for (size_t i = 0; i < reading->rows.table->def->column_count; i++)
        has_bias |= bias_at(cursor, (int)i) != 0;
    if (!has_bias && !reading->rows.is_selection)
        sqlite3_result_pointer(context, &cursor->stored, STORED_TABLE_POINTER, NULL);
    return SQLITE_OK;
}

/* Apart from cursor_column, which then has no registers to save. */
static __attribute__((noinline)) int return_any_cell(struct cursor *cursor,
                                                     sqlite3_context *context, int position) {
    const struct relation *relation = &vtab_of(cursor)->relation;
    int beyond = position - (int)relation_column_count(relation);
    if (beyond >= 0 && !relation->parameter_count)
        return beyond ? return_part(cursor, context, beyond - 1)
                      : return_stored_table(cursor, context);
    if (beyond >= 0) {
        host_return_value(context, cursor->reading.arguments.items[beyond].value);
        return SQLITE_OK;
    }
    const struct column *column = column_at(cursor, position);
    if (!column)
        return cursor_report_failure(cursor);
    row_id row = cursor->scan.batch[cursor->at];
    if (column->storage == STORAGE_TEXT) {
        return_text(cursor, context, column, row);
        return SQLITE_OK;
    }
    struct value value = column_value(column, row);
    int64_t bias = bias_at(cursor, position);
    if (bias && value.type == VALUE_INT)
        value.integer = saturating_add(value.integer, bias);
    host_return_value(context, value);
    return SQLITE_OK;
}

int cursor_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int position) {
    struct cursor *cursor = (struct cursor *)base;
    const struct column *column = cursor->columns[position];
    if (UNLIKELY(!column))
        return return_any_cell(cursor, context, position);
    row_id row = cursor->scan.batch[cursor->at];
    if (column->storage == STORAGE_INT && LIKELY(!bias_at(cursor, position))) {
        uint64_t code = column_code(column, row);
        if (code)
            sqlite3_result_int64(context, column_int_of_code(column, code));
    } else if (column->storage == STORAGE_TEXT) {
        return_text(cursor, context, column, row);
    } else if (column->storage == STORAGE_ID) {
        sqlite3_result_int64(context, row);
    } else {
        return return_any_cell(cursor, context, position);
    }
    return SQLITE_OK;
}
