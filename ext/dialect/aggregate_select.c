#include "ext/dialect/aggregate_select.h"

enum {
    MOST_OF_A_KIND = 64 /* summands, calls or tests: each is later compared with much else */
};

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

static bool is_at_end(struct tokens rest) {
    return tokens_peek(&rest)->kind == TOKEN_END;
}

static bool takes_last_list(struct tokens rest) {
    if (!tokens_accept(&rest, "("))
        return false;
    tokens_take_list(&rest);
    return tokens_accept(&rest, ")") && is_at_end(rest);
}

/* Whether it compares a column with a constant or a list, and so is 0, 1 or NULL. */
static bool is_comparison(struct tokens rest) {
    static const char operators[] = "= ! < > IS NOT IN GLOB LIKE";
    if (!token_is_identifier(tokens_take_column(&rest).name) || tokens_accept(&rest, "< <") ||
        tokens_accept(&rest, "> >") || !token_is_any(tokens_next(&rest), operators))
        return false;
    while (token_is_any(tokens_peek(&rest), operators))
        tokens_next(&rest);
    if (takes_last_list(rest))
        return true;
    tokens_accept(&rest, "-");
    for (const struct token *token; (token = tokens_next(&rest))->kind != TOKEN_END;)
        if (!token_is_number(token) && token->kind != TOKEN_STRING &&
            !token_is_any(token, "NULL ."))
            return false;
    return true;
}

/* Multiplying such a one by a number of rows is exactly adding it so often. */
static bool is_small_integer(struct tokens rest) {
    int64_t number;
    if (is_comparison(rest))
        return true;
    if (tokens_accept(&rest, "length") || tokens_accept(&rest, "instr"))
        return takes_last_list(rest);
    tokens_accept(&rest, "-");
    const struct token *token = tokens_next(&rest);
    return is_at_end(rest) &&
           (token_is(token, "NULL") || (bytes_to_int(token->text, &number) && number <= INT32_MAX));
}

static bool read_expressions(struct aggregate_select *select, struct tokens rest,
                             const char *aggregates);

/* Its name is NULL unless the column is all that there is. */
static struct column_name whole_column(struct tokens rest) {
    struct column_name column = tokens_take_column(&rest);
    return token_is_identifier(column.name) && !token_is(column.name, "NULL") && is_at_end(rest)
               ? column
               : (struct column_name){0};
}

static bool add_summand(struct aggregate_select *select, struct tokens tokens, bool is_counted) {
    struct summand summand = {tokens_trim(tokens), whole_column(tokens)};
    return !is_at_end(tokens) && select->summands.count < MOST_OF_A_KIND &&
           (summand.column.name ||
            ((is_counted || is_small_integer(tokens)) && read_expressions(select, tokens, ""))) &&
           VEC_PUSH(&select->summands, summand);
}

/* `rest` follows the keyword CASE. */
static bool read_case(struct aggregate_select *select, struct tokens rest, bool is_counted) {
    static const char keywords[] = "CASE WHEN THEN ELSE END";
    bool is_read = read_expressions(select, take_clause(&rest, keywords), "");
    while (is_read && token_is_any(tokens_peek(&rest), "WHEN THEN ELSE"))
        is_read = token_is(tokens_next(&rest), "WHEN")
                      ? read_expressions(select, take_clause(&rest, keywords), "")
                      : add_summand(select, take_clause(&rest, keywords), is_counted);
    return is_read && tokens_accept(&rest, "END") && is_at_end(rest);
}

static bool read_summands(struct aggregate_select *select, struct tokens rest, bool is_counted) {
    if (tokens_accept(&rest, "CASE"))
        return read_case(select, rest, is_counted);
    if (!tokens_accept(&rest, "iif ("))
        return add_summand(select, rest, is_counted);
    return read_expressions(select, tokens_take_item(&rest), "") && tokens_accept(&rest, ",") &&
           add_summand(select, tokens_take_item(&rest), is_counted) && tokens_accept(&rest, ",") &&
           add_summand(select, tokens_take_item(&rest), is_counted) && tokens_accept(&rest, ")") &&
           is_at_end(rest);
}

/* `rest` starts at an aggregate's name. Takes the call if a table can work out a part of it. */
static bool take_call(struct aggregate_select *select, struct tokens *rest) {
    struct tokens ahead = *rest;
    struct aggregate_call call = {{tokens_next(&ahead)}, select->summands.count};
    tokens_accept(&ahead, "(");
    struct tokens argument = tokens_take_item(&ahead);
    bool is_count = token_is(call.whole.at, "count");
    bool is_of_rows = is_count && argument.end - argument.at <= 1 &&
                      (argument.at == argument.end || token_is_any(argument.at, "* 1"));
    bool adds_up = token_is_any(call.whole.at, "count sum total") &&
                   !token_is_any(tokens_peek(&argument), "DISTINCT ALL");
    if (!tokens_accept(&ahead, ")") || !(adds_up || whole_column(argument).name) ||
        !(is_of_rows || read_summands(select, argument, is_count)))
        return false;
    call.whole.end = ahead.at;
    call.summand_count = select->summands.count - call.first_summand;
    *rest = ahead;
    return (is_of_rows || call.summand_count) && select->calls.count < MOST_OF_A_KIND &&
           VEC_PUSH(&select->calls, call);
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
        if (token_is_any(token, refused) || token_is_rowid(token) ||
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
                       !token_is_rowid(column.name) && is_constant_test(test);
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
    VEC_FREE(&select->summands);
    VEC_FREE(&select->tested);
    VEC_FREE(&select->mentions);
}
