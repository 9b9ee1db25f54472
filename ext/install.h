/* Registers every function, table and module on a connection. */
#ifndef EXT_INSTALL_H
#define EXT_INSTALL_H

#include "ext/session.h"

/* The connection's session, which the connection owns; or NULL with `error` set. A second call
 * returns the same one. */
struct session *install(sqlite3 *db, struct error *error);

/* Registers the names of objects of the user's modules, and makes SQLite look them up afresh. */
MUST_CHECK bool install_objects(struct session *session, const definition_list *objects,
                                struct error *error);

#endif
