/* Builds timelines with one stable radix sort for the time and one for each key. */
#include "functions/intervals/timeline.h"

#include "base/sort.h"
#include "store/column_order.h"

int64_t timeline_read_int(const struct column *column, row_id row) {
    if (LIKELY(column->storage == STORAGE_INT))
        return column_int(column, row);
    struct value value = column_value(column, row);
    int64_t parsed;
    if (value.type == VALUE_INT)
        return value.integer;
    if (value.type == VALUE_REAL)
        return saturating_from_real(value.real);
    return value.type == VALUE_TEXT && bytes_to_int(value.bytes, &parsed) ? parsed : NULL_INT;
}

static bool sort_source(const struct timeline_source *source, row_id *rows, size_t count) {
    uint64_t *keys = mem_alloc(count, sizeof *keys);
    if (!keys)
        return false;
    for (size_t i = 0; i < count; i++) {
        rows[i] = source->first_row + (row_id)i;
        keys[i] = sort_key_of_int(timeline_read_int(source->ts, rows[i]));
    }
    bool ok = sort_rows_by_keys(rows, keys, count);
    for (size_t key = source->key_count; ok && key-- > 0;) {
        struct column *column = (struct column *)&source->keys[key];
        ok = column_prepare_keys(column);
        for (size_t i = 0; ok && i < count; i++)
            keys[i] = column_key(column, rows[i]);
        ok = ok && sort_rows_by_keys(rows, keys, count);
    }
    mem_free(keys);
    return ok;
}

static bool same_key(const struct timeline *timeline, row_id a, row_id b) {
    for (size_t i = 0; i < timeline->key_count; i++) {
        if (column_key(&timeline->keys[i], a) != column_key(&timeline->keys[i], b))
            return false;
    }
    return true;
}

bool timeline_build(struct timeline *timeline, const struct timeline_source *source) {
    *timeline = (struct timeline){.keys = source->keys, .key_count = source->key_count};
    size_t count = source->end_row - source->first_row;
    row_id *rows = mem_alloc(count, sizeof *rows);
    span_list *spans = &timeline->spans;
    bool ok = rows && sort_source(source, rows, count) && VEC_RESERVE(spans, count);
    for (size_t i = 0; ok && i < count; i++) {
        row_id row = rows[i];
        if (!i || !same_key(timeline, rows[i - 1], row))
            ok = VEC_PUSH(&timeline->lanes, (struct lane){spans->count, 0, row, true});
        int64_t ts = timeline_read_int(source->ts, row);
        if (!ok || ts == NULL_INT)
            continue;
        int64_t dur = source->dur ? timeline_read_int(source->dur, row) : 0;
        struct lane *lane = VEC_LAST(&timeline->lanes);
        if (lane->count++ && span_reach(VEC_LAST(spans)) > ts)
            lane->disjoint = false;
        spans->items[spans->count++] =
            (struct span){ts, dur == NULL_INT ? ts : saturating_add(ts, dur), row};
    }
    mem_free(rows);
    return ok;
}

void timeline_free(struct timeline *timeline) {
    VEC_FREE(&timeline->spans);
    VEC_FREE(&timeline->lanes);
}

static bool add_gap(span_list *spans, int64_t from, int64_t to) {
    return from >= to || VEC_PUSH(spans, (struct span){from, to, NO_ROW});
}

bool timeline_add_gaps(struct timeline *timeline, int64_t from, int64_t to) {
    span_list spans = {0};
    bool ok = true;
    VEC_FOR_EACH (&timeline->lanes, lane) {
        struct span_run run = timeline_run(timeline, lane);
        int64_t covered = run.count ? min_int(from, run.items[0].ts) : from;
        lane->first = spans.count;
        for (size_t i = 0; ok && i < run.count; i++) {
            ok = add_gap(&spans, covered, run.items[i].ts) && VEC_PUSH(&spans, run.items[i]);
            covered = max_int(covered, span_reach(&run.items[i]));
        }
        ok = ok && add_gap(&spans, covered, to);
        lane->count = spans.count - lane->first;
    }
    VEC_FREE(&timeline->spans);
    timeline->spans = spans;
    return ok;
}

static int compare_key(const struct timeline *timeline, size_t lane, const struct value *key) {
    int order = 0;
    for (size_t i = 0; !order && i < timeline->key_count; i++)
        order = value_compare(timeline_key(timeline, &timeline->lanes.items[lane], i), key[i]);
    return order;
}

size_t timeline_seek(const struct timeline *timeline, const struct value *key) {
    size_t low = 0;
    for (size_t high = timeline->lanes.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_key(timeline, middle, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct lane *timeline_find(const struct timeline *timeline, const struct value *key) {
    size_t at = timeline_seek(timeline, key);
    bool found = at < timeline->lanes.count && compare_key(timeline, at, key) == 0;
    return found ? &timeline->lanes.items[at] : NULL;
}
