/* The packets that describe tracks, threads and processes. */
#include <inttypes.h>

#include "parsers/load/metadata.h"
#include "parsers/perfetto/chrome/chrome.h"
#include "parsers/perfetto/packets/writer_state.h"
#include "parsers/perfetto/track_event/event_fields.h"
#include "parsers/perfetto/track_event/tracks.h"
#include "parsers/trackers/process_tracker.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/track_event/descriptors.pb.h"

DEFINE_STAT(track_descriptor_missing_uuid, STAT_ERROR, "Track descriptors that have no uuid.");
DEFINE_STAT(track_descriptor_invalid_child_ordering, STAT_ERROR,
            "Track descriptors ignored for an unknown child_ordering.");
DEFINE_STAT(track_descriptor_thread_missing_pid_tid, STAT_ERROR,
            "Descriptors of a thread that lack its pid or tid.");
DEFINE_STAT(track_descriptor_process_missing_pid, STAT_ERROR,
            "Descriptors of a process that lack its pid.");
DEFINE_STAT(thread_descriptor_missing_sequence_id, STAT_ERROR,
            "Thread descriptors that have no trusted_packet_sequence_id.");
DEFINE_STAT(thread_descriptor_skipped_incremental_state_invalid, STAT_NOTICE,
            "Thread descriptors skipped because earlier packets of their writer were lost.");
DEFINE_STAT(track_event_range_of_interest_missing_start_us, STAT_ERROR,
            "Ranges of interest that have no start.");

static string_id join_categories(struct trace *trace, struct bytes counter) {
    struct buffer text = {0};
    WIRE_FOR_EACH (field, counter)
        if (field.number == COUNTER_DESCRIPTOR_CATEGORIES)
            append_category(&text, field.bytes);
    string_id joined = text.size ? trace_intern(trace, buffer_bytes(&text)) : NULL_STRING;
    buffer_free(&text);
    return joined;
}

static void describe_counter(struct trace *trace, struct bytes message,
                             struct track_description *about) {
    /* The first two units are also those of the built-in types with the same numbers. */
    static const char *const units[] = {NULL, "ns", "count", "bytes"};
    static const char *const builtins[] = {NULL, THREAD_TIME_COUNTER, INSTRUCTIONS_COUNTER};
    struct wire_field fields[COUNTER_DESCRIPTOR_FIELD_LIMIT];
    wire_index(message, fields, COUNTER_DESCRIPTOR_FIELD_LIMIT);
    uint64_t type = fields[COUNTER_DESCRIPTOR_TYPE].value < ARRAY_COUNT(builtins)
                        ? fields[COUNTER_DESCRIPTOR_TYPE].value
                        : 0;
    uint64_t unit = type ? type : fields[COUNTER_DESCRIPTOR_UNIT].value;
    about->events = TRACK_OF_COUNTERS;
    about->counter = (struct counter_description){
        .category = join_categories(trace, message),
        .unit = trace_intern(trace, unit && unit < ARRAY_COUNT(units)
                                        ? bytes_of(units[unit])
                                        : fields[COUNTER_DESCRIPTOR_UNIT_NAME].bytes),
        .builtin_type = trace_intern_text(trace, builtins[type]),
        .axis_key = trace_intern(trace, fields[COUNTER_DESCRIPTOR_Y_AXIS_SHARE_KEY].bytes),
        .multiplier = wire_int64(fields[COUNTER_DESCRIPTOR_UNIT_MULTIPLIER]),
        .incremental = fields[COUNTER_DESCRIPTOR_IS_INCREMENTAL].value};
    if (!about->name)
        about->name = about->counter.builtin_type;
}

static void describe_merging(struct trace *trace, const struct wire_field *fields,
                             struct track_description *about) {
    if (fields[TRACK_DESCRIPTOR_SIBLING_MERGE_BEHAVIOR].value == BEHAVIOR_NEVER_MERGE)
        about->merging = MERGE_NEVER;
    if (fields[TRACK_DESCRIPTOR_SIBLING_MERGE_BEHAVIOR].value != BEHAVIOR_MERGE_BY_KEY)
        return;
    about->merging = MERGE_BY_KEY;
    about->merge_key = trace_intern(trace, fields[TRACK_DESCRIPTOR_SIBLING_MERGE_KEY].bytes);
    if (!about->merge_key && fields[TRACK_DESCRIPTOR_SIBLING_MERGE_KEY_INT].number)
        about->merge_key =
            trace_intern_printf(trace, "sibling_merge_key_int:%" PRIu64,
                                fields[TRACK_DESCRIPTOR_SIBLING_MERGE_KEY_INT].value);
}

