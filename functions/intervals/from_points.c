/* Intervals made from points in time: from starts and ends, and from the readings of counters.
 * These serve the _interval_create and counter_leading_intervals macros. */
#include "functions/intervals/call.h"

static void pair_starts_with_ends(struct table_call *call) {
    static const struct interval_layout layout = {"ts, 0", 2};
    struct intervals starts;
    struct intervals ends = {0};
    if (intervals_read(call, 0, &layout, &starts) && intervals_read(call, 1, &layout, &ends)) {
        const span_list *candidates = &ends.timeline.spans;
        size_t next = 0;
        VEC_FOR_EACH (&starts.timeline.spans, start) {
            while (next < candidates->count && candidates->items[next].ts <= start->ts)
                next++;
            if (next < candidates->count)
                intervals_add(call, start->ts, candidates->items[next].ts);
        }
    }
    intervals_free(&starts);
    intervals_free(&ends);
}

DEFINE_TABLE_FUNCTION(_pair_timestamps,
                      .table = TABLE_DEF(_pair_timestamps, INTERVAL_COLUMNS,
                                         "From each start to the first end after it."),
                      .parameters = {{"starts", "ANY", "ts and 0."}, {"ends", "ANY", "ts and 0."}},
                      .run = pair_starts_with_ends);

/* The argument's columns after ts and dur. The track is the key. */
enum {
    READING_ID = 2,
    READING_VALUE,
    READING_TRACK
};

#define LEVEL_COLUMNS(COLUMN)                                    \
    INTERVAL_COLUMNS(COLUMN)                                     \
    COLUMN(id, INT, "The reading.")                              \
    COLUMN(value, REAL, "Its value.")                            \
    COLUMN(next_value, REAL, "The value that follows.")          \
    COLUMN(delta_value, REAL, "The change from the one before.") \
    COLUMN(track_id, ANY, "The counter.")
TABLE_STRUCT(levels, LEVEL_COLUMNS);

static double value_at(const struct column *columns, struct span_run run, size_t position) {
    struct value value = column_value(&columns[READING_VALUE], run.items[position].row);
    return value.type == VALUE_INT    ? (double)value.integer
           : value.type == VALUE_REAL ? value.real
                                      : 0;
}

/* Of a run of equal readings the first two stay, so that the change shows and then a delta of 0,
 * and the last if another value follows. */
static bool is_redundant(const struct column *columns, struct span_run run, size_t position) {
    double value = value_at(columns, run, position);
    return position >= 2 && value == value_at(columns, run, position - 1) &&
           value == value_at(columns, run, position - 2) &&
           (position + 1 == run.count || value == value_at(columns, run, position + 1));
}

static void add_levels(struct table_call *call, const struct column *columns, struct span_run run) {
    struct levels_table *levels = (struct levels_table *)call->result;
    int64_t last_end = sqlite3_value_int64(call->arguments[1]);
    for (size_t at = 0, next = 1; at < run.count; at = next++) {
        while (next < run.count && is_redundant(columns, run, next))
            next++;
        double value = value_at(columns, run, at);
        row_id row =
            intervals_add(call, run.items[at].ts, next < run.count ? run.items[next].ts : last_end);
        column_set_int(&levels->id, row,
                       timeline_read_int(&columns[READING_ID], run.items[at].row));
        column_set_real(&levels->value, row, value);
        if (next < run.count)
            column_set_real(&levels->next_value, row, value_at(columns, run, next));
        if (at)
            column_set_real(&levels->delta_value, row, value - value_at(columns, run, at - 1));
    }
}

static void hold_readings(struct table_call *call) {
    static const struct interval_layout layout = {"ts, 0, id, value", READING_TRACK, 1};
    struct intervals input;
    if (intervals_read(call, 0, &layout, &input)) {
        VEC_FOR_EACH (&input.timeline.lanes, lane) {
            row_id first = call->result->row_count;
            add_levels(call, input.rows->columns, timeline_run(&input.timeline, lane));
            intervals_set_keys(call, first, &((struct levels_table *)call->result)->track_id,
                               &input.timeline, lane);
        }
    }
    intervals_free(&input);
}

DEFINE_TABLE_FUNCTION(_counter_levels,
                      .table = TABLE_DEF(_counter_levels, LEVEL_COLUMNS,
                                         "How long each reading of a counter holds."),
                      .parameters = {{"rows", "ANY", "ts, 0, id, value and track_id."},
                                     {"end_ts", "LONG", "Until when the last reading holds."}},
                      .run = hold_readings);
