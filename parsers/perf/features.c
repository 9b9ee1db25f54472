/* What a perf.data file says about its recording: the events, the command, the binaries' build ids,
 * the machine and its clock. */
#include "parsers/load/clock_tracker.h"
#include "parsers/load/metadata.h"
#include "parsers/perf/recording.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "parsers/trackers/stacks/stack_tracker.h"

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST_NAME = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_PERF_VERSION = 5,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_PROCESSOR = 8,
    FEATURE_CPU_ID = 9,
    FEATURE_COMMAND = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_THREAD_FILES = 24,
    FEATURE_CLOCK = 29,
    FIRST_FEATURE_OF_SIMPLEPERF = 128,
};

enum {
    ATTR_BY_FREQUENCY = 1 << 10,
    ATTR_STAMPS_ALL = 1 << 18,
    ATTR_HAS_CLOCK = 1 << 25,
    ATTR_RECORDS_SWITCHES = 1 << 26,
    ATTR_BREAKPOINT_SIZE = 24, /* what lies between the flags and the branch options */
    BUILD_ID_HAS_SIZE = 1 << 15,
    BUILD_ID_FIELD_SIZE = 24, /* the id, its size, and padding */
    MD5_SIZE = 16,
    XXHASH_SIZE = 8,
    MAX_EVENTS = 4096,
};

/* Perfetto's number for one of Linux's clocks, or 0. */
static uint32_t clock_of(uint32_t linux_id) {
    static const uint8_t clocks[] = {
        CLOCK_ID_REALTIME,        CLOCK_ID_MONOTONIC,        [4] = CLOCK_ID_MONOTONIC_RAW,
        CLOCK_ID_REALTIME_COARSE, CLOCK_ID_MONOTONIC_COARSE, CLOCK_ID_BOOTTIME};
    return linux_id < sizeof clocks ? clocks[linux_id] : 0;
}

/* The fields that old files lack read as 0. */
static void read_attr_tail(struct importer *importer, struct bytes tail, uint64_t flags,
                           struct perf_event *event) {
    le_take(&tail, ATTR_BREAKPOINT_SIZE);
    event->branch_options = le_take_u64(&tail);
    event->user_registers = le_take_u64(&tail);
    le_take_u32(&tail);
    uint32_t clock = clock_of(le_take_u32(&tail));
    if (flags & ATTR_HAS_CLOCK && tail.data && clock)
        clock_set_trace_clock(importer->host, clock);
}

void perf_add_event(struct perf_recording *recording, struct bytes attr, struct bytes ids) {
    struct importer *importer = recording->importer;
    struct perf_event event = {.type = le_take_u32(&attr)};
    le_take_u32(&attr);
    event.config = le_take_u64(&attr);
    uint64_t rate = le_take_u64(&attr);
    event.sample_type = le_take_u64(&attr);
    event.read_format = le_take_u64(&attr);
    uint64_t flags = le_take_u64(&attr);
    if (!attr.data || recording->events.count == MAX_EVENTS) {
        stats_count(importer->host, &stat_profile_malformed_entry);
        return;
    }
    *(flags & ATTR_BY_FREQUENCY ? &event.frequency : &event.period) = rate;
    event.stamps_all = flags & ATTR_STAMPS_ALL;
    event.records_switches = flags & ATTR_RECORDS_SWITCHES;
    read_attr_tail(importer, attr, flags, &event);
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
        map_put(&recording->event_ids, le_take_u64(&ids), (int64_t)recording->events.count - 1);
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
    le_take_u32(&record.body);
    struct bytes id = le_take(&record.body, BUILD_ID_FIELD_SIZE);
    if (!id.data)
        return;
    id.size = record.misc & BUILD_ID_HAS_SIZE
                  ? min_size((uint8_t)id.data[PERF_BUILD_ID_SIZE], PERF_BUILD_ID_SIZE)
                  : likely_size(id.data);
    /* The kernel goes by the path of its vmlinux, if perf found one. */
    struct bytes path = unpadded_text(record.body);
    if ((record.misc & PERF_MISC_CPU_MODE) == CPU_MODE_KERNEL && bytes_contains(path, "vmlinu"))
        path = BYTES(PERF_KERNEL_PATH);
    map_put(&recording->build_ids, trace_intern(trace, path), stack_build_id(trace, id));
}

