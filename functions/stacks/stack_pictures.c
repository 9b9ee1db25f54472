/* The aggregates that merge call stacks by name: flame graphs and folded stacks.
 *
 *     SELECT writefile('cpu.svg', flamegraph_svg(callsite_id)) FROM perf_sample;
 *     SELECT folded_stacks(callsite_id, size) FROM heap_profile_allocation;
 */
#include "functions/stacks/flamegraph.h"
#include "functions/stacks/stack_aggregate.h"

enum {
    FLAMEGRAPH_UNIT = 2,
    FLAMEGRAPH_TITLE = 3,
    FLAMEGRAPH_SCHEMA = 4,
    FOLDED_SCHEMA = 2,
};

struct merged_stacks {
    struct stack_aggregate base;
    struct call_tree tree;
    struct buffer unit, title;
};

static struct merged_stacks *merge_row(sqlite3_context *context, int count,
                                       sqlite3_value **arguments, int schema_at) {
    struct merged_stacks *merged = sqlite3_aggregate_context(context, sizeof *merged);
    struct weighted_stack stack;
    if (!merged) {
        mem_note_failure();
    } else if (stack_aggregate_read(&merged->base, context, count, arguments, schema_at, &stack)) {
        merged->tree.strings = &merged->base.calls->strings;
        row_id node =
            call_tree_add_stack(&merged->tree, merged->base.calls, NO_ROW, stack.callsite);
        call_tree_weigh(&merged->tree, node, stack.weight);
    }
    return merged;
}

/* `print` gives false if it has set the function's error. */
static void finish(sqlite3_context *context,
                   bool (*print)(sqlite3_context *, const struct merged_stacks *,
                                 struct buffer *)) {
    struct merged_stacks nothing = {0};
    struct merged_stacks *merged = sqlite3_aggregate_context(context, 0);
    if (!merged)
        merged = &nothing;
    struct buffer text = {0};
    if (!merged->base.failed && call_tree_finish(&merged->tree) && print(context, merged, &text))
        host_return_value(context, value_text(buffer_bytes(&text)));
    buffer_free(&text);
    buffer_free(&merged->unit);
    buffer_free(&merged->title);
    call_tree_free(&merged->tree);
    stack_aggregate_free(&merged->base);
}

static void step_flamegraph(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct merged_stacks *merged = merge_row(context, count, arguments, FLAMEGRAPH_SCHEMA);
    if (merged) {
        aggregate_keep_text(&merged->unit, count, arguments, FLAMEGRAPH_UNIT);
        aggregate_keep_text(&merged->title, count, arguments, FLAMEGRAPH_TITLE);
    }
}

static bool print_flamegraph(sqlite3_context *context, const struct merged_stacks *merged,
                             struct buffer *svg) {
    (void)context;
    struct bytes unit = merged->base.weighted ? buffer_bytes(&merged->unit) : BYTES("samples");
    flamegraph_draw(&merged->tree, buffer_bytes(&merged->title), unit, svg);
    return true;
}

static void finish_flamegraph(sqlite3_context *context) {
    finish(context, print_flamegraph);
}

DEFINE_FUNCTION(flamegraph_svg,
                .description = "An aggregate: the flame graph of the rows' call stacks, as an SVG "
                               "document with tooltips and click to zoom.",
                .parameters = {CALLSITE_PARAMETER,
                               WEIGHT_PARAMETER,
                               UNIT_PARAMETER,
                               {"title", "STRING", "The picture's heading.", .optional = true},
                               SCHEMA_PARAMETER},
                .returns = "STRING", .step = step_flamegraph, .final = finish_flamegraph);

static void step_folded(sqlite3_context *context, int count, sqlite3_value **arguments) {
    merge_row(context, count, arguments, FOLDED_SCHEMA);
}

static bool print_folded(sqlite3_context *context, const struct merged_stacks *merged,
                         struct buffer *text) {
    const struct call_tree *tree = &merged->tree;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[tree->order[i]];
        if (node->self == 0)
            continue;
        stack_calls_print(merged->base.calls, node->callsite,
                          (struct stack_style){BYTES(";"), .folded = true}, text);
        buffer_append_char(text, ' ');
        weight_print(text, node->self);
        buffer_append_char(text, '\n');
        if (!aggregate_may_grow(context, text->size))
            return false;
    }
    return true;
}

static void finish_folded(sqlite3_context *context) {
    finish(context, print_folded);
}

DEFINE_FUNCTION(folded_stacks,
                .description = "An aggregate: the rows' call stacks as lines like 'main;parse 12', "
                               "for flamegraph.pl, speedscope and their kin.",
                .parameters = {CALLSITE_PARAMETER, WEIGHT_PARAMETER, SCHEMA_PARAMETER},
                .returns = "STRING", .step = step_folded, .final = finish_folded);
