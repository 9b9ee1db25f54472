/* The rows of a table as spans of time, grouped into lanes by some key columns and in time order
 * within each lane. The span joins and the interval functions all start from one. No SQLite. */
#ifndef FUNCTIONS_INTERVALS_TIMELINE_H
#define FUNCTIONS_INTERVALS_TIMELINE_H

#include "base/error.h"
#include "store/table.h"

struct span {
    int64_t ts;
    int64_t end; /* ts + dur, so before `ts` for a negative duration */
    row_id row;  /* NO_ROW for a gap */
};
typedef VEC(struct span) span_list;

/* Spans in order of `ts`, borrowed. */
struct span_run {
    const struct span *items;
    size_t count;
    bool disjoint; /* each starts at or after the reach of the one before */
};

struct lane {
    size_t first, count; /* in the timeline's spans */
    row_id key_row;      /* a row that has its key */
    bool disjoint;
};

struct timeline_source {
    row_id first_row, end_row;
    const struct column *ts;   /* a row where it is NULL makes a lane, but no span */
    const struct column *dur;  /* NULL, or a NULL in it, means 0 */
    const struct column *keys; /* `key_count` columns in a row */
    size_t key_count;
};

/* A zeroed one is empty. It borrows the key columns. */
struct timeline {
    span_list spans;
    VEC(struct lane) lanes; /* in SQL's order of their keys; NULL is a key like any other */
    const struct column *keys;
    size_t key_count;
};

/* Spans that start together stay in the order of their rows. False if memory runs out. */
MUST_CHECK bool timeline_build(struct timeline *timeline, const struct timeline_source *source);
void timeline_free(struct timeline *timeline);

/* Puts a span with no row wherever a lane is idle between `from` and `to`. An instant splits the
 * gap that it lies in. False if memory runs out. */
MUST_CHECK bool timeline_add_gaps(struct timeline *timeline, int64_t from, int64_t to);

/* The position of the first lane whose key is not below `key`, which has `key_count` values. */
size_t timeline_seek(const struct timeline *timeline, const struct value *key);

/* The lane with that key, or NULL. */
const struct lane *timeline_find(const struct timeline *timeline, const struct value *key);

static inline struct value timeline_key(const struct timeline *timeline, const struct lane *lane,
                                        size_t position) {
    return column_value(&timeline->keys[position], lane->key_row);
}

static inline struct span_run timeline_run(const struct timeline *timeline,
                                           const struct lane *lane) {
    return (struct span_run){lane->count ? timeline->spans.items + lane->first : NULL, lane->count,
                             lane->disjoint};
}

/* Where a span stops covering time: one with a negative duration covers none. */
static inline int64_t span_reach(const struct span *span) {
    return max_int(span->ts, span->end);
}

/* A cell of any type as an integer, reals truncated. NULL_INT if it is not a number. */
int64_t timeline_read_int(const struct column *column, row_id row);

#endif
