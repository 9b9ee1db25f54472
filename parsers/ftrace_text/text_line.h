/* One event in ftrace's text form, as the kernel, atrace and trace-cmd print it:
 *
 *     RenderThread-1234  ( 1200) [003] d..2  512.000731: sched_waking: comm=app pid=1200
 *
 * The pid in parentheses and the flags are optional. The latency format has the same parts:
 *
 *     RenderTh-1234    3d..2  731us+: sched_waking: comm=app pid=1200
 */
#ifndef PARSERS_FTRACE_TEXT_TEXT_LINE_H
#define PARSERS_FTRACE_TEXT_TEXT_LINE_H

#include "parsers/trackers/ftrace_lines/line.h"

enum ftrace_line_kind {
    FTRACE_NO_LINE,
    FTRACE_TIMED_LINE,
    FTRACE_COUNTED_LINE, /* its time is a whole number, of a unit that it does not say */
};

/* A line of the function tracer's has the event "function", and one that heads a stack trace has
 * "kernel_stack" or "user_stack". */
MUST_CHECK enum ftrace_line_kind ftrace_parse_line(struct bytes text, struct ftrace_line *line);

/* The parts of that: "task-tid", then perhaps "(pid)"; and what follows the time. */
bool ftrace_parse_task(struct bytes text, struct ftrace_line *line);
MUST_CHECK bool ftrace_parse_body(struct bytes text, struct ftrace_line *line);

/* Digits, and perhaps a point and more, times 10 to the power `decimals`. */
MUST_CHECK bool ftrace_parse_decimal(struct bytes text, int decimals, int64_t *number);

#endif
