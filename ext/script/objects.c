#include "ext/script/objects.h"

#include "ext/bindings.h"
#include "ext/library/library.h"
#include "ext/library/routine.h"
#include "ext/table/vtab.h"

enum temp_entry {
    TEMP_NOTHING,
    TEMP_TABLE,
    TEMP_VIEW,
    TEMP_INDEX,
    TEMP_TWIN /* the virtual table that stands for a PERFETTO TABLE or table function */
};

/* The first column of the first row, or 0. `name` is bound to its parameter, if it has one. */
static int ask(const struct session *session, const char *sql, const char *name,
               struct error *error) {
    sqlite3_stmt *query = host_prepare(session->host.db, bytes_of(sql), error);
    if (!query)
        return 0;
    if (name)
        sqlite3_bind_text(query, 1, name, -1, SQLITE_STATIC);
    int status = sqlite3_step(query);
    int answer = status == SQLITE_ROW ? sqlite3_column_int(query, 0) : 0;
    host_check(session->host.db, status, error);
    sqlite3_finalize(query);
    return answer;
}

static enum temp_entry temp_entry(const struct session *session, const char *name,
                                  struct error *error) {
    return (enum temp_entry)ask(session,
                                "SELECT CASE WHEN sql GLOB '* USING " SCRIPT_TABLE_MODULE "' THEN 4"
                                " WHEN type = 'index' THEN 3 WHEN type = 'view' THEN 2 ELSE 1 END"
                                " FROM temp.sqlite_schema"
                                " WHERE name = ?1 COLLATE NOCASE AND type != 'trigger'",
                                name, error);
}

bool objects_in_temp(struct session *session, const char *name, struct error *error) {
    return temp_entry(session, name, error) != TEMP_NOTHING;
}

bool objects_can_use_temp(struct session *session, struct error *error) {
    return !ask(session, "PRAGMA query_only", NULL, error);
}

static bool lives_in_temp(enum family family) {
    return family == FAMILY_RELATION || family == FAMILY_INDEX;
}

bool objects_may_create(struct session *session, const struct statement *statement,
                        struct error *error) {
    enum family family = family_of(statement->kind);
    if (family == FAMILY_RELATION && sqlite3_stricmp(statement->name, RESULT_TABLE) == 0)
        return error_set(error, "the name " RESULT_TABLE " is taken");
    struct definition **old =
        definition_list_find(&session->script_objects, family, bytes_of(statement->name));
    enum temp_entry entry =
        lives_in_temp(family) ? temp_entry(session, statement->name, error) : TEMP_NOTHING;
    bool exists = old ? entry || !(*old)->reads_temp : entry && entry != TEMP_TWIN;
    if (error->code || !exists || statement->or_replace)
        return !error->code;
    if (statement->conditional)
        return false;
    return (old && (*old)->run != session->script_runs) ||
           error_set(error, "%s %s already exists", object_kind_name(statement->kind),
                     statement->name);
}

static bool is_built_in(const struct session *session, const char *name) {
    return relation_is_native(name) || library_find_embedded(FAMILY_RELATION, bytes_of(name)) ||
           definition_list_find(&session->user.objects, FAMILY_RELATION, bytes_of(name)) ||
           sqlite3_stricmp(name, RESULT_TABLE) == 0;
}

static bool change_temp(struct session *session, const char *sql, struct error *error) {
    session->defining = true;
    host_execute(session->host.db, error, "%s", sql);
    session->defining = false;
    return !error->code;
}

bool objects_forget(struct session *session, enum family family, const char *name,
                    struct error *error) {
    struct definition **place =
        definition_list_find(&session->script_objects, family, bytes_of(name));
    if (!place)
        return false;
    bool is_eponymous = (*place)->is_eponymous;
    if (family == FAMILY_FUNCTION)
        bindings_add_name(session, name, error);
    else if (is_eponymous && is_built_in(session, name))
        vtab_register_name(session, name, error);
    else if (is_eponymous)
        sqlite3_create_module_v2(session->host.db, name, NULL, NULL, NULL);
    definition_list_remove(&session->script_objects, place);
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
        bool dropped = sql ? change_temp(session, sql, error) : error_set_memory(error);
        sqlite3_free(sql);
        if (!dropped)
            return false;
    }
    return objects_forget(session, family, name, error) || entry;
}

bool objects_drop_all(struct session *session, struct error *error) {
    while (session->script_objects.count && !error->code) {
        struct definition *last = definition_retain(*VEC_LAST(&session->script_objects));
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
        is_built_in(session, name) ||
        !ask(session, "SELECT 1 FROM pragma_module_list WHERE name = ?1 COLLATE NOCASE", name,
             error);
    return !error->code && (!definition->is_eponymous || vtab_register_name(session, name, error));
}

bool objects_define(struct session *session, struct definition *definition, const char *in_temp,
                    struct error *error) {
    const char *name = definition->statement.name;
    enum family family = family_of(definition->statement.kind);
    if (in_temp)
        objects_drop(session, family, name, error);
    else
        objects_forget(session, family, name, error);
    if (error->code)
        return false;
    if (!VEC_PUSH(&session->script_objects, definition))
        return error_set_memory(error);
    definition_retain(definition)->run = session->script_runs;
    if (family == FAMILY_FUNCTION)
        bindings_add_name(session, name, error);
    else if ((!in_temp || change_temp(session, in_temp, error)) && family == FAMILY_RELATION)
        make_eponymous(session, definition, error);
    /* An interrupt or a lack of memory may come after temp has changed. What is there stays the
     * script's, so that its next run may replace it. */
    if (error->code == ERROR_INVALID || (error->code && !definition->reads_temp))
        objects_forget(session, family, name, error);
    return !error->code;
}

bool objects_define_rows(struct session *session, const char *name, struct table *rows,
                         struct table *failures, struct error *error) {
    struct buffer text = {0};
    buffer_append_text(&text, "CREATE PERFETTO TABLE ");
    buffer_append_quoted(&text, bytes_of(name), '"');
    buffer_append_text(&text, " AS rows");
    struct definition *table = definition_parse(buffer_bytes(&text), ORIGIN_SCRIPT, NULL, error);
    buffer_free(&text);
    if (!table)
        return false;
    table->rows = table_retain(rows);
    table->failures = table_retain(failures);
    bool defined = objects_define(session, table, NULL, error);
    definition_release(table);
    return defined;
}
