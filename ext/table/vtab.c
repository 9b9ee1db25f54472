#include "ext/table/vtab.h"

#include "ext/attach/image.h"

int vtab_disconnect(sqlite3_vtab *base) {
    struct vtab *vtab = (struct vtab *)base;
    VEC_FOR_EACH (&vtab->plans, known) {
        buffer_free(&(*known)->text);
        mem_free(*known);
    }
    VEC_FREE(&vtab->plans);
    relation_free(&vtab->relation);
    sqlite3_free(base->zErrMsg);
    mem_free(vtab->name);
    mem_free(vtab->schema);
    mem_free(vtab);
    return SQLITE_OK;
}

static const char *sql_type(enum column_type type) {
    switch (type) {
    case COLUMN_REAL:
        return " REAL";
    case COLUMN_TEXT:
        return " TEXT";
    case COLUMN_BLOB:
        return " BLOB";
    case COLUMN_ANY:
        return "";
    default:
        return " INTEGER";
    }
}

static bool declare(sqlite3 *db, const struct relation *relation, struct error *error) {
    unsigned failures = mem_failures();
    struct buffer sql = {0};
    struct buffer name = {0};
    for (size_t i = 0; i < relation_column_count(relation); i++) {
        const struct column_def *column = relation_column_def(relation, i);
        bool is_never_null = column->type == COLUMN_ID ||
                             (relation->always_has_ts && sqlite3_stricmp(column->name, "ts") == 0);
        buffer_append_text(&sql, i ? ", " : "CREATE TABLE x(");
        buffer_append_quoted(&sql, bytes_of(column->name), '"');
        buffer_append_text(&sql, sql_type(column->type));
        buffer_append_text(&sql, column->hidden ? " HIDDEN" : "");
        buffer_append_text(&sql, is_never_null ? " NOT NULL" : "");
    }
    for (size_t i = 0; i < relation->parameter_count; i++) {
        name.size = 0;
        buffer_printf(&name, "_%s", relation->parameters[i]);
        while (mem_failures() == failures &&
               table_def_find(relation->def, buffer_bytes(&name)) >= 0)
            buffer_append_char(&name, '_');
        buffer_append_text(&sql, ", ");
        buffer_append_quoted(&sql, buffer_bytes(&name), '"');
        buffer_append_text(&sql, " HIDDEN");
    }
    if (relation_can_fold(relation)) {
        buffer_append_text(&sql, ", " FOLD_COLUMN " HIDDEN");
        for (int i = 0; i < FOLD_MAX_PARTS; i++)
            buffer_printf(&sql, ", " FOLD_PART_COLUMN "%d HIDDEN", i);
    }
    buffer_append_char(&sql, ')');
    if (error_check_memory(error, failures) &&
        host_check(db, sqlite3_declare_vtab(db, buffer_text(&sql)), error))
        sqlite3_vtab_config(db,
                            relation->direct_only ? SQLITE_VTAB_DIRECTONLY : SQLITE_VTAB_INNOCUOUS);
    buffer_free(&sql);
    buffer_free(&name);
    return !error->code;
}

static struct vtab *vtab_create(struct session *session, const char *name, const char *schema,
                                struct error *error) {
    unsigned failures = mem_failures();
    struct vtab *vtab = mem_zalloc(1, sizeof *vtab);
    if (vtab) {
        vtab->session = session;
        vtab->name = bytes_copy(bytes_of(name));
        vtab->schema = schema ? bytes_copy(bytes_of(schema)) : NULL;
    }
    error_check_memory(error, failures);
    return vtab;
}

static int finish_connecting(struct vtab *vtab, sqlite3_vtab **result, char **message,
                             struct error *error) {
    if (vtab && !error->code && declare(vtab->session->host.db, &vtab->relation, error)) {
        *result = &vtab->base;
        return SQLITE_OK;
    }
    if (vtab)
        vtab_disconnect(&vtab->base);
    return host_report_error(message, error);
}

int vtab_connect_definition(struct session *session, const char *name,
                            struct definition *definition, sqlite3_vtab **result, char **message) {
    static const struct column_def dropped_column = {"dropped", COLUMN_ANY};
    static const struct table_def dropped = {"", "", &dropped_column, 1};
    struct error error = {0};
    struct vtab *vtab = vtab_create(session, name, NULL, &error);
    if (vtab &&
        !(definition && relation_of_definition(session, definition, &vtab->relation, &error)))
        vtab->relation.def = &dropped;
    return finish_connecting(vtab, result, message, &error);
}

