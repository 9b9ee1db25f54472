/* One column of a table: cells as narrow as the values in them.
 *
 * Every cell holds an unsigned code, and code 0 is NULL, so a cell that was never set costs nothing
 * and reads as NULL. Integers and string ids start one byte wide, and the column widens when a
 * value needs it. Cells may be set in any order, and set again. Setting row NO_ROW does nothing,
 * reading it gives NULL, and a set that finds no memory does nothing: see mem_failures().
 *
 * The typed accessors are for columns of that type. column_set_value and column_value take any.
 */
#ifndef STORE_COLUMN_H
#define STORE_COLUMN_H

#include <stdatomic.h>

#include "store/string_pool.h"
#include "store/value.h"

enum column_storage {
    STORAGE_NULL,  /* no value yet: the first one decides */
    STORAGE_ID,    /* no cells: the value is the row's number */
    STORAGE_INT,   /* narrow cells hold value + 2, so that -1 fits; wide ones flip the sign bit */
    STORAGE_REAL,  /* the double's bits, xor those of NaN */
    STORAGE_TEXT,  /* a string_id */
    STORAGE_MIXED, /* eight raw bytes, and a type in `tags` */
};

/* What queries have found out about a finished column. Each is 0 until then. */
struct column_facts {
    _Atomic uint8_t order;              /* an enum column_order */
    _Atomic uint32_t distinct;          /* an estimate */
    _Atomic uint64_t scanned;           /* rows that lookups have read for want of an index */
    struct column_ranks *_Atomic ranks; /* the order of text and mixed values */
};

struct column {
    void *cells;
    row_id filled; /* cells from here on are NULL, and may not exist */
    row_id ready;  /* cells from `filled` to here exist and are 0, as are a few bytes beyond */
    row_id capacity;
    uint64_t largest_code;    /* that fits in a cell */
    uint64_t int_bias;        /* what an integer's code exceeds it by */
    uint8_t width;            /* of a cell: 0, 1, 2, 4 or 8 */
    uint8_t storage;          /* an enum column_storage */
    atomic_bool pending;      /* it has yet to be derived, or fetched */
    uint8_t *tags;            /* STORAGE_MIXED: each cell's enum value_type */
    struct string_pool *pool; /* borrowed */
    struct column_facts facts;
};

#define COLUMN_INT_BIAS 2U
#define COLUMN_SIGN_BIT ((uint64_t)1 << 63)
#define COLUMN_NAN_BITS 0x7ff8000000000000U

static ALWAYS_INLINE uint64_t column_code(const struct column *column, row_id row) {
    if (row >= column->filled)
        return 0;
    if (column->width == 1)
        return ((const uint8_t *)column->cells)[row];
    if (column->width == 2)
        return ((const uint16_t *)column->cells)[row];
    if (column->width == 4)
        return ((const uint32_t *)column->cells)[row];
    return ((const uint64_t *)column->cells)[row];
}

static ALWAYS_INLINE void column_prefetch(const struct column *column, row_id row) {
    if (row < column->filled)
        __builtin_prefetch((const char *)column->cells + (size_t)row * column->width);
}

/* The codes of `count` rows from `first`. For a long run it is several times as fast. */
void column_read_codes(const struct column *column, row_id first, size_t count, uint64_t *codes);

static ALWAYS_INLINE int64_t column_int_of_code(const struct column *column, uint64_t code) {
    return code ? (int64_t)(code - column->int_bias) : NULL_INT;
}

/* NULL_INT for NULL. Not for an `id` column, whose value is the row itself. */
static ALWAYS_INLINE int64_t column_int(const struct column *column, row_id row) {
    return column_int_of_code(column, column_code(column, row));
}

/* A reference to a row of some table: NO_ROW for NULL. */
static inline row_id column_row(const struct column *column, row_id row) {
    int64_t value = column_int(column, row);
    return (uint64_t)value < NO_ROW ? (row_id)value : NO_ROW;
}

/* The same, and NO_ROW unless it is below `limit`. A snapshot's cells may hold anything, so after
 * the load this is how to read a reference that indexes an array (the limit is the array's size) or
 * that a loop follows to an earlier row (the limit is `row`). */
