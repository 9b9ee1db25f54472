/* What each phase of JSON event means. */
#include "parsers/json/data_events.h"
#include "parsers/trackers/flow_tracker.h"
#include "parsers/trackers/instant_tracks.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_lanes.h"

DEFINE_STAT(json_end_without_begin, STAT_INFO, "JSON E and e events that end no slice.",
            .advice = "Their slices began before the recording did, or the begins were "
                      "overwritten: use a larger buffer. The ends are in json_other_event.");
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

static void reject(const struct placing *placing, const struct stat_def *stat) {
    json_log_fault(placing, stat);
    json_keep_other(placing);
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
        json_log_fault(placing, &stat_flow_without_direction);
    }
}

/* The track of the slices that the flow event may be bound to. */
static row_id flow_track(const struct placing *placing) {
    row_id twin = placing->task->quoted_twin;
    row_id own = thread_track(placing);
    row_id other = twin == NO_ROW ? NO_ROW : placing->events->tasks.items[twin].track;
    return other == NO_ROW || placing->task->has_slices ? own : other;
}

/* The next slice is the first to begin at or after the flow's end. An X event of that very time has
 * had its turn already. */
static void end_flow_at_next_slice(const struct placing *placing, row_id track, uint64_t flow) {
    struct importer *importer = placing->importer;
    row_id slice = placing->task->has_complete_events
                       ? slice_begun_at(importer, track, placing->event->ts)
                       : NO_ROW;
    if (slice != NO_ROW && slice != flow_last_slice(importer, flow))
        flow_end(importer, slice, flow, false);
    else
        flow_end_at_next_slice(importer, track, flow);
}

static void parse_flow(const struct placing *placing) {
    const struct json_event *event = placing->event;
    struct importer *importer = placing->importer;
    row_id track = flow_track(placing);
    if (event->fields[EVENT_ID] == NULL_INT) {
        reject(placing, &stat_flow_invalid_id);
        return;
    }
    uint64_t flow = flow_for_scoped_id(importer, (uint64_t)event->fields[EVENT_ID],
                                       (uint64_t)max_int(event->fields[EVENT_ID_SPACE], 0),
                                       event->category, event->name);
    row_id slice = slice_enclosing(importer, track, event->ts);
    if (event->phase == PH_FLOW_BEGIN)
        flow_begin(importer, slice, flow);
    else if (event->phase == PH_FLOW_STEP)
        flow_step(importer, slice, flow);
    else if (event->flags & EVENT_BIND_ENCLOSING)
        flow_end(importer, slice, flow, false);
    else
        end_flow_at_next_slice(placing, track, flow);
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

static void log_overlap(const struct placing *placing, row_id track) {
    struct trace *trace = placing->trace;
    const struct slice_table *slices = slice_table(trace);
    row_id other = slice_innermost(placing->importer, track);
    int64_t ts = column_int(&slices->ts, other);
    int64_t dur = column_int(&slices->dur, other);
    struct args *args = &placing->events->args;
    args_add_int(args, trace_intern_text(trace, "overlap_start"), placing->event->ts);
    if (dur >= 0)
        args_add_int(args, trace_intern_text(trace, "overlap_end"), saturating_add(ts, dur));
    args_add_string(args, trace_intern_text(trace, "conflicting_slice_name"),
                    column_string(&slices->name, other));
    args_add_int(args, trace_intern_text(trace, "conflicting_slice_ts"), ts);
    args_add_int(args, trace_intern_text(trace, "conflicting_slice_dur"), dur);
    json_log_fault(placing, &stat_slice_spill_overlapping_complete_event);
}

static row_id overflow_track(const struct placing *placing, int64_t dur) {
    struct track_spec overflow = {&overflow_kind, {placing->task->utid}};
    log_overlap(placing, placing->task->track);
    return lane_for_nested_span(placing->importer->host, &overflow, placing->event->ts, dur);
}

static void parse_begin(const struct placing *placing) {
    const struct json_event *event = placing->event;
    int64_t dur = event->fields[EVENT_DUR];
    row_id track = thread_track(placing);
    if (UNLIKELY(event->flags & EVENT_STRADDLES) ||
        (dur > 0 && !slice_fits(placing->importer, track, event->ts, dur)))
        track = overflow_track(placing, dur);
    struct slice_event slice = named_slice_on(placing, track);
    row_id row = slice_begin(placing->importer, &slice);
    if (UNLIKELY(row == NO_ROW || track != placing->task->track) && dur != NULL_INT)
        map_put(&placing->events->moved_begins, (uint64_t)event->fields[EVENT_ID],
                row == NO_ROW ? NO_ROW : track);
    set_thread_ts(placing, row);
    bind_flow(placing, track);
}

static void keep_lone_end(const struct placing *placing) {
    stats_count(placing->importer->host, &stat_json_end_without_begin);
    json_keep_other(placing);
}

static void parse_end(const struct placing *placing) {
    int64_t pair = placing->event->fields[EVENT_ID];
    row_id track =
        (row_id)map_get(&placing->events->moved_begins, (uint64_t)pair, thread_track(placing));
    struct slice_event slice =
        pair == NULL_INT ? slice_on(placing, track) : named_slice_on(placing, track);
    row_id row = slice_end(placing->importer, &slice);
    if (row == NO_ROW && pair == NULL_INT)
        keep_lone_end(placing);
    struct slice_table *slices = slice_table(placing->trace);
    int64_t end = placing->event->fields[EVENT_THREAD_TS];
    int64_t start = column_int(&slices->thread_ts, row);
    if (start != NULL_INT && end != NULL_INT)
        column_set_int(&slices->thread_dur, row, saturating_sub(end, start));
}

static void parse_complete(const struct placing *placing) {
    const struct json_event *event = placing->event;
    struct importer *importer = placing->importer;
    int64_t dur = event->fields[EVENT_DUR];
    if (UNLIKELY(dur == NULL_INT)) {
        reject(placing, &stat_json_parser_failure);
        return;
    }
    row_id track = thread_track(placing);
    if (UNLIKELY(dur < 0))
        json_keep_other(placing);
    else if (UNLIKELY(!slice_fits(importer, track, event->ts, dur)))
        track = overflow_track(placing, dur);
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
        reject(placing, &stat_json_parser_failure);
    }
}

