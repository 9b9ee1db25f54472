/* Prints how many slices a trace has, from a program that links SQLite and perfetto_ext in.
 * docs/installing.md has the command that builds it. */
#include <stdio.h>

#include "perfetto_ext.h"

/* Prints the first value of the result, if `prints`. */
static int run(sqlite3 *db, const char *sql, const char *argument, int prints) {
    sqlite3_stmt *statement;
    int status = sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
    if (status == SQLITE_OK && argument)
        status = sqlite3_bind_text(statement, 1, argument, -1, SQLITE_STATIC);
    if (status == SQLITE_OK && sqlite3_step(statement) == SQLITE_ROW && prints)
        printf("%s\n", sqlite3_column_text(statement, 0));
    return status == SQLITE_OK ? sqlite3_finalize(statement) : status;
}

int main(int count, char **words) {
    if (count != 2) {
        (void)fprintf(stderr, "usage: count_slices TRACE\n");
        return 2;
    }
    sqlite3 *db;
    char *message = NULL;
    int failed = sqlite3_open(":memory:", &db) || perfetto_ext_init(db, &message) ||
                 run(db, "SELECT perfetto_load(?)", words[1], 0) ||
                 run(db, "SELECT count(*) FROM slice", NULL, 1);
    if (failed)
        (void)fprintf(stderr, "%s\n", message ? message : sqlite3_errmsg(db));
    sqlite3_free(message);
    sqlite3_close(db);
    return failed;
}
