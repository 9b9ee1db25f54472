/* What a perf.data file says about its recording: the events, the command, the binaries' build ids,
 * and the symbols that simpleperf adds. */
#include "parsers/input/wire.h"
#include "parsers/load/metadata.h"
#include "parsers/perf/recording.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "parsers/trackers/stacks/stack_tracker.h"

enum feature {
    FEATURE_BUILD_IDS = 2,
    FEATURE_OS_RELEASE = 4,
    FEATURE_COMMAND = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_SIMPLEPERF_META = 129,
    FEATURE_SIMPLEPERF_FILES = 132,
};

enum {
    ATTR_BY_FREQUENCY = 1 << 10,
    ATTR_STAMPS_ALL = 1 << 18,
    BUILD_ID_HAS_SIZE = 1 << 15,
    BUILD_ID_FIELD_SIZE = 24, /* the id, its size, and padding */
    MD5_SIZE = 16,
    XXHASH_SIZE = 8,
    MAX_EVENTS = 4096,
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

void perf_add_event(struct perf_recording *recording, struct bytes attr, struct bytes ids) {
    struct importer *importer = recording->importer;
    struct perf_event event = {.type = perf_take_u32(&attr)};
    perf_take_u32(&attr);
    event.config = perf_take_u64(&attr);
    uint64_t rate = perf_take_u64(&attr);
    event.sample_type = perf_take_u64(&attr);
    event.read_format = perf_take_u64(&attr);
    uint64_t flags = perf_take_u64(&attr);
    if (!attr.data || recording->events.count == MAX_EVENTS) {
        stats_count(importer->host, &stat_profile_malformed_entry);
        return;
    }
    *(flags & ATTR_BY_FREQUENCY ? &event.frequency : &event.period) = rate;
    event.stamps_all = flags & ATTR_STAMPS_ALL;
    struct bytes name = perf_generic_name(event.type, event.config);
    event.name = trace_intern(importer->trace, name);
    event.by_time = bytes_is(perf_event_unit(name), PERF_UNIT_TIME);
    event.session = sample_add_perf_session(importer);
    /* A CPU's own events may count anything, cycles too. */
    if (event.type <= PERF_BREAKPOINT_EVENT && event.type != PERF_RAW_EVENT)
        sample_set_unit(importer, event.session, perf_event_unit(name));
    if (!VEC_PUSH(&recording->events, event))
        return;
    while (ids.size >= sizeof(uint64_t) && importer_running(importer))
        map_put(&recording->event_ids, perf_take_u64(&ids), (int64_t)recording->events.count - 1);
}

/* Old files pad an id with zeros and do not give its size. */
static size_t likely_size(const char *build_id) {
    size_t size = PERF_BUILD_ID_SIZE;
    while (size && !build_id[size - 1])
        size--;
    return size > MD5_SIZE ? PERF_BUILD_ID_SIZE : size > XXHASH_SIZE ? MD5_SIZE : XXHASH_SIZE;
}

void perf_add_build_id(struct perf_recording *recording, struct perf_record record) {
    struct trace *trace = recording->importer->trace;
    perf_take_u32(&record.body);
    struct bytes id = perf_take(&record.body, BUILD_ID_FIELD_SIZE);
    if (!id.data)
        return;
    id.size = record.misc & BUILD_ID_HAS_SIZE
                  ? min_size((uint8_t)id.data[PERF_BUILD_ID_SIZE], PERF_BUILD_ID_SIZE)
                  : likely_size(id.data);
    map_put(&recording->build_ids, trace_intern(trace, record.body), stack_build_id(trace, id));
}

static struct bytes take_string(struct bytes *rest) {
    return perf_text(perf_take(rest, perf_take_u32(rest)));
}

static void read_command(struct perf_recording *recording, struct bytes data) {
    struct trace *trace = recording->importer->trace;
    struct buffer command = {0};
    for (uint32_t count = perf_take_u32(&data); count && data.size; count--) {
        buffer_append(&command, take_string(&data));
        buffer_append_text(&command, count > 1 ? " " : "");
    }
    string_id text = trace_intern(trace, buffer_bytes(&command));
    VEC_FOR_EACH (&recording->events, event)
        column_set_string(&_sample_session_table(trace)->cmdline, event->session, text);
    buffer_free(&command);
}

static void read_event_names(struct perf_recording *recording, struct bytes data) {
    uint32_t count = perf_take_u32(&data);
    uint32_t attr_size = perf_take_u32(&data);
    for (uint32_t i = 0; i < count && data.size; i++) {
        perf_take(&data, attr_size);
        uint32_t id_count = perf_take_u32(&data);
        struct bytes name = take_string(&data);
        struct bytes ids = perf_take_array(&data, id_count, sizeof(uint64_t));
        struct perf_event *event = perf_event_with_id(recording, perf_take_u64(&ids));
        if (!event && i < recording->events.count)
            event = &recording->events.items[i];
        if (event && name.size)
            event->name = trace_intern(recording->importer->trace, name);
    }
}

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

void perf_read_feature(struct perf_recording *recording, uint64_t feature, struct bytes data) {
    if (feature == FEATURE_BUILD_IDS) {
        while (data.size)
            perf_add_build_id(recording, perf_take_record(&data));
    } else if (feature == FEATURE_OS_RELEASE) {
        metadata_set(recording->importer->host, METADATA_OF_MACHINE, BYTES("system_release"),
                     value_text(take_string(&data)));
    } else if (feature == FEATURE_COMMAND) {
        read_command(recording, data);
    } else if (feature == FEATURE_EVENT_NAMES) {
        read_event_names(recording, data);
    } else if (feature == FEATURE_SIMPLEPERF_META) {
        recording->from_simpleperf = true;
        read_simpleperf_meta(recording, data);
    } else if (feature == FEATURE_SIMPLEPERF_FILES) {
        recording->from_simpleperf = true;
        while (data.size)
            read_simpleperf_binary(recording, perf_take(&data, perf_take_u32(&data)));
    }
}

void perf_name_frames(struct perf_recording *recording) {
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
