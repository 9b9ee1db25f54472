/* Stable sorts: a radix sort of rows by 64-bit keys, and a merge sort for the rest. The C library's
 * qsort would order equal items differently on each system. */
#ifndef BASE_SORT_H
#define BASE_SORT_H

#include "base/base.h"

/* The key that orders signed integers, NULL_INT first. */
static inline uint64_t sort_key_of_int(int64_t value) {
    return (uint64_t)value ^ (uint64_t)INT64_MIN;
}

/* Reorders `rows` so that their keys ascend; keys[i] belongs to rows[i]. The keys are used as
 * scratch space. For several keys, sort by the least significant first. False if memory runs out.
 */
MUST_CHECK bool sort_rows_by_keys(row_id *rows, uint64_t *keys, size_t count);

typedef int (*item_comparison)(const void *left, const void *right, void *context);

/* `items` may be NULL if `count` is 0. If memory runs out it still sorts, but is not stable. */
void sort_items(void *items, size_t count, size_t size, item_comparison compare, void *context);

/* 0, 1, ... count - 1, for mem_free; or NULL. */
MUST_CHECK row_id *sort_identity(size_t count);

#endif
