#include "ext/table/relation.h"

#include "ext/library/library.h"
#include "ext/library/routine.h"

enum {
    GUESSED_LIBRARY_ROWS = 1000,
    GUESSED_PARSED_ROWS = 1000000,
    /* A scratch table keeps its strings from one call to the next, up to this many. */
    SCRATCH_STRINGS = 4096
};

static bool find_native(const char *name, struct relation *relation) {
    REGISTRY_FOR_EACH (trace_tables, entry) {
        if (sqlite3_stricmp((*entry)->name, name) == 0) {
            *relation = (struct relation){.def = *entry,
                                          .trace_need = TRACE_NEEDED,
                                          .usual_rows = GUESSED_PARSED_ROWS,
                                          .parsed = entry};
            return true;
        }
    }
    REGISTRY_FOR_EACH (table_functions, entry) {
        const struct table_function *function = *entry;
        if (sqlite3_stricmp(function->table.name, name) != 0)
            continue;
        bool needs_trace = function->needs_trace || function->cached || function->selects_from;
        *relation = (struct relation){.def = &function->table,
                                      .trace_need = needs_trace ? TRACE_NEEDED : TRACE_UNUSED,
                                      .direct_only = function->direct_only,
                                      .usual_rows = function->usual_rows ? function->usual_rows
                                                                         : GUESSED_LIBRARY_ROWS,
                                      .function = function};
        for (size_t i = 0; i < FUNCTION_MAX_PARAMETERS && function->parameters[i].name; i++) {
            relation->parameters[relation->parameter_count++] = function->parameters[i].name;
            relation->required_count +=
                relation->required_count == i && !function->parameters[i].optional;
        }
        return true;
    }
    return false;
}

bool relation_is_native(const char *name) {
    struct relation unused;
    return find_native(name, &unused);
}

static bool adopt_definition(struct session *session, struct definition *definition,
                             struct relation *relation, struct error *error) {
    const struct statement *statement = &definition->statement;
    *relation = (struct relation){.usual_rows = GUESSED_LIBRARY_ROWS, .definition = definition};
    if (statement->parameters.count > RELATION_MAX_PARAMETERS)
        return error_set(error, "%s has more than %d parameters", statement->name,
                         RELATION_MAX_PARAMETERS);
    relation->parameter_count = relation->required_count = statement->parameters.count;
    for (size_t i = 0; i < statement->parameters.count; i++)
        relation->parameters[i] = statement->parameters.items[i].name;
    if (definition->origin != ORIGIN_SCRIPT)
        relation->trace_need =
            statement->kind == OBJECT_TABLE_FUNCTION ? TRACE_IF_ANY : TRACE_NEEDED;
    relation->def = definition->rows ? definition->rows->def : &definition->shape;
    return relation->def->column_count || routine_find_shape(session, definition, error);
}

bool relation_find(struct session *session, const char *name, bool with_script,
                   struct relation *relation, struct error *error) {
    *relation = (struct relation){0};
    struct definition *definition =
        library_find(session, FAMILY_RELATION, bytes_of(name), with_script, error);
    if (definition)
        return adopt_definition(session, definition, relation, error);
    if (find_native(name, relation) && !error->code)
        return true;
    if (sqlite3_stricmp(name, RESULT_TABLE) == 0)
        return error_set(error, RESULT_TABLE " holds the rows of the last perfetto_exec(script), "
                                             "which has not run or has failed");
    return error_set(error, "no such table: %s", name);
}

void relation_free(struct relation *relation) {
    definition_release(relation->definition);
}

bool relation_is_kept(const struct relation *relation) {
    const struct definition *definition = relation->definition;
    if (definition && definition->origin == ORIGIN_SCRIPT)
        return definition->rows != NULL;
    if (definition)
        return definition->statement.kind != OBJECT_TABLE_FUNCTION;
    return relation->parsed || (relation->function->cached && !relation->required_count);
}

