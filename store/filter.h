/* A condition on one column, turned into a test on its keys. */
#ifndef STORE_FILTER_H
#define STORE_FILTER_H

#include "base/buffer.h"
#include "store/column_order.h"

/* As in SQL: a comparison with NULL holds for no row, except with IS and IS NOT. */
enum filter_op {
    FILTER_EQ,
    FILTER_NE,
    FILTER_LT,
    FILTER_LE,
    FILTER_GT,
    FILTER_GE,
    FILTER_IS,
    FILTER_IS_NOT,
    FILTER_IN,
    FILTER_MATCH
};

typedef bool (*pattern_matcher)(const char *pattern, const char *text);

/* A zeroed filter is ready for filter_set, which reuses its memory. */
struct filter {
    struct column *column;
    enum filter_op op;
    bool done; /* the access path has applied it */

    /* Comparisons: a row passes if its key is in `span`; or, if `negated`, in neither that nor,
     * unless `keeps_null`, 0. */
    struct key_span span;
    bool negated, keeps_null;
    bool by_string_id; /* the span and the set hold string ids, which spares ranking the column */

    VEC(uint64_t) set; /* FILTER_IN: ascending, once filter_finish_set has run */

    pattern_matcher match; /* FILTER_MATCH */
    struct buffer pattern;
    uint8_t *verdicts;    /* by string id, so that each distinct string is matched once */
    size_t rows_expected; /* since the pattern was set */
};

/* These are false if memory runs out. `bias` is what SQL adds to the column's integers. */
MUST_CHECK bool filter_set(struct filter *filter, struct column *column, enum filter_op op,
                           struct value value, int64_t bias);
void filter_set_pattern(struct filter *filter, struct column *column, pattern_matcher match,
                        struct bytes pattern);

/* An IN list is begun, added to and finished. */
MUST_CHECK bool filter_begin_set(struct filter *filter, struct column *column);
void filter_add_to_set(struct filter *filter, struct value value, int64_t bias);
void filter_finish_set(struct filter *filter);

/* Whether it picks one value, or else a range of them. */
static inline bool filter_is_equality(const struct filter *filter) {
    return filter->op == FILTER_EQ || filter->op == FILTER_IS;
}
static inline bool filter_is_range(const struct filter *filter) {
    return filter->op >= FILTER_LT && filter->op <= FILTER_GE;
}

/* The keys of an equality or range, or of one member of a set. The column's keys are prepared. */
struct key_span filter_keys(const struct filter *filter, struct key_span span);

/* Tells the filter about how many rows it will be given. */
void filter_expect(struct filter *filter, size_t row_count);

/* Keeps the rows that pass, in order, and returns their number. */
size_t filter_apply(const struct filter *filter, row_id *rows, size_t count);

/* Call it when the values in the filter's column may have changed. */
void filter_forget(struct filter *filter);

void filter_free(struct filter *filter);

#endif
