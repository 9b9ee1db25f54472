/* Folds the rows of a scan that agree in some columns into one, which carries their count and the
 * sums and extremes of other columns. SQLite then aggregates a few rows in place of millions. */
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
    const struct column *keys[FOLD_MAX_KEYS];
    size_t key_count;
    struct {
        enum fold_op op;
        const struct column *column;
    } parts[FOLD_MAX_PARTS];
    size_t part_count;
};

/* A zeroed one is ready, and it may be used again. */
struct fold {
    row_list firsts;    /* each group's first row, ascending */
    VEC(int64_t) parts; /* group after group */
    size_t part_count;
};

/* Whether the keys fit in 64 bits, and all that is added up or compared is an integer. */
bool fold_is_possible(const struct fold_request *request);

/* Reads a scan that has no order to its end. It gives up, with false, if the rows are nearly all
 * different, if a sum overflows, or if memory runs out. */
MUST_CHECK bool fold_rows(struct fold *fold, const struct fold_request *request, struct scan *scan);

/* For the group of that first row. NULL_INT if it has only NULLs there. */
int64_t fold_part(const struct fold *fold, row_id first, size_t part);

void fold_free(struct fold *fold);

#endif
