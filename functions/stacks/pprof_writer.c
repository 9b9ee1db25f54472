#include "functions/stacks/pprof_writer.h"

#define ZLIB_CONST
#include <zlib.h>

#include "functions/stacks/stack_aggregate.h"

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    GZIP_MEMORY_LEVEL = 8,
};

/* A copy in the arena, or NULL. */
static void *keep(struct pprof_writer *writer, const void *data, size_t size) {
    void *copy = arena_alloc(&writer->arena, size);
    return copy ? memcpy(copy, data, size) : NULL;
}

/* The first string of a profile is the empty one. */
static int64_t add_text(struct pprof_writer *writer, const char *text) {
    if (!writer->strings.count)
        VEC_PUSH(&writer->strings, "");
    return VEC_PUSH(&writer->strings, text) ? (int64_t)writer->strings.count - 1 : 0;
}

static int64_t add_copy(struct pprof_writer *writer, struct bytes text) {
    return text.size ? add_text(writer, arena_copy(&writer->arena, text).data) : 0;
}

static int64_t add_string(struct pprof_writer *writer, string_id id) {
    struct bytes text = stack_calls_text(writer->calls, id);
    int64_t position = text.size ? map_get(&writer->string_ids, id, -1) : 0;
    if (position < 0)
        map_put(&writer->string_ids, id, position = add_text(writer, text.data));
    return position;
}

static Pprof__Binary *add_binary(struct pprof_writer *writer, row_id mapping) {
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

static uint64_t add_function(struct pprof_writer *writer, int64_t name, int64_t source_file) {
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = writer->functions.count + 1;
    function.name = name;
    function.source_file = source_file;
    VEC_PUSH(&writer->functions, keep(writer, &function, sizeof function));
    return function.id;
}

static Pprof__Call *add_call(struct pprof_writer *writer, const struct stack_call *call) {
    const struct stack_profile_symbol_table *symbols = stack_profile_symbol_table(writer->trace);
    string_id file = column_string(&symbols->source_file, call->symbol);
    uint64_t key = (uint64_t)call->label << 32 | file;
    Pprof__Call message = PPROF__CALL__INIT;
    message.line_number = max_int(column_int(&symbols->line_number, call->symbol), 0);
    message.function_id = (uint64_t)map_get(&writer->function_ids, key, 0);
    if (!message.function_id) {
        int64_t name = add_string(writer, call->label);
        message.function_id = add_function(writer, name, add_string(writer, file));
        map_put(&writer->function_ids, key, (int64_t)message.function_id);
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

static uint64_t keep_frame(struct pprof_writer *writer, Pprof__Frame *message) {
    message->id = writer->frames.count + 1;
    VEC_PUSH(&writer->frames, keep(writer, message, sizeof *message));
    return message->id;
}

static uint64_t frame_id(struct pprof_writer *writer, row_id frame) {
    uint64_t id = (uint64_t)map_get(&writer->frame_ids, frame, 0);
    if (id)
        return id;
    Pprof__Binary *binary =
        add_binary(writer, column_row(&stack_profile_frame_table(writer->trace)->mapping, frame));
    struct call_span span = stack_calls_of_frame(writer->calls, frame);
    Pprof__Frame message = PPROF__FRAME__INIT;
    message.calls = arena_alloc(&writer->arena, span.count * sizeof(Pprof__Call *));
    if (!binary || !message.calls)
        return 0;
    message.binary_id = binary->id;
    message.address = address_of(writer->trace, frame, binary);
    if (message.address && !stack_calls_text(writer->calls, span.items[0].name).size)
        binary->named = false;
    else
        for (; message.n_calls < span.count; message.n_calls++)
            message.calls[message.n_calls] = add_call(writer, &span.items[message.n_calls]);
    id = keep_frame(writer, &message);
    map_put(&writer->frame_ids, frame, (int64_t)id);
    return id;
}

void pprof_add_frame(struct pprof_writer *writer, row_id frame) {
    VEC_PUSH(&writer->path, frame_id(writer, frame));
}

void pprof_add_callsite(struct pprof_writer *writer, row_id callsite) {
    for (size_t depth = 0; callsite != NO_ROW; depth++) {
        if (depth == STACK_TEXT_MAX_CALLS) {
            pprof_add_named_frame(writer, BYTES("..."));
            return;
        }
        pprof_add_frame(writer, column_row(&writer->calls->callsites->frame_id, callsite));
        callsite = stack_calls_parent(writer->calls, callsite);
    }
}

void pprof_add_named_frame(struct pprof_writer *writer, struct bytes name) {
    uint64_t id = (uint64_t)key_map_get(&writer->named_frame_ids, name, 0);
    if (!id) {
        Pprof__Call call = PPROF__CALL__INIT;
        call.function_id = add_function(writer, add_copy(writer, name), 0);
        Pprof__Call *kept = keep(writer, &call, sizeof call);
        Pprof__Frame message = PPROF__FRAME__INIT;
        message.n_calls = 1;
        message.calls = keep(writer, &kept, sizeof(Pprof__Call *));
        id = keep_frame(writer, &message);
        key_map_put(&writer->named_frame_ids, name, (int64_t)id);
    }
    VEC_PUSH(&writer->path, id);
}

void pprof_add_measure(struct pprof_writer *writer, struct bytes name, struct bytes unit) {
    Pprof__Measure measure = PPROF__MEASURE__INIT;
    measure.name = add_copy(writer, name);
    measure.unit = add_copy(writer, unit);
    VEC_PUSH(&writer->measures, keep(writer, &measure, sizeof measure));
}

int64_t *pprof_end_stack(struct pprof_writer *writer) {
    Pprof__Stack message = PPROF__STACK__INIT;
    message.n_frame_ids = writer->path.count;
    if (writer->path.count)
        message.frame_ids = keep(writer, writer->path.items, writer->path.count * sizeof(uint64_t));
    writer->path.count = 0;
    message.n_weights = writer->measures.count;
    message.weights = arena_alloc(&writer->arena, message.n_weights * sizeof(int64_t));
    VEC_PUSH(&writer->stacks, keep(writer, &message, sizeof message));
    return message.weights;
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

void pprof_return(const struct pprof_writer *writer, sqlite3_context *context, bool gzipped) {
    Pprof__Profile profile = PPROF__PROFILE__INIT;
    profile.n_measures = writer->measures.count;
    profile.measures = writer->measures.items;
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
        pprof__profile__pack(&profile, packed);
    if (packed && gzipped)
        return_gzipped(context, packed, size);
    else if (packed)
        host_return_value(context, value_blob((struct bytes){(char *)packed, size}));
    mem_free(packed);
}

void pprof_writer_free(struct pprof_writer *writer) {
    arena_free(&writer->arena);
    VEC_FREE(&writer->strings);
    VEC_FREE(&writer->measures);
    VEC_FREE(&writer->stacks);
    VEC_FREE(&writer->binaries);
    VEC_FREE(&writer->frames);
    VEC_FREE(&writer->functions);
    VEC_FREE(&writer->path);
    map_free(&writer->string_ids);
    map_free(&writer->binary_ids);
    map_free(&writer->frame_ids);
    map_free(&writer->function_ids);
    key_map_free(&writer->named_frame_ids);
}
