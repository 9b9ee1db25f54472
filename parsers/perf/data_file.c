/* The perf.data files of perf and simpleperf. A file has a header, the events' attributes, the
 * records, and then features. In pipe mode (`perf record -o -`) all of them are records. */
#include "parsers/load/format.h"
#include "parsers/load/sorter.h"
#include "parsers/perf/recording.h"

#define MAGIC "PERFILE2"
#define BIG_ENDIAN_MAGIC "2ELIFREP"

enum {
    PIPE_HEADER_SIZE = 16,
    FILE_HEADER_SIZE = 104,
    SECTION_SIZE = 16,
    FEATURE_BITS = 256,
    UPDATE_OF_NAME = 2,
};

struct section {
    uint64_t offset, size;
};

struct reader {
    struct perf_recording *recording;
    struct sorter_stream *stream;
    sorter_sink sink;
    struct buffer compressed; /* `perf record -z` cuts one zstd stream into records */
};

static void destroy_recording(void *state) {
    struct perf_recording *recording = state;
    MAP_FOR_EACH (&recording->binaries, entry)
        address_map_free(&((struct perf_binary *)entry->pointer)->symbols);
    VEC_FOR_EACH (&recording->processes, process)
        address_map_free(&process->mappings);
    address_map_free(&recording->kernel_symbols);
    address_map_free(&recording->kernel);
    address_map_free(&recording->modules);
    map_free(&recording->event_ids);
    map_free(&recording->build_ids);
    map_free(&recording->binaries);
    map_free(&recording->inherited_names);
    map_free(&recording->counters);
    VEC_FREE(&recording->events);
    VEC_FREE(&recording->processes);
    VEC_FREE(&recording->stack);
}

static void finish_recording(void *recording) {
    perf_name_frames(recording);
}

static void deliver(void *recording, int64_t ts, struct bytes payload) {
    struct perf_record record = {0};
    record.type = perf_take_u32(&payload);
    record.misc = perf_take_u16(&payload);
    record.body = payload;
    perf_deliver_record(recording, ts, record);
}

static void queue_record(struct reader *reader, struct perf_record record) {
    int64_t ts = perf_prepare_record(reader->recording, &record);
    size_t size = sizeof record.type + sizeof record.misc + record.body.size;
    char *room = sorter_reserve(reader->stream, reader->sink, ts, 0, size);
    if (!room)
        return;
    room = mempcpy(room, &record.type, sizeof record.type);
    room = mempcpy(room, &record.misc, sizeof record.misc);
    memcpy(room, record.body.data, record.body.size);
}

static void read_attr_record(struct perf_recording *recording, struct bytes body) {
    struct bytes size_field = bytes_after(body, sizeof(uint32_t));
    struct bytes attr = perf_take(&body, perf_take_u32(&size_field));
    perf_add_event(recording, attr, body);
}

static void read_update(struct perf_recording *recording, struct bytes body) {
    uint64_t what = perf_take_u64(&body);
    struct perf_event *event = perf_event_with_id(recording, perf_take_u64(&body));
    if (event && body.data && what == UPDATE_OF_NAME)
        event->name = trace_intern(recording->importer->trace, body);
}

/* Returns the size of the data that follows the record, outside it. */
static uint64_t read_record(struct reader *reader, struct perf_record record) {
    struct bytes body = record.body;
    uint64_t number;
    switch (record.type) {
    case PERF_MMAP:
    case PERF_MMAP2:
    case PERF_LOST:
    case PERF_COMM:
    case PERF_FORK:
    case PERF_SAMPLE:
        queue_record(reader, record);
        return 0;
    case PERF_ATTR:
        read_attr_record(reader->recording, body);
        return 0;
    case PERF_BUILD_ID:
        perf_add_build_id(reader->recording, record);
        return 0;
    case PERF_EVENT_UPDATE:
        read_update(reader->recording, body);
        return 0;
    case PERF_FEATURE:
        number = perf_take_u64(&body);
        perf_read_feature(reader->recording, number, body);
        return 0;
    case PERF_COMPRESSED:
        buffer_append(&reader->compressed, body);
        return 0;
    case PERF_COMPRESSED2:
        number = perf_take_u64(&body);
        buffer_append(&reader->compressed, bytes_first(body, number));
        return 0;
    case PERF_TRACING_DATA:
        return perf_take_u32(&body);
    case PERF_AUXTRACE:
        return perf_take_u64(&body);
    default:
        return 0;
    }
}

/* Reads up to offset `end`, or to the end of the input if that is UINT64_MAX. False, and counted,
 * if it has to stop sooner. */
static bool read_records(struct reader *reader, struct input *input, uint64_t end) {
    struct importer *importer = reader->recording->importer;
    while (input->offset < end && importer_running(importer)) {
        struct bytes window = input_fill(input, UINT16_MAX);
        if (!window.size && end == UINT64_MAX)
            break;
        struct bytes size_field = bytes_after(window, PERF_HEADER_SIZE - sizeof(uint16_t));
        size_t size = perf_take_u16(&size_field);
        if (size_field.data && size < PERF_HEADER_SIZE) {
            stats_count(importer->host, &stat_trace_corrupt);
            return false;
        }
        struct perf_record record = perf_take_record(&window);
        if (!record.body.data ||
            !input_skip(input, address_end(size, read_record(reader, record)))) {
            stats_set(importer->host, &stat_trace_truncated, NULL_INT, 1);
            return false;
        }
    }
    return true;
}

