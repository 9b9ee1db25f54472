#include "ext/table/computed.h"

#include "ext/routines/routine.h"
#include "ext/table/key_join.h"

/* Where a column of a view is copied from when it is first read. */
struct origin_column {
    struct table *table;
    size_t position;
    const struct column *rows; /* of `table`, for each row of the view; NULL if they are the same */
};

/* A view such as thread_slice has many columns and most of a trace's rows, and a query wants few of
 * them. So its query gives only the rowids that it joins, and what it calculates. */
struct computed {
    struct table_def def; /* of such a view. It must come first. */
    VEC(struct origin_column) origins;
    struct definition *query;
    struct table *joined; /* what the query gave */

    struct table *table;
    struct definition *definition; /* it also keeps its own address from naming anything else */
};

struct computation {
    struct session *session;
    struct definition *definition;
    table_reader read;
};

static void destroy_computed(void *result) {
    struct computed *computed = result;
    table_release(computed->table);
    table_release(computed->joined);
    definition_release(computed->query);
    definition_release(computed->definition);
    VEC_FREE(&computed->origins);
    mem_free(computed);
}

static void copy_column(struct table *table, struct column *to) {
    const struct computed *computed = (const struct computed *)table->def;
    const struct origin_column *origin = &computed->origins.items[to - table->columns];
    const struct column *from = table_column(origin->table, origin->position);
    if (!from)
        return;
    bool are_integers = from->storage == STORAGE_INT && to->storage == STORAGE_INT;
    bool are_strings = from->storage == STORAGE_TEXT && to->storage == STORAGE_TEXT;
    for (row_id row = 0; row < table->row_count; row++) {
        row_id at = origin->rows ? column_row(origin->rows, row) : row;
        if (at == NO_ROW)
            continue;
        if (are_integers)
            column_set_int(to, row, column_int(from, at));
        else if (from->storage == STORAGE_ID && to->storage == STORAGE_INT)
            column_set_int(to, row, at);
        else if (are_strings && column_string(from, at) <= table->pool->inherited)
            column_set_string(to, row, column_string(from, at));
        else
            column_set_value(to, row, column_value(from, at));
    }
}

struct join_plan {
    const struct view_outline *outline;
    VEC(struct table *) tables; /* by source; NULL for what has no rowids */
    VEC(size_t) sources;        /* by column of the view; NOT_FOUND for one that is calculated */
};

static bool is_integer(enum column_type type) {
    return type == COLUMN_ID || type == COLUMN_INT || type == COLUMN_ARG_SET;
}

/* The source that the column is copied from, with its place there; or NOT_FOUND. */
static size_t find_origin(const struct join_plan *plan, size_t position,
                          struct origin_column *origin) {
    const struct view_column *column = &plan->outline->columns.items[position];
    enum column_type type = plan->outline->view->shape.columns[position].type;
    for (size_t i = 0; column->name.data && i < plan->tables.count; i++) {
        const struct token *alias = plan->outline->sources.items[i].alias;
        struct table *table = plan->tables.items[i];
        if (column->table && !(alias && token_same_name(column->table, alias)))
            continue;
        if (!table)
            break;
        int found = table_def_find(table->def, column->name);
        if (found < 0)
            continue;
        enum column_type own = table->def->columns[found].type;
        *origin = (struct origin_column){table, (size_t)found};
        return own == type || (is_integer(own) && is_integer(type)) ? i : NOT_FOUND;
    }
    return NOT_FOUND;
}

static bool is_copied_from(const struct join_plan *plan, size_t source) {
    VEC_FOR_EACH (&plan->sources, used)
        if (*used == source)
            return true;
    return false;
}

/* The source that gives ts, in whose order the rows come; or NOT_FOUND. */
static size_t leading_source(const struct join_plan *plan) {
    return plan->sources.items[table_def_find(&plan->outline->view->shape, BYTES("ts"))];
}

static void add_wanted(struct buffer *declared, struct buffer *selected, char kind, size_t number,
                       const char *type) {
    const char *comma = declared->size ? ", " : "";
    buffer_printf(declared, "%s%c%zu %s", comma, kind, number, type);
    buffer_printf(selected, "%s%c%zu", comma, kind, number);
}

/* Its columns are r<source> for each rowid and c<position> for what is calculated. SQLite leaves
 * out the work for the view's other columns.
 */
static void write_query(const struct join_plan *plan, struct buffer *sql) {
    const struct view_outline *outline = plan->outline;
    const struct statement *view = &outline->view->statement;
    struct buffer declared = {0};
    struct buffer selected = {0};
    struct buffer inner = {0};
    struct buffer rowids = {0};
    for (size_t i = 0; i < plan->sources.count; i++) {
        buffer_printf(&inner, "%sc%zu", i ? ", " : "", i);
        if (plan->sources.items[i] == NOT_FOUND)
            add_wanted(&declared, &selected, 'c', i, view->columns.items[i].type);
    }
    for (size_t i = 0; i < plan->tables.count; i++) {
        if (!is_copied_from(plan, i))
            continue;
        add_wanted(&declared, &selected, 'r', i, "LONG");
        buffer_printf(&inner, ", r%zu", i);
        buffer_printf(&rowids, ", %.*s.rowid ",
                      BYTES_FORMAT(outline->sources.items[i].alias->text));
    }
    buffer_printf(sql, "CREATE PERFETTO TABLE %s(%s) AS WITH _view(%s) AS (SELECT ", view->name,
                  buffer_text(&declared), buffer_text(&inner));
    tokens_render(outline->items, sql);
    buffer_append(sql, buffer_bytes(&rowids));
    tokens_render(outline->rest, sql);
    buffer_printf(sql, ") SELECT %s FROM _view", buffer_text(&selected));
    size_t leading = leading_source(plan);
    if (leading != NOT_FOUND && !outline->is_ordered)
        buffer_printf(sql, " ORDER BY r%zu", leading);
    buffer_free(&declared);
    buffer_free(&selected);
    buffer_free(&inner);
    buffer_free(&rowids);
}

