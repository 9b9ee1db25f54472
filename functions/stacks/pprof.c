/* Call stacks as a gzipped pprof profile.
 *
 *     SELECT writefile('cpu.pb.gz', pprof_profile(callsite_id)) FROM perf_sample;
 *
 * The messages live in an arena, and point at the trace's own strings.
 */
#define ZLIB_CONST
#include <math.h>
#include <zlib.h>

#include "functions/stacks/pprof.pb-c.h"
#include "functions/stacks/stack_aggregate.h"

enum {
    PPROF_UNIT = 2,
    PPROF_SCHEMA = 3,
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    GZIP_MEMORY_LEVEL = 8,
};

struct weighed_stacks {
    struct stack_aggregate base;
    VEC(struct weighted_stack) stacks;
    struct map by_callsite;
    struct buffer unit;
};

struct writer {
    const struct trace *trace;
    const struct stack_calls *calls;
    struct arena arena;
    VEC(const char *) strings;
    VEC(Pprof__Stack *) stacks;
    VEC(Pprof__Binary *) binaries;
    VEC(Pprof__Frame *) frames;
    VEC(Pprof__Function *) functions;
    /* From the trace's ids to the profile's. */
    struct map string_ids, binary_ids, frame_ids, function_ids;
    VEC(uint64_t) path; /* scratch */
};

/* A copy in the arena, or NULL. */
static void *keep(struct writer *writer, const void *data, size_t size) {
    void *copy = arena_alloc(&writer->arena, size);
    return copy ? memcpy(copy, data, size) : NULL;
}

static int64_t add_text(struct writer *writer, const char *text) {
    return VEC_PUSH(&writer->strings, text) ? (int64_t)writer->strings.count - 1 : 0;
}

static int64_t add_string(struct writer *writer, string_id id) {
    struct bytes text = stack_calls_text(writer->calls, id);
    int64_t position = text.size ? map_get(&writer->string_ids, id, -1) : 0;
    if (position < 0)
        map_put(&writer->string_ids, id, position = add_text(writer, text.data));
    return position;
}

static Pprof__Binary *add_binary(struct writer *writer, row_id mapping) {
    Pprof__Binary *kept = map_get_pointer(&writer->binary_ids, mapping);
    if (kept)
        return kept;
    const struct stack_profile_mapping_table *table = stack_profile_mapping_table(writer->trace);
    Pprof__Binary binary = PPROF__BINARY__INIT;
    binary.id = writer->binaries.count + 1;
    binary.start = (uint64_t)column_int(&table->start, mapping);
    binary.end = (uint64_t)column_int(&table->end, mapping);
    binary.offset = (uint64_t)column_int(&table->exact_offset, mapping);
    binary.path = add_string(writer, column_string(&table->name, mapping));
    binary.build_id = add_string(writer, column_string(&table->build_id, mapping));
    binary.named = true;
    kept = keep(writer, &binary, sizeof binary);
    VEC_PUSH(&writer->binaries, kept);
    map_put_pointer(&writer->binary_ids, mapping, kept);
    return kept;
}

static Pprof__Call *add_call(struct writer *writer, const struct stack_call *call) {
    const struct stack_profile_symbol_table *symbols = stack_profile_symbol_table(writer->trace);
    string_id file = column_string(&symbols->source_file, call->symbol);
    uint64_t key = (uint64_t)call->label << 32 | file;
    Pprof__Call message = PPROF__CALL__INIT;
    message.line_number = max_int(column_int(&symbols->line_number, call->symbol), 0);
    message.function_id = (uint64_t)map_get(&writer->function_ids, key, 0);
    if (!message.function_id) {
        Pprof__Function function = PPROF__FUNCTION__INIT;
        function.id = message.function_id = writer->functions.count + 1;
        function.name = add_string(writer, call->label);
        function.source_file = add_string(writer, file);
        VEC_PUSH(&writer->functions, keep(writer, &function, sizeof function));
        map_put(&writer->function_ids, key, (int64_t)function.id);
    }
    return keep(writer, &message, sizeof message);
}

/* The address in the process, which pprof turns back into one in the binary. */
static uint64_t address_of(const struct trace *trace, row_id frame, const Pprof__Binary *binary) {
    const struct stack_profile_frame_table *frames = stack_profile_frame_table(trace);
    uint64_t rel_pc = (uint64_t)column_int(&frames->rel_pc, frame);
    uint64_t bias = (uint64_t)column_int(&stack_profile_mapping_table(trace)->load_bias,
                                         column_row(&frames->mapping, frame));
    uint64_t address = binary->start + rel_pc - binary->offset - bias;
    return rel_pc && address >= binary->start && address < binary->end ? address : 0;
}

