/* Track events in time order: finds each one's names, thread and track, and hands it to the slice,
 * counter, state and flow trackers. */
#include <inttypes.h>

#include "parsers/perfetto/packets/writer_state.h"
#include "parsers/perfetto/track_event/event.h"
#include "parsers/perfetto/track_event/extension.h"
#include "parsers/trackers/counter_tracker.h"
#include "parsers/trackers/flow_tracker.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/state_tracker.h"
#include "protos/perfetto/packet.pb.h"
#include "store/schema/track_events.h"

#define LINK_FIELDS                                                                          \
    (EVENT_BIT(TRACK_EVENT_FLOW_IDS) | EVENT_BIT(TRACK_EVENT_FLOW_IDS_OLD) |                 \
     EVENT_BIT(TRACK_EVENT_TERMINATING_FLOW_IDS) |                                           \
     EVENT_BIT(TRACK_EVENT_TERMINATING_FLOW_IDS_OLD) | EVENT_BIT(TRACK_EVENT_LEGACY_EVENT) | \
     EVENT_BIT(TRACK_EVENT_CALLSTACK) | EVENT_BIT(TRACK_EVENT_CALLSTACK_IID) |               \
     EVENT_BIT(TRACK_EVENT_FIELD_LIMIT))

static ALWAYS_INLINE struct machine *machine_of(const struct event *event) {
    return event->context->state->machine;
}

static ALWAYS_INLINE row_id process_of(const struct event *event, row_id utid) {
    return column_row(&thread_table(machine_of(event)->trace)->upid, utid);
}

/* For an event without a track, which goes on its writer's thread if that is known. */
static bool find_implied_owner(struct event *event) {
    struct writer_thread thread = writer_thread(event->context->state);
    bool overridden = event_has(event, TRACK_EVENT_LEGACY_EVENT) &&
                      legacy_override_thread(event, &thread.pid, &thread.tid);
    bool asks_for_track = event->names_track && event->type;
    if (!overridden && (!thread.known || asks_for_track)) {
        event->track = tracks_resolve(event->context->importer->tracks, 0);
        return event->track;
    }
    if (!thread.pid)
        return false;
    /* Chrome writes what it has to say of a whole process as metadata of thread 0. */
    if (!thread.tid) {
        event->upid = process_get(machine_of(event), thread.pid);
        return event_legacy(event, LEGACY_PHASE).value == 'M';
    }
    event->utid = thread_get_in_process(machine_of(event), thread.tid, thread.pid);
    event->upid = process_of(event, event->utid);
    return event->utid != NO_ROW;
}

static ALWAYS_INLINE bool find_owner(struct event *event) {
    uint64_t uuid = event->uuid;
    if (!uuid)
        return find_implied_owner(event);
    const struct described_track *track = event->track =
        tracks_resolve(event->context->importer->tracks, uuid);
    if (!track)
        return false;
    event->utid = track->utid;
    event->upid = track->utid == NO_ROW ? track->upid : process_of(event, track->utid);
    if (track->utid != NO_ROW)
        return true;
    struct writer_thread thread = writer_thread(event->context->state);
    if (thread.known) {
        row_id utid = thread_get_in_process(machine_of(event), (uint32_t)thread.tid, thread.pid);
        if (track->upid == NO_ROW || track->upid == process_of(event, utid))
            event->writer_utid = utid;
    }
    return true;
}

static void push_thread_counter(const struct event *event, const struct track_kind *kind,
                                int64_t value) {
    struct machine *machine = machine_of(event);
    counter_push(machine->importer, event->ts,
                 track_get(machine, &(struct track_spec){kind, {event->utid}}), (double)value);
}

static void push_side_counters(struct event *event) {
    static const struct track_kind time_kind = {
        "thread_time", TRACK_OF_COUNTERS, {{"utid"}}, THREAD_TIME_COUNTER};
    static const struct track_kind instructions_kind = {
        "thread_instructions", TRACK_OF_COUNTERS, {{"utid"}}, INSTRUCTIONS_COUNTER};
    const struct event_importer *importer = event->context->importer;
    if (event->utid != NO_ROW && event->thread_ts != NULL_INT)
        push_thread_counter(event, &time_kind, event->thread_ts);
    if (event->utid != NO_ROW && event->instructions != NULL_INT)
        push_thread_counter(event, &instructions_kind, event->instructions);
    for (size_t i = 0; i < event->extra_count; i++) {
        struct counter_reading extra = event->extras[i];
        struct described_track *track = tracks_resolve(importer->tracks, extra.uuid);
        if (!track)
            continue;
        counter_push(importer->machine->importer, event->ts,
                     tracks_row(importer->tracks, track, TRACK_USE_WHOLE, NULL_STRING,
                                event->context->state->sequence),
                     extra.value);
        if (track->about.name == importer->thread_time_name)
            event->thread_ts = saturating_from_real(extra.value);
        else if (track->about.name == importer->instructions_name)
            event->instructions = saturating_from_real(extra.value);
    }
}

