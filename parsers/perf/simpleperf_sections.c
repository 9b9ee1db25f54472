/* The sections that simpleperf adds to perf.data: facts about the recording, and the symbols that
 * its samples hit. */
#include "parsers/input/wire.h"
#include "parsers/perf/recording.h"
#include "store/schema/stacks.h"

enum feature {
    FEATURE_META = 129,
    FEATURE_FILES = 132,
};

enum binary_field {
    BINARY_PATH = 1,
    BINARY_KIND = 2,
    BINARY_LOWEST_ADDRESS = 3,
    BINARY_SYMBOLS = 4,
    BINARY_ELF = 6,
    BINARY_MODULE = 7,
    BINARY_FIELDS,
    OFFSET_OF_LOWEST = 1, /* in the last two */
};

enum binary_kind {
    KIND_KERNEL,
    KIND_MODULE,
    KIND_ELF,
    KIND_DEX,
};

enum symbol_field {
    SYMBOL_ADDRESS = 1,
    SYMBOL_SIZE = 2,
    SYMBOL_NAME = 3,
    SYMBOL_FIELDS
};

/* Lines like "cpu-cycles,0,0": a name, a type and a config. */
static void read_simpleperf_names(struct perf_recording *recording, struct bytes lines) {
    while (lines.size && importer_running(recording->importer)) {
        struct bytes line = bytes_take_until(&lines, '\n');
        struct bytes name = bytes_take_until(&line, ',');
        int64_t type;
        int64_t config;
        if (!bytes_to_int(bytes_take_until(&line, ','), &type) || !bytes_to_int(line, &config))
            continue;
        VEC_FOR_EACH (&recording->events, event)
            if (event->type == type && event->config == (uint64_t)config)
                event->name = trace_intern(recording->importer->trace, name);
    }
}

static void read_simpleperf_meta(struct perf_recording *recording, struct bytes pairs) {
    while (pairs.size) {
        struct bytes key = bytes_take_until(&pairs, '\0');
        struct bytes value = pairs.data ? bytes_take_until(&pairs, '\0') : NO_BYTES;
        if (bytes_is(key, "event_type_info"))
            read_simpleperf_names(recording, value);
    }
}

/* Where a binary's symbols go; NULL for a kind that is not read. */
static struct address_map *symbols_of(struct perf_recording *recording, struct bytes message) {
    struct wire_field fields[BINARY_FIELDS];
    wire_index(message, fields, BINARY_FIELDS);
    uint64_t kind = fields[BINARY_KIND].value;
    if (kind == KIND_KERNEL)
        return &recording->kernel_symbols;
    struct bytes path = wire_text(fields[BINARY_PATH]);
    string_id key = trace_intern(recording->importer->trace, path);
    if (kind > KIND_DEX || map_find(&recording->binaries, key))
        return NULL;
    struct perf_binary *binary = arena_alloc(&recording->importer->arena, sizeof *binary);
    if (!binary || !map_put_pointer(&recording->binaries, key, binary))
        return NULL;
    struct bytes details = fields[kind == KIND_ELF ? BINARY_ELF : BINARY_MODULE].bytes;
    if (kind != KIND_DEX)
        binary->bias =
            fields[BINARY_LOWEST_ADDRESS].value - wire_find(details, OFFSET_OF_LOWEST).value;
    binary->is_jit =
        bytes_contains(path, "jit_app_cache") || bytes_contains(path, "jit_zygote_cache");
    return &binary->symbols;
}

static void read_simpleperf_binary(struct perf_recording *recording, struct bytes message) {
    struct address_map *symbols = symbols_of(recording, message);
    WIRE_FOR_EACH (symbol, symbols ? message : NO_BYTES) {
        if (symbol.number != BINARY_SYMBOLS || !importer_running(recording->importer))
            continue;
        struct wire_field fields[SYMBOL_FIELDS];
        wire_index(symbol.bytes, fields, SYMBOL_FIELDS);
        uint64_t start = fields[SYMBOL_ADDRESS].value;
        string_id name = trace_intern(recording->importer->trace, fields[SYMBOL_NAME].bytes);
        address_map_put(symbols, (struct address_range){
                                     start, address_end(start, fields[SYMBOL_SIZE].value), name});
    }
}

void simpleperf_read_feature(struct perf_recording *recording, uint64_t feature,
                             struct bytes data) {
    recording->from_simpleperf = true;
    if (feature == FEATURE_META)
        read_simpleperf_meta(recording, data);
    while (feature == FEATURE_FILES && data.size)
        read_simpleperf_binary(recording, perf_take(&data, perf_take_u32(&data)));
}

void simpleperf_name_frames(struct perf_recording *recording) {
    struct stack_profile_frame_table *frames =
        stack_profile_frame_table(recording->importer->trace);
    struct stack_profile_mapping_table *maps =
        stack_profile_mapping_table(recording->importer->trace);
    for (row_id frame = 0; recording->from_simpleperf && frame < frames->base.row_count; frame++) {
        row_id mapping = column_row(&frames->mapping, frame);
        uint64_t offset = (uint64_t)column_int(&frames->rel_pc, frame);
        uint64_t address = offset - (uint64_t)column_int(&maps->exact_offset, mapping) +
                           (uint64_t)column_int(&maps->start, mapping);
        const struct perf_binary *binary =
            map_get_pointer(&recording->binaries, column_string(&maps->name, mapping));
        string_id name = address_map_get(&recording->kernel_symbols, address, NULL_STRING);
        if (binary)
            name = address_map_get(&binary->symbols,
                                   (binary->is_jit ? address : offset) + binary->bias, name);
        if (name)
            column_set_string(&frames->name, frame, name);
    }
}
