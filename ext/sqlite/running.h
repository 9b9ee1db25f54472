/* Which statement is calling. SQLite tells neither a function nor a virtual table, and a host may
 * have any number of statements under way, each paused at a row. */
#ifndef EXT_SQLITE_RUNNING_H
#define EXT_SQLITE_RUNNING_H

#include "functions/host.h"

/* The next statement under way after `previous` (NULL for the first), the newest first. */
sqlite3_stmt *running_next(sqlite3 *db, sqlite3_stmt *previous);

/* Whether a statement under way is certainly being stepped. On SQLite 3.40 any other is paused.
 * Later versions tell only during a statement's first step. */
static inline bool running_is_certain(sqlite3_stmt *statement) {
    return !sqlite3_data_count(statement);
}

/* The statement that called the function. NULL in an aggregate's final call, or if unknown. */
sqlite3_stmt *running_caller(sqlite3_context *context);

/* Marks this run of the statement. The mark goes when it is run again, and a new statement at the
 * same address has none. */
void running_mark(sqlite3_stmt *statement);
bool running_is_marked(sqlite3_stmt *statement);

#endif
