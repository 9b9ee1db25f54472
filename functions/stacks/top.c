/* The functions, the call stacks and the call tree of a profile of any format, by weight.
 *
 *     SELECT name, self_pct, total_pct FROM cpu_profile_top_functions LIMIT 10;
 *
 * Each measure has rows of its own. A share is of the sum of the sizes of the weights, as in pprof,
 * so that in a difference of two profiles what grew and what shrank do not cancel out.
 */
#include <math.h>

#include "base/sort.h"
#include "functions/stacks/sample_window.h"
#include "functions/stacks/stack_merger.h"

enum {
    MAX_TOP_STACKS = 10000 /* of a measure: the text of every stack could outweigh the trace */
};

#define MEASURE_COLUMN(COLUMN) \
    COLUMN(measure, TEXT, "The samples' timebase, or what a pprof or folded stacks measure.")
#define UNIT_COLUMN(COLUMN) \
    COLUMN(unit, TEXT, "That of the weights: 'samples' if every sample counts alike.")

#define FUNCTION_COLUMNS(COLUMN)                                                         \
    MEASURE_COLUMN(COLUMN)                                                               \
    COLUMN(name, TEXT, "The function; its binary in brackets if it has no name.")        \
    COLUMN(mapping_name, TEXT, "The binary that it is in.")                              \
    COLUMN(in_kernel, INT, "1 if it is kernel code.")                                    \
    COLUMN(self, ANY, "The weight of the samples in the function itself.")               \
    COLUMN(total, ANY, "That of those in it or in what it called, each counted once.")   \
    COLUMN(self_pct, REAL, "self as a share of all the measure's stacks in the window.") \
    COLUMN(total_pct, REAL, "total as such a share.")                                    \
    UNIT_COLUMN(COLUMN)                                                                  \
    COLUMN(source_file, TEXT, "The file that defines it, if known.")                     \
    COLUMN(line_number, INT, "The line that defines a function of a script.")

#define TREE_COLUMNS(COLUMN)                           \
    FUNCTION_COLUMNS(COLUMN)                           \
    COLUMN(id, INT, "The node.")                       \
    COLUMN(parent_id, INT, "The node that called it.") \
    COLUMN(depth, INT, "How many callers it has.")
TABLE_STRUCT(call_tree, TREE_COLUMNS);

#define TOP_STACK_COLUMNS(COLUMN)                                              \
    MEASURE_COLUMN(COLUMN)                                                     \
    COLUMN(stack, TEXT, "Its functions, from the outermost to the innermost.") \
    COLUMN(callsite_id, INT, "One of the callsites that read so.")             \
    COLUMN(weight, ANY, "The weight of the samples with exactly this stack.")  \
    COLUMN(pct, REAL, "Its share of all the measure's stacks in the window.")  \
    UNIT_COLUMN(COLUMN)
TABLE_STRUCT(top_stack, TOP_STACK_COLUMNS);

#define FUNCTION_TOTAL_COLUMNS(COLUMN)                                      \
    MEASURE_COLUMN(COLUMN)                                                  \
    COLUMN(name, TEXT, "What the function is called in any build.")         \
    COLUMN(self, ANY, "The periods of the samples in the function itself.") \
    COLUMN(total, ANY, "Those of the samples in it or in what it called.")  \
    COLUMN(unit, TEXT, "Their unit.")
TABLE_STRUCT(function_total, FUNCTION_TOTAL_COLUMNS);

/* One measure's stacks in the window. */
struct profile {
    struct table *result;
    struct sample_window *window;
    const struct measure *measure;
    struct flame_tree tree;
    double whole; /* what a share is of */
};

typedef void (*profile_writer)(struct profile *profile);

struct function_weight {
    row_id call; /* in stack_calls.all */
    row_id open; /* its nodes on the path to the one being visited */
    double self, total;
};

typedef VEC(struct function_weight) function_weights;

/* Only a function's outermost call on a stack adds to its total. */
static void weigh_functions(struct profile *profile, function_weights *functions) {
    const struct flame_tree *tree = &profile->tree;
    struct map places = {0};
    row_list path = {0};
    for (size_t i = 0; i < tree->nodes.count && pace_step(&profile->window->pace); i++) {
        row_id row = tree->order[i];
        const struct flame_node *node = &tree->nodes.items[row];
        while (path.count > node->depth)
            functions->items[path.items[--path.count]].open--;
        row_id place = flame_key_of_pair(&places, node->key, 0) - 1;
        if (place == functions->count)
            VEC_PUSH(functions, (struct function_weight){node->origin});
        if (place >= functions->count || !VEC_PUSH(&path, place))
            break;
        struct function_weight *function = &functions->items[place];
        function->self += *flame_self(tree, row);
        if (!function->open++)
            function->total += *flame_total(tree, row);
    }
    map_free(&places);
    VEC_FREE(&path);
}

