/* The SQL functions that run PerfettoSQL.
 *
 *     SELECT perfetto_exec(readfile('triage.sql'));
 *     SELECT * FROM perfetto_result;
 *
 * import, create_function and create_view_function are how scripts said INCLUDE and CREATE PERFETTO
 * FUNCTION before those existed.
 */
#include "ext/library/library.h"
#include "ext/script/objects.h"
#include "ext/script/script.h"
#include "ext/table/relation.h"

static struct session *session_of(sqlite3_context *context) {
    return session_of_host(function_host(context));
}

static void perfetto_exec(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct session *session = session_of(context);
    struct bytes text = host_read_text(arguments[0]);
    struct error error = {0};
    struct table *rows = NULL;
    if (session_check_direct(session, "perfetto_exec", &error)) {
        session->script_runs++;
        if (script_check_text(text, &error))
            rows = script_run(session, text, &error);
        if (!rows || !objects_define_rows(session, RESULT_TABLE, rows, NULL, &error))
            objects_forget(session, FAMILY_RELATION, RESULT_TABLE, &error);
        session_expire_statements(session);
    }
    if (error.code == ERROR_INVALID)
        error_prefix(&error, "perfetto_exec: ");
    if (rows && !error.code)
        sqlite3_result_int64(context, rows->row_count);
    else
        host_return_error(context, &error);
    table_release(rows);
}

DEFINE_FUNCTION(perfetto_exec,
                .description = "Runs a PerfettoSQL script, and returns how many rows its last "
                               "statement gave. The rows are in perfetto_result. Call it in a "
                               "SELECT of its own.",
                .parameters = {{"script", "STRING", "The statements, as text or as a blob."}},
                .returns = "LONG", .direct_only = true, .call = perfetto_exec);

static void import(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    const char *name = host_read_text(arguments[0]).data;
    struct error error = {0};
    if (!library_has_module(session_of(context)->owner, name ? name : "NULL", &error))
        host_return_error(context, &error);
}

DEFINE_FUNCTION(import,
                .description = "Checks that a module exists, like INCLUDE PERFETTO MODULE, and "
                               "returns NULL. The library needs neither.",
                .parameters = {{"module", "STRING", "The module's name."}}, .returns = "ANY",
                .call = import);

static void define_function(sqlite3_context *context, sqlite3_value **arguments, bool is_table) {
    struct session *session = session_of(context);
    struct buffer text = {0};
    struct error error = {0};
    buffer_printf(&text, "CREATE OR REPLACE PERFETTO FUNCTION %.*s RETURNS %s%.*s\n%s AS %.*s",
                  BYTES_FORMAT(host_read_text(arguments[0])), is_table ? "TABLE(" : "",
                  BYTES_FORMAT(host_read_text(arguments[1])), is_table ? ")" : "",
                  BYTES_FORMAT(host_read_text(arguments[2])));
    if (session_check_direct(session, "create_function", &error))
        table_release(script_run(session, buffer_bytes(&text), &error));
    if (error.code)
        host_return_error(context, &error);
    buffer_free(&text);
}

static void create_function(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    define_function(context, arguments, false);
}

static void create_view_function(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    define_function(context, arguments, true);
}

#define PROTOTYPE_PARAMETER \
    { "prototype", "STRING", "Its name and parameters: 'f(x LONG)'." }
#define QUERY_PARAMETER \
    { "query", "STRING", "The SELECT that it runs." }

DEFINE_FUNCTION(create_function, .description = "Defines a scalar function, and returns NULL.",
                .parameters = {PROTOTYPE_PARAMETER,
                               {"type", "STRING", "The type of its result."},
                               QUERY_PARAMETER},
                .returns = "ANY", .direct_only = true, .call = create_function);
DEFINE_FUNCTION(create_view_function, .description = "Defines a table function, and returns NULL.",
                .parameters = {PROTOTYPE_PARAMETER,
                               {"columns", "STRING", "Its columns: 'ts LONG, name STRING'."},
                               QUERY_PARAMETER},
                .returns = "ANY", .direct_only = true, .call = create_view_function);

static void experimental_memoize(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct bytes name = host_read_text(arguments[0]);
    struct definition **function =
        definition_list_find(&session_of(context)->script_objects, FAMILY_FUNCTION, name);
    if (function && (*function)->statement.parameters.count == 1)
        (*function)->memoized = true;
    else
        function_fail(context, "no script has created a function %.*s of one argument",
                      BYTES_FORMAT(name));
}

DEFINE_FUNCTION(experimental_memoize,
                .description = "Makes a script's function of one integer remember its integer "
                               "results, and returns NULL.",
                .parameters = {{"name", "STRING", "The function."}}, .returns = "ANY",
                .direct_only = true, .call = experimental_memoize);
