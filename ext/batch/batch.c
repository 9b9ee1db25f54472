/* One script over many traces.
 *
 *     CREATE VIRTUAL TABLE temp.fleet USING perfetto_batch('dumps/a*.pftrace', 'SELECT ...');
 *     SELECT * FROM perfetto_batch_errors;
 *
 * The CREATE does all the work. From then on the table is like one that a script has defined.
 */
#include "ext/batch/paths.h"
#include "ext/batch/workers.h"
#include "ext/script/objects.h"
#include "ext/script/script.h"
#include "ext/sqlite/connection.h"
#include "store/table_shape.h"

#define BATCH_MODULE "perfetto_batch"

enum {
    ARGUMENT_TRACES = ARGUMENT_OWN,
    ARGUMENT_SCRIPT,
    ARGUMENT_COUNT
};

#define ERRORS_COLUMNS(COLUMN)                              \
    COLUMN(batch, TEXT, "The batch's table.")               \
    COLUMN(trace, TEXT, "The path of the file.")            \
    COLUMN(error, TEXT, "Why it gave no rows, or too few.") \
    COLUMN(has_rows, INT, "1 if the batch has the rows of the part that could be read.")
TABLE_STRUCT(perfetto_batch_errors, ERRORS_COLUMNS);

extern const struct table_function perfetto_batch_errors_table_function;

struct batch {
    struct session *session;
    const char *name;
    struct arena arena;
    path_list paths;
    bool is_from_query, has_loaded;
    struct table *rows; /* NULL until a file has given some */
    struct table *failures;
    struct error *error;
};

static bool is_query(struct bytes text) {
    token_list list = {0};
    tokenize(text, &list);
    struct tokens rest = tokens_of(&list);
    bool found = (tokens_accept(&rest, "SELECT") || tokens_accept(&rest, "WITH") ||
                  tokens_accept(&rest, "VALUES")) &&
                 rest.at != rest.end && (token_is_blank(rest.at) || token_is(rest.at, "("));
    VEC_FREE(&list);
    return found;
}

/* An argument is an SQL expression: most often a string, but also readfile('triage.sql'). */
static struct bytes evaluate(struct batch *batch, const char *argument) {
    struct buffer text = {0};
    struct bytes rest = bytes_of(argument);
    struct token first = token_take(&rest);
    struct bytes value = NO_BYTES;
    if (!rest.size && first.kind == TOKEN_QUOTED) {
        token_unquote(&first, &text);
        value = arena_copy(&batch->arena, buffer_bytes(&text));
    } else {
        sqlite3 *db = batch->session->host.db;
        buffer_printf(&text, "SELECT %s", argument);
        sqlite3_stmt *query = host_prepare(db, buffer_bytes(&text), batch->error);
        if (query && host_check(db, sqlite3_step(query), batch->error) &&
            (value = host_read_text(sqlite3_column_value(query, 0))).data)
            value = arena_copy(&batch->arena, value);
        sqlite3_finalize(query);
    }
    buffer_free(&text);
    return value;
}

static void add_path(struct batch *batch, struct bytes path) {
    VEC_PUSH(&batch->paths, arena_copy(&batch->arena, path).data);
}

static void list_from_query(struct batch *batch, struct bytes sql) {
    sqlite3 *db = batch->session->host.db;
    sqlite3_stmt *query = host_prepare(db, sql, batch->error);
    if (!query)
        return;
    int status;
    while ((status = sqlite3_step(query)) == SQLITE_ROW) {
        struct bytes path = host_read_text(sqlite3_column_value(query, 0));
        if (path.data)
            add_path(batch, path);
    }
    if (host_check(db, status, batch->error) && !batch->paths.count)
        error_set(batch->error, "the query gives no paths");
    sqlite3_finalize(query);
}

static void list_paths(struct batch *batch, const char *argument) {
    struct bytes source = bytes_of(argument);
    if (bytes_ends_with(source, ")") && bytes_take_prefix(&source, "("))
        source.size--;
    if (!is_query(source))
        source = evaluate(batch, argument);
    if (!source.data)
        error_set(batch->error, "the first argument is NULL");
    else if ((batch->is_from_query = is_query(source)))
        list_from_query(batch, source);
    else
        paths_find(source.data, &batch->arena, &batch->paths, &batch->session->host.interrupt,
                   batch->error);
    if (!batch->paths.count)
        error_set(batch->error, "no file matches '%s'", source.data ? source.data : "");
}

static void add_failure(struct table *failures, struct bytes batch, struct bytes path,
                        struct bytes message, bool has_rows) {
    struct perfetto_batch_errors_table *table = (struct perfetto_batch_errors_table *)failures;
    row_id row = table_add_row(failures);
    column_set_text(&table->batch, row, batch);
    column_set_text(&table->trace, row, path);
    column_set_text(&table->error, row, message);
    column_set_int(&table->has_rows, row, has_rows);
}

