#include "ext/table/relation.h"

#include "ext/routines/routine.h"
#include "ext/table/computed.h"
#include "ext/table/view_outline.h"
#include "store/index.h"
#include "store/schema/symbols.h"

enum {
    GUESSED_LIBRARY_ROWS = 1000,
    GUESSED_PARSED_ROWS = 1000000,
    /* A scratch table keeps its strings from one call to the next, up to this many. */
    SCRATCH_STRINGS = 4096
};

struct reading {
    const struct relation *relation;
    struct session *session;
    struct trace *trace;
    sqlite3_value **arguments;
    struct relation_rows *rows;
    struct error *error;
};

struct relation_methods {
    /* The rows, or NULL with the error set. */
    struct table *(*read)(const struct reading *reading);
    /* Set if rows may exist before they are read. There is a trace, if the relation needs one. */
    struct table *(*peek)(const struct relation *relation, struct trace *trace);
};

static struct table *read_parsed(const struct reading *reading) {
    const struct relation *relation = reading->relation;
    return symbols_resolve_for(reading->trace, relation->def, &reading->session->host.interrupt,
                               reading->error)
               ? trace_table_on_demand(reading->trace, relation->parsed, reading->error)
               : NULL;
}

static struct table *peek_parsed(const struct relation *relation, struct trace *trace) {
    struct table *filled = trace->tables[relation->parsed - trace_tables_first];
    return filled ? filled : trace_lazy_result_if_built(trace, relation->def);
}

static struct table *empty_scratch(const struct reading *reading) {
    struct relation_rows *rows = reading->rows;
    if (rows->scratch && rows->scratch->own_pool.strings.count < SCRATCH_STRINGS) {
        table_clear(rows->scratch);
    } else {
        table_release(rows->scratch);
        rows->scratch =
            table_create(reading->relation->def, reading->trace ? &reading->trace->strings : NULL);
    }
    return rows->scratch;
}

static void run_function(const struct table_function *function, struct table_call *call) {
    function->run(call);
    if (call->error->code == ERROR_INVALID && !strstr(call->error->message, function->table.name))
        error_prefix(call->error, "%s: ", function->table.name);
}

struct cached_call {
    const struct table_function *function;
    struct host *host;
};

static void *build_cached(struct trace *trace, void *context, struct error *error) {
    const struct cached_call *cached = context;
    struct table_call call = {.host = cached->host, .trace = trace, .error = error};
    call.result = table_create(&cached->function->table, &trace->strings);
    if (call.result)
        run_function(cached->function, &call);
    return call.result;
}

static void destroy_cached(void *table) {
    table_release(table);
}

static struct table *read_function(const struct reading *reading) {
    const struct table_function *function = reading->relation->function;
    struct host *host = &reading->session->host;
    struct table_call call = {.host = host, .trace = reading->trace, .error = reading->error};
    bool has_arguments = false;
    for (size_t i = 0; i < reading->relation->parameter_count; i++) {
        call.arguments[i] = reading->arguments[i];
        has_arguments |= call.arguments[i] != NULL;
    }
    if (function->cached && !has_arguments) {
        struct trace_lazy_result result = {function, build_cached, destroy_cached,
                                           &(struct cached_call){function, host}, &host->interrupt};
        return trace_lazy_result(call.trace, &result, call.error);
    }
    struct table *table;
    if (function->selects_from) {
        table = trace_table_on_demand(call.trace, &trace_tables_first[*function->selects_from],
                                      call.error);
        reading->rows->is_selection = true;
        call.selected = &reading->rows->selected;
    } else {
        table = call.result = empty_scratch(reading);
    }
    if (table)
        run_function(function, &call);
    return table;
}

static struct table *peek_function(const struct relation *relation, struct trace *trace) {
    return trace_lazy_result_if_built(trace, relation->function);
}

static struct table *read_script_table(const struct reading *reading) {
    reading->rows->trace_end = reading->relation->definition->trace_end;
    return reading->relation->definition->rows;
}

static struct table *peek_script_table(const struct relation *relation, struct trace *trace) {
    (void)trace;
    return relation->definition->rows;
}

