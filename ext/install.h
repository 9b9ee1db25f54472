/* Registers every function, table and module on a connection. */
#ifndef EXT_INSTALL_H
#define EXT_INSTALL_H

#include "ext/session.h"

/* The connection's session, which the connection owns; or NULL with `error` set. A second call
 * returns the same one. */
struct session *install(sqlite3 *db, struct error *error);

/* Registers the objects of the user's modules, which `session->owner` holds. */
MUST_CHECK bool install_user_modules(struct session *session, struct error *error);

#endif
