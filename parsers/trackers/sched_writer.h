/* Carries out the steps of the sched tracker. It touches nothing but itself and the sched,
 * thread_state and spurious_sched_wakeup tables, so any one thread may use it. */
#ifndef PARSERS_TRACKERS_SCHED_WRITER_H
#define PARSERS_TRACKERS_SCHED_WRITER_H

#include "store/schema/sched.h"

/* Beside each are the members of a step that it reads, other than `ts` and `subject`. */
enum sched_action {
    STEP_BEGIN_TURN,    /* other: the ucpu; number: the priority */
    STEP_END_TURN,      /* text: the state */
    STEP_SET_STATE,     /* text: the state; other: the ucpu */
    STEP_CORRECT_STATE, /* text: the state */
    STEP_LEAVE_CPU,     /* text: the state */
    STEP_RUN,           /* other: the ucpu */
    STEP_WAKE,          /* other: the waker; number: irq_context */
    STEP_SPAWN,         /* likewise */
    STEP_EXPLAIN,       /* text: the function; number: io_wait */
};

struct sched_step {
    int64_t ts;
    enum sched_action action;
    row_id subject; /* a utid; for STEP_END_TURN, a row of sched */
    string_id text;
    row_id other;
    int64_t number;
};

struct sched_writer {
    struct sched_table *sched;
    struct thread_state_table *states;
    struct spurious_sched_wakeup_table *spurious;
    string_id running, runnable;
    VEC(struct thread_rows) threads; /* by utid */
};

MUST_CHECK struct sched_writer *sched_writer_create(struct trace *trace);
void sched_writer_destroy(struct sched_writer *writer);

/* `steps` is an array of `size` bytes. The writer is a void *, to suit a backlog. */
void sched_writer_take(void *context, const void *steps, size_t size);

/* The thread's latest row of thread_state, or NO_ROW. */
row_id sched_writer_latest_state(const struct sched_writer *writer, row_id utid);

#endif
