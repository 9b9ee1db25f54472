/* Rewrites a script's aggregates so that a table does most of their work, as ext/table/folding.h
 * describes. In a join one table is folded: the one whose columns are aggregated, or else the
 * largest.
 */
#include "ext/dialect/aggregate_select.h"
#include "ext/script/step.h"
#include "ext/table/folding.h"

enum {
    MOST_TABLES = 8
};

/* What one hidden column gives for each group. */
struct part {
    enum fold_op op;
    int position;
};

struct rewriter {
    struct step *step;
    source_list sources;
    struct aggregate_select select;

    struct {
        const struct token *alias;
        struct relation relation;
    } tables[MOST_TABLES];
    size_t table_count, folded;
    struct part parts[FOLD_MAX_PARTS];
    size_t part_count;
};

static void change(const struct rewriter *rewriter, const struct token *token, const char *instead,
                   const char *after) {
    token_rewrite(token, "", instead, after, &rewriter->step->body.arena);
}

/* Adds a term to the WHERE, and whatever follows it in `sql`. */
static void add_term(const struct rewriter *rewriter, const char *sql) {
    const struct aggregate_select *select = &rewriter->select;
    const struct token *last = (select->where.at ? select->where : select->from).end - 1;
    change(rewriter, last, NULL, select->where.at ? " AND " : " WHERE ");
    change(rewriter, last, NULL, sql);
}

static int position_in(const struct rewriter *rewriter, size_t table, struct column_name column) {
    if (column.table && !token_same_name(column.table, rewriter->tables[table].alias))
        return -1;
    struct buffer name = {0};
    token_unquote(column.name, &name);
    int position = table_def_find(rewriter->tables[table].relation.def, buffer_bytes(&name));
    buffer_free(&name);
    return position;
}

/* NOT_FOUND unless exactly one has the column. */
static size_t table_of(const struct rewriter *rewriter, struct column_name column) {
    size_t found = NOT_FOUND;
    size_t count = 0;
    for (size_t i = 0; i < rewriter->table_count; i++) {
        if (position_in(rewriter, i, column) >= 0) {
            found = i;
            count++;
        }
    }
    return count == 1 ? found : NOT_FOUND;
}

/* Another table's view might hold a function that gives a new value for each row. */
static bool find_tables(struct rewriter *rewriter) {
    struct tokens from = rewriter->select.from;
    VEC_FOR_EACH (&rewriter->sources, source) {
        if (!source->name || source->name < from.at || source->name >= from.end)
            continue;
        if (rewriter->table_count == MOST_TABLES || source->follows_in)
            return false;
        rewriter->tables[rewriter->table_count].alias = source->alias;
        if (!step_find_relation(rewriter->step, source,
                                &rewriter->tables[rewriter->table_count++].relation))
            return false;
    }
    return rewriter->table_count;
}

static size_t largest_table(const struct rewriter *rewriter) {
    struct trace *trace = scope_guess(rewriter->step->session->scope, NULL);
    size_t largest = 0;
    double most_rows = 0;
    for (size_t i = 0; i < rewriter->table_count && !rewriter->select.has_left_join; i++) {
        const struct relation *relation = &rewriter->tables[i].relation;
        const struct table *table = relation_peek(relation, trace);
        double rows = table ? table->row_count : relation->usual_rows;
        largest = rows > most_rows ? i : largest;
        most_rows = rows > most_rows ? rows : most_rows;
    }
    return largest;
}

/* A call of nothing but an outer query's columns is an aggregate of that query. */
static bool is_own_call(const struct rewriter *rewriter, const struct aggregate_call *call) {
    static const char keywords[] = "CASE WHEN THEN ELSE END NULL IS NOT IN AND BETWEEN GLOB LIKE";
    for (struct tokens rest = call->whole; tokens_peek(&rest)->kind != TOKEN_END;) {
        struct column_name column = tokens_take_column(&rest);
        if (token_is_identifier(column.name) && !token_is(tokens_peek(&rest), "(") &&
            !token_is_any(column.name, keywords) && table_of(rewriter, column) != NOT_FOUND)
            return true;
    }
    return !call->summand_count;
}

