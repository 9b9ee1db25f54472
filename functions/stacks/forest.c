/* The callsite forest with inlined calls spelled out, cut down to the stacks that were sampled.
 *
 * Each callsite gives a node for each of its frame's calls. Nodes are numbered across the whole
 * forest, innermost call first, so a node has the same id whichever samples are chosen. Because a
 * callsite comes after its parent, one backward pass adds up the totals.
 */
#include <math.h>

#include "functions/function.h"
#include "functions/stacks/calls.h"
#include "functions/stacks/flame_tree.h"
#include "functions/stacks/measures.h"

#define NODE_COLUMNS(COLUMN)                                         \
    COLUMN(id, INT, "The node.")                                     \
    COLUMN(parent_id, INT, "The node that called it.")               \
    COLUMN(name, TEXT, "The function.")                              \
    COLUMN(mapping_name, TEXT, "The binary that it is in.")          \
    COLUMN(source_file, TEXT, "The file that defines it, if known.") \
    COLUMN(line_number, INT, "The line in that file.")

#define SUMMARY_COLUMNS(COLUMN)                                   \
    NODE_COLUMNS(COLUMN)                                          \
    COLUMN(self_count, INT, "The samples whose stack ends here.") \
    COLUMN(cumulative_count, INT, "The samples whose stack ends here or passes through.")
TABLE_STRUCT(summary, SUMMARY_COLUMNS);

#define FOREST_COLUMNS(COLUMN)                                                                  \
    NODE_COLUMNS(COLUMN)                                                                        \
    COLUMN(self_weight, ANY, "The weight of the stacks that end here; NULL if there are none.") \
    COLUMN(total_weight, ANY, "The weight of those that end here or pass through.")             \
    COLUMN(callsite_id, INT, "Its callsite.")                                                   \
    COLUMN(mapping_id, INT, "Its mapping.")                                                     \
    COLUMN(inlined, INT, "1 if it is known to be inlined.")                                     \
    COLUMN(is_leaf, INT, "1 for the innermost call of its callsite.")
TABLE_STRUCT(forest, FOREST_COLUMNS);

enum {
    /* The bits of a callsite's `reach`. */
    PASSED_THROUGH = 1,
    SAMPLED = 2,
    /* A large forest does not fit in a cache, so memory is asked for this many callsites ahead. */
    LOOKAHEAD = 64,
};

/* What a node needs of its call, and no more, so that those of a large profile fit in a cache. */
struct call_cells {
    string_id name; /* in the result's strings; NULL_STRING until the call is first written */
    string_id mapping_name;
    row_id symbol;
};

struct forest {
    const struct trace *trace;
    const struct stack_calls *calls;
    row_id count;
    bool whole_numbers;
    /* By callsite. */
    uint8_t *reach;
    double *total;            /* its own weight at first */
    int64_t *first_node;      /* NULL if no frame has inlined calls: then it is the callsite */
    struct call_cells *cells; /* by call */
    VEC(double) own;          /* the weights of the sampled callsites, in their order */
    size_t own_written;
};

/* Even if it fails, the forest is for forest_finish. */
static bool forest_init(struct forest *forest, struct table_call *call) {
    *forest = (struct forest){call->trace, .whole_numbers = true};
    forest->calls = stack_calls_of(call->trace, &call->host->interrupt, call->error);
    if (!forest->calls)
        return false;
    row_id count = forest->calls->callsites->base.row_count;
    forest->reach = mem_zalloc(count, sizeof *forest->reach);
    forest->total = mem_zalloc(count, sizeof *forest->total);
    forest->cells = mem_zalloc(forest->calls->all.count, sizeof *forest->cells);
    if (!forest->reach || !forest->total || !forest->cells)
        return false;
    if (forest->calls->has_inlined) {
        forest->first_node = mem_zalloc((size_t)count + 1, sizeof *forest->first_node);
        if (!forest->first_node)
            return false;
        for (row_id i = 0; i < count; i++)
            forest->first_node[i + 1] =
                forest->first_node[i] + (int64_t)stack_calls_at(forest->calls, i).count;
    }
    forest->count = count;
    return true;
}

/* Hints that the callsite will soon be weighed. */
static ALWAYS_INLINE void forest_expect(const struct forest *forest, row_id callsite) {
    if (callsite < forest->count) {
        __builtin_prefetch(&forest->reach[callsite]);
        __builtin_prefetch(&forest->total[callsite]);
    }
}