bool event_find_row(struct event *event, enum track_use use) {
    const struct event_context *context = event->context;
    event->slice.track = event->track ? tracks_row(context->importer->tracks, event->track, use,
                                                   event->slice.name, context->state->sequence)
                                      : track_of_thread(machine_of(event), event->utid);
    return event->slice.track != NO_ROW;
}

/* Each kind of id has an old field, which counts only without the new one. */
static struct wire_numbers flow_ids(const struct event *event, uint32_t field, uint32_t old_field) {
    if (event_has(event, field))
        return (struct wire_numbers){event->whole, field, .type = WIRE_FIXED64};
    return (struct wire_numbers){event_has(event, old_field) ? event->whole : NO_BYTES, old_field};
}

static void link_flows(const struct event *event, row_id slice) {
    struct importer *importer = machine_of(event)->importer;
    uint64_t flow;
    for (struct wire_numbers ids = flow_ids(event, TRACK_EVENT_FLOW_IDS, TRACK_EVENT_FLOW_IDS_OLD);
         wire_next_number(&ids, &flow);) {
        if (flow_is_active(importer, flow))
            flow_step(importer, slice, flow);
        else
            flow_begin(importer, slice, flow);
    }
    for (struct wire_numbers ids = flow_ids(event, TRACK_EVENT_TERMINATING_FLOW_IDS,
                                            TRACK_EVENT_TERMINATING_FLOW_IDS_OLD);
         wire_next_number(&ids, &flow);)
        if (flow_is_active(importer, flow))
            flow_end(importer, slice, flow, true);
}

static void link_callstack(const struct event *event, row_id slice) {
    struct _track_event_callstacks_table *table =
        _track_event_callstacks_table(machine_of(event)->trace);
    row_id row = table_add_row(&table->base);
    bool is_end = event->type == EVENT_TYPE_END;
    column_set_row(&table->slice_id, row, slice);
    column_set_row(&table->track_id, row, event->slice.track);
    column_set_row(is_end ? &table->end_callsite_id : &table->callsite_id, row, event->callsite);
    if (event_has(event, TRACK_EVENT_CALLSTACK_WEIGHT))
        column_set_real(&table->weight, row,
                        wire_real(event_get(event, TRACK_EVENT_CALLSTACK_WEIGHT)));
}

static void link_slice(const struct event *event, row_id slice) {
    if (event_has(event, TRACK_EVENT_LEGACY_EVENT))
        legacy_link_flows(event, slice);
    link_flows(event, slice);
    if (event->callsite != NO_ROW)
        link_callstack(event, slice);
    if (!(event->fields.present & EVENT_BIT(TRACK_EVENT_FIELD_LIMIT)))
        return;
    WIRE_FOR_EACH (field, event->whole)
        REGISTRY_FOR_EACH (event_extensions, extension)
            if (field.number == (*extension)->field)
                (*extension)->on_slice(machine_of(event), slice, field.bytes);
}

static ALWAYS_INLINE bool has_thread_clocks(const struct event *event) {
    return event->utid != NO_ROW &&
           (event->thread_ts != NULL_INT || event->instructions != NULL_INT);
}

static ALWAYS_INLINE row_id started(const struct event *event, row_id slice) {
    if (slice != NO_ROW && has_thread_clocks(event)) {
        struct slice_table *table = slice_table(machine_of(event)->trace);
        column_set_int(&table->thread_ts, slice, event->thread_ts);
        column_set_int(&table->thread_instruction_count, slice, event->instructions);
    }
    if (slice != NO_ROW && (event->fields.present & LINK_FIELDS))
        link_slice(event, slice);
    return slice;
}

row_id event_begin_slice(struct event *event) {
    if (event_has_args(event))
        event_write_args(event, NULL);
    return started(event, slice_begin(machine_of(event)->importer, &event->slice));
}