/* With no groups, an index answers a lone min or max sooner. */
static bool choose_table(struct rewriter *rewriter) {
    bool is_worthwhile = rewriter->select.has_groups || rewriter->select.calls.count > 1;
    rewriter->folded = NOT_FOUND;
    VEC_FOR_EACH (&rewriter->select.calls, call) {
        is_worthwhile |= !token_is_any(call->whole.at, "min max");
        if (!is_own_call(rewriter, call))
            return false;
    }
    VEC_FOR_EACH (&rewriter->select.summands, summand) {
        if (!summand->column.name)
            continue;
        size_t table = table_of(rewriter, summand->column);
        if (table == NOT_FOUND || (rewriter->folded != NOT_FOUND && rewriter->folded != table))
            return false;
        rewriter->folded = table;
    }
    if (rewriter->folded == NOT_FOUND)
        rewriter->folded = largest_table(rewriter);
    return is_worthwhile && !(rewriter->select.has_left_join && rewriter->folded) &&
           relation_can_fold(&rewriter->tables[rewriter->folded].relation);
}

static const struct summand *summand_at(const struct rewriter *rewriter,
                                        const struct aggregate_call *call, size_t index) {
    static const struct summand of_every_row;
    return call->summand_count ? &rewriter->select.summands.items[call->first_summand + index]
                               : &of_every_row;
}

/* avg also needs the count of its column. */
static struct part part_of(const struct rewriter *rewriter, const struct aggregate_call *call,
                           size_t index) {
    const struct token *name = call->whole.at;
    struct column_name column = summand_at(rewriter, call, index)->column;
    if (!column.name)
        return (struct part){FOLD_ROWS};
    enum fold_op op = token_is(name, "count") ? FOLD_COUNT
                      : token_is(name, "min") ? FOLD_MIN
                      : token_is(name, "max") ? FOLD_MAX
                                              : FOLD_SUM;
    return (struct part){op, position_in(rewriter, rewriter->folded, column)};
}

/* Equal calls get the same, so that they stay equal. FOLD_MAX_PARTS if there is no room for it. */
static size_t number_of(struct rewriter *rewriter, struct part part) {
    size_t number = 0;
    while (number < rewriter->part_count && (rewriter->parts[number].op != part.op ||
                                             rewriter->parts[number].position != part.position))
        number++;
    if (number == rewriter->part_count && number < FOLD_MAX_PARTS)
        rewriter->parts[rewriter->part_count++] = part;
    return number;
}

static bool list_parts(struct rewriter *rewriter) {
    rewriter->part_count = 0;
    VEC_FOR_EACH (&rewriter->select.calls, call) {
        for (size_t i = 0; i < max_size(call->summand_count, 1); i++) {
            struct part part = part_of(rewriter, call, i);
            if (number_of(rewriter, part) == FOLD_MAX_PARTS ||
                (token_is(call->whole.at, "avg") &&
                 number_of(rewriter, (struct part){FOLD_COUNT, part.position}) == FOLD_MAX_PARTS))
                return false;
        }
    }
    return true;
}

static void append_part(struct rewriter *rewriter, const char *before, struct part part,
                        const char *after, struct buffer *sql) {
    buffer_printf(sql, "%s %.*s." FOLD_PART_COLUMN "%zu %s", before,
                  BYTES_FORMAT(rewriter->tables[rewriter->folded].alias->text),
                  number_of(rewriter, part), after);
}

static void replace(const struct rewriter *rewriter, struct tokens tokens, const char *sql) {
    for (const struct token *at = tokens.at; at != tokens.end; at++)
        change(rewriter, at, at == tokens.at ? sql : "", "");
}

/* A column gives way to its part. An expression counts once for each row of the group. */
static void rewrite_summand(struct rewriter *rewriter, const struct aggregate_call *call,
                            size_t index) {
    const struct summand *summand = summand_at(rewriter, call, index);
    struct buffer sql = {0};
    if (summand->column.name) {
        append_part(rewriter, "", part_of(rewriter, call, index), "", &sql);
        replace(rewriter, summand->tokens, buffer_text(&sql));
    } else {
        append_part(rewriter, token_is(call->whole.at, "count") ? ") IS NOT NULL) *" : ")) *",
                    (struct part){FOLD_ROWS}, "", &sql);
        token_rewrite(summand->tokens.at, " ((", NULL, "", &rewriter->step->body.arena);
        change(rewriter, summand->tokens.end - 1, NULL, buffer_text(&sql));
    }
    buffer_free(&sql);
}

