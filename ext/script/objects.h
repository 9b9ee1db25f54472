/* The names that scripts have defined on a connection, and how SQLite comes to know them. Nothing
 * goes anywhere but temp. */
#ifndef EXT_SCRIPT_OBJECTS_H
#define EXT_SCRIPT_OBJECTS_H

#include "ext/session.h"

/* Whether the CREATE may go ahead. What an earlier script defined is replaced without being asked,
 * so that a script can be run again. False with no error if IF NOT EXISTS applies. */
MUST_CHECK bool objects_may_create(struct session *session, const struct statement *statement,
                                   struct error *error);

/* Gives the name to the definition. `in_temp` is the statement that makes its twin in temp, or
 * NULL if it has none. */
MUST_CHECK bool objects_define(struct session *session, struct definition *definition,
                               const char *in_temp, struct error *error);

/* Gives the name to rows that exist already, with no twin in temp. `failures` may be NULL. */
MUST_CHECK bool objects_define_rows(struct session *session, const char *name, struct table *rows,
                                    struct table *failures, struct error *error);

/* Drops whatever has the name, and returns whether something did. */
bool objects_drop(struct session *session, enum family family, const char *name,
                  struct error *error);

/* The same, but it leaves temp alone. */
bool objects_forget(struct session *session, enum family family, const char *name,
                    struct error *error);

MUST_CHECK bool objects_drop_all(struct session *session, struct error *error);

/* Whether temp has a table, view or index of that name. */
bool objects_in_temp(struct session *session, const char *name, struct error *error);

/* False under PRAGMA query_only. */
bool objects_can_use_temp(struct session *session, struct error *error);

#endif
