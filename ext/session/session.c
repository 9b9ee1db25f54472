#include "ext/session/session.h"

#include "base/os.h"
#include "ext/sqlite/connection.h"
#include "ext/sqlite/process_lock.h"
#include "ext/sqlite/running.h"

enum {
    /* Asking for the stack's size is slow, so calls may take this much of it unasked. */
    STACK_TAKEN_FREELY = 48 * 1024,
    /* What the innermost call may still need, for SQLite to compile a statement. */
    STACK_RESERVE = 64 * 1024
};

struct whole_session {
    struct session session;
    size_t references;
    struct whole_session *next; /* among all of the process */
    struct interrupt_watch watch;
    bool is_altered;

    unsigned depth;
    uintptr_t stack_top;   /* at the outermost call */
    uintptr_t stack_floor; /* 0 until it has been asked for */
};

static struct whole_session *sessions;

static struct whole_session *whole(const struct session *session) {
    return (struct whole_session *)session;
}

bool session_enter(struct session *session, const char *name, struct error *error) {
    struct whole_session *owner = whole(session->owner);
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (!owner->depth) {
        owner->stack_top = here;
        owner->stack_floor = 0;
    } else if (!owner->stack_floor && owner->stack_top - here > STACK_TAKEN_FREELY) {
        owner->stack_floor = max_size(os_stack_floor(here), 1);
    }
    if (owner->depth == SESSION_MAX_DEPTH)
        return error_set(error, "calls nest more than %d deep; does %s refer to itself?",
                         SESSION_MAX_DEPTH, name);
    if (here - owner->stack_floor < STACK_RESERVE)
        return error_set(error,
                         "calls nest %u deep, which is all that this thread's stack holds; does %s "
                         "refer to itself?",
                         owner->depth, name);
    owner->depth++;
    return true;
}

void session_leave(struct session *session) {
    whole(session->owner)->depth--;
}

static bool enter(struct host *host, const char *name, struct error *error) {
    return session_enter(session_of_host(host), name, error);
}

static void leave(struct host *host) {
    session_leave(session_of_host(host));
}

static struct trace *find_trace(struct host *host, const char *schema, struct error *error) {
    return scope_trace_of_call(session_of_host(host)->scope, NULL, &schema, false, error);
}

static struct trace *trace_of_call(struct host *host, sqlite3_context *context, const char **name,
                                   bool wants_name, struct error *error) {
    return scope_trace_of_call(session_of_host(host)->scope, context, name, wants_name, error);
}

static struct trace *trace_in_slot(struct host *host, sqlite3_context *context, int64_t slot) {
    return scope_trace_in_slot(session_of_host(host)->scope, context, slot);
}

/* It is if a statement under way has it as a literal or a parameter, or something in temp has. */
static bool is_users_text(struct host *host, struct bytes text) {
    struct buffer literal = {0};
    buffer_append_quoted(&literal, text, '\'');
    bool found = session_is_private(session_of_host(host));
    for (sqlite3_stmt *at = NULL; !found && (at = running_next(host->db, at));) {
        char *sql = sqlite3_expanded_sql(at);
        found = sql && strstr(sql, buffer_text(&literal));
        sqlite3_free(sql);
    }
    struct error ignored = {0};
    found =
        found || connection_ask(host->db, "SELECT 1 FROM temp.sqlite_schema WHERE instr(sql, ?1)",
                                buffer_text(&literal), &ignored);
    buffer_free(&literal);
    return found;
}

static void forget_traces(void *context) {
    struct session *session = context;
    session->assembler->forget_traces(session);
}

struct session *session_create(sqlite3 *db, struct session *owner,
                               const struct session_assembler *assembler) {
    struct whole_session *made = mem_zalloc(1, sizeof *made);
    if (!made)
        return NULL;
    struct session *session = &made->session;
    made->references = 1;
    made->watch.db = db;
    session->host = (struct host){db,
                                  connection_interrupt(&made->watch),
                                  find_trace,
                                  trace_of_call,
                                  trace_in_slot,
                                  enter,
                                  leave,
                                  is_users_text};
    session->owner = owner ? owner : session;
    session->assembler = assembler;
    process_lock();
    made->next = sessions;
    sessions = made;
    process_unlock();
    if ((session->names = names_create(owner ? owner->names : NULL)) &&
        (session->attachments = attachments_create(db, forget_traces, session)) &&
        (session->scope = scope_create(db, session->attachments, session->names)))
        return session;
    session_release(session);
    return NULL;
}

struct session *session_retain(struct session *session) {
    whole(session)->references++;
    return session;
}

void session_release(void *pointer) {
    struct whole_session *ended = pointer;
    struct session *session = pointer;
    if (--ended->references)
        return;
    process_lock();
    struct whole_session **link = &sessions;
    while (*link != ended)
        link = &(*link)->next;
    *link = ended->next;
    process_unlock();

    session->assembler->dismantle(session);
    scope_free(session->scope);
    attachments_free(session->attachments);
    names_free(session->names);
    mem_free(session->settings.symbol_path);
    mem_free(session->settings.cache_dir);
    mem_free(ended);
}

struct session *session_of_connection(sqlite3 *db) {
    process_lock();
    struct whole_session *found = sessions;
    while (found && found->session.host.db != db)
        found = found->next;
    process_unlock();
    return found ? &found->session : NULL;
}

void session_obey(struct session *session, struct interrupt interrupt) {
    session->host.interrupt = interrupt;
    connection_obey(session->host.db, &session->host.interrupt);
}

bool session_add_module(struct session *session, const char *name, const sqlite3_module *methods,
                        struct error *error) {
    sqlite3 *db = session->host.db;
    return host_check(
        db, sqlite3_create_module_v2(db, name, methods, session_retain(session), session_release),
        error);
}

bool session_check_direct(struct session *session, const char *name, struct error *error) {
    session_mark_altered(session);
    if (session->settings.is_locked)
        return error_set(error, "%s cannot be used: this connection is locked", name);
    return (!session_is_private(session) && !scope_is_in_call(session->scope)) ||
           error_set(error, "%s cannot be used inside a function, a view or a module", name);
}

bool session_is_altered(const struct session *session) {
    return whole(session)->is_altered;
}

void session_mark_altered(struct session *session) {
    whole(session)->is_altered = true;
}

static char *copy_text(const char *text) {
    return text ? bytes_copy(bytes_of(text)) : NULL;
}

bool settings_copy(struct settings *to, const struct settings *from) {
    unsigned failures = mem_failures();
    *to = *from;
    to->symbol_path = copy_text(from->symbol_path);
    to->cache_dir = copy_text(from->cache_dir);
    return mem_failures() == failures;
}