static inline row_id column_row_below(const struct column *column, row_id row, size_t limit) {
    int64_t value = column_int(column, row);
    return (uint64_t)value < min_size(limit, NO_ROW) ? (row_id)value : NO_ROW;
}

/* NaN for NULL. */
static inline double column_real(const struct column *column, row_id row) {
    uint64_t bits = column_code(column, row) ^ COLUMN_NAN_BITS;
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static inline string_id column_string(const struct column *column, row_id row) {
    return (string_id)column_code(column, row);
}

/* Absent for NULL. */
static inline struct bytes column_text(const struct column *column, row_id row) {
    return string_pool_get(column->pool, column_string(column, row));
}

struct value column_value(const struct column *column, row_id row);

static ALWAYS_INLINE void column_put_code(struct column *column, row_id row, uint64_t code) {
    if (column->width == 1)
        ((uint8_t *)column->cells)[row] = (uint8_t)code;
    else if (column->width == 2)
        ((uint16_t *)column->cells)[row] = (uint16_t)code;
    else if (column->width == 4)
        ((uint32_t *)column->cells)[row] = (uint32_t)code;
    else
        ((uint64_t *)column->cells)[row] = code;
}

/* The fast path of the setters. False if the cell needs preparing, or `code` is 0. */
static ALWAYS_INLINE bool column_try_set(struct column *column, row_id row, uint64_t code) {
    if (UNLIKELY(code - 1 >= column->largest_code || row >= column->ready))
        return false;
    if (row < column->filled) {
        column_put_code(column, row, code);
        return true;
    }
    /* One store serves every width: the code's high bytes are 0, like the cells they land on. */
    char *cell = (char *)column->cells + (size_t)row * column->width;
    column->filled = row + 1;
    memcpy(cell, &code, sizeof code);
    return true;
}

/* Their slow paths, which grow and widen the cells. */
void column_force_code(struct column *column, row_id row, uint64_t code);
void column_force_int(struct column *column, row_id row, int64_t value);

static inline void column_set_null(struct column *column, row_id row) {
    if (row < column->filled) {
        column_put_code(column, row, 0);
        if (column->tags)
            column->tags[row] = VALUE_NULL;
    }
}

/* NULL_INT sets NULL. */
static ALWAYS_INLINE void column_set_int(struct column *column, row_id row, int64_t value) {
    if (value == NULL_INT)
        column_set_null(column, row);
    else if (!column_try_set(column, row, (uint64_t)value + column->int_bias))
        column_force_int(column, row, value);
}

/* NO_ROW sets NULL. */
static ALWAYS_INLINE void column_set_row(struct column *column, row_id row, row_id target) {
    column_set_int(column, row, target == NO_ROW ? NULL_INT : (int64_t)target);
}

/* NaN sets NULL. */
static inline void column_set_real(struct column *column, row_id row, double real) {
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    if (__builtin_isnan(real))
        column_set_null(column, row);
    else if (!column_try_set(column, row, bits ^ COLUMN_NAN_BITS))
        column_force_code(column, row, bits ^ COLUMN_NAN_BITS);
}

/* `id` is from the column's pool, or that pool's parent. */
static ALWAYS_INLINE void column_set_string(struct column *column, row_id row, string_id id) {
    if (!id)
        column_set_null(column, row);
    else if (!column_try_set(column, row, id))
        column_force_code(column, row, id);
}

/* Absent text sets NULL. */
static inline void column_set_text(struct column *column, row_id row, struct bytes text) {
    column_set_string(column, row, string_pool_intern(column->pool, text));
}

/* A value of another type than those before it turns the column to STORAGE_MIXED. */
void column_set_value(struct column *column, row_id row, struct value value);

/* Sets a cell of a STORAGE_MIXED column: to an integer, a real's bits, or a string_id. */
void column_set_mixed(struct column *column, row_id row, enum value_type type, uint64_t cell);

/* Gives an empty column the cells of `filled`, which becomes empty. */
void column_adopt(struct column *column, struct column *filled);

/* Turns a mixed column of integers and reals into one of reals, unless that would round one. */
void column_unify_numbers(struct column *column);

/* Forgets the values and the facts, and keeps the memory where it can. */
void column_clear(struct column *column, enum column_storage storage);
void column_free(struct column *column);

#endif
