#include "ext/routines/routine.h"

#include "ext/routines/private_db.h"
#include "ext/sqlite/connection.h"

/* A prepared query. While it runs it is out of the session's idle list, so that a function that
 * calls itself gets another. */
struct runner {
    struct definition *definition; /* retained */
    const struct trace *trace;
    sqlite3_stmt *statement;
    int positions[]; /* of each parameter in the statement; 0 if it is not used */
};

struct routines {
    VEC(struct runner *) idle;
    struct close_hook close_hook;
};

static void runner_free(struct runner *runner) {
    if (runner->definition->origin == ORIGIN_SCRIPT)
        sqlite3_finalize(runner->statement);
    else
        private_db_finish(runner->statement);
    definition_release(runner->definition);
    mem_free(runner);
}

static void drop_idle(struct routines *routines) {
    while (routines && routines->idle.count)
        runner_free(routines->idle.items[--routines->idle.count]);
}

void routine_drop_idle(struct session *session) {
    drop_idle(session->routines);
}

static void on_close(void *session) {
    routine_drop_idle(session);
}

bool routines_create(struct session *session, struct error *error) {
    struct routines *routines = session->routines = mem_zalloc(1, sizeof *routines);
    if (!routines)
        return error_set_memory(error);
    routines->close_hook = (struct close_hook){on_close, session_release, session_retain(session)};
    return close_hook_register(session->host.db, &routines->close_hook, error);
}

void routines_free(struct routines *routines) {
    drop_idle(routines);
    if (routines)
        VEC_FREE(&routines->idle);
    mem_free(routines);
}

static sqlite3_stmt *prepare(struct session *session, struct definition *definition,
                             struct trace *trace, struct error *error) {
    if (definition->origin != ORIGIN_SCRIPT)
        return private_db_prepare(session, trace, definition, error);
    sqlite3 *db = session->host.db;
    const char *name = definition->statement.name;
    if (close_hook_arm(db, &session->routines->close_hook, error) && definition->reads_temp &&
        !connection_find_entry(db, "temp", name, NULL, error))
        error_set(error, "no such table: %s", name);
    return error->code ? NULL : host_prepare(db, bytes_of(definition->sql), error);
}

static struct runner *runner_create(struct session *session, struct definition *definition,
                                    struct trace *trace, struct error *error) {
    const struct fields *parameters = &definition->statement.parameters;
    struct runner *runner = mem_alloc(sizeof *runner + parameters->count * sizeof(int), 1);
    sqlite3_stmt *statement = runner ? prepare(session, definition, trace, error) : NULL;
    if (!statement) {
        error_set_memory(error);
        mem_free(runner);
        return NULL;
    }
    *runner = (struct runner){definition_retain(definition), trace, statement};
    for (size_t i = 0; i < parameters->count; i++) {
        runner->positions[i] = 0;
        for (int at = sqlite3_bind_parameter_count(statement); at > 0; at--)
            if (bytes_is(bytes_after(bytes_of(sqlite3_bind_parameter_name(statement, at)), 1),
                         parameters->items[i].name))
                runner->positions[i] = at;
    }
    return runner;
}

static struct runner *runner_take(struct session *session, struct definition *definition,
                                  struct trace *trace, struct error *error) {
    for (size_t i = session->routines->idle.count; i-- > 0;) {
        struct runner *runner = session->routines->idle.items[i];
        if (runner->definition->identity == definition->identity && runner->trace == trace) {
            session->routines->idle.items[i] = *VEC_LAST(&session->routines->idle);
            session->routines->idle.count--;
            return runner;
        }
    }
    return runner_create(session, definition, trace, error);
}

static void runner_put_back(struct session *session, struct runner *runner) {
    enum object_kind kind = runner->definition->statement.kind;
    sqlite3_reset(runner->statement);
    if ((kind != OBJECT_FUNCTION && kind != OBJECT_TABLE_FUNCTION) ||
        !VEC_PUSH(&session->routines->idle, runner))
        runner_free(runner);
}

/* A private connection knows arg sets by their ids within its trace. */
static bool is_arg_set(const struct definition *definition, const char *type) {
    return definition->origin != ORIGIN_SCRIPT && char_to_lower(*type) == 'a' &&
           column_type_named(type) == COLUMN_ARG_SET;
}

static bool bind_arguments(const struct runner *runner, sqlite3_value **arguments,
                           struct error *error) {
    const struct fields *parameters = &runner->definition->statement.parameters;
    int status = SQLITE_OK;
    for (size_t i = 0; i < parameters->count && status == SQLITE_OK; i++) {
        int at = runner->positions[i];
        if (at && is_arg_set(runner->definition, parameters->items[i].type) &&
            sqlite3_value_type(arguments[i]) == SQLITE_INTEGER)
            status = sqlite3_bind_int64(runner->statement, at,
                                        (row_id)sqlite3_value_int64(arguments[i]));
        else if (at)
            status = sqlite3_bind_value(runner->statement, at, arguments[i]);
    }
    return host_check(sqlite3_db_handle(runner->statement), status, error);
}

