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

static bool make_string(struct step *step, const struct token *place) {
    struct token *token = &step->body.tokens.items[place - step->body.tokens.items];
    struct buffer plain = {0};
    struct buffer quoted = {0};
    token_unquote(token, &plain);
    buffer_append_quoted(&quoted, buffer_bytes(&plain), '\'');
    token->text = arena_copy(&step->body.arena, buffer_bytes(&quoted));
    token->kind = TOKEN_STRING;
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

struct table *step_collect(struct step *step, sqlite3_stmt *query, bool unify_numbers) {
    unsigned failures = mem_failures();
    size_t count = (size_t)sqlite3_column_count(query);
    struct table *table = table_create_untyped(max_size(count, 1), NULL);
    if (table && host_collect(query, table, step->error)) {
        for (size_t i = 0; i < table->def->column_count; i++) {
            const char *name = count ? sqlite3_column_name(query, (int)i) : "no_rows";
            if (unify_numbers)
                column_unify_numbers(&table->columns[i]);
            if (name)
                table_shape_as_filled(table, i, name);
            else
                mem_note_failure();
        }
    }
    if (error_check_memory(step->error, failures))
        return table;
    table_release(table);
    return NULL;
}
