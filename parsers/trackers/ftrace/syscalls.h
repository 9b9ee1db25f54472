/* System calls, as slices on their threads' tracks. */
#ifndef PARSERS_TRACKERS_FTRACE_SYSCALLS_H
#define PARSERS_TRACKERS_FTRACE_SYSCALLS_H

#include "parsers/trackers/ftrace/event.h"

/* Such as "openat"; absent if unknown. `architecture` is uname's machine. */
struct bytes syscall_name(struct bytes architecture, uint32_t number);

struct syscall_tracker;

/* NULL if memory runs out. */
MUST_CHECK struct syscall_tracker *syscall_tracker_of(struct machine *machine);

/* An atrace mark is written with write(), so the slice that it begins or ends would straddle that
 * call's. This ends the call early, if the event's thread is in one. */
void syscall_end_write(struct syscall_tracker *tracker, const struct ftrace_event *event);

#endif
