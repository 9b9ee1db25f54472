/* One line on stderr that tells how far long work has got. It appears only on a terminal, after a
 * second, and is erased when the work ends. This is the extension's only output. */
#ifndef EXT_LOAD_PROGRESS_H
#define EXT_LOAD_PROGRESS_H

#include "ext/session/session.h"
#include "parsers/load.h"

struct progress {
    bool wanted;
    int width; /* of the line that is shown */
    int64_t next_ns;
};

struct progress progress_start(const struct session *session);
/* Cheap to call often: it writes a few times a second at most. */
void progress_show(struct progress *progress, const char *format, ...) PRINTF_LIKE(2, 3);
void progress_end(struct progress *progress);

struct load_progress {
    struct progress line;
    struct interrupt interrupt; /* the session's */
    struct input_meter meter;
    uint64_t size; /* 0 for a pipe */
};

/* Makes the load obey the session's interrupt, and show its progress whenever it polls that. */
void load_progress_start(struct load_progress *progress, const struct session *session,
                         struct load_request *request);

#endif