static struct bytes take_string(struct bytes *rest) {
    return unpadded_text(le_take(rest, le_take_u32(rest)));
}

static void read_command(struct perf_recording *recording, struct bytes data) {
    struct trace *trace = recording->importer->trace;
    struct buffer command = {0};
    for (uint32_t count = le_take_u32(&data); count && data.size; count--) {
        buffer_append(&command, take_string(&data));
        buffer_append_text(&command, count > 1 ? " " : "");
    }
    string_id text = trace_intern(trace, buffer_bytes(&command));
    VEC_FOR_EACH (&recording->events, event)
        column_set_string(&_sample_session_table(trace)->cmdline, event->session, text);
    buffer_free(&command);
}

static void read_event_names(struct perf_recording *recording, struct bytes data) {
    uint32_t count = le_take_u32(&data);
    uint32_t attr_size = le_take_u32(&data);
    for (uint32_t i = 0; i < count && data.size; i++) {
        le_take(&data, attr_size);
        uint32_t id_count = le_take_u32(&data);
        struct bytes name = take_string(&data);
        struct bytes ids = le_take_array(&data, id_count, sizeof(uint64_t));
        struct perf_event *event = perf_event_with_id(recording, le_take_u64(&ids));
        if (!event && i < recording->events.count)
            event = &recording->events.items[i];
        if (event && name.size)
            event->name = trace_intern(recording->importer->trace, name);
    }
}

/* With -k, perf notes what the wall clock read at one moment of the recording's clock. */
static void read_clock(struct machine *host, struct bytes data) {
    le_take_u32(&data);
    uint32_t clock = clock_of(le_take_u32(&data));
    int64_t wall = (int64_t)le_take_u64(&data);
    int64_t own = (int64_t)le_take_u64(&data);
    struct clock_reading readings[] = {{{clock}, own}, {{CLOCK_ID_REALTIME}, wall}};
    if (data.data && clock && wall >= 0 && own >= 0)
        clock_add_snapshot(host, readings, clock == CLOCK_ID_REALTIME ? 1 : ARRAY_COUNT(readings));
}

static string_id read_fact(struct machine *host, const char *name, struct bytes data) {
    struct bytes text = take_string(&data);
    if (text.size)
        metadata_set(host, METADATA_OF_MACHINE, bytes_of(name), value_text(text));
    return trace_intern(host->trace, text);
}

void perf_read_feature(struct perf_recording *recording, uint64_t feature, struct bytes data) {
    struct machine *host = recording->importer->host;
    switch (feature) {
    case FEATURE_TRACING_DATA:
        perf_read_tracing_data(recording, data);
        break;
    case FEATURE_BUILD_IDS:
        while (data.size)
            perf_add_build_id(recording, perf_take_record(&data));
        break;
    case FEATURE_HOST_NAME:
        recording->host_name = read_fact(host, "system_host_name", data);
        break;
    case FEATURE_OS_RELEASE:
        metadata_set(host, METADATA_OF_MACHINE, BYTES("system_name"), value_text(BYTES("Linux")));
        recording->release = read_fact(host, "system_release", data);
        break;
    case FEATURE_PERF_VERSION:
        read_fact(host, "perf_version", data);
        break;
    case FEATURE_ARCHITECTURE:
        recording->architecture = read_fact(host, "system_machine", data);
        break;
    case FEATURE_PROCESSOR:
        read_fact(host, "system_processor", data);
        break;
    case FEATURE_CPU_ID:
        spe_read_cpu_id(&recording->spe, unpadded_text(take_string(&data)));
        break;
    case FEATURE_COMMAND:
        read_command(recording, data);
        break;
    case FEATURE_EVENT_NAMES:
        read_event_names(recording, data);
        break;
    case FEATURE_THREAD_FILES:
        recording->has_thread_files = true;
        break;
    case FEATURE_CLOCK:
        read_clock(host, data);
        break;
    default:
        if (feature >= FIRST_FEATURE_OF_SIMPLEPERF)
            simpleperf_read_feature(recording, feature, data);
    }
}
