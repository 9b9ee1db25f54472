/* Rows of sched and thread_state, from what `perf record --switch-events` writes. Unlike the
 * sched_switch tracepoint, each record is of one thread, and tells neither its priority nor why it
 * sleeps. Events come in time order. */
#ifndef PARSERS_PERF_SWITCHES_H
#define PARSERS_PERF_SWITCHES_H

#include "parsers/load/importer.h"

enum switch_kind {
    SWITCH_IN,
    SWITCH_OUT,
    SWITCH_PREEMPTED,
    SWITCH_EXEC, /* a thread that a recording follows is running when it starts */
    SWITCH_EXIT, /* and is not followed until it leaves the CPU */
};

struct perf_switch {
    enum switch_kind kind;
    bool is_cpu_wide;
    int64_t pid, tid, cpu; /* the first and the last may be NULL_INT */
};

void perf_add_switch(struct machine *machine, int64_t ts, const struct perf_switch *event);

#endif
