#include "ext/library/private_db.h"

#include "ext/install.h"
#include "ext/library/library.h"

enum {
    STEPS_BETWEEN_POLLS = 20000
};

struct preparation {
    struct session *session;
    definition_list created; /* the views and virtual tables in temp */
    struct error *error;
};

sqlite3 *private_db_open(struct error *error) {
    sqlite3 *db = NULL;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    int status = sqlite3_open_v2(":memory:", &db, flags, NULL);
    if (host_check(db, status, error))
        return db;
    sqlite3_close(db);
    return NULL;
}

static int on_progress(void *context) {
    const struct interrupt *interrupt = context;
    return interrupt->requested(interrupt->context);
}

void private_db_obey(struct session *session, struct interrupt interrupt) {
    session->host.interrupt = interrupt;
    /* better-sqlite3 builds SQLite without it, and has no way to interrupt either. */
    if (sqlite3_api->progress_handler)
        sqlite3_progress_handler(session->host.db, STEPS_BETWEEN_POLLS, on_progress,
                                 &session->host.interrupt);
}

static bool needs_creating(const struct session *session, struct bytes name) {
    struct definition **own =
        definition_list_find(&session->owner->user.objects, FAMILY_RELATION, name);
    const struct embedded_object *object =
        own ? NULL : library_find_embedded(FAMILY_RELATION, name);
    enum object_kind kind = own ? (*own)->statement.kind : object ? object->kind : OBJECT_TABLE;
    return kind == OBJECT_VIEW || kind == OBJECT_VIRTUAL_TABLE;
}

static void create_if_needed(struct preparation *preparation, struct bytes name);

/* Appends the definition's SQL, having created what it names. */
static bool append_body(struct preparation *preparation, const struct definition *definition,
                        struct buffer *sql) {
    struct expansion expansion = {0};
    if (library_expand(preparation->session, definition->statement.body, false, &expansion,
                       preparation->error)) {
        VEC_FOR_EACH (&expansion.tokens, token)
            if (token->kind == TOKEN_WORD && !preparation->error->code)
                create_if_needed(preparation, token->text);
        tokens_render(tokens_of(&expansion.tokens), sql);
    }
    expansion_free(&expansion);
    return !preparation->error->code;
}

/* A view that is not created, such as one named only inside a string, is still there as an
 * eponymous table, which is computed whole. */
static void create_if_needed(struct preparation *preparation, struct bytes name) {
    struct session *session = preparation->session;
    struct error *error = preparation->error;
    if (!needs_creating(session, name) ||
        definition_list_find(&preparation->created, FAMILY_RELATION, name))
        return;
    struct definition *definition = library_find(session, FAMILY_RELATION, name, false, error);
    if (!definition || !VEC_PUSH(&preparation->created, definition)) {
        definition_release(definition);
        error_set_memory(error);
        return;
    }
    if (!session_enter(session, definition->statement.name, error))
        return;
    struct buffer sql = {0};
    if (definition->statement.kind == OBJECT_VIEW) {
        buffer_append_text(&sql, "CREATE TEMP VIEW ");
        library_append_view_head(definition, &sql);
    } else {
        buffer_append_text(&sql, "CREATE VIRTUAL TABLE temp.");
        buffer_append_quoted(&sql, name, '"');
    }
    if (append_body(preparation, definition, &sql))
        host_execute(session->host.db, error, "%s", buffer_text(&sql));
    buffer_free(&sql);
    session_leave(session);
}

static sqlite3_stmt *prepare(struct session *session, struct definition *definition,
                             struct error *error) {
    unsigned failures = mem_failures();
    struct preparation preparation = {.session = session, .error = error};
    struct bytes name = bytes_of(definition->statement.name);
    struct buffer sql = {0};
    if (definition->statement.kind == OBJECT_VIRTUAL_TABLE) {
        create_if_needed(&preparation, name);
        buffer_append_text(&sql, "SELECT * FROM ");
        buffer_append_quoted(&sql, name, '"');
    } else {
        append_body(&preparation, definition, &sql);
    }
    sqlite3_stmt *statement = error_check_memory(error, failures)
                                  ? host_prepare(session->host.db, buffer_bytes(&sql), error)
                                  : NULL;
    buffer_free(&sql);
    definition_list_free(&preparation.created);
    return statement;
}

sqlite3_stmt *private_db_prepare(struct session *caller, struct trace *trace,
                                 struct definition *definition, struct error *error) {
    sqlite3 *db = private_db_open(error);
    struct session *session = db ? install(db, error) : NULL;
    sqlite3_stmt *statement = NULL;
    if (session) {
        session->owner = caller->owner;
        session->only_trace = trace_retain(trace);
        private_db_obey(session, caller->host.interrupt);
        sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 1, NULL);
        if (install_objects(session, &session->owner->user.objects, error))
            statement = prepare(session, definition, error);
    }
    if (!statement)
        sqlite3_close(db);
    return statement;
}

void private_db_finish(sqlite3_stmt *statement) {
    sqlite3 *db = sqlite3_db_handle(statement);
    sqlite3_finalize(statement);
    sqlite3_close(db);
}
