/* The kinds of track that several sources feed: polled packets, kernel events and atrace markers.
 * The dimensions of each are given beside it. */
#ifndef PARSERS_TRACKERS_SYSTEM_TRACKS_H
#define PARSERS_TRACKERS_SYSTEM_TRACKS_H

#include "parsers/trackers/counter_tracker.h"

extern const struct track_kind clock_frequency_kind;  /* the clock's name */
extern const struct track_kind process_memory_kind;   /* upid, and a key such as "rss.anon" */
extern const struct track_kind thread_memory_kind;    /* the same by utid, with no known process */
extern const struct track_kind oom_score_kind;        /* upid */
extern const struct track_kind thread_oom_score_kind; /* utid, with no known process */
extern const struct track_kind screen_state_kind;
extern const struct track_kind device_state_kind;  /* of slices */
extern const struct track_kind battery_stats_kind; /* the counter's name */

/* A value on the track with that spec. Returns its row. */
static inline row_id counter_record(struct machine *machine, int64_t ts,
                                    const struct track_spec *spec, double value) {
    return counter_push(machine->importer, ts, track_get(machine, spec), value);
}

/* Stores `args`, which it leaves empty, as those of a row of the counter table. */
static inline void counter_set_args(struct trace *trace, row_id row, struct args *args) {
    column_set_row(&counter_table(trace)->arg_set_id, row, arg_store_commit(&trace->args, args));
}

/* The track of a battery's counter, such as "charge_uah". `battery` may be absent or empty. */
row_id track_of_battery(struct machine *machine, struct bytes battery, struct bytes counter);

#endif