/* Stably reorders the places of some structs, so that the size of a double in them descends. The
 * bits of a size are in the order of its values. */
static bool sort_heaviest_first(row_id *places, size_t count, const double *first, size_t stride) {
    uint64_t *keys = mem_alloc(count, sizeof *keys);
    for (size_t i = 0; keys && i < count; i++) {
        memcpy(&keys[i], (const char *)first + places[i] * stride, sizeof *keys);
        keys[i] = ~keys[i] | COLUMN_SIGN_BIT;
    }
    bool sorted = keys && sort_rows_by_keys(places, keys, count);
    mem_free(keys);
    return sorted;
}

/* Adds a row, and sets the FUNCTION_COLUMNS. */
static row_id write_function(const struct profile *profile, struct function_weight function) {
    struct call_tree_table *result = (struct call_tree_table *)profile->result;
    const struct stack_calls *calls = profile->window->calls;
    const struct stack_call *call = &calls->all.items[function.call];
    const struct stack_profile_symbol_table *symbols =
        stack_profile_symbol_table(profile->window->trace);
    row_id row = table_add_row(&result->base);
    column_set_string(&result->measure, row, profile->measure->name);
    stack_calls_set_text(calls, &result->name, row, call->label);
    column_set_string(&result->mapping_name, row, call->mapping_name);
    column_set_int(&result->in_kernel, row, call->in_kernel);
    column_set_value(&result->self, row, weight_value(function.self));
    column_set_value(&result->total, row, weight_value(function.total));
    column_set_real(&result->self_pct, row, 100 * function.self / profile->whole);
    column_set_real(&result->total_pct, row, 100 * function.total / profile->whole);
    column_set_text(&result->unit, row, profile->measure->unit);
    stack_calls_set_text(calls, &result->source_file, row,
                         column_string(&symbols->source_file, call->symbol));
    if (call->place)
        column_set_int(&result->line_number, row, column_int(&symbols->line_number, call->symbol));
    return row;
}

static void write_functions(struct profile *profile) {
    function_weights all = {0};
    weigh_functions(profile, &all);
    row_id *order = all.count ? sort_identity(all.count) : NULL;
    bool sorted = order &&
                  sort_heaviest_first(order, all.count, &all.items->total, sizeof *all.items) &&
                  sort_heaviest_first(order, all.count, &all.items->self, sizeof *all.items);
    for (size_t i = 0; sorted && i < all.count; i++)
        if (all.items[order[i]].self || all.items[order[i]].total)
            write_function(profile, all.items[order[i]]);
    mem_free(order);
    VEC_FREE(&all);
}

static void write_lasting_functions(struct profile *profile) {
    struct function_total_table *result = (struct function_total_table *)profile->result;
    const struct stack_calls *calls = profile->window->calls;
    double scale = measure_scale(profile->measure);
    function_weights all = {0};
    weigh_functions(profile, &all);
    VEC_FOR_EACH (&all, function) {
        row_id row = table_add_row(&result->base);
        column_set_string(&result->measure, row, profile->measure->name);
        stack_calls_set_text(calls, &result->name, row,
                             calls->all.items[function->call].lasting_name);
        column_set_value(&result->self, row, weight_value(function->self * scale));
        column_set_value(&result->total, row, weight_value(function->total * scale));
        column_set_text(&result->unit, row, profile->measure->period_unit);
    }
    VEC_FREE(&all);
}

static void write_tree(struct profile *profile) {
    struct call_tree_table *result = (struct call_tree_table *)profile->result;
    const struct flame_tree *tree = &profile->tree;
    row_list path = {0};
    for (size_t i = 0; i < tree->nodes.count && pace_step(&profile->window->pace); i++) {
        row_id at = tree->order[i];
        const struct flame_node *node = &tree->nodes.items[at];
        row_id row =
            write_function(profile, (struct function_weight){node->origin, 0, *flame_self(tree, at),
                                                             *flame_total(tree, at)});
        INVARIANT(node->depth <= path.count);
        path.count = node->depth;
        column_set_row(&result->id, row, row);
        column_set_row(&result->parent_id, row, path.count ? *VEC_LAST(&path) : NO_ROW);
        column_set_int(&result->depth, row, node->depth);
        if (!VEC_PUSH(&path, row))
            break;
    }
    VEC_FREE(&path);
}

