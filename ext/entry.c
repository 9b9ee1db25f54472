/* What SQLite calls when the extension is loaded. Nothing else is exported. */
#include "base/os.h"
#include "ext/install.h"
#include "ext/load/vfs.h"
#include "ext/sqlite/process_lock.h"
#include "ext/version.h"
#include "functions/function.h"

enum {
    OLDEST_SQLITE = 3040000
};

#define EXPORTED __attribute__((visibility("default")))
EXPORTED int sqlite3_perfettoext_init(sqlite3 *db, char **message, const sqlite3_api_routines *api);
EXPORTED int sqlite3_extension_init(sqlite3 *db, char **message, const sqlite3_api_routines *api);

/* Every call into SQLite goes through one global table, so it can only ever be one SQLite's. */
static bool adopt(const sqlite3_api_routines *api) {
    process_lock();
    if (!sqlite3_api)
        sqlite3_api = api;
    process_unlock();
    return sqlite3_api == api;
}

int sqlite3_perfettoext_init(sqlite3 *db, char **message, const sqlite3_api_routines *api) {
    struct error error = {0};
    os_stay_loaded(); /* the VFS and the handlers of forks outlive the connection */
    if (api->libversion_number() < OLDEST_SQLITE)
        error_set(&error, "it needs SQLite 3.40 or later, not %s", api->libversion());
    else if (!adopt(api))
        error_set(&error, "another copy of SQLite in this process has loaded it; load a copy of "
                          "the file under another name");
    else if (vfs_register() != SQLITE_OK)
        error_set(&error, "it needs an SQLite built without SQLITE_OMIT_DESERIALIZE");
    else if (install(db, NULL, &error))
        return SQLITE_OK;
    if (message)
        *message = api->mprintf("perfetto_ext: %s", error.message);
    return SQLITE_ERROR;
}

int sqlite3_extension_init(sqlite3 *db, char **message, const sqlite3_api_routines *api) {
    return sqlite3_perfettoext_init(db, message, api);
}

static void perfetto_version(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    (void)arguments;
    sqlite3_result_text(context, PERFETTO_EXT_VERSION, -1, SQLITE_STATIC);
}

DEFINE_FUNCTION(perfetto_version, .description = "The version of perfetto_ext.",
                .returns = "STRING", .call = perfetto_version);