/* Only the innermost object is named, however deep the calls went. */
static bool name_culprit(const struct definition *definition, struct error *error) {
    if (error->code == ERROR_INVALID && !bytes_starts_with(bytes_of(error->message), "in ") &&
        !bytes_starts_with(bytes_of(error->message), NO_TRACE))
        error_prefix(error, "in %s: ", definition->statement.name);
    return !error->code;
}

bool routine_collect(struct session *session, struct definition *definition, struct trace *trace,
                     sqlite3_value **arguments, struct table *table, struct error *error) {
    struct runner *runner = runner_take(session, definition, trace, error);
    if (!runner)
        return name_culprit(definition, error);
    size_t count = (size_t)sqlite3_column_count(runner->statement);
    struct scope_frame frame;
    scope_enter_call(session->scope, &frame, NULL);
    if (count != table->def->column_count)
        error_set(error, "its query has %zu columns, not %zu", count, table->def->column_count);
    else if (bind_arguments(runner, arguments, error) &&
             !host_collect(runner->statement, table, error))
        table_clear(table);
    scope_leave(session->scope);
    runner_put_back(session, runner);
    return name_culprit(definition, error);
}

/* Leaves the value in `*memorable` too, if it is an integer. */
static void step_for_value(const struct runner *runner, sqlite3_context *context,
                           int64_t *memorable, struct error *error) {
    sqlite3_stmt *statement = runner->statement;
    int status = sqlite3_step(statement);
    if (status == SQLITE_ROW) {
        struct value value = host_read_column(statement, 0);
        host_return_value(context, value);
        *memorable = value.type == VALUE_INT ? value.integer : NULL_INT;
        if (runner->definition->origin != ORIGIN_LIBRARY &&
            (status = sqlite3_step(statement)) == SQLITE_ROW)
            error_set(error, "its query gives more than one row");
    }
    host_check(sqlite3_db_handle(statement), status, error);
}

static void call_delegate(struct session *session, const char *name, sqlite3_context *context,
                          int count, sqlite3_value **arguments, struct error *error) {
    struct buffer sql = {0};
    buffer_append_text(&sql, "SELECT ");
    buffer_append_quoted(&sql, bytes_of(name), '"');
    buffer_append_char(&sql, '(');
    for (int i = 0; i < count; i++)
        buffer_append_text(&sql, i ? ", ?" : "?");
    buffer_append_char(&sql, ')');
    sqlite3 *db = session->host.db;
    sqlite3_stmt *call = host_prepare(db, buffer_bytes(&sql), error);
    for (int i = 0; call && i < count; i++)
        host_check(db, sqlite3_bind_value(call, i + 1, arguments[i]), error);
    if (!error->code && host_check(db, sqlite3_step(call), error))
        host_return_value(context, host_read_column(call, 0));
    sqlite3_finalize(call);
    buffer_free(&sql);
}

/* The result if it is an integer, else NULL_INT. */
static int64_t call_query(struct session *session, struct definition *function, struct trace *trace,
                          sqlite3_context *context, sqlite3_value **arguments,
                          struct error *error) {
    int64_t result = NULL_INT;
    struct runner *runner = runner_take(session, function, trace, error);
    if (!runner)
        return result;
    if (bind_arguments(runner, arguments, error))
        step_for_value(runner, context, &result, error);
    runner_put_back(session, runner);
    return result;
}

/* The memo, emptied if its answers were given at another age. */
static struct map *memo_at(struct definition *function, uint64_t age) {
    if (function->memo_age != age)
        map_free(&function->memo);
    function->memo_age = age;
    return &function->memo;
}

static void call_of_script(struct session *session, struct definition *function,
                           sqlite3_context *context, int count, sqlite3_value **arguments,
                           struct error *error) {
    bool remembers = function->memoized && sqlite3_value_type(arguments[0]) == SQLITE_INTEGER;
    uint64_t age = remembers ? scope_age_of_call(session->scope, context) : 0;
    uint64_t key = age ? (uint64_t)sqlite3_value_int64(arguments[0]) : 0;
    int64_t result = age ? map_get(memo_at(function, age), key, NULL_INT) : NULL_INT;
    if (result != NULL_INT) {
        sqlite3_result_int64(context, result);
        return;
    }
    struct scope_frame frame;
    scope_enter_call(session->scope, &frame, context);
    if (function->statement.delegate)
        call_delegate(session, function->statement.delegate, context, count, arguments, error);
    else
        result = call_query(session, function, NULL, context, arguments, error);
    scope_leave(session->scope);
    if (age && result != NULL_INT && !error->code)
        map_put(memo_at(function, age), key, result);
}

