/* perfetto_ext as a static library, for a program that links SQLite 3.40 or later in. */
#ifndef PERFETTO_EXT_H
#define PERFETTO_EXT_H

#include <sqlite3.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Gives a connection every table and function. It works with SQLITE_OMIT_LOAD_EXTENSION too.
 *
 * Returns SQLITE_OK, or SQLITE_ERROR and sets *message to a text for sqlite3_free. `message` may be
 * NULL. */
int perfetto_ext_init(sqlite3 *db, char **message);

#ifdef __cplusplus
}
#endif

#endif
