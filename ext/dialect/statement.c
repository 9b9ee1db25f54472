#include "ext/dialect/statement.h"

struct parser {
    struct tokens rest;
    struct arena *arena;
    struct statement *statement;
    struct error *error;
    bool allows_like;
};

const char *object_kind_name(enum object_kind kind) {
    static const char *const names[] = {"table", "view",  "function", "table function",
                                        "macro", "index", "table",    "trigger"};
    return names[kind];
}

static const char *keep(struct arena *arena, struct buffer *text) {
    const char *kept = arena_copy(arena, buffer_bytes(text)).data;
    buffer_free(text);
    return kept ? kept : "";
}

static bool is_blank_line(const struct token *token) {
    return token->kind == TOKEN_SPACE &&
           bytes_find_char(token->text, '\n') != bytes_find_last_char(token->text, '\n');
}

const char *take_description(struct tokens *rest, struct arena *arena) {
    struct buffer text = {0};
    for (; rest->at != rest->end && token_is_blank(rest->at); rest->at++) {
        struct bytes line = rest->at->text;
        if (text.size && is_blank_line(rest->at))
            break;
        if (!bytes_take_prefix(&line, "--") || !bytes_trim(line).size)
            continue;
        if (text.size)
            buffer_append_char(&text, ' ');
        buffer_append(&text, bytes_trim(line));
    }
    return keep(arena, &text);
}

/* The comment directly above what comes next. */
static const char *take_last_description(struct parser *parser) {
    struct tokens *rest = &parser->rest;
    for (const struct token *at = rest->at; at != rest->end && token_is_blank(at); at++)
        if (is_blank_line(at))
            rest->at = at + 1;
    return take_description(rest, parser->arena);
}

static bool expected(struct parser *parser, const char *what) {
    const struct token *token = tokens_peek(&parser->rest);
    if (token->kind == TOKEN_END)
        return error_set(parser->error, "expected %s before the end of the statement", what);
    parser->statement->fault = token;
    return error_set(parser->error, "expected %s, not %.*s", what,
                     BYTES_FORMAT(bytes_first(token->text, 40)));
}

static bool expect(struct parser *parser, const char *words) {
    return tokens_accept(&parser->rest, words) || expected(parser, words);
}

static bool parse_name(struct parser *parser, const char *what, const char **name) {
    const struct token *token = tokens_peek(&parser->rest);
    if (!token_is_name(token))
        return expected(parser, what);
    struct buffer text = {0};
    tokens_next(&parser->rest);
    if (token->kind != TOKEN_WORD)
        token_unquote(token, &text);
    *name = token->kind == TOKEN_WORD ? arena_copy(parser->arena, token->text).data
                                      : keep(parser->arena, &text);
    return *name || error_set_memory(parser->error);
}

static bool parse_type(struct parser *parser, const char **type) {
    if (!parse_name(parser, "a type", type))
        return false;
    if (!tokens_accept(&parser->rest, "("))
        return true;
    tokens_take_item(&parser->rest);
    return expect(parser, ")");
}

static size_t count_items(struct tokens rest) {
    size_t count = 0;
    do {
        tokens_take_item(&rest);
        count++;
    } while (tokens_accept(&rest, ","));
    return count;
}

static bool parse_field(struct parser *parser, struct field *field) {
    struct tokens *rest = &parser->rest;
    field->description = take_last_description(parser);
    if (!parser->allows_like || !tokens_accept(rest, "LIKE"))
        return parse_name(parser, "a name", &field->name) && parse_type(parser, &field->type);
    if (!parse_name(parser, "a table", &field->like))
        return false;
    if (!tokens_accept(rest, "("))
        return true;
    field->chosen = tokens_take_list(rest);
    return expect(parser, ")");
}

static bool parse_fields(struct parser *parser, struct fields *fields) {
    if (!expect(parser, "("))
        return false;
    if (tokens_accept(&parser->rest, ")"))
        return true;
    size_t count = count_items(parser->rest);
    fields->items = arena_alloc(parser->arena, count * sizeof *fields->items);
    if (!fields->items)
        return error_set_memory(parser->error);
    do {
        if (!parse_field(parser, &fields->items[fields->count]))
            return false;
        parser->statement->variadic |= tokens_accept(&parser->rest, ". . .");
    } while (++fields->count < count && tokens_accept(&parser->rest, ","));
    return expect(parser, ")");
}

static bool parse_body(struct parser *parser) {
    if (!expect(parser, "AS"))
        return false;
    parser->statement->body = tokens_trim(parser->rest);
    return tokens_peek(&parser->rest)->kind != TOKEN_END || expected(parser, "a definition");
}

