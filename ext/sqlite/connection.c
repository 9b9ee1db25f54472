#include "ext/sqlite/connection.h"

#include "base/os.h"
#include "base/units.h"

enum {
    POLL_INTERVAL_MS = 10,
    STEPS_BETWEEN_POLLS = 20000
};

#define CLOSE_HOOK_TABLE "_perfetto_close_hook"

sqlite3 *connection_open_private(struct error *error) {
    sqlite3 *db = NULL;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    int status = sqlite3_open_v2(":memory:", &db, flags, NULL);
    if (host_check(db, status, error))
        return db;
    sqlite3_close(db);
    return NULL;
}

/* Without them, no connection has a mutex. */
bool connection_allows_threads(void) {
    sqlite3 *db = NULL;
    bool allows = sqlite3_open_v2(":memory:", &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_FULLMUTEX,
                                  NULL) == SQLITE_OK &&
                  sqlite3_db_mutex(db);
    sqlite3_close(db);
    return allows;
}

/* SQLite 3.40 has no sqlite3_is_interrupted, but it refuses to start a statement. */
static bool is_interrupted(void *context) {
    struct interrupt_watch *watch = context;
    int64_t now = os_coarse_monotonic_ns();
    if (now < watch->next_poll_ns)
        return false;
    if (sqlite3_exec(watch->db, "SELECT 1", NULL, NULL, NULL) == SQLITE_INTERRUPT)
        return true;
    watch->next_poll_ns = now + POLL_INTERVAL_MS * NS_PER_MS;
    return false;
}

struct interrupt connection_interrupt(struct interrupt_watch *watch) {
    return (struct interrupt){is_interrupted, watch};
}

static int on_progress(void *context) {
    const struct interrupt *interrupt = context;
    return interrupt->requested(interrupt->context);
}

void connection_obey(sqlite3 *db, struct interrupt *interrupt) {
    /* better-sqlite3 builds SQLite without it, and has no way to interrupt either. */
    if (sqlite3_api->progress_handler)
        sqlite3_progress_handler(db, STEPS_BETWEEN_POLLS, on_progress, interrupt);
}

/* Any change of a connection's flags expires its statements. */
void connection_expire_statements(sqlite3 *db) {
    int allowed = 0;
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DDL, -1, &allowed);
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DDL, !allowed, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DDL, allowed, NULL);
}

/* The statement on its first row, or NULL if it has none. */
static sqlite3_stmt *first_row(sqlite3 *db, struct bytes sql, const char *name,
                               struct error *error) {
    sqlite3_stmt *query = host_prepare(db, sql, error);
    if (!query)
        return NULL;
    if (name)
        sqlite3_bind_text(query, 1, name, -1, SQLITE_STATIC);
    int status = sqlite3_step(query);
    if (status == SQLITE_ROW)
        return query;
    host_check(db, status, error);
    sqlite3_finalize(query);
    return NULL;
}

int64_t connection_ask(sqlite3 *db, const char *sql, const char *name, struct error *error) {
    sqlite3_stmt *query = first_row(db, bytes_of(sql), name, error);
    int64_t answer = query ? sqlite3_column_int64(query, 0) : 0;
    sqlite3_finalize(query);
    return answer;
}

bool connection_find_entry(sqlite3 *db, const char *schema, const char *name, struct buffer *sql,
                           struct error *error) {
    struct buffer text = {0};
    buffer_append_text(&text, "SELECT sql FROM ");
    buffer_append_quoted(&text, bytes_of(schema), '"');
    buffer_append_text(&text,
                       ".sqlite_schema WHERE name = ?1 COLLATE NOCASE AND type != 'trigger'");
    sqlite3_stmt *query = first_row(db, buffer_bytes(&text), name, error);
    if (query && sql)
        buffer_append(sql, host_read_text(sqlite3_column_value(query, 0)));
    sqlite3_finalize(query);
    buffer_free(&text);
    return query != NULL;
}

/* Before it looks for statements, sqlite3_close disconnects every virtual table. */
struct hook_table {
    sqlite3_vtab base;
    struct close_hook *hook;
};

static int hook_connect(sqlite3 *db, void *hook, int count, const char *const *arguments,
                        sqlite3_vtab **result, char **message) {
    (void)count;
    (void)arguments;
    (void)message;
    int status = sqlite3_declare_vtab(db, "CREATE TABLE x(unused)");
    struct hook_table *table = status == SQLITE_OK ? mem_zalloc(1, sizeof *table) : NULL;
    if (!table)
        return SQLITE_NOMEM;
    table->hook = hook;
    table->hook->is_armed = true;
    *result = &table->base;
    return SQLITE_OK;
}

static int hook_disconnect(sqlite3_vtab *base) {
    struct close_hook *hook = ((struct hook_table *)base)->hook;
    hook->is_armed = false;
    hook->run(hook->context);
    mem_free(base);
    return SQLITE_OK;
}

static int hook_best_index(sqlite3_vtab *base, sqlite3_index_info *info) {
    (void)base;
    (void)info;
    return SQLITE_OK;
}

static int hook_open(sqlite3_vtab *base, sqlite3_vtab_cursor **cursor) {
    (void)base;
    (void)cursor;
    return SQLITE_ERROR;
}

static void hook_release(void *pointer) {
    const struct close_hook *hook = pointer;
    hook->release(hook->context);
}

bool close_hook_register(sqlite3 *db, struct close_hook *hook, struct error *error) {
    static const sqlite3_module methods = {.xConnect = hook_connect,
                                           .xBestIndex = hook_best_index,
                                           .xDisconnect = hook_disconnect,
                                           .xOpen = hook_open};
    return host_check(
        db, sqlite3_create_module_v2(db, CLOSE_HOOK_TABLE, &methods, hook, hook_release), error);
}

bool close_hook_arm(sqlite3 *db, struct close_hook *hook, struct error *error) {
    if (!hook->is_armed)
        sqlite3_finalize(host_prepare(db, BYTES("SELECT 1 FROM " CLOSE_HOOK_TABLE), error));
    return !error->code;
}
