/* SPAN_JOIN, SPAN_LEFT_JOIN and SPAN_OUTER_JOIN: virtual tables with a row for each time that a
 * span of one table overlaps a span of another.
 *
 *     CREATE VIRTUAL TABLE temp.sched_with_freq
 *     USING SPAN_JOIN(running PARTITIONED cpu, frequency PARTITIONED cpu);
 *
 * The columns are ts and dur of the overlap, the partition, then the other columns of both tables.
 * A left join also keeps the parts of the first table's spans that nothing overlaps, and an outer
 * join those of both. Nothing is stored: each query reads the tables again (see scan.c).
 */
#include "functions/function.h"
#include "functions/span_join/scan.h"

enum {
    FIRST_ARGUMENT = 3 /* after the names of the module, the schema and the table */
};

/* The constraints that a plan uses. Each is a bit of its number, and an argument in this order. */
enum constraint {
    BY_PARTITION,
    FROM_TS,
    UNTIL_TS,
    CONSTRAINTS
};

#define PLAN_PREFIX "columns "
#define PLAN_GROUPS " GROUP BY"

struct join_table {
    sqlite3_vtab base;
    struct host *host;
    struct join_definition definition;
    struct error broken;             /* why its inputs could not be read when it was connected */
    struct join_cursor *just_opened; /* until any cursor is started */
};

struct join_cursor {
    sqlite3_vtab_cursor base;
    struct join_scan *scan;
    bool at_end;
};

static int join_disconnect(sqlite3_vtab *base) {
    join_definition_free(&((struct join_table *)base)->definition);
    mem_free(base);
    return SQLITE_OK;
}

static bool define(struct join_table *table, int count, const char *const *arguments,
                   struct error *error) {
    if (count != FIRST_ARGUMENT + SIDES)
        return error_set(error, "expected two tables, as in %s(a PARTITIONED cpu, b)",
                         arguments[0]);
    if (!table->host->enter(table->host, "the span join", error))
        return false;
    struct join_input *inputs = table->definition.inputs;
    inputs[LEFT].has_gaps = sqlite3_stricmp(arguments[0], "span_outer_join") == 0;
    inputs[RIGHT].has_gaps = sqlite3_stricmp(arguments[0], "span_join") != 0;
    bool ok = join_definition_read(&table->definition, table->host->db, arguments + FIRST_ARGUMENT,
                                   error);
    table->host->leave(table->host);
    return ok;
}

/* A table that exists must connect even if its inputs are gone, or it could not be dropped. */
static int open_table(struct host *host, int count, const char *const *arguments, bool exists,
                      sqlite3_vtab **result, char **message) {
    sqlite3 *db = host->db;
    struct join_table *table = mem_zalloc(1, sizeof *table);
    if (!table)
        return SQLITE_NOMEM;
    table->host = host;
    unsigned failures = mem_failures();
    struct error error = {0};
    if (!define(table, count, arguments, &error) && exists && error.code == ERROR_INVALID) {
        join_definition_free(&table->definition);
        table->broken = error;
        error = (struct error){0};
    }
    struct buffer sql = {0};
    join_definition_declare(&table->definition, &sql);
    const char *declaration = buffer_text(&sql);
    bool ok = error_check_memory(&error, failures) &&
              host_check(db, sqlite3_declare_vtab(db, declaration), &error);
    buffer_free(&sql);
    if (!ok) {
        join_disconnect(&table->base);
        error_prefix(&error, "%s: ", arguments[0]);
        return host_report_error(message, &error);
    }
    sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
    *result = &table->base;
    return SQLITE_OK;
}

static int join_create(sqlite3 *db, void *host, int count, const char *const *arguments,
                       sqlite3_vtab **result, char **message) {
    (void)db;
    return open_table(host, count, arguments, false, result, message);
}

static int join_connect(sqlite3 *db, void *host, int count, const char *const *arguments,
                        sqlite3_vtab **result, char **message) {
    (void)db;
    return open_table(host, count, arguments, true, result, message);
}

