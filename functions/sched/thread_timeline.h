/* The rows of thread_state by thread and time, to find what a thread did during a stretch of time.
 * It is built once per trace, on first use, and any thread may read it. */
#ifndef FUNCTIONS_SCHED_THREAD_TIMELINE_H
#define FUNCTIONS_SCHED_THREAD_TIMELINE_H

#include "functions/function.h"

struct thread_timeline;

/* A walk over the states of one thread that overlap [start, end). */
struct state_walk {
    const struct thread_state_table *states;
    const row_id *next, *last; /* `last` is one past the thread's rows */
    int64_t start, end;
    int64_t trace_end;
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

/* The same, but the pieces cover the stretch exactly and none is empty. A state that never ended
 * lasts until the trace does, and time that has no state is a piece whose row is NO_ROW. */
bool state_walk_cover(struct state_walk *walk, struct state_piece *piece);

/* The state that follows the last piece of state_walk_cover, within the stretch or not; or NO_ROW.
 */
static inline row_id state_walk_following(const struct state_walk *walk) {
    return walk->next == walk->last ? NO_ROW : *walk->next;
}

#endif
