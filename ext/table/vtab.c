#include "ext/table/vtab.h"

#include "ext/attach/attachment.h"
#include "ext/batch/batch.h"
#include "ext/script/objects.h"
#include "ext/table/cursor.h"

/* The positions of xConnect's arguments. */
enum {
    ARGUMENT_MODULE,
    ARGUMENT_SCHEMA,
    ARGUMENT_TABLE,
    ARGUMENT_COUNT
};

static int disconnect(sqlite3_vtab *base) {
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
    for (size_t i = 0; i < relation->def->column_count; i++) {
        const struct column_def *column = &relation->def->columns[i];
        buffer_append_text(&sql, i ? ", " : "CREATE TABLE x(");
        buffer_append_quoted(&sql, bytes_of(column->name), '"');
        buffer_append_text(&sql, sql_type(column->type));
        buffer_append_text(&sql, column->hidden ? " HIDDEN" : "");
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
    buffer_append_char(&sql, ')');
    if (error_check_memory(error, failures) &&
        host_check(db, sqlite3_declare_vtab(db, buffer_text(&sql)), error))
        sqlite3_vtab_config(db,
                            relation->direct_only ? SQLITE_VTAB_DIRECTONLY : SQLITE_VTAB_INNOCUOUS);
    buffer_free(&sql);
    buffer_free(&name);
    return !error->code;
}

/* A table in temp must connect even when its definition is gone, or it could never be dropped. */
static bool find_relation(struct vtab *vtab, const char *module, struct error *error) {
    static const struct column_def dropped_column = {"dropped", COLUMN_ANY};
    static const struct table_def dropped = {"", "", &dropped_column, 1};
    if ((strcmp(module, SCRIPT_TABLE_MODULE) == 0 || sqlite3_stricmp(module, BATCH_MODULE) == 0) &&
        !definition_list_find(&vtab->session->script_objects, FAMILY_RELATION,
                              bytes_of(vtab->name))) {
        vtab->relation.def = &dropped;
        return true;
    }
    return relation_find(vtab->session, vtab->name, !vtab->schema, &vtab->relation, error);
}

static int connect(sqlite3 *db, void *session, int count, const char *const *arguments,
                   sqlite3_vtab **result, char **message) {
    (void)count;
    struct error error = {0};
    unsigned failures = mem_failures();
    struct vtab *vtab = mem_zalloc(1, sizeof *vtab);
    if (!vtab)
        return SQLITE_NOMEM;
    bool in_image = sqlite3_stricmp(arguments[ARGUMENT_MODULE], TRACE_TABLE_MODULE) == 0;
    vtab->session = session;
    vtab->name = bytes_copy(bytes_of(arguments[ARGUMENT_TABLE]));
    vtab->schema = in_image ? bytes_copy(bytes_of(arguments[ARGUMENT_SCHEMA])) : NULL;
    if (error_check_memory(&error, failures) &&
        find_relation(vtab, arguments[ARGUMENT_MODULE], &error) &&
        declare(db, &vtab->relation, &error)) {
        *result = &vtab->base;
        return SQLITE_OK;
    }
    disconnect(&vtab->base);
    return host_report_error(message, &error);
}

static int create(sqlite3 *db, void *session, int count, const char *const *arguments,
                  sqlite3_vtab **result, char **message) {
    if (((const struct session *)session)->defining)
        return connect(db, session, count, arguments, result, message);
    *message = sqlite3_mprintf("%s is perfetto_ext's own: call perfetto_load or perfetto_exec",
                               arguments[ARGUMENT_MODULE]);
    return SQLITE_ERROR;
}

static int create_batch(sqlite3 *db, void *session, int count, const char *const *arguments,
                        sqlite3_vtab **result, char **message) {
    struct error error = {0};
    /* Anywhere else, opening the database again would have to run a script that it holds. */
    if (sqlite3_stricmp(arguments[ARGUMENT_SCHEMA], "temp") != 0)
        error_set(&error, BATCH_MODULE ": the table must be in temp: write temp.%s",
                  arguments[ARGUMENT_TABLE]);
    else if (batch_define(session, arguments[ARGUMENT_TABLE], arguments + ARGUMENT_COUNT,
                          count - ARGUMENT_COUNT, &error))
        return connect(db, session, count, arguments, result, message);
    return host_report_error(message, &error);
}

/* A trace's table stays. A script's, when the user drops it, takes its definition along. */
static int destroy(sqlite3_vtab *base) {
    struct vtab *vtab = (struct vtab *)base;
    if (vtab->schema)
        return SQLITE_READONLY;
    if (!vtab->session->defining) {
        struct error ignored = {0};
        objects_forget(vtab->session, FAMILY_RELATION, vtab->name, &ignored);
    }
    return disconnect(base);
}

bool vtab_resolve_trace(struct vtab *vtab, struct error *error) {
    struct session *session = vtab->session;
    if (vtab->relation.trace_need == TRACE_UNUSED ||
        (vtab->trace && vtab->generation == session->generation))
        return true;
    struct error absence;
    absence.code = ERROR_NONE;
    vtab->trace = attached_trace(session, vtab->schema, &vtab->slot, &absence);
    vtab->generation = session->generation;
    return vtab->trace || (vtab->relation.trace_need == TRACE_IF_ANY && !vtab->schema) ||
           error_set(error, "%s", absence.message);
}

/* The rows, if the planner can have them. A private connection is about to read them anyway, so it
 * computes them now: its plans, and with them the order of a library table's rows, then do not
 * depend on what was read before. */
static struct table *rows_for_planning(struct vtab *vtab, struct error *error) {
    const struct relation *relation = &vtab->relation;
    struct error absence = {0};
    if (!relation_is_kept(relation) || !vtab_resolve_trace(vtab, &absence))
        return NULL;
    struct table *table = relation_peek(relation, vtab->trace);
    if (table || !session_is_private(vtab->session) || relation->parameter_count)
        return table;
    struct relation_rows rows = {0};
    return relation_read(relation, vtab->session, vtab->trace, NULL, &rows, error) ? rows.table
                                                                                   : NULL;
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

static int best_index(sqlite3_vtab *base, sqlite3_index_info *info) {
    struct vtab *vtab = (struct vtab *)base;
    const struct relation *relation = &vtab->relation;
    struct error error = {0};
    if (!relation->parsed && !relation->function && !relation->definition)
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

#define READING_METHODS                                                                           \
    .xConnect = connect, .xBestIndex = best_index, .xDisconnect = disconnect,                     \
    .xOpen = cursor_open, .xClose = cursor_close, .xFilter = cursor_filter, .xNext = cursor_next, \
    .xEof = cursor_eof, .xColumn = cursor_column, .xRowid = cursor_rowid

static const sqlite3_module eponymous_methods = {READING_METHODS};
static const sqlite3_module schema_methods = {READING_METHODS, .xCreate = create,
                                              .xDestroy = destroy};

static const sqlite3_module batch_methods = {READING_METHODS, .xCreate = create_batch,
                                             .xDestroy = destroy};

DEFINE_TABLE_MODULE(
    perfetto_batch,
    .description = "Runs a PerfettoSQL script on many traces, on all cores. The table, which must "
                   "be in temp, has a `trace` column with the path, then the script's columns.",
    .parameters = {{"traces", "STRING", "A glob, or a query whose first column gives the paths."},
                   {"script", "STRING", "The script. Any SQL expression may give it."}},
    .methods = &batch_methods);

static bool register_module(struct session *session, const char *name,
                            const sqlite3_module *methods, struct error *error) {
    sqlite3 *db = session->host.db;
    return host_check(
        db, sqlite3_create_module_v2(db, name, methods, session_retain(session), session_release),
        error);
}

bool vtab_register_modules(struct session *session, struct error *error) {
    return register_module(session, TRACE_TABLE_MODULE, &schema_methods, error) &&
           register_module(session, SCRIPT_TABLE_MODULE, &schema_methods, error);
}

bool vtab_register_name(struct session *session, const char *name, struct error *error) {
    return register_module(session, name, &eponymous_methods, error);
}
