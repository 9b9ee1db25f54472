/* The order of a finished column's values, as 64-bit keys. Keys compare as SQLite compares the
 * values, and NULL's is 0. Filters, sorts and indexes all work on keys. Thread-safe. */
#ifndef STORE_COLUMN_ORDER_H
#define STORE_COLUMN_ORDER_H

#include "store/column.h"

/* Text and mixed values have no natural key, so their distinct values are ranked. */
struct column_ranks {
    size_t count;     /* of distinct values, NULL aside */
    row_id *examples; /* a row that has the value of rank i + 1 */
    uint32_t rank[];  /* text: by string_id. Mixed: by row. */
};

/* Must succeed before the column's keys are used. False if memory runs out. */
MUST_CHECK bool column_prepare_keys(struct column *column);

static inline uint64_t key_of_real(double real) {
    uint64_t bits;
    real += 0.0; /* makes -0.0 equal to 0.0 */
    memcpy(&bits, &real, sizeof bits);
    return bits & COLUMN_SIGN_BIT ? ~bits : bits | COLUMN_SIGN_BIT;
}

static ALWAYS_INLINE uint64_t column_key(const struct column *column, row_id row) {
    uint64_t code = column_code(column, row);
    if (LIKELY(column->storage == STORAGE_INT))
        return code;
    if (column->storage == STORAGE_ID)
        return (uint64_t)row + 1;
    if (row >= column->filled)
        return 0;
    if (column->storage == STORAGE_REAL)
        return code ? key_of_real(column_real(column, row)) : 0;
    return atomic_load_explicit(&column->facts.ranks, memory_order_acquire)
        ->rank[column->storage == STORAGE_TEXT ? code : row];
}

/* Keys run to 2^64 - 1, and "past every key" needs one more. */
typedef __int128 wide_key;
#define KEY_END ((wide_key)1 << 64)

/* The keys of the values that equal some value: from `first` up to, but not including, `end`.
 * Smaller values have keys below `first`, and larger ones from `end` on. */
struct key_span {
    wide_key first, end;
};

/* `bias` is what SQL adds to the column's integers. */
struct key_span column_key_span(const struct column *column, struct value value, int64_t bias);

/* Whether the keys never fall from one row to the next. Only numbers are looked at. */
bool column_ascends(struct column *column, row_id row_count);

/* Whether some text in the column other than `except`, which may be absent, spells that number;
 * or any number, for NULL. True if memory runs out. */
bool column_spells_number(struct column *column, struct value number, struct bytes except);

/* A guess at the number of distinct values, from a sample. At least 1. */
row_id column_distinct(struct column *column, row_id row_count);

/* The first position in [begin, end) whose key is at least `key`. The keys there must ascend.
 * `rows` maps positions to rows; NULL if they are the same. */
size_t column_search(const struct column *column, const row_id *rows, size_t begin, size_t end,
                     wide_key key);

/* The same for rows in their own order, and quicker if the answer is at or just after `guess`. */
size_t column_search_near(const struct column *column, size_t begin, size_t end, size_t guess,
                          wide_key key);

struct order_term {
    struct column *column; /* its keys must be prepared */
    bool descending;
};

/* A stable sort. False if memory runs out. */
MUST_CHECK bool rows_sort(row_id *rows, size_t count, const struct order_term *terms,
                          size_t term_count);

#endif
