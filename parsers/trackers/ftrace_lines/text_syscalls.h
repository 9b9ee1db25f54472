/* System calls that ftrace printed by name (the events under syscalls/), as slices. */
#ifndef PARSERS_TRACKERS_FTRACE_LINES_TEXT_SYSCALLS_H
#define PARSERS_TRACKERS_FTRACE_LINES_TEXT_SYSCALLS_H

#include "parsers/trackers/ftrace/event.h"
#include "parsers/trackers/ftrace_lines/line.h"

/* If the line is about such a call, gives it its event's name, such as sys_enter_read, and details
 * of the form key=value. Both then lie in `text`. */
bool text_syscall_rewrite(struct ftrace_line *line, struct buffer *text);

/* Begins or ends the call's slice. `args` are those of the event, and are left empty. */
void text_syscall_parse(const struct ftrace_event *event, struct bytes name, struct args *args);

/* An atrace mark is written with write(), so the slice that it begins or ends would straddle that
 * call's. This ends the call early, if the event's thread is in one. */
void text_syscall_end_write(const struct ftrace_event *event);

#endif
