#include "ext/script/objects.h"

#include <inttypes.h>

#include "ext/routines/routine.h"
#include "ext/routines/sql_functions.h"
#include "ext/sqlite/connection.h"

enum temp_entry {
    TEMP_NOTHING,
    TEMP_TABLE,
    TEMP_VIEW,
    TEMP_INDEX,
    TEMP_SCRIPT_TABLE
};

static enum temp_entry temp_entry(const struct session *session, const char *name,
                                  struct error *error) {
    return (enum temp_entry)connection_ask(
        session->host.db,
        "SELECT CASE WHEN sql GLOB '* USING " SCRIPT_TABLE_MODULE "(*)' THEN 4"
        " WHEN type = 'index' THEN 3 WHEN type = 'view' THEN 2 ELSE 1 END"
        " FROM temp.sqlite_schema"
        " WHERE name = ?1 COLLATE NOCASE AND type != 'trigger'",
        name, error);
}

bool objects_can_use_temp(struct session *session, struct error *error) {
    return !connection_ask(session->host.db, "PRAGMA query_only", NULL, error);
}

static bool lives_in_temp(enum family family) {
    return family == FAMILY_RELATION || family == FAMILY_INDEX;
}

static bool is_result(const char *name) {
    return sqlite3_stricmp(name, RESULT_TABLE) == 0 ||
           sqlite3_strglob(RESULT_TABLE "_[1-9]*", name) == 0;
}

bool objects_may_create(struct session *session, const struct statement *statement,
                        struct error *error) {
    enum family family = family_of(statement->kind);
    if (family == FAMILY_RELATION && is_result(statement->name))
        return error_set(error, "the name %s is taken", statement->name);
    const struct definition *old = names_of_script(session->names, family, statement->name);
    enum temp_entry entry =
        lives_in_temp(family) ? temp_entry(session, statement->name, error) : TEMP_NOTHING;
    bool exists = old ? entry || !old->reads_temp : entry && entry != TEMP_SCRIPT_TABLE;
    if (error->code || !exists || statement->or_replace)
        return !error->code;
    if (statement->conditional)
        return false;
    return (old && !names_is_of_this_script(session->names, old)) ||
           error_set(error, "%s %s already exists", object_kind_name(statement->kind),
                     statement->name);
}

static bool is_built_in(const struct session *session, const char *name) {
    return names_is_of_trace(session->names, name) || sqlite3_stricmp(name, RESULT_TABLE) == 0;
}

bool objects_forget(struct session *session, enum family family, const char *name,
                    struct error *error) {
    const struct definition *definition = names_of_script(session->names, family, name);
    if (!definition)
        return false;
    if (family == FAMILY_FUNCTION)
        sql_functions_add(session, name, ORIGIN_SCRIPT, error);
    else if (definition->is_eponymous && is_built_in(session, name))
        vtab_register_name(session, name, error);
    else if (definition->is_eponymous)
        sqlite3_create_module_v2(session->host.db, name, NULL, NULL, NULL);
    names_remove(session->names, definition);
    routine_drop_idle(session);
    return true;
}

bool objects_drop(struct session *session, enum family family, const char *name,
                  struct error *error) {
    static const char *const kinds[] = {"", "TABLE", "VIEW", "INDEX", "TABLE"};
    enum temp_entry entry = lives_in_temp(family) ? temp_entry(session, name, error) : TEMP_NOTHING;
    if ((entry == TEMP_INDEX) != (family == FAMILY_INDEX))
        entry = TEMP_NOTHING;
    if (entry) {
        char *sql = sqlite3_mprintf("DROP %s temp.\"%w\"", kinds[entry], name);
        bool dropped =
            sql ? host_execute(session->host.db, error, "%s", sql) : error_set_memory(error);
        sqlite3_free(sql);
        if (!dropped)
            return false;
    }
    return objects_forget(session, family, name, error) || entry;
}

bool objects_drop_all(struct session *session, struct error *error) {
    const definition_list *all = names_of_scripts(session->names);
    while (all->count && !error->code) {
        struct definition *last = definition_retain(*VEC_LAST(all));
        objects_drop(session, family_of(last->statement.kind), last->statement.name, error);
        definition_release(last);
    }
    return !error->code;
}

/* A module of the host's, such as fts5, keeps its name. The script's table is then only in temp. */
static bool make_eponymous(struct session *session, struct definition *definition,
                           struct error *error) {
    const char *name = definition->statement.name;
    definition->is_eponymous =
        is_built_in(session, name) || is_result(name) ||
        !connection_ask(session->host.db,
                        "SELECT 1 FROM pragma_module_list WHERE name = ?1 COLLATE NOCASE", name,
                        error);
    return !error->code && (!definition->is_eponymous || vtab_register_name(session, name, error));
}

static bool is_in_temp(void *context, int64_t serial) {
    const struct session *session = context;
    char number[sizeof "-9223372036854775808"];
    struct error error = {0};
    sqlite3_snprintf(sizeof number, number, "%lld", (long long)serial);
    return connection_ask(session->host.db,
                          "SELECT 1 FROM temp.sqlite_schema"
                          " WHERE sql GLOB '* USING " SCRIPT_TABLE_MODULE "(' || ?1 || ')'",
                          number, &error) ||
           (temp_entry(session, BATCH_SERIALS, &error) &&
            connection_ask(session->host.db,
                           "SELECT 1 FROM temp." BATCH_SERIALS " WHERE serial = ?1", number,
                           &error)) ||
           error.code;
}

