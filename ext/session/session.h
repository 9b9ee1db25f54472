/* What the extension keeps for one SQLite connection: the user's, or a private one that runs
 * library SQL on the user's behalf. Like its connection, it is used by one thread at a time. */
#ifndef EXT_SESSION_SESSION_H
#define EXT_SESSION_SESSION_H

#include "ext/attach/scope.h"

enum {
    /* How deeply functions, views and library tables may call one another, if the stack allows. */
    SESSION_MAX_DEPTH = 256
};

/* What perfetto_setting changes. A zeroed one has the defaults. */
struct settings {
    bool hides_progress, is_locked;
    bool serves_batch;                  /* only a batch sets it, for its workers */
    size_t batch_threads, load_threads; /* 0 for as many as there are cores */
    char *symbol_path, *cache_dir;      /* NULL if not set */
    uint64_t cache_limit;               /* 0 for the default */
};

struct session;

/* What a session needs of the code that puts it together, which depends on everything else. */
struct session_assembler {
    /* The session of a connection of the extension's own; or NULL. With an `owner` it is private.
     */
    struct session *(*install)(sqlite3 *db, struct session *owner, struct error *error);
    void (*forget_traces)(struct session *session);
    void (*dismantle)(struct session *session);
};

struct session {
    struct host host;
    struct session *owner; /* the user's session; itself, unless the connection is private */
    const struct session_assembler *assembler;
    struct settings settings;

    struct names *names;
    struct attachments *attachments;
    struct scope *scope;
    struct sql_functions *functions; /* these two are the assembler's */
    struct routines *routines;
    struct stack_memo *latest_memo; /* see ext/script/stack_memo.h */
};

/* A session with one reference, or NULL. SQLite holds one for each function and module. */
MUST_CHECK struct session *session_create(sqlite3 *db, struct session *owner,
                                          const struct session_assembler *assembler);
struct session *session_retain(struct session *session);
/* Takes void *, to serve as SQLite's destructor. */
void session_release(void *pointer);

/* NULL if the extension has not been loaded into that connection. */
struct session *session_of_connection(sqlite3 *db);

static inline struct session *session_of_host(struct host *host) {
    return (struct session *)host;
}

static inline struct session *session_of_call(sqlite3_context *context) {
    return session_of_host(function_host(context));
}

static inline bool session_is_private(const struct session *session) {
    return session->owner != session;
}

/* Makes the statements of a connection of the extension's own stop when `interrupt` asks. */
void session_obey(struct session *session, struct interrupt interrupt);

/* Registers a module whose methods are given the session. */
bool session_add_module(struct session *session, const char *name, const sqlite3_module *methods,
                        struct error *error);

/* Brackets work that may come back into the extension. False if that has gone too deep. */
MUST_CHECK bool session_enter(struct session *session, const char *name, struct error *error);
void session_leave(struct session *session);

/* For whatever reads a path or runs a script. SQLite keeps those out of views and triggers; this
 * keeps them out of PerfettoSQL functions too, which a view may call. It marks the session as
 * altered. */
MUST_CHECK bool session_check_direct(struct session *session, const char *name,
                                     struct error *error);

/* Whether SQL may have changed more than what scripts define, such as a setting. */
bool session_is_altered(const struct session *session);
void session_mark_altered(struct session *session);

/* False if memory runs out. */
bool settings_copy(struct settings *to, const struct settings *from);

#endif
