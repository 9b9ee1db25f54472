/* One event in ftrace's text form, as the kernel, atrace and trace-cmd print it:
 *
 *     RenderThread-1234  ( 1200) [003] d..2  512.000731: sched_waking: comm=app pid=1200
 *
 * The pid in parentheses and the flags are optional.
 */
#ifndef PARSERS_FTRACE_TEXT_TEXT_LINE_H
#define PARSERS_FTRACE_TEXT_TEXT_LINE_H

#include "parsers/trackers/ftrace_lines/line.h"

/* False if the text is not such a line. */
MUST_CHECK bool ftrace_parse_line(struct bytes text, struct ftrace_line *line);

#endif
