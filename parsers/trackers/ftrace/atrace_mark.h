/* The text that Android's atrace writes to the kernel's trace_marker:
 *
 *     B|pid|name                begins a slice on the thread     E or E|pid    ends it
 *     S|pid|name|cookie         begins an async slice            F|...         ends it
 *     G|pid|track|name|cookie   the same, on a named track       H|pid|track|cookie
 *     I|pid|name                an instant on the thread         N|pid|track|name
 *     C|pid|name|value          a counter's value
 */
#ifndef PARSERS_TRACKERS_FTRACE_ATRACE_MARK_H
#define PARSERS_TRACKERS_FTRACE_ATRACE_MARK_H

#include "base/buffer.h"

struct atrace_mark {
    char phase;
    uint32_t pid; /* 0 if the mark has none */
    struct bytes name;
    struct bytes track;
    int64_t value; /* or cookie */
};

/* False if the text is no mark. Bytes that are not UTF-8 are left out: a long name is cut at any
 * byte. The mark points into `text` or `scratch`. */
MUST_CHECK bool atrace_parse_mark(struct bytes text, struct buffer *scratch,
                                  struct atrace_mark *mark);

#endif
