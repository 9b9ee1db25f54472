/* What `simpleperf report-sample --protobuf` writes, as Android Studio saves it: a magic word, a
 * version, and then messages that each follow their size. The files that the samples name, with
 * their symbols, come last. */
#include "parsers/input/little_endian.h"
#include "parsers/input/wire.h"
#include "parsers/load/format.h"
#include "parsers/load/metadata.h"
#include "parsers/load/sorter.h"
#include "parsers/perf/switches.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/sample_events.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "parsers/trackers/stacks/stack_tracker.h"
#include "protos/simpleperf/report.pb.h"

#define MAGIC "SIMPLEPERF"

enum {
    VERSION = 1
};

DEFINE_STAT(
    simpleperf_missing_file_mapping, STAT_ERROR,
    "Samples of simpleperf that were dropped, because they name a file that is not listed.",
    .advice = "The list of files is at the end of the report. Convert the recording again.");

/* By simpleperf's numbers, in the words that traced_perf's have. */
static const char frame_types[][sizeof "interpreted"] = {"native", "interpreted", "jit", "runtime"};
static const char unwind_errors[][sizeof "max_frames_exceeded"] = {"",
                                                                   "unknown",
                                                                   "memory_invalid",
                                                                   "memory_invalid",
                                                                   "unwind_info",
                                                                   "invalid_map",
                                                                   "max_frames_exceeded",
                                                                   "repeated_frame",
                                                                   "invalid_elf"};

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
        if (frame.number != SAMPLE_CALLCHAIN)
            continue;
        struct wire_field fields[FRAME_FIELD_LIMIT];
        wire_index(frame.bytes, fields, FRAME_FIELD_LIMIT);
        uint64_t file = wire_uint32(fields[FRAME_FILE_ID]);
        row_id mapping = map_get_row(&report->mappings, file);
        if (mapping == NO_ROW) {
            stats_count(report->importer->host, &stat_simpleperf_missing_file_mapping);
            return NO_ROW;
        }
        string_id name = (string_id)map_get(
            &report->symbols, file << 32 | wire_uint32(fields[FRAME_SYMBOL_ID]), NULL_STRING);
        row_id row =
            stack_frame(report->importer, mapping, fields[FRAME_VADDR_IN_FILE].value, name);
        uint64_t type = fields[FRAME_EXECUTION_TYPE].value;
        if (type && type < ARRAY_COUNT(frame_types))
            column_set_text(&stack_profile_frame_table(report->importer->trace)->type, row,
                            bytes_of(frame_types[type]));
        VEC_PUSH(&report->stack, row);
    }
    return stack_callsite_of_reversed(report->importer, report->stack.items, report->stack.count);
}

static void deliver(void *context, int64_t ts, struct bytes message) {
    struct report *report = context;
    struct machine *host = report->importer->host;
    struct wire_field fields[SAMPLE_FIELD_LIMIT];
    wire_index(message, fields, SAMPLE_FIELD_LIMIT);
    struct sample sample = sample_at(ts, SAMPLE_FROM_SIMPLEPERF);
    sample_set_thread(host, &sample, wire_uint32(fields[SAMPLE_THREAD_ID]), NULL_INT);
    if (fields[SAMPLE_EVENT_TYPE_ID].value < report->events.count)
        sample.timebase = report->events.items[fields[SAMPLE_EVENT_TYPE_ID].value];
    if (fields[SAMPLE_EVENT_COUNT].number)
        sample.weight = (double)fields[SAMPLE_EVENT_COUNT].value;
    if (bytes_is(perf_event_unit(trace_text(host->trace, sample.timebase)), PERF_UNIT_TIME))
        sample.cpu_dur = perf_sample_dur(fields[SAMPLE_EVENT_COUNT].value, 0);
    uint64_t error = wire_find(fields[SAMPLE_UNWINDING_RESULT].bytes, UNWINDING_ERROR_CODE).value;
    if (error)
        sample.unwind_error = trace_intern_text(
            host->trace, unwind_errors[error < ARRAY_COUNT(unwind_errors) ? error : 1]);
    sample.callsite = callsite_of(report, message);
    if (sample.callsite != NO_ROW)
        sample_add(host, &sample);
}

