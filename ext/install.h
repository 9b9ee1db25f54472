/* Puts a session together, and registers every function, table and module on its connection. */
#ifndef EXT_INSTALL_H
#define EXT_INSTALL_H

#include "ext/session/session.h"

/* The connection's session, which the connection owns; or NULL with `error` set. A second call
 * returns the same one. With an `owner`, the connection is a private one of that session's. */
struct session *install(sqlite3 *db, struct session *owner, struct error *error);

#endif
