/* What a table holds of its indexes: a list, which index.h adds to and searches. */
#ifndef STORE_INDEX_LIST_H
#define STORE_INDEX_LIST_H

#include "store/column.h"

enum {
    INDEX_MAX_COLUMNS = 4,
    INDEX_BLOCK_BITS = 3,
    INDEX_BLOCK = 1 << INDEX_BLOCK_BITS,
    INDEX_MAX_LEVELS = 32 / INDEX_BLOCK_BITS + 1
};

enum index_kind {
    INDEX_ORDER,
    INDEX_MAXIMA, /* of the last column, in the order of the others */
    INDEX_ENDS    /* of the intervals in two columns */
};

struct index_key {
    struct column *columns[INDEX_MAX_COLUMNS + 1];
    size_t count;
    enum index_kind kind;
};

struct index {
    struct index *next;
    struct index_key key;

    row_id *rows;
    bool keeps_id_order; /* ids ascend wherever all columns but the last are constant */
    /* Where the first column's keys are dense: starts[k] is the first position whose key is at
     * least lowest + k. */
    row_id *starts;
    size_t start_count;
    uint64_t lowest;

    /* The largest key in each block of positions, then in each block of those blocks, and so on. */
    uint64_t *maxima;
    size_t level_starts[INDEX_MAX_LEVELS], level_count;

    struct column ends;
};

/* Each takes the first of a list, which may be NULL. */
void index_list_free(struct index *index);
size_t index_list_memory(const struct index *index);

#endif
