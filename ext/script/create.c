/* A script's CREATE and DROP statements. */
#include "ext/script/objects.h"
#include "ext/script/step.h"

static const struct statement *statement_of(const struct step *step) {
    return &step->definition->statement;
}

static struct tokens body_of(const struct step *step) {
    return tokens_of(&step->body.tokens);
}

static void append_name(struct buffer *sql, const char *before, const struct step *step,
                        const char *after) {
    buffer_append_text(sql, before);
    buffer_append_quoted(sql, bytes_of(statement_of(step)->name), '"');
    buffer_append_text(sql, after);
}

static void keep_sql(struct step *step, struct buffer *sql) {
    step->definition->sql = arena_copy(&step->definition->arena, buffer_bytes(sql)).data;
    buffer_free(sql);
}

static void keep_query(struct step *step, struct tokens query) {
    struct buffer sql = {0};
    tokens_render(query, &sql);
    keep_sql(step, &sql);
}

static bool define(struct step *step, struct buffer *in_temp, unsigned failures) {
    bool defined = error_check_memory(step->error, failures) &&
                   objects_define(step->session, step->definition,
                                  in_temp->size ? buffer_text(in_temp) : NULL, step->error);
    buffer_free(in_temp);
    return defined;
}

static void ask_for_script_table(struct step *step, struct buffer *in_temp) {
    if (objects_can_use_temp(step->session, step->error))
        buffer_append_text(in_temp, SCRIPT_TABLE_MODULE);
}

static bool has_column(sqlite3_stmt *query, const char *name) {
    for (int i = 0; i < sqlite3_column_count(query); i++)
        if (sqlite3_stricmp(sqlite3_column_name(query, i), name) == 0)
            return true;
    return false;
}

/* The query, if it only reads and has the columns that the statement lists. */
static sqlite3_stmt *checked(struct step *step, sqlite3_stmt *query) {
    if (!query)
        return NULL;
    const struct statement *statement = statement_of(step);
    size_t count = (size_t)sqlite3_column_count(query);
    size_t wanted = statement->kind == OBJECT_FUNCTION ? 1 : statement->columns.count;
    if (!count || !sqlite3_stmt_readonly(query))
        error_set(step->error, "%s must be defined by a SELECT", statement->name);
    for (size_t i = 0; statement->kind != OBJECT_TABLE_FUNCTION && i < statement->columns.count;
         i++)
        if (!has_column(query, statement->columns.items[i].name))
            error_set(step->error, "%s lists the column %s, which its query lacks", statement->name,
                      statement->columns.items[i].name);
    if (wanted && count != wanted)
        error_set(step->error, "%s has %zu column%s, but its query gives %zu", statement->name,
                  wanted, wanted == 1 ? "" : "s", count);
    if (!step->error->code)
        return query;
    sqlite3_finalize(query);
    return NULL;
}

static void plan_table(struct step *step, struct buffer *in_temp) {
    sqlite3_stmt *query = checked(step, step_prepare(step, "", body_of(step)));
    if (query && (step->definition->rows = step_collect(step, query, true, NULL)))
        ask_for_script_table(step, in_temp);
    sqlite3_finalize(query);
}

static void read_from_temp(struct step *step) {
    struct buffer sql = {0};
    append_name(&sql, "SELECT * FROM temp.", step, "");
    keep_sql(step, &sql);
    step->definition->reads_temp = true;
}

/* SQLite lets a plain view name tables that come later, so only a PERFETTO one is checked. */
static void plan_view(struct step *step, struct buffer *in_temp) {
    bool is_perfetto = statement_of(step)->is_perfetto;
    struct tokens query = body_of(step);
    while (!is_perfetto && query.at != query.end && !token_is(tokens_next(&query), "AS"))
        continue;
    struct step trial = *step;
    struct error ignored = {0};
    trial.error = &ignored;
    if (is_perfetto)
        sqlite3_finalize(checked(step, step_prepare_to_keep(step, query)));
    else
        sqlite3_finalize(step_prepare_to_keep(&trial, query));
    step->body = is_perfetto ? step->body : trial.body;
    if (step->error->code || !objects_can_use_temp(step->session, step->error)) {
        keep_query(step, query);
        return;
    }
    append_name(in_temp, "CREATE TEMP VIEW ", step, is_perfetto ? " AS " : " ");
    tokens_render(body_of(step), in_temp);
    read_from_temp(step);
}

