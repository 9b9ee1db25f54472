/* The functions and the call stacks that weigh most in a profile of any format.
 *
 *     SELECT name, self_pct, total_pct FROM cpu_profile_top_functions LIMIT 10;
 *
 * A measure is a timebase of the samples, each of which weighs 1, or an aggregate_profile. Each has
 * rows of its own.
 */
#include "base/sort.h"
#include "functions/stacks/call_tree.h"
#include "functions/stacks/sample_window.h"

enum {
    MAX_TOP_STACKS = 10000 /* of a measure: the text of every stack could outweigh the trace */
};

#define MEASURE_COLUMN(COLUMN) \
    COLUMN(measure, TEXT, "The samples' timebase, or what a pprof or folded stacks measure.")

#define TOP_FUNCTION_COLUMNS(COLUMN)                                                     \
    MEASURE_COLUMN(COLUMN)                                                               \
    COLUMN(name, TEXT, "The function; its binary in brackets if it has no name.")        \
    COLUMN(mapping_name, TEXT, "The binary that it is in.")                              \
    COLUMN(in_kernel, INT, "1 if it is kernel code.")                                    \
    COLUMN(self, INT, "The samples, or the amount, in the function itself.")             \
    COLUMN(total, INT, "Those in it or in what it called. Recursion counts once.")       \
    COLUMN(self_pct, REAL, "self as a share of all the measure's stacks in the window.") \
    COLUMN(total_pct, REAL, "total as such a share.")
TABLE_STRUCT(top_function, TOP_FUNCTION_COLUMNS);

#define TOP_STACK_COLUMNS(COLUMN)                                               \
    MEASURE_COLUMN(COLUMN)                                                      \
    COLUMN(stack, TEXT, "Its functions, from the outermost to the innermost.")  \
    COLUMN(callsite_id, INT, "One of the callsites that read so.")              \
    COLUMN(weight, INT, "The samples, or the amount, with exactly this stack.") \
    COLUMN(pct, REAL, "Its share of all the measure's stacks in the window.")
TABLE_STRUCT(top_stack, TOP_STACK_COLUMNS);

struct measure {
    struct table_call *call;
    const struct stack_calls *calls;
    string_id name;
    struct call_tree tree;
};

typedef void (*measure_writer)(const struct measure *measure);

struct function_weight {
    const struct call_node *first;
    double self, total;
    size_t open; /* its nodes on the path to the one being visited */
};

typedef VEC(struct function_weight) function_weights;

/* The place of a node's function, added if need be; or NO_ROW. */
static row_id function_of(function_weights *functions, struct map *places,
                          const struct call_node *node) {
    uint64_t key = (uint64_t)node->name << 32 | node->mapping_name;
    row_id place = map_get_row(places, key);
    if (place == NO_ROW && VEC_PUSH(functions, (struct function_weight){node}))
        map_put(places, key, place = (row_id)functions->count - 1);
    return place;
}

/* Only a function's outermost call on a stack adds to its total. */
static void weigh_functions(const struct measure *measure, function_weights *functions) {
    const struct call_tree *tree = &measure->tree;
    struct map places = {0};
    row_list path = {0};
    for (size_t i = 0; i < tree->nodes.count && table_call_running(measure->call, i); i++) {
        const struct call_node *node = &tree->nodes.items[tree->order[i]];
        while (path.count > node->depth)
            functions->items[path.items[--path.count]].open--;
        row_id place = function_of(functions, &places, node);
        if (place >= functions->count || !VEC_PUSH(&path, place))
            break;
        struct function_weight *function = &functions->items[place];
        function->self += node->self;
        if (!function->open++)
            function->total += node->total;
    }
    map_free(&places);
    VEC_FREE(&path);
}

/* Stably reorders the places of some structs, so that a double in them descends. It is never
 * negative, so its bits are in the order of its values. */
static bool sort_heaviest_first(row_id *places, size_t count, const double *first, size_t stride) {
    uint64_t *keys = mem_alloc(count, sizeof *keys);
    for (size_t i = 0; keys && i < count; i++) {
        memcpy(&keys[i], (const char *)first + places[i] * stride, sizeof *keys);
        keys[i] = ~keys[i];
    }
    bool sorted = keys && sort_rows_by_keys(places, keys, count);
    mem_free(keys);
    return sorted;
}

static void write_functions(const struct measure *measure) {
    struct top_function_table *result = (struct top_function_table *)measure->call->result;
    function_weights all = {0};
    weigh_functions(measure, &all);
    row_id *order = all.count ? sort_identity(all.count) : NULL;
    bool sorted = order &&
                  sort_heaviest_first(order, all.count, &all.items->total, sizeof *all.items) &&
                  sort_heaviest_first(order, all.count, &all.items->self, sizeof *all.items);
    for (size_t i = 0; sorted && i < all.count && all.items[order[i]].total > 0; i++) {
        const struct function_weight *function = &all.items[order[i]];
        row_id row = table_add_row(&result->base);
        column_set_string(&result->measure, row, measure->name);
        stack_calls_set_text(measure->calls, &result->name, row, function->first->name);
        column_set_string(&result->mapping_name, row, function->first->mapping_name);
        column_set_int(&result->in_kernel, row, function->first->in_kernel);
        column_set_int(&result->self, row, saturating_from_real(function->self));
        column_set_int(&result->total, row, saturating_from_real(function->total));
        column_set_real(&result->self_pct, row, 100 * function->self / measure->tree.total);
        column_set_real(&result->total_pct, row, 100 * function->total / measure->tree.total);
    }
    mem_free(order);
    VEC_FREE(&all);
}

