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

bool step_list_columns(struct step *step, struct buffer *names) {
    struct tokens query = tokens_of(&step->body.tokens);
    while (query.at != query.end && !token_is_any(query.at, "SELECT WITH"))
        query.at++;
    struct error objection = {0};
    const struct token *culprit;
    sqlite3_stmt *statement = prepare(step->session->host.db, "", query, &culprit, &objection);
    for (int i = 0; names && i < sqlite3_column_count(statement); i++) {
        buffer_append(names, bytes_of(sqlite3_column_name(statement, i)));
        buffer_append_char(names, '\0');
    }
    sqlite3_finalize(statement);
    return !objection.code;
}

bool step_query_prepares(struct step *step) {
    return step_list_columns(step, NULL);
}

bool step_try_rewriting(struct step *step, bool (*rewrite)(void *context), void *context) {
    token_list *tokens = &step->body.tokens;
    VEC(const char *) before = {0};
    if (!VEC_RESERVE(&before, tokens->count))
        return false;
    VEC_FOR_EACH (tokens, token)
        VEC_PUSH(&before, token->rewritten);
    bool stands = rewrite(context) && step_query_prepares(step);
    for (size_t i = 0; !stands && i < before.count; i++)
        tokens->items[i].rewritten = before.items[i];
    VEC_FREE(&before);
    return stands;
}

bool step_find_relation(const struct step *step, const struct source *source,
                        struct relation *relation) {
    *relation = (struct relation){0};
    if (!source->name || source->is_cte || source->arguments.at)
        return false;
    struct session *session = step->session;
    struct buffer name = {0};
    struct buffer schema = {0};
    token_unquote(source->name, &name);
    if (source->schema)
        token_unquote(source->schema, &schema);
    const char *text = buffer_text(&name);
    const struct definition *own = names_of_script(session->names, FAMILY_RELATION, text);
    const struct embedded_object *object = library_find_embedded(FAMILY_RELATION, bytes_of(text));
    bool is_ours =
        source->schema
            ? attachments_slot_named(session->attachments, buffer_text(&schema)) != NO_SLOT
        : own ? own->rows != NULL
              : !name_is_users(session->host.db, session->attachments, session->names, text);
    bool is_real_view = object && object->kind == OBJECT_VIEW && text[0] == '_';
    struct error ignored = {0};
    bool found = is_ours && !is_real_view &&
                 relation_find(session, text, !source->schema, relation, &ignored);
    buffer_free(&name);
    buffer_free(&schema);
    return found;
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
