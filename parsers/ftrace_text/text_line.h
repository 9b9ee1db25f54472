/* One event in ftrace's text form, as the kernel, atrace and trace-cmd print it:
 *
 *     RenderThread-1234  ( 1200) [003] d..2  512.000731: sched_waking: comm=app pid=1200
 *
 * The pid in parentheses and the flags are optional.
 */
#ifndef PARSERS_FTRACE_TEXT_TEXT_LINE_H
#define PARSERS_FTRACE_TEXT_TEXT_LINE_H

#include "base/bytes.h"

#define FTRACE_NO_PID UINT32_MAX

struct ftrace_line {
    struct bytes task; /* absent if the kernel had forgotten its name */
    uint32_t tid;
    uint32_t pid; /* or FTRACE_NO_PID */
    uint32_t cpu;
    int64_t ts;
    struct bytes event;
    struct bytes details;
};

/* False if the text is not such a line. */
MUST_CHECK bool ftrace_parse_line(struct bytes text, struct ftrace_line *line);

#endif
