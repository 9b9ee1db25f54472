#include "cli/database.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/os.h"
#include "cli/system.h"

int sqlite3_perfettoext_init(sqlite3 *db, char **message, const sqlite3_api_routines *api);

static sqlite3 *volatile interruptible;

bool read_file(const char *path, struct buffer *to, struct error *error) {
    struct file file = {-1};
    bool ok = strcmp(path, "-") ? file_open(&file, path, error) && file_read_rest(&file, to, error)
                                : read_to_end(OS_STDIN, to) || error_set_errno(error, errno);
    file_close(&file);
    return ok || error_prefix(error, "cannot read %s: ", path);
}

bool write_file(const char *path, struct bytes bytes, struct error *error) {
    int fd = system_create(path);
    bool ok = fd >= 0 && write_all(fd, bytes);
    if (fd >= 0 && close(fd) != 0)
        ok = false;
    return ok || error_set(error, "cannot write %s: %s", path, strerror(errno));
}

/* readfile and writefile are the sqlite3 shell's, and the docs rely on them. */
static void readfile(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    const char *path = (const char *)sqlite3_value_text(arguments[0]);
    struct buffer content = {0};
    struct error error = {0};
    if (path && read_file(path, &content, &error))
        sqlite3_result_blob64(context, buffer_bytes(&content).data, content.size, SQLITE_TRANSIENT);
    else if (path)
        sqlite3_result_error(context, error.message, -1);
    buffer_free(&content);
}

static void writefile(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    const char *path = (const char *)sqlite3_value_text(arguments[0]);
    struct bytes content = {sqlite3_value_blob(arguments[1])};
    content.size = (size_t)sqlite3_value_bytes(arguments[1]);
    struct error error = {0};
    if (path && write_file(path, content, &error))
        sqlite3_result_int64(context, (int64_t)content.size);
    else if (path)
        sqlite3_result_error(context, error.message, -1);
}

bool database_check(sqlite3 *db, int status, struct error *error) {
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
        return true;
    if (status == SQLITE_INTERRUPT)
        return error_set_interrupted(error);
    struct bytes message = bytes_of(sqlite3_errmsg(db));
    if (!bytes_take_prefix(&message, "perfetto_exec: "))
        bytes_take_prefix(&message, "perfetto_load: ");
    return error_set(error, "%.*s", BYTES_FORMAT(message));
}

sqlite3_stmt *database_prepare(sqlite3 *db, struct error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    sqlite3_stmt *statement = NULL;
    if (sql)
        database_check(db, sqlite3_prepare_v2(db, sql, -1, &statement, NULL), error);
    else
        error_set_memory(error);
    sqlite3_free(sql);
    return statement;
}

static bool finish(sqlite3_stmt *statement, int status, struct error *error) {
    bool ok = database_check(sqlite3_db_handle(statement), status, error);
    sqlite3_finalize(statement);
    return ok;
}

bool database_run(sqlite3_stmt *statement, struct error *error) {
    return statement && finish(statement, sqlite3_step(statement), error);
}

bool database_print(sqlite3_stmt *statement, struct printer *printer, struct error *error) {
    return statement && finish(statement, print_result(printer, statement, NULL), error);
}

bool database_read(sqlite3_stmt *statement, struct buffer *value, struct error *error) {
    if (!statement)
        return false;
    int status = sqlite3_step(statement);
    const char *data = status == SQLITE_ROW ? sqlite3_column_blob(statement, 0) : NULL;
    if (data)
        buffer_append(value, (struct bytes){data, (size_t)sqlite3_column_bytes(statement, 0)});
    return finish(statement, status, error);
}

static bool apply_setting(sqlite3 *db, const char *setting, struct error *error) {
    const char *equals = strchr(setting, '=');
    double number;
    if (!equals)
        return error_set(error, "--set takes NAME=VALUE, not '%s'", setting);
    return database_run(
        database_prepare(db, error, "SELECT perfetto_setting(%.*Q, %Q%s)", (int)(equals - setting),
                         setting, equals + 1,
                         bytes_to_real(bytes_of(equals + 1), &number) ? " + 0" : ""),
        error);
}