static void forest_weigh(struct forest *forest, int64_t callsite, double weight) {
    if (callsite >= 0 && callsite < forest->count) {
        forest->reach[callsite] = SAMPLED;
        forest->total[callsite] += weight;
    }
}

static int64_t first_node(const struct forest *forest, row_id callsite) {
    if (callsite == NO_ROW)
        return NULL_INT;
    return forest->first_node ? forest->first_node[callsite] : callsite;
}

/* One node of the result. */
struct node {
    row_id callsite;
    row_id symbol;
    bool is_leaf;
    row_id row;
    double self; /* NaN unless a stack ends here */
};

typedef void (*node_writer)(const struct forest *forest, const struct node *node,
                            struct table *result);

/* Sets the NODE_COLUMNS, which every result begins with. */
static void add_nodes(struct forest *forest, row_id callsite, struct call_span span,
                      struct table *table, node_writer write_rest) {
    struct summary_table *result = (struct summary_table *)table;
    const struct stack_profile_symbol_table *symbols = stack_profile_symbol_table(forest->trace);
    int64_t id = first_node(forest, callsite);
    for (size_t i = 0; i < span.count; i++, id++) {
        struct call_cells *call = &forest->cells[&span.items[i] - forest->calls->all.items];
        row_id row = table_add_row(table);
        column_set_int(&result->id, row, id);
        column_set_int(&result->parent_id, row,
                       i + 1 < span.count
                           ? id + 1
                           : first_node(forest, stack_calls_parent(forest->calls, callsite)));
        if (!call->name) {
            struct bytes text = stack_calls_text(forest->calls, span.items[i].name);
            *call = (struct call_cells){
                string_pool_intern(table->pool, text.data ? text : BYTES("unknown")),
                span.items[i].mapping_name, span.items[i].symbol};
        }
        column_set_string(&result->name, row, call->name);
        column_set_string(&result->mapping_name, row, call->mapping_name);
        if (call->symbol != NO_ROW) {
            stack_calls_set_text(forest->calls, &result->source_file, row,
                                 column_string(&symbols->source_file, call->symbol));
            column_set_int(&result->line_number, row,
                           column_int(&symbols->line_number, call->symbol));
        }
        bool is_sampled = i == 0 && (forest->reach[callsite] & SAMPLED);
        double self = is_sampled ? forest->own.items[forest->own_written++] : NAN;
        write_rest(forest, &(struct node){callsite, call->symbol, i == 0, row, self}, table);
    }
}

static void add_up(struct forest *forest) {
    for (row_id callsite = 0; callsite < forest->count; callsite++)
        if (forest->reach[callsite] && !VEC_PUSH(&forest->own, forest->total[callsite]))
            forest->count = 0;
    for (row_id callsite = forest->count; callsite--;) {
        if (!forest->reach[callsite])
            continue;
        row_id ahead =
            callsite < LOOKAHEAD ? NO_ROW : stack_calls_parent(forest->calls, callsite - LOOKAHEAD);
        if (ahead != NO_ROW) {
            __builtin_prefetch(&forest->total[ahead]);
            __builtin_prefetch(&forest->reach[ahead]);
        }
        row_id parent = stack_calls_parent(forest->calls, callsite);
        if (parent == NO_ROW)
            continue;
        forest->total[parent] += forest->total[callsite];
        forest->reach[parent] |= PASSED_THROUGH;
    }
}

/* Writes the nodes of some callsites from `next` on, and returns where it stopped. */
static row_id add_some_nodes(struct forest *forest, row_id next, struct table *result,
                             node_writer write_rest, struct pace *pace) {
    row_id callsites[LOOKAHEAD] = {0};
    struct call_span spans[LOOKAHEAD];
    size_t count = 0;
    for (; next < forest->count && count < LOOKAHEAD; next++) {
        callsites[count] = next;
        count += forest->reach[next] != 0;
    }
    for (size_t i = 0; i < count; i++)
        spans[i] = stack_calls_at(forest->calls, callsites[i]);
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&forest->cells[spans[i].items - forest->calls->all.items]);
    for (size_t i = 0; i < count && pace_step(pace); i++)
        add_nodes(forest, callsites[i], spans[i], result, write_rest);
    return next;
}

/* Writes the nodes that were reached, and frees the forest. */
static void forest_finish(struct forest *forest, struct table_call *call, node_writer write_rest) {
    add_up(forest);
    struct pace pace = {&call->host->interrupt, call->error};
    for (row_id next = 0; next < forest->count && !call->error->code;)
        next = add_some_nodes(forest, next, call->result, write_rest, &pace);
    mem_free(forest->reach);
    VEC_FREE(&forest->own);
    mem_free(forest->total);
    mem_free(forest->first_node);
    mem_free(forest->cells);
}

