#include "ext/session.h"

#include "base/os.h"
#include "ext/attach/attachment.h"
#include "ext/bindings.h"
#include "ext/library/routine.h"

enum {
    POLL_INTERVAL_NS = 10 * 1000 * 1000
};

static pthread_mutex_t sessions_lock = PTHREAD_MUTEX_INITIALIZER;
static struct session *sessions;

/* SQLite 3.40 has no sqlite3_is_interrupted, but it refuses to start a statement. */
static bool is_interrupted(void *context) {
    struct session *session = context;
    int64_t now = os_coarse_monotonic_ns();
    if (now < session->next_poll_ns)
        return false;
    if (sqlite3_exec(session->host.db, "SELECT 1", NULL, NULL, NULL) == SQLITE_INTERRUPT)
        return true;
    session->next_poll_ns = now + POLL_INTERVAL_NS;
    return false;
}

static struct trace *find_trace(struct host *host, const char *schema, struct error *error) {
    return attached_trace_or_stand_in(session_of_host(host), schema, error);
}

static struct trace *find_trace_in_slot(struct host *host, int64_t slot) {
    return attached_trace_in_slot(session_of_host(host), slot);
}

struct session *session_create(sqlite3 *db) {
    struct session *session = mem_zalloc(1, sizeof *session);
    if (!session)
        return NULL;
    session->host = (struct host){db, {is_interrupted, session}, find_trace, find_trace_in_slot};
    session->references = 1;
    session->owner = session;
    session->generation = 1;
    pthread_mutex_lock(&sessions_lock);
    session->next = sessions;
    sessions = session;
    pthread_mutex_unlock(&sessions_lock);
    return session;
}

struct session *session_retain(struct session *session) {
    session->references++;
    return session;
}

void user_library_free(struct user_library *library) {
    VEC_FREE(&library->folders);
    VEC_FREE(&library->modules);
    definition_list_free(&library->objects);
    arena_free(&library->arena);
}

void session_release(void *pointer) {
    struct session *session = pointer;
    if (--session->references)
        return;
    pthread_mutex_lock(&sessions_lock);
    struct session **link = &sessions;
    while (*link != session)
        link = &(*link)->next;
    *link = session->next;
    pthread_mutex_unlock(&sessions_lock);

    routine_drop_idle(session);
    VEC_FREE(&session->idle_runners);
    bindings_free(session);
    attachments_forget(session);
    definition_list_free(&session->script_objects);
    user_library_free(&session->user);
    trace_release(session->only_trace);
    mem_free(session);
}

struct session *session_of_connection(sqlite3 *db) {
    pthread_mutex_lock(&sessions_lock);
    struct session *session = sessions;
    while (session && session->host.db != db)
        session = session->next;
    pthread_mutex_unlock(&sessions_lock);
    return session;
}

bool session_enter(struct session *session, const char *name, struct error *error) {
    if (session->owner->depth == SESSION_MAX_DEPTH)
        return error_set(error, "calls nest more than %d deep; does %s refer to itself?",
                         SESSION_MAX_DEPTH, name);
    session->owner->depth++;
    return true;
}

void session_leave(struct session *session) {
    session->owner->depth--;
}

bool session_check_direct(struct session *session, const char *name, struct error *error) {
    session->is_altered = true;
    if (session->is_locked)
        return error_set(error, "%s cannot be used: this connection is locked", name);
    return (!session_is_private(session) && !session->routines_running) ||
           error_set(error, "%s cannot be used inside a function, a view or a module", name);
}

/* Any change of a connection's flags expires its statements. */
void session_expire_statements(struct session *session) {
    int allowed = 0;
    sqlite3_db_config(session->host.db, SQLITE_DBCONFIG_DQS_DDL, -1, &allowed);
    sqlite3_db_config(session->host.db, SQLITE_DBCONFIG_DQS_DDL, !allowed, NULL);
    sqlite3_db_config(session->host.db, SQLITE_DBCONFIG_DQS_DDL, allowed, NULL);
}