static bool add_package(sqlite3 *db, const char *package, struct error *error) {
    const char *at = strrchr(package, '@');
    return database_run(
        at && !strpbrk(at, PATH_SEPARATORS)
            ? database_prepare(db, error, "SELECT perfetto_add_modules(%.*Q, %Q)",
                               (int)(at - package), package, at + 1)
            : database_prepare(db, error, "SELECT perfetto_add_modules(%Q)", package),
        error);
}

sqlite3 *database_open(const struct options *options, const char *trace, struct error *error) {
    enum {
        FLAGS = SQLITE_UTF8 | SQLITE_DIRECTONLY
    };
    /* SQLite would otherwise take one lock for every allocation of every thread. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite3_auto_extension((void (*)(void))sqlite3_perfettoext_init);
    sqlite3 *db = NULL;
    int status = sqlite3_open(":memory:", &db);
    sqlite3_reset_auto_extension();
    interruptible = db;
    bool ok =
        database_check(db, status, error) &&
        database_check(
            db, sqlite3_create_function(db, "readfile", 1, FLAGS, NULL, readfile, NULL, NULL),
            error) &&
        database_check(
            db, sqlite3_create_function(db, "writefile", 2, FLAGS, NULL, writefile, NULL, NULL),
            error);
    VEC_FOR_EACH (&options->given[OPTION_SETTING], setting)
        ok = ok && apply_setting(db, *setting, error);
    VEC_FOR_EACH (&options->given[OPTION_PACKAGE], package)
        ok = ok && add_package(db, *package, error);
    if (ok && trace)
        ok = database_run(database_prepare(db, error, "SELECT perfetto_load(%Q)",
                                           strcmp(trace, "-") ? trace : "/dev/stdin"),
                          error);
    if (ok)
        return db;
    database_close(db);
    return NULL;
}

void database_close(sqlite3 *db) {
    interruptible = NULL;
    sqlite3_close(db);
}

void database_interrupt(void) {
    sqlite3 *db = interruptible;
    if (db)
        sqlite3_interrupt(db);
}

/* trace_processor prints nothing for a call that is made only for its effect. */
static bool is_silent(const word_list *names) {
    static const char *const patterns[] = {"suppress_query_output",   "import(%)",
                                           "run_metric(%)",           "create_function(%)",
                                           "create_view_function(%)", "experimental_memoize(%)"};
    for (size_t i = 0; names->count == 1 && i < ARRAY_COUNT(patterns); i++)
        if (!sqlite3_strlike(patterns[i], names->items[0], 0))
            return true;
    return false;
}

/* False, with no error, if there is no such result. */
static bool print_numbered_result(sqlite3 *db, int number, struct printer *printer,
                                  struct error *error) {
    sqlite3_stmt *statement = database_prepare(
        db, error, "SELECT name FROM perfetto_results WHERE result = %d ORDER BY position", number);
    word_list names = {0};
    int status = SQLITE_OK;
    while (statement && (status = sqlite3_step(statement)) == SQLITE_ROW) {
        char *name = bytes_copy(bytes_of((const char *)sqlite3_column_text(statement, 0)));
        if (name && !VEC_PUSH(&names, name))
            mem_free(name);
    }
    bool ok = statement && finish(statement, status, error) && names.count;
    if (ok && !is_silent(&names)) {
        statement = database_prepare(db, error, "SELECT * FROM perfetto_result_%d", number);
        bool is_named = (size_t)sqlite3_column_count(statement) == names.count;
        ok = statement &&
             finish(statement, print_result(printer, statement, is_named ? names.items : NULL),
                    error);
    }
    VEC_FOR_EACH (&names, name)
        mem_free((void *)*name);
    VEC_FREE(&names);
    return ok;
}

bool database_run_script(sqlite3 *db, struct bytes script, struct printer *printer,
                         struct error *error) {
    unsigned failures = mem_failures();
    sqlite3_stmt *statement = database_prepare(db, error, "SELECT perfetto_exec(?)");
    if (statement)
        sqlite3_bind_blob64(statement, 1, script.data, script.size, SQLITE_STATIC);
    database_run(statement, error);
    struct error later = {0};
    for (int number = 1; error->code != ERROR_INTERRUPTED && !printer->output.is_broken &&
                         print_numbered_result(db, number, printer, &later);)
        number++;
    if (!error->code)
        *error = later;
    output_flush(&printer->output);
    return error_check_memory(error, failures);
}
