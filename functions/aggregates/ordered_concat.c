/* group_concat(... ORDER BY ...) for an SQLite before 3.44. PerfettoSQL is rewritten to call it:
 *
 *     group_concat(DISTINCT name ORDER BY ts DESC, id)
 *     _ordered_concat(1, name, ',', ts, 'D', id, '')
 */
#include "base/sort.h"
#include "functions/function.h"
#include "store/column_order.h"
#include "store/table_shape.h"

enum {
    DISTINCT_ARGUMENT,
    VALUE_ARGUMENT,
    SEPARATOR_ARGUMENT,
    FIRST_KEY_ARGUMENT,
    MOST_KEYS = 16
};

/* Each key has two columns: where NULL goes, and the value. */
enum {
    VALUE_COLUMN,
    TEXT_COLUMN,
    SEPARATOR_COLUMN,
    FIRST_KEY_COLUMN
};

struct concat {
    struct table *rows;
    bool is_distinct;
    struct order_term order[2 * MOST_KEYS];
    size_t order_count;
};

/* `how` has D for DESC, F or L for NULLS FIRST or LAST, and C for COLLATE NOCASE. */
static void set_key(struct order_term *terms, row_id row, struct value key, struct bytes how) {
    struct buffer folded = {0};
    bool is_null = key.type == VALUE_NULL;
    terms[1].descending = bytes_contains(how, "D");
    terms[0].descending =
        bytes_contains(how, "F") || (!terms[1].descending && !bytes_contains(how, "L"));
    if (key.type == VALUE_TEXT && bytes_contains(how, "C")) {
        for (size_t i = 0; i < key.bytes.size; i++)
            buffer_append_char(&folded, char_to_lower(key.bytes.data[i]));
        key.bytes = buffer_bytes(&folded);
    }
    column_set_value(terms[0].column, row, value_int(is_null));
    column_set_value(terms[1].column, row, key);
    buffer_free(&folded);
}

static void add_row(sqlite3_context *context, int count, sqlite3_value **arguments) {
    size_t order_count = (size_t)(count - FIRST_KEY_ARGUMENT) / 2 * 2;
    if (order_count > 2 * (size_t)MOST_KEYS) {
        function_fail(context, "group_concat can be ordered by at most %d terms", MOST_KEYS);
        return;
    }
    struct concat *concat = sqlite3_aggregate_context(context, sizeof *concat);
    if (concat && !concat->rows)
        concat->rows = table_create_untyped(FIRST_KEY_COLUMN + order_count, NULL);
    if (!concat || !concat->rows) {
        mem_note_failure();
        return;
    }
    if (sqlite3_value_type(arguments[VALUE_ARGUMENT]) == SQLITE_NULL)
        return;
    struct column *columns = concat->rows->columns;
    row_id row = table_add_row(concat->rows);
    concat->is_distinct = sqlite3_value_int(arguments[DISTINCT_ARGUMENT]);
    concat->order_count = order_count;
    for (size_t i = 0; i < order_count; i += 2) {
        concat->order[i].column = &columns[FIRST_KEY_COLUMN + i];
        concat->order[i + 1].column = &columns[FIRST_KEY_COLUMN + i + 1];
        set_key(&concat->order[i], row, host_read_value(arguments[FIRST_KEY_ARGUMENT + i]),
                host_read_text(arguments[FIRST_KEY_ARGUMENT + i + 1]));
    }
    if (concat->is_distinct)
        column_set_value(&columns[VALUE_COLUMN], row, host_read_value(arguments[VALUE_ARGUMENT]));
    column_set_value(&columns[TEXT_COLUMN], row,
                     value_text(host_read_text(arguments[VALUE_ARGUMENT])));
    column_set_value(&columns[SEPARATOR_COLUMN], row,
                     value_text(host_read_text(arguments[SEPARATOR_ARGUMENT])));
}

/* Keeps the first row of each value, and returns how many that leaves. */
static size_t drop_repeats(struct column *values, row_id *rows, size_t count) {
    struct map seen = {0};
    size_t kept = 0;
    for (size_t i = 0; i < count && column_prepare_keys(values); i++) {
        bool added = false;
        if (map_insert(&seen, column_key(values, rows[i]), &added) && added)
            rows[kept++] = rows[i];
    }
    map_free(&seen);
    return kept;
}

static void finish(sqlite3_context *context) {
    struct concat *concat = sqlite3_aggregate_context(context, 0);
    if (!concat || !concat->rows)
        return;
    struct column *columns = concat->rows->columns;
    size_t count = concat->rows->row_count;
    row_id *rows = sort_identity(count);
    bool is_ready = rows;
    for (size_t i = 0; i < concat->order_count; i++)
        is_ready = is_ready && column_prepare_keys(concat->order[i].column);
    if (is_ready && concat->is_distinct)
        count = drop_repeats(&columns[VALUE_COLUMN], rows, count);
    if (is_ready && count && rows_sort(rows, count, concat->order, concat->order_count)) {
        struct buffer text = {0};
        for (size_t i = 0; i < count; i++) {
            struct value separator = column_value(&columns[SEPARATOR_COLUMN], rows[i]);
            if (i && separator.type == VALUE_TEXT)
                buffer_append(&text, separator.bytes);
            buffer_append(&text, column_value(&columns[TEXT_COLUMN], rows[i]).bytes);
        }
        host_return_value(context, value_text(buffer_bytes(&text)));
        buffer_free(&text);
    }
    mem_free(rows);
    table_release(concat->rows);
}

DEFINE_FUNCTION(_ordered_concat, .description = "Joins values in the order of some keys.",
                .parameters = {{"is_distinct", "BOOL", "Whether to leave out repeats."},
                               {"value", "ANY", "The value."},
                               {"separator", "STRING", "What comes before it."},
                               {"key", "ANY", "A key, and then how it orders."}},
                .returns = "STRING", .variadic = true, .pure = true, .step = add_row,
                .final = finish);