static struct value forest_value(const struct forest *forest, double weight) {
    return forest->whole_numbers ? value_int(saturating_from_real(weight)) : value_real(weight);
}

static void write_forest_node(const struct forest *forest, const struct node *node,
                              struct table *table) {
    struct forest_table *result = (struct forest_table *)table;
    if (!isnan(node->self))
        column_set_value(&result->self_weight, node->row, forest_value(forest, node->self));
    column_set_value(&result->total_weight, node->row,
                     forest_value(forest, forest->total[node->callsite]));
    row_id frame = column_row(&forest->calls->callsites->frame_id, node->callsite);
    column_set_row(&result->callsite_id, node->row, node->callsite);
    column_set_row(&result->mapping_id, node->row,
                   column_row(&stack_profile_frame_table(forest->trace)->mapping, frame));
    column_set_int(&result->inlined, node->row,
                   column_int(&stack_profile_symbol_table(forest->trace)->inlined, node->symbol));
    column_set_int(&result->is_leaf, node->row, node->is_leaf);
}

static void run_forest(struct table_call *call) {
    struct table *given = table_call_rows(call, 0, "callsite_id, weight");
    if (!given)
        return;
    struct forest forest;
    if (forest_init(&forest, call)) {
        for (row_id row = 0; row < given->row_count; row++) {
            struct value callsite = column_value(&given->columns[0], row);
            struct value weight = column_value(&given->columns[1], row);
            forest.whole_numbers &= weight.type != VALUE_REAL;
            if (callsite.type == VALUE_INT)
                forest_weigh(&forest, callsite.integer, weight_of(weight));
        }
    }
    table_release(given);
    forest_finish(&forest, call, write_forest_node);
}

DEFINE_TABLE_FUNCTION(_callstack_forest,
                      .table = TABLE_DEF(_callstack_forest, FOREST_COLUMNS,
                                         "The calls on some stacks, as a tree."),
                      .parameters = {{"stacks", "ANY", "Rows of callsite_id and weight."}},
                      .needs_trace = true, .run = run_forest);

static void write_summary_node(const struct forest *forest, const struct node *node,
                               struct table *table) {
    struct summary_table *result = (struct summary_table *)table;
    column_set_int(&result->self_count, node->row, saturating_from_real(node->self));
    column_set_int(&result->cumulative_count, node->row,
                   saturating_from_real(forest->total[node->callsite]));
}

/* The tree of perf_sample, or else of cpu_profiling_samples. */
static void summarize(struct table_call *call, bool of_perf) {
    const struct _sample_table *samples = _sample_table(call->trace);
    string_id perf = string_pool_find(&call->trace->strings, BYTES(SAMPLE_SOURCE_PERF));
    bool has_counts = !of_perf && samples->weight.filled;
    struct forest forest;
    row_id count = forest_init(&forest, call) ? samples->base.row_count : 0;
    for (row_id row = 0; row < count; row++) {
        forest_expect(&forest, column_row(&samples->callsite_id, row + LOOKAHEAD));
        if (of_perf ? column_string(&samples->source, row) == perf
                    : column_int(&samples->profiles_cpu, row) == 1)
            forest_weigh(&forest, column_int(&samples->callsite_id, row),
                         has_counts ? (double)sample_count(call->trace, row) : 1);
    }
    forest_finish(&forest, call, write_summary_node);
}

static void run_perf_summary(struct table_call *call) {
    summarize(call, true);
}

static void run_cpu_summary(struct table_call *call) {
    summarize(call, false);
}

DEFINE_TABLE_FUNCTION(linux_perf_samples_summary_tree,
                      .table = TABLE_DEF(linux_perf_samples_summary_tree, SUMMARY_COLUMNS,
                                         "The call stacks of perf_sample, as a tree with counts."),
                      .module = "linux.perf.samples", .needs_trace = true, .cached = true,
                      .run = run_perf_summary);

DEFINE_TABLE_FUNCTION(
    cpu_profiling_summary_tree,
    .table = TABLE_DEF(cpu_profiling_summary_tree, SUMMARY_COLUMNS,
                       "The call stacks of cpu_profiling_samples, as a tree with counts."),
    .module = "stacks.cpu_profiling", .needs_trace = true, .cached = true, .run = run_cpu_summary);
