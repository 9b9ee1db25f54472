#include "ext/dialect/sources.h"

/* A pair of parentheses, or the whole text. */
struct level {
    bool in_from;
    size_t source; /* one more than the source whose arguments or subquery it holds, or 0 */
    size_t first_cte, first_source; /* of those that lie inside it */
};

struct finder {
    struct tokens rest;
    source_list *sources;
    VEC(struct level) levels;
    VEC(const struct token *) ctes; /* of the open levels */
    bool wants_source, after_in;
};

static void take_alias(struct finder *finder, struct source *source) {
    static const char not_aliases[] =
        "WHERE GROUP HAVING WINDOW ORDER LIMIT UNION EXCEPT INTERSECT RETURNING ON USING JOIN "
        "NATURAL LEFT RIGHT FULL INNER CROSS OUTER INDEXED NOT AND OR THEN END FROM";
    bool has_as = tokens_accept(&finder->rest, "AS");
    const struct token *next = tokens_peek(&finder->rest);
    if (token_is_name(next) && (has_as || !token_is_any(next, not_aliases)))
        source->alias = tokens_next(&finder->rest);
}

static void open_level(struct finder *finder, bool in_from, size_t source) {
    VEC_PUSH(&finder->levels,
             (struct level){in_from, source, finder->ctes.count, finder->sources->count});
    finder->wants_source = in_from;
}

static void close_level(struct finder *finder, const struct token *closer) {
    struct level level = finder->levels.items[--finder->levels.count];
    for (; finder->ctes.count > level.first_cte; finder->ctes.count--) {
        for (size_t i = level.first_source; i < finder->sources->count; i++) {
            struct source *source = &finder->sources->items[i];
            source->is_cte |= source->name && !source->schema &&
                              token_same_name(source->name, *VEC_LAST(&finder->ctes));
        }
    }
    if (level.source) {
        struct source *source = &finder->sources->items[level.source - 1];
        source->arguments.end = source->name ? closer : NULL;
        take_alias(finder, source);
    }
}

static void take_source(struct finder *finder, const struct token *first) {
    struct tokens *rest = &finder->rest;
    struct source source = {.depth = finder->levels.count - 1, .follows_in = finder->after_in};
    finder->wants_source = finder->after_in = false;
    if (token_is(first, "(") && !token_is_any(tokens_peek(rest), "SELECT WITH VALUES")) {
        open_level(finder, true, 0);
        return;
    }
    if (token_is_name(first)) {
        source.schema = tokens_accept(rest, ".") ? first : NULL;
        source.alias = source.name = source.schema ? tokens_next(rest) : first;
        if (token_is(tokens_peek(rest), "!"))
            return;
        if (tokens_accept(rest, "("))
            source.arguments = *rest;
        else if (!source.follows_in)
            take_alias(finder, &source);
    }
    if (VEC_PUSH(finder->sources, source) && (source.arguments.at || !source.name))
        open_level(finder, false, finder->sources->count);
}

/* Whether `name [(columns)] AS [[NOT] MATERIALIZED] (` comes next. */
static bool starts_cte(struct tokens rest) {
    if (!token_is_name(tokens_next(&rest)))
        return false;
    if (tokens_accept(&rest, "("))
        while (token_is_name(tokens_next(&rest)) && token_is(tokens_next(&rest), ","))
            continue;
    return tokens_accept(&rest, "AS (") || tokens_accept(&rest, "AS MATERIALIZED (") ||
           tokens_accept(&rest, "AS NOT MATERIALIZED (");
}

static bool take_span_join(struct tokens *rest) {
    return tokens_accept(rest, "SPAN_JOIN (") || tokens_accept(rest, "SPAN_LEFT_JOIN (") ||
           tokens_accept(rest, "SPAN_OUTER_JOIN (");
}

static void take_token(struct finder *finder, const struct token *token) {
    struct tokens *rest = &finder->rest;
    struct level *level = VEC_LAST(&finder->levels);
    if (finder->wants_source && (token_is_name(token) || token_is(token, "(")))
        take_source(finder, token);
    else if (token_is(token, "("))
        open_level(finder, false, 0);
    else if (token_is(token, ")") && finder->levels.count > 1)
        close_level(finder, token);
    else if (token_is(token, "DISTINCT"))
        tokens_accept(rest, "FROM");
    else if (token_is_any(token, "FROM JOIN") || (level->in_from && token_is(token, ",")))
        finder->wants_source = level->in_from = true;
    else if (token_is(token, "IN"))
        finder->wants_source = finder->after_in = token_is_name(tokens_peek(rest));
    else if (token_is(token, "USING") && take_span_join(rest))
        open_level(finder, true, 0);
    else if (token_is_any(token, "WITH RECURSIVE ,") && starts_cte(*rest))
        VEC_PUSH(&finder->ctes, tokens_peek(rest));
    else if (level->in_from)
        level->in_from =
            !token_is_any(token, "SELECT VALUES GROUP WINDOW ORDER LIMIT RETURNING SET");
}

void sources_find(struct tokens sql, source_list *sources) {
    struct finder finder = {sql, sources};
    open_level(&finder, false, 0);
    while (finder.levels.count && tokens_peek(&finder.rest)->kind != TOKEN_END)
        take_token(&finder, tokens_next(&finder.rest));
    while (finder.levels.count)
        close_level(&finder, sql.end);
    VEC_FREE(&finder.levels);
    VEC_FREE(&finder.ctes);
}
