#include "ext/dialect/token.h"

/* SQL pasted from a document or a chat often has these. */
static const char no_break_space[] = "\xc2\xa0";
static const char byte_order_mark[] = "\xef\xbb\xbf";

static ALWAYS_INLINE size_t space_size(struct bytes text) {
    if (char_is_space(text.data[0]))
        return 1;
    if ((uint8_t)text.data[0] < 0x80)
        return 0;
    if (bytes_starts_with(text, no_break_space))
        return strlen(no_break_space);
    return bytes_starts_with(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
}

static ALWAYS_INLINE bool continues_word(struct bytes text) {
    char c = text.data[0];
    return char_is_letter(c) || char_is_digit(c) || c == '_' ||
           ((uint8_t)c >= 0x80 && !space_size(text));
}

/* To the end of `closer`, or of the text. */
static size_t size_through(struct bytes text, size_t from, const char *closer) {
    size_t at = bytes_find(bytes_after(text, from), closer);
    return at == NOT_FOUND ? text.size : from + at + strlen(closer);
}

static size_t quoted_size(struct bytes text) {
    const char quote[] = {text.data[0], '\0'};
    size_t size = size_through(text, 1, quote);
    while (size < text.size && text.data[size] == *quote)
        size = size_through(text, size + 1, quote);
    return size;
}

static size_t measure(struct bytes text, enum token_kind *kind) {
    char c = text.data[0];
    size_t size = 0;
    *kind = TOKEN_SPACE;
    for (size_t more; size < text.size && (more = space_size(bytes_after(text, size)));)
        size += more;
    if (size)
        return size;
    if (c == '$' || continues_word(text)) {
        *kind = c == '$' ? TOKEN_VARIABLE : TOKEN_WORD;
        for (size = 1; size < text.size &&
                       (continues_word(bytes_after(text, size)) || text.data[size] == '$');)
            size++;
        return size;
    }
    *kind = TOKEN_COMMENT;
    if (bytes_starts_with(text, "--"))
        return min_size(bytes_find_char(text, '\n'), text.size);
    if (bytes_starts_with(text, "/*"))
        return size_through(text, 2, "*/");
    *kind = c == '\'' ? TOKEN_STRING : TOKEN_QUOTED;
    if (c == '\'' || c == '"' || c == '`')
        return quoted_size(text);
    if (c == '[')
        return size_through(text, 1, "]");
    *kind = TOKEN_SYMBOL;
    return 1;
}

struct token token_take(struct bytes *rest) {
    struct token token = {.kind = TOKEN_END, .origin = rest->data};
    token.text = bytes_first(*rest, rest->size ? measure(*rest, &token.kind) : 0);
    *rest = bytes_after(*rest, token.text.size);
    return token;
}

void tokenize(struct bytes text, token_list *list) {
    while (text.size && VEC_PUSH(list, token_take(&text)))
        continue;
}

/* A trigger's body has semicolons of its own, and ends with "; END". */
bool take_statement(struct bytes *rest, struct bytes *statement) {
    enum {
        LAST_PLACE_OF_TRIGGER = 2
    }; /* CREATE TEMP TRIGGER */
    size_t words = 0;
    bool creates = false;
    bool in_trigger = false;
    bool after_semicolon = false;
    *statement = *rest;
    for (struct token token; (token = token_take(rest)).kind != TOKEN_END;) {
        if (token_is_blank(&token))
            continue;
        bool is_semicolon = token_is(&token, ";");
        if (is_semicolon && !words) {
            *statement = *rest;
            continue;
        }
        if (is_semicolon && !in_trigger) {
            statement->size = (size_t)(token.text.data - statement->data);
            break;
        }
        if (words <= LAST_PLACE_OF_TRIGGER) {
            in_trigger |= creates && token_is(&token, "TRIGGER");
            creates = words ? creates && (token_is(&token, "TEMP") || token_is(&token, "TEMPORARY"))
                            : token_is(&token, "CREATE");
        }
        in_trigger &= !(after_semicolon && token_is(&token, "END"));
        after_semicolon = is_semicolon;
        words++;
    }
    return words > 0;
}

void token_unquote(const struct token *token, struct buffer *text) {
    if (token->kind != TOKEN_STRING && token->kind != TOKEN_QUOTED) {
        buffer_append(text, token->text);
        return;
    }
    char quote = token->text.data[0];
    for (size_t i = 1; i + 1 < token->text.size; i++) {
        buffer_append_char(text, token->text.data[i]);
        i += token->text.data[i] == quote && quote != '[';
    }
}

bool token_is_any(const struct token *token, const char *words) {
    if (token->kind != TOKEN_WORD && token->kind != TOKEN_SYMBOL)
        return false;
    for (struct bytes rest = bytes_of(words); rest.data;)
        if (bytes_equal_ignoring_case(token->text, bytes_take_until(&rest, ' ')))
            return true;
    return false;
}

static struct bytes inside_quotes(const struct token *token) {
    return token->kind == TOKEN_WORD
               ? token->text
               : bytes_after(bytes_first(token->text, token->text.size - 1), 1);
}

bool token_same_name(const struct token *a, const struct token *b) {
    return token_is_name(a) && token_is_name(b) &&
           bytes_equal_ignoring_case(inside_quotes(a), inside_quotes(b));
}

bool token_is_rowid(const struct token *token) {
    static const struct token names[] = {
        {{"rowid", 5}, TOKEN_WORD}, {{"oid", 3}, TOKEN_WORD}, {{"_rowid_", 7}, TOKEN_WORD}};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (token_same_name(token, &names[i]))
            return true;
    return false;
}

void token_rewrite(const struct token *token, const char *before, const char *instead,
                   const char *after, struct arena *arena) {
    struct buffer text = {0};
    instead = instead ? instead : token->rewritten;
    buffer_printf(&text, "%s%.*s%s", before,
                  BYTES_FORMAT(instead ? bytes_of(instead) : token->text), after);
    ((struct token *)token)->rewritten = arena_copy(arena, buffer_bytes(&text)).data;
    buffer_free(&text);
}

const struct token *tokens_peek(struct tokens *rest) {
    static const struct token end = {{"", 0}, TOKEN_END};
    while (rest->at != rest->end && token_is_blank(rest->at))
        rest->at++;
    return rest->at != rest->end ? rest->at : &end;
}

const struct token *tokens_next(struct tokens *rest) {
    const struct token *token = tokens_peek(rest);
    if (token->kind != TOKEN_END)
        rest->at++;
    return token;
}

bool tokens_accept(struct tokens *rest, const char *words) {
    struct tokens ahead = *rest;
    for (struct bytes wanted = bytes_of(words); wanted.data;) {
        const struct token *token = tokens_next(&ahead);
        struct bytes word = bytes_take_until(&wanted, ' ');
        if ((token->kind != TOKEN_WORD && token->kind != TOKEN_SYMBOL) ||
            !bytes_equal_ignoring_case(token->text, word))
            return false;
    }
    *rest = ahead;
    return true;
}

struct column_name tokens_take_column(struct tokens *rest) {
    const struct token *first = tokens_next(rest);
    return tokens_accept(rest, ".") ? (struct column_name){first, tokens_next(rest)}
                                    : (struct column_name){NULL, first};
}

struct tokens tokens_trim(struct tokens tokens) {
    tokens_peek(&tokens);
    while (tokens.end != tokens.at && token_is_blank(tokens.end - 1))
        tokens.end--;
    return tokens;
}

struct tokens tokens_take_item(struct tokens *rest) {
    struct tokens item = *rest;
    for (size_t depth = 0; rest->at != rest->end; rest->at++) {
        char c = *(rest->at->kind == TOKEN_SYMBOL ? rest->at->text.data : "");
        if (!depth && (c == ',' || c == ')'))
            break;
        depth += (size_t)(c == '(') - (size_t)(c == ')');
    }
    item.end = rest->at;
    return tokens_trim(item);
}

struct tokens tokens_take_list(struct tokens *rest) {
    struct tokens list = *rest;
    do
        tokens_take_item(rest);
    while (tokens_accept(rest, ","));
    list.end = rest->at;
    return list;
}

static struct bytes as_written(const struct token *token) {
    bool is_odd_space = false;
    for (size_t i = 0; token->kind == TOKEN_SPACE && i < token->text.size; i++)
        is_odd_space |= !char_is_space(token->text.data[i]);
    return token->kind == TOKEN_COMMENT || is_odd_space ? BYTES(" ") : token->text;
}

static struct bytes rendered(const struct token *token) {
    return token->rewritten ? bytes_of(token->rewritten) : as_written(token);
}

void tokens_render_as_written(struct tokens tokens, struct buffer *text) {
    for (; tokens.at != tokens.end; tokens.at++)
        buffer_append(text, as_written(tokens.at));
}

void tokens_render(struct tokens tokens, struct buffer *text) {
    for (; tokens.at != tokens.end; tokens.at++)
        buffer_append(text, rendered(tokens.at));
}

const struct token *tokens_at_offset(struct tokens tokens, size_t offset) {
    for (; tokens.at != tokens.end; tokens.at++) {
        size_t size = rendered(tokens.at).size;
        if (offset < size)
            return tokens.at;
        offset -= size;
    }
    return NULL;
}
