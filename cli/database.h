/* The command's connection, with the extension and perhaps a trace. A function that gives false or
 * NULL has set `error`. */
#ifndef CLI_DATABASE_H
#define CLI_DATABASE_H

#include "cli/options.h"

/* Applies the options for loading, and loads `trace` unless it is NULL. For database_close. */
MUST_CHECK sqlite3 *database_open(const struct options *options, const char *trace,
                                  struct error *error);
void database_close(sqlite3 *db);

/* Stops what the open connection is running, if anything. A signal's handler may call it. */
void database_interrupt(void);

/* Takes over the connection's error if `status` is one. */
bool database_check(sqlite3 *db, int status, struct error *error);

/* `format` is for sqlite3_mprintf, which quotes with %Q. For sqlite3_finalize. */
MUST_CHECK sqlite3_stmt *database_prepare(sqlite3 *db, struct error *error, const char *format,
                                          ...);

/* Each runs such a statement, which may be NULL, and finalizes it. */
bool database_run(sqlite3_stmt *statement, struct error *error);
bool database_print(sqlite3_stmt *statement, struct printer *printer, struct error *error);
/* Appends the first value, if there is one. */
bool database_read(sqlite3_stmt *statement, struct buffer *value, struct error *error);

/* Runs PerfettoSQL, and prints each result: those before an error too. */
bool database_run_script(sqlite3 *db, struct bytes script, struct printer *printer,
                         struct error *error);

/* "-" is stdin for reading. */
MUST_CHECK bool read_file(const char *path, struct buffer *to, struct error *error);
MUST_CHECK bool write_file(const char *path, struct bytes bytes, struct error *error);

#endif