/* The trace that it is given, else that of its first arg set id, else that of its statement. */
static struct trace *trace_of_call(struct session *session, const struct definition *function,
                                   sqlite3_context *context, const char *name,
                                   sqlite3_value **arguments, struct error *absence) {
    const struct fields *parameters = &function->statement.parameters;
    for (size_t i = 0; !name && i < parameters->count; i++) {
        if (is_arg_set(function, parameters->items[i].type))
            return scope_trace_in_slot(session->scope, context,
                                       sqlite3_value_int64(arguments[i]) >> ARG_SET_SLOT_SHIFT);
    }
    return scope_trace_of_call(session->scope, context, &name, false, absence);
}

/* Many need no trace, so the lack of one is an error only once the query asks for it. */
static void call_of_library(struct session *session, struct definition *function,
                            sqlite3_context *context, int count, sqlite3_value **arguments,
                            struct error *error) {
    size_t own = function->statement.parameters.count;
    const char *name = (size_t)count > own ? host_read_text(arguments[own]).data : NULL;
    struct error absence;
    absence.code = ERROR_NONE;
    struct trace *trace = trace_of_call(session, function, context, name, arguments, &absence);
    if (!trace && name)
        *error = absence;
    else
        call_query(session, function, trace, context, arguments, error);
    if (!absence.code || error->code != ERROR_INVALID || !strstr(error->message, NO_TRACE))
        return;
    error->code = ERROR_NONE;
    if (bytes_is(bytes_of(absence.message), SEVERAL_TRACES))
        error_set(error, SEVERAL_TRACES ": name one in argument %zu, schema", own + 1);
    else
        *error = absence;
}

static bool check_count(const struct definition *function, int count, sqlite3_value **arguments,
                        struct error *error) {
    const struct statement *statement = &function->statement;
    size_t own = statement->parameters.count;
    bool names_trace = function->origin != ORIGIN_SCRIPT && (size_t)count == own + 1 &&
                       sqlite3_value_type(arguments[own]) == SQLITE_TEXT;
    return statement->delegate || (size_t)count == own || names_trace ||
           error_set(error, "%s takes %zu argument%s, not %d", statement->name, own,
                     own == 1 ? "" : "s", count);
}

void routine_call(struct session *session, struct definition *function, sqlite3_context *context,
                  int count, sqlite3_value **arguments, struct error *error) {
    if (!check_count(function, count, arguments, error) ||
        !session_enter(session, function->statement.name, error))
        return;
    if (function->origin == ORIGIN_SCRIPT || function->statement.delegate)
        call_of_script(session, function, context, count, arguments, error);
    else
        call_of_library(session, function, context, count, arguments, error);
    session_leave(session);
    name_culprit(function, error);
}

static struct column_def column_of_query(struct definition *definition, struct bytes name) {
    struct column_def column = {arena_copy(&definition->arena, name).data, COLUMN_ANY, ""};
    if (definition->origin == ORIGIN_SCRIPT)
        return column;
    if (bytes_ends_with(name, "arg_set_id"))
        column.type = COLUMN_ARG_SET;
    const struct fields *declared = &definition->statement.columns;
    for (size_t i = 0; i < declared->count; i++) {
        const struct field *field = &declared->items[i];
        if (bytes_equal_ignoring_case(name, bytes_of(field->name))) {
            column.type = column.type == COLUMN_ANY ? column_type_named(field->type) : column.type;
            column.description = field->description;
        }
    }
    return column;
}

static void shape_as_query(struct definition *definition, sqlite3_stmt *query) {
    unsigned failures = mem_failures();
    size_t count = (size_t)sqlite3_column_count(query);
    struct column_def *columns = arena_alloc(&definition->arena, (count + 1) * sizeof *columns);
    for (size_t i = 0; columns && i < count; i++) {
        const char *name = sqlite3_column_name(query, (int)i);
        columns[i] = column_of_query(definition, bytes_of(name ? name : ""));
    }
    if (mem_failures() == failures)
        definition->shape = (struct table_def){definition->statement.name,
                                               definition->statement.description, columns, count};
}

bool routine_find_shape(struct session *session, struct definition *definition,
                        struct error *error) {
    unsigned failures = mem_failures();
    const struct statement *statement = &definition->statement;
    if (statement->kind == OBJECT_TABLE_FUNCTION ||
        (definition->origin == ORIGIN_LIBRARY && statement->columns.count))
        return definition_shape_as_declared(definition) || error_set_memory(error);
    if (!session_enter(session, statement->name, error))
        return false;
    struct runner *runner = runner_create(session, definition, NULL, error);
    if (runner) {
        shape_as_query(definition, runner->statement);
        runner_free(runner);
    }
    session_leave(session);
    error_check_memory(error, failures);
    return name_culprit(definition, error);
}