static int connect(sqlite3 *db, void *session, int count, const char *const *arguments,
                   sqlite3_vtab **result, char **message) {
    (void)db;
    (void)count;
    struct error error = {0};
    bool in_image = sqlite3_stricmp(arguments[ARGUMENT_MODULE], TRACE_TABLE_MODULE) == 0;
    struct vtab *vtab = vtab_create(session, arguments[ARGUMENT_TABLE],
                                    in_image ? arguments[ARGUMENT_SCHEMA] : NULL, &error);
    if (vtab && !error.code &&
        relation_find(session, vtab->name, !in_image, &vtab->relation, &error))
        vtab->is_eponymous = !in_image;
    return finish_connecting(vtab, result, message, &error);
}

/* Only VACUUM has reason to try. */
static int refuse_to_create(sqlite3 *db, void *session, int count, const char *const *arguments,
                            sqlite3_vtab **result, char **message) {
    (void)db;
    (void)session;
    (void)count;
    (void)arguments;
    (void)result;
    *message = sqlite3_mprintf("a trace's schema holds no rows, and cannot be copied: save the "
                               "trace with perfetto_save, or copy tables with CREATE TABLE ... AS");
    return SQLITE_ERROR;
}

static int refuse_to_destroy(sqlite3_vtab *base) {
    (void)base;
    return SQLITE_READONLY;
}

static int refuse_to_rename(sqlite3_vtab *base, const char *name) {
    (void)name;
    return refuse_to_destroy(base);
}

/* The rows, if the planner can have them. A private connection is about to read them anyway, so it
 * computes them now: its plans, and with them the order of a library table's rows, then do not
 * depend on what was read before. */
static struct table *rows_for_planning(const struct vtab *vtab, struct error *error) {
    const struct relation *relation = &vtab->relation;
    struct session *session = vtab->session;
    struct trace *trace = relation->is_kept ? scope_guess(session->scope, vtab->schema) : NULL;
    if (!trace || relation->parameter_count || !(relation->is_cheap || session_is_private(session)))
        return relation_peek(relation, trace);
    struct relation_rows rows = {0};
    return relation_read(relation, session, trace, NULL, &rows, error) ? rows.table : NULL;
}

static int plan_number(struct vtab *vtab, const struct plan *plan) {
    for (size_t i = 0; i < vtab->plans.count; i++)
        if (memcmp(&vtab->plans.items[i]->plan, plan, sizeof *plan) == 0)
            return (int)i;
    struct known_plan *known = mem_zalloc(1, sizeof *known);
    if (!known || !VEC_PUSH(&vtab->plans, known)) {
        mem_free(known);
        return -1;
    }
    known->plan = *plan;
    plan_describe(plan, &vtab->relation, &known->text);
    return (int)vtab->plans.count - 1;
}

int vtab_best_index(sqlite3_vtab *base, sqlite3_index_info *info) {
    struct vtab *vtab = (struct vtab *)base;
    const struct relation *relation = &vtab->relation;
    struct error error = {0};
    scope_note_plan(vtab->session->scope);
    if (!relation->methods)
        error_set(&error, "no such table: %s", vtab->name);
    struct table *table = error.code ? NULL : rows_for_planning(vtab, &error);
    if (error.code)
        return host_report_error(&base->zErrMsg, &error);
    struct plan plan;
    if (!plan_choose(relation, table, info, &plan))
        return SQLITE_CONSTRAINT;
    info->idxNum = plan_number(vtab, &plan);
    if (info->idxNum < 0)
        return SQLITE_NOMEM;
    info->idxStr = (char *)buffer_text(&vtab->plans.items[info->idxNum]->text);
    return SQLITE_OK;
}

bool vtab_register_module(struct session *session, struct error *error) {
    static const sqlite3_module methods = {
        VTAB_READING_METHODS, .xConnect = connect, .xCreate = refuse_to_create,
        .xDestroy = refuse_to_destroy, .xRename = refuse_to_rename};
    return session_add_module(session, TRACE_TABLE_MODULE, &methods, error);
}

bool vtab_register_name(struct session *session, const char *name, struct error *error) {
    static const sqlite3_module methods = {VTAB_READING_METHODS, .xConnect = connect};
    return session_add_module(session, name, &methods, error);
}
