/* The perf.data files of perf and simpleperf. A file has a header, the events' attributes, the
 * records, and then features. In pipe mode (`perf record -o -`) all of them are records.
 * `perf record --threads` writes a folder, in which such a file, `data`, has more records beside
 * it. */
#include "base/file.h"
#include "base/os.h"
#include "parsers/load/format.h"
#include "parsers/load/sorter.h"
#include "parsers/perf/recording.h"
#include "parsers/symbols/system.h"
#include "parsers/trackers/process_tracker.h"

#define MAGIC "PERFILE2"
#define BIG_ENDIAN_MAGIC "2ELIFREP"

DEFINE_STAT(perf_data_unread, STAT_DATA_LOSS,
            "Records of perf.data, or parts of its samples, that no table holds.", .indexed = true,
            .advice =
                "The samples and their stacks are whole. For the rest use perf itself, or load "
                "the samples that `perf inject --itrace` makes of a hardware trace.");
DEFINE_STAT(
    perf_thread_files_missing, STAT_DATA_LOSS,
    "1 if the file is from perf record --threads, and its samples' files are not beside it.",
    .advice = "Load the whole folder that perf wrote, by its path.");

enum {
    PIPE_HEADER_SIZE = 16,
    FILE_HEADER_SIZE = 104,
    SECTION_SIZE = 16,
    FEATURE_BITS = 256,
    FEATURE_FIRST_RECORDS = 134,
    UPDATE_OF_NAME = 2,
    MAX_THREAD_FILES = 4096,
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
    address_map_free(&recording->kernel_symbols);
    perf_free_mappings(recording);
    map_free(&recording->tracepoints);
    key_map_free(&recording->deferred_chains);
    buffer_free(&recording->message);
    buffer_free(&recording->parts);
    map_free(&recording->sleeps);
    map_free(&recording->event_ids);
    map_free(&recording->build_ids);
    map_free(&recording->binaries);
    map_free(&recording->inherited_names);
    map_free(&recording->counters);
    spe_free(&recording->spe);
    VEC_FREE(&recording->events);
    VEC_FREE(&recording->stack);
}

static void finish_recording(void *recording) {
    simpleperf_name_frames(recording);
}

static void deliver(void *recording, int64_t ts, struct bytes payload) {
    struct perf_record record = {0};
    record.type = le_take_u32(&payload);
    record.misc = le_take_u16(&payload);
    record.body = payload;
    perf_deliver_record(recording, ts, record);
}

static void queue_record(struct reader *reader, struct perf_record record) {
    int64_t ts = perf_prepare_record(reader->recording, &record);
    reader->recording->latest_ts = max_int(reader->recording->latest_ts, ts);
    size_t size = sizeof record.type + sizeof record.misc + record.body.size;
    char *room = sorter_reserve(reader->stream, reader->sink, ts, 0, size);
    if (!room)
        return;
    room = copy_past(room, &record.type, sizeof record.type);
    room = copy_past(room, &record.misc, sizeof record.misc);
    memcpy(room, record.body.data, record.body.size);
}

static void read_attr_record(struct perf_recording *recording, struct bytes body) {
    struct bytes size_field = bytes_after(body, sizeof(uint32_t));
    struct bytes attr = le_take(&body, le_take_u32(&size_field));
    perf_add_event(recording, attr, body);
}

static void read_update(struct perf_recording *recording, struct bytes body) {
    uint64_t what = le_take_u64(&body);
    struct perf_event *event = perf_event_with_id(recording, le_take_u64(&body));
    if (event && body.data && what == UPDATE_OF_NAME)
        event->name = trace_intern(recording->importer->trace, body);
}

/* Linux 6.19 can walk a user stack later, when the thread leaves the kernel. */
static void read_deferred_chain(struct perf_recording *recording, struct perf_record record) {
    struct arena *arena = &recording->importer->arena;
    const struct perf_event *event = perf_event_of(recording, record);
    struct bytes body = record.body;
    uint64_t cookie = le_take_u64(&body);
    struct bytes chain = le_take_array(&body, le_take_u64(&body), sizeof(uint64_t));
    struct bytes *kept = event && chain.data ? arena_alloc(arena, sizeof *kept) : NULL;
    if (!kept)
        return;
    *kept = arena_copy(arena, chain);
    int64_t tid = perf_closing_stamp(event, record.body).tid;
    key_map_put_pointer(&recording->deferred_chains, KEY((uint64_t)tid, cookie), kept);
}

/* NULL for the records that only perf itself needs, or that repeat what others say. */
static const char *name_of_unread(uint32_t type) {
    static const struct {
        uint8_t type;
        char name[sizeof "counts from perf stat"];
    } kinds[] = {
        {6, ""},
        {8, "counts of threads"},
        {16, "namespaces"},
        {18, ""},
        {19, "control groups"},
        {20, ""},
        {21, ""},
        {65, ""},
        {68, ""},
        {69, ""},
        {PERF_AUXTRACE, "hardware traces"},
        {72, "hardware trace errors"},
        {74, ""},
        {75, ""},
        {76, "counts from perf stat"},
        {77, ""},
        {82, ""},
        {84, ""},
    };
    for (size_t i = 0; i < ARRAY_COUNT(kinds); i++)
        if (kinds[i].type == type)
            return *kinds[i].name ? kinds[i].name : NULL;
    return "records of unknown types";
}

