/* The extension calls SQLite through a table that its host hands over. A host that cannot load
 * extensions has no such table, so this makes one of the functions that are linked in. */
#include "bindings/c/perfetto_ext.h"

#define SQLITE_CORE
#include <sqlite3ext.h>

int sqlite3_perfettoext_init(sqlite3 *db, char **message, const sqlite3_api_routines *api);

int perfetto_ext_init(sqlite3 *db, char **message) {
    static const sqlite3_api_routines linked = {
        .libversion = sqlite3_libversion,
#include "linked_sqlite.h"
    };
    return sqlite3_perfettoext_init(db, message, &linked);
}
