/* What each phase of JSON event means. */
#include <math.h>

#include "base/hash.h"
#include "parsers/json/event.h"
#include "parsers/load/machines.h"
#include "parsers/trackers/counter_tracker.h"
#include "parsers/trackers/flow_tracker.h"
#include "parsers/trackers/instant_tracks.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_lanes.h"
#include "store/schema/json.h"
#include "store/schema/sched.h"

DEFINE_STAT(json_parser_failure, STAT_ERROR,
            "JSON events or counter values skipped for lacking what their phase needs.",
            .advice = "Give each X event a dur, each async event an id and a pid, each instant a "
                      "tid and each counter numbers. _trace_import_logs names the events.",
            .from_trace = true);
DEFINE_STAT(json_other_phase, STAT_INFO,
            "JSON events of a phase that makes no slice. They are in json_other_event.",
            .indexed = true);
DEFINE_STAT(slice_spill_overlapping_complete_event, STAT_ERROR,
            "Slices put on an overflow track for straddling the end of another on their thread.",
            .harmless = true);
DEFINE_STAT(flow_invalid_id, STAT_ERROR, "Flow events that have no id.",
            .advice = "Give each s, t and f event an id.", .from_trace = true);
DEFINE_STAT(flow_without_direction, STAT_ERROR,
            "Events that have a bind_id, but neither flow_in nor flow_out.",
            .advice = "Set flow_out on the event that a flow leaves, and flow_in on the next.",
            .from_trace = true);

static const struct track_kind overflow_kind = {.type = "thread_overlapping_slice",
                                                .dimensions = {{"utid"}}};
static const struct track_kind counter_kind = {
    .type = "json_counter", .events = TRACK_OF_COUNTERS, .dimensions = {{"upid"}, {"name", true}}};

/* An event, and what every phase needs in order to place it. */
struct placing {
    struct json_events *events;
    const struct json_event *event;
    struct json_task *task;
    struct importer *importer;
    struct trace *trace;
};

/* Counts a fault of the event, and logs its name with whatever is in events->args. */
static void log_fault(const struct placing *placing, const struct stat_def *stat) {
    struct trace *trace = placing->trace;
    struct args *args = &placing->events->args;
    const struct json_event *event = placing->event;
    args_add_string(args, trace_intern_text(trace, "event_name"), event->name);
    args_add_string(args, trace_intern_text(trace, "event_phase"),
                    trace_intern(trace, (struct bytes){&event->phase, 1}));
    stats_log(placing->importer->host, stat, event->ts, args);
}

static ALWAYS_INLINE row_id thread_track(const struct placing *placing) {
    struct json_task *task = placing->task;
    if (UNLIKELY(task->track == NO_ROW))
        task->track = track_of_thread(placing->importer->host, task->utid);
    return task->track;
}

static ALWAYS_INLINE struct args *deferred_args(const struct placing *placing) {
    struct json_events *events = placing->events;
    if (placing->event->args.size)
        args_add_deferred(&events->args, events->packer.decoder, placing->event->args);
    return &events->args;
}

/* Flows. */

static void parse_bound_flow(const struct placing *placing, row_id track) {
    struct importer *importer = placing->importer;
    uint64_t flow = (uint64_t)placing->event->fields[EVENT_BIND_ID];
    row_id slice = slice_innermost(importer, track);
    switch (placing->event->flags & (EVENT_FLOW_IN | EVENT_FLOW_OUT)) {
    case EVENT_FLOW_OUT:
        flow_begin(importer, slice, flow);
        break;
    case EVENT_FLOW_IN | EVENT_FLOW_OUT:
        flow_step(importer, slice, flow);
        break;
    case EVENT_FLOW_IN:
        flow_end(importer, slice, flow, false);
        break;
    default:
        log_fault(placing, &stat_flow_without_direction);
    }
}

static void parse_flow(const struct placing *placing) {
    const struct json_event *event = placing->event;
    struct importer *importer = placing->importer;
    row_id track = thread_track(placing);
    if (event->fields[EVENT_ID] == NULL_INT) {
        log_fault(placing, &stat_flow_invalid_id);
        return;
    }
    uint64_t flow = flow_for_legacy_id(importer, (uint64_t)event->fields[EVENT_ID], event->category,
                                       event->name);
    row_id slice = slice_innermost(importer, track);
    if (event->phase == PHASE_FLOW_BEGIN)
        flow_begin(importer, slice, flow);
    else if (event->phase == PHASE_FLOW_STEP)
        flow_step(importer, slice, flow);
    else if (event->flags & EVENT_BIND_ENCLOSING)
        flow_end(importer, slice, flow, false);
    else
        flow_end_at_next_slice(importer, track, flow);
}

/* Slices. */

