/* Java Flight Recorder's .jfr: chunks, one after another, of which one is in memory at a time. Its
 * samples of execution and of allocation become rows of stack_sample, a session for each event.
 * Every other event is a slice. */
#include <inttypes.h>

#include "parsers/jfr/events.h"
#include "parsers/load/format.h"
#include "parsers/load/sorter.h"
#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/sample_files.h"
#include "parsers/trackers/stacks/sample_tracker.h"

DEFINE_STAT(jfr_stack_truncated, STAT_DATA_LOSS,
            "Samples whose outermost frames Flight Recorder left out.", .from_trace = true,
            .advice = "Record with -XX:FlightRecorderOptions:stackdepth=2048.");

#define MAGIC BYTES("FLR\0")
#define MAX_CHUNK_SIZE (UINT64_C(4) << 30)

/* Where the header's fields are. They are big-endian. */
enum {
    AT_MAJOR_VERSION = 4,
    AT_SIZE = 8,
    AT_START_NS = 32,
    AT_START_TICKS = 48,
    AT_TICKS_PER_SECOND = 56,
    AT_STATE = 64, /* 0 once the chunk is finished */
    HEADER_SIZE = 68,

    NEWEST_VERSION = 2,
};

static const struct sample_event {
    const char *name, *thread_field;
    const char *size_field; /* the bytes that an allocation stands for */
} sample_events[] = {
    {"jdk.ExecutionSample", "sampledThread"},
    {"jdk.NativeMethodSample", "sampledThread"},
    {"jdk.CPUTimeSample", "eventThread"},
    {"jdk.ObjectAllocationSample", "eventThread", "weight"},
    {"jdk.ObjectAllocationInNewTLAB", "eventThread", "tlabSize"},
    {"jdk.ObjectAllocationOutsideTLAB", "eventThread", "allocationSize"},
};

struct recording {
    struct importer *importer;
    struct sorter_stream *stream;
    sorter_sink sink;
    struct jfr_events events;
    string_id bytes, truncated;
    row_id sessions[ARRAY_COUNT(sample_events)];
    string_id timebases[ARRAY_COUNT(sample_events)]; /* NULL_STRING until there is a session */
    bool has_events;
};

struct queued_sample {
    struct jfr_thread thread;
    int64_t size;
    row_id callsite;
    uint16_t event; /* a position in sample_events */
    uint16_t is_truncated;
};

static void deliver(void *context, int64_t ts, struct bytes payload) {
    struct recording *recording = context;
    struct importer *importer = recording->importer;
    struct queued_sample queued;
    memcpy(&queued, payload.data, sizeof queued);
    const struct sample_event *event = &sample_events[queued.event];
    if (!recording->timebases[queued.event]) {
        recording->timebases[queued.event] = trace_intern_text(importer->trace, event->name);
        recording->sessions[queued.event] = sample_add_session(importer, BYTES("jfr"));
        if (event->size_field)
            sample_set_unit(importer, recording->sessions[queued.event], BYTES("bytes"));
    }
    struct sample sample = sample_at(ts, SAMPLE_FROM_OTHER);
    sample.session = recording->sessions[queued.event];
    sample.timebase = recording->timebases[queued.event];
    sample.callsite = queued.callsite;
    sample.unwind_error = queued.is_truncated ? recording->truncated : NULL_STRING;
    if (event->size_field) {
        sample.weight = (double)queued.size;
        sample.weight_unit = recording->bytes;
    }
    sample.utid = jfr_add_thread(importer->host, &queued.thread, &sample.upid);
    sample_add(importer->host, &sample);
}

static void queue_sample(struct recording *recording, struct jfr_stacks *stacks,
                         struct jfr_value event, size_t which) {
    struct jfr_chunk *chunk = stacks->chunk;
    struct machine *host = recording->importer->host;
    const struct sample_event *kind = &sample_events[which];
    int64_t ticks = jfr_get_int(chunk, event, "startTime");
    struct queued_sample sample = {
        .thread =
            jfr_thread_of(&recording->events, chunk, jfr_get(chunk, event, kind->thread_field)),
        .size = kind->size_field ? jfr_get_int(chunk, event, kind->size_field) : 0,
        .event = (uint16_t)which};
    if (ticks == NULL_INT || sample.size == NULL_INT) {
        stats_count(host, &stat_profile_malformed_entry);
        return;
    }
    struct jfr_value stack = jfr_get(chunk, event, "stackTrace");
    sample.callsite = jfr_callsite(stacks, stack);
    if (kind->size_field)
        sample.callsite =
            jfr_allocation_callsite(stacks, sample.callsite, jfr_get(chunk, event, "objectClass"));
    if (sample.callsite == NO_ROW) /* so that it still counts */
        sample.callsite = stack_callsite(
            chunk->importer, NO_ROW,
            stack_named_frame(chunk->importer, stacks->mapping, BYTES(UNKNOWN_FUNCTION)));
    sample.is_truncated = jfr_get_int(chunk, stack, "truncated") > 0;
    if (sample.is_truncated)
        stats_count(host, &stat_jfr_stack_truncated);
    sorter_push(recording->stream, recording->sink, jfr_ts(chunk, ticks),
                (struct bytes){(const char *)&sample, sizeof sample});
}

