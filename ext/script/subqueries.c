/* Lets a script give a table function a subquery where it takes the name of a table:
 *
 *     SELECT * FROM interval_merge((SELECT ts, dur FROM slice WHERE depth = 0));
 *
 * SQLite allows only a subquery of one column there, so one of several is passed as text.
 */
#include "ext/script/step.h"

static bool has_several_columns(struct tokens query) {
    if (!token_is_any(tokens_peek(&query), "SELECT WITH"))
        return false;
    bool in_columns = false;
    for (int depth = 0; tokens_peek(&query)->kind != TOKEN_END;) {
        const struct token *token = tokens_next(&query);
        depth += token_is(token, "(") - token_is(token, ")");
        if (!depth && token_is_any(token, "SELECT FROM"))
            in_columns = token_is(token, "SELECT");
        if (!depth && in_columns &&
            (token_is(token, ",") ||
             (token_is(token, "*") && token_is(tokens_peek(&query), "FROM"))))
            return true;
    }
    return false;
}

static void quote_subquery(void *arena, struct tokens argument) {
    struct tokens rest = argument;
    if (!tokens_accept(&rest, "("))
        return;
    struct tokens query = tokens_trim(tokens_take_list(&rest));
    if (!tokens_accept(&rest, ")") || rest.at != rest.end || !has_several_columns(query))
        return;
    struct buffer text = {0};
    struct buffer literal = {0};
    tokens_render(query, &text);
    buffer_append_quoted(&literal, buffer_bytes(&text), '\'');
    for (const struct token *at = argument.at; at != argument.end; at++)
        token_rewrite(at, "", at == argument.at ? buffer_text(&literal) : "", "", arena);
    buffer_free(&text);
    buffer_free(&literal);
}

/* From the last, so that one inside another is quoted first. */
void step_quote_subqueries(struct step *step) {
    source_list sources = {0};
    struct buffer name = {0};
    sources_find(tokens_of(&step->body.tokens), &sources);
    for (size_t i = sources.count; i-- > 0;) {
        name.size = 0;
        if (sources.items[i].name)
            token_unquote(sources.items[i].name, &name);
        source_each_table_argument(&sources.items[i], buffer_text(&name), quote_subquery,
                                   &step->body.arena);
    }
    buffer_free(&name);
    VEC_FREE(&sources);
}