static void write_stacks(const struct measure *measure) {
    struct top_stack_table *result = (struct top_stack_table *)measure->call->result;
    const struct call_tree *tree = &measure->tree;
    const struct call_node *nodes = tree->nodes.items;
    if (!sort_heaviest_first(tree->order, tree->nodes.count, &nodes->self, sizeof *nodes))
        return;
    struct buffer text = {0};
    for (size_t i = 0;
         i < min_size(tree->nodes.count, MAX_TOP_STACKS) && nodes[tree->order[i]].self > 0; i++) {
        const struct call_node *node = &nodes[tree->order[i]];
        text.size = 0;
        stack_calls_print(measure->calls, node->callsite,
                          (struct stack_style){BYTES(STACK_SEPARATOR)}, &text);
        row_id row = table_add_row(&result->base);
        column_set_string(&result->measure, row, measure->name);
        column_set_text(&result->stack, row, buffer_bytes(&text));
        column_set_row(&result->callsite_id, row, node->callsite);
        column_set_int(&result->weight, row, saturating_from_real(node->self));
        column_set_real(&result->pct, row, 100 * node->self / tree->total);
    }
    buffer_free(&text);
}

/* The stacks of each measure, as rows of `_sample` or of aggregate_sample. */
struct measured_rows {
    string_id name;
    bool aggregated;
    row_list rows;
};

struct measures {
    VEC(struct measured_rows) list;
    struct map places;
};

static void add_row(struct measures *measures, uint32_t id, struct measured_rows blank,
                    row_id row) {
    uint64_t key = (uint64_t)blank.aggregated << 32 | id;
    row_id place = map_get_row(&measures->places, key);
    if (place == NO_ROW && VEC_PUSH(&measures->list, blank))
        map_put(&measures->places, key, place = (row_id)measures->list.count - 1);
    if (place < measures->list.count)
        VEC_PUSH(&measures->list.items[place].rows, row);
}

/* An aggregate profile has no times or threads, so only the whole trace includes it. */
static void find_measures(const struct sample_window *window, struct measures *measures) {
    const struct _sample_table *samples = _sample_table(window->trace);
    for (row_id row = 0; row < samples->base.row_count; row++) {
        string_id timebase = column_string(&samples->timebase, row);
        if (sample_window_has(window, row))
            add_row(measures, timebase, (struct measured_rows){timebase}, row);
    }
    const struct aggregate_sample_table *totals = aggregate_sample_table(window->trace);
    for (row_id row = 0; window->is_whole && row < totals->base.row_count; row++) {
        row_id profile = column_row(&totals->aggregate_profile_id, row);
        string_id name =
            column_string(&aggregate_profile_table(window->trace)->sample_type_type, profile);
        add_row(measures, profile, (struct measured_rows){name, true}, row);
    }
}

static void add_stacks(struct measure *measure, const struct measured_rows *given) {
    const struct aggregate_sample_table *totals = aggregate_sample_table(measure->call->trace);
    const struct column *callsites = given->aggregated
                                         ? &totals->callsite_id
                                         : &_sample_table(measure->call->trace)->callsite_id;
    for (size_t i = 0; i < given->rows.count && table_call_running(measure->call, i); i++) {
        row_id row = given->rows.items[i];
        row_id node =
            call_tree_add_stack(&measure->tree, measure->calls, NO_ROW, column_row(callsites, row));
        call_tree_weigh(&measure->tree, node,
                        given->aggregated ? column_real(&totals->value, row) : 1);
    }
}

static void run_top(struct table_call *call, bool by_mapping, measure_writer write) {
    struct sample_window window;
    const struct stack_calls *calls =
        stack_calls_of(call->trace, &call->host->interrupt, call->error);
    if (!calls || !sample_window_read(call, &window))
        return;
    struct measures measures = {0};
    find_measures(&window, &measures);
    VEC_FOR_EACH (&measures.list, given) {
        struct measure measure = {
            call, calls, given->name, {&calls->strings, .by_mapping = by_mapping}};
        if (interrupt_poll(&call->host->interrupt, call->error))
            add_stacks(&measure, given);
        if (!call->error->code && measure.tree.nodes.count && call_tree_finish(&measure.tree))
            write(&measure);
        call_tree_free(&measure.tree);
        VEC_FREE(&given->rows);
    }
    VEC_FREE(&measures.list);
    map_free(&measures.places);
}

static void run_top_functions(struct table_call *call) {
    run_top(call, true, write_functions);
}

static void run_top_stacks(struct table_call *call) {
    run_top(call, false, write_stacks);
}

DEFINE_TABLE_FUNCTION(
    cpu_profile_top_functions,
    .table =
        TABLE_DEF(cpu_profile_top_functions, TOP_FUNCTION_COLUMNS,
                  "The functions of a profile of any format, with the heaviest by self first."),
    .parameters = WINDOW_PARAMETERS, .needs_trace = true, .cached = true, .run = run_top_functions);

DEFINE_TABLE_FUNCTION(cpu_profile_top_stacks,
                      .table = TABLE_DEF(cpu_profile_top_stacks, TOP_STACK_COLUMNS,
                                         "The call stacks of a profile of any format, heaviest "
                                         "first: at most 10,000 for each measure."),
                      .parameters = WINDOW_PARAMETERS, .needs_trace = true, .cached = true,
                      .run = run_top_stacks);