/* Outside a transaction, what temp does not name cannot come back. */
static void clear_shelf(struct session *session) {
    if (sqlite3_get_autocommit(session->host.db))
        names_clear_shelf(session->names, is_in_temp, session);
}

static bool make_in_temp(struct session *session, const struct definition *definition,
                         const char *in_temp, struct error *error) {
    if (strcmp(in_temp, SCRIPT_TABLE_MODULE) != 0)
        return host_execute(session->host.db, error, "%s", in_temp);
    struct buffer name = {0};
    buffer_append_quoted(&name, bytes_of(definition->statement.name), '"');
    host_execute(session->host.db, error,
                 "CREATE VIRTUAL TABLE temp.%s USING " SCRIPT_TABLE_MODULE "(%" PRId64 ")",
                 buffer_text(&name), definition->serial);
    buffer_free(&name);
    return !error->code;
}

bool objects_define(struct session *session, struct definition *definition, const char *in_temp,
                    struct error *error) {
    const char *name = definition->statement.name;
    enum family family = family_of(definition->statement.kind);
    if (in_temp)
        objects_drop(session, family, name, error);
    else
        objects_forget(session, family, name, error);
    clear_shelf(session);
    if (error->code)
        return false;
    if (!names_add(session->names, definition))
        return error_set_memory(error);
    if (family == FAMILY_FUNCTION)
        sql_functions_add(session, name, ORIGIN_SCRIPT, error);
    else if ((!in_temp || make_in_temp(session, definition, in_temp, error)) &&
             family == FAMILY_RELATION)
        make_eponymous(session, definition, error);
    /* An interrupt or a lack of memory may come after temp has changed. What is there stays the
     * script's, so that its next run may replace it. */
    if (error->code == ERROR_INVALID || (error->code && !definition->reads_temp))
        objects_forget(session, family, name, error);
    return !error->code;
}

struct definition *objects_of_rows(const char *name, struct table *rows, struct error *error) {
    struct buffer text = {0};
    buffer_append_text(&text, "CREATE PERFETTO TABLE ");
    buffer_append_quoted(&text, bytes_of(name), '"');
    buffer_append_text(&text, " AS rows");
    struct definition *table = definition_parse(buffer_bytes(&text), ORIGIN_SCRIPT, NULL, error);
    buffer_free(&text);
    if (table)
        table->rows = table_retain(rows);
    return table;
}

void objects_note_trace(struct session *session, struct definition *definition, int64_t slot) {
    struct error absence = {0};
    const struct trace *trace = attachments_trace(session->attachments, slot, NULL, &absence);
    definition->slot = slot;
    definition->trace_end = trace ? trace->end_ts : NULL_INT;
}

/* Its name goes, and with it the eponymous table. */
static void give_up_name(const struct vtab *vtab, bool keeps_rows) {
    struct session *session = vtab->session;
    struct definition *definition = vtab->relation.definition;
    if (!definition ||
        names_of_script(session->names, FAMILY_RELATION, definition->statement.name) != definition)
        return;
    struct error ignored = {0};
    if (keeps_rows)
        names_shelve(session->names, definition);
    objects_forget(session, FAMILY_RELATION, definition->statement.name, &ignored);
}

int objects_destroy_table(sqlite3_vtab *base) {
    const struct vtab *vtab = (const struct vtab *)base;
    give_up_name(vtab, !sqlite3_get_autocommit(vtab->session->host.db));
    return vtab_disconnect(base);
}

int objects_rename_table(sqlite3_vtab *base, const char *name) {
    (void)name;
    give_up_name((const struct vtab *)base, true);
    return SQLITE_OK;
}

static int connect_table(sqlite3 *db, void *pointer, int count, const char *const *arguments,
                         sqlite3_vtab **result, char **message) {
    (void)db;
    struct session *session = pointer;
    int64_t serial = 0;
    bool is_ours = count > ARGUMENT_OWN &&
                   sqlite3_stricmp(arguments[ARGUMENT_SCHEMA], "temp") == 0 &&
                   bytes_to_int(bytes_of(arguments[ARGUMENT_OWN]), &serial);
    struct definition *definition = is_ours ? names_by_serial(session->names, serial) : NULL;
    if (definition && family_of(definition->statement.kind) != FAMILY_RELATION)
        definition = NULL;
    return vtab_connect_definition(session, arguments[ARGUMENT_TABLE], definition, result, message);
}

static int create_table(sqlite3 *db, void *session, int count, const char *const *arguments,
                        sqlite3_vtab **result, char **message) {
    if (count > ARGUMENT_OWN)
        return connect_table(db, session, count, arguments, result, message);
    *message = sqlite3_mprintf(SCRIPT_TABLE_MODULE " is perfetto_ext's own: call perfetto_exec");
    return SQLITE_ERROR;
}

bool objects_register_module(struct session *session, struct error *error) {
    static const sqlite3_module methods = {
        VTAB_READING_METHODS, .xCreate = create_table, .xConnect = connect_table,
        .xDestroy = objects_destroy_table, .xRename = objects_rename_table};
    return session_add_module(session, SCRIPT_TABLE_MODULE, &methods, error) &&
           vtab_register_name(session, RESULT_TABLE, error);
}

bool objects_register(struct session *session, const definition_list *objects,
                      struct error *error) {
    VEC_FOR_EACH (objects, object) {
        const struct statement *statement = &(*object)->statement;
        if (family_of(statement->kind) == FAMILY_RELATION)
            vtab_register_name(session, statement->name, error);
        else if (statement->kind == OBJECT_FUNCTION)
            sql_functions_add(session, statement->name, ORIGIN_USER_MODULE, error);
    }
    return !error->code;
}
