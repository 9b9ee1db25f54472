#include "ext/dialect/aggregate_select.h"

enum {
    MOST_OF_A_KIND = 64 /* calls, or tests: each is later compared with much else */
};

#define AGGREGATES "count sum total avg min max"

/* What may come before a parenthesis. Repeats change nothing for min and max of any argument. */
static const char harmless[] =
    "DISTINCT ON USING WHERE BY HAVING LIMIT OFFSET AND NOT IN IS BETWEEN CASE WHEN THEN ELSE CAST "
    "min max abs coalesce extract_arg floor format glob hex ifnull iif instr length like lower "
    "ltrim nullif printf replace round rtrim str_split substr trace_dur trace_end trace_start trim "
    "upper time_to_ms time_to_s time_to_us time_from_ms time_from_s time_from_us";

static const char refused[] = "VALUES OVER FILTER WINDOW OR NATURAL RIGHT FULL REGEXP MATCH";

bool token_is_steady_before_parenthesis(const struct token *token) {
    return token_is_any(token, harmless);
}

/* Takes all up to one of `enders` outside parentheses, or up to the end of the SELECT or the
 * start of another. */
static struct tokens take_clause(struct tokens *rest, const char *enders) {
    tokens_peek(rest);
    struct tokens clause = {rest->at, rest->at};
    for (int depth = 0; tokens_peek(rest)->kind != TOKEN_END; clause.end = rest->at) {
        const struct token *token = tokens_peek(rest);
        depth += token_is(token, "(") - token_is(token, ")");
        if (depth < 0 || token_is(token, "SELECT") ||
            (!depth &&
             (token_is_any(token, enders) || token_is_any(token, "UNION EXCEPT INTERSECT ;"))))
            break;
        tokens_next(rest);
    }
    return clause;
}

static size_t count_plain_items(struct tokens list) {
    size_t count = 0;
    do {
        struct tokens item = tokens_take_item(&list);
        bool is_plain = item.at != item.end;
        while (tokens_peek(&item)->kind != TOKEN_END)
            is_plain &=
                !(token_is_any(tokens_next(&item), AGGREGATES) && tokens_accept(&item, "("));
        count += is_plain;
    } while (tokens_accept(&list, ","));
    return count;
}

/* `rest` starts at an aggregate's name. Takes the call if it is of a column, or is count(*). */
static bool take_call(struct aggregate_select *select, struct tokens *rest) {
    struct tokens ahead = *rest;
    struct aggregate_call call = {{tokens_next(&ahead)}};
    tokens_accept(&ahead, "(");
    bool is_of_rows = token_is(call.whole.at, "count") &&
                      (tokens_accept(&ahead, "*") || tokens_accept(&ahead, "1") ||
                       token_is(tokens_peek(&ahead), ")"));
    if (!is_of_rows)
        call.column = tokens_take_column(&ahead);
    if (!(is_of_rows || token_is_identifier(call.column.name)) || !tokens_accept(&ahead, ")"))
        return false;
    call.whole.end = ahead.at;
    *rest = ahead;
    return select->calls.count < MOST_OF_A_KIND && VEC_PUSH(&select->calls, call);
}

static bool is_rowid(const struct token *token) {
    static const struct token names[] = {
        {{"rowid", 5}, TOKEN_WORD}, {{"oid", 3}, TOKEN_WORD}, {{"_rowid_", 7}, TOKEN_WORD}};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (token_same_name(token, &names[i]))
            return true;
    return false;
}

static bool read_expressions(struct aggregate_select *select, struct tokens rest,
                             const char *aggregates) {
    while (tokens_peek(&rest)->kind != TOKEN_END) {
        struct tokens after = rest;
        const struct token *token = tokens_next(&after);
        bool is_call = token_is_identifier(token) && token_is(tokens_peek(&after), "(");
        if (is_call && token_is_any(token, aggregates) && take_call(select, &rest))
            continue;
        rest = after;
        bool counts_distinct = token_is(token, "count") && tokens_accept(&after, "( DISTINCT");
        if (token_is_any(token, refused) || (token_is_name(token) && is_rowid(token)) ||
            (is_call && !counts_distinct && !token_is_any(token, harmless)) ||
            (token_is_name(token) && !VEC_PUSH(&select->mentions, token)))
            return false;
        select->has_left_join |= token_is(token, "LEFT");
    }
    return true;
}

static bool is_constant_test(struct tokens rest) {
    bool is_test = token_is_any(tokens_peek(&rest), "= ! < > IS IN GLOB");
    for (const struct token *token; (token = tokens_next(&rest))->kind != TOKEN_END;)
        is_test &= token_is_number(token) ||
                   (token->kind == TOKEN_STRING && !token_is(tokens_peek(&rest), ".")) ||
                   token_is_any(token, "= ! < > IS IN GLOB NOT NULL - . , ( )");
    return is_test;
}

static bool read_where(struct aggregate_select *select, struct tokens rest) {
    do {
        struct tokens term = take_clause(&rest, "AND");
        struct tokens test = term;
        struct column_name column = tokens_take_column(&test);
        bool is_test = select->tested.count < MOST_OF_A_KIND && token_is_identifier(column.name) &&
                       !is_rowid(column.name) && is_constant_test(test);
        if (!(is_test ? VEC_PUSH(&select->tested, column) : read_expressions(select, term, "")))
            return false;
    } while (tokens_accept(&rest, "AND"));
    return true;
}

bool aggregate_select_read(struct aggregate_select *select, struct tokens rest, bool is_compound) {
    *select = (struct aggregate_select){0};
    if (!tokens_accept(&rest, "DISTINCT"))
        tokens_accept(&rest, "ALL");
    select->columns = take_clause(&rest, "FROM");
    if (!tokens_accept(&rest, "FROM"))
        return false;
    select->from = take_clause(&rest, "WHERE GROUP HAVING ORDER LIMIT");
    if (tokens_accept(&rest, "WHERE"))
        select->where = take_clause(&rest, "GROUP HAVING ORDER LIMIT");
    select->has_groups = tokens_accept(&rest, "GROUP BY");
    struct tokens groups = take_clause(&rest, "HAVING ORDER LIMIT");
    struct tokens tail = take_clause(&rest, is_compound ? "ORDER LIMIT" : "");
    select->has_tail = tail.at != tail.end;
    /* Beside min or max, a column that is not grouped by comes from the row that has that value. */
    bool picks_rows = count_plain_items(select->columns) > count_plain_items(groups);
    const char *aggregates = picks_rows ? "count sum total avg" : AGGREGATES;
    return select->from.at != select->from.end && !token_is(tokens_peek(&rest), "SELECT") &&
           read_expressions(select, select->columns, aggregates) &&
           read_expressions(select, tail, aggregates) && select->calls.count &&
           read_expressions(select, select->from, "") && read_expressions(select, groups, "") &&
           (!select->where.at || read_where(select, select->where));
}

void aggregate_select_free(struct aggregate_select *select) {
    VEC_FREE(&select->calls);
    VEC_FREE(&select->tested);
    VEC_FREE(&select->mentions);
}
