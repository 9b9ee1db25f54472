/* Call stacks put together in SQL, from names, frames and callsites, and profiles of them.
 *
 *     SELECT experimental_profile(
 *         cat_stacks(thread.name, stack_from_stack_profile_callsite(callsite_id)))
 *     FROM perf_sample JOIN thread USING (utid);
 *
 * A stack is a blob of entries, innermost first: a kind, a varint, and for a name that many bytes.
 * An entry that names a trace precedes each frame or callsite for which one was given.
 */
#include "base/key_map.h"
#include "base/varint.h"
#include "functions/stacks/pprof_writer.h"
#include "functions/stacks/stack_aggregate.h"

enum entry_kind {
    ENTRY_NAME = 'n',
    ENTRY_SCHEMA = 's', /* its bytes end in a NUL */
    ENTRY_FRAME = 'f',
    ENTRY_CALLSITE = 'c'
};

/* After the stack, experimental_profile takes these for each measure. */
enum {
    MEASURE_NAME,
    MEASURE_UNIT,
    MEASURE_VALUE,
    MEASURE_ARGUMENTS
};

static void append_entry(struct buffer *stack, enum entry_kind kind, uint64_t number) {
    char entry[1 + VARINT_MAX_SIZE] = {(char)kind};
    buffer_append(stack, (struct bytes){entry, (size_t)(varint_write(entry + 1, number) - entry)});
}

static void cat_stacks(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct buffer stack = {0};
    bool valid = true;
    while (valid && count--) {
        struct value part = host_read_value(arguments[count]);
        valid = !value_is_number(part);
        if (part.type == VALUE_TEXT)
            append_entry(&stack, ENTRY_NAME, part.bytes.size);
        if (valid && part.type != VALUE_NULL)
            buffer_append(&stack, part.bytes);
    }
    if (valid)
        host_return_value(context, value_blob(buffer_bytes(&stack)));
    else
        function_fail(context, "argument %d is not a stack, a name or NULL", count + 1);
    buffer_free(&stack);
}

DEFINE_FUNCTION(cat_stacks, .description = "Joins stacks and names, outermost first, into a stack.",
                .parameters = {{"part", "ANY", "A stack, a name, or NULL for nothing.",
                                .optional = true}},
                .returns = "BYTES", .variadic = true, .pure = true, .call = cat_stacks);

static bool has_row(const struct trace *trace, enum entry_kind kind, uint64_t id) {
    return id < (kind == ENTRY_FRAME ? stack_profile_frame_table(trace)->base.row_count
                                     : stack_profile_callsite_table(trace)->base.row_count);
}

static void return_row(sqlite3_context *context, int count, sqlite3_value **arguments,
                       enum entry_kind kind) {
    struct value id = host_read_value(arguments[0]);
    struct bytes schema = count > 1 ? host_read_text(arguments[1]) : NO_BYTES;
    const struct trace *trace = id.type == VALUE_NULL ? NULL : function_trace(context, schema.data);
    if (!trace)
        return;
    if (id.type != VALUE_INT || !has_row(trace, kind, (uint64_t)id.integer)) {
        function_fail(context, "no row has the id %.*s",
                      BYTES_FORMAT(host_read_text(arguments[0])));
        return;
    }
    struct buffer stack = {0};
    if (schema.data) {
        append_entry(&stack, ENTRY_SCHEMA, schema.size + 1);
        buffer_append(&stack, (struct bytes){schema.data, schema.size + 1});
    }
    append_entry(&stack, kind, (uint64_t)id.integer);
    host_return_value(context, value_blob(buffer_bytes(&stack)));
    buffer_free(&stack);
}

static void from_frame(sqlite3_context *context, int count, sqlite3_value **arguments) {
    return_row(context, count, arguments, ENTRY_FRAME);
}

static void from_callsite(sqlite3_context *context, int count, sqlite3_value **arguments) {
    return_row(context, count, arguments, ENTRY_CALLSITE);
}

DEFINE_FUNCTION(stack_from_stack_profile_frame, .description = "A stack of one frame.",
                .parameters = {{"frame_id", "LONG", "The frame."}, SCHEMA_PARAMETER},
                .returns = "BYTES", .call = from_frame);
DEFINE_FUNCTION(stack_from_stack_profile_callsite, .description = "The stack of a callsite.",
                .parameters = {{"callsite_id", "LONG", "The callsite."}, SCHEMA_PARAMETER},
                .returns = "BYTES", .call = from_callsite);

