#include "ext/routines/private_db.h"

#include "ext/library/expansion.h"
#include "ext/sqlite/connection.h"

struct preparation {
    struct session *session;
    bool creates_views;
    definition_list created; /* the views and virtual tables in temp */
    struct error *error;
};

static bool needs_creating(const struct preparation *preparation, struct bytes name) {
    const struct definition *own = definition_list_find(
        &names_modules(preparation->session->names)->objects, FAMILY_RELATION, name);
    const struct embedded_object *object =
        own ? NULL : library_find_embedded(FAMILY_RELATION, name);
    enum object_kind kind = own ? own->statement.kind : object ? object->kind : OBJECT_TABLE;
    return (kind == OBJECT_VIEW && preparation->creates_views) || kind == OBJECT_VIRTUAL_TABLE;
}

static void create_if_needed(struct preparation *preparation, struct bytes name);

/* Appends the definition's SQL, having created what it names. */
static bool append_body(struct preparation *preparation, const struct definition *definition,
                        struct buffer *sql) {
    struct expansion expansion = {0};
    if (expansion_make(preparation->session->names, definition->statement.body, false, &expansion,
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
    if (!needs_creating(preparation, name) ||
        definition_list_find(&preparation->created, FAMILY_RELATION, name))
        return;
    struct definition *definition = names_find(session->names, FAMILY_RELATION, name, false, error);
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
        definition_append_view_head(definition, &sql);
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
                             bool creates_views, struct error *error) {
    unsigned failures = mem_failures();
    struct preparation preparation = {session, creates_views, .error = error};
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

static sqlite3_stmt *connect_and_prepare(struct session *caller, struct trace *trace,
                                         struct definition *definition, bool creates_views,
                                         struct error *error) {
    sqlite3 *db = connection_open_private(error);
    struct session *session = db ? caller->assembler->install(db, caller->owner, error) : NULL;
    sqlite3_stmt *statement = NULL;
    if (session) {
        scope_confine(session->scope, trace);
        session_obey(session, caller->host.interrupt);
        sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 1, NULL);
        statement = prepare(session, definition, creates_views, error);
    }
    if (!statement)
        sqlite3_close(db);
    return statement;
}

/* A real view spares computing its rows, but has neither a rowid nor ts_end. */
sqlite3_stmt *private_db_prepare(struct session *caller, struct trace *trace,
                                 struct definition *definition, struct error *error) {
    if (!definition->reads_views_as_tables) {
        sqlite3_stmt *statement = connect_and_prepare(caller, trace, definition, true, error);
        if (error->code != ERROR_INVALID ||
            !bytes_ends_with(bytes_of(error->message), END_COLUMN) ||
            !bytes_starts_with(bytes_of(error->message), "no such column"))
            return statement;
        error->code = ERROR_NONE;
    }
    return connect_and_prepare(caller, trace, definition, false, error);
}

void private_db_finish(sqlite3_stmt *statement) {
    sqlite3 *db = sqlite3_db_handle(statement);
    sqlite3_finalize(statement);
    sqlite3_close(db);
}