static uint64_t add_frame(struct writer *writer, row_id callsite) {
    row_id frame = column_row(&writer->calls->callsites->frame_id, callsite);
    int64_t known = map_get(&writer->frame_ids, frame, 0);
    if (known)
        return (uint64_t)known;
    Pprof__Binary *binary =
        add_binary(writer, column_row(&stack_profile_frame_table(writer->trace)->mapping, frame));
    struct call_span span = stack_calls_at(writer->calls, callsite);
    Pprof__Frame message = PPROF__FRAME__INIT;
    message.calls = arena_alloc(&writer->arena, span.count * sizeof(Pprof__Call *));
    if (!binary || !message.calls)
        return 0;
    message.id = writer->frames.count + 1;
    message.binary_id = binary->id;
    message.address = address_of(writer->trace, frame, binary);
    if (message.address && !stack_calls_text(writer->calls, span.items[0].name).size)
        binary->named = false;
    else
        for (; message.n_calls < span.count; message.n_calls++)
            message.calls[message.n_calls] = add_call(writer, &span.items[message.n_calls]);
    VEC_PUSH(&writer->frames, keep(writer, &message, sizeof message));
    map_put(&writer->frame_ids, frame, (int64_t)message.id);
    return message.id;
}

static void add_stack(struct writer *writer, struct weighted_stack stack) {
    int64_t weight = saturating_from_real(round(stack.weight));
    if (!weight)
        return;
    writer->path.count = 0;
    row_id callsite = stack.callsite;
    for (size_t depth = 0; callsite != NO_ROW && depth < STACK_TEXT_MAX_CALLS; depth++) {
        VEC_PUSH(&writer->path, add_frame(writer, callsite));
        callsite = stack_calls_parent(writer->calls, callsite);
    }
    if (!writer->path.count)
        return;
    Pprof__Stack message = PPROF__STACK__INIT;
    message.n_frame_ids = writer->path.count;
    message.frame_ids = keep(writer, writer->path.items, writer->path.count * sizeof(uint64_t));
    message.n_weights = 1;
    message.weights = keep(writer, &weight, sizeof weight);
    VEC_PUSH(&writer->stacks, keep(writer, &message, sizeof message));
}

static void *allocate_for_zlib(void *unused, unsigned count, unsigned size) {
    (void)unused;
    return mem_alloc(count, size);
}

static void free_for_zlib(void *unused, void *block) {
    (void)unused;
    mem_free(block);
}

static void return_gzipped(sqlite3_context *context, const uint8_t *data, size_t size) {
    z_stream stream = {.next_in = data,
                       .avail_in = (uInt)size,
                       .zalloc = allocate_for_zlib,
                       .zfree = free_for_zlib};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return;
    stream.avail_out = (uInt)deflateBound(&stream, size);
    uint8_t *gzipped = stream.next_out = mem_alloc(stream.avail_out, 1);
    if (gzipped && deflate(&stream, Z_FINISH) == Z_STREAM_END)
        host_return_value(context, value_blob((struct bytes){(char *)gzipped, stream.total_out}));
    deflateEnd(&stream);
    mem_free(gzipped);
}

static void return_profile(sqlite3_context *context, const struct writer *writer,
                           Pprof__Measure *measure) {
    Pprof__Profile profile = PPROF__PROFILE__INIT;
    profile.n_measures = 1;
    profile.measures = &measure;
    profile.n_stacks = writer->stacks.count;
    profile.stacks = writer->stacks.items;
    profile.n_binaries = writer->binaries.count;
    profile.binaries = writer->binaries.items;
    profile.n_frames = writer->frames.count;
    profile.frames = writer->frames.items;
    profile.n_functions = writer->functions.count;
    profile.functions = writer->functions.items;
    profile.n_strings = writer->strings.count;
    profile.strings = (char **)writer->strings.items;
    size_t size = pprof__profile__get_packed_size(&profile);
    uint8_t *packed = aggregate_may_grow(context, size) ? mem_alloc(size, 1) : NULL;
    if (packed)
        return_gzipped(context, packed, pprof__profile__pack(&profile, packed));
    mem_free(packed);
}

static void write_profile(sqlite3_context *context, struct weighed_stacks *weighed) {
    unsigned failures = mem_failures();
    struct writer writer = {weighed->base.trace, weighed->base.calls};
    add_text(&writer, "");
    Pprof__Measure measure = PPROF__MEASURE__INIT;
    measure.name = add_text(&writer, weighed->base.weighted ? "weight" : "samples");
    measure.unit = add_text(&writer, weighed->unit.size ? buffer_text(&weighed->unit) : "count");
    bool fits = true;
    for (size_t i = 0; fits && i < weighed->stacks.count; i++) {
        add_stack(&writer, weighed->stacks.items[i]);
        fits = aggregate_may_grow(context, writer.arena.size / sizeof(uint64_t));
    }
    if (fits && mem_failures() == failures)
        return_profile(context, &writer, &measure);
    arena_free(&writer.arena);
    VEC_FREE(&writer.strings);
    VEC_FREE(&writer.stacks);
    VEC_FREE(&writer.binaries);
    VEC_FREE(&writer.frames);
    VEC_FREE(&writer.functions);
    VEC_FREE(&writer.path);
    map_free(&writer.string_ids);
    map_free(&writer.binary_ids);
    map_free(&writer.frame_ids);
    map_free(&writer.function_ids);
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
