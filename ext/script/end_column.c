/* Fits scripts that were written without the hidden column ts_end to the tables that have it.
 *
 * A ts_end of the script's own keeps its meaning.
 *
 * The interval index serves the overlap join as people write it. SQLite offers a table only the
 * bounds on its bare columns, so
 *
 *     b.ts + b.dur > a.ts     becomes     b.ts + b.dur > a.ts AND b.ts_end >= a.ts
 *
 * ts_end is never less than the sum and is NULL where that is, so the answer stays the same.
 */
#include "ext/script/step.h"

struct finder {
    struct step *step;
    struct tokens all;
    source_list sources;
};

/* Arithmetic on columns, numbers and parameters: it may be written twice. Empty if none is next. */
static struct tokens take_operand(struct tokens *rest) {
    struct tokens operand = {tokens_peek(rest), NULL};
    struct tokens ahead = *rest;
    bool wants_value = true;
    for (int depth = 0;; tokens_next(&ahead)) {
        const struct token *token = tokens_peek(&ahead);
        if (wants_value && token_is_any(token, "( - +"))
            depth += token_is(token, "(");
        else if (wants_value && (token->kind == TOKEN_WORD || token->kind == TOKEN_VARIABLE) &&
                 !token_is_any(token, "NOT CASE SELECT EXISTS"))
            wants_value = false;
        else if (!wants_value && depth && token_is(token, ")"))
            depth--;
        else if (!wants_value && token_is_any(token, ". + - * /"))
            wants_value = true;
        else if (wants_value || depth)
            return (struct tokens){0};
        else
            break;
        operand.end = token + 1;
    }
    *rest = ahead;
    return operand;
}

/* Whether it is x.ts + x.dur, either way round. Sets *table to x, or to NULL if there is none. */
static bool is_end(struct tokens sum, const struct token **table) {
    bool has_parentheses = tokens_accept(&sum, "(");
    struct column_name left = tokens_take_column(&sum);
    if (!token_is_any(left.name, "ts dur") || !tokens_accept(&sum, "+"))
        return false;
    struct column_name right = tokens_take_column(&sum);
    *table = left.table;
    return token_is(right.name, token_is(left.name, "ts") ? "dur" : "ts") &&
           (left.table && right.table ? token_same_name(left.table, right.table)
                                      : left.table == right.table) &&
           (!has_parentheses || tokens_accept(&sum, ")")) && tokens_peek(&sum)->kind == TOKEN_END;
}

static bool has_end_column(const struct finder *finder, const struct source *source,
                           bool of_integers) {
    struct relation relation;
    bool has_end = step_find_relation(finder->step, source, &relation) && relation.has_end &&
                   (!of_integers || relation_has_whole_times(&relation));
    relation_free(&relation);
    return has_end;
}

/* Scopes are not followed, so whatever goes by that alias must have the column. */
static bool alias_has_end(const struct finder *finder, const struct token *alias) {
    bool found = false;
    VEC_FOR_EACH (&finder->sources, source) {
        if (!source->alias || source->follows_in || !token_same_name(source->alias, alias))
            continue;
        if (!has_end_column(finder, source, true))
            return false;
        found = true;
    }
    return found;
}

/* The alias of the one table in the FROM whose WHERE has that token; NULL if there is more. */
static const struct token *only_table(const struct finder *finder, const struct token *at) {
    for (int depth = 0; at != finder->all.at;) {
        at--;
        depth = (int)max_int(depth + token_is(at, ")") - token_is(at, "("), 0);
        if (!depth && token_is_any(at, "FROM JOIN SELECT ,"))
            break;
    }
    VEC_FOR_EACH (&finder->sources, source)
        if (token_is(at, "FROM") && source->name &&
            tokens_peek(&(struct tokens){at + 1, finder->all.end}) ==
                (source->schema ? source->schema : source->name))
            return source->alias;
    return NULL;
}

/* The comparison, which ends with `last`, implies that `sum` is at least `bound`. Text may compare
 * with the sum as text, so it bounds nothing. */
