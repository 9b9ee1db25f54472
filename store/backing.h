/* Where the parts of a trace that are not in memory yet come from: an open snapshot, or for
 * ftrace_event its packed rows.
 *
 * Any thread may fetch. A fetch that fails counts in mem_failures(), with its cause, and leaves the
 * part empty; the next reader tries again.
 */
#ifndef STORE_BACKING_H
#define STORE_BACKING_H

#include "base/base.h"

struct arg_store;
struct table;

struct backing {
    /* Fills the trace's string pool. */
    bool (*fetch_strings)(struct backing *backing);
    /* Fills a column, and the pool if it has text. The caller holds the table's lock. */
    bool (*fetch_column)(struct backing *backing, struct table *table, size_t position);
    /* The store that holds a set, or NULL. *set becomes its number there. */
    const struct arg_store *(*fetch_args)(struct backing *backing, row_id *set);
    void (*close)(struct backing *backing);
};

#endif
