/* What time a set of intervals covers: their union, its gaps, and how many are open at once.
 *
 *     SELECT * FROM interval_merge('sched', 'utid');
 *
 * The private functions serve the macros of intervals.overlap and intervals.fill_gaps.
 */
#include "functions/intervals/call.h"

enum {
    FIRST_KEY = 2 /* in the arguments and the results alike */
};

#define KEYED_COLUMNS(COLUMN) INTERVAL_COLUMNS(COLUMN) INTERVAL_KEY_COLUMNS(COLUMN)

static const struct interval_layout keyed_layout = {"ts, dur", FIRST_KEY, INTERVAL_MAX_KEYS};

static void merge_run(struct table_call *call, struct span_run run, int64_t epsilon) {
    struct span merged = {.row = NO_ROW};
    INVARIANT(run.items || !run.count);
    for (size_t i = 0; i < run.count; i++) {
        const struct span *span = &run.items[i];
        if (span->end < span->ts)
            continue;
        if (merged.row != NO_ROW && span->ts <= saturating_add(merged.end, epsilon)) {
            merged.end = max_int(merged.end, span->end);
            continue;
        }
        if (merged.row != NO_ROW)
            intervals_add(call, merged.ts, merged.end);
        merged = *span;
    }
    if (merged.row != NO_ROW)
        intervals_add(call, merged.ts, merged.end);
}

/* Makes what never ended last to the end of the trace, if one is attached. */
static bool end_with_trace(struct table_call *call, struct timeline *timeline) {
    const struct trace *trace = NULL;
    VEC_FOR_EACH (&timeline->spans, span) {
        if (span->end != saturating_sub(span->ts, 1))
            continue;
        struct error absence = {0};
        if (!trace && !(trace = call->host->trace(call->host, NULL, &absence)))
            return !bytes_starts_with(bytes_of(absence.message), SEVERAL_TRACES) ||
                   error_set(call->error,
                             "%s, so a dur of -1 has no end: select ts_end - ts AS dur",
                             absence.message);
        span->end = max_int(span->ts, trace->end_ts);
    }
    return true;
}

static void merge(struct table_call *call, const struct interval_layout *layout,
                  sqlite3_value *epsilon, bool ends_with_trace) {
    struct intervals input;
    if (intervals_read(call, 0, layout, &input) &&
        (!ends_with_trace || end_with_trace(call, &input.timeline))) {
        VEC_FOR_EACH (&input.timeline.lanes, lane) {
            row_id first = call->result->row_count;
            merge_run(call, timeline_run(&input.timeline, lane),
                      epsilon ? sqlite3_value_int64(epsilon) : 0);
            intervals_set_keys(call, first, &call->result->columns[FIRST_KEY], &input.timeline,
                               lane);
        }
    }
    intervals_free(&input);
}

static void merge_named(struct table_call *call) {
    merge(call, &(struct interval_layout){"ts, dur", FIRST_KEY, 1, call->arguments[1]},
          call->arguments[2], true);
}

#define MERGE_COLUMNS(COLUMN) \
    INTERVAL_COLUMNS(COLUMN)  \
    COLUMN(key, ANY, "The value of the partition column, if one was named.")

DEFINE_TABLE_FUNCTION(
    interval_merge,
    .table = TABLE_DEF(interval_merge, MERGE_COLUMNS,
                       "The intervals of a table, with those that overlap or touch made one. "
                       "One that never ended lasts to the end of the trace."),
    .module = "intervals.overlap",
    .parameters = {{"source", "STRING", "The name of a table or view with ts and dur, or a query."},
                   {"partition_by", "STRING",
                    "A column whose values are merged apart from each other, or NULL.",
                    .optional = true},
                   {"epsilon", "LONG", "The longest gap to bridge; 0 if left out.",
                    .optional = true}},
    .run = merge_named);

static void merge_rows(struct table_call *call) {
    merge(call, &keyed_layout, call->arguments[1], false);
}