static ALWAYS_INLINE struct slice_event slice_on(const struct placing *placing, row_id track) {
    const struct json_event *event = placing->event;
    return (struct slice_event){event->ts, track, event->category, event->name,
                                deferred_args(placing)};
}

static ALWAYS_INLINE struct slice_event named_slice_on(const struct placing *placing,
                                                       row_id track) {
    struct slice_event slice = slice_on(placing, track);
    if (!slice.name)
        slice.name = placing->events->unnamed;
    return slice;
}

static ALWAYS_INLINE void bind_flow(const struct placing *placing, row_id track) {
    if (UNLIKELY(placing->event->fields[EVENT_BIND_ID] != NULL_INT))
        parse_bound_flow(placing, track);
}

static ALWAYS_INLINE void set_thread_ts(const struct placing *placing, row_id slice) {
    column_set_int(&slice_table(placing->trace)->thread_ts, slice,
                   placing->event->fields[EVENT_THREAD_TS]);
}

static void parse_begin(const struct placing *placing) {
    struct slice_event slice = named_slice_on(placing, thread_track(placing));
    set_thread_ts(placing, slice_begin(placing->importer, &slice));
    bind_flow(placing, slice.track);
}

static void parse_end(const struct placing *placing) {
    struct slice_event slice = slice_on(placing, thread_track(placing));
    row_id row = slice_end(placing->importer, &slice);
    struct slice_table *slices = slice_table(placing->trace);
    int64_t end = placing->event->fields[EVENT_THREAD_TS];
    int64_t start = column_int(&slices->thread_ts, row);
    if (start != NULL_INT && end != NULL_INT)
        column_set_int(&slices->thread_dur, row, saturating_sub(end, start));
}

static void log_overlap(const struct placing *placing, row_id track) {
    struct trace *trace = placing->trace;
    const struct slice_table *slices = slice_table(trace);
    row_id other = slice_innermost(placing->importer, track);
    int64_t ts = column_int(&slices->ts, other);
    int64_t dur = column_int(&slices->dur, other);
    struct args *args = &placing->events->args;
    args_add_int(args, trace_intern_text(trace, "overlap_start"), placing->event->ts);
    args_add_int(args, trace_intern_text(trace, "overlap_end"), saturating_add(ts, dur));
    args_add_string(args, trace_intern_text(trace, "conflicting_slice_name"),
                    column_string(&slices->name, other));
    args_add_int(args, trace_intern_text(trace, "conflicting_slice_ts"), ts);
    args_add_int(args, trace_intern_text(trace, "conflicting_slice_dur"), dur);
    log_fault(placing, &stat_slice_spill_overlapping_complete_event);
}

static void parse_complete(const struct placing *placing) {
    const struct json_event *event = placing->event;
    struct importer *importer = placing->importer;
    int64_t dur = event->fields[EVENT_DUR];
    if (UNLIKELY(dur == NULL_INT)) {
        log_fault(placing, &stat_json_parser_failure);
        return;
    }
    row_id track = thread_track(placing);
    if (UNLIKELY(dur >= 0 && !slice_fits(importer, track, event->ts, dur))) {
        log_overlap(placing, track);
        struct track_spec overflow = {&overflow_kind, {placing->task->utid}};
        track = lane_for_nested_span(importer->host, &overflow, event->ts, dur);
    }
    struct slice_event slice = named_slice_on(placing, track);
    row_id row = slice_complete(importer, &slice, dur);
    set_thread_ts(placing, row);
    column_set_int(&slice_table(placing->trace)->thread_dur, row, event->fields[EVENT_THREAD_DUR]);
    bind_flow(placing, track);
}

static void parse_instant(const struct placing *placing) {
    struct importer *importer = placing->importer;
    unsigned flags = placing->event->flags;
    struct slice_event slice;
    if (flags & EVENT_GLOBAL_SCOPE) {
        slice = slice_on(placing, track_of_global_instants(importer->host));
        slice_complete(importer, &slice, 0);
    } else if (flags & EVENT_PROCESS_SCOPE && flags & EVENT_HAS_PID) {
        slice = slice_on(placing, track_of_process_instants(importer->host, placing->task->upid));
        slice_complete(importer, &slice, 0);
    } else if (!(flags & EVENT_PROCESS_SCOPE) && flags & EVENT_HAS_TID) {
        slice = named_slice_on(placing, thread_track(placing));
        set_thread_ts(placing, slice_complete(importer, &slice, 0));
    } else {
        log_fault(placing, &stat_json_parser_failure);
    }
}