static bool serves(sqlite3_index_info *info, int position, enum constraint role, bool partitioned) {
    const struct sqlite3_index_constraint *constraint = &info->aConstraint[position];
    int op = constraint->op;
    if (!constraint->usable)
        return false;
    if (role == BY_PARTITION)
        return partitioned && constraint->iColumn == JOIN_PARTITION &&
               op == SQLITE_INDEX_CONSTRAINT_EQ &&
               sqlite3_stricmp(sqlite3_vtab_collation(info, position), "BINARY") == 0;
    if (constraint->iColumn != JOIN_TS)
        return false;
    if (role == FROM_TS)
        return op == SQLITE_INDEX_CONSTRAINT_GE || op == SQLITE_INDEX_CONSTRAINT_GT ||
               op == SQLITE_INDEX_CONSTRAINT_EQ;
    return op == SQLITE_INDEX_CONSTRAINT_LE || op == SQLITE_INDEX_CONSTRAINT_LT;
}

static bool is_in_order(const sqlite3_index_info *info, bool partitioned) {
    static const int order[] = {JOIN_PARTITION, JOIN_TS};
    size_t next = !partitioned;
    for (int i = 0; i < info->nOrderBy; i++)
        if (next == ARRAY_COUNT(order) || info->aOrderBy[i].iColumn != order[next++] ||
            info->aOrderBy[i].desc)
            return false;
    return true;
}

/* Whether the order asked for is a GROUP BY that the scan can take over. */
static bool can_group(sqlite3_index_info *info) {
    enum {
        FOR_GROUP_BY = 1
    };
    if (sqlite3_vtab_distinct(info) != FOR_GROUP_BY || info->nOrderBy > JOIN_MAX_GROUP_COLUMNS)
        return false;
    for (int i = 0; i < info->nOrderBy; i++)
        if (info->aOrderBy[i].iColumn <= JOIN_DUR || info->aOrderBy[i].desc)
            return false;
    return true;
}

static void read_plan(const char *text, struct join_request *request) {
    struct bytes rest = bytes_after(bytes_of(text), strlen(PLAN_PREFIX));
    if (!bytes_to_hex(bytes_take_until(&rest, ' '), &request->columns))
        request->columns = UINT64_MAX;
    while (rest.data) {
        int64_t column;
        if (bytes_to_int(bytes_take_until(&rest, ' '), &column))
            request->group_by[request->group_count++] = (size_t)column;
    }
}

/* The size is unknown until the inputs are read. A large guess keeps the join out of inner loops
 * unless they can use a constraint. SQLite checks every constraint again. */