/* The first file's columns name the table's. Their types are settled at the end. */
static void shape_like(struct batch *batch, const struct table *rows) {
    size_t count = rows ? rows->def->column_count : 0;
    batch->rows = table_create_untyped(count + 1, NULL);
    for (size_t i = 0; batch->rows && i <= count; i++)
        table_shape_column(batch->rows, i, bytes_of(i ? rows->def->columns[i - 1].name : "trace"),
                           COLUMN_ANY);
}

static void add_rows(struct batch *batch, const char *path, const struct table *rows) {
    struct column *columns = batch->rows->columns;
    for (row_id from = 0; from < rows->row_count; from++) {
        row_id row = table_add_row(batch->rows);
        column_set_value(&columns[0], row, value_text(bytes_of(path)));
        for (size_t i = 0; i < rows->def->column_count; i++)
            column_set_value(&columns[i + 1], row, column_value(&rows->columns[i], from));
    }
}

static void take_outcome(void *context, const char *path, const struct outcome *outcome) {
    struct batch *batch = context;
    const struct table *rows = outcome->rows;
    const char *failure = outcome->failure || rows ? outcome->failure : "out of memory";
    batch->has_loaded |= outcome->was_loaded;
    if (rows && !batch->rows)
        shape_like(batch, rows);
    if (rows && (!batch->rows || rows->def->column_count + 1 != batch->rows->def->column_count)) {
        failure = "its result has other columns than the first file's";
        rows = NULL;
    }
    if (rows)
        add_rows(batch, path, rows);
    if (failure)
        add_failure(batch->failures, NO_BYTES, bytes_of(path), bytes_of(failure), rows);
}

static void take_shape(void *batch, const char *path, const struct outcome *outcome) {
    (void)path;
    shape_like(batch, outcome->rows);
}

/* A query's paths may be one share of a fleet, so it is no error if none of them can be loaded. The
 * columns then come from a trace with no events. */
static void run(struct batch *batch, struct bytes script) {
    static const char *const no_file[] = {NULL};
    workers_run(&(struct batch_job){batch->session, batch->paths.items, batch->paths.count, script,
                                    take_outcome, batch},
                batch->error);
    if (!batch->error->code && batch->is_from_query && !batch->has_loaded)
        workers_run(&(struct batch_job){batch->session, no_file, 1, script, take_shape, batch},
                    batch->error);
}

static bool change_serials(struct session *session, struct error *error, char *sql) {
    bool done = sql ? host_execute(session->host.db, error, "%s", sql) : error_set_memory(error);
    sqlite3_free(sql);
    return done;
}

static void publish(struct batch *batch) {
    struct error *error = batch->error;
    if (!batch->rows) {
        const struct perfetto_batch_errors_table *failures = (const void *)batch->failures;
        error_set(error, "every file failed; the first, '%s': %s",
                  column_text(&failures->trace, 0).data, column_text(&failures->error, 0).data);
        return;
    }
    for (size_t i = 0; i < batch->rows->def->column_count; i++)
        table_shape_as_filled(batch->rows, i, batch->rows->def->columns[i].name);
    struct definition *table = objects_of_rows(batch->name, batch->rows, error);
    if (!table)
        return;
    table->failures = table_retain(batch->failures);
    if (objects_define(batch->session, table, NULL, error) &&
        !change_serials(batch->session, error,
                        sqlite3_mprintf("CREATE TABLE IF NOT EXISTS temp." BATCH_SERIALS
                                        "(name TEXT PRIMARY KEY COLLATE NOCASE, serial INTEGER)"
                                        " WITHOUT ROWID;"
                                        "REPLACE INTO temp." BATCH_SERIALS " VALUES (%Q, %lld)",
                                        batch->name, (long long)table->serial)))
        objects_forget(batch->session, FAMILY_RELATION, batch->name, error);
    definition_release(table);
}

static bool define(struct session *session, const char *const *arguments, struct error *error) {
    unsigned failures = mem_failures();
    struct batch batch = {session, arguments[ARGUMENT_TABLE], .error = error};
    struct bytes script = evaluate(&batch, arguments[ARGUMENT_SCRIPT]);
    if (script_check_text(script, error) && !error->code)
        list_paths(&batch, arguments[ARGUMENT_TRACES]);
    batch.failures = table_create(&perfetto_batch_errors_table_function.table, NULL);
    if (error_check_memory(error, failures))
        run(&batch, script);
    if (error_check_memory(error, failures))
        publish(&batch);
    table_release(batch.rows);
    table_release(batch.failures);
    VEC_FREE(&batch.paths);
    arena_free(&batch.arena);
    if (error->code == ERROR_INVALID)
        error_prefix(error, BATCH_MODULE ": ");
    return error_check_memory(error, failures);
}

