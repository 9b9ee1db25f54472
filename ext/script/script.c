#include "ext/script/script.h"

#include "ext/script/step.h"
#include "store/table_shape.h"

bool script_check_text(struct bytes text, struct error *error) {
    if (!text.data)
        return error_set(error, "the script is NULL; did readfile() fail?");
    return bytes_find_char(text, '\0') == NOT_FOUND ||
           error_set(error, "the script has NUL bytes; if it is UTF-16, save it as UTF-8");
}

void script_place_error(struct bytes text, size_t offset, struct error *error) {
    if (error->code != ERROR_INVALID)
        return;
    struct bytes before = bytes_first(text, offset);
    bytes_take_prefix(&before, "\xef\xbb\xbf");
    size_t line = 1;
    size_t column = 1;
    for (size_t i = 0; i < before.size; i++) {
        bool ends_line = before.data[i] == '\n';
        bool starts_character = ((uint8_t)before.data[i] & 0xc0) != 0x80;
        line += ends_line;
        column = ends_line ? 1 : column + starts_character;
    }
    error_prefix(error, "line %zu, column %zu: ", line, column);
}

/* Unlike a PRAGMA, an ATTACH or a BEGIN. */
static bool touches_only_rows(struct tokens statement) {
    static const char *const verbs[] = {"SELECT",  "WITH",   "VALUES", "INSERT",
                                        "REPLACE", "UPDATE", "DELETE"};
    for (size_t i = 0; i < ARRAY_COUNT(verbs); i++)
        if (tokens_accept(&statement, verbs[i]))
            return true;
    return false;
}

static struct table *run_plain(struct step *step) {
    step->session->is_altered |= !touches_only_rows(tokens_of(&step->body.tokens));
    sqlite3_stmt *statement = step_prepare_confined(step);
    struct table *rows = statement ? step_collect(step, statement, false) : NULL;
    sqlite3_finalize(statement);
    return rows;
}

/* The rows, if the statement gives some. */
static struct table *run_step(struct step *step) {
    const struct statement *statement = &step->definition->statement;
    if (statement->verb == VERB_INCLUDE) {
        if (!library_has_module(step->session, statement->name, step->error))
            step_blame(step, statement->body.at);
        return NULL;
    }
    bool keeps_macros = statement->verb == VERB_CREATE && statement->kind == OBJECT_MACRO;
    if (!keeps_macros &&
        !library_expand(step->session, statement->body, true, &step->body, step->error))
        step_blame(step, &step->body.fault);
    else if (statement->verb == VERB_CREATE)
        step_create(step);
    else if (statement->verb == VERB_DROP)
        step_drop(step);
    else
        return run_plain(step);
    return NULL;
}

/* On an error, sets *fault to its offset in the statement. */
static struct table *run_statement(struct session *session, struct bytes text, size_t *fault,
                                   struct error *error) {
    struct step step = {.session = session, .error = error};
    step.definition = definition_parse(text, ORIGIN_SCRIPT, fault, error);
    if (!step.definition)
        return NULL;
    struct table *rows = run_step(&step);
    if (error->code) {
        struct tokens all = tokens_of(&step.definition->tokens);
        step_blame(&step, tokens_peek(&all));
        *fault = (size_t)(step.fault.origin - step.definition->text.data);
        if (step.fault.macro && error->code == ERROR_INVALID)
            error_prefix(error, "in the expansion of %s!: ", step.fault.macro);
    }
    expansion_free(&step.body);
    definition_release(step.definition);
    return rows;
}

static struct table *no_rows(struct error *error) {
    unsigned failures = mem_failures();
    struct table *table = table_create_untyped(1, NULL);
    if (table)
        table_shape_column(table, 0, BYTES("no_rows"), COLUMN_ANY);
    error_check_memory(error, failures);
    return table;
}

static struct table *run_statements(struct session *session, struct bytes text,
                                    struct error *error) {
    struct table *rows = NULL;
    struct bytes rest = text;
    for (struct bytes statement; !error->code && take_statement(&rest, &statement);) {
        size_t fault = 0;
        table_release(rows);
        rows = interrupt_poll(&session->host.interrupt, error)
                   ? run_statement(session, statement, &fault, error)
                   : NULL;
        script_place_error(text, (size_t)(statement.data - text.data) + fault, error);
    }
    return rows || error->code ? rows : no_rows(error);
}

/* Published PerfettoSQL has "double-quoted strings", which newer shells refuse. */
struct table *script_run(struct session *session, struct bytes text, struct error *error) {
    static const int settings[] = {SQLITE_DBCONFIG_DQS_DML, SQLITE_DBCONFIG_DQS_DDL};
    if (!session_enter(session, "the script", error))
        return NULL;
    int before[ARRAY_COUNT(settings)];
    for (size_t i = 0; i < ARRAY_COUNT(settings); i++) {
        sqlite3_db_config(session->host.db, settings[i], -1, &before[i]);
        sqlite3_db_config(session->host.db, settings[i], 1, NULL);
    }
    struct table *rows = run_statements(session, text, error);
    for (size_t i = 0; i < ARRAY_COUNT(settings); i++)
        sqlite3_db_config(session->host.db, settings[i], before[i], NULL);
    session_leave(session);
    if (!error->code)
        return rows;
    table_release(rows);
    return NULL;
}
