#include "functions/host.h"

SQLITE_EXTENSION_INIT1

/* SQLite gives NULL for an empty blob, and for text that it had no memory to convert. */
static struct value bytes_value(enum value_type type, const void *data, int size) {
    if (!data && (type == VALUE_TEXT || size))
        mem_note_failure();
    return (struct value){.type = type,
                          .bytes = data ? (struct bytes){data, (size_t)size} : BYTES("")};
}

struct bytes host_read_text(sqlite3_value *value) {
    if (!value || sqlite3_value_type(value) == SQLITE_NULL)
        return NO_BYTES;
    const unsigned char *text = sqlite3_value_text(value);
    return bytes_value(VALUE_TEXT, text, sqlite3_value_bytes(value)).bytes;
}

struct value host_read_value(sqlite3_value *value) {
    switch (value ? sqlite3_value_type(value) : SQLITE_NULL) {
    case SQLITE_INTEGER:
        return value_int(sqlite3_value_int64(value));
    case SQLITE_FLOAT:
        return value_real(sqlite3_value_double(value));
    case SQLITE_TEXT:
        return value_text(host_read_text(value));
    case SQLITE_BLOB: {
        const void *blob = sqlite3_value_blob(value);
        return bytes_value(VALUE_BLOB, blob, sqlite3_value_bytes(value));
    }
    default:
        return NULL_VALUE;
    }
}

/* The value is "unprotected", which is safe here: the connection is in use on this thread alone. */
struct value host_read_column(sqlite3_stmt *statement, int column) {
    return host_read_value(sqlite3_column_value(statement, column));
}

void host_return_value(sqlite3_context *context, struct value value) {
    if (value.type == VALUE_INT)
        sqlite3_result_int64(context, value.integer);
    else if (value.type == VALUE_REAL)
        sqlite3_result_double(context, value.real);
    else if (value.type == VALUE_TEXT)
        sqlite3_result_text64(context, value.bytes.data, value.bytes.size, SQLITE_TRANSIENT,
                              SQLITE_UTF8);
    else if (value.type == VALUE_BLOB)
        sqlite3_result_blob64(context, value.bytes.data ? value.bytes.data : "", value.bytes.size,
                              SQLITE_TRANSIENT);
    else
        sqlite3_result_null(context);
}

/* Running out of memory is a plain error: SQLITE_NOMEM would lose the message, and may roll back
 * the user's transaction. */
static int result_code(const struct error *error) {
    return error->code == ERROR_INTERRUPTED ? SQLITE_INTERRUPT : SQLITE_ERROR;
}

void host_return_error(sqlite3_context *context, const struct error *error) {
    sqlite3_result_error(context, error->message, -1);
    sqlite3_result_error_code(context, result_code(error));
}

int host_report_error(char **message, const struct error *error) {
    sqlite3_free(*message);
    *message = sqlite3_mprintf("%s", error->message);
    return result_code(error);
}

bool host_check(sqlite3 *db, int status, struct error *error) {
    switch (status & 0xff) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
        return true;
    case SQLITE_INTERRUPT:
        return error_set_interrupted(error);
    case SQLITE_NOMEM:
        return error_set_memory(error);
    default:
        return error_set(error, "%s",
                         sqlite3_errcode(db) ? sqlite3_errmsg(db) : sqlite3_errstr(status));
    }
}

sqlite3_stmt *host_prepare(sqlite3 *db, struct bytes sql, struct error *error) {
    sqlite3_stmt *statement = NULL;
    int size = (int)min_size(sql.size, INT32_MAX);
    if (host_check(db, sqlite3_prepare_v2(db, size ? sql.data : "", size, &statement, NULL),
                   error) &&
        !statement)
        error_set(error, "there is no statement to run");
    return statement;
}

bool host_execute(sqlite3 *db, struct error *error, const char *format, ...) {
    unsigned failures = mem_failures();
    struct buffer sql = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&sql, format, arguments);
    va_end(arguments);
    bool done = mem_failures() == failures
                    ? host_check(db, sqlite3_exec(db, buffer_text(&sql), NULL, NULL, NULL), error)
                    : error_set_memory(error);
    buffer_free(&sql);
    return done;
}

/* As SQLite's own tables do, a typed column converts what it can. Comparisons are then the same
 * whether SQLite or the store makes them. */
static struct value read_for(enum column_type type, sqlite3_value *value) {
    int found = sqlite3_value_type(value);
    if (type == COLUMN_TEXT && (found == SQLITE_INTEGER || found == SQLITE_FLOAT))
        return value_text(host_read_text(value));
    if (type == COLUMN_REAL && found == SQLITE_INTEGER)
        return value_real(sqlite3_value_double(value));
    if (found == SQLITE_TEXT &&
        (type == COLUMN_INT || type == COLUMN_REAL || type == COLUMN_ARG_SET)) {
        sqlite3_value *copy = sqlite3_value_dup(value);
        if (!copy)
            mem_note_failure();
        struct value number = copy && sqlite3_value_numeric_type(copy) != SQLITE_TEXT
                                  ? host_read_value(copy)
                                  : NULL_VALUE;
        sqlite3_value_free(copy);
        if (number.type != VALUE_NULL)
            return number;
    }
    return host_read_value(value);
}

bool host_collect(sqlite3_stmt *statement, struct table *table, struct error *error) {
    unsigned failures = mem_failures();
    size_t count = min_size((size_t)sqlite3_column_count(statement), table->def->column_count);
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW && mem_failures() == failures) {
        row_id row = table_add_row(table);
        for (size_t i = 0; i < count; i++) {
            enum column_type type = table->def->columns[i].type;
            if (type != COLUMN_ID)
                column_set_value(&table->columns[i], row,
                                 read_for(type, sqlite3_column_value(statement, (int)i)));
        }
    }
    host_check(sqlite3_db_handle(statement), status, error);
    sqlite3_reset(statement);
    return error_check_memory(error, failures);
}
