#include "ext/script/step.h"

#include "store/table_shape.h"

bool step_blame(struct step *step, const struct token *token) {
    if (token && token->origin && !step->fault.origin)
        step->fault = *token;
    return false;
}

static bool is_named_in(const struct token *token, struct bytes names) {
    struct buffer text = {0};
    token_unquote(token, &text);
    bool found = text.size && bytes_contains(names, buffer_text(&text));
    buffer_free(&text);
    return found;
}

/* SQLite gives no offset for an unknown table, and for an error inside a view it may give one in
 * the view's own text. The name in the message settles it. */
static const struct token *find_culprit(sqlite3 *db, struct tokens tokens, size_t head_size) {
    int offset = sqlite3_error_offset(db);
    const struct token *token =
        offset >= (int64_t)head_size ? tokens_at_offset(tokens, (size_t)offset - head_size) : NULL;
    struct bytes name = bytes_of(sqlite3_errmsg(db));
    if (!bytes_starts_with(bytes_take_until(&name, ':'), "no such") ||
        (token && is_named_in(token, name)))
        return token;
    name = bytes_trim(name);
    name = bytes_after(name, bytes_find_last_char(name, '.') + 1);
    for (; tokens.at != tokens.end; tokens.at++)
        if (bytes_equal_ignoring_case(tokens.at->text, name))
            return tokens.at;
    return NULL;
}

static sqlite3_stmt *prepare(sqlite3 *db, const char *head, struct tokens tokens,
                             const struct token **culprit, struct error *error) {
    unsigned failures = mem_failures();
    struct buffer sql = {0};
    buffer_append_text(&sql, head);
    tokens_render(tokens, &sql);
    sqlite3_stmt *statement =
        error_check_memory(error, failures) ? host_prepare(db, buffer_bytes(&sql), error) : NULL;
    *culprit = error->code == ERROR_INVALID ? find_culprit(db, tokens, strlen(head)) : NULL;
    buffer_free(&sql);
    return statement;
}

sqlite3_stmt *step_prepare(struct step *step, const char *head, struct tokens tokens) {
    const struct token *culprit;
    sqlite3_stmt *statement = prepare(step->session->host.db, head, tokens, &culprit, step->error);
    step_blame(step, culprit);
    return statement;
}

static bool is_double_quoted(const struct token *token) {
    return token && token->kind == TOKEN_QUOTED && token->text.data[0] == '"';
}

/* A token's rewriting, which may be NULL, with its text changed. */
static const char *with_text(const char *rewritten, const char *was, struct bytes now,
                             struct arena *arena) {
    const char *at = rewritten && was ? strstr(rewritten, was) : NULL;
    if (!at)
        return rewritten;
    struct buffer text = {0};
    buffer_printf(&text, "%.*s%.*s%s", (int)(at - rewritten), rewritten, BYTES_FORMAT(now),
                  at + strlen(was));
    rewritten = arena_copy(arena, buffer_bytes(&text)).data;
    buffer_free(&text);
    return rewritten;
}

static bool make_string(struct step *step, const struct token *place) {
    struct token *token = &step->body.tokens.items[place - step->body.tokens.items];
    struct buffer plain = {0};
    struct buffer quoted = {0};
    char *was = bytes_copy(token->text);
    token_unquote(token, &plain);
    buffer_append_quoted(&quoted, buffer_bytes(&plain), '\'');
    token->text = arena_copy(&step->body.arena, buffer_bytes(&quoted));
    token->kind = TOKEN_STRING;
    token->rewritten = with_text(token->rewritten, was, token->text, &step->body.arena);
    mem_free(was);
    buffer_free(&plain);
    buffer_free(&quoted);
    return token->text.data != NULL;
}

/* Only SQLite can tell a quoted column from a string, so it is asked until it stops objecting. */
sqlite3_stmt *step_prepare_to_keep(struct step *step, struct tokens query) {
    sqlite3 *db = step->session->host.db;
    bool has_quotes = false;
    for (const struct token *token = query.at; token != query.end; token++)
        has_quotes |= is_double_quoted(token);
    if (!has_quotes)
        return step_prepare(step, "", query);
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    for (bool again = true; again;) {
        struct error objection = {0};
        const struct token *culprit;
        sqlite3_finalize(prepare(db, "", query, &culprit, &objection));
        again = is_double_quoted(culprit) &&
                bytes_starts_with(bytes_of(objection.message), "no such column") &&
                make_string(step, culprit);
    }
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 1, NULL);
    return step_prepare(step, "", query);
}

int64_t step_slot(const struct step *step) {
    struct buffer sql = {0};
    tokens_render(tokens_of(&step->body.tokens), &sql);
    int64_t slot = scope_slot_of_sql(step->session->scope, buffer_bytes(&sql));
    buffer_free(&sql);
    return slot;
}

/* A column with no AS is named after its text, in which a rewriting should not show. */
static void append_as_written(const struct step *step, const char *sql, const char *name,
                              struct buffer *written) {
    struct tokens body = tokens_of(&step->body.tokens);
    const char *place = *name ? strstr(sql, name) : NULL;
    const struct token *first = place ? tokens_at_offset(body, (size_t)(place - sql)) : NULL;
    const struct token *last =
        place ? tokens_at_offset(body, (size_t)(place - sql) + strlen(name) - 1) : NULL;
    bool is_rewritten = false;
    for (const struct token *at = first; last && first != last && at <= last; at++)
        is_rewritten |= at->rewritten != NULL;
    if (is_rewritten)
        tokens_render_as_written((struct tokens){first, last + 1}, written);
    else
        buffer_append_text(written, name);
}

static void name_columns(const struct step *step, struct table *table, sqlite3_stmt *query,
                         struct buffer *headers) {
    struct buffer name = {0};
    for (size_t i = 0; i < table->def->column_count; i++) {
        const char *given = sqlite3_column_name(query, (int)i);
        name.size = 0;
        if (given)
            append_as_written(step, sqlite3_sql(query), given, &name);
        else
            mem_note_failure();
        table_shape_as_filled(table, i, buffer_text(&name));
        if (headers)
            buffer_append(headers, (struct bytes){buffer_text(&name), name.size + 1});
    }
    buffer_free(&name);
}

struct table *step_collect(struct step *step, sqlite3_stmt *query, bool unify_numbers,
                           struct buffer *headers) {
    unsigned failures = mem_failures();
    int count = sqlite3_column_count(query);
    struct table *table = table_create_untyped((size_t)count, NULL);
    if (table && host_collect(query, table, step->error) && count) {
        for (int i = 0; unify_numbers && i < count; i++)
            column_unify_numbers(&table->columns[i]);
        name_columns(step, table, query, headers);
    }
    if (error_check_memory(step->error, failures))
        return table;
    table_release(table);
    return NULL;
}
