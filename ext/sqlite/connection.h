/* What SQLite has no plain call for, or had none in 3.40, and how it is done instead. The other
 * such detours are beside this file. */
#ifndef EXT_SQLITE_CONNECTION_H
#define EXT_SQLITE_CONNECTION_H

#include "functions/host.h"

/* An empty in-memory database for one thread at a time, for sqlite3_close; or NULL. */
MUST_CHECK sqlite3 *connection_open_private(struct error *error);

/* False if the host has built or configured SQLite without its locks. */
bool connection_allows_threads(void);

struct interrupt_watch {
    sqlite3 *db;
    int64_t next_poll_ns;
};

/* Tells of sqlite3_interrupt on the watch's connection. It borrows the watch. */
struct interrupt connection_interrupt(struct interrupt_watch *watch);

/* Makes the connection's statements stop when `interrupt`, which it borrows, asks. */
void connection_obey(sqlite3 *db, struct interrupt *interrupt);

/* Makes SQLite prepare its statements again, after a name has changed its meaning. */
void connection_expire_statements(sqlite3 *db);

/* The first column of the first row as an integer, or 0. `name` is bound to ?1 unless NULL. */
int64_t connection_ask(sqlite3 *db, const char *sql, const char *name, struct error *error);

/* Whether the schema has a table, view or index of that name. If so, and `sql` is not NULL, the
 * statement that made it is appended there. */
bool connection_find_entry(sqlite3 *db, const char *schema, const char *name, struct buffer *sql,
                           struct error *error);

/* sqlite3_close refuses while a statement is left, and tells nobody that it is being tried. This
 * calls `run` just before it looks, if it has been armed since it last ran. */
struct close_hook {
    void (*run)(void *context);
    void (*release)(void *context); /* called once, when the connection lets go of the hook */
    void *context;
    bool is_armed;
};

bool close_hook_register(sqlite3 *db, struct close_hook *hook, struct error *error);
bool close_hook_arm(sqlite3 *db, struct close_hook *hook, struct error *error);

#endif