static void parse_async(const struct placing *placing) {
    const struct json_event *event = placing->event;
    struct importer *importer = placing->importer;
    if (!(event->flags & EVENT_HAS_PID) || event->fields[EVENT_ID] == NULL_INT) {
        log_fault(placing, &stat_json_parser_failure);
        return;
    }
    struct legacy_async_event async = {
        .phase = event->phase == PHASE_ASYNC_BEGIN ? LEGACY_ASYNC_BEGIN
                 : event->phase == PHASE_ASYNC_END ? LEGACY_ASYNC_END
                                                   : LEGACY_ASYNC_INSTANT,
        .name = event->name,
        .upid = placing->task->upid,
        .id = (int64_t)hash_pair(event->category, (uint64_t)event->fields[EVENT_ID]),
        .id_is_per_process = event->flags & EVENT_LOCAL_ID,
    };
    row_id track = lane_for_legacy_async(importer->host, &async);
    struct slice_event slice = event->phase == PHASE_ASYNC_BEGIN ? named_slice_on(placing, track)
                                                                 : slice_on(placing, track);
    if (event->phase == PHASE_ASYNC_END) {
        slice_end(importer, &slice);
        return;
    }
    if (event->phase == PHASE_ASYNC_BEGIN)
        slice_begin(importer, &slice);
    else
        slice_complete(importer, &slice, 0);
    bind_flow(placing, track);
}

/* Events whose args are their data. */

/* A number, or a string that holds one. NaN for anything else. */
static double read_counter_value(struct json *json, struct buffer *scratch) {
    enum json_type type = json_peek(json);
    double value = NAN;
    if (type == JSON_NUMBER)
        return json_real(json);
    return bytes_to_real(json_string(json, scratch), &value) ? value : NAN;
}

/* Each member is a counter, named "<name> <member>" or "<name> id: <id> <member>". */
static void parse_counter(const struct placing *placing) {
    const struct json_event *event = placing->event;
    struct json_events *events = placing->events;
    struct buffer *name = &events->text;
    name->size = 0;
    buffer_append(name, trace_text(placing->trace, event->name));
    if (event->fields[EVENT_ID_TEXT] != NULL_INT) {
        buffer_append_text(name, " id: ");
        buffer_append(name, trace_text(placing->trace, (string_id)event->fields[EVENT_ID_TEXT]));
    }
    buffer_append_char(name, ' ');
    size_t prefix_size = name->size;

    struct json json = json_open(event->args);
    JSON_FOR_EACH_MEMBER (&json, key) {
        name->size = prefix_size;
        buffer_append(name, json_unescape(key, &events->scratch));
        double value = read_counter_value(&json, &events->scratch);
        if (isnan(value)) {
            log_fault(placing, &stat_json_parser_failure);
            continue;
        }
        string_id id = trace_intern(placing->trace, buffer_bytes(name));
        struct track_spec spec = {&counter_kind, {placing->task->upid, id}, .name = id};
        counter_push(placing->importer, event->ts, track_get(placing->importer->host, &spec),
                     value);
    }
    if (json.fault)
        log_fault(placing, &stat_json_parser_failure);
}

static int64_t int_arg(const struct placing *placing, const char *key) {
    struct json json = json_open(placing->event->args);
    return json_find_member(&json, key) ? json_int(&json) : NULL_INT;
}

/* NULL_STRING if it is missing or empty. */
static string_id string_arg(const struct placing *placing, const char *key) {
    struct json json = json_open(placing->event->args);
    struct bytes text =
        json_find_member(&json, key) ? json_string(&json, &placing->events->scratch) : NO_BYTES;
    return text.size ? trace_intern(placing->trace, text) : NULL_STRING;
}

static void parse_thread_state(const struct placing *placing) {
    const struct json_event *event = placing->event;
    struct thread_state_table *states = thread_state_table(placing->trace);
    row_id row = table_add_row(&states->base);
    column_set_int(&states->ts, row, event->ts);
    column_set_int(&states->dur, row, event->fields[EVENT_DUR]);
    column_set_row(&states->utid, row, placing->task->utid);
    column_set_string(&states->state, row, event->name ? event->name : placing->events->unnamed);
    column_set_int(&states->io_wait, row, int_arg(placing, "io_wait"));
    column_set_string(&states->blocked_function, row, string_arg(placing, "blocked_function"));

    int64_t cpu = int_arg(placing, "cpu");
    if (cpu == NULL_INT || !bytes_is(trace_text(placing->trace, event->name), "Running"))
        return;
    struct sched_table *sched = sched_table(placing->trace);
    row = table_add_row(&sched->base);
    column_set_int(&sched->ts, row, event->ts);
    column_set_int(&sched->dur, row, event->fields[EVENT_DUR]);
    column_set_row(&sched->utid, row, placing->task->utid);
    column_set_int(&sched->priority, row, 0);
    column_set_int(&sched->ucpu, row, machine_ucpu(placing->importer->host, cpu));
}