static bool is_sandboxed(const struct wire_field *fields) {
    return wire_find(fields[TRACK_DESCRIPTOR_CHROME_THREAD].bytes, CHROME_THREAD_IS_SANDBOXED_TID)
        .value;
}

static int64_t tid_of(struct bytes thread, bool sandboxed) {
    int64_t tid = max_int(wire_int64(wire_find(thread, THREAD_DESCRIPTOR_TID)), -INT64_MAX);
    return sandboxed ? sandboxed_tid(tid, wire_int32(wire_find(thread, THREAD_DESCRIPTOR_PID)))
                     : tid;
}

/* Fills in what the track belongs to and what lies on it. Returns the fault, if any. */
static const struct stat_def *describe_role(struct trace *trace, const struct wire_field *fields,
                                            struct track_description *about) {
    if (fields[TRACK_DESCRIPTOR_THREAD].number) {
        struct bytes thread = fields[TRACK_DESCRIPTOR_THREAD].bytes;
        struct wire_field pid = wire_find(thread, THREAD_DESCRIPTOR_PID);
        if (!pid.number || !wire_find(thread, THREAD_DESCRIPTOR_TID).number)
            return &stat_track_descriptor_thread_missing_pid_tid;
        about->pid = wire_int32(pid);
        about->tid = tid_of(thread, false);
        about->apart_from_system =
            fields[TRACK_DESCRIPTOR_DISALLOW_MERGING_WITH_SYSTEM_TRACKS].value;
        about->sandboxed = is_sandboxed(fields);
    } else if (fields[TRACK_DESCRIPTOR_PROCESS].number) {
        struct wire_field pid =
            wire_find(fields[TRACK_DESCRIPTOR_PROCESS].bytes, PROCESS_DESCRIPTOR_PID);
        if (!pid.number)
            return &stat_track_descriptor_process_missing_pid;
        about->pid = wire_uint32(pid);
    } else if (fields[TRACK_DESCRIPTOR_COUNTER].number) {
        describe_counter(trace, fields[TRACK_DESCRIPTOR_COUNTER].bytes, about);
    } else if (fields[TRACK_DESCRIPTOR_STATE].number) {
        about->events = TRACK_OF_STATES;
    }
    return NULL;
}

static void read_track(const struct packet *packet) {
    struct trace *trace = packet->trace;
    struct described_tracks *tracks = described_tracks_of(packet->machine);
    struct wire_field fields[TRACK_DESCRIPTOR_FIELD_LIMIT];
    wire_index(packet->payload, fields, TRACK_DESCRIPTOR_FIELD_LIMIT);
    if (!tracks || !fields[TRACK_DESCRIPTOR_UUID].number) {
        log_sequence_fault(packet->machine, &stat_track_descriptor_missing_uuid,
                           packet->sequence_id);
        return;
    }
    uint32_t name = fields[TRACK_DESCRIPTOR_NAME].number          ? TRACK_DESCRIPTOR_NAME
                    : fields[TRACK_DESCRIPTOR_STATIC_NAME].number ? TRACK_DESCRIPTOR_STATIC_NAME
                                                                  : TRACK_DESCRIPTOR_ATRACE_NAME;
    struct wire_field rank = fields[TRACK_DESCRIPTOR_SIBLING_ORDER_RANK];
    struct track_description about = {
        .uuid = fields[TRACK_DESCRIPTOR_UUID].value,
        .parent_uuid = fields[TRACK_DESCRIPTOR_PARENT_UUID].value,
        .pid = NULL_INT,
        .tid = NULL_INT,
        .rank = rank.number ? wire_int32(rank) : NULL_INT,
        .trusted_pid = packet->trusted_pid,
        .name = trace_intern(trace, fields[name].bytes),
        .description = trace_intern(trace, fields[TRACK_DESCRIPTOR_DESCRIPTION].bytes),
        .ranks_processes = fields[TRACK_DESCRIPTOR_PROCESS_ORDERING].value == ORDERING_EXPLICIT,
        .ranks_threads = fields[TRACK_DESCRIPTOR_THREAD_ORDERING].value == ORDERING_EXPLICIT};
    const struct stat_def *fault =
        fields[TRACK_DESCRIPTOR_CHILD_ORDERING].value < CHILD_ORDERING_VALUE_LIMIT
            ? describe_role(trace, fields, &about)
            : &stat_track_descriptor_invalid_child_ordering;
    if (fault) {
        log_track_fault(packet->machine, fault, about.uuid);
        return;
    }
    about.ordering = (enum child_ordering)fields[TRACK_DESCRIPTOR_CHILD_ORDERING].value;
    /* A thread or a process has no parent and no siblings, whatever its descriptor says. */
    if (about.pid == NULL_INT)
        describe_merging(trace, fields, &about);
    else
        about.parent_uuid = 0;
    tracks_describe(tracks, &about);
    struct bytes thread = fields[TRACK_DESCRIPTOR_THREAD].bytes;
    if (thread.data && sequence_is_valid(packet->state))
        writer_describe_thread(packet->state, thread, tid_of(thread, about.sandboxed));
    packet_enqueue(packet, packet->ts, packet->payload);
}