static void read_record(struct reader *reader, struct perf_record record) {
    struct perf_recording *recording = reader->recording;
    struct bytes body = record.body;
    uint64_t number;
    switch (record.type) {
    case PERF_MMAP:
    case PERF_MMAP2:
    case PERF_LOST:
    case PERF_LOST_SAMPLES:
    case PERF_THROTTLE:
    case PERF_COMM:
    case PERF_FORK:
    case PERF_EXIT:
    case PERF_KSYMBOL:
    case PERF_SAMPLE:
        queue_record(reader, record);
        break;
    case PERF_SWITCH:
    case PERF_SWITCH_CPU_WIDE:
        recording->has_switches = true;
        queue_record(reader, record);
        break;
    case PERF_AUX:
    case PERF_ITRACE_START:
        if (recording->spe.is_present)
            queue_record(reader, record);
        break;
    case PERF_AUXTRACE_INFO:
        spe_read_info(recording, body);
        break;
    case PERF_TIME_CONV:
        spe_read_clock(&recording->spe, body);
        break;
    case PERF_DEFERRED_CHAIN:
        read_deferred_chain(recording, record);
        break;
    case PERF_ATTR:
        read_attr_record(recording, body);
        break;
    case PERF_BUILD_ID:
        perf_add_build_id(recording, record);
        break;
    case PERF_EVENT_UPDATE:
        read_update(recording, body);
        break;
    case PERF_THREAD_MAP: /* a count, then the first thread, or -1 for all */
        recording->follows_tasks = le_take_u64(&body) && (int32_t)le_take_u32(&body) != -1;
        break;
    case PERF_FEATURE:
        number = le_take_u64(&body);
        perf_read_feature(recording, number, body);
        break;
    case PERF_COMPRESSED:
        buffer_append(&reader->compressed, body);
        break;
    case PERF_COMPRESSED2:
        number = le_take_u64(&body);
        buffer_append(&reader->compressed, bytes_first(body, number));
        break;
    default:
        if (record.type > SIMPLEPERF_RECORDS)
            simpleperf_read_record(recording, record);
        else if (name_of_unread(record.type))
            stats_count_kind(recording->importer->host, &stat_perf_data_unread,
                             bytes_of(name_of_unread(record.type)));
    }
}

/* Consumes a record of that size, and the data that two kinds have after them. */
static bool consume_record(struct reader *reader, struct input *input, struct perf_record record,
                           size_t size) {
    struct bytes body = record.body;
    if (record.type == PERF_TRACING_DATA && body.size > sizeof(uint64_t)) {
        simpleperf_read_record(reader->recording, record); /* it once put the data inside */
        return input_skip(input, size);
    }
    if (record.type == PERF_TRACING_DATA) {
        size_t extra = le_take_u32(&body);
        input_consume(input, size);
        perf_read_tracing_data(reader->recording, bytes_first(input_fill(input, extra), extra));
        return input_skip(input, extra);
    }
    if (record.type == PERF_AUXTRACE && reader->recording->spe.is_present) {
        struct spe_buffer buffer = spe_buffer_of(body);
        input_consume(input, size);
        spe_queue_buffer(reader->recording, reader->stream, &buffer,
                         bytes_first(input_fill(input, buffer.size), buffer.size));
        return input_skip(input, buffer.size);
    }
    read_record(reader, record);
    return input_skip(input,
                      address_end(size, record.type == PERF_AUXTRACE ? le_take_u64(&body) : 0));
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
        size_t size = le_take_u16(&size_field);
        if (size_field.data && size < PERF_HEADER_SIZE) {
            stats_count(importer->host, &stat_trace_corrupt);
            return false;
        }
        struct perf_record record = perf_take_record(&window);
        if (!record.body.data || !consume_record(reader, input, record, size)) {
            stats_set(importer->host, &stat_trace_truncated, NULL_INT, 1);
            return false;
        }
    }
    return true;
}

static void read_compressed(struct reader *reader) {
    if (!reader->compressed.size)
        return;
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
    section.offset = le_take_u64(rest);
    section.size = le_take_u64(rest);
    return section;
}