static bool is_in_temp(const char *const *arguments) {
    return sqlite3_stricmp(arguments[ARGUMENT_SCHEMA], "temp") == 0;
}

static int connect(sqlite3 *db, void *pointer, int count, const char *const *arguments,
                   sqlite3_vtab **result, char **message) {
    (void)count;
    struct session *session = pointer;
    const char *name = arguments[ARGUMENT_TABLE];
    struct error error = {0};
    int64_t serial =
        is_in_temp(arguments)
            ? connection_ask(db, "SELECT serial FROM temp." BATCH_SERIALS " WHERE name = ?1", name,
                             &error)
            : 0;
    if (error.code && error.code != ERROR_INVALID)
        return host_report_error(message, &error);
    struct definition *table = names_by_serial(session->names, serial);
    return vtab_connect_definition(session, name, table && table->failures ? table : NULL, result,
                                   message);
}

static int create(sqlite3 *db, void *pointer, int count, const char *const *arguments,
                  sqlite3_vtab **result, char **message) {
    struct session *session = pointer;
    struct error error = {0};
    /* Anywhere else, opening the database again would have to run a script that it holds. */
    if (!is_in_temp(arguments))
        error_set(&error, BATCH_MODULE ": the table must be in temp: write temp.%s",
                  arguments[ARGUMENT_TABLE]);
    else if (count != ARGUMENT_COUNT)
        error_set(&error, BATCH_MODULE " takes two arguments: a glob, a folder or a query of "
                                       "paths, and a script");
    else if (session->settings.serves_batch)
        error_set(&error, "a batch cannot start another");
    else if (session_check_direct(session, BATCH_MODULE, &error) &&
             define(session, arguments, &error))
        return connect(db, session, count, arguments, result, message);
    return host_report_error(message, &error);
}

static int destroy(sqlite3_vtab *base) {
    const struct vtab *vtab = (const struct vtab *)base;
    struct error error = {0};
    if (vtab->relation.methods &&
        !change_serials(
            vtab->session, &error,
            sqlite3_mprintf("DELETE FROM temp." BATCH_SERIALS " WHERE name = %Q", vtab->name)))
        return host_report_error(&base->zErrMsg, &error);
    return objects_destroy_table(base);
}

static int rename_table(sqlite3_vtab *base, const char *name) {
    const struct vtab *vtab = (const struct vtab *)base;
    struct error error = {0};
    if (vtab->relation.methods &&
        !change_serials(vtab->session, &error,
                        sqlite3_mprintf("UPDATE OR REPLACE temp." BATCH_SERIALS
                                        " SET name = %Q WHERE name = %Q",
                                        name, vtab->name)))
        return host_report_error(&base->zErrMsg, &error);
    return objects_rename_table(base, name);
}

static const sqlite3_module methods = {VTAB_READING_METHODS, .xCreate = create, .xConnect = connect,
                                       .xDestroy = destroy, .xRename = rename_table};

DEFINE_TABLE_MODULE(
    perfetto_batch,
    .description = "Runs a PerfettoSQL script on many traces, on all cores. The table, which must "
                   "be in temp, has a `trace` column with the path, then the script's columns.",
    .parameters = {{"traces", "STRING",
                    "A glob, a folder, or a query whose first column gives the paths."},
                   {"script", "STRING", "The script. Any SQL expression may give it."}},
    .methods = &methods);

static void list_errors(struct table_call *call) {
    sqlite3 *db = call->host->db;
    if (!connection_find_entry(db, "temp", BATCH_SERIALS, NULL, call->error))
        return;
    sqlite3_stmt *batches = host_prepare(
        db, BYTES("SELECT name, serial FROM temp." BATCH_SERIALS " ORDER BY serial"), call->error);
    int status = SQLITE_DONE;
    while (batches && (status = sqlite3_step(batches)) == SQLITE_ROW) {
        const struct definition *batch =
            names_by_serial(session_of_host(call->host)->names, sqlite3_column_int64(batches, 1));
        const struct perfetto_batch_errors_table *failures =
            batch ? (const void *)batch->failures : NULL;
        for (row_id row = 0; failures && row < failures->base.row_count; row++)
            add_failure(call->result, host_read_column(batches, 0).bytes,
                        column_text(&failures->trace, row), column_text(&failures->error, row),
                        column_int(&failures->has_rows, row));
    }
    host_check(db, status, call->error);
    sqlite3_finalize(batches);
}

DEFINE_TABLE_FUNCTION(perfetto_batch_errors,
                      .table = TABLE_DEF(perfetto_batch_errors, ERRORS_COLUMNS,
                                         "The files that failed or were read only in part, in each "
                                         "perfetto_batch table of this connection."),
                      .run = list_errors);