static bool parse_routine(struct parser *parser) {
    struct statement *statement = parser->statement;
    if (!parse_fields(parser, &statement->parameters) || !expect(parser, "RETURNS"))
        return false;
    if (statement->kind == OBJECT_FUNCTION && tokens_accept(&parser->rest, "TABLE")) {
        statement->kind = OBJECT_TABLE_FUNCTION;
        return parse_fields(parser, &statement->columns) &&
               (statement->columns.count || expected(parser, "columns")) && parse_body(parser);
    }
    if (!parse_type(parser, &statement->returns))
        return false;
    if (statement->kind == OBJECT_FUNCTION && tokens_accept(&parser->rest, "DELEGATES TO")) {
        statement->body.at = statement->body.end;
        return parse_name(parser, "a function", &statement->delegate);
    }
    return parse_body(parser);
}

static bool parse_perfetto_definition(struct parser *parser) {
    struct statement *statement = parser->statement;
    if (statement->kind == OBJECT_FUNCTION || statement->kind == OBJECT_MACRO)
        return parse_routine(parser);
    if (statement->kind == OBJECT_INDEX)
        return expect(parser, "ON") && (statement->body = tokens_trim(parser->rest), true);
    tokens_accept(&parser->rest, "USING DATAFRAME");
    if (token_is(tokens_peek(&parser->rest), "(") && !parse_fields(parser, &statement->columns))
        return false;
    return parse_body(parser);
}

static bool parse_kind(struct parser *parser) {
    static const struct {
        const char *words;
        enum object_kind kind;
        bool in_perfetto, in_sqlite;
    } kinds[] = {
        {"TABLE", OBJECT_TABLE, true, true},
        {"VIEW", OBJECT_VIEW, true, true},
        {"INDEX", OBJECT_INDEX, true, true},
        {"FUNCTION", OBJECT_FUNCTION, true, false},
        {"MACRO", OBJECT_MACRO, true, false},
        {"VIRTUAL TABLE", OBJECT_VIRTUAL_TABLE, false, true},
        {"TRIGGER", OBJECT_TRIGGER, false, true},
    };
    struct statement *statement = parser->statement;
    for (size_t i = 0; i < ARRAY_COUNT(kinds); i++) {
        if ((statement->is_perfetto ? kinds[i].in_perfetto : kinds[i].in_sqlite) &&
            tokens_accept(&parser->rest, kinds[i].words)) {
            statement->kind = kinds[i].kind;
            return true;
        }
    }
    return expected(parser, statement->is_perfetto ? "TABLE, VIEW, FUNCTION, MACRO or INDEX"
                                                   : "PERFETTO, TABLE, VIEW, INDEX or TRIGGER");
}

static bool parse_create_or_drop(struct parser *parser) {
    struct statement *statement = parser->statement;
    struct tokens *rest = &parser->rest;
    statement->or_replace = tokens_accept(rest, "OR REPLACE");
    statement->is_perfetto = tokens_accept(rest, "PERFETTO");
    if (!tokens_accept(rest, "TEMP"))
        tokens_accept(rest, "TEMPORARY");
    statement->is_unique = tokens_accept(rest, "UNIQUE");
    if (!parse_kind(parser))
        return false;
    statement->conditional =
        tokens_accept(rest, statement->verb == VERB_DROP ? "IF EXISTS" : "IF NOT EXISTS");
    if (!parse_name(parser, "a name", &statement->name))
        return false;
    if (tokens_accept(rest, ".")) {
        statement->schema = statement->name;
        if (!parse_name(parser, "a name", &statement->name))
            return false;
    }
    statement->body = tokens_trim(*rest);
    return statement->verb == VERB_DROP || !statement->is_perfetto ||
           parse_perfetto_definition(parser);
}

static bool parse_include(struct parser *parser) {
    if (!expect(parser, "PERFETTO MODULE"))
        return false;
    struct buffer name = {0};
    bool complete;
    parser->statement->body = tokens_trim(parser->rest);
    do {
        const struct token *part = tokens_peek(&parser->rest);
        complete = part->kind == TOKEN_WORD || token_is(part, "*");
        if (complete)
            buffer_printf(&name, "%s%.*s", name.size ? "." : "", BYTES_FORMAT(part->text));
    } while (complete && tokens_next(&parser->rest) && tokens_accept(&parser->rest, "."));
    parser->statement->name = keep(parser->arena, &name);
    if (!complete)
        return expected(parser, "a module's name");
    return tokens_peek(&parser->rest)->kind == TOKEN_END || expected(parser, "a semicolon");
}

bool statement_parse(struct tokens tokens, bool allows_like, struct arena *arena,
                     struct statement *statement, struct error *error) {
    struct parser parser = {tokens, arena, statement, error, allows_like};
    *statement = (struct statement){.body = tokens_trim(tokens)};
    statement->description = take_last_description(&parser);
    if (tokens_accept(&parser.rest, "INCLUDE")) {
        statement->verb = VERB_INCLUDE;
        return parse_include(&parser);
    }
    if (tokens_accept(&parser.rest, "CREATE"))
        statement->verb = VERB_CREATE;
    else if (tokens_accept(&parser.rest, "DROP"))
        statement->verb = VERB_DROP;
    return statement->verb == VERB_OTHER || parse_create_or_drop(&parser);
}