struct profile {
    struct stack_aggregate base;
    struct pprof_writer writer;
    struct key_map weights; /* by stack */
};

static bool add_row(struct profile *profile, sqlite3_context *context, enum entry_kind kind,
                    uint64_t id) {
    if (!stack_aggregate_open(&profile->base, context, NULL))
        return false;
    profile->writer.trace = profile->base.trace;
    profile->writer.calls = profile->base.calls;
    if (!has_row(profile->base.trace, kind, id)) {
        function_fail(context, "the stack is not of this trace");
        return false;
    }
    (kind == ENTRY_FRAME ? pprof_add_frame : pprof_add_callsite)(&profile->writer, (row_id)id);
    return true;
}

/* The weights of a stack that has not been seen before; or NULL. */
static int64_t *add_stack(struct profile *profile, sqlite3_context *context, struct bytes stack) {
    for (const char *at = stack.data, *end = at + stack.size; at < end;) {
        char kind = *at++;
        uint64_t number = 0;
        at = at < end ? varint_read(at, end, &number) : NULL;
        if (at && kind == ENTRY_NAME && number <= (size_t)(end - at)) {
            pprof_add_named_frame(&profile->writer, (struct bytes){at, number});
            at += number;
        } else if (at && kind == ENTRY_SCHEMA && number && number <= (size_t)(end - at) &&
                   !at[number - 1]) {
            if (!stack_aggregate_open(&profile->base, context, at))
                return NULL;
            at += number;
        } else if (!at || (kind != ENTRY_FRAME && kind != ENTRY_CALLSITE)) {
            function_fail(context, "the blob is not a stack: make one with cat_stacks");
            return NULL;
        } else if (!add_row(profile, context, (enum entry_kind)kind, number)) {
            return NULL;
        }
    }
    return pprof_end_stack(&profile->writer);
}

static void add_measures(struct pprof_writer *writer, int count, sqlite3_value **arguments) {
    if (count == 1)
        pprof_add_measure(writer, BYTES("samples"), BYTES("count"));
    for (int at = 1; at < count; at += MEASURE_ARGUMENTS)
        pprof_add_measure(writer, host_read_text(arguments[at + MEASURE_NAME]),
                          host_read_text(arguments[at + MEASURE_UNIT]));
}

static bool add_sample(struct profile *profile, sqlite3_context *context, int count,
                       sqlite3_value **arguments) {
    struct value stack = host_read_value(arguments[0]);
    if (count % MEASURE_ARGUMENTS != 1 || (stack.type != VALUE_BLOB && stack.type != VALUE_NULL)) {
        function_fail(context,
                      "expected a stack, then a name, a unit and a value for each measure");
        return false;
    }
    if (!profile->writer.measures.count)
        add_measures(&profile->writer, count, arguments);
    if (stack.type == VALUE_NULL)
        return true;
    int64_t *weights = key_map_get_pointer(&profile->weights, stack.bytes);
    if (!weights && !(weights = add_stack(profile, context, stack.bytes)))
        return false;
    key_map_put_pointer(&profile->weights, stack.bytes, weights);
    for (size_t i = 0; i < profile->writer.measures.count; i++)
        weights[i] = saturating_add(
            weights[i],
            count == 1 ? 1
                       : sqlite3_value_int64(arguments[1 + i * MEASURE_ARGUMENTS + MEASURE_VALUE]));
    return true;
}

static void step(sqlite3_context *context, int count, sqlite3_value **arguments) {
    unsigned failures = mem_failures();
    struct profile *profile = sqlite3_aggregate_context(context, sizeof *profile);
    if (profile)
        profile->base.failed =
            !add_sample(profile, context, count, arguments) || mem_failures() != failures;
    else
        mem_note_failure();
}

static void finish(sqlite3_context *context) {
    struct profile *profile = sqlite3_aggregate_context(context, 0);
    if (!profile)
        return;
    if (!profile->base.failed)
        pprof_return(&profile->writer, context, false);
    pprof_writer_free(&profile->writer);
    key_map_free(&profile->weights);
    stack_aggregate_free(&profile->base);
}

DEFINE_FUNCTION(experimental_profile,
                .description = "An aggregate: stacks from cat_stacks and its kin as a pprof "
                               "profile, not compressed.",
                .parameters = {{"stack", "BYTES", "A stack. Rows with NULL are left out."},
                               {"measure", "ANY",
                                "For each measure, three arguments: its name, its unit and the "
                                "row's value. With none, each row is one sample.",
                                .optional = true}},
                .returns = "BYTES", .variadic = true, .step = step, .final = finish);
