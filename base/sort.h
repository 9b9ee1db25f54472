/* A stable radix sort of rows by 64-bit keys. For several keys, sort by the least significant
 * first. */
#ifndef BASE_SORT_H
#define BASE_SORT_H

#include "base/base.h"

/* The key that orders signed integers, NULL_INT first. */
static inline uint64_t sort_key_of_int(int64_t value) {
    return (uint64_t)value ^ (uint64_t)INT64_MIN;
}

/* Reorders `rows` so that their keys ascend; keys[i] belongs to rows[i]. The keys are used as
 * scratch space. False if memory runs out. */
MUST_CHECK bool sort_rows_by_keys(row_id *rows, uint64_t *keys, size_t count);

/* 0, 1, ... count - 1, for mem_free; or NULL. */
MUST_CHECK row_id *sort_identity(size_t count);

#endif
