/* Folds the rows of a scan that agree in some columns into one, which carries their count and the
 * sums and extremes of other columns. SQLite then aggregates a few rows in place of millions. It
 * folds the whole scan at once or, where the rows of a group lie together, a batch at a time. */
#ifndef STORE_FOLD_H
#define STORE_FOLD_H

#include "base/map.h"
#include "store/scan.h"

enum {
    FOLD_MAX_KEYS = 8,
    FOLD_MAX_PARTS = 8
};

enum fold_op {
    FOLD_ROWS, /* it has no column */
    FOLD_COUNT,
    FOLD_SUM,
    FOLD_MIN,
    FOLD_MAX,
    FOLD_OP_COUNT
};

struct fold_request {
    struct column *keys[FOLD_MAX_KEYS];
    size_t key_count;
    struct {
        enum fold_op op;
        const struct column *column;
    } parts[FOLD_MAX_PARTS];
    size_t part_count;
};

/* With its request set and the rest zeroed it is ready, and it may be used again. */
struct fold {
    struct fold_request request;
    row_list firsts;    /* each group's first row, in the order of the scan */
    VEC(int64_t) parts; /* group after group */
    struct map starts;  /* from a key to where its parts start */
};

/* Whether the keys fit in 64 bits, and all that is added up or compared is an integer. */
bool fold_is_possible(const struct fold_request *request);

/* Whether the rows of a group may lie far apart, so that folding each batch would gain little. */
bool fold_needs_all_rows(const struct fold_request *request, const struct scan *scan);

/* Reads a scan that has no order to its end. It gives up, with false, if the rows are nearly all
 * different, if a sum overflows, or if memory runs out. */
MUST_CHECK bool fold_rows(struct fold *fold, struct scan *scan);

/* After fold_rows: the group that has that first row. */
size_t fold_group_of(const struct fold *fold, row_id first);

/* Leaves in the scan's batch only the first row of each of the batch's own groups. If it gives up
 * likewise, the batch is as it was. */
MUST_CHECK bool fold_batch(struct fold *fold, struct scan *scan);

/* NULL_INT if the group has only NULLs there. */
static inline int64_t fold_part(const struct fold *fold, size_t group, size_t part) {
    return fold->parts.items[group * fold->request.part_count + part];
}

void fold_free(struct fold *fold);

#endif
