#include "tests/fuzz/host.h"

#include "base/hash.h"

int sqlite3_perfettoext_init(sqlite3 *db, char **message, const sqlite3_api_routines *api);

sqlite3 *test_connect(void) {
    sqlite3 *db = NULL;
    if (sqlite3_auto_extension((void (*)(void))sqlite3_perfettoext_init) == SQLITE_OK &&
        sqlite3_open_v2(":memory:", &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI, NULL) ==
            SQLITE_OK)
        return db;
    sqlite3_close(db);
    return NULL;
}

/* SQLITE_ROW, unless a value could not be had. */
static int hash_row(sqlite3_stmt *statement, uint64_t *hash) {
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        bool is_null = sqlite3_column_type(statement, i) == SQLITE_NULL;
        const char *text = (const char *)sqlite3_column_text(statement, i);
        if (!text && !is_null)
            return SQLITE_NOMEM;
        *hash = hash_pair(*hash, hash_bytes(bytes_of(text ? text : "NULL")));
    }
    return SQLITE_ROW;
}

bool test_run(sqlite3 *db, const char *sql, struct bytes blob, uint64_t *digest) {
    uint64_t hash = 0;
    int status = SQLITE_DONE;
    while (*sql && status == SQLITE_DONE) {
        sqlite3_stmt *statement = NULL;
        if (sqlite3_prepare_v2(db, sql, -1, &statement, &sql) != SQLITE_OK)
            return false;
        if (!statement)
            continue;
        sqlite3_bind_blob(statement, 1, blob.size ? blob.data : "", (int)blob.size, SQLITE_STATIC);
        do
            status = sqlite3_step(statement);
        while (status == SQLITE_ROW && (status = hash_row(statement, &hash)) == SQLITE_ROW);
        sqlite3_finalize(statement);
    }
    if (digest)
        *digest = hash;
    return status == SQLITE_DONE;
}
