/* Picks apart a SELECT that aggregates, if it is plain enough that its answer is sure to stay the
 * same when equal rows of a table are counted and not repeated. So it has no subquery, window, OR
 * or rowid, and calls only functions that are known to be neither random nor other aggregates. */
#ifndef EXT_DIALECT_AGGREGATE_SELECT_H
#define EXT_DIALECT_AGGREGATE_SELECT_H

#include "ext/dialect/token.h"

#define AGGREGATES "count sum total avg min max"

/* What a call takes from each row: its whole argument, or one branch of an iif or a CASE. */
struct summand {
    struct tokens tokens;
    /* Its name is NULL for an expression, which is then a small integer unless it is counted. */
    struct column_name column;
};

/* Of count, sum or total; or, for a plain column, of avg, or of min or max where those pick no row
 * for other columns. */
struct aggregate_call {
    struct tokens whole;
    size_t first_summand, summand_count; /* count(*) has none */
};

struct aggregate_select {
    struct tokens columns, from;
    struct tokens where; /* without the keyword; its `at` is NULL if there is none */
    bool has_groups, has_left_join;
    bool has_tail; /* HAVING, ORDER BY or LIMIT */
    VEC(struct aggregate_call) calls;
    VEC(struct summand) summands;
    VEC(struct column_name) tested; /* once for each term of WHERE that has only constants else */
    VEC(const struct token *) mentions; /* every name in neither */
};

/* Whether it is a keyword that may come before a parenthesis, or a common function that gives the
 * same for the same arguments. */
bool token_is_steady_before_parenthesis(const struct token *token);

/* `rest` follows the keyword SELECT, and `is_compound` if that follows UNION or its kin. False if
 * it is not such a one. Either way, aggregate_select_free follows. */
MUST_CHECK bool aggregate_select_read(struct aggregate_select *select, struct tokens rest,
                                      bool is_compound);
void aggregate_select_free(struct aggregate_select *select);

#endif