static void parse_async(const struct placing *placing) {
    const struct json_event *event = placing->event;
    struct importer *importer = placing->importer;
    if (!(event->flags & EVENT_HAS_PID) || event->fields[EVENT_ID] == NULL_INT) {
        reject(placing, &stat_json_parser_failure);
        return;
    }
    struct legacy_async_event async = {
        .phase = event->phase == PH_ASYNC_BEGIN ? LEGACY_ASYNC_BEGIN
                 : event->phase == PH_ASYNC_END ? LEGACY_ASYNC_END
                                                : LEGACY_ASYNC_INSTANT,
        .name = event->name,
        .upid = placing->task->upid,
        .id = (int64_t)importer->source->id << 32 | event->fields[EVENT_ID],
        .id_is_per_process = event->flags & EVENT_LOCAL_ID,
    };
    row_id track = lane_for_legacy_async(importer->host, &async);
    struct slice_event slice =
        event->phase == PH_ASYNC_BEGIN ? named_slice_on(placing, track) : slice_on(placing, track);
    if (event->phase == PH_ASYNC_END) {
        if (slice_end(importer, &slice) == NO_ROW)
            keep_lone_end(placing);
        return;
    }
    if (event->phase == PH_ASYNC_BEGIN)
        slice_begin(importer, &slice);
    else
        slice_complete(importer, &slice, 0);
    bind_flow(placing, track);
}

/* Dispatch. */

static void (*const parsers[UINT8_MAX + 1])(const struct placing *placing) = {
    [PH_BEGIN] = parse_begin,
    [PH_END] = parse_end,
    [PH_COMPLETE] = parse_complete,
    [PH_INSTANT] = parse_instant,
    [PH_OLD_INSTANT] = parse_instant,
    [PH_MARK] = parse_instant,
    [PH_COUNTER] = json_parse_counter,
    [PH_ASYNC_BEGIN] = parse_async,
    [PH_ASYNC_INSTANT] = parse_async,
    [PH_ASYNC_END] = parse_async,
    [PH_FLOW_BEGIN] = parse_flow,
    [PH_FLOW_STEP] = parse_flow,
    [PH_FLOW_END] = parse_flow,
    [PH_THREAD_STATE] = json_parse_thread_state,
    [PH_METADATA] = json_parse_metadata,
};

bool json_event_is_on_timeline(const struct json_event *event) {
    return parsers[(uint8_t)event->phase] &&
           (event->phase != PH_THREAD_STATE || event->fields[EVENT_DUR] != NULL_INT);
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
    if (UNLIKELY(event->flags & EVENT_TIMELESS)) {
        json_keep_other(&placing);
    } else if (LIKELY(json_event_is_on_timeline(event))) {
        parsers[(uint8_t)event->phase](&placing);
    } else {
        stats_count_kind(importer->host, &stat_json_other_phase, (struct bytes){&event->phase, 1});
        json_keep_other(&placing);
    }
}