static int join_best_index(sqlite3_vtab *base, sqlite3_index_info *info) {
    static const sqlite3_int64 guessed_rows = 10000000;
    static const int narrows_by[CONSTRAINTS] = {
        [BY_PARTITION] = 1000, [FROM_TS] = 8, [UNTIL_TS] = 8};
    bool partitioned = ((struct join_table *)base)->definition.partition_affinity != NULL;
    int arguments = 0;
    info->estimatedRows = guessed_rows;
    for (enum constraint role = BY_PARTITION; role < CONSTRAINTS; role++) {
        for (int i = 0; i < info->nConstraint; i++) {
            if (!serves(info, i, role, partitioned))
                continue;
            info->aConstraintUsage[i].argvIndex = ++arguments;
            info->idxNum |= 1 << role;
            info->estimatedRows /= narrows_by[role];
            break;
        }
    }
    info->estimatedCost = (double)info->estimatedRows;
    bool in_order = is_in_order(info, partitioned);
    info->orderByConsumed = in_order || can_group(info);
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendf(text, PLAN_PREFIX "0x%llx", info->colUsed);
    for (int i = 0; !in_order && info->orderByConsumed && i < info->nOrderBy; i++)
        sqlite3_str_appendf(text, "%s %d", i ? "" : PLAN_GROUPS, info->aOrderBy[i].iColumn);
    info->idxStr = sqlite3_str_finish(text);
    info->needToFreeIdxStr = true;
    return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int join_open(sqlite3_vtab *base, sqlite3_vtab_cursor **result) {
    struct join_cursor *cursor = mem_zalloc(1, sizeof *cursor);
    if (!cursor)
        return SQLITE_NOMEM;
    ((struct join_table *)base)->just_opened = cursor;
    *result = &cursor->base;
    return SQLITE_OK;
}

/* For each run of a correlated subquery SQLite opens a new cursor and then closes the old one. The
 * new one takes over what has been read. */
static int join_close(sqlite3_vtab_cursor *base) {
    struct join_table *table = (struct join_table *)base->pVtab;
    struct join_cursor *cursor = (struct join_cursor *)base;
    if (table->just_opened && table->just_opened != cursor)
        table->just_opened->scan = cursor->scan;
    else
        join_scan_destroy(cursor->scan);
    table->just_opened = NULL;
    mem_free(cursor);
    return SQLITE_OK;
}

static int join_next(sqlite3_vtab_cursor *base) {
    struct join_cursor *cursor = (struct join_cursor *)base;
    unsigned failures = mem_failures();
    cursor->at_end = !join_scan_next(cursor->scan);
    struct error error;
    error.code = ERROR_NONE;
    return error_check_memory(&error, failures) ? SQLITE_OK
                                                : host_report_error(&base->pVtab->zErrMsg, &error);
}

static bool start_scan(struct join_table *table, struct join_cursor *cursor,
                       const struct join_request *request, struct error *error) {
    if (table->broken.code)
        return error_set(error, "%s (drop this table and create it again)", table->broken.message);
    if (!cursor->scan)
        cursor->scan = join_scan_create(&table->definition);
    if (!cursor->scan || !table->host->enter(table->host, "the span join", error))
        return error_set_memory(error);
    bool ok = join_scan_start(cursor->scan, table->host->db, request, error);
    table->host->leave(table->host);
    return ok;
}

static int join_filter(sqlite3_vtab_cursor *base, int plan, const char *plan_text, int count,
                       sqlite3_value **arguments) {
    struct join_table *table = (struct join_table *)base->pVtab;
    table->just_opened = NULL;
    struct value values[CONSTRAINTS] = {0};
    for (int role = BY_PARTITION, next = 0; role < CONSTRAINTS && next < count; role++)
        if (plan & 1 << role)
            values[role] = host_read_value(arguments[next++]);
    struct join_request request = {
        .partition = plan & 1 << BY_PARTITION ? &values[BY_PARTITION] : NULL,
        .first_ts = values[FROM_TS].type == VALUE_INT ? values[FROM_TS].integer : INT64_MIN,
        .last_ts = values[UNTIL_TS].type == VALUE_INT ? values[UNTIL_TS].integer : INT64_MAX};
    request.interrupt = &table->host->interrupt;
    read_plan(plan_text, &request);
    unsigned failures = mem_failures();
    struct error error;
    error.code = ERROR_NONE;
    start_scan(table, (struct join_cursor *)base, &request, &error);
    if (error_check_memory(&error, failures))
        return join_next(base);
    if (!strstr(error.message, "span join"))
        error_prefix(&error, "span join: ");
    return host_report_error(&table->base.zErrMsg, &error);
}

static int join_eof(sqlite3_vtab_cursor *base) {
    return ((struct join_cursor *)base)->at_end;
}

static int join_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    host_return_value(context, join_scan_value(((struct join_cursor *)base)->scan, (size_t)column));
    return SQLITE_OK;
}

static int join_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *id) {
    *id = join_scan_row_id(((struct join_cursor *)base)->scan);
    return SQLITE_OK;
}

static const sqlite3_module join_methods = {
    .xCreate = join_create,
    .xConnect = join_connect,
    .xBestIndex = join_best_index,
    .xDisconnect = join_disconnect,
    .xDestroy = join_disconnect,
    .xOpen = join_open,
    .xClose = join_close,
    .xFilter = join_filter,
    .xNext = join_next,
    .xEof = join_eof,
    .xColumn = join_column,
    .xRowid = join_rowid,
};

#define JOIN_PARAMETERS                                                                           \
    {                                                                                             \
        {"first", "TABLE",                                                                        \
         "A table or view with ts and dur, then perhaps PARTITIONED and a column."},              \
        {                                                                                         \
            "second", "TABLE", "Another. If both are partitioned, it must be by the same column." \
        }                                                                                         \
    }

DEFINE_TABLE_MODULE(span_join,
                    .description = "A row for each overlap of a span from each of two tables.",
                    .parameters = JOIN_PARAMETERS, .methods = &join_methods);
DEFINE_TABLE_MODULE(span_left_join,
                    .description = "A span join that also keeps the parts of the first table's "
                                   "spans that nothing overlaps.",
                    .parameters = JOIN_PARAMETERS, .methods = &join_methods);
DEFINE_TABLE_MODULE(span_outer_join,
                    .description = "A span join that also keeps the parts of either table's spans "
                                   "that nothing overlaps.",
                    .parameters = JOIN_PARAMETERS, .methods = &join_methods);
