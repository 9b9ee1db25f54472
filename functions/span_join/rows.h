/* The rows of one input of a span join. A table of ours is read where it lies. Anything else is
 * copied by a query. */
#ifndef FUNCTIONS_SPAN_JOIN_ROWS_H
#define FUNCTIONS_SPAN_JOIN_ROWS_H

#include "functions/span_join/definition.h"

struct join_reading {
    struct join_input *input;
    const struct bytes *carried; /* the names of the columns that are wanted */
    size_t carried_count;
    const int64_t *partition; /* the only one that is wanted; NULL for all */
};

/* A zeroed one is empty. */
struct join_rows {
    struct table *table; /* retained */
    struct trace *trace; /* retained, if the table needs it */
    bool is_copy;
    /* From JOIN_TS on, in the order of the reading. Those that the input lacks may be NULL. */
    VEC(struct column *) columns;
};

/* `rows` must be empty. Either way, join_rows_free follows. */
MUST_CHECK bool join_rows_read(struct join_rows *rows, sqlite3 *db,
                               const struct join_reading *reading, struct error *error);

/* Gives back the memory of ts and dur, which may not be read again. */
void join_rows_drop_times(struct join_rows *rows);

void join_rows_free(struct join_rows *rows);

#endif
