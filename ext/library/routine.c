#include "ext/library/routine.h"

#include "ext/attach/attachment.h"
#include "ext/library/private_db.h"
#include "ext/script/objects.h"

#define ANCHOR_TABLE "_perfetto_anchor"

/* A prepared query. While it runs it is out of the session's idle list, so that a function that
 * calls itself gets another. */
struct runner {
    struct definition *definition; /* retained */
    const struct trace *trace;
    sqlite3_stmt *statement;
    int positions[]; /* of each parameter in the statement; 0 if it is not used */
};

static void runner_free(struct runner *runner) {
    if (runner->definition->origin == ORIGIN_SCRIPT)
        sqlite3_finalize(runner->statement);
    else
        private_db_finish(runner->statement);
    definition_release(runner->definition);
    mem_free(runner);
}

void routine_drop_idle(struct session *session) {
    while (session->idle_runners.count)
        runner_free(session->idle_runners.items[--session->idle_runners.count]);
}

/* sqlite3_close refuses while a statement is left, but first it disconnects every virtual table.
 * This one exists to finalize the idle statements then. */
struct anchor {
    sqlite3_vtab base;
    struct session *session;
};

static int anchor_connect(sqlite3 *db, void *session, int count, const char *const *arguments,
                          sqlite3_vtab **result, char **message) {
    (void)count;
    (void)arguments;
    (void)message;
    int status = sqlite3_declare_vtab(db, "CREATE TABLE x(unused)");
    struct anchor *anchor = status == SQLITE_OK ? mem_zalloc(1, sizeof *anchor) : NULL;
    if (!anchor)
        return SQLITE_NOMEM;
    anchor->session = session;
    anchor->session->anchored = true;
    *result = &anchor->base;
    return SQLITE_OK;
}

static int anchor_disconnect(sqlite3_vtab *base) {
    struct anchor *anchor = (struct anchor *)base;
    anchor->session->anchored = false;
    routine_drop_idle(anchor->session);
    mem_free(anchor);
    return SQLITE_OK;
}

static int anchor_best_index(sqlite3_vtab *base, sqlite3_index_info *info) {
    (void)base;
    (void)info;
    return SQLITE_OK;
}

static int anchor_open(sqlite3_vtab *base, sqlite3_vtab_cursor **cursor) {
    (void)base;
    (void)cursor;
    return SQLITE_ERROR;
}

bool routine_register_anchor(struct session *session, struct error *error) {
    static const sqlite3_module methods = {.xConnect = anchor_connect,
                                           .xBestIndex = anchor_best_index,
                                           .xDisconnect = anchor_disconnect,
                                           .xOpen = anchor_open};
    sqlite3 *db = session->host.db;
    return host_check(db,
                      sqlite3_create_module_v2(db, ANCHOR_TABLE, &methods, session_retain(session),
                                               session_release),
                      error);
}

static sqlite3_stmt *prepare(struct session *session, struct definition *definition,
                             struct trace *trace, struct error *error) {
    if (definition->origin != ORIGIN_SCRIPT)
        return private_db_prepare(session, trace, definition, error);
    sqlite3 *db = session->host.db;
    if (!session->anchored)
        sqlite3_finalize(host_prepare(db, BYTES("SELECT 1 FROM " ANCHOR_TABLE), error));
    if (definition->reads_temp && !objects_in_temp(session, definition->statement.name, error))
        error_set(error, "no such table: %s", definition->statement.name);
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
    for (size_t i = session->idle_runners.count; i-- > 0;) {
        struct runner *runner = session->idle_runners.items[i];
        if (runner->definition->identity == definition->identity && runner->trace == trace) {
            session->idle_runners.items[i] = *VEC_LAST(&session->idle_runners);
            session->idle_runners.count--;
            return runner;
        }
    }
    return runner_create(session, definition, trace, error);
}

