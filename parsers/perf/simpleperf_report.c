/* What `simpleperf report-sample --protobuf` writes, as Android Studio saves it: a magic word, a
 * version, and then messages that each follow their size. The files that the samples name, with
 * their symbols, come last. */
#include "parsers/input/wire.h"
#include "parsers/load/format.h"
#include "parsers/load/sorter.h"
#include "parsers/perf/fields.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/sample_events.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "parsers/trackers/stacks/stack_tracker.h"

#define MAGIC "SIMPLEPERF"

enum {
    VERSION = 1,
    LOST_COUNT = 2,
    META_EVENT_NAMES = 1,
};

enum record_field {
    RECORD_SAMPLE = 1,
    RECORD_LOST = 2,
    RECORD_FILE = 3,
    RECORD_THREAD = 4,
    RECORD_META = 5,
};

enum sample_field {
    SAMPLE_TIME = 1,
    SAMPLE_TID = 2,
    SAMPLE_FRAMES = 3,
    SAMPLE_EVENT_COUNT = 4,
    SAMPLE_EVENT = 5,
    SAMPLE_FIELDS
};

enum frame_field {
    FRAME_ADDRESS = 1,
    FRAME_FILE = 2,
    FRAME_SYMBOL = 3,
    FRAME_FIELDS
};

enum file_field {
    FILE_ID = 1,
    FILE_PATH = 2,
    FILE_SYMBOLS = 3,
};

enum thread_field {
    THREAD_TID = 1,
    THREAD_PID = 2,
    THREAD_NAME = 3,
    THREAD_FIELDS
};

DEFINE_STAT(
    simpleperf_missing_file_mapping, STAT_ERROR,
    "Samples of simpleperf that were dropped, because they name a file that is not listed.",
    .advice = "The list of files is at the end of the report. Convert the recording again.");

struct report {
    struct importer *importer;
    struct map mappings; /* by file id */
    struct map symbols;  /* from a file id and a position to a string_id */
    VEC(string_id) events;
    row_list stack; /* scratch */
};

static void destroy_report(void *state) {
    struct report *report = state;
    map_free(&report->mappings);
    map_free(&report->symbols);
    VEC_FREE(&report->events);
    VEC_FREE(&report->stack);
}

static row_id callsite_of(struct report *report, struct bytes sample) {
    report->stack.count = 0;
    WIRE_FOR_EACH (frame, sample) {
        if (frame.number != SAMPLE_FRAMES)
            continue;
        struct wire_field fields[FRAME_FIELDS];
        wire_index(frame.bytes, fields, FRAME_FIELDS);
        uint64_t file = wire_uint32(fields[FRAME_FILE]);
        row_id mapping = map_get_row(&report->mappings, file);
        if (mapping == NO_ROW) {
            stats_count(report->importer->host, &stat_simpleperf_missing_file_mapping);
            return NO_ROW;
        }
        string_id name = (string_id)map_get(
            &report->symbols, file << 32 | wire_uint32(fields[FRAME_SYMBOL]), NULL_STRING);
        VEC_PUSH(&report->stack,
                 stack_frame(report->importer, mapping, fields[FRAME_ADDRESS].value, name));
    }
    return stack_callsite_of_reversed(report->importer, report->stack.items, report->stack.count);
}

static void deliver(void *context, int64_t ts, struct bytes message) {
    struct report *report = context;
    struct machine *host = report->importer->host;
    struct wire_field fields[SAMPLE_FIELDS];
    wire_index(message, fields, SAMPLE_FIELDS);
    struct sample sample = sample_at(ts, SAMPLE_FROM_SIMPLEPERF);
    sample_set_thread(host, &sample, wire_uint32(fields[SAMPLE_TID]), NULL_INT);
    if (fields[SAMPLE_EVENT].value < report->events.count)
        sample.timebase = report->events.items[fields[SAMPLE_EVENT].value];
    if (fields[SAMPLE_EVENT_COUNT].number)
        sample.weight = (double)fields[SAMPLE_EVENT_COUNT].value;
    if (bytes_is(perf_event_unit(trace_text(host->trace, sample.timebase)), PERF_UNIT_TIME))
        sample.cpu_dur = perf_sample_dur(fields[SAMPLE_EVENT_COUNT].value, 0);
    sample.callsite = callsite_of(report, message);
    if (sample.callsite != NO_ROW)
        sample_add(host, &sample);
}

