/* What the extension keeps for one SQLite connection: the user's, or a private one that runs
 * library SQL on the user's behalf. Like its connection, it is used by one thread at a time. */
#ifndef EXT_SESSION_H
#define EXT_SESSION_H

#include "ext/library/definition.h"
#include "functions/host.h"

enum {
    /* How deeply functions, views and library tables may call one another. Each level takes a few
     * kilobytes of the host's stack. */
    SESSION_MAX_DEPTH = 256
};

struct user_module {
    const char *name;
    const char *description;
};

struct module_folder {
    const char *path;
    const char *package;
};

/* What the user has registered with perfetto_add_modules. A zeroed one is empty. */
struct user_library {
    VEC(struct module_folder) folders;
    VEC(struct user_module) modules;
    definition_list objects;
    struct arena arena; /* of the folders' and modules' text */
};

struct session {
    struct host host;
    size_t references;     /* one for each function and module that SQLite holds */
    struct session *next;  /* among all sessions of the process */
    struct session *owner; /* the user's session; itself, unless the connection is private */

    struct trace *only_trace;       /* all that a private connection sees; may be NULL */
    VEC(struct attachment *) slots; /* NULL where free */
    struct attachment *first;       /* NULL until it is looked up */
    uint64_t generation;            /* changes whenever a trace comes or goes */

    /* SQLite is handed a trace's strings without a copy, and keeps them as long as the statement
     * runs. So a trace that is detached or replaced waits here until no cursor is open. */
    struct attachment *retired;
    size_t open_cursors;

    struct user_library user;
    definition_list script_objects;
    unsigned script_runs;
    bool defining; /* the extension itself is changing temp */

    VEC(struct binding *) bindings;
    VEC(struct runner *) idle_runners;
    bool anchored;             /* the idle runners will be finalized when the connection closes */
    unsigned routines_running; /* of a script's functions and views */
    unsigned depth;
    int64_t next_poll_ns;
    bool hides_progress;
    bool serves_batch;
    bool is_locked;
    bool is_altered;      /* SQL may have changed more than the script objects, such as a setting */
    size_t batch_threads; /* 0 for one on each core */
};

void user_library_free(struct user_library *library);

/* A session with one reference, or NULL. */
MUST_CHECK struct session *session_create(sqlite3 *db);
struct session *session_retain(struct session *session);
/* Takes void *, to serve as SQLite's destructor. */
void session_release(void *pointer);

/* NULL if the extension has not been loaded into that connection. */
struct session *session_of_connection(sqlite3 *db);

static inline struct session *session_of_host(struct host *host) {
    return (struct session *)host;
}

static inline bool session_is_private(const struct session *session) {
    return session->owner != session;
}

/* Brackets work that may come back into the extension. False past SESSION_MAX_DEPTH. */
MUST_CHECK bool session_enter(struct session *session, const char *name, struct error *error);
void session_leave(struct session *session);

/* For whatever reads a path or runs a script. SQLite keeps those out of views and triggers; this
 * keeps them out of PerfettoSQL functions too, which a view may call. It sets is_altered. */
MUST_CHECK bool session_check_direct(struct session *session, const char *name,
                                     struct error *error);

/* Makes SQLite prepare its statements again, after a name has changed its meaning. */
void session_expire_statements(struct session *session);

#endif
