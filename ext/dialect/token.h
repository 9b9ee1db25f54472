/* PerfettoSQL as tokens. They borrow the text, and put together again they give it back, spaces
 * and comments included. */
#ifndef EXT_DIALECT_TOKEN_H
#define EXT_DIALECT_TOKEN_H

#include "base/arena.h"
#include "base/buffer.h"

enum token_kind {
    TOKEN_END,
    TOKEN_SPACE,
    TOKEN_COMMENT,
    TOKEN_WORD,     /* a keyword, a bare name or a number */
    TOKEN_STRING,   /* 'text' */
    TOKEN_QUOTED,   /* "name", `name` or [name] */
    TOKEN_VARIABLE, /* $name */
    TOKEN_SYMBOL,   /* any other single character */
};

struct token {
    struct bytes text;
    enum token_kind kind;
    /* For messages: where in the user's text it stands, or the call stands that it came from. */
    const char *origin;
    const char *macro;     /* the macro whose body it came from, or NULL */
    const char *rewritten; /* what SQLite is given in its place, or NULL */
};

typedef VEC(struct token) token_list;

/* A borrowed stretch of a token_list. */
struct tokens {
    const struct token *at, *end;
};

static inline struct tokens tokens_of(const token_list *list) {
    return (struct tokens){list->items, list->count ? list->items + list->count : list->items};
}

/* Takes the next token off the front of `rest`. */
struct token token_take(struct bytes *rest);

/* Appends all of the text's tokens. */
void tokenize(struct bytes text, token_list *list);

/* Takes the text of the next statement off the front of `rest`, with the comments before it and
 * without its semicolon. False if only spaces and comments are left. */
MUST_CHECK bool take_statement(struct bytes *rest, struct bytes *statement);

static inline bool token_is_blank(const struct token *token) {
    return token->kind == TOKEN_SPACE || token->kind == TOKEN_COMMENT;
}

/* Whether it is that keyword, in any case, or that symbol. */
static inline bool token_is(const struct token *token, const char *text) {
    return (token->kind == TOKEN_WORD || token->kind == TOKEN_SYMBOL) &&
           bytes_equal_ignoring_case(token->text, bytes_of(text));
}

/* Whether it is one of the keywords or symbols in `words`, which are separated by spaces. */
bool token_is_any(const struct token *token, const char *words);

/* Whether it can name a table or a column. */
static inline bool token_is_name(const struct token *token) {
    return token->kind == TOKEN_WORD || token->kind == TOKEN_QUOTED || token->kind == TOKEN_STRING;
}

static inline bool token_is_number(const struct token *token) {
    return token->kind == TOKEN_WORD && char_is_digit(token->text.data[0]);
}

/* A name that is neither a number nor in single quotes. */
static inline bool token_is_identifier(const struct token *token) {
    return (token->kind == TOKEN_WORD && !token_is_number(token)) || token->kind == TOKEN_QUOTED;
}

/* Whether two names are the same, whatever their case and quotes. */
bool token_same_name(const struct token *a, const struct token *b);

/* Whether it is one of the names of a rowid, quoted or not. */
bool token_is_rowid(const struct token *token);

/* Changes what SQLite is given for a token of a token_list: `before`, then `instead` or, for NULL,
 * what it was given so far, then `after`. All else still sees the token as it was written. */
void token_rewrite(const struct token *token, const char *before, const char *instead,
                   const char *after, struct arena *arena);

/* Appends what a word, string or quoted name stands for. */
void token_unquote(const struct token *token, struct buffer *text);

/* Skips blanks, and returns the next token without taking it. At the end its kind is TOKEN_END. */
const struct token *tokens_peek(struct tokens *rest);
const struct token *tokens_next(struct tokens *rest);

/* Takes the keywords or symbols in `words`, which are separated by spaces, if they all come next.
 */
bool tokens_accept(struct tokens *rest, const char *words);

struct column_name {
    const struct token *table; /* NULL if the name is not qualified */
    const struct token *name;
};

/* Takes [table.]name, whatever kind of token the name is. */
struct column_name tokens_take_column(struct tokens *rest);

/* Takes all up to the next unmatched ")", and leaves that. */
struct tokens tokens_take_list(struct tokens *rest);

/* Takes what precedes the next comma or unmatched ")" outside parentheses, without outer blanks. */
struct tokens tokens_take_item(struct tokens *rest);

struct tokens tokens_trim(struct tokens tokens);

/* Appends their text. Comments become spaces, so that more SQL can follow. */
void tokens_render(struct tokens tokens, struct buffer *text);

/* The same without what token_rewrite has changed. */
void tokens_render_as_written(struct tokens tokens, struct buffer *text);

/* The token that tokens_render put at that offset, or NULL. */
const struct token *tokens_at_offset(struct tokens tokens, size_t offset);

#endif
