/* The flame graph of rows that name call stacks.
 *
 *     SELECT writefile('cpu.svg', flamegraph_svg(callsite_id)) FROM perf_sample;
 */
#include "functions/pictures/flamegraph.h"
#include "functions/stacks/stack_aggregate.h"

enum {
    UNIT_ARGUMENT = 2,
    TITLE_ARGUMENT,
    SCHEMA_ARGUMENT,
};

struct drawn_stacks {
    struct stack_aggregate rows;
    struct buffer title;
};

static void step(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct drawn_stacks *drawn = sqlite3_aggregate_context(context, sizeof *drawn);
    if (!drawn) {
        mem_note_failure();
        return;
    }
    aggregate_keep_text(&drawn->title, count, arguments, TITLE_ARGUMENT);
    stack_aggregate_step(&drawn->rows, context, count, arguments,
                         (struct stack_arguments){UNIT_ARGUMENT, SCHEMA_ARGUMENT});
}

static void finish(sqlite3_context *context) {
    struct drawn_stacks nothing = {0};
    struct drawn_stacks *drawn = sqlite3_aggregate_context(context, 0);
    if (!drawn)
        drawn = &nothing;
    struct flame_tree tree;
    if (stack_aggregate_merge(&drawn->rows, context, &tree))
        flamegraph_return(context, &tree, buffer_bytes(&drawn->title), drawn->rows.groups.unit);
    flame_tree_free(&tree);
    buffer_free(&drawn->title);
    stack_aggregate_free(&drawn->rows);
}

DEFINE_FUNCTION(flamegraph_svg,
                .description = "An aggregate: the flame graph of the rows' call stacks, as an SVG "
                               "document with tooltips, search and click to zoom.",
                .parameters = {CALLSITE_PARAMETER, WEIGHT_PARAMETER, UNIT_PARAMETER,
                               TITLE_PARAMETER, SCHEMA_PARAMETER},
                .returns = "STRING", .step = step, .final = finish);
