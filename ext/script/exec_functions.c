/* The SQL functions that run PerfettoSQL.
 *
 *     SELECT perfetto_exec(readfile('triage.sql'));
 *     SELECT * FROM perfetto_result;
 *
 * import, create_function and create_view_function are how scripts said INCLUDE and CREATE PERFETTO
 * FUNCTION before those existed.
 */
#include "ext/script/objects.h"
#include "ext/script/script.h"
#include "ext/sqlite/connection.h"

#define RESULTS_COLUMNS(COLUMN)                                                              \
    COLUMN(result, INT, "The result set, from 1. Its rows are in perfetto_result_<result>.") \
    COLUMN(position, INT, "The column's place in it, from 0.")                               \
    COLUMN(name, TEXT, "The column's name as the statement gave it, even if another has it too.")
TABLE_STRUCT(perfetto_results, RESULTS_COLUMNS);

struct result_name {
    char text[sizeof RESULT_TABLE "_18446744073709551615"];
};

static struct result_name result_name(size_t number) {
    struct result_name name;
    sqlite3_snprintf(sizeof name.text, name.text, RESULT_TABLE "_%lld", (long long)number);
    return name;
}

static void define_result(struct session *session, const char *name,
                          const struct result_set *result, struct error *error) {
    struct definition *table = objects_of_rows(name, result->rows, error);
    if (!table)
        return;
    table->headers = arena_copy(&table->arena, buffer_bytes(&result->headers));
    objects_note_trace(session, table, result->slot);
    if (!objects_define(session, table, NULL, error))
        objects_forget(session, FAMILY_RELATION, name, error);
    definition_release(table);
}

/* The script's own error, if it has one, comes before any that this meets. */
static void publish_results(struct session *session, const struct script *script,
                            struct error *error) {
    struct error own = {0};
    objects_forget(session, FAMILY_RELATION, RESULT_TABLE, &own);
    for (size_t i = 1; objects_forget(session, FAMILY_RELATION, result_name(i).text, &own);)
        i++;
    for (size_t i = 0; i < script->results.count && !own.code; i++)
        define_result(session, result_name(i + 1).text, &script->results.items[i], &own);
    struct result_set last = {.slot = script->ends_with_result ? VEC_LAST(&script->results)->slot
                                                               : NO_SLOT};
    if (!error->code && !own.code && (last.rows = script_last_rows(script, &own)))
        define_result(session, RESULT_TABLE, &last, &own);
    table_release(last.rows);
    if (!error->code)
        *error = own;
    connection_expire_statements(session->host.db);
}

static void perfetto_exec(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct session *session = session_of_call(context);
    struct script script = {host_read_text(arguments[0]), NO_SLOT, .keeps_all = true};
    const char *schema = count > 1 ? host_read_text(arguments[1]).data : NULL;
    struct error error = {0};
    if (session_check_direct(session, "perfetto_exec", &error)) {
        names_begin_script(session->names);
        if (schema && session->host.trace(&session->host, schema, &error))
            script.slot = attachments_slot_named(session->attachments, schema);
        if (!error.code && script_check_text(script.text, &error))
            script_run(session, &script, &error);
        publish_results(session, &script, &error);
    }
    if (error.code == ERROR_INVALID)
        error_prefix(&error, "perfetto_exec: ");
    if (error.code)
        host_return_error(context, &error);
    else
        sqlite3_result_int64(
            context, script.ends_with_result ? VEC_LAST(&script.results)->rows->row_count : 0);
    script_free(&script);
}

DEFINE_FUNCTION(
    perfetto_exec,
    .description = "Runs a PerfettoSQL script, and returns how many rows its last "
                   "statement gave. The rows are in perfetto_result. Call it in a "
                   "SELECT of its own.",
    .parameters = {{"script", "STRING", "The statements, as text or as a blob."},
                   {"schema", "STRING",
                    "The trace that the script's unqualified names mean; the first by default.",
                    .optional = true}},
    .returns = "LONG", .direct_only = true, .call = perfetto_exec);

static void list_results(struct table_call *call) {
    struct perfetto_results_table *table = (struct perfetto_results_table *)call->result;
    const struct names *names = session_of_host(call->host)->names;
    const struct definition *result;
    for (size_t i = 1; (result = names_of_script(names, FAMILY_RELATION, result_name(i).text));
         i++) {
        struct bytes rest = result->headers;
        for (int64_t position = 0; rest.size; position++) {
            row_id row = table_add_row(&table->base);
            column_set_int(&table->result, row, (int64_t)i);
            column_set_int(&table->position, row, position);
            column_set_text(&table->name, row, bytes_take_until(&rest, '\0'));
        }
    }
}

DEFINE_TABLE_FUNCTION(
    perfetto_results,
    .table = TABLE_DEF(perfetto_results, RESULTS_COLUMNS,
                       "The columns of every result set of the last perfetto_exec, "
                       "up to its error if it had one."),
    .run = list_results);

static void import(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    const char *name = host_read_text(arguments[0]).data;
    struct error error = {0};
    if (!names_has_module(session_of_call(context)->names, name ? name : "NULL", &error))
        host_return_error(context, &error);
}

DEFINE_FUNCTION(import,
                .description = "Checks that a module exists, like INCLUDE PERFETTO MODULE, and "
                               "returns NULL. The library needs neither.",
                .parameters = {{"module", "STRING", "The module's name."}}, .returns = "ANY",
                .call = import);

static void define_function(sqlite3_context *context, sqlite3_value **arguments, bool is_table) {
    struct session *session = session_of_call(context);
    struct buffer text = {0};
    struct error error = {0};
    buffer_printf(&text, "CREATE OR REPLACE PERFETTO FUNCTION %.*s RETURNS %s%.*s\n%s AS %.*s",
                  BYTES_FORMAT(host_read_text(arguments[0])), is_table ? "TABLE(" : "",
                  BYTES_FORMAT(host_read_text(arguments[1])), is_table ? ")" : "",
                  BYTES_FORMAT(host_read_text(arguments[2])));
    struct script script = {buffer_bytes(&text), NO_SLOT};
    if (session_check_direct(session, "create_function", &error))
        script_run(session, &script, &error);
    script_free(&script);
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
    struct definition *function =
        names_of_script(session_of_call(context)->names, FAMILY_FUNCTION, name.data);
    if (function && function->statement.parameters.count == 1)
        function->memoized = true;
    else
        function_fail(context, "no script has created a function %.*s of one argument",
                      BYTES_FORMAT(name));
}

DEFINE_FUNCTION(experimental_memoize,
                .description = "Makes a script's function of one integer remember its integer "
                               "results, and returns NULL.",
                .parameters = {{"name", "STRING", "The function."}}, .returns = "ANY",
                .direct_only = true, .call = experimental_memoize);