row_id event_complete_slice(struct event *event, int64_t dur) {
    if (event_has_args(event))
        event_write_args(event, NULL);
    row_id slice = started(event, slice_complete(machine_of(event)->importer, &event->slice, dur));
    if (has_thread_clocks(event)) {
        struct slice_table *table = slice_table(machine_of(event)->trace);
        if (event->thread_ts != NULL_INT)
            column_set_int(&table->thread_dur, slice,
                           wire_us_as_ns(event_legacy(event, LEGACY_THREAD_DURATION_US)));
        if (event->instructions != NULL_INT)
            column_set_int(&table->thread_instruction_delta, slice,
                           wire_int64(event_legacy(event, LEGACY_THREAD_INSTRUCTION_DELTA)));
    }
    return slice;
}

static int64_t elapsed(int64_t start, int64_t end) {
    return start == NULL_INT || end == NULL_INT ? NULL_INT : saturating_sub(end, start);
}

row_id event_end_slice(struct event *event) {
    struct importer *importer = machine_of(event)->importer;
    /* An end with a type is that of the innermost slice, whatever it is called. One with a phase
     * may pick a slice by name; Chrome writes an empty name where it does not. */
    if (!event_legacy(event, LEGACY_PHASE).number)
        event->slice.category = event->slice.name = NULL_STRING;
    else if (!trace_text(importer->trace, event->slice.name).size)
        event->slice.name = NULL_STRING;
    const struct args *earlier =
        event_has_args(event) ? slice_open_args(importer, &event->slice) : NULL;
    if (earlier)
        event_write_args(event, earlier);
    row_id slice = slice_end(importer, &event->slice);
    if (slice != NO_ROW && (event->fields.present & LINK_FIELDS))
        link_slice(event, slice);
    if (has_thread_clocks(event)) {
        struct slice_table *table = slice_table(importer->trace);
        /* Writers sample the thread's clock sparingly, so no change means no measurement. */
        int64_t used = elapsed(column_int(&table->thread_ts, slice), event->thread_ts);
        column_set_int(&table->thread_dur, slice, used ? used : NULL_INT);
        column_set_int(
            &table->thread_instruction_delta, slice,
            elapsed(column_int(&table->thread_instruction_count, slice), event->instructions));
    }
    return slice;
}

static bool parse_counter(struct event *event) {
    if (!event_find_row(event, TRACK_USE_WHOLE))
        return false;
    struct trace *trace = machine_of(event)->trace;
    row_id row = counter_push(machine_of(event)->importer, event->ts, event->slice.track,
                              event->reading.value);
    if (event_has_args(event)) {
        event_write_args(event, NULL);
        column_set_row(&counter_table(trace)->arg_set_id, row,
                       arg_store_commit(&trace->args, event->slice.args));
    }
    return true;
}

static bool parse_state(struct event *event) {
    if (!event->track || !event_find_row(event, TRACK_USE_WHOLE) ||
        event->track->about.events != TRACK_OF_STATES)
        return false;
    if (event->slice.name && event_has_args(event))
        event_write_args(event, NULL);
    state_enter(machine_of(event)->importer, &event->slice);
    return true;
}

static ALWAYS_INLINE bool parse(struct event *event) {
    enum event_type type = event->type;
    bool has_phase = event_legacy(event, LEGACY_PHASE).number;
    if ((!type && !has_phase) || !find_owner(event))
        return false;
    if (event->extra_count || has_thread_clocks(event))
        push_side_counters(event);
    if (type == EVENT_TYPE_COUNTER)
        return parse_counter(event);
    if (type == EVENT_TYPE_STATE)
        return parse_state(event);
    if (has_phase)
        return legacy_parse(event);
    if (type == EVENT_TYPE_BEGIN && event_find_row(event, TRACK_USE_BEGIN))
        event_begin_slice(event);
    else if (type == EVENT_TYPE_END && event_find_row(event, TRACK_USE_END))
        event_end_slice(event);
    else if (type == EVENT_TYPE_INSTANT && event_find_row(event, TRACK_USE_INSTANT))
        event_complete_slice(event, 0);
    else
        return false;
    return true;
}

void event_parse(struct event *event) {
    if (event_has(event, TRACK_EVENT_LEGACY_EVENT))
        wire_index(event_get(event, TRACK_EVENT_LEGACY_EVENT).bytes, event->legacy,
                   LEGACY_FIELD_LIMIT);
    event->track = NULL;
    event->utid = event->upid = event->writer_utid = event->callsite = NO_ROW;
    event->async_id = NULL_INT;
    event->async_phase = 0;
    if (!parse(event))
        stats_count(machine_of(event), &stat_track_event_parser_errors);
}
