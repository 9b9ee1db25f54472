/* Runs the query of a PerfettoSQL function, view or table. A script's runs on the user's own
 * connection, and any other on a private one. Statements are kept for the next call. */
#ifndef EXT_ROUTINES_ROUTINE_H
#define EXT_ROUTINES_ROUTINE_H

#include "ext/session/session.h"

/* Sets the session's `routines`. */
MUST_CHECK bool routines_create(struct session *session, struct error *error);
void routines_free(struct routines *routines);

/* A scalar function. It sets the result, or `error`. One of the library's or of a user's module
 * takes a trace's name after its own arguments. */
void routine_call(struct session *session, struct definition *function, sqlite3_context *context,
                  int count, sqlite3_value **arguments, struct error *error);

/* Adds the query's rows to `table`. `arguments` has one for each parameter. */
bool routine_collect(struct session *session, struct definition *definition, struct trace *trace,
                     sqlite3_value **arguments, struct table *table, struct error *error);

/* Works out the definition's `shape`. */
MUST_CHECK bool routine_find_shape(struct session *session, struct definition *definition,
                                   struct error *error);

/* Finalizes the statements that are kept, and with them lets go of their traces. */
void routine_drop_idle(struct session *session);

#endif
