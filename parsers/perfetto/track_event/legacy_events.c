/* Track events that have a phase, as in Chrome's JSON format, in place of a type. */
#include "parsers/perfetto/chrome/chrome.h"
#include "parsers/perfetto/packets/writer_state.h"
#include "parsers/perfetto/track_event/event.h"
#include "parsers/trackers/flow_tracker.h"
#include "parsers/trackers/instant_tracks.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/track_lanes.h"

bool legacy_override_thread(const struct event *event, int64_t *pid, int64_t *tid) {
    struct wire_field new_pid = event->legacy[LEGACY_PID_OVERRIDE];
    struct wire_field new_tid = event->legacy[LEGACY_TID_OVERRIDE];
    bool sandboxed = *tid >> 32;
    if (new_pid.number) {
        *pid = wire_uint32(new_pid);
        *tid = -1;
    }
    if (new_tid.number)
        *tid = sandboxed ? sandboxed_tid(wire_uint32(new_tid), *pid) : wire_uint32(new_tid);
    return new_pid.number || (new_tid.number && *pid);
}

void legacy_link_flows(const struct event *event, row_id slice) {
    struct machine *machine = event->context->importer->machine;
    struct wire_field flow = event->legacy[LEGACY_BIND_ID];
    if (!flow.number)
        return;
    switch (event->legacy[LEGACY_FLOW_DIRECTION].value) {
    case FLOW_OUT:
        flow_begin(machine->importer, slice, flow.value);
        break;
    case FLOW_IN_AND_OUT:
        flow_step(machine->importer, slice, flow.value);
        break;
    case FLOW_IN:
        flow_end(machine->importer, slice, flow.value, false);
        break;
    default:
        stats_count(machine, &stat_flow_without_direction);
    }
}

static void add(struct event *event, const char *key, enum arg_type type, uint64_t payload) {
    struct arg_writer *writer = &event->context->importer->writer;
    event->slice.args = &writer->args;
    args_add(&writer->args, (struct arg_key){trace_intern_text(writer->trace, key)}, type, payload);
}

static void add_phase(struct event *event, char phase) {
    add(event, "legacy_event.phase", ARG_STRING,
        trace_intern(event->context->importer->machine->trace, (struct bytes){&phase, 1}));
}

/* The event leaves its thread's track, and keeps the thread as an arg. */
static void detach_from_thread(struct event *event) {
    event->writer_utid = event->utid;
    event->utid = NO_ROW;
}

/* Of the three kinds of id, the one that the event has; or 0. */
static uint32_t id_field(const struct event *event) {
    if (event->legacy[LEGACY_UNSCOPED_ID].number)
        return LEGACY_UNSCOPED_ID;
    return event->legacy[LEGACY_GLOBAL_ID].number ? LEGACY_GLOBAL_ID
                                                  : event->legacy[LEGACY_LOCAL_ID].number;
}

/* Ids of the phases that do not nest count per name, and the others per category. */
static string_id id_scope(const struct event *event, bool nests) {
    struct trace *trace = event->context->importer->machine->trace;
    struct wire_field scope = event->legacy[LEGACY_ID_SCOPE];
    if (!scope.number)
        return nests ? event->slice.category : event->slice.name;
    struct bytes category = trace_text(trace, event->slice.category);
    return trace_intern_printf(trace, "%.*s:%.*s", BYTES_FORMAT(category),
                               BYTES_FORMAT(scope.bytes));
}

static bool parse_async(struct event *event, char phase, enum track_use use) {
    uint32_t id = id_field(event);
    if (event->track)
        event_find_row(event, use);
    if (!id || (id == LEGACY_LOCAL_ID && event->upid == NO_ROW))
        return false;
    bool nests = strchr("ben", phase);
    struct legacy_async_event async = {.phase = use == TRACK_USE_BEGIN ? LEGACY_ASYNC_BEGIN
                                                : use == TRACK_USE_END ? LEGACY_ASYNC_END
                                                                       : LEGACY_ASYNC_INSTANT,
                                       .name = event->slice.name,
                                       .scope = id_scope(event, nests),
                                       .upid = event->upid == NO_ROW ? 0 : event->upid,
                                       .id = wire_int64(event->legacy[id]),
                                       .id_is_per_process = id == LEGACY_LOCAL_ID};
    event->slice.track = lane_for_legacy_async(event->context->importer->machine, &async);
    event->async_id = async.id;
    detach_from_thread(event);
    if (!nests && use != TRACK_USE_END)
        event->async_phase = phase;
    if (use == TRACK_USE_BEGIN)
        event_begin_slice(event);
    else if (use == TRACK_USE_END)
        event_end_slice(event);
    else
        event_complete_slice(event, 0);
    return true;
}

static bool parse_instant(struct event *event) {
    struct machine *machine = event->context->importer->machine;
    uint64_t scope = event->legacy[LEGACY_INSTANT_EVENT_SCOPE].value;
    bool on_thread = scope != INSTANT_GLOBAL && scope != INSTANT_PROCESS;
    if ((on_thread && event->utid == NO_ROW) || (scope == INSTANT_PROCESS && event->upid == NO_ROW))
        return false;
    if (on_thread || event->track)
        event_find_row(event, TRACK_USE_INSTANT);
    if (!on_thread) {
        detach_from_thread(event);
        event->slice.track = scope == INSTANT_GLOBAL
                                 ? track_of_global_instants(machine)
                                 : track_of_process_instants(machine, event->upid);
    }
    event_complete_slice(event, 0);
    return true;
}