DEFINE_TABLE_FUNCTION(_merge_intervals,
                      .table = TABLE_DEF(_merge_intervals, KEYED_COLUMNS, "Merged intervals."),
                      .parameters = {{"rows", "ANY", "ts, dur and keys."},
                                     {"epsilon", "LONG", "The longest gap to bridge."}},
                      .run = merge_rows);

static void find_gaps(struct table_call *call) {
    int64_t from = sqlite3_value_int64(call->arguments[1]);
    int64_t to = sqlite3_value_int64(call->arguments[2]);
    struct intervals input;
    struct timeline *timeline = &input.timeline;
    if (intervals_read(call, 0, &keyed_layout, &input) && timeline_add_gaps(timeline, from, to)) {
        if (!timeline->lanes.count && from < to)
            intervals_add(call, from, to);
        VEC_FOR_EACH (&timeline->lanes, lane) {
            row_id first = call->result->row_count;
            struct span_run run = timeline_run(timeline, lane);
            for (size_t i = 0; i < run.count; i++)
                if (run.items[i].row == NO_ROW)
                    intervals_add(call, run.items[i].ts, run.items[i].end);
            intervals_set_keys(call, first, &call->result->columns[FIRST_KEY], timeline, lane);
        }
    }
    intervals_free(&input);
}

DEFINE_TABLE_FUNCTION(_interval_gaps,
                      .table = TABLE_DEF(_interval_gaps, KEYED_COLUMNS,
                                         "The times at which no interval of a partition is open."),
                      .parameters = {{"rows", "ANY", "ts, dur and keys."},
                                     {"start_ts", "LONG", "Where the first gap starts."},
                                     {"end_ts", "LONG", "Where the last gap ends."}},
                      .run = find_gaps);

#define COUNT_COLUMNS(COLUMN)                             \
    COLUMN(ts, INT, "When an interval begins or ends.")   \
    COLUMN(value, INT, "How many are open from then on.") \
    COLUMN(key, ANY, "The partition.")
TABLE_STRUCT(counts, COUNT_COLUMNS);

static void count_run(struct counts_table *counts, struct span_run run) {
    row_id *by_end = intervals_by_end(run);
    size_t started = 0;
    size_t ended = 0;
    int64_t open = 0;
    int64_t latest = NULL_INT;
    while (by_end && (started < run.count || ended < run.count)) {
        const struct span *ending = ended < run.count ? &run.items[by_end[ended]] : NULL;
        if (ending && ending->end < ending->ts) {
            ended++;
            continue;
        }
        bool ends = ending && (started == run.count || ending->end < run.items[started].ts);
        int64_t ts = ends ? ending->end : run.items[started++].ts;
        ended += ends;
        open += ends ? -1 : 1;
        row_id row = ts == latest ? counts->base.row_count - 1 : table_add_row(&counts->base);
        column_set_int(&counts->ts, row, ts);
        column_set_int(&counts->value, row, open);
        latest = ts;
    }
    mem_free(by_end);
}

static void count_open(struct table_call *call) {
    struct counts_table *counts = (struct counts_table *)call->result;
    struct intervals input;
    if (intervals_read(call, 0, &(struct interval_layout){"ts, dur", FIRST_KEY, 1}, &input)) {
        VEC_FOR_EACH (&input.timeline.lanes, lane) {
            row_id first = call->result->row_count;
            count_run(counts, timeline_run(&input.timeline, lane));
            intervals_set_keys(call, first, &counts->key, &input.timeline, lane);
        }
    }
    intervals_free(&input);
}

DEFINE_TABLE_FUNCTION(_count_intervals,
                      .table = TABLE_DEF(_count_intervals, COUNT_COLUMNS,
                                         "How many intervals are open. One with a negative dur "
                                         "stays open."),
                      .parameters = {{"rows", "ANY", "ts, dur and perhaps a key."}},
                      .run = count_open);
