/* The glue between table functions and timelines. */
#include "functions/intervals/call.h"

#include "base/buffer.h"
#include "base/sort.h"

struct table *intervals_read_rows(struct table_call *call, int parameter,
                                  const struct interval_layout *layout,
                                  struct timeline_source *source) {
    struct buffer columns = {0};
    buffer_append_text(&columns, layout->columns);
    struct bytes key_name = layout->key_name ? host_read_text(layout->key_name) : NO_BYTES;
    if (key_name.data) {
        /* In double quotes, a misspelt name would be taken for a string. */
        buffer_append_text(&columns, ", ");
        buffer_append_quoted(&columns, key_name, '`');
    }
    struct table *rows = table_call_rows(call, parameter, buffer_text(&columns));
    buffer_free(&columns);
    if (!rows)
        return NULL;
    size_t count = rows->def->column_count;
    if (!rows->row_count) {
        *source = (struct timeline_source){0};
    } else if (count < layout->column_count || count > layout->column_count + layout->most_keys) {
        error_set(call->error, "expected %s and at most %zu partition columns", layout->columns,
                  layout->most_keys);
        table_release(rows);
        return NULL;
    } else {
        *source = (struct timeline_source){.end_row = rows->row_count,
                                           .ts = &rows->columns[0],
                                           .dur = &rows->columns[1],
                                           .keys = rows->columns + layout->column_count,
                                           .key_count = count - layout->column_count};
    }
    return rows;
}

bool intervals_read(struct table_call *call, int parameter, const struct interval_layout *layout,
                    struct intervals *intervals) {
    struct timeline_source source;
    *intervals = (struct intervals){.rows = intervals_read_rows(call, parameter, layout, &source)};
    return intervals->rows &&
           (timeline_build(&intervals->timeline, &source) || error_set_memory(call->error));
}

void intervals_free(struct intervals *intervals) {
    timeline_free(&intervals->timeline);
    table_release(intervals->rows);
}

row_id intervals_add(struct table_call *call, int64_t ts, int64_t end) {
    row_id row = table_add_row(call->result);
    column_set_int(&call->result->columns[0], row, ts);
    column_set_int(&call->result->columns[1], row, saturating_sub(end, ts));
    return row;
}

void intervals_set_keys(struct table_call *call, row_id first_row, struct column *first_key,
                        const struct timeline *timeline, const struct lane *lane) {
    for (size_t i = 0; i < timeline->key_count; i++) {
        struct value key = timeline_key(timeline, lane, i);
        for (row_id row = first_row; row < call->result->row_count; row++)
            column_set_value(&first_key[i], row, key);
    }
}

row_id *intervals_by_end(struct span_run run) {
    row_id *order = sort_identity(run.count);
    uint64_t *keys = mem_alloc(run.count, sizeof *keys);
    bool ok = order && keys;
    for (size_t i = 0; ok && i < run.count; i++)
        keys[i] = run.items[i].row;
    ok = ok && sort_rows_by_keys(order, keys, run.count);
    for (size_t i = 0; ok && i < run.count; i++)
        keys[i] = sort_key_of_int(run.items[order[i]].end);
    ok = ok && sort_rows_by_keys(order, keys, run.count);
    mem_free(keys);
    if (!ok)
        mem_free(order);
    return ok ? order : NULL;
}
