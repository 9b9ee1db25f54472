/* A window of a trace, as it is being written as a Perfetto trace. Whatever overlaps the window is
 * written whole, with its own times, so that it loads as the rows that it came from. */
#ifndef FUNCTIONS_EXPORT_EXPORT_H
#define FUNCTIONS_EXPORT_EXPORT_H

#include "base/row_map.h"
#include "functions/export/proto_writer.h"
#include "store/schema/slices.h"

struct export {
    struct trace *trace;
    int64_t start, end; /* the end is outside it */
    struct buffer out;
    size_t size_limit;
    struct pace pace;
    struct row_map processes, threads, tracks; /* those that have been described */
    struct row_map thread_tracks;              /* from a thread to the track that is its own */
};

/* For each step of a loop: false after an error, an interrupt, or too much output. */
static inline bool export_running(struct export *export) {
    return !export->pace.error->code && export->out.size <= export->size_limit &&
           pace_step(&export->pace);
}

/* Of a row of a table with `ts` and `dur`. An instant at the window's start is in it. */
static inline bool export_overlaps(const struct export *export, int64_t ts, int64_t dur) {
    return ts < export->end &&
           (dur == OPEN_DURATION || ts >= export->start || saturating_add(ts, dur) > export->start);
}

/* descriptors.c */

/* Begins a packet, for proto_end. `machine` may be NO_ROW, and `ts` NULL_INT. */
size_t export_begin_packet(struct export *export, row_id machine, int64_t ts);
/* Each writes the descriptor the first time, and so must be called between packets. */
void export_describe_thread(struct export *export, row_id utid);
int64_t export_track_uuid(struct export *export, row_id track);

/* track_events.c */
void export_slices(struct export *export);
void export_counters(struct export *export);

/* kernel_events.c */
void export_sched(struct export *export);
/* False unless the counter is one that Perfetto's UI knows only as a kernel event. */
bool export_kernel_counter(struct export *export, row_id counter);

#endif
