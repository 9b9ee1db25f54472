/* When the profiler and the scheduler's events were really being recorded. A trace's bounds can be
 * far wider: one early clock snapshot or log line moves them. Computed once per trace. */
#ifndef FUNCTIONS_STACKS_RECORDED_TIME_H
#define FUNCTIONS_STACKS_RECORDED_TIME_H

#include "functions/stacks/measures.h"

/* Empty unless `end` is after `start`. */
struct time_span {
    int64_t start, end;
};

struct recorded_time {
    struct time_span sched;
    struct time_span measures[]; /* in the order of their list */
};

/* Borrowed from the trace. NULL sets the pace's error. */
MUST_CHECK const struct recorded_time *recorded_time_of(struct trace *trace, struct pace *pace);

#endif