/* A section that has not been consumed; absent if the file lacks it. */
static struct bytes peek_section(struct input *input, struct section section) {
    if (section.offset < input->offset)
        return NO_BYTES;
    uint64_t ahead = section.offset - input->offset;
    struct bytes window = input_fill(input, address_end(ahead, section.size));
    le_take(&window, ahead);
    return le_take(&window, section.size);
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

/* For a recording of the whole system, simpleperf puts the first names and mappings in a section.
 */
static void queue_first_records(struct reader *reader, struct bytes data) {
    while (data.size && importer_running(reader->recording->importer)) {
        struct perf_record record = perf_take_record(&data);
        if (record.body.data &&
            (record.type == PERF_MMAP || record.type == PERF_MMAP2 || record.type == PERF_COMM))
            queue_record(reader, record);
    }
}

static void read_features(struct reader *reader, struct input *input, const uint8_t *present) {
    struct perf_recording *recording = reader->recording;
    struct bytes sections = input_fill(input, SIZE_MAX);
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        if (!(present[feature / 8] >> feature % 8 & 1))
            continue;
        struct bytes data = peek_section(input, take_section(&sections));
        if (data.data && feature == FEATURE_FIRST_RECORDS)
            queue_first_records(reader, data);
        else if (data.data)
            perf_read_feature(recording, feature, data);
        else
            stats_set(recording->importer->host, &stat_trace_truncated, NULL_INT, 1);
    }
}

static void read_seekable(struct reader *reader, struct input *input) {
    struct importer *importer = reader->recording->importer;
    struct bytes header = bytes_after(input_fill(input, FILE_HEADER_SIZE), PIPE_HEADER_SIZE);
    uint64_t entry_size = le_take_u64(&header);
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
        read_features(reader, input, features);
}

static bool read_thread_file(struct reader *reader, const char *path) {
    struct importer *importer = reader->recording->importer;
    if (path_kind_of(path) != PATH_FILE)
        return false;
    struct input input;
    if (input_open_file(&input, path, importer->interrupt, importer->error)) {
        input.meter = importer->meter;
        reader->stream = sorter_add_stream(importer->sorter);
        read_records(reader, &input, UINT64_MAX);
        read_compressed(reader);
    }
    input_close(&input);
    return true;
}

static void read_thread_files(struct reader *reader, const char *header_path) {
    struct importer *importer = reader->recording->importer;
    struct buffer path = {0};
    unsigned count = 0;
    for (; header_path && !importer->error->code; count++) {
        path.size = 0;
        buffer_printf(&path, "%s.%u", header_path, count);
        if (!read_thread_file(reader, buffer_text(&path)))
            break;
        if (count == MAX_THREAD_FILES)
            error_set(importer->error, "it has more than %d files of threads", MAX_THREAD_FILES);
    }
    if (!count)
        stats_count(importer->host, &stat_perf_thread_files_missing);
    buffer_free(&path);
}

/* What the delivery of records needs, once the whole file has been read. */
static void prepare_delivery(struct perf_recording *recording) {
    struct trace *trace = recording->importer->trace;
    recording->host = !recording->host_name ? HOST_UNKNOWN
                      : system_is_host(trace_text(trace, recording->host_name),
                                       trace_text(trace, recording->release))
                          ? HOST_THIS
                          : HOST_OTHER;
    if (recording->tracepoints.count || recording->has_switches)
        process_tracker_bind_idle_task(recording->importer->host);
}

static void read_file(struct importer *importer, struct input *input) {
    static const struct component component = {sizeof(struct perf_recording),
                                               .at[PHASE_SYMBOLS] = finish_recording,
                                               .destroy = destroy_recording};
    struct bytes header = input_fill(input, PIPE_HEADER_SIZE);
    if (bytes_is(le_take(&header, strlen(MAGIC)), BIG_ENDIAN_MAGIC)) {
        error_set(importer->error, "it is big-endian; load the output of `perf script` instead");
        return;
    }
    struct reader reader = {source_component(importer->host, &component)};
    if (!reader.recording)
        return;
    reader.recording->importer = importer;
    reader.recording->no_name = trace_intern_text(importer->trace, "");
    reader.recording->kernel_mapping = reader.recording->unmapped_kernel = NO_ROW;
    int64_t modified_ns = importer->source->modified_ns;
    reader.recording->modified_ns = modified_ns ? modified_ns : os_wall_ns();
    reader.stream = sorter_add_stream(importer->sorter);
    reader.sink = sorter_add_sink(importer->sorter, deliver, reader.recording);
    if (le_take_u64(&header) == PIPE_HEADER_SIZE) {
        input_consume(input, PIPE_HEADER_SIZE);
        read_records(&reader, input, UINT64_MAX);
    } else {
        read_seekable(&reader, input);
    }
    read_compressed(&reader);
    if (reader.recording->has_thread_files)
        read_thread_files(&reader, importer->source->path);
    buffer_free(&reader.compressed);
    prepare_delivery(reader.recording);
    if (!reader.recording->events.count)
        error_set(importer->error, "it does not describe the events that were recorded");
}

static enum format_match sniff(struct bytes head) {
    return bytes_starts_with(head, MAGIC) || bytes_starts_with(head, BIG_ENDIAN_MAGIC)
               ? MATCH_CERTAIN
               : MATCH_NONE;
}

DEFINE_FORMAT(perf_data, .name = "perf.data", .clock = CLOCK_ID_MONOTONIC, .main_file = "data",
              .sniff = sniff, .read = read_file);
