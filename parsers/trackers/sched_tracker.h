/* Writes the sched, thread_state and spurious_sched_wakeup tables. Events come in time order. The
 * idle task has rows in sched, but no states. Every function ignores NO_ROW. */
#ifndef PARSERS_TRACKERS_SCHED_TRACKER_H
#define PARSERS_TRACKERS_SCHED_TRACKER_H

#include "parsers/load/stats.h"
#include "store/schema/sched.h"

struct sched_tracker;

extern const struct stat_def stat_task_state_invalid;

/* NULL if memory runs out. The pool writes the tables, some time after the calls below. This waits
 * for it, so call it in each event that reads or writes them itself; otherwise keep the result. */
MUST_CHECK struct sched_tracker *sched_tracker_of(struct machine *machine);

/* A row of sched. It stays open until sched_end, whose `end_state` may be NULL_STRING. */
row_id sched_begin(struct sched_tracker *tracker, int64_t ts, int64_t ucpu, row_id utid,
                   int64_t priority);
void sched_end(struct sched_tracker *tracker, row_id row, int64_t ts, string_id end_state);

/* Ends the thread's state and begins another. `ucpu` is NULL_INT unless that is "Running". */
void thread_state_set(struct sched_tracker *tracker, int64_t ts, row_id utid, string_id state,
                      int64_t ucpu);
/* The thread's latest row of thread_state, or NO_ROW. */
row_id thread_state_latest(struct sched_tracker *tracker, row_id utid);
/* Changes the state in that row, for one that became known only after it began. */
void thread_state_correct(struct sched_tracker *tracker, row_id utid, string_id state);

/* `from` leaves the CPU in `state`, and `to` starts running. If `from` was not known to be running,
 * events were lost, and its earlier state is left without an end. */
void thread_state_switch(struct sched_tracker *tracker, int64_t ts, int64_t ucpu, row_id from,
                         string_id state, row_id to);

struct wakeup {
    int64_t ts;
    row_id utid;
    row_id waker_utid;
    int64_t irq_context; /* 0, 1 or NULL_INT */
};

/* Makes a blocked thread runnable. A wakeup of any other is recorded as spurious. */
void thread_state_wake(struct sched_tracker *tracker, const struct wakeup *wakeup);
/* Makes a thread that has just been created runnable. */
void thread_state_spawn(struct sched_tracker *tracker, const struct wakeup *wakeup);

/* Says why the thread last blocked, unless it has run since. `function` may be NULL_STRING. */
void thread_state_explain(struct sched_tracker *tracker, row_id utid, bool io_wait,
                          string_id function);

#endif