struct table *relation_peek(const struct relation *relation, struct trace *trace) {
    const struct definition *definition = relation->definition;
    if (definition && definition->origin == ORIGIN_SCRIPT)
        return definition->rows;
    if (!trace)
        return NULL;
    if (definition)
        return library_built_table(trace, definition->identity);
    if (relation->parsed && !relation->def->derive)
        return trace->tables[relation->parsed - trace_tables_first];
    return trace_lazy_result_if_built(trace, relation->parsed ? (const void *)relation->def
                                                              : (const void *)relation->function);
}

static bool reset_scratch(struct relation_rows *rows, const struct table_def *def,
                          const struct trace *trace) {
    if (rows->scratch && rows->scratch->own_pool.strings.count < SCRATCH_STRINGS) {
        table_clear(rows->scratch);
    } else {
        table_release(rows->scratch);
        rows->scratch = table_create(def, trace ? &trace->strings : NULL);
    }
    rows->table = rows->scratch;
    return rows->table != NULL;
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

static void call_function(const struct relation *relation, struct table_call *call,
                          sqlite3_value **arguments, struct relation_rows *rows) {
    const struct table_function *function = relation->function;
    bool has_arguments = false;
    for (size_t i = 0; i < relation->parameter_count; i++) {
        call->arguments[i] = arguments[i];
        has_arguments |= arguments[i] != NULL;
    }
    if (function->cached && !has_arguments) {
        struct trace_lazy_result product = {function, build_cached, destroy_cached,
                                            &(struct cached_call){function, call->host},
                                            &call->host->interrupt};
        rows->table = trace_lazy_result(call->trace, &product, call->error);
    } else if (function->selects_from) {
        rows->table =
            trace_table(call->trace, &trace_tables_first[*function->selects_from], call->error);
        rows->is_selection = true;
        call->selected = &rows->selected;
        if (rows->table)
            run_function(function, call);
    } else if (reset_scratch(rows, relation->def, call->trace)) {
        call->result = rows->scratch;
        run_function(function, call);
    }
}

bool relation_read(const struct relation *relation, struct session *session, struct trace *trace,
                   sqlite3_value **arguments, struct relation_rows *rows, struct error *error) {
    struct definition *definition = relation->definition;
    unsigned failures = mem_failures();
    rows->table = NULL;
    rows->selected.count = 0;
    rows->is_selection = false;
    if (!session_enter(session, relation->def->name, error))
        return false;
    if (relation->parsed)
        rows->table = trace_table(trace, relation->parsed, error);
    else if (relation->function)
        call_function(relation,
                      &(struct table_call){.host = &session->host, .trace = trace, .error = error},
                      arguments, rows);
    else if (definition->rows)
        rows->table = definition->rows;
    else if (relation_is_kept(relation))
        rows->table = library_table(session, trace, definition, error);
    else if (reset_scratch(rows, relation->def, trace))
        routine_collect(session, definition, trace, arguments, rows->scratch, error);
    session_leave(session);
    return error_check_memory(error, failures);
}

void relation_rows_free(struct relation_rows *rows) {
    table_release(rows->scratch);
    VEC_FREE(&rows->selected);
    *rows = (struct relation_rows){0};
}

void relation_each_name(const struct session *session, relation_visitor visit, void *context) {
    REGISTRY_FOR_EACH (trace_tables, entry)
        visit(context, (*entry)->name, NULL);
    REGISTRY_FOR_EACH (table_functions, entry)
        visit(context, (*entry)->table.name, NULL);
    for (size_t i = 0; i < embedded_object_count; i++)
        if (family_of(embedded_objects[i].kind) == FAMILY_RELATION)
            visit(context, embedded_objects[i].name, &embedded_objects[i]);
    for (size_t i = 0; session && i < session->user.objects.count; i++) {
        const struct statement *statement = &session->user.objects.items[i]->statement;
        if (family_of(statement->kind) == FAMILY_RELATION)
            visit(context, statement->name, NULL);
    }
}