/* NULL, and no error, unless the name is that of a kept table. */
static struct table *read_kept(struct session *session, struct trace *trace, const char *name,
                               struct error *error) {
    struct relation relation;
    struct relation_rows rows = {0};
    if (relation_find(session, name, false, &relation, error) && relation.methods &&
        relation.is_kept && !relation.parameter_count &&
        !relation_read(&relation, session, trace, NULL, &rows, error))
        rows.table = NULL;
    relation_free(&relation);
    return rows.table;
}

static struct table *read_computed(const struct reading *reading) {
    const struct relation *relation = reading->relation;
    return computed_table(reading->session, reading->trace, relation->definition, read_kept,
                          reading->error);
}

static struct table *peek_computed(const struct relation *relation, struct trace *trace) {
    return computed_table_if_built(trace, relation->definition->identity);
}

static struct table *read_query(const struct reading *reading) {
    struct table *table = empty_scratch(reading);
    if (table)
        routine_collect(reading->session, reading->relation->definition, reading->trace,
                        reading->arguments, table, reading->error);
    return table;
}

static const struct relation_methods parsed_methods = {read_parsed, peek_parsed};
static const struct relation_methods function_methods = {read_function, peek_function};
static const struct relation_methods script_table_methods = {read_script_table, peek_script_table};
static const struct relation_methods computed_methods = {read_computed, peek_computed};
static const struct relation_methods query_methods = {read_query};

/* SQLite asks a table for the order that answers min(ts) only if that is declared NOT NULL. */
static bool always_has_ts(struct bytes table) {
    static const char *const tables[] = {"slice", "sched", "thread_state", "counter",
                                         "ftrace_event"};
    for (size_t i = 0; i < ARRAY_COUNT(tables); i++)
        if (bytes_is(table, tables[i]))
            return true;
    return false;
}

static bool has_cell(const struct table *table, const char *name, struct value wanted) {
    int position = table_def_find(table->def, bytes_of(name));
    for (row_id row = 0; position >= 0 && row < table->row_count; row++)
        if (value_compare(column_value(&table->columns[position], row), wanted) == 0)
            return true;
    return false;
}

static void of_function(const struct table_function *function, struct relation *relation) {
    *relation = (struct relation){
        &function_methods,
        &function->table,
        .trace_need = table_function_needs_trace(function) ? TRACE_NEEDED : TRACE_UNUSED,
        .direct_only = function->direct_only,
        .usual_rows = function->usual_rows ? function->usual_rows : GUESSED_LIBRARY_ROWS,
        .function = function};
    for (size_t i = 0; i < FUNCTION_MAX_PARAMETERS && function->parameters[i].name; i++) {
        relation->parameters[relation->parameter_count++] = function->parameters[i].name;
        relation->required_count +=
            relation->required_count == i && !function->parameters[i].optional;
    }
    relation->is_kept = function->cached && !relation->required_count;
    relation->has_end = relation->trace_need == TRACE_NEEDED && !relation->parameter_count &&
                        table_takes_end(relation->def);
}

static void of_script_table(const struct definition *definition, struct relation *relation) {
    const struct table *rows = definition->rows;
    relation->methods = &script_table_methods;
    relation->def = rows->def;
    relation->is_kept = true;
    relation->always_has_ts = !has_cell(rows, "ts", NULL_VALUE);
    /* What never ended has no end unless the rows are of one trace. */
    relation->has_end = table_takes_end(rows->def) && (definition->trace_end != NULL_INT ||
                                                       !has_cell(rows, "dur", value_int(-1)));
}

static void of_library_table(const struct definition *definition, struct relation *relation) {
    struct view_outline outline;
    relation->methods = &computed_methods;
    relation->trace_need = TRACE_NEEDED;
    relation->is_kept = true;
    relation->has_end = table_takes_end(relation->def);
    if (view_outline_read(definition, &outline)) {
        relation->is_cheap = true;
        relation->always_has_ts = always_has_ts(view_outline_table_of_ts(&outline));
    }
    view_outline_free(&outline);
}