/* The process is named after its main class or jar. */
static void find_process(struct recording *recording, struct jfr_chunk *chunk) {
    struct jfr_value event;
    for (struct bytes rest = chunk->events; jfr_next_event(chunk, &rest, &event);) {
        if (!event.type || !bytes_is(event.type->name, "jdk.JVMInformation"))
            continue;
        recording->events.pid = jfr_get_int(chunk, event, "pid");
        struct bytes arguments = jfr_get_text(chunk, event, "javaArguments");
        recording->events.process_name =
            trace_intern(chunk->importer->trace, bytes_take_word(&arguments));
        return;
    }
}

/* False if some of the chunk could not be read. */
static bool read_events(struct recording *recording, struct jfr_chunk *chunk) {
    struct importer *importer = recording->importer;
    struct jfr_stacks stacks = {chunk, stack_intern_named_mapping(importer, BYTES("[java]"))};
    find_process(recording, chunk);
    struct bytes rest = chunk->events;
    for (struct jfr_value event; jfr_next_event(chunk, &rest, &event);) {
        struct bytes name = event.type ? event.type->name : NO_BYTES;
        size_t which = 0;
        while (which < ARRAY_COUNT(sample_events) && !bytes_is(name, sample_events[which].name))
            which++;
        if (which < ARRAY_COUNT(sample_events))
            queue_sample(recording, &stacks, event, which);
        else
            jfr_queue_event(&recording->events, &stacks, event);
        recording->has_events = true;
    }
    jfr_stacks_free(&stacks);
    return !rest.size && !chunk->is_damaged;
}

static int64_t header_field(struct bytes header, size_t at, size_t size) {
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (uint8_t)header.data[at + i];
    return (int64_t)number;
}

static bool starts_chunk(struct bytes head) {
    return bytes_equal(bytes_first(head, MAGIC.size), MAGIC);
}

static bool check_header(struct importer *importer, struct bytes header) {
    int64_t version = header_field(header, AT_MAJOR_VERSION, sizeof(uint16_t));
    if (version < 1 || version > NEWEST_VERSION)
        return error_set(importer->error,
                         "it is in version %" PRId64 " of Flight Recorder's format; versions 1 and "
                         "2, which OpenJDK writes, can be read",
                         version);
    return (uint64_t)header_field(header, AT_SIZE, sizeof(int64_t)) <= MAX_CHUNK_SIZE ||
           error_set(importer->error, "it states a chunk of more than 4 GiB, which is the limit; "
                                      "record with a smaller maxchunksize");
}

/* False if no chunk can follow. */
static bool read_chunk(struct recording *recording, struct input *input, bool is_first) {
    struct importer *importer = recording->importer;
    struct bytes header = input_fill(input, HEADER_SIZE);
    if (header.size < HEADER_SIZE) {
        stats_set(importer->host, &stat_trace_truncated, NULL_INT, 1);
        return false;
    }
    if (is_first && !check_header(importer, header))
        return false;
    uint64_t size = (uint64_t)header_field(header, AT_SIZE, sizeof(int64_t));
    struct jfr_clock clock = {header_field(header, AT_START_NS, sizeof(int64_t)),
                              header_field(header, AT_START_TICKS, sizeof(int64_t)),
                              header_field(header, AT_TICKS_PER_SECOND, sizeof(int64_t))};
    if (!starts_chunk(header) || size < HEADER_SIZE || size > MAX_CHUNK_SIZE ||
        clock.ticks_per_second <= 0) {
        stats_count(importer->host, &stat_trace_corrupt);
        return false;
    }
    bool is_cut = header.data[AT_STATE] != 0;
    struct bytes whole = bytes_first(input_fill(input, size), size);
    is_cut |= whole.size < size;
    struct jfr_chunk chunk = {importer, bytes_after(whole, HEADER_SIZE),
                              (int64_t)whole.size * JFR_STEPS_PER_BYTE, clock};
    bool is_sound = jfr_chunk_index(&chunk) && read_events(recording, &chunk);
    if (is_cut)
        stats_set(importer->host, &stat_trace_truncated, NULL_INT, 1);
    else if (!is_sound)
        stats_count(importer->host, &stat_trace_corrupt);
    jfr_chunk_free(&chunk);
    input_consume(input, whole.size);
    return true;
}

static void init(void *state, struct machine *machine) {
    struct importer *importer = machine->importer;
    *(struct recording *)state =
        (struct recording){importer, sorter_add_stream(importer->sorter),
                           sorter_add_sink(importer->sorter, deliver, state),
                           .bytes = trace_intern_text(importer->trace, "bytes"),
                           .truncated = trace_intern_text(importer->trace, "truncated")};
    jfr_events_init(&((struct recording *)state)->events, importer);
}

static void destroy(void *state) {
    jfr_events_free(&((struct recording *)state)->events);
}

static void read_recording(struct importer *importer, struct input *input) {
    static const struct component component = {sizeof(struct recording), .init = init,
                                               .destroy = destroy};
    struct recording *recording = source_component(importer->host, &component);
    if (!recording)
        return;
    bool is_first = true;
    while (importer_poll(importer) && input_fill(input, 1).size &&
           read_chunk(recording, input, is_first))
        is_first = false;
    if (!recording->has_events)
        stats_count(importer->host, &stat_profile_without_samples);
}

static enum format_match sniff(struct bytes head) {
    return starts_chunk(head) ? MATCH_CERTAIN : MATCH_NONE;
}

DEFINE_FORMAT(jfr, .name = "Java Flight Recorder", .clock = CLOCK_ID_REALTIME, .sniff = sniff,
              .read = read_recording);
