#include "ext/sqlite/running.h"

sqlite3_stmt *running_next(sqlite3 *db, sqlite3_stmt *previous) {
    do
        previous = sqlite3_next_stmt(db, previous);
    while (previous && !sqlite3_stmt_busy(previous));
    return previous;
}

/* A context's fourth word is its statement, from 3.40 to 3.53 at least. That is private to SQLite,
 * so the word is believed only once it has been found among the statements under way. */
sqlite3_stmt *running_caller(sqlite3_context *context) {
    enum {
        STATEMENT_WORD = 3
    };
    static atomic_bool is_confirmed;
    void *words[STATEMENT_WORD + 1];
    memcpy(words, context, sizeof words);
    sqlite3 *db = sqlite3_context_db_handle(context);
    for (sqlite3_stmt *at = NULL; !is_confirmed && (at = running_next(db, at));)
        if (at == words[STATEMENT_WORD])
            is_confirmed = true;
    return is_confirmed ? words[STATEMENT_WORD] : NULL;
}

/* Each run counts itself as it starts, so no other statement under way has a count of 0. */
void running_mark(sqlite3_stmt *statement) {
    sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_RUN, true);
}

bool running_is_marked(sqlite3_stmt *statement) {
    return !sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_RUN, false);
}
