/* Writes the counter table. Values come in time order. The pool writes them, some time after the
 * calls below, so a parser may touch no column but arg_set_id. */
#ifndef PARSERS_TRACKERS_COUNTER_TRACKER_H
#define PARSERS_TRACKERS_COUNTER_TRACKER_H

#include "parsers/trackers/track_tracker.h"
#include "store/schema/slices.h"

/* Returns the row, so that the caller can give it args. */
row_id counter_push(struct importer *importer, int64_t ts, row_id track, double value);

/* Changes the value in a row. It ignores NO_ROW. */
void counter_correct(struct importer *importer, row_id row, double value);

/* A value for the process of a thread, where the process may only be known later. `on_thread` has
 * the utid as its first dimension. When the load ends the value goes on the same spec with
 * `process_kind` and the upid; or on `on_thread` itself if the process never became known. */
row_id counter_push_for_process(struct machine *machine, int64_t ts,
                                const struct track_spec *on_thread,
                                const struct track_kind *process_kind, double value);

#endif
