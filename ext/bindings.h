/* A connection's SQL functions. SQLite cannot replace a function while a statement runs, so each
 * name is registered once, for any number of arguments, and what it means is looked up here. */
#ifndef EXT_BINDINGS_H
#define EXT_BINDINGS_H

#include "ext/session.h"
#include "functions/function.h"

bool bindings_add_function(struct session *session, const struct function *function,
                           struct error *error);

/* For a scalar function written in PerfettoSQL, which is looked up on its first call. Call it
 * again whenever the name gets another definition, or loses it. */
bool bindings_add_name(struct session *session, const char *name, struct error *error);

void bindings_free(struct session *session);

#endif
