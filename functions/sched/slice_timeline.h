/* The innermost slice of each thread over time. It is built once per trace, on first use, and any
 * thread may read it. Where a thread has slices open on several tracks, the latest to begin counts.
 */
#ifndef FUNCTIONS_SCHED_SLICE_TIMELINE_H
#define FUNCTIONS_SCHED_SLICE_TIMELINE_H

#include "functions/function.h"

struct slice_timeline;

/* A walk over [now, end) of one thread. */
struct slice_walk {
    const struct slice_change *next, *last; /* `last` is one past the thread's changes */
    row_id slice;                           /* the innermost at `now` */
    int64_t now, end;
};

struct slice_piece {
    row_id slice; /* NO_ROW between slices */
    int64_t ts, end;
};

/* The timeline of the call's trace, borrowed; or NULL with the call's error set. */
MUST_CHECK const struct slice_timeline *slice_timeline_of(struct table_call *call);

struct slice_walk slice_timeline_walk(const struct slice_timeline *timeline, int64_t utid,
                                      int64_t start, int64_t end);

/* False after the last piece. The pieces cover the stretch exactly, and none is empty. A slice that
 * never ended lasts until the trace does. */
bool slice_walk_next(struct slice_walk *walk, struct slice_piece *piece);

#endif