static row_id name_thread(const struct packet *packet, struct bytes thread, bool sandboxed) {
    struct wire_field fields[THREAD_DESCRIPTOR_FIELD_LIMIT];
    wire_index(thread, fields, THREAD_DESCRIPTOR_FIELD_LIMIT);
    row_id utid = thread_get_in_process(packet->machine, tid_of(thread, sandboxed),
                                        wire_int32(fields[THREAD_DESCRIPTOR_PID]));
    string_id name =
        fields[THREAD_DESCRIPTOR_THREAD_NAME].bytes.size
            ? trace_intern(packet->trace, fields[THREAD_DESCRIPTOR_THREAD_NAME].bytes)
            : chrome_thread_name(packet->trace, fields[THREAD_DESCRIPTOR_CHROME_THREAD_TYPE].value);
    if (name)
        thread_set_name(packet->machine, utid, name, THREAD_NAME_TRACK_DESCRIPTOR);
    return utid;
}

static void add_labels(struct trace *trace, struct bytes process, struct args *args) {
    string_id flat_key = trace_intern_text(trace, "chrome.process_label");
    size_t count = 0;
    WIRE_FOR_EACH (label, process) {
        if (label.number != PROCESS_DESCRIPTOR_PROCESS_LABELS || !args)
            continue;
        string_id key = trace_intern_printf(trace, "chrome.process_label[%zu]", count++);
        args_add(args, (struct arg_key){key, flat_key}, ARG_STRING,
                 trace_intern(trace, wire_text(label)));
    }
}

/* It yields to what /proc says, which comes with the process's name. */
static void set_command_line(struct machine *machine, row_id upid, struct bytes process) {
    struct process_table *table = process_table(machine->trace);
    if (column_string(&table->cmdline, upid))
        return;
    struct buffer text = {0};
    WIRE_FOR_EACH (word, process) {
        if (word.number != PROCESS_DESCRIPTOR_CMDLINE || !word.bytes.size)
            continue;
        if (text.size)
            buffer_append_char(&text, ' ');
        else if (!column_string(&table->name, upid))
            process_set_name(machine, upid, trace_intern(machine->trace, word.bytes),
                             PROCESS_NAME_OTHER);
        buffer_append(&text, word.bytes);
    }
    if (text.size)
        column_set_text(&table->cmdline, upid, buffer_bytes(&text));
    buffer_free(&text);
}

static row_id name_process(const struct packet *packet, struct bytes process) {
    struct machine *machine = packet->machine;
    struct wire_field fields[PROCESS_DESCRIPTOR_FIELD_LIMIT];
    wire_index(process, fields, PROCESS_DESCRIPTOR_FIELD_LIMIT);
    row_id upid = process_get(machine, wire_uint32(fields[PROCESS_DESCRIPTOR_PID]));
    chrome_process_described(machine, packet->ts, upid);
    if (fields[PROCESS_DESCRIPTOR_PROCESS_NAME].bytes.size)
        process_set_name(machine, upid,
                         trace_intern(packet->trace, fields[PROCESS_DESCRIPTOR_PROCESS_NAME].bytes),
                         PROCESS_NAME_TRACK_DESCRIPTOR);
    struct column *start_ts = &process_table(packet->trace)->start_ts;
    if (wire_int64(fields[PROCESS_DESCRIPTOR_START_TIMESTAMP_NS]) > 0 &&
        column_int(start_ts, upid) == NULL_INT)
        column_set_int(start_ts, upid, wire_int64(fields[PROCESS_DESCRIPTOR_START_TIMESTAMP_NS]));
    chrome_name_process(machine, upid, fields[PROCESS_DESCRIPTOR_CHROME_PROCESS_TYPE].value);
    if (fields[PROCESS_DESCRIPTOR_CMDLINE].number)
        set_command_line(machine, upid, process);
    if (fields[PROCESS_DESCRIPTOR_PROCESS_LABELS].number)
        add_labels(packet->trace, process, process_args(machine, upid));
    return upid;
}

