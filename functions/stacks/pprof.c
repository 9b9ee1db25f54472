/* Call stacks as a gzipped pprof profile.
 *
 *     SELECT writefile('cpu.pb.gz', pprof_profile(callsite_id)) FROM perf_sample;
 */
#include <math.h>

#include "functions/stacks/pprof_writer.h"
#include "functions/stacks/stack_aggregate.h"

static void add_stack(struct pprof_writer *writer, string_id event, struct weighted_stack stack) {
    int64_t weight = saturating_from_real(round(stack.weight));
    if (!weight)
        return;
    pprof_add_callsite(writer, stack.callsite);
    if (event)
        pprof_add_named_frame(writer, trace_text(writer->trace, event));
    int64_t *weights = pprof_end_stack(writer);
    if (weights)
        *weights = weight;
}

static void write_profile(sqlite3_context *context, const struct stack_aggregate *rows) {
    unsigned failures = mem_failures();
    struct pprof_writer writer = {rows->trace, rows->calls};
    struct bytes unit = rows->groups.unit;
    bool counted = !rows->weighted && (!unit.size || bytes_is(unit, SAMPLE_UNIT));
    pprof_add_measure(&writer, counted ? BYTES("samples") : BYTES("weight"),
                      unit.size && !counted ? unit : BYTES("count"));
    bool fits = mem_failures() == failures;
    VEC_FOR_EACH (&rows->groups.list, group) {
        for (size_t i = 0; fits && i < group->stacks.count; i++) {
            add_stack(&writer, group->event, group->stacks.items[i]);
            fits = aggregate_may_grow(context, writer.arena.size / sizeof(uint64_t));
        }
    }
    if (fits && mem_failures() == failures)
        pprof_return(&writer, context, true);
    pprof_writer_free(&writer);
}

static void step(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct stack_aggregate *rows = sqlite3_aggregate_context(context, sizeof *rows);
    if (rows)
        stack_aggregate_step(rows, context, count, arguments,
                             (struct stack_arguments){.unit = 2, .schema = 3});
    else
        mem_note_failure();
}

static void finish(sqlite3_context *context) {
    struct stack_aggregate nothing = {0};
    struct stack_aggregate *rows = sqlite3_aggregate_context(context, 0);
    if (!rows)
        rows = &nothing;
    if (stack_aggregate_weigh(rows, context))
        write_profile(context, rows);
    stack_aggregate_free(rows);
}

DEFINE_FUNCTION(pprof_profile,
                .description = "An aggregate: the rows' call stacks as a gzipped pprof profile.",
                .parameters = {CALLSITE_PARAMETER, WEIGHT_PARAMETER, UNIT_PARAMETER,
                               SCHEMA_PARAMETER},
                .returns = "BYTES", .step = step, .final = finish);
