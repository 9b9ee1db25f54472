/* What SQL functions may ask of the connection that runs them, and how values and errors cross
 * to SQLite. That connection is the user's, or a private one that computes the library. */
#ifndef FUNCTIONS_HOST_H
#define FUNCTIONS_HOST_H

#include <sqlite3ext.h>

#include "store/trace.h"

SQLITE_EXTENSION_INIT3

/* SQL sees an arg set id as slot << ARG_SET_SLOT_SHIFT | its id in the trace. */
enum {
    ARG_SET_SLOT_SHIFT = 32
};

/* A hidden column of our tables that keep their rows. In SQL it is NULL. For C it is a pointer to a
 * struct stored_table, if the table's cells are just what SQL sees. */
#define STORED_TABLE_COLUMN "__fold"
#define STORED_TABLE_POINTER "perfetto_ext stored table"

/* Both are borrowed while the statement stays on that row. The trace may be NULL. */
struct stored_table {
    struct table *table;
    struct trace *trace;
};

/* How the error begins when a function is given no trace's name, and needs one. */
#define SEVERAL_TRACES "the statement reads several traces"

struct host {
    sqlite3 *db;
    struct interrupt interrupt;
    /* The trace attached as `schema`, or for NULL the one that the calling statement reads. It is
     * borrowed for the length of the call. NULL sets `error`. */
    struct trace *(*trace)(struct host *host, const char *schema, struct error *error);
    /* The same for a function's call. With `wants_name`, a NULL *name becomes the trace's. */
    struct trace *(*trace_of_call)(struct host *host, sqlite3_context *context, const char **name,
                                   bool wants_name, struct error *error);
    /* The trace that an arg set id's slot means to that call, or NULL. */
    struct trace *(*trace_in_slot)(struct host *host, sqlite3_context *context, int64_t slot);
    /* Brackets work that runs SQL, and so may come back to itself. False, naming `name`, if that
     * has gone too deep for the thread's stack. */
    bool (*enter)(struct host *host, const char *name, struct error *error);
    void (*leave)(struct host *host);
    /* Whether the text comes from the user, and not from a view or trigger in some database. */
    bool (*is_users_text)(struct host *host, struct bytes text);
};

/* Text and blobs are borrowed from `value`. */
struct value host_read_value(sqlite3_value *value);
struct value host_read_column(sqlite3_stmt *statement, int column);
/* Any value as text; absent for NULL. */
struct bytes host_read_text(sqlite3_value *value);

/* Text and blobs are copied. */
void host_return_value(sqlite3_context *context, struct value value);
void host_return_error(sqlite3_context *context, const struct error *error);

/* Puts the error where SQLite looks for a virtual table's, and returns its result code. */
int host_report_error(char **message, const struct error *error);

/* Takes over the connection's error if `status` is one. True for OK, ROW and DONE. */
bool host_check(sqlite3 *db, int status, struct error *error);

/* The first statement of `sql`, for sqlite3_finalize; or NULL with `error` set. */
MUST_CHECK sqlite3_stmt *host_prepare(sqlite3 *db, struct bytes sql, struct error *error);

/* Runs statements for their effect. */
bool host_execute(sqlite3 *db, struct error *error, const char *format, ...) PRINTF_LIKE(3, 4);

/* Steps the statement to its end, and adds a row to `table` for each of its rows. */
MUST_CHECK bool host_collect(sqlite3_stmt *statement, struct table *table, struct error *error);

#endif