static void rewrite_call(struct rewriter *rewriter, const struct aggregate_call *call) {
    const struct token *name = call->whole.at;
    struct part part = part_of(rewriter, call, 0);
    struct buffer sql = {0};
    if (!call->summand_count) {
        append_part(rewriter, " ifnull(sum(", part, "), 0)", &sql);
        replace(rewriter, call->whole, buffer_text(&sql));
    } else if (token_is(name, "avg")) {
        append_part(rewriter, " (total(", part, ") /", &sql);
        append_part(rewriter, " sum(", (struct part){FOLD_COUNT, part.position}, "))", &sql);
        replace(rewriter, call->whole, buffer_text(&sql));
    } else {
        for (size_t i = 0; i < call->summand_count; i++)
            rewrite_summand(rewriter, call, i);
        if (token_is(name, "count")) {
            change(rewriter, name, " ifnull(sum", "");
            change(rewriter, call->whole.end - 1, NULL, ", 0)");
        }
    }
    buffer_free(&sql);
}

static bool has_call(const struct rewriter *rewriter, struct tokens item) {
    VEC_FOR_EACH (&rewriter->select.calls, call)
        if (call->whole.at >= item.at && call->whole.at < item.end)
            return true;
    return false;
}

static bool surely_lacks_alias(struct tokens item) {
    return token_is(item.end - 1, ")") || token_is_number(item.end - 1);
}

static bool surely_has_alias(struct tokens item) {
    const struct token *last = item.end - 1;
    const struct token *before = tokens_trim((struct tokens){item.at, last}).end - 1;
    return token_is(before, "AS") ||
           (token_is(before, ")") && !token_is_any(last, "END ISNULL NOTNULL"));
}

static bool can_keep_names(const struct rewriter *rewriter) {
    struct tokens rest = rewriter->select.columns;
    do {
        struct tokens item = tokens_take_item(&rest);
        if (has_call(rewriter, item) && !surely_lacks_alias(item) && !surely_has_alias(item))
            return false;
    } while (tokens_accept(&rest, ","));
    return true;
}

/* A column with no alias is named after its text. */
static void keep_names(const struct rewriter *rewriter) {
    struct tokens rest = rewriter->select.columns;
    struct buffer text = {0};
    struct buffer alias = {0};
    do {
        struct tokens item = tokens_take_item(&rest);
        if (!has_call(rewriter, item) || !surely_lacks_alias(item))
            continue;
        text.size = alias.size = 0;
        tokens_render_as_written(item, &text);
        buffer_append_text(&alias, " AS ");
        buffer_append_quoted(&alias, buffer_bytes(&text), '"');
        change(rewriter, item.end - 1, NULL, buffer_text(&alias));
    } while (tokens_accept(&rest, ","));
    buffer_free(&text);
    buffer_free(&alias);
}

/* A * reads a column with no mention of it. */
static bool is_only_tested(const struct rewriter *rewriter, struct column_name column) {
    VEC_FOR_EACH (&rewriter->select.mentions, mention)
        if (token_same_name(*mention, column.name))
            return false;
    struct tokens rest = rewriter->select.columns;
    do {
        struct tokens item = tokens_take_item(&rest);
        if (item.at != item.end && token_is(item.end - 1, "*"))
            return false;
    } while (tokens_accept(&rest, ","));
    return table_of(rewriter, column) == rewriter->folded;
}

static void add_request(const struct rewriter *rewriter) {
    struct buffer sql = {0};
    buffer_printf(&sql, "%.*s." FOLD_COLUMN " IS NOT '",
                  BYTES_FORMAT(rewriter->tables[rewriter->folded].alias->text));
    for (size_t i = 0; i < rewriter->part_count; i++)
        buffer_printf(&sql, "%c%d ", FOLD_LETTERS[rewriter->parts[i].op],
                      rewriter->parts[i].position);
    VEC_FOR_EACH (&rewriter->select.tested, column)
        if (is_only_tested(rewriter, *column))
            buffer_printf(&sql, "%c%d ", FOLD_TEST_LETTER,
                          position_in(rewriter, rewriter->folded, *column));
    buffer_append_text(&sql, "' ");
    add_term(rewriter, buffer_text(&sql));
    buffer_free(&sql);
}

static bool ask_for_groups(struct rewriter *rewriter) {
    if (!choose_table(rewriter) || !list_parts(rewriter) || !can_keep_names(rewriter))
        return false;
    VEC_FOR_EACH (&rewriter->select.calls, call)
        rewrite_call(rewriter, call);
    add_request(rewriter);
    keep_names(rewriter);
    return true;
}