static size_t joined_position(const struct table *joined, char kind, size_t number) {
    struct buffer name = {0};
    buffer_printf(&name, "%c%zu", kind, number);
    int position = table_def_find(joined->def, buffer_bytes(&name));
    buffer_free(&name);
    return (size_t)max_int(position, 0);
}

static bool run_join(const struct computation *computation, struct trace *trace,
                     const struct join_plan *plan, struct computed *computed, struct error *error) {
    struct buffer sql = {0};
    write_query(plan, &sql);
    struct definition *query = computed->query =
        definition_parse(buffer_bytes(&sql), ORIGIN_LIBRARY, NULL, error);
    buffer_free(&sql);
    if (!query || !definition_shape_as_declared(query) ||
        !(computed->joined = table_create(&query->shape, &trace->strings)))
        return false;
    query->reads_views_as_tables = true;
    struct table *joined = computed->joined;
    for (size_t i = 0; i < plan->sources.count; i++) {
        size_t source = plan->sources.items[i];
        if (source == NOT_FOUND)
            computed->origins.items[i] =
                (struct origin_column){joined, joined_position(joined, 'c', i)};
        else
            computed->origins.items[i].rows =
                &joined->columns[joined_position(joined, 'r', source)];
    }
    return routine_collect(computation->session, query, trace, NULL, joined, error);
}

static bool join_by_keys(const struct join_plan *plan, struct computed *computed) {
    if (is_copied_from(plan, NOT_FOUND) ||
        !(computed->joined = key_join(plan->outline, plan->tables.items, leading_source(plan))))
        return false;
    for (size_t i = 0; i < plan->sources.count; i++)
        computed->origins.items[i].rows = &computed->joined->columns[plan->sources.items[i]];
    return true;
}

/* Whether it only picks and renames the columns of one table. */
static bool keeps_every_row(const struct join_plan *plan) {
    struct tokens rest = plan->outline->rest;
    if (plan->tables.count != 1 || is_copied_from(plan, NOT_FOUND))
        return false;
    rest.at = plan->outline->sources.items[0].alias + 1;
    return tokens_peek(&rest)->kind == TOKEN_END;
}

static bool plan_join(const struct computation *computation, struct trace *trace,
                      struct join_plan *plan, struct computed *computed, struct error *error) {
    unsigned failures = mem_failures();
    struct buffer name = {0};
    VEC_FOR_EACH (&plan->outline->sources, source) {
        name.size = 0;
        if (source->name && !source->arguments.at && !error->code)
            token_unquote(source->name, &name);
        VEC_PUSH(&plan->tables, name.size ? computation->read(computation->session, trace,
                                                              buffer_text(&name), error)
                                          : NULL);
    }
    buffer_free(&name);
    size_t count = plan->outline->columns.count;
    for (size_t i = 0; i < count && VEC_EXTEND(&computed->origins, count); i++)
        VEC_PUSH(&plan->sources, find_origin(plan, i, &computed->origins.items[i]));
    return error_check_memory(error, failures) && plan->tables.items && plan->sources.items;
}

static void compute_join(const struct computation *computation, struct trace *trace,
                         const struct view_outline *outline, struct computed *computed,
                         struct error *error) {
    struct definition *view = computed->definition;
    struct join_plan plan = {outline};
    size_t count = view->shape.column_count;
    struct column_def *columns = arena_alloc(&view->arena, count * sizeof *columns);
    if (columns && plan_join(computation, trace, &plan, computed, error) &&
        (keeps_every_row(&plan) || join_by_keys(&plan, computed) ||
         run_join(computation, trace, &plan, computed, error))) {
        for (size_t i = 0; i < count; i++) {
            columns[i] = view->shape.columns[i];
            columns[i].derive = copy_column;
        }
        computed->def = view->shape;
        computed->def.columns = columns;
        if ((computed->table = table_create(&computed->def, &trace->strings)))
            computed->table->row_count =
                (computed->joined ? computed->joined : plan.tables.items[0])->row_count;
    }
    VEC_FREE(&plan.tables);
    VEC_FREE(&plan.sources);
}

static void *compute(struct trace *trace, void *context, struct error *error) {
    const struct computation *computation = context;
    struct computed *computed = mem_zalloc(1, sizeof *computed);
    if (!computed)
        return NULL;
    struct definition *definition = computed->definition =
        definition_retain(computation->definition);
    struct view_outline outline;
    if (view_outline_read(definition, &outline))
        compute_join(computation, trace, &outline, computed, error);
    else if ((computed->table = table_create(&definition->shape, &trace->strings)))
        routine_collect(computation->session, definition, trace, NULL, computed->table, error);
    view_outline_free(&outline);
    return computed;
}

struct table *computed_table(struct session *session, struct trace *trace,
                             struct definition *definition, table_reader read,
                             struct error *error) {
    struct trace_lazy_result result = {definition->identity, compute, destroy_computed,
                                       &(struct computation){session, definition, read},
                                       &session->host.interrupt};
    const struct computed *computed = trace_lazy_result(trace, &result, error);
    return computed ? computed->table : NULL;
}

struct table *computed_table_if_built(struct trace *trace, const void *identity) {
    const struct computed *computed = trace_lazy_result_if_built(trace, identity);
    return computed ? computed->table : NULL;
}
