/* The sections and records that simpleperf adds to perf.data: facts about the recording, and the
 * symbols that its samples hit. */
#include "parsers/input/wire.h"
#include "parsers/load/metadata.h"
#include "parsers/perf/recording.h"
#include "protos/simpleperf/record_file.pb.h"
#include "store/schema/stacks.h"

enum feature {
    FEATURE_OLD_FILES = 128,
    FEATURE_META = 129,
    FEATURE_FILES = 132,
};

enum record_type {
    RECORD_KERNEL_SYMBOLS = SIMPLEPERF_RECORDS + 1,
    RECORD_PART = SIMPLEPERF_RECORDS + 4,
    RECORD_END_OF_PARTS,
    RECORD_EVENT_IDS,
    RECORD_TRACING_DATA = SIMPLEPERF_RECORDS + 9,
};

/* Lines like "cpu-cycles,0,0": a name, a type and a config. */
static void read_event_names(struct perf_recording *recording, struct bytes lines) {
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

static void read_meta(struct perf_recording *recording, struct bytes pairs) {
    struct machine *host = recording->importer->host;
    while (pairs.size && importer_running(recording->importer)) {
        struct bytes key = bytes_take_until(&pairs, '\0');
        struct bytes value = pairs.data ? bytes_take_until(&pairs, '\0') : BYTES("");
        if (bytes_is(key, "event_type_info")) {
            read_event_names(recording, value);
            continue;
        }
        if (bytes_is(key, "system_wide_collection"))
            recording->follows_tasks = bytes_is(value, "false");
        if (bytes_is(key, "trace_offcpu"))
            recording->times_sleeps = bytes_is(value, "true");
        bytes_take_prefix(&key, "simpleperf_");
        string_id name = trace_intern_printf(host->trace, "simpleperf_%.*s", BYTES_FORMAT(key));
        metadata_set(host, METADATA_OF_TRACE, trace_text(host->trace, name), value_text(value));
    }
}

/* Where a binary's symbols go; NULL for a kind that is not read. */
static struct address_map *symbols_of(struct perf_recording *recording, struct bytes path,
                                      uint64_t kind, uint64_t bias) {
    if (kind == BINARY_KIND_KERNEL)
        return &recording->kernel_symbols;
    string_id key = trace_intern(recording->importer->trace, path);
    if (kind > BINARY_KIND_SYMBOL_MAP || map_find(&recording->binaries, key))
        return NULL;
    struct perf_binary *binary = arena_alloc(&recording->importer->arena, sizeof *binary);
    if (!binary || !map_put_pointer(&recording->binaries, key, binary))
        return NULL;
    binary->bias = kind == BINARY_KIND_ELF || kind == BINARY_KIND_MODULE ? bias : 0;
    binary->is_jit = kind == BINARY_KIND_SYMBOL_MAP || bytes_contains(path, "jit_app_cache") ||
                     bytes_contains(path, "jit_zygote_cache");
    return &binary->symbols;
}

static void add_symbol(struct perf_recording *recording, struct address_map *symbols,
                       uint64_t start, uint64_t size, struct bytes name) {
    address_map_put(symbols,
                    (struct address_range){start, address_end(start, size),
                                           trace_intern(recording->importer->trace, name)});
}

static void read_binary(struct perf_recording *recording, struct bytes message) {
    struct wire_field about[BINARY_FIELD_LIMIT];
    wire_index(message, about, ARRAY_COUNT(about));
    uint64_t kind = about[BINARY_KIND].value;
    struct bytes layout = about[kind == BINARY_KIND_ELF ? BINARY_ELF : BINARY_MODULE].bytes;
    struct address_map *symbols =
        symbols_of(recording, wire_text(about[BINARY_PATH]), kind,
                   about[BINARY_LOWEST_ADDRESS].value -
                       wire_find(layout, BINARY_LAYOUT_OFFSET_OF_LOWEST).value);
    WIRE_FOR_EACH (symbol, symbols ? message : NO_BYTES) {
        if (symbol.number != BINARY_SYMBOLS || !importer_running(recording->importer))
            continue;
        struct wire_field fields[BINARY_SYMBOL_FIELD_LIMIT];
        wire_index(symbol.bytes, fields, ARRAY_COUNT(fields));
        add_symbol(recording, symbols, fields[BINARY_SYMBOL_ADDRESS].value,
                   fields[BINARY_SYMBOL_SIZE].value, fields[BINARY_SYMBOL_NAME].bytes);
    }
}

/* Up to Android 12 the same facts were packed fields, with the offset after the symbols. The oldest
 * files lack it: their code is taken to be mapped from its lowest address. */
static void read_old_binary(struct perf_recording *recording, struct bytes rest) {
    struct bytes path = bytes_take_until(&rest, '\0');
    uint32_t kind = le_take_u32(&rest);
    uint64_t lowest = le_take_u64(&rest);
    uint32_t count = le_take_u32(&rest);
    struct bytes tail = rest;
    for (uint32_t i = 0; i < count && tail.size; i++) {
        le_take(&tail, sizeof(uint64_t) + sizeof(uint32_t));
        bytes_take_until(&tail, '\0');
    }
    bool has_offset = tail.size >= sizeof(uint64_t);
    struct address_map *symbols = symbols_of(recording, path, kind, lowest - le_take_u64(&tail));
    if (symbols && kind == BINARY_KIND_ELF && !has_offset) {
        string_id key = trace_intern(recording->importer->trace, path);
        struct perf_binary *binary = map_get_pointer(&recording->binaries, key);
        if (binary)
            binary->counts_from_mapping = true;
    }
    for (; symbols && count && rest.size && importer_running(recording->importer); count--) {
        uint64_t start = le_take_u64(&rest);
        uint32_t size = le_take_u32(&rest);
        add_symbol(recording, symbols, start, size, bytes_take_until(&rest, '\0'));
    }
}

void simpleperf_read_feature(struct perf_recording *recording, uint64_t feature,
                             struct bytes data) {
    recording->from_simpleperf = true;
    if (feature == FEATURE_META)
        read_meta(recording, data);
    while ((feature == FEATURE_FILES || feature == FEATURE_OLD_FILES) && data.size)
        (feature == FEATURE_FILES ? read_binary
                                  : read_old_binary)(recording, le_take(&data, le_take_u32(&data)));
}

/* Each thread or CPU that simpleperf begins to follow has new ids for the events. */
static void read_event_ids(struct perf_recording *recording, struct bytes body) {
    struct bytes pairs = le_take_array(&body, le_take_u64(&body), 2 * sizeof(uint64_t));
    while (pairs.size) {
        uint64_t place = le_take_u64(&pairs);
        uint64_t id = le_take_u64(&pairs);
        if (place < recording->events.count)
            map_put(&recording->event_ids, id, (int64_t)place);
    }
}

static void read_whole_record(struct perf_recording *recording, struct perf_record record) {
    struct bytes body = record.body;
    /* The kernel's symbols that were hit are in the section of files as well. */
    if (record.type == RECORD_EVENT_IDS)
        read_event_ids(recording, body);
    else if (record.type == RECORD_TRACING_DATA || record.type == PERF_TRACING_DATA)
        perf_read_tracing_data(recording, le_take(&body, le_take_u32(&body)));
    else if (record.type != RECORD_KERNEL_SYMBOLS)
        stats_count_kind(recording->importer->host, &stat_perf_data_unread,
                         BYTES("simpleperf's records for debugging"));
}

/* A record of over 64 KiB is cut into parts, so that perf can step over it. */
void simpleperf_read_record(struct perf_recording *recording, struct perf_record record) {
    if (record.type == RECORD_PART) {
        buffer_append(&recording->parts, record.body);
    } else if (record.type == RECORD_END_OF_PARTS) {
        struct bytes whole = buffer_bytes(&recording->parts);
        record.type = le_take_u32(&whole);
        record.body = bytes_after(whole, sizeof(uint32_t));
        read_whole_record(recording, record);
        buffer_free(&recording->parts);
    } else {
        read_whole_record(recording, record);
    }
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
        if (binary && binary->counts_from_mapping)
            offset -= (uint64_t)column_int(&maps->exact_offset, mapping);
        if (binary)
            name = address_map_get(&binary->symbols,
                                   (binary->is_jit ? address : offset) + binary->bias, name);
        if (name)
            column_set_string(&frames->name, frame, name);
    }
}