static void add_bound(const struct finder *finder, struct tokens sum, struct tokens bound,
                      const struct token *last) {
    const struct token *table;
    if (!is_end(sum, &table) || (!table && !(table = only_table(finder, sum.at))) ||
        !alias_has_end(finder, table))
        return;
    struct buffer value = {0};
    struct buffer added = {0};
    tokens_render_as_written(bound, &value);
    buffer_printf(&added, " AND %.*s." END_COLUMN " >= iif(+(%s) >= '', -9e999, %s) ",
                  BYTES_FORMAT(table->text), buffer_text(&value), buffer_text(&value));
    token_rewrite(last, "", NULL, buffer_text(&added), &finder->step->body.arena);
    buffer_free(&value);
    buffer_free(&added);
}

static void try_comparison(const struct finder *finder, struct tokens rest) {
    static const char enders[] = ") AND OR WHERE GROUP ORDER LIMIT WINDOW UNION EXCEPT INTERSECT "
                                 "JOIN LEFT INNER CROSS NATURAL ,";
    struct tokens left = take_operand(&rest);
    bool left_is_greater = tokens_accept(&rest, ">");
    if (!left.at)
        return;
    if (left_is_greater || tokens_accept(&rest, "<"))
        tokens_accept(&rest, "=");
    else if (!tokens_accept(&rest, "BETWEEN") || !take_operand(&rest).at ||
             !tokens_accept(&rest, "AND"))
        return;
    struct tokens right = take_operand(&rest);
    const struct token *next = tokens_peek(&rest);
    if (right.at && (next->kind == TOKEN_END || token_is_any(next, enders)))
        add_bound(finder, left_is_greater ? left : right, left_is_greater ? right : left,
                  right.end - 1);
}

static void index_overlaps(const struct finder *finder) {
    size_t open_betweens = 0;
    bool starts_condition = false;
    for (struct tokens rest = finder->all; tokens_peek(&rest)->kind != TOKEN_END;) {
        const struct token *token = tokens_next(&rest);
        bool ends_between = open_betweens && token_is(token, "AND");
        open_betweens += (size_t)token_is(token, "BETWEEN") - ends_between;
        starts_condition = (token_is_any(token, "ON WHERE AND") && !ends_between) ||
                           (starts_condition && token_is(token, "("));
        if (starts_condition)
            try_comparison(finder, rest);
    }
}

static bool uses_end(struct tokens rest, bool is_qualified) {
    while (tokens_peek(&rest)->kind != TOKEN_END) {
        const struct token *before = tokens_next(&rest);
        if (token_is(tokens_peek(&rest), END_COLUMN) && !token_is(before, "AS") &&
            token_is(before, ".") == is_qualified)
            return true;
    }
    return false;
}

/* A subquery has no hidden columns. */
static bool wrap_tables(void *context) {
    const struct finder *finder = context;
    struct arena *arena = &finder->step->body.arena;
    struct buffer closer = {0};
    VEC_FOR_EACH (&finder->sources, source) {
        if (source->follows_in || !has_end_column(finder, source, false))
            continue;
        closer.size = 0;
        buffer_printf(&closer, ") %.*s",
                      BYTES_FORMAT(source->alias == source->name ? source->name->text : NO_BYTES));
        token_rewrite(source->schema ? source->schema : source->name, "(SELECT * FROM ", NULL, "",
                      arena);
        token_rewrite(source->name, "", NULL, buffer_text(&closer), arena);
    }
    bool has_wrapped = closer.size;
    buffer_free(&closer);
    return has_wrapped;
}

/* Hides the column from a query that makes sense without it, where it would make a ts_end of the
 * query's own ambiguous, or take its place. Whoever qualifies ts_end in one place and not in
 * another means two columns, if there are two. Returns whether it hid it. */
static bool hide_if_unneeded(struct finder *finder) {
    return uses_end(finder->all, false) &&
           !(uses_end(finder->all, true) && step_query_prepares(finder->step)) &&
           step_try_rewriting(finder->step, wrap_tables, finder);
}

void step_fit_end_column(struct step *step) {
    struct finder finder = {step, tokens_of(&step->body.tokens)};
    sources_find(finder.all, &finder.sources);
    if (!hide_if_unneeded(&finder))
        index_overlaps(&finder);
    VEC_FREE(&finder.sources);
}
