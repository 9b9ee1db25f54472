/* The rows of a span join, from its inputs as one query has read them. */
#ifndef FUNCTIONS_SPAN_JOIN_SCAN_H
#define FUNCTIONS_SPAN_JOIN_SCAN_H

#include "functions/span_join/definition.h"

enum {
    JOIN_MAX_GROUP_COLUMNS = 8
};

/* The rows that a query can use. A scan may give others too. */
struct join_request {
    uint64_t columns; /* as SQLite's colUsed: the last bit stands for all that follow */
    const struct value *partition; /* NULL for all */
    int64_t first_ts, last_ts;
    /* The columns of a GROUP BY, other than ts and dur, by which the rows are to ascend. Sorting
     * their keys here is several times as fast as SQLite's sorting of whole rows. */
    size_t group_by[JOIN_MAX_GROUP_COLUMNS];
    size_t group_count;
    const struct interrupt *interrupt;
};

struct join_scan;

/* A scan with no rows, or NULL. It borrows the definition. */
MUST_CHECK struct join_scan *join_scan_create(struct join_definition *definition);
void join_scan_destroy(struct join_scan *scan);

/* Goes to before the first row. It queries `db` only for what earlier requests did not read. */
MUST_CHECK bool join_scan_start(struct join_scan *scan, sqlite3 *db,
                                const struct join_request *request, struct error *error);

/* Goes to the next row, in order of the groups, and then of partition and ts. False at the end, or
 * if memory runs out. */
bool join_scan_next(struct join_scan *scan);

struct value join_scan_value(const struct join_scan *scan, size_t column);

/* A number for the row, the same whatever the request. */
int64_t join_scan_row_id(const struct join_scan *scan);

#endif
