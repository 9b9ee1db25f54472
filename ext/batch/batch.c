#include "ext/batch/batch.h"

#include <glob.h>
#include <stdlib.h>

#include "ext/batch/workers.h"
#include "ext/script/objects.h"
#include "ext/script/script.h"
#include "functions/function.h"
#include "store/table_shape.h"

enum {
    ARGUMENT_TRACES,
    ARGUMENT_SCRIPT,
    ARGUMENT_COUNT
};

#define ERRORS_COLUMNS(COLUMN)                   \
    COLUMN(batch, TEXT, "The batch's table.")    \
    COLUMN(trace, TEXT, "The path of the file.") \
    COLUMN(error, TEXT, "Why it gave no rows.")
TABLE_STRUCT(perfetto_batch_errors, ERRORS_COLUMNS);

extern const struct table_function perfetto_batch_errors_table_function;

struct batch {
    struct session *session;
    const char *name;
    struct arena arena;
    VEC(const char *) paths;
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

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* In the order of their bytes, whatever the host's locale. Folders are left out. */
static void list_from_glob(struct batch *batch, const char *pattern) {
    glob_t found = {0};
    if (glob(pattern, GLOB_NOSORT | GLOB_MARK | GLOB_BRACE | GLOB_TILDE, NULL, &found) ==
        GLOB_NOSPACE)
        mem_note_failure();
    if (found.gl_pathc)
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_paths);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!bytes_ends_with(bytes_of(found.gl_pathv[i]), "/"))
            add_path(batch, bytes_of(found.gl_pathv[i]));
    globfree(&found);
    if (!batch->paths.count)
        error_set(batch->error, "no file matches '%s'", pattern);
}

static void list_paths(struct batch *batch, const char *argument) {
    struct bytes source = bytes_of(argument);
    if (bytes_ends_with(source, ")") && bytes_take_prefix(&source, "("))
        source.size--;
    if (!is_query(source))
        source = evaluate(batch, argument);
    if (!source.data)
        error_set(batch->error, "the first argument is NULL");
    else if (is_query(source))
        list_from_query(batch, source);
    else
        list_from_glob(batch, source.data);
}

static void add_failure(struct table *failures, struct bytes batch, struct bytes path,
                        struct bytes message) {
    struct perfetto_batch_errors_table *table = (struct perfetto_batch_errors_table *)failures;
    row_id row = table_add_row(failures);
    column_set_text(&table->batch, row, batch);
    column_set_text(&table->trace, row, path);
    column_set_text(&table->error, row, message);
}

/* The first file's columns name the table's. Their types are settled at the end. */
static void add_rows(struct batch *batch, const char *path, struct table *rows) {
    size_t count = rows->def->column_count;
    if (!batch->rows) {
        batch->rows = table_create_untyped(count + 1, NULL);
        for (size_t i = 0; batch->rows && i <= count; i++)
            table_shape_column(batch->rows, i,
                               bytes_of(i ? rows->def->columns[i - 1].name : "trace"), COLUMN_ANY);
    }
    if (!batch->rows)
        return;
    struct column *columns = batch->rows->columns;
    for (row_id from = 0; from < rows->row_count; from++) {
        row_id row = table_add_row(batch->rows);
        column_set_value(&columns[0], row, value_text(bytes_of(path)));
        for (size_t i = 0; i < min_size(count, batch->rows->def->column_count - 1); i++)
            column_set_value(&columns[i + 1], row, column_value(&rows->columns[i], from));
    }
}

static void take_outcome(void *context, const char *path, struct table *rows, const char *failure) {
    struct batch *batch = context;
    if (rows)
        add_rows(batch, path, rows);
    else
        add_failure(batch->failures, bytes_of(batch->name), bytes_of(path), bytes_of(failure));
}

static bool publish(struct batch *batch) {
    if (!batch->rows) {
        const struct perfetto_batch_errors_table *failures = (const void *)batch->failures;
        return error_set(batch->error, "every file failed; the first, '%s': %s",
                         column_text(&failures->trace, 0).data,
                         column_text(&failures->error, 0).data);
    }
    for (size_t i = 0; i < batch->rows->def->column_count; i++)
        table_shape_as_filled(batch->rows, i, batch->rows->def->columns[i].name);
    return objects_define_rows(batch->session, batch->name, batch->rows, batch->failures,
                               batch->error);
}

bool batch_define(struct session *session, const char *name, const char *const *arguments,
                  int count, struct error *error) {
    if (count != ARGUMENT_COUNT)
        return error_set(error, BATCH_MODULE " takes two arguments: a glob or a query of paths, "
                                             "and a script");
    if (session->serves_batch)
        return error_set(error, "a batch cannot start another");
    if (!session_check_direct(session, BATCH_MODULE, error))
        return false;
    unsigned failures = mem_failures();
    struct batch batch = {session, name, .error = error};
    struct bytes script = evaluate(&batch, arguments[ARGUMENT_SCRIPT]);
    if (script_check_text(script, error) && !error->code)
        list_paths(&batch, arguments[ARGUMENT_TRACES]);
    batch.failures = table_create(&perfetto_batch_errors_table_function.table, NULL);
    if (error_check_memory(error, failures))
        workers_run(&(struct batch_job){session, batch.paths.items, batch.paths.count, script,
                                        take_outcome, &batch},
                    error);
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

static void list_errors(struct table_call *call) {
    VEC_FOR_EACH (&session_of_host(call->host)->script_objects, object) {
        const struct perfetto_batch_errors_table *failures = (const void *)(*object)->failures;
        for (row_id row = 0; failures && row < failures->base.row_count; row++)
            add_failure(call->result, column_text(&failures->batch, row),
                        column_text(&failures->trace, row), column_text(&failures->error, row));
    }
}

DEFINE_TABLE_FUNCTION(perfetto_batch_errors,
                      .table = TABLE_DEF(perfetto_batch_errors, ERRORS_COLUMNS,
                                         "The files that failed, in each perfetto_batch table of "
                                         "this connection."),
                      .run = list_errors);