static void write_stacks(struct profile *profile) {
    struct top_stack_table *result = (struct top_stack_table *)profile->result;
    const struct flame_tree *tree = &profile->tree;
    if (!sort_heaviest_first(tree->order, tree->nodes.count, tree->self.items, sizeof(double)))
        return;
    struct buffer text = {0};
    for (size_t i = 0; i < min_size(tree->nodes.count, MAX_TOP_STACKS); i++) {
        row_id callsite = tree->nodes.items[tree->order[i]].example;
        double weight = *flame_self(tree, tree->order[i]);
        if (!weight)
            break;
        text.size = 0;
        stack_calls_print(profile->window->calls, callsite, BYTES(STACK_SEPARATOR), &text);
        row_id row = table_add_row(&result->base);
        column_set_string(&result->measure, row, profile->measure->name);
        column_set_text(&result->stack, row, buffer_bytes(&text));
        column_set_row(&result->callsite_id, row, callsite);
        column_set_value(&result->weight, row, weight_value(weight));
        column_set_real(&result->pct, row, 100 * weight / profile->whole);
        column_set_text(&result->unit, row, profile->measure->unit);
    }
    buffer_free(&text);
}

static void merge_stacks(struct profile *profile, const row_list *rows,
                         enum stack_merging merging) {
    struct sample_window *window = profile->window;
    struct stack_merger merger = stack_merger_of(&profile->tree, window->calls, merging);
    for (size_t i = 0; i < rows->count && pace_step(&window->pace); i++) {
        struct weighted_stack stack =
            measure_stack(window->measures, profile->measure, rows->items[i]);
        if (!stack.weight)
            continue;
        flame_tree_weigh(&profile->tree, stack_merge(&merger, stack.callsite), 0, stack.weight);
        if (stack.callsite != NO_ROW || profile->measure->aggregated)
            profile->whole += fabs(stack.weight);
    }
    stack_merger_free(&merger);
    if (profile->measure->base_total)
        profile->whole = profile->measure->base_total;
}

static void write_measures(struct table_call *call, struct sample_window *window,
                           enum stack_merging merging, profile_writer write) {
    const struct measures *measures = window->measures;
    row_list *chosen = mem_zalloc(measures->list.count, sizeof *chosen);
    if (!chosen)
        return;
    for (size_t i = 0; !window->is_whole && i < window->samples.count; i++) {
        row_id sample = window->samples.items[i];
        row_list *rows = &chosen[measure_of_sample(measures, sample)];
        VEC_PUSH(rows, sample);
    }
    for (size_t i = 0; i < measures->list.count; i++) {
        struct profile profile = {
            call->result, window, &measures->list.items[i], {&window->calls->strings, 1}};
        /* An aggregate profile has no times or threads, so only the whole trace includes it. */
        if (!call->error->code)
            merge_stacks(&profile, window->is_whole ? &profile.measure->rows : &chosen[i], merging);
        if (!call->error->code && profile.tree.nodes.count && flame_tree_add_up(&profile.tree) &&
            flame_tree_sort(&profile.tree))
            write(&profile);
        flame_tree_free(&profile.tree);
        VEC_FREE(&chosen[i]);
    }
    mem_free(chosen);
}

static void run(struct table_call *call, enum stack_merging merging, profile_writer write) {
    struct sample_window window;
    if (sample_window_open(&window, call))
        write_measures(call, &window, merging, write);
    sample_window_close(&window);
}

static void run_top_functions(struct table_call *call) {
    run(call, MERGE_WITHIN_BINARIES, write_functions);
}

static void run_function_totals(struct table_call *call) {
    run(call, MERGE_NAMES, write_lasting_functions);
}

static void run_call_tree(struct table_call *call) {
    run(call, MERGE_WITHIN_BINARIES, write_tree);
}

static void run_top_stacks(struct table_call *call) {
    run(call, MERGE_FUNCTIONS, write_stacks);
}

DEFINE_TABLE_FUNCTION(
    cpu_profile_top_functions,
    .table =
        TABLE_DEF(cpu_profile_top_functions, FUNCTION_COLUMNS,
                  "The functions of a profile of any format, with the heaviest by self first."),
    .parameters = WINDOW_PARAMETERS, .needs_trace = true, .cached = true, .run = run_top_functions);

DEFINE_TABLE_FUNCTION(cpu_profile_call_tree,
                      .table = TABLE_DEF(cpu_profile_call_tree, TREE_COLUMNS,
                                         "The calls of a profile of any format as a weighted tree, "
                                         "depth first: the rows of its flame graph."),
                      .parameters = WINDOW_PARAMETERS, .needs_trace = true, .cached = true,
                      .run = run_call_tree);

DEFINE_TABLE_FUNCTION(cpu_profile_top_stacks,
                      .table = TABLE_DEF(cpu_profile_top_stacks, TOP_STACK_COLUMNS,
                                         "The call stacks of a profile of any format, heaviest "
                                         "first: at most 10,000 for each measure."),
                      .parameters = WINDOW_PARAMETERS, .needs_trace = true, .cached = true,
                      .run = run_top_stacks);

DEFINE_TABLE_FUNCTION(_function_totals,
                      .table = TABLE_DEF(_function_totals, FUNCTION_TOTAL_COLUMNS,
                                         "The functions of a profile, as two traces are compared."),
                      .needs_trace = true, .cached = true, .run = run_function_totals);