static void describe_chrome_process(struct machine *machine, row_id upid, struct bytes message) {
    struct trace *trace = machine->trace;
    struct wire_field fields[CHROME_PROCESS_FIELD_LIMIT];
    wire_index(message, fields, CHROME_PROCESS_FIELD_LIMIT);
    string_id type = chrome_name_process(machine, upid, fields[CHROME_PROCESS_PROCESS_TYPE].value);
    struct args *args = process_args(machine, upid);
    if (!args)
        return;
    args_add_string(args, trace_intern_text(trace, "chrome.process_type"), type);
    if (fields[CHROME_PROCESS_HOST_APP_PACKAGE_NAME].number)
        args_add_string(args, trace_intern_text(trace, "chrome.host_app_package_name"),
                        trace_intern(trace, fields[CHROME_PROCESS_HOST_APP_PACKAGE_NAME].bytes));
    if (fields[CHROME_PROCESS_CRASH_TRACE_ID].number)
        args_add_uint(args, trace_intern_text(trace, "chrome.crash_trace_id"),
                      fields[CHROME_PROCESS_CRASH_TRACE_ID].value);
}

static void parse_track(const struct packet *packet) {
    struct described_tracks *tracks = described_tracks_of(packet->machine);
    struct wire_field fields[TRACK_DESCRIPTOR_FIELD_LIMIT];
    wire_index(packet->payload, fields, TRACK_DESCRIPTOR_FIELD_LIMIT);
    if (!tracks || !tracks_resolve(tracks, fields[TRACK_DESCRIPTOR_UUID].value)) {
        stats_count(packet->machine, &stat_track_event_parser_errors);
    } else if (fields[TRACK_DESCRIPTOR_THREAD].number) {
        row_id utid =
            name_thread(packet, fields[TRACK_DESCRIPTOR_THREAD].bytes, is_sandboxed(fields));
        string_id name = chrome_thread_name(
            packet->trace,
            wire_find(fields[TRACK_DESCRIPTOR_CHROME_THREAD].bytes, CHROME_THREAD_THREAD_TYPE)
                .value);
        if (name)
            thread_set_name(packet->machine, utid, name, THREAD_NAME_THREAD_TYPE);
    } else if (fields[TRACK_DESCRIPTOR_PROCESS].number) {
        row_id upid = name_process(packet, fields[TRACK_DESCRIPTOR_PROCESS].bytes);
        if (fields[TRACK_DESCRIPTOR_CHROME_PROCESS].number)
            describe_chrome_process(packet->machine, upid,
                                    fields[TRACK_DESCRIPTOR_CHROME_PROCESS].bytes);
    }
}

static void read_thread(const struct packet *packet) {
    if (!has_sequence_id(packet)) {
        log_sequence_fault(packet->machine, &stat_thread_descriptor_missing_sequence_id,
                           packet->sequence_id);
    } else if (!sequence_is_valid(packet->state)) {
        log_sequence_fault(packet->machine,
                           &stat_thread_descriptor_skipped_incremental_state_invalid,
                           packet->sequence_id);
    } else {
        writer_describe_thread(packet->state, packet->payload, tid_of(packet->payload, false));
        packet_enqueue(packet, packet->ts, packet->payload);
    }
}

static void parse_thread(const struct packet *packet) {
    name_thread(packet, packet->payload, false);
}

static void parse_process(const struct packet *packet) {
    name_process(packet, packet->payload);
}

static void read_range_of_interest(const struct packet *packet) {
    struct wire_field start = wire_find(packet->payload, RANGE_OF_INTEREST_START_US);
    if (start.number)
        metadata_set(packet->machine, METADATA_OF_TRACE, BYTES("range_of_interest_start_us"),
                     value_int(wire_int64(start)));
    else
        log_sequence_fault(packet->machine, &stat_track_event_range_of_interest_missing_start_us,
                           packet->sequence_id);
}

DEFINE_PACKET_HANDLER(track_descriptor, .field = PACKET_TRACK_DESCRIPTOR, .read = read_track,
                      .parse = parse_track);
DEFINE_PACKET_HANDLER(thread_descriptor, .field = PACKET_THREAD_DESCRIPTOR, .read = read_thread,
                      .parse = parse_thread);
DEFINE_PACKET_HANDLER(process_descriptor, .field = PACKET_PROCESS_DESCRIPTOR,
                      .parse = parse_process);
DEFINE_PACKET_HANDLER(range_of_interest, .field = PACKET_TRACK_EVENT_RANGE_OF_INTEREST,
                      .read = read_range_of_interest);
