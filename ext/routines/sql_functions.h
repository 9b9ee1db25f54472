/* A connection's SQL functions. SQLite cannot replace a function while a statement runs, so each
 * name is registered once, for any number of arguments, and what it means is looked up here.
 *
 * The host's functions are left alone. Where it has one of the same name, ours is registered under
 * an alias, which PerfettoSQL calls in its place.
 */
#ifndef EXT_ROUTINES_SQL_FUNCTIONS_H
#define EXT_ROUTINES_SQL_FUNCTIONS_H

#include "ext/session/session.h"

/* Sets the session's `functions`, and registers all that are built in. */
MUST_CHECK bool sql_functions_create(struct session *session, struct error *error);
void sql_functions_free(struct sql_functions *functions);

/* For a scalar function written in PerfettoSQL, which is looked up on its first call. Call it
 * again whenever the name gets another definition, or loses it. */
bool sql_functions_add(struct session *session, const char *name, enum origin origin,
                       struct error *error);

#endif
