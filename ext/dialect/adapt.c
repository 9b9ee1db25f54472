#include "ext/dialect/adapt.h"

static int nesting_change(const struct token *token) {
    return token_is_any(token, "( CASE") - token_is_any(token, ") END");
}

/* The first token of the operand that ends before `end`: it reaches back to what binds less. */
static const struct token *start_of_operand(const struct token *first, const struct token *end) {
    static const char looser[] =
        ", AND OR NOT SELECT DISTINCT ALL WHERE ON HAVING BY WHEN THEN ELSE AS RETURNING LIMIT";
    const struct token *start = end;
    for (int depth = 0; end != first;) {
        depth -= nesting_change(--end);
        if (depth < 0 || (!depth && token_is_any(end, looser)))
            break;
        start = token_is_blank(end) ? start : end;
    }
    return start;
}

/* The last token of the operand that comes next: values, joined by what binds more than REGEXP. */
static const struct token *end_of_operand(struct tokens rest) {
    static const char tighter[] = "| + - * / % & ~ . COLLATE";
    const struct token *last = NULL;
    bool wants_value = true;
    for (int depth = 0; tokens_peek(&rest)->kind != TOKEN_END; last = tokens_next(&rest)) {
        const struct token *token = rest.at;
        bool joins = token_is_any(token, tighter) || (wants_value && token_is(token, ">"));
        if (!depth && !wants_value && !joins && !token_is(token, "("))
            break;
        depth += nesting_change(token);
        wants_value = joins;
    }
    return last;
}

void adapt_regexp_operator(struct tokens sql, const char *function, struct arena *arena) {
    const struct token *previous = NULL;
    for (struct tokens rest = sql; tokens_peek(&rest)->kind != TOKEN_END;) {
        const struct token *token = tokens_next(&rest);
        const struct token *before = previous;
        previous = token;
        if (!before || !token_is(token, "REGEXP"))
            continue;
        const struct token *first_word = token_is(before, "NOT") ? before : token;
        const struct token *start = start_of_operand(sql.at, first_word);
        const struct token *end = end_of_operand(rest);
        /* After an operator or a dot it is the function's name, or a column's. */
        if (start == first_word || !end || (before->kind == TOKEN_SYMBOL && !token_is(before, ")")))
            continue;
        token_rewrite(start, "(", NULL, "", arena);
        token_rewrite(start, function, NULL, "", arena);
        token_rewrite(start, first_word == token ? " (" : " (NOT ", NULL, "", arena);
        token_rewrite(first_word, "", "", "", arena);
        token_rewrite(token, "", ",", "", arena);
        token_rewrite(end, "", NULL, "))", arena);
    }
}

/* The ORDER of an ORDER BY that lies directly in the list, or NULL. Counts the commas before it. */
static const struct token *find_order_by(struct tokens list, size_t *commas) {
    for (int depth = 0; list.at != list.end; list.at++) {
        if (!depth && token_is(list.at, "ORDER"))
            return list.at;
        *commas += !depth && token_is(list.at, ",");
        depth += nesting_change(list.at);
    }
    return NULL;
}

/* Takes the last of the key's tokens out of the SQL, if it is one of `words`. */
static bool drop_last(struct tokens *key, const char *words, struct arena *arena) {
    if (key->at == key->end || !token_is_any(key->end - 1, words))
        return false;
    token_rewrite(--key->end, "", "", "", arena);
    *key = tokens_trim(*key);
    return true;
}

/* `k DESC NULLS FIRST` becomes the arguments `k, 'DF'`, and C stands for COLLATE NOCASE. */
static void adapt_key(struct tokens key, struct arena *arena) {
    struct buffer order = {0};
    struct tokens before = {key.at, key.end - (key.at != key.end)};
    before = tokens_trim(before);
    buffer_append_text(&order, ", '");
    if (before.at != before.end && token_is(before.end - 1, "NULLS")) {
        buffer_append_char(&order, token_is(key.end - 1, "FIRST") ? 'F' : 'L');
        drop_last(&key, "FIRST LAST", arena);
        drop_last(&key, "NULLS", arena);
    }
    if (drop_last(&key, "DESC", arena))
        buffer_append_char(&order, 'D');
    drop_last(&key, "ASC", arena);
    if (key.at != key.end && token_is(key.end - 1, "NOCASE"))
        buffer_append_char(&order, 'C');
    buffer_append_char(&order, '\'');
    if (key.at != key.end)
        token_rewrite(key.end - 1, "", NULL, buffer_text(&order), arena);
    buffer_free(&order);
}

void adapt_ordered_concat(struct tokens sql, struct arena *arena) {
    for (; sql.at != sql.end; sql.at++) {
        struct tokens rest = {sql.at + 1, sql.end};
        if (!token_is_any(sql.at, "group_concat string_agg") || !token_is(tokens_peek(&rest), "("))
            continue;
        const struct token *opener = tokens_next(&rest);
        struct tokens list = tokens_take_list(&rest);
        size_t commas = 0;
        struct tokens keys = {find_order_by(list, &commas), list.end};
        if (!keys.at)
            continue;
        bool is_distinct = token_is(tokens_peek(&list), "DISTINCT");
        if (is_distinct)
            token_rewrite(list.at, "", "", "", arena);
        token_rewrite(sql.at, "", "_ordered_concat", "", arena);
        token_rewrite(opener, "", NULL, is_distinct ? "1, " : "0, ", arena);
        token_rewrite(tokens_next(&keys), "", commas ? "," : ", ',',", "", arena);
        if (token_is(tokens_peek(&keys), "BY"))
            token_rewrite(tokens_next(&keys), "", "", "", arena);
        do
            adapt_key(tokens_take_item(&keys), arena);
        while (tokens_accept(&keys, ","));
    }
}