/* Whether it is of one table, and reads nothing of that outside its WHERE but min(column). */
static bool is_lone_minimum(const struct rewriter *rewriter) {
    static const struct token end_name = {{END_COLUMN, sizeof END_COLUMN - 1}, TOKEN_WORD};
    const struct aggregate_select *select = &rewriter->select;
    const struct aggregate_call *call = select->calls.items;
    if (select->has_groups || select->has_tail || rewriter->table_count > 1 ||
        select->calls.count > 1 || !token_is(call->whole.at, "min") ||
        table_of(rewriter, select->summands.items->column) != 0)
        return false;
    for (struct tokens rest = select->columns; tokens_peek(&rest)->kind != TOKEN_END;) {
        if (rest.at == call->whole.at) {
            rest.at = call->whole.end;
            continue;
        }
        struct column_name column = tokens_take_column(&rest);
        if (token_is(column.name, "AS"))
            tokens_next(&rest);
        else if (token_is(column.name, "*") || token_same_name(column.name, &end_name) ||
                 position_in(rewriter, 0, column) >= 0)
            return false;
    }
    return true;
}

/* SQLite asks a table for the order that answers min(x) only if x is declared NOT NULL. */
static bool ask_for_first_row(const struct rewriter *rewriter) {
    const struct aggregate_select *select = &rewriter->select;
    struct bytes alias = rewriter->tables[0].alias->text;
    struct bytes name = select->summands.items->column.name->text;
    struct arena *arena = &rewriter->step->body.arena;
    struct buffer column = {0};
    struct buffer sql = {0};
    buffer_printf(&column, "%.*s.%.*s", BYTES_FORMAT(alias), BYTES_FORMAT(name));
    buffer_printf(&sql, " (SELECT %s FROM ", buffer_text(&column));
    token_rewrite(select->from.at, buffer_text(&sql), NULL, "", arena);
    sql.size = 0;
    buffer_printf(&sql, "%s IS NOT NULL ORDER BY 1 LIMIT 1) AS %.*s ", buffer_text(&column),
                  BYTES_FORMAT(alias));
    add_term(rewriter, buffer_text(&sql));
    buffer_free(&column);
    buffer_free(&sql);
    return true;
}

static bool try_select(struct rewriter *rewriter, struct tokens rest, bool is_compound,
                       bool may_group) {
    rewriter->table_count = 0;
    bool is_rewritten =
        aggregate_select_read(&rewriter->select, rest, is_compound) &&
        (may_group || !rewriter->select.has_groups) && find_tables(rewriter) &&
        (is_lone_minimum(rewriter) ? ask_for_first_row(rewriter) : ask_for_groups(rewriter));
    aggregate_select_free(&rewriter->select);
    for (size_t i = 0; i < rewriter->table_count; i++)
        relation_free(&rewriter->tables[i].relation);
    return is_rewritten;
}

/* SQLite may move an outer OR into a subquery with groups, and then scan once for each side of it
 * and drop repeated rows. */
static bool rewrite_all(void *step) {
    struct rewriter rewriter = {step};
    struct tokens rest = tokens_of(&rewriter.step->body.tokens);
    bool has_or = false;
    for (const struct token *token = rest.at; token != rest.end; token++)
        has_or |= token_is(token, "OR");
    sources_find(rest, &rewriter.sources);
    bool is_compound = false;
    bool is_rewritten = false;
    for (int depth = 0; tokens_peek(&rest)->kind != TOKEN_END;) {
        const struct token *token = tokens_next(&rest);
        depth += token_is(token, "(") - token_is(token, ")");
        if (token_is(token, "SELECT"))
            is_rewritten |= try_select(&rewriter, rest, is_compound, !has_or || !depth);
        is_compound = token_is_any(token, "UNION ALL EXCEPT INTERSECT");
    }
    VEC_FREE(&rewriter.sources);
    return is_rewritten;
}

/* What is kept, such as a view, may later find another table under the same name. */
static bool runs_at_once(const struct step *step) {
    const struct statement *statement = &step->definition->statement;
    struct tokens body = tokens_of(&step->body.tokens);
    return statement->verb == VERB_CREATE ? statement->kind == OBJECT_TABLE
                                          : token_is_any(tokens_peek(&body), "SELECT WITH EXPLAIN");
}

/* A query with a mistake is left to fail: a new term could complete `x BETWEEN 1`. */
void step_fold_aggregates(struct step *step) {
    bool may_aggregate = false;
    VEC_FOR_EACH (&step->body.tokens, token)
        may_aggregate |= token_is_any(token, AGGREGATES);
    if (may_aggregate && runs_at_once(step) && step_query_prepares(step))
        step_try_rewriting(step, rewrite_all, step);
}