/* A plain table or index. It is tried first, so that an error can be placed in the user's text. */
static void plan_plain(struct step *step, struct buffer *in_temp) {
    const struct statement *statement = statement_of(step);
    const char *head = statement->kind == OBJECT_VIRTUAL_TABLE ? "CREATE VIRTUAL TABLE temp."
                       : statement->kind == OBJECT_TABLE       ? "CREATE TABLE temp."
                       : statement->is_unique                  ? "CREATE UNIQUE INDEX temp."
                                                               : "CREATE INDEX temp.";
    objects_drop(step->session, family_of(statement->kind), statement->name, step->error);
    append_name(in_temp, head, step, " ");
    if (!step->error->code)
        sqlite3_finalize(step_prepare(step, buffer_text(in_temp), body_of(step)));
    tokens_render(body_of(step), in_temp);
    read_from_temp(step);
}

/* Indexes are built when a query needs them, so this only checks the names. */
static void plan_index(struct step *step) {
    struct tokens rest = body_of(step);
    struct tokens table = {rest.at, rest.at};
    while (rest.at != rest.end && !tokens_accept(&rest, "("))
        table.end = ++rest.at;
    struct tokens columns = rest;
    while (columns.end != columns.at && !token_is(--columns.end, ")"))
        continue;
    struct buffer head = {0};
    buffer_append_text(&head, "SELECT 1 FROM ");
    tokens_render(table, &head);
    buffer_append_text(&head, " ORDER BY ");
    sqlite3_finalize(step_prepare(step, buffer_text(&head), columns));
    buffer_free(&head);
}

static bool declares(const struct statement *statement, const struct token *variable) {
    for (size_t i = 0; i < statement->parameters.count; i++)
        if (bytes_is(bytes_after(variable->text, 1), statement->parameters.items[i].name))
            return true;
    return false;
}

static void check_routine(struct step *step) {
    VEC_FOR_EACH (&step->body.tokens, token) {
        if (token->kind == TOKEN_VARIABLE && !declares(statement_of(step), token)) {
            error_set(step->error, "%s has no parameter %.*s", statement_of(step)->name,
                      BYTES_FORMAT(token->text));
            step_blame(step, token);
            return;
        }
    }
    sqlite3_finalize(checked(step, step_prepare_to_keep(step, body_of(step))));
    keep_query(step, body_of(step));
}

/* It is defined before its query is checked, because the query may call it. */
static bool create_routine(struct step *step, unsigned failures) {
    const struct statement *statement = statement_of(step);
    enum family family = family_of(statement->kind);
    struct buffer in_temp = {0};
    if (family == FAMILY_RELATION)
        ask_for_script_table(step, &in_temp);
    keep_query(step, body_of(step));
    if (!define(step, &in_temp, failures))
        return false;
    if (!statement->delegate)
        check_routine(step);
    if (error_check_memory(step->error, failures))
        return true;
    struct error ignored = {0};
    objects_drop(step->session, family, statement->name, &ignored);
    return false;
}

static bool is_in_scope(struct step *step) {
    const struct statement *statement = statement_of(step);
    if (statement->kind == OBJECT_TRIGGER)
        return error_set(step->error, "a script cannot have triggers; use plain SQL for them");
    return !statement->schema || sqlite3_stricmp(statement->schema, "temp") == 0 ||
           error_set(step->error, "a script cannot change %s; run this statement as plain SQL",
                     statement->schema);
}

bool step_create(struct step *step) {
    const struct statement *statement = statement_of(step);
    unsigned failures = mem_failures();
    if (!is_in_scope(step) || !objects_may_create(step->session, statement, step->error))
        return !step->error->code;
    if (statement->kind == OBJECT_FUNCTION || statement->kind == OBJECT_TABLE_FUNCTION)
        return create_routine(step, failures);
    struct buffer in_temp = {0};
    if (statement->kind == OBJECT_TABLE)
        objects_note_trace(step->session, step->definition, step_slot(step));
    if (statement->kind == OBJECT_VIEW)
        plan_view(step, &in_temp);
    else if (!statement->is_perfetto)
        plan_plain(step, &in_temp);
    else if (statement->kind == OBJECT_TABLE)
        plan_table(step, &in_temp);
    else if (statement->kind == OBJECT_INDEX)
        plan_index(step);
    return define(step, &in_temp, failures);
}

/* Dropping an object of the library, as a script may to save memory, does nothing. */
bool step_drop(struct step *step) {
    const struct statement *statement = statement_of(step);
    enum family family = family_of(statement->kind);
    const char *name = statement->name;
    if (!is_in_scope(step))
        return false;
    if (objects_drop(step->session, family, name, step->error) ||
        (family == FAMILY_FUNCTION &&
         objects_drop(step->session, FAMILY_RELATION, name, step->error)) ||
        statement->conditional || library_find_embedded(family, bytes_of(name)))
        return !step->error->code;
    return error_set(step->error, "no script has created a %s named %s",
                     object_kind_name(statement->kind), name);
}