bool relation_of_definition(struct session *session, struct definition *definition,
                            struct relation *relation, struct error *error) {
    const struct statement *statement = &definition->statement;
    *relation =
        (struct relation){&query_methods, &definition->shape, .usual_rows = GUESSED_LIBRARY_ROWS,
                          .definition = definition_retain(definition)};
    if (statement->parameters.count > RELATION_MAX_PARAMETERS)
        return error_set(error, "%s has more than %d parameters", statement->name,
                         RELATION_MAX_PARAMETERS);
    relation->parameter_count = relation->required_count = statement->parameters.count;
    for (size_t i = 0; i < statement->parameters.count; i++)
        relation->parameters[i] = statement->parameters.items[i].name;
    if (definition->rows)
        of_script_table(definition, relation);
    else if (!definition->shape.column_count && !routine_find_shape(session, definition, error))
        return false;
    else if (definition->origin != ORIGIN_SCRIPT && statement->kind == OBJECT_TABLE_FUNCTION)
        relation->trace_need = TRACE_IF_ANY;
    else if (definition->origin != ORIGIN_SCRIPT)
        of_library_table(definition, relation);
    return true;
}

bool relation_find(struct session *session, const char *name, bool with_script,
                   struct relation *relation, struct error *error) {
    *relation = (struct relation){0};
    struct definition *definition =
        names_find(session->names, FAMILY_RELATION, bytes_of(name), with_script, error);
    const struct table_def *const *parsed = definition ? NULL : library_find_parsed(name);
    const struct table_function *function =
        definition || parsed ? NULL : library_find_table_function(name);
    if (definition && !relation_of_definition(session, definition, relation, error))
        relation->methods = NULL;
    else if (parsed)
        *relation = (struct relation){&parsed_methods,
                                      *parsed,
                                      .trace_need = TRACE_NEEDED,
                                      .is_kept = true,
                                      .is_cheap = !(*parsed)->derive,
                                      .has_end = table_takes_end(*parsed),
                                      .always_has_ts = always_has_ts(bytes_of((*parsed)->name)),
                                      .usual_rows = GUESSED_PARSED_ROWS,
                                      .parsed = parsed};
    else if (function)
        of_function(function, relation);
    else if (!definition && sqlite3_stricmp(name, RESULT_TABLE) == 0)
        error_set(error, RESULT_TABLE " holds the rows of the last perfetto_exec(script), "
                                      "which has not run or has failed");
    else if (!definition)
        error_set(error, "no such table: %s", name);
    definition_release(definition);
    return !error->code;
}

void relation_free(struct relation *relation) {
    definition_release(relation->definition);
}

struct table *relation_peek(const struct relation *relation, struct trace *trace) {
    return relation->is_kept && (trace || relation->trace_need == TRACE_UNUSED)
               ? relation->methods->peek(relation, trace)
               : NULL;
}

bool relation_read(const struct relation *relation, struct session *session, struct trace *trace,
                   sqlite3_value **arguments, struct relation_rows *rows, struct error *error) {
    unsigned failures = mem_failures();
    rows->table = NULL;
    rows->selected.count = 0;
    rows->is_selection = false;
    rows->trace_end = trace ? trace->end_ts : NULL_INT;
    if (!session_enter(session, relation->def->name, error))
        return false;
    rows->table = relation->methods->read(
        &(struct reading){relation, session, trace, arguments, rows, error});
    session_leave(session);
    return error_check_memory(error, failures);
}

void relation_rows_free(struct relation_rows *rows) {
    table_release(rows->scratch);
    VEC_FREE(&rows->selected);
    *rows = (struct relation_rows){0};
}

const struct column_def *relation_column_def(const struct relation *relation, size_t position) {
    return position < relation->def->column_count ? &relation->def->columns[position] : &end_column;
}

static struct column *cells_named(struct table *table, const char *name) {
    return table_column(table, (size_t)table_def_find(table->def, bytes_of(name)));
}

struct column *relation_cells(const struct relation_rows *rows, size_t position) {
    struct table *table = rows->table;
    if (position < table->def->column_count)
        return table_column(table, position);
    struct column *ts = cells_named(table, "ts");
    struct column *dur = cells_named(table, "dur");
    return ts && dur ? index_ends(table, ts, dur, rows->trace_end) : NULL;
}

bool relation_has_whole_times(const struct relation *relation) {
    const struct table_def *def = relation->def;
    return def->columns[table_def_find(def, BYTES("ts"))].type == COLUMN_INT &&
           def->columns[table_def_find(def, BYTES("dur"))].type == COLUMN_INT;
}
