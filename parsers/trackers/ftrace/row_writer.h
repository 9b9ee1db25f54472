/* Writes ftrace_event on the pool, some time after the calls below. Rows come in time order. */
#ifndef PARSERS_TRACKERS_FTRACE_ROW_WRITER_H
#define PARSERS_TRACKERS_FTRACE_ROW_WRITER_H

#include "base/backlog.h"
#include "parsers/load/importer.h"
#include "store/schema/ftrace.h"

enum {
    FTRACE_MOST_VALUES = 7
};

/* The fields of an event, in order, for a decoder that ftrace_packed_decoder has made. */
struct ftrace_values {
    uint32_t decoder;
    int32_t values[FTRACE_MOST_VALUES]; /* 0 beyond its own */
};

/* The queue of the whole load, which lasts as long. NULL if memory runs out. */
MUST_CHECK struct backlog *ftrace_rows_of(struct importer *importer);

static ALWAYS_INLINE void ftrace_queue_row(struct backlog *rows, struct ftrace_row row) {
    struct ftrace_row *room = backlog_add(rows, sizeof *room);
    if (LIKELY(room))
        *room = row;
}

/* The same for a row that has no arg set yet. The pool makes one of the values. */
static ALWAYS_INLINE void ftrace_queue_with_values(struct backlog *rows, struct ftrace_row row,
                                                   struct ftrace_values values) {
    struct ftrace_row *room = backlog_add(rows, sizeof row + sizeof values);
    if (LIKELY(room)) {
        *room = row;
        room->has_late_set = true;
        *(struct ftrace_values *)(room + 1) = values;
    }
}

#endif