static void runner_put_back(struct session *session, struct runner *runner) {
    enum object_kind kind = runner->definition->statement.kind;
    sqlite3_reset(runner->statement);
    if ((kind != OBJECT_FUNCTION && kind != OBJECT_TABLE_FUNCTION) ||
        !VEC_PUSH(&session->idle_runners, runner))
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
        !bytes_starts_with(bytes_of(error->message), "no trace"))
        error_prefix(error, "in %s: ", definition->statement.name);
    return !error->code;
}

bool routine_collect(struct session *session, struct definition *definition, struct trace *trace,
                     sqlite3_value **arguments, struct table *table, struct error *error) {
    struct runner *runner = runner_take(session, definition, trace, error);
    if (!runner)
        return name_culprit(definition, error);
    size_t count = (size_t)sqlite3_column_count(runner->statement);
    session->routines_running++;
    if (count != table->def->column_count)
        error_set(error, "its query has %zu columns, not %zu", count, table->def->column_count);
    else if (bind_arguments(runner, arguments, error) &&
             !host_collect(runner->statement, table, error))
        table_clear(table);
    session->routines_running--;
    runner_put_back(session, runner);
    return name_culprit(definition, error);
}

/* The trace of its first arg set id, else the first one attached; NULL if there is none. */
static struct trace *trace_of_call(struct session *session, const struct definition *function,
                                   sqlite3_value **arguments) {
    if (function->origin == ORIGIN_SCRIPT)
        return NULL;
    const struct fields *parameters = &function->statement.parameters;
    for (size_t i = 0; i < parameters->count; i++)
        if (is_arg_set(function, parameters->items[i].type))
            return attached_trace_in_slot(session,
                                          sqlite3_value_int64(arguments[i]) >> ARG_SET_SLOT_SHIFT);
    struct error absence;
    absence.code = ERROR_NONE;
    return session->host.trace(&session->host, NULL, &absence);
}

static void step_for_value(const struct runner *runner, sqlite3_context *context,
                           sqlite3_value *memo_key, struct error *error) {
    sqlite3_stmt *statement = runner->statement;
    int status = sqlite3_step(statement);
    if (status == SQLITE_ROW) {
        struct value value = host_read_column(statement, 0);
        host_return_value(context, value);
        if (memo_key && value.type == VALUE_INT)
            map_put(&runner->definition->memo, (uint64_t)sqlite3_value_int64(memo_key),
                    value.integer);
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

static void call_query(struct session *session, struct definition *function,
                       sqlite3_context *context, sqlite3_value **arguments, struct error *error) {
    sqlite3_value *memo_key =
        function->memoized && sqlite3_value_type(arguments[0]) == SQLITE_INTEGER ? arguments[0]
                                                                                 : NULL;
    const struct map_entry *known =
        memo_key ? map_find(&function->memo, (uint64_t)sqlite3_value_int64(memo_key)) : NULL;
    if (known) {
        sqlite3_result_int64(context, known->number);
        return;
    }
    struct runner *runner =
        runner_take(session, function, trace_of_call(session, function, arguments), error);
    if (!runner)
        return;
    if (bind_arguments(runner, arguments, error))
        step_for_value(runner, context, memo_key, error);
    runner_put_back(session, runner);
}

void routine_call(struct session *session, struct definition *function, sqlite3_context *context,
                  int count, sqlite3_value **arguments, struct error *error) {
    const struct statement *statement = &function->statement;
    if (!statement->delegate && (size_t)count != statement->parameters.count) {
        error_set(error, "%s takes %zu argument%s, not %d", statement->name,
                  statement->parameters.count, statement->parameters.count == 1 ? "" : "s", count);
        return;
    }
    if (!session_enter(session, statement->name, error))
        return;
    session->routines_running++;
    if (statement->delegate)
        call_delegate(session, statement->delegate, context, count, arguments, error);
    else
        call_query(session, function, context, arguments, error);
    session->routines_running--;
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
