/* Call stacks as a gzipped pprof profile.
 *
 *     SELECT writefile('cpu.pb.gz', pprof_profile(callsite_id)) FROM perf_sample;
 */
#include <math.h>

#include "functions/stacks/pprof_writer.h"
#include "functions/stacks/stack_aggregate.h"

enum {
    PPROF_UNIT = 2,
    PPROF_SCHEMA = 3,
};

struct weighed_stacks {
    struct stack_aggregate base;
    VEC(struct weighted_stack) stacks;
    struct map by_callsite;
    struct buffer unit;
};

static void add_stack(struct pprof_writer *writer, struct weighted_stack stack) {
    int64_t weight = saturating_from_real(round(stack.weight));
    if (!weight)
        return;
    pprof_add_callsite(writer, stack.callsite);
    int64_t *weights = pprof_end_stack(writer);
    if (weights)
        *weights = weight;
}

static void write_profile(sqlite3_context *context, const struct weighed_stacks *weighed) {
    unsigned failures = mem_failures();
    struct pprof_writer writer = {weighed->base.trace, weighed->base.calls};
    pprof_add_measure(&writer, weighed->base.weighted ? BYTES("weight") : BYTES("samples"),
                      weighed->unit.size ? buffer_bytes(&weighed->unit) : BYTES("count"));
    bool fits = mem_failures() == failures;
    for (size_t i = 0; fits && i < weighed->stacks.count; i++) {
        add_stack(&writer, weighed->stacks.items[i]);
        fits = aggregate_may_grow(context, writer.arena.size / sizeof(uint64_t));
    }
    if (fits && mem_failures() == failures)
        pprof_return(&writer, context, true);
    pprof_writer_free(&writer);
}

static void step(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct weighed_stacks *weighed = sqlite3_aggregate_context(context, sizeof *weighed);
    struct weighted_stack stack;
    if (!weighed) {
        mem_note_failure();
        return;
    }
    aggregate_keep_text(&weighed->unit, count, arguments, PPROF_UNIT);
    if (!stack_aggregate_read(&weighed->base, context, count, arguments, PPROF_SCHEMA, &stack))
        return;
    row_id known = map_get_row(&weighed->by_callsite, stack.callsite);
    if (known != NO_ROW)
        weighed->stacks.items[known].weight += stack.weight;
    else if (VEC_PUSH(&weighed->stacks, stack))
        map_put(&weighed->by_callsite, stack.callsite, (int64_t)weighed->stacks.count - 1);
}

static void finish(sqlite3_context *context) {
    struct weighed_stacks nothing = {0};
    struct weighed_stacks *weighed = sqlite3_aggregate_context(context, 0);
    if (!weighed)
        weighed = &nothing;
    map_free(&weighed->by_callsite);
    if (!weighed->base.failed)
        write_profile(context, weighed);
    VEC_FREE(&weighed->stacks);
    buffer_free(&weighed->unit);
    stack_aggregate_free(&weighed->base);
}

DEFINE_FUNCTION(pprof_profile,
                .description = "An aggregate: the rows' call stacks as a gzipped pprof profile.",
                .parameters = {CALLSITE_PARAMETER, WEIGHT_PARAMETER, UNIT_PARAMETER,
                               SCHEMA_PARAMETER},
                .returns = "BYTES", .step = step, .final = finish);