static void read_file_record(struct report *report, struct bytes message) {
    struct trace *trace = report->importer->trace;
    uint64_t id = wire_uint32(wire_find(message, FILE_ID));
    string_id path = trace_intern(trace, wire_find(message, FILE_PATH).bytes);
    map_put(&report->mappings, id, stack_add_named_mapping(report->importer, path));
    uint32_t position = 0;
    WIRE_FOR_EACH (symbol, message)
        if (symbol.number == FILE_SYMBOLS)
            map_put(&report->symbols, id << 32 | position++, trace_intern(trace, symbol.bytes));
}

static void read_thread(struct machine *host, struct bytes message) {
    struct wire_field fields[THREAD_FIELDS];
    wire_index(message, fields, THREAD_FIELDS);
    uint32_t tid = wire_uint32(fields[THREAD_TID]);
    uint32_t pid = wire_uint32(fields[THREAD_PID]);
    if (tid && pid)
        thread_set_name(host, thread_get_in_process(host, tid, pid),
                        trace_intern(host->trace, fields[THREAD_NAME].bytes), THREAD_NAME_OTHER);
}

static void read_description(struct report *report, struct wire_field record) {
    struct machine *host = report->importer->host;
    if (record.number == RECORD_FILE)
        read_file_record(report, record.bytes);
    else if (record.number == RECORD_THREAD)
        read_thread(host, record.bytes);
    else if (record.number == RECORD_LOST && wire_int64(wire_find(record.bytes, LOST_COUNT)) > 0)
        stats_add(host, &stat_perf_cpu_lost_records, 0,
                  wire_int64(wire_find(record.bytes, LOST_COUNT)));
    WIRE_FOR_EACH (name, record.number == RECORD_META ? record.bytes : NO_BYTES)
        if (name.number == META_EVENT_NAMES)
            VEC_PUSH(&report->events, trace_intern(host->trace, name.bytes));
}

/* Empty for the one that ends the report; absent if the file ends first. */
static struct bytes take_message(struct input *input) {
    struct bytes window = input_fill(input, sizeof(uint32_t));
    size_t size = sizeof(uint32_t) + perf_take_u32(&window);
    window = input_fill(input, size);
    input_consume(input, size);
    return bytes_after(perf_take(&window, size), sizeof(uint32_t));
}

static void read_report(struct importer *importer, struct input *input) {
    static const struct component component = {sizeof(struct report), .destroy = destroy_report};
    struct bytes header = bytes_after(input->window, strlen(MAGIC));
    unsigned version = perf_take_u16(&header);
    if (version != VERSION) {
        error_set(importer->error, "it is of version %u, and only %d is known", version, VERSION);
        return;
    }
    input_consume(input, input->window.size - header.size);
    struct report *report = source_component(importer->host, &component);
    if (!report)
        return;
    report->importer = importer;
    struct sorter_stream *stream = sorter_add_stream(importer->sorter);
    sorter_sink sink = sorter_add_sink(importer->sorter, deliver, report);
    struct bytes message;
    while ((message = take_message(input)).size && importer_running(importer)) {
        WIRE_FOR_EACH (record, message) {
            if (record.number == RECORD_SAMPLE)
                sorter_push(stream, sink,
                            max_int(wire_int64(wire_find(record.bytes, SAMPLE_TIME)), 0),
                            record.bytes);
            else
                read_description(report, record);
        }
    }
    if (!message.data)
        stats_set(importer->host, &stat_trace_truncated, NULL_INT, 1);
}

static enum format_match sniff(struct bytes head) {
    return bytes_starts_with(head, MAGIC) ? MATCH_CERTAIN : MATCH_NONE;
}

DEFINE_FORMAT(simpleperf_report, .name = "simpleperf report", .clock = CLOCK_ID_MONOTONIC,
              .sniff = sniff, .read = read_report);
