/* Connections of the extension's own. Library SQL runs on one that sees a single trace, so that no
 * table of the user's can change its answer. Each serves one statement: creating the views that a
 * second one needs would abort the first. */
#ifndef EXT_ROUTINES_PRIVATE_DB_H
#define EXT_ROUTINES_PRIVATE_DB_H

#include "ext/session/session.h"

/* The definition's query, on a new connection that sees `trace`, which may be NULL. It stops when
 * `caller` is interrupted. NULL sets `error`. */
MUST_CHECK sqlite3_stmt *private_db_prepare(struct session *caller, struct trace *trace,
                                            struct definition *definition, struct error *error);

/* Finalizes such a statement and closes its connection. */
void private_db_finish(sqlite3_stmt *statement);

#endif
