/* One line of strace's output:
 *
 *     [PID | [pid PID]] [TIME] openat(AT_FDCWD, "a", O_RDONLY) = -1 ENOENT (No such file)
 * [<0.0001>] read(3, <unfinished ...>
 *                              <... read resumed>"a", 1) = 1
 *                              --- SIGCHLD {si_signo=SIGCHLD} ---
 *                              +++ exited with 0 +++
 */
#ifndef PARSERS_STRACE_LINE_H
#define PARSERS_STRACE_LINE_H

#include "base/bytes.h"

enum strace_time {
    STRACE_NO_TIME,
    STRACE_EPOCH,       /* -ttt */
    STRACE_TIME_OF_DAY, /* -t and -tt */
    STRACE_RELATIVE,    /* -r: since the line before */
};

enum strace_event {
    STRACE_CALL,
    STRACE_SIGNAL,
    STRACE_EXIT,
};

struct strace_line {
    int64_t tid;      /* or NULL_INT */
    bool tid_is_bare; /* as in a file from -o, where every line has one */
    enum strace_time time_kind;
    int64_t ts, dur; /* `dur` may be NULL_INT */
    enum strace_event event;
    bool resumes, is_unfinished;
    struct bytes name, args, result; /* `result` may be absent */
};

/* False if the text is no such line. */
MUST_CHECK bool strace_parse_line(struct bytes text, struct strace_line *line);

#endif
