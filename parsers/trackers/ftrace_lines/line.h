/* An ftrace event as a tool printed it, cut into its parts. The texts are borrowed. */
#ifndef PARSERS_TRACKERS_FTRACE_LINES_LINE_H
#define PARSERS_TRACKERS_FTRACE_LINES_LINE_H

#include "base/bytes.h"

#define FTRACE_NO_PID UINT32_MAX

struct ftrace_line {
    struct bytes task; /* absent if the kernel had forgotten its name */
    bool task_is_cut;  /* the layout has no room for a whole name */
    uint32_t tid;
    uint32_t pid; /* or FTRACE_NO_PID */
    uint32_t cpu; /* less than CPUS_PER_MACHINE */
    int64_t ts;
    struct bytes event;
    struct bytes details;
};

#endif
