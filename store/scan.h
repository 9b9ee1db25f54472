/* Finds the rows of a table that pass some filters, in some order, a batch at a time.
 *
 * It narrows the rows by id and by binary search on ascending columns, then by an index, which it
 * builds once lookups without one have cost as much as building it would. Rows that the order
 * leaves tied come in the order of their ids, whichever way they were found. A scan belongs to one
 * thread, and may be started any number of times. A zeroed one is ready.
 */
#ifndef STORE_SCAN_H
#define STORE_SCAN_H

#include "store/filter.h"
#include "store/table.h"

enum {
    SCAN_BATCH = 128
};

/* All of it is borrowed until the scan is next started. */
struct scan_request {
    struct table *table;
    const row_list *among; /* if set, only these rows, and ties come in this order */
    struct filter *filters;
    size_t filter_count;
    const struct order_term *order;
    size_t order_count;
    size_t likely_limit;     /* how many rows will probably be read; 0 for all */
    bool wants_full_batches; /* the first too, which is otherwise short */
};

struct scan {
    struct scan_request request;
    const row_id *rows; /* the candidates are rows[begin...end); or, if NULL, begin...end itself */
    size_t begin, end;
    size_t sorted_end;   /* candidates from here on still have to be sorted */
    bool needs_id_order; /* an index has given the candidates in another */
    bool backward;       /* from the last group of ties to the first */
    size_t group_at, group_end;
    /* If set, only candidates whose key in these maxima is at least `least` can pass. */
    const struct index *maxima;
    uint64_t least;
    row_list owned;
    size_t last_found; /* where the last search ended: a join often goes on from there */

    row_id batch[SCAN_BATCH];
    size_t batch_count; /* 0 at the end */
    size_t batch_limit;
};

/* Each fills `batch`, and is false if memory runs out. */
MUST_CHECK bool scan_start(struct scan *scan, const struct scan_request *request);
MUST_CHECK bool scan_next_batch(struct scan *scan);

/* Whether it is certain that no batch follows this one. */
static inline bool scan_is_exhausted(const struct scan *scan) {
    return scan->begin == scan->end && scan->group_at == scan->group_end;
}

void scan_free(struct scan *scan);

#endif