static void deliver_switch(void *host, int64_t ts, struct bytes message) {
    enum switch_kind kind = wire_find(message, SWITCH_SWITCH_ON).value ? SWITCH_IN : SWITCH_OUT;
    uint32_t tid = wire_uint32(wire_find(message, SWITCH_THREAD_ID));
    perf_add_switch(host, ts, &(struct perf_switch){kind, false, NULL_INT, tid, NULL_INT});
}

static void read_meta(struct report *report, struct bytes message) {
    static const char *const facts[META_FIELD_LIMIT] = {
        [META_APP_PACKAGE_NAME] = "simpleperf_app_package_name",
        [META_APP_TYPE] = "simpleperf_app_type",
        [META_ANDROID_SDK_VERSION] = "simpleperf_android_sdk_version",
        [META_ANDROID_BUILD_TYPE] = "simpleperf_android_build_type"};
    struct machine *host = report->importer->host;
    WIRE_FOR_EACH (field, message) {
        if (field.number == META_EVENT_TYPE)
            VEC_PUSH(&report->events, trace_intern(host->trace, field.bytes));
        else if (field.number < META_FIELD_LIMIT && facts[field.number] && field.bytes.size)
            metadata_set(host, METADATA_OF_TRACE, bytes_of(facts[field.number]),
                         value_text(field.bytes));
    }
}

static void read_file_record(struct report *report, struct bytes message) {
    struct trace *trace = report->importer->trace;
    uint64_t id = wire_uint32(wire_find(message, FILE_ID));
    string_id path = trace_intern(trace, wire_find(message, FILE_PATH).bytes);
    map_put(&report->mappings, id, stack_add_named_mapping(report->importer, path));
    uint32_t position = 0;
    WIRE_FOR_EACH (symbol, message)
        if (symbol.number == FILE_SYMBOL)
            map_put(&report->symbols, id << 32 | position++, trace_intern(trace, symbol.bytes));
}

static void read_thread(struct machine *host, struct bytes message) {
    struct wire_field fields[THREAD_FIELD_LIMIT];
    wire_index(message, fields, THREAD_FIELD_LIMIT);
    uint32_t tid = wire_uint32(fields[THREAD_THREAD_ID]);
    uint32_t pid = wire_uint32(fields[THREAD_PROCESS_ID]);
    if (tid && pid)
        thread_set_name(host, thread_get_in_process(host, tid, pid),
                        trace_intern(host->trace, fields[THREAD_THREAD_NAME].bytes),
                        THREAD_NAME_OTHER);
}

static void read_description(struct report *report, struct wire_field record) {
    struct machine *host = report->importer->host;
    if (record.number == RECORD_FILE)
        read_file_record(report, record.bytes);
    else if (record.number == RECORD_THREAD)
        read_thread(host, record.bytes);
    else if (record.number == RECORD_LOST &&
             wire_int64(wire_find(record.bytes, LOST_LOST_COUNT)) > 0)
        stats_add(host, &stat_perf_cpu_lost_records, 0,
                  wire_int64(wire_find(record.bytes, LOST_LOST_COUNT)));
    else if (record.number == RECORD_META_INFO)
        read_meta(report, record.bytes);
}

/* Empty for the one that ends the report; absent if the file ends first. */
static struct bytes take_message(struct input *input) {
    struct bytes window = input_fill(input, sizeof(uint32_t));
    size_t size = sizeof(uint32_t) + le_take_u32(&window);
    window = input_fill(input, size);
    input_consume(input, size);
    return bytes_after(le_take(&window, size), sizeof(uint32_t));
}

static void read_report(struct importer *importer, struct input *input) {
    static const struct component component = {sizeof(struct report), .destroy = destroy_report};
    struct bytes header = bytes_after(input->window, strlen(MAGIC));
    unsigned version = le_take_u16(&header);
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
    sorter_sink switch_sink = sorter_add_sink(importer->sorter, deliver_switch, importer->host);
    struct bytes message;
    while ((message = take_message(input)).size && importer_running(importer)) {
        WIRE_FOR_EACH (record, message) {
            if (record.number == RECORD_SAMPLE)
                sorter_push(stream, sink,
                            max_int(wire_int64(wire_find(record.bytes, SAMPLE_TIME)), 0),
                            record.bytes);
            else if (record.number == RECORD_CONTEXT_SWITCH)
                sorter_push(stream, switch_sink,
                            max_int(wire_int64(wire_find(record.bytes, SWITCH_TIME)), 0),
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