static void parse_name(const struct placing *placing, bool of_process) {
    struct machine *host = placing->importer->host;
    string_id name = string_arg(placing, "name");
    if (!name)
        log_fault(placing, &stat_json_parser_failure);
    else if (of_process)
        process_set_name(host, placing->task->upid, name, PROCESS_NAME_SYSTEM);
    else
        thread_set_name(host, placing->task->utid, name, THREAD_NAME_OTHER);
}

static void parse_sort_index(const struct placing *placing, struct args *args, const char *key) {
    int64_t index = int_arg(placing, "sort_index");
    if (index == NULL_INT)
        log_fault(placing, &stat_json_parser_failure);
    else if (args)
        args_add_int(args, trace_intern_text(placing->trace, key), index);
}

static void keep_other(const struct placing *placing, struct args *args) {
    const struct json_event *event = placing->event;
    struct json_other_event_table *table = json_other_event_table(placing->trace);
    row_id row = table_add_row(&table->base);
    column_set_int(&table->ts, row, event->ts);
    column_set_text(&table->phase, row, (struct bytes){&event->phase, 1});
    column_set_string(&table->category, row, event->category);
    column_set_string(&table->name, row, event->name);
    if (event->fields[EVENT_ID_TEXT] != NULL_INT)
        column_set_string(&table->source_id, row, (string_id)event->fields[EVENT_ID_TEXT]);
    column_set_row(&table->utid, row, placing->task->utid);
    column_set_row(&table->arg_set_id, row, arg_store_commit(&placing->trace->args, args));
}

static void parse_metadata(const struct placing *placing) {
    struct json_events *events = placing->events;
    struct machine *host = placing->importer->host;
    const struct json_task *task = placing->task;
    struct bytes name = trace_text(placing->trace, placing->event->name);
    if (bytes_is(name, "process_name") || bytes_is(name, "thread_name")) {
        parse_name(placing, bytes_is(name, "process_name"));
    } else if (bytes_is(name, "process_sort_index")) {
        parse_sort_index(placing, process_args(host, task->upid), "process_sort_index_hint");
    } else if (bytes_is(name, "thread_sort_index")) {
        parse_sort_index(placing, thread_args(host, task->utid), "thread_sort_index_hint");
    } else {
        struct bytes record =
            json_args_pack(&events->packer, placing->event->args, &(struct json_marks){0});
        if (record.size)
            args_add_deferred(&events->args, events->packer.decoder, record);
        keep_other(placing, &events->args);
    }
}

/* Dispatch. */

static void (*const parsers[UINT8_MAX + 1])(const struct placing *placing) = {
    [PHASE_BEGIN] = parse_begin,         [PHASE_END] = parse_end,
    [PHASE_COMPLETE] = parse_complete,   [PHASE_INSTANT] = parse_instant,
    [PHASE_OLD_INSTANT] = parse_instant, [PHASE_MARK] = parse_instant,
    [PHASE_COUNTER] = parse_counter,     [PHASE_ASYNC_BEGIN] = parse_async,
    [PHASE_ASYNC_INSTANT] = parse_async, [PHASE_ASYNC_END] = parse_async,
    [PHASE_FLOW_BEGIN] = parse_flow,     [PHASE_FLOW_STEP] = parse_flow,
    [PHASE_FLOW_END] = parse_flow,       [PHASE_THREAD_STATE] = parse_thread_state,
    [PHASE_METADATA] = parse_metadata,
};

bool json_event_is_on_timeline(const struct json_event *event) {
    return parsers[(uint8_t)event->phase] &&
           (event->phase != PHASE_THREAD_STATE || event->fields[EVENT_DUR] != NULL_INT);
}

static ALWAYS_INLINE struct json_task *find_task(struct json_events *events, uint32_t number) {
    struct machine *host = events->importer->host;
    struct json_task *task = &events->tasks.items[number];
    if (UNLIKELY(task->utid == NO_ROW || events->has_system_events)) {
        task->utid = thread_get_in_process(host, task->tid, task->pid);
        task->upid = process_get(host, task->pid);
        task->track = NO_ROW;
    }
    if (task->process_name)
        process_set_name(host, task->upid, task->process_name, PROCESS_NAME_SYSTEM);
    if (task->thread_name)
        thread_set_name(host, task->utid, task->thread_name, THREAD_NAME_OTHER);
    return task;
}

void json_event_parse(struct json_events *events, const struct json_event *event) {
    struct importer *importer = events->importer;
    struct placing placing = {events, event, find_task(events, event->task), importer,
                              importer->trace};
    if (LIKELY(json_event_is_on_timeline(event))) {
        parsers[(uint8_t)event->phase](&placing);
        return;
    }
    stats_count_kind(importer->host, &stat_json_other_phase, (struct bytes){&event->phase, 1});
    keep_other(&placing, deferred_args(&placing));
}
