/* The rows of thread_state by thread and time, to find what a thread did during a stretch of time.
 * It is built once per trace, on first use, and any thread may read it. */
#ifndef FUNCTIONS_ANDROID_THREAD_TIMELINE_H
#define FUNCTIONS_ANDROID_THREAD_TIMELINE_H

#include "functions/function.h"

struct thread_timeline;

/* A walk over the states of one thread that overlap [start, end). */
struct state_walk {
    const struct thread_state_table *states;
    const row_id *next, *last; /* `last` is one past the thread's rows */
    int64_t start, end;
};

/* A state, cut to the stretch that is being walked. */
struct state_piece {
    row_id row;
    int64_t ts, dur;
};

/* The timeline of the call's trace, borrowed; or NULL with the call's error set. */
MUST_CHECK const struct thread_timeline *thread_timeline_of(struct table_call *call);

struct state_walk thread_timeline_walk(const struct thread_timeline *timeline, int64_t utid,
                                       int64_t start, int64_t end);

/* False after the last piece. States that never ended are left out; those of no length are not. */
bool state_walk_next(struct state_walk *walk, struct state_piece *piece);

#endif
