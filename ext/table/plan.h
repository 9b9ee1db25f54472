/* Which of a query's constraints and orderings the store takes over, and at what cost. */
#ifndef EXT_TABLE_PLAN_H
#define EXT_TABLE_PLAN_H

#include "ext/table/folding.h"
#include "store/filter.h"

enum {
    PLAN_MAX_TERMS = 12,
    PLAN_MAX_ORDER = 12,
    ROWID_COLUMN = -1
};

enum term_kind {
    TERM_NUMERIC, /* the column has numeric affinity, which the value takes on */
    TERM_LITERAL, /* the value is text that has no affinity, or NULL */
    /* SQLite's answer depends on an affinity that it does not tell us. The store passes at least
     * the right rows, and SQLite tests them again. */
    TERM_LOOSE,
    TERM_GLOB,
    TERM_LIKE /* loose too: the connection decides whether case matters */
};

struct plan_term {
    int column;
    enum filter_op op;
    enum term_kind kind;
};

/* xFilter gets the given arguments, then a value for each term, then those of LIMIT and OFFSET,
 * then some that it has no use for. A plan has no padding, so that equal ones compare equal. */
struct plan {
    unsigned given; /* a bit for each parameter that has an argument */
    int term_count, order_count, limit_count;
    int by_id; /* its one term is an equality on the id */
    struct plan_term terms[PLAN_MAX_TERMS];
    struct {
        int column, descending;
    } order[PLAN_MAX_ORDER];
    struct folding folding;
};

/* Fills in `plan` and SQLite's outputs, but for the plan's number and text. `table` holds the rows
 * if they are known. False if an argument is not available in this join order. */
MUST_CHECK bool plan_choose(const struct relation *relation, struct table *table,
                            sqlite3_index_info *info, struct plan *plan);

/* What EXPLAIN QUERY PLAN shows: "utid = ? AND ts >= ? ORDER BY ts". */
void plan_describe(const struct plan *plan, const struct relation *relation, struct buffer *text);

#endif