static void read_compressed(struct reader *reader) {
    struct buffer stream = reader->compressed;
    reader->compressed = (struct buffer){0};
    struct input packed;
    struct input records;
    input_open_memory(&packed, buffer_bytes(&stream), reader->recording->importer->error);
    if (input_open_compressed(&records, &packed, COMPRESSION_ZSTD,
                              reader->recording->importer->meter) &&
        read_records(reader, &records, UINT64_MAX) && records.end == INPUT_CORRUPT)
        stats_count(reader->recording->importer->host, &stat_trace_corrupt);
    input_close(&records);
    input_close(&packed);
    buffer_free(&stream);
}

static struct section take_section(struct bytes *rest) {
    struct section section = {0};
    section.offset = perf_take_u64(rest);
    section.size = perf_take_u64(rest);
    return section;
}

/* A section that has not been consumed; absent if the file lacks it. */
static struct bytes peek_section(struct input *input, struct section section) {
    if (section.offset < input->offset)
        return NO_BYTES;
    uint64_t ahead = section.offset - input->offset;
    struct bytes window = input_fill(input, address_end(ahead, section.size));
    perf_take(&window, ahead);
    return perf_take(&window, section.size);
}

/* Each entry is an attr and the section of its ids. Peeking at one moves the other. */
static void read_attrs(struct perf_recording *recording, struct input *input, struct section attrs,
                       uint64_t entry_size) {
    if (entry_size <= SECTION_SIZE || !peek_section(input, attrs).data)
        return;
    for (uint64_t i = 0; i < attrs.size / entry_size && importer_running(recording->importer);
         i++) {
        struct section attr = {attrs.offset + i * entry_size, entry_size - SECTION_SIZE};
        struct bytes link =
            peek_section(input, (struct section){attr.offset + attr.size, SECTION_SIZE});
        struct bytes ids = peek_section(input, take_section(&link));
        perf_add_event(recording, peek_section(input, attr), ids);
    }
}

static void read_features(struct perf_recording *recording, struct input *input,
                          const uint8_t *present) {
    struct bytes sections = input_fill(input, SIZE_MAX);
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        if (!(present[feature / 8] >> feature % 8 & 1))
            continue;
        struct bytes data = peek_section(input, take_section(&sections));
        if (data.data)
            perf_read_feature(recording, feature, data);
        else
            stats_set(recording->importer->host, &stat_trace_truncated, NULL_INT, 1);
    }
}

static void read_seekable(struct reader *reader, struct input *input) {
    struct importer *importer = reader->recording->importer;
    struct bytes header = bytes_after(input_fill(input, FILE_HEADER_SIZE), PIPE_HEADER_SIZE);
    uint64_t entry_size = perf_take_u64(&header);
    struct section attrs = take_section(&header);
    struct section data = take_section(&header);
    take_section(&header);
    uint8_t features[FEATURE_BITS / 8];
    if (header.size < sizeof features) {
        error_set(importer->error, "its header is cut short");
        return;
    }
    memcpy(features, header.data, sizeof features);
    read_attrs(reader->recording, input, attrs, entry_size);
    /* perf fills in the size last, so it is 0 if perf was killed. */
    if (!input_skip(input, data.offset) || !data.size)
        stats_set(importer->host, &stat_trace_truncated, NULL_INT, 1);
    uint64_t end = data.size ? address_end(data.offset, data.size) : UINT64_MAX;
    if (read_records(reader, input, end) && data.size)
        read_features(reader->recording, input, features);
}

static void read_file(struct importer *importer, struct input *input) {
    static const struct component component = {sizeof(struct perf_recording),
                                               .at[PHASE_SYMBOLS] = finish_recording,
                                               .destroy = destroy_recording};
    struct bytes header = input_fill(input, PIPE_HEADER_SIZE);
    if (bytes_is(perf_take(&header, strlen(MAGIC)), BIG_ENDIAN_MAGIC)) {
        error_set(importer->error, "it is big-endian; load the output of `perf script` instead");
        return;
    }
    struct reader reader = {machine_component(importer->host, &component)};
    if (!reader.recording)
        return;
    reader.recording->importer = importer;
    reader.recording->no_name = trace_intern_text(importer->trace, "");
    reader.stream = sorter_add_stream(importer->sorter);
    reader.sink = sorter_add_sink(importer->sorter, deliver, reader.recording);
    if (perf_take_u64(&header) == PIPE_HEADER_SIZE) {
        input_consume(input, PIPE_HEADER_SIZE);
        read_records(&reader, input, UINT64_MAX);
    } else {
        read_seekable(&reader, input);
    }
    if (reader.compressed.size)
        read_compressed(&reader);
    buffer_free(&reader.compressed);
    if (!reader.recording->events.count)
        error_set(importer->error, "it does not describe the events that were recorded");
}

static enum format_match sniff(struct bytes head) {
    return bytes_starts_with(head, MAGIC) || bytes_starts_with(head, BIG_ENDIAN_MAGIC)
               ? MATCH_CERTAIN
               : MATCH_NONE;
}

DEFINE_FORMAT(perf_data, .name = "perf.data", .clock = CLOCK_ID_MONOTONIC, .sniff = sniff,
              .read = read_file);
