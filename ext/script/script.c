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

void script_free(struct script *script) {
    VEC_FOR_EACH (&script->results, result) {
        table_release(result->rows);
        buffer_free(&result->headers);
    }
    VEC_FREE(&script->results);
}

static void run_plain(struct step *step, struct script *script) {
    if (!touches_only_rows(tokens_of(&step->body.tokens)))
        session_mark_altered(step->session);
    if (!script->keeps_all)
        script_free(script);
    sqlite3_stmt *statement = step_prepare_confined(step);
    struct result_set result = {.slot = step_slot(step)};
    result.rows = statement ? step_collect(step, statement, false, &result.headers) : NULL;
    sqlite3_finalize(statement);
    script->ends_with_result =
        result.rows && result.headers.size && VEC_PUSH(&script->results, result);
    if (!script->ends_with_result) {
        table_release(result.rows);
        buffer_free(&result.headers);
    }
}

/* Names are qualified before the macros too, because a macro may turn its argument into text. */
static bool expand(struct step *step) {
    unsigned failures = mem_failures();
    struct tokens written = step->definition->statement.body;
    step_qualify(step, written);
    if (!expansion_make(step->session->names, written, true, &step->body, step->error))
        return step_blame(step, &step->body.fault);
    step_qualify(step, tokens_of(&step->body.tokens));
    step_fit_end_column(step);
    step_quote_subqueries(step);
    step_fold_aggregates(step);
    step_remember_stacks(step);
    return error_check_memory(step->error, failures);
}

static void run_step(struct step *step, struct script *script) {
    const struct statement *statement = &step->definition->statement;
    bool keeps_macros = statement->verb == VERB_CREATE && statement->kind == OBJECT_MACRO;
    if (statement->verb == VERB_INCLUDE) {
        if (!names_has_module(step->session->names, statement->name, step->error))
            step_blame(step, statement->body.at);
    } else if (statement->verb == VERB_DROP) {
        step_drop(step);
    } else if (keeps_macros || expand(step)) {
        if (statement->verb == VERB_CREATE)
            step_create(step);
        else
            run_plain(step, script);
    }
}

/* On an error, sets *fault to its offset in the statement. */
static void run_statement(struct session *session, struct script *script, struct bytes text,
                          size_t *fault, struct error *error) {
    unsigned failures = mem_failures();
    struct step step = {.session = session, .error = error};
    step.definition = definition_parse(text, ORIGIN_SCRIPT, fault, error);
    if (!step.definition)
        return;
    run_step(&step, script);
    if (!error_check_memory(error, failures)) {
        struct tokens all = tokens_of(&step.definition->tokens);
        step_blame(&step, tokens_peek(&all));
        *fault = (size_t)(step.fault.origin - step.definition->text.data);
        if (step.fault.macro && error->code == ERROR_INVALID)
            error_prefix(error, "in the expansion of %s!: ", step.fault.macro);
    }
    expansion_free(&step.body);
    definition_release(step.definition);
}

static void run_statements(struct session *session, struct script *script, struct error *error) {
    struct bytes rest = script->text;
    for (struct bytes statement; !error->code && take_statement(&rest, &statement);) {
        size_t fault = 0;
        script->ends_with_result = false;
        if (interrupt_poll(&session->host.interrupt, error))
            run_statement(session, script, statement, &fault, error);
        script_place_error(script->text, (size_t)(statement.data - script->text.data) + fault,
                           error);
    }
}

/* Published PerfettoSQL has "double-quoted strings", which newer shells refuse. */
bool script_run(struct session *session, struct script *script, struct error *error) {
    static const int settings[] = {SQLITE_DBCONFIG_DQS_DML, SQLITE_DBCONFIG_DQS_DDL};
    if (!session_enter(session, "the script", error))
        return false;
    struct scope_frame frame;
    scope_enter_script(session->scope, &frame, script->slot);
    int before[ARRAY_COUNT(settings)];
    for (size_t i = 0; i < ARRAY_COUNT(settings); i++) {
        sqlite3_db_config(session->host.db, settings[i], -1, &before[i]);
        sqlite3_db_config(session->host.db, settings[i], 1, NULL);
    }
    run_statements(session, script, error);
    for (size_t i = 0; i < ARRAY_COUNT(settings); i++)
        sqlite3_db_config(session->host.db, settings[i], before[i], NULL);
    scope_leave(session->scope);
    session_leave(session);
    return !error->code;
}

struct table *script_last_rows(const struct script *script, struct error *error) {
    if (script->ends_with_result)
        return table_retain(VEC_LAST(&script->results)->rows);
    unsigned failures = mem_failures();
    struct table *table = table_create_untyped(1, NULL);
    if (table)
        table_shape_column(table, 0, BYTES("no_rows"), COLUMN_ANY);
    if (error_check_memory(error, failures))
        return table;
    table_release(table);
    return NULL;
}