static bool parse_flow(struct event *event, char phase) {
    struct machine *machine = event->context->importer->machine;
    struct importer *importer = machine->importer;
    struct wire_field id = event->legacy[LEGACY_UNSCOPED_ID];
    if (!id.number) {
        stats_count(machine, &stat_flow_invalid_id);
        return false;
    }
    uint64_t flow =
        flow_for_legacy_id(importer, id.value, event->slice.category, event->slice.name);
    if (!event_find_row(event, TRACK_USE_WHOLE))
        return false;
    row_id slice = slice_innermost(importer, event->slice.track);
    if (phase == 's')
        flow_begin(importer, slice, flow);
    else if (phase == 't')
        flow_step(importer, slice, flow);
    else if (event->legacy[LEGACY_BIND_TO_ENCLOSING].value)
        flow_end(importer, slice, flow, false);
    else
        flow_end_at_next_slice(importer, event->slice.track, flow);
    return true;
}

static void add_raw_clocks(struct event *event) {
    const struct wire_field *legacy = event->legacy;
    if (legacy[LEGACY_DURATION_US].number)
        add(event, "legacy_event.duration_ns", ARG_INT,
            (uint64_t)wire_us_as_ns(legacy[LEGACY_DURATION_US]));
    if (event->thread_ts != NULL_INT) {
        add(event, "legacy_event.thread_timestamp_ns", ARG_INT, (uint64_t)event->thread_ts);
        if (legacy[LEGACY_THREAD_DURATION_US].number)
            add(event, "legacy_event.thread_duration_ns", ARG_INT,
                (uint64_t)wire_us_as_ns(legacy[LEGACY_THREAD_DURATION_US]));
    }
    if (event->instructions != NULL_INT) {
        add(event, "legacy_event.thread_instruction_count", ARG_INT, (uint64_t)event->instructions);
        if (legacy[LEGACY_THREAD_INSTRUCTION_DELTA].number)
            add(event, "legacy_event.thread_instruction_delta", ARG_INT,
                legacy[LEGACY_THREAD_INSTRUCTION_DELTA].value);
    }
    if (legacy[LEGACY_USE_ASYNC_TTS].value)
        add(event, "legacy_event.use_async_tts", ARG_BOOL, true);
}

/* For the phases that no other table holds, such as objects and old counters. */
static bool keep_raw(struct event *event, char phase) {
    struct trace *trace = event->context->importer->machine->trace;
    add(event, "legacy_event.category", ARG_STRING, event->slice.category);
    add(event, "legacy_event.name", ARG_STRING, event->slice.name);
    add_phase(event, phase);
    add_raw_clocks(event);
    uint32_t id = id_field(event);
    if (id)
        add(event,
            id == LEGACY_UNSCOPED_ID ? "legacy_event.unscoped_id"
            : id == LEGACY_GLOBAL_ID ? "legacy_event.global_id"
                                     : "legacy_event.local_id",
            ARG_UINT, event->legacy[id].value);
    if (id && event->legacy[LEGACY_ID_SCOPE].bytes.size)
        add(event, "legacy_event.id_scope", ARG_STRING,
            trace_intern(trace, event->legacy[LEGACY_ID_SCOPE].bytes));
    event_write_args(event, NULL);
    chrome_keep_raw(trace, event->ts, "track_event.legacy_event", event->utid, event->slice.args);
    return true;
}

static bool parse_metadata(struct event *event) {
    struct machine *machine = event->context->importer->machine;
    struct bytes kind = trace_text(machine->trace, event->slice.name);
    bool of_thread = bytes_is(kind, "thread_name");
    if (!of_thread && !bytes_is(kind, "process_name")) {
        if (kind.data)
            keep_raw(event, 'M');
        return kind.data;
    }
    struct wire_field first = {0};
    for (struct bytes rest = event->whole; first.number != TRACK_EVENT_DEBUG_ANNOTATIONS;)
        if (!wire_next(&rest, &first))
            return false;
    struct bytes text = wire_find(first.bytes, DEBUG_ANNOTATION_STRING_VALUE).bytes;
    string_id name = trace_intern(machine->trace, text);
    if (text.size && of_thread)
        thread_set_name(machine, event->utid, name, THREAD_NAME_THREAD_TYPE);
    else if (text.size)
        process_set_name(machine, event->upid, name, PROCESS_NAME_TRACK_DESCRIPTOR);
    return (of_thread ? event->utid : event->upid) != NO_ROW;
}

static bool parse_thread_slice(struct event *event, char phase) {
    int64_t dur = wire_us_as_ns(event->legacy[LEGACY_DURATION_US]);
    enum track_use use = phase == 'B'   ? TRACK_USE_BEGIN
                         : phase == 'E' ? TRACK_USE_END
                                        : TRACK_USE_WHOLE;
    if (event->utid == NO_ROW || (phase == 'X' && dur < 0) || !event_find_row(event, use))
        return false;
    if (phase == 'B')
        event_begin_slice(event);
    else if (phase == 'E')
        event_end_slice(event);
    else
        event_complete_slice(event, dur);
    return true;
}

bool legacy_parse(struct event *event) {
    char phase = (char)event->legacy[LEGACY_PHASE].value;
    switch (phase) {
    case 'B':
    case 'E':
    case 'X':
        return parse_thread_slice(event, phase);
    case 'i':
    case 'I':
        return parse_instant(event);
    case 'R':
        event_find_row(event, TRACK_USE_INSTANT);
        add_phase(event, phase);
        event_complete_slice(event, 0);
        return true;
    case 'b':
    case 'S':
        return parse_async(event, phase, TRACK_USE_BEGIN);
    case 'e':
    case 'F':
        return parse_async(event, phase, TRACK_USE_END);
    case 'n':
    case 'T':
    case 'p':
        return parse_async(event, phase, TRACK_USE_INSTANT);
    case 's':
    case 't':
    case 'f':
        return parse_flow(event, phase);
    case 'M':
        return parse_metadata(event);
    default:
        return keep_raw(event, phase);
    }
}
