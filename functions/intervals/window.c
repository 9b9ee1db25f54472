/* A stretch of time cut into equal steps, to span join with.
 *
 *     SELECT ts, dur, quantum_ts FROM window(trace_start(), trace_dur(), 1e9);
 *     CREATE VIRTUAL TABLE temp.seconds USING window(0, 5000000000, 1000000000);
 */
#include "functions/function.h"

enum {
    FIRST_ARGUMENT = 3 /* after the names of the module, the schema and the table */
};

enum {
    START,
    LENGTH,
    QUANTUM,
    PARAMETERS
};

enum {
    TS_COLUMN,
    DUR_COLUMN,
    NUMBER_COLUMN,
    FIRST_PARAMETER_COLUMN
};

struct window_table {
    sqlite3_vtab base;
    bool is_fixed; /* by CREATE VIRTUAL TABLE */
    int64_t parameters[PARAMETERS];
};

struct window_cursor {
    sqlite3_vtab_cursor base;
    int64_t parameters[PARAMETERS];
    int64_t ts, end, step, number;
};

static int refuse(char **message) {
    sqlite3_free(*message);
    *message = sqlite3_mprintf("window takes three integers: its start, its length, and the length "
                               "of a step, which is 0 for a single one");
    return SQLITE_ERROR;
}

static int window_connect(sqlite3 *db, void *host, int count, const char *const *arguments,
                          sqlite3_vtab **result, char **message) {
    (void)host;
    struct window_table given = {.is_fixed = count > FIRST_ARGUMENT};
    for (int i = 0; given.is_fixed && i < PARAMETERS; i++)
        if (count != FIRST_ARGUMENT + PARAMETERS ||
            !bytes_to_int(bytes_of(arguments[FIRST_ARGUMENT + i]), &given.parameters[i]))
            return refuse(message);
    int status =
        sqlite3_declare_vtab(db, "CREATE TABLE x(ts INTEGER, dur INTEGER, quantum_ts INTEGER,"
                                 " window_start HIDDEN, window_dur HIDDEN, quantum HIDDEN)");
    struct window_table *table = status == SQLITE_OK ? mem_alloc(1, sizeof *table) : NULL;
    if (!table)
        return SQLITE_NOMEM;
    sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
    *table = given;
    *result = &table->base;
    return SQLITE_OK;
}

static int window_disconnect(sqlite3_vtab *base) {
    sqlite3_free(base->zErrMsg);
    mem_free(base);
    return SQLITE_OK;
}

static int window_best_index(sqlite3_vtab *base, sqlite3_index_info *info) {
    int taken = 0;
    for (int parameter = 0; !((struct window_table *)base)->is_fixed && parameter < PARAMETERS;
         parameter++) {
        for (int i = 0; i < info->nConstraint && taken == parameter; i++) {
            const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
            if (constraint->iColumn != FIRST_PARAMETER_COLUMN + parameter ||
                constraint->op != SQLITE_INDEX_CONSTRAINT_EQ)
                continue;
            if (!constraint->usable)
                return SQLITE_CONSTRAINT;
            info->aConstraintUsage[i] = (struct sqlite3_index_constraint_usage){++taken, true};
        }
    }
    info->orderByConsumed =
        info->nOrderBy == 1 && info->aOrderBy[0].iColumn == TS_COLUMN && !info->aOrderBy[0].desc;
    return SQLITE_OK;
}

static int window_open(sqlite3_vtab *base, sqlite3_vtab_cursor **result) {
    (void)base;
    *result = mem_zalloc(1, sizeof(struct window_cursor));
    return *result ? SQLITE_OK : SQLITE_NOMEM;
}

static int window_close(sqlite3_vtab_cursor *base) {
    mem_free(base);
    return SQLITE_OK;
}

static int window_filter(sqlite3_vtab_cursor *base, int plan, const char *plan_text, int count,
                         sqlite3_value **arguments) {
    (void)plan;
    (void)plan_text;
    struct window_cursor *cursor = (struct window_cursor *)base;
    const struct window_table *table = (const struct window_table *)base->pVtab;
    int64_t *parameters = cursor->parameters;
    bool has_null = false;
    for (int i = 0; i < PARAMETERS; i++) {
        int type = i < count ? sqlite3_value_numeric_type(arguments[i]) : SQLITE_TEXT;
        if (!table->is_fixed && (type == SQLITE_TEXT || type == SQLITE_BLOB))
            return refuse(&base->pVtab->zErrMsg);
        has_null |= type == SQLITE_NULL;
        parameters[i] = table->is_fixed ? table->parameters[i] : sqlite3_value_int64(arguments[i]);
    }
    if (parameters[QUANTUM] < 0)
        return refuse(&base->pVtab->zErrMsg);
    cursor->ts = parameters[START];
    cursor->end = has_null ? cursor->ts : saturating_add(cursor->ts, parameters[LENGTH]);
    cursor->step = parameters[QUANTUM] ? parameters[QUANTUM] : parameters[LENGTH];
    cursor->number = 0;
    return SQLITE_OK;
}

static int window_next(sqlite3_vtab_cursor *base) {
    struct window_cursor *cursor = (struct window_cursor *)base;
    cursor->ts = saturating_add(cursor->ts, cursor->step);
    cursor->number++;
    return SQLITE_OK;
}

static int window_eof(sqlite3_vtab_cursor *base) {
    const struct window_cursor *cursor = (const struct window_cursor *)base;
    return cursor->ts >= cursor->end;
}

static int window_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    const struct window_cursor *cursor = (const struct window_cursor *)base;
    const int64_t own[] = {cursor->ts, cursor->step, cursor->number};
    sqlite3_result_int64(context, column < FIRST_PARAMETER_COLUMN
                                      ? own[column]
                                      : cursor->parameters[column - FIRST_PARAMETER_COLUMN]);
    return SQLITE_OK;
}

static int window_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *id) {
    *id = ((const struct window_cursor *)base)->number;
    return SQLITE_OK;
}

static const sqlite3_module methods = {.xCreate = window_connect,
                                       .xConnect = window_connect,
                                       .xBestIndex = window_best_index,
                                       .xDisconnect = window_disconnect,
                                       .xDestroy = window_disconnect,
                                       .xOpen = window_open,
                                       .xClose = window_close,
                                       .xFilter = window_filter,
                                       .xNext = window_next,
                                       .xEof = window_eof,
                                       .xColumn = window_column,
                                       .xRowid = window_rowid};

DEFINE_TABLE_MODULE(
    window,
    .description = "A stretch of time in equal steps, each a row of ts, dur and its number, "
                   "quantum_ts. The last may reach past the end. It is also a table function.",
    .parameters = {{"window_start", "TIMESTAMP", "Where the first step starts."},
                   {"window_dur", "DURATION", "How much time to cover."},
                   {"quantum", "DURATION", "The length of a step; 0 for a single one."}},
    .methods = &methods);
DEFINE_TABLE_MODULE(__intrinsic_window, .description = "Perfetto's name for window.",
                    .methods = &methods);
