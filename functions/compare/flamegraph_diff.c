/* A flame graph of what changed between two traces. Calls are matched by their names.
 *
 *     SELECT writefile('diff.svg', flamegraph_diff_svg('before', 'after'));
 */
#include "functions/pictures/flamegraph.h"
#include "functions/stacks/stack_aggregate.h"
#include "store/schema/allocations.h"

enum {
    MEASURE_ARGUMENT = FLAME_SIDES,
    TITLE_ARGUMENT
};

/* The measure of heap_profile_allocation. */
#define UNRELEASED "unreleased"

struct side {
    struct trace *trace; /* with a reference */
    const struct stack_calls *calls;
    const struct measures *measures;
    const struct measure *measure; /* NULL for the allocations */
};

static struct bytes name_of(const struct side *side) {
    return trace_text(side->trace, side->measure->name);
}

static bool has_allocations(const struct side *side) {
    return heap_profile_allocation_table(side->trace)->base.row_count;
}

/* The measure that is `wanted`, or else the first that both have. */
static bool choose_measures(struct side *sides, struct bytes wanted, struct pace *pace) {
    struct side *before = &sides[FLAME_BEFORE];
    struct side *after = &sides[FLAME_AFTER];
    VEC_FOR_EACH (&before->measures->list, first) {
        before->measure = first;
        if (wanted.data && !bytes_equal(wanted, name_of(before)))
            continue;
        VEC_FOR_EACH (&after->measures->list, second) {
            after->measure = second;
            if (!pace_step(pace))
                return false;
            if (bytes_equal(name_of(before), name_of(after)) &&
                bytes_equal(first->period_unit, second->period_unit))
                return true;
        }
    }
    before->measure = after->measure = NULL;
    if ((!wanted.data || bytes_is(wanted, UNRELEASED)) && has_allocations(before) &&
        has_allocations(after))
        return true;
    return error_set(
        pace->error,
        "the traces have no measure %.*s%sin common: see cpu_profile_top_functions.measure",
        BYTES_FORMAT(wanted), wanted.size ? " " : "");
}

/* Samples count for their periods, so that the two rates need not be the same. */
static struct weighted_stack stack_at(const struct side *side, row_id place) {
    if (side->measure) {
        struct weighted_stack stack =
            measure_stack(side->measures, side->measure, side->measure->rows.items[place]);
        stack.weight *= measure_scale(side->measure);
        return stack;
    }
    const struct heap_profile_allocation_table *rows = heap_profile_allocation_table(side->trace);
    return (struct weighted_stack){
        column_row_below(&rows->callsite_id, place, side->calls->callsites->base.row_count),
        (double)column_int(&rows->size, place)};
}

static void draw(sqlite3_context *context, const struct side *sides, struct bytes title,
                 struct pace *pace) {
    struct string_pool names = {0};
    struct flame_tree tree = {&names, FLAME_SIDES};
    for (size_t i = 0; i < FLAME_SIDES; i++) {
        struct stack_merger merger = stack_merger_of(&tree, sides[i].calls, MERGE_NAMES);
        merger.names = &names;
        size_t count = sides[i].measure
                           ? sides[i].measure->rows.count
                           : heap_profile_allocation_table(sides[i].trace)->base.row_count;
        for (row_id place = 0; place < count && !pace->error->code && pace_step(pace); place++) {
            struct weighted_stack stack = stack_at(&sides[i], place);
            flame_tree_weigh(&tree, stack_merge(&merger, stack.callsite), i, stack.weight);
        }
        stack_merger_free(&merger);
    }
    struct buffer heading = {0};
    struct bytes measure = sides->measure ? name_of(sides) : BYTES(UNRELEASED " memory");
    buffer_printf(&heading, "What changed: %.*s", BYTES_FORMAT(measure));
    if (!pace->error->code)
        flamegraph_return(context, &tree, title.size ? title : buffer_bytes(&heading),
                          sides->measure ? sides->measure->period_unit : BYTES("bytes"));
    buffer_free(&heading);
    flame_tree_free(&tree);
    string_pool_free(&names);
}

static bool open_side(struct side *side, sqlite3_context *context, sqlite3_value *argument,
                      struct pace *pace) {
    const char *name = host_read_text(argument).data;
    if (!name)
        error_set(pace->error, "it takes the names of two traces, as perfetto_load was given them");
    struct trace *trace = name ? function_trace(context, name) : NULL;
    if (!trace)
        return false;
    side->trace = trace_retain(trace);
    side->calls = stack_calls_of(trace, pace->interrupt, pace->error);
    side->measures = side->calls ? measures_of(trace, pace->interrupt, pace->error) : NULL;
    return side->measures;
}

static void call(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct error error = {0};
    struct pace pace = {&function_host(context)->interrupt, &error};
    struct side sides[FLAME_SIDES] = {0};
    if (open_side(&sides[FLAME_BEFORE], context, arguments[FLAME_BEFORE], &pace) &&
        open_side(&sides[FLAME_AFTER], context, arguments[FLAME_AFTER], &pace) &&
        choose_measures(sides,
                        count > MEASURE_ARGUMENT ? host_read_text(arguments[MEASURE_ARGUMENT])
                                                 : NO_BYTES,
                        &pace))
        draw(context, sides,
             count > TITLE_ARGUMENT ? host_read_text(arguments[TITLE_ARGUMENT]) : NO_BYTES, &pace);
    function_check(context, &error);
    for (size_t i = 0; i < FLAME_SIDES; i++)
        if (sides[i].trace)
            trace_release(sides[i].trace);
}

DEFINE_FUNCTION(flamegraph_diff_svg,
                .description = "A flame graph of what changed between two traces' profiles, as an "
                               "SVG document: red for more, and blue for less.",
                .parameters = {{"before", "STRING", "The name of an attached trace."},
                               {"after", "STRING", "That of the trace to compare with it."},
                               {"measure", "STRING",
                                "An event, a pprof's measure, or 'unreleased' for native "
                                "allocations. If NULL, the first that both have.",
                                .optional = true},
                               TITLE_PARAMETER},
                .returns = "STRING", .call = call);
