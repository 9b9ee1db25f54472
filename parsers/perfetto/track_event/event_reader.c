/* Track events in file order: settles what depends on the earlier packets of their sequence. */
#include "parsers/perfetto/packets/writer_state.h"
#include "parsers/perfetto/track_event/event_queue.h"
#include "parsers/perfetto/track_event/plain_event.h"
#include "parsers/trackers/stacks/v8_profile.h"
#include "protos/perfetto/packet.pb.h"

enum {
    PHASE_SAMPLES = 'P',
};

#define DEFINE_DROP(id, what, ...) \
    DEFINE_STAT(track_event_##id, STAT_ERROR, "Track events dropped because " what, __VA_ARGS__)
#define DEFINE_EXTRA_DROP(id, what, ...)                    \
    DEFINE_STAT(track_event_extra_counter_##id, STAT_ERROR, \
                "Extra counter values dropped because " what, __VA_ARGS__)

DEFINE_DROP(missing_sequence_id, "they have no trusted_packet_sequence_id.",
            .advice = "Give each writer's packets a trusted_packet_sequence_id.");
DEFINE_DROP(missing_timestamp, "they have no time.", .advice = "Set each packet's timestamp.");
DEFINE_DROP(invalid_timestamp, "their time is negative.",
            .advice = "Check that the packets' clock and its snapshots agree.");
DEFINE_DROP(counter_missing_track_uuid, "they are counter values without a track.",
            .advice = "Set track_uuid in the event, or in the sequence's defaults.");
DEFINE_DROP(state_missing_track_uuid, "they are states without a track.",
            .advice = "Set track_uuid in the event, or in the sequence's defaults.");
DEFINE_DROP(counter_missing_value, "they are of type counter and have no value.",
            .advice = "Set counter_value or double_counter_value.");
DEFINE_EXTRA_DROP(missing_track_uuids, "their event lists no tracks for them.",
                  .advice = "List the tracks in the event, or in the sequence's defaults.");
DEFINE_EXTRA_DROP(track_uuid_mismatch, "their event lists too few tracks.",
                  .advice = "List a track for each extra counter value.");
DEFINE_EXTRA_DROP(exceeds_max, "their event has 8 others.",
                  .advice = "Write the other values as counter events of their own.");

#define DEFINE_BASELESS(id, what)                                                                \
    DEFINE_STAT(track_event_skipped_##id##_delta_without_valid_state, STAT_NOTICE,               \
                "Track events skipped because their " what " counts from a base that was lost.", \
                .advice = "Use a larger buffer, or set incremental_state_config.clear_period_ms.")

DEFINE_BASELESS(timestamp, "time");
DEFINE_BASELESS(thread_time, "thread time");
DEFINE_BASELESS(thread_instruction, "instruction count");

static void init_importer(void *state, struct machine *machine) {
    struct event_importer *importer = state;
    importer->machine = machine;
    importer->tracks = described_tracks_of(machine);
    importer->sink = sorter_add_sink(machine->importer->sorter, event_deliver, importer);
    importer->thread_time_name = trace_intern_text(machine->trace, THREAD_TIME_COUNTER);
    importer->instructions_name = trace_intern_text(machine->trace, INSTRUCTIONS_COUNTER);
    arg_writer_init(&importer->writer, machine);
}

static void destroy_importer(void *state) {
    struct event_importer *importer = state;
    arg_writer_destroy(&importer->writer);
    VEC_FREE(&importer->contexts);
}

static const struct component importer_component = {
    sizeof(struct event_importer), .init = init_importer, .destroy = destroy_importer};

static struct event_context *add_context(const struct packet *packet) {
    struct event_importer *importer = source_component(packet->machine, &importer_component);
    if (importer && importer->contexts.count == MAX_EVENT_CONTEXTS) {
        mem_note_cause("too many changes of incremental state: the limit is 16 million");
        return NULL;
    }
    struct event_context *context = arena_alloc(&packet->importer->arena, sizeof *context);
    if (!importer || !importer->tracks || !context || !VEC_PUSH(&importer->contexts, context))
        return NULL;
    struct bytes defaults =
        wire_find(sequence_defaults(packet->state), DEFAULTS_TRACK_EVENT_DEFAULTS).bytes;
    *context = (struct event_context){packet->state,
                                      importer,
                                      defaults,
                                      wire_find(defaults, EVENT_DEFAULTS_TRACK_UUID),
                                      .stream = packet->state->sequence->group->track_events,
                                      .index = (uint32_t)importer->contexts.count - 1};
    return packet->state->event_context = context;
}

static bool drop(const struct packet *packet, const struct stat_def *reason) {
    log_sequence_fault(packet->machine, reason, packet->sequence_id);
    return false;
}

/* The writer's running totals, if it has said what they start from; else NULL. */
static struct writer_totals *based_totals(const struct packet *packet) {
    struct writer_totals *totals = writer_totals(packet->state);
    return totals && totals->has_bases ? totals : NULL;
}

/* Old writers give microseconds of the monotonic clock in the event itself. */
static bool read_old_time(const struct packet *packet, struct event *event) {
    int64_t ns = wire_us_as_ns(event_get(event, TRACK_EVENT_TIMESTAMP_ABSOLUTE_US));
    if (event_has(event, TRACK_EVENT_TIMESTAMP_DELTA_US)) {
        struct writer_totals *totals = based_totals(packet);
        if (!totals)
            return drop(packet, &stat_track_event_skipped_timestamp_delta_without_valid_state);
        ns = totals->monotonic_ns = saturating_add(
            totals->monotonic_ns, wire_us_as_ns(event_get(event, TRACK_EVENT_TIMESTAMP_DELTA_US)));
    } else if (!ns) {
        return packet->has_ts || drop(packet, &stat_track_event_missing_timestamp);
    }
    struct clock_domain *clock = clock_domain(packet->machine, (struct clock){CLOCK_ID_MONOTONIC});
    if (ns < 0 || !clock || !clock_convert(clock, ns, &event->ts))
        event->ts = ns;
    return true;
}

static bool read_running_totals(const struct packet *packet, struct event *event) {
    struct writer_totals *totals = based_totals(packet);
    if (event_has(event, TRACK_EVENT_THREAD_TIME_DELTA_US)) {
        if (!totals)
            return drop(packet, &stat_track_event_skipped_thread_time_delta_without_valid_state);
        event->thread_ts = totals->thread_ns = saturating_add(
            totals->thread_ns, wire_us_as_ns(event_get(event, TRACK_EVENT_THREAD_TIME_DELTA_US)));
    } else if (event_has(event, TRACK_EVENT_THREAD_TIME_ABSOLUTE_US)) {
        event->thread_ts = wire_us_as_ns(event_get(event, TRACK_EVENT_THREAD_TIME_ABSOLUTE_US));
    }
    if (!event_has(event, TRACK_EVENT_THREAD_INSTRUCTION_COUNT_DELTA)) {
        event->instructions =
            wire_optional(event_get(event, TRACK_EVENT_THREAD_INSTRUCTION_COUNT_ABSOLUTE));
        return true;
    }
    if (!totals)
        return drop(packet, &stat_track_event_skipped_thread_instruction_delta_without_valid_state);
    event->instructions = totals->instructions =
        saturating_add(totals->instructions,
                       wire_int64(event_get(event, TRACK_EVENT_THREAD_INSTRUCTION_COUNT_DELTA)));
    return true;
}

/* Until a counter's descriptor has been read, either its value or its total may be the one. */
static struct counter_reading add_up(struct event *event, uint64_t uuid, double value) {
    const struct described_track *track = tracks_find(event->context->importer->tracks, uuid);
    if (track && !track->about.counter.incremental)
        return (struct counter_reading){uuid, value, value};
    struct writer_totals *totals = writer_totals(event->context->state);
    struct map_entry *entry = totals ? map_insert(&totals->counters, uuid, NULL) : NULL;
    double total = value;
    if (entry) {
        total += wire_real((struct wire_field){.value = (uint64_t)entry->number});
        entry->number = (int64_t)arg_real_payload(total);
    }
    event->has_totals |= !track;
    return (struct counter_reading){uuid, track ? total : value, total};
}

static bool has_track(const struct event *event) {
    return event->names_track || event->context->default_track.number;
}

static bool read_value(const struct packet *packet, struct event *event) {
    if (!has_track(event))
        return drop(packet, &stat_track_event_counter_missing_track_uuid);
    double value;
    if (event_has(event, TRACK_EVENT_COUNTER_VALUE)) {
        value = (double)wire_int64(event_get(event, TRACK_EVENT_COUNTER_VALUE));
    } else if (event_has(event, TRACK_EVENT_DOUBLE_COUNTER_VALUE)) {
        value = wire_real(event_get(event, TRACK_EVENT_DOUBLE_COUNTER_VALUE));
    } else {
        log_track_fault(packet->machine, &stat_track_event_counter_missing_value, event->uuid);
        return false;
    }
    event->reading = add_up(event, event->uuid, value);
    return true;
}

/* The defaults list tracks under the same numbers as an event does. */
static void read_extras(const struct packet *packet, struct event *event, uint32_t values,
                        uint32_t tracks, enum wire_type type) {
    struct bytes listing = event_has(event, tracks) ? event->whole : event->context->defaults;
    struct wire_numbers uuids = {listing, tracks};
    struct wire_numbers numbers = {event->whole, values, .type = type};
    for (struct wire_field number = {.type = type}; wire_next_number(&numbers, &number.value);) {
        uint64_t uuid;
        if (!wire_next_number(&uuids, &uuid) || !uuid) {
            drop(packet, wire_find(listing, tracks).number
                             ? &stat_track_event_extra_counter_track_uuid_mismatch
                             : &stat_track_event_extra_counter_missing_track_uuids);
            return;
        }
        struct counter_reading reading = add_up(
            event, uuid, type == WIRE_VARINT ? (double)wire_int64(number) : wire_real(number));
        if (event->extra_count < MAX_EXTRA_COUNTERS)
            event->extras[event->extra_count++] = reading;
        else
            drop(packet, &stat_track_event_extra_counter_exceeds_max);
    }
}

/* V8's samples come as JSON in an annotation, with times of their own. */
static void read_samples(const struct packet *packet, const struct event *event) {
    struct bytes legacy = event_get(event, TRACK_EVENT_LEGACY_EVENT).bytes;
    if (wire_find(legacy, LEGACY_PHASE).value != PHASE_SAMPLES)
        return;
    struct writer_thread thread = writer_thread(packet->state);
    WIRE_FOR_EACH (field, event->whole) {
        if (field.number != TRACK_EVENT_DEBUG_ANNOTATIONS)
            continue;
        struct bytes json = wire_find(field.bytes, DEBUG_ANNOTATION_LEGACY_JSON_VALUE).bytes;
        struct bytes name = wire_find(field.bytes, DEBUG_ANNOTATION_NAME).bytes;
        if (!name.data)
            name = trace_text(
                packet->trace,
                sequence_string(packet->state, INTERNED_DEBUG_ANNOTATION_NAMES,
                                wire_find(field.bytes, DEBUG_ANNOTATION_NAME_IID).value));
        if (json.data && bytes_is(name, "data"))
            v8_profile_data(packet->machine,
                            &(struct v8_event){thread.pid, (uint32_t)thread.tid,
                                               wire_find(legacy, LEGACY_UNSCOPED_ID).value, json,
                                               CLOCK_ID_MONOTONIC});
    }
}

/* False if the event is dropped. */
static __attribute__((noinline)) bool settle(const struct packet *packet, struct event *event) {
    uint64_t present = event->fields.present;
    if (UNLIKELY(!has_sequence_id(packet)))
        return drop(packet, &stat_track_event_missing_sequence_id);
    if (((present & EVENT_OLD_TIME_FIELDS) || !packet->has_ts) && !read_old_time(packet, event))
        return false;
    if (UNLIKELY(event->ts < 0))
        return drop(packet, &stat_track_event_invalid_timestamp);
    if (event_has(event, TRACK_EVENT_LEGACY_EVENT) &&
        event_has(event, TRACK_EVENT_DEBUG_ANNOTATIONS))
        read_samples(packet, event);
    if ((present & EVENT_RUNNING_FIELDS) && !read_running_totals(packet, event))
        return false;
    if (event->type == EVENT_TYPE_COUNTER && !read_value(packet, event))
        return false;
    if (event->type == EVENT_TYPE_STATE && !has_track(event))
        return drop(packet, &stat_track_event_state_missing_track_uuid);
    if (event_has(event, TRACK_EVENT_EXTRA_COUNTER_VALUES))
        read_extras(packet, event, TRACK_EVENT_EXTRA_COUNTER_VALUES,
                    TRACK_EVENT_EXTRA_COUNTER_TRACK_UUIDS, WIRE_VARINT);
    if (event_has(event, TRACK_EVENT_EXTRA_DOUBLE_COUNTER_VALUES))
        read_extras(packet, event, TRACK_EVENT_EXTRA_DOUBLE_COUNTER_VALUES,
                    TRACK_EVENT_EXTRA_DOUBLE_COUNTER_TRACK_UUIDS, WIRE_FIXED64);
    return true;
}

/* False if the event has to keep its fields, for a name that may yet be interned. */
static ALWAYS_INLINE bool find_names(struct event *event) {
    const uint64_t interned =
        EVENT_BIT(TRACK_EVENT_NAME_IID) | EVENT_BIT(TRACK_EVENT_CATEGORY_IIDS);
    uint64_t present = event->fields.present &
                       (interned | EVENT_BIT(TRACK_EVENT_NAME) | EVENT_BIT(TRACK_EVENT_CATEGORIES) |
                        EVENT_BIT(TRACK_EVENT_LEGACY_EVENT));
    event->slice.name = event->slice.category = NULL_STRING;
    if (!present)
        return true;
    const struct wire_field *name = &event->fields.by_number[TRACK_EVENT_NAME_IID];
    const struct wire_field *category = &event->fields.by_number[TRACK_EVENT_CATEGORY_IIDS];
    if (present == interned && !(event->fields.repeated & interned) && name->value &&
        category->value) {
        struct sequence_state *state = event->context->state;
        event->slice.name = sequence_frequent_string(state, INTERNED_EVENT_NAMES, name->value);
        event->slice.category =
            sequence_frequent_string(state, INTERNED_EVENT_CATEGORIES, category->value);
    }
    return (event->slice.name && event->slice.category) || event_find_names(event);
}

static ALWAYS_INLINE bool has_usual_envelope(const struct packet *packet) {
    return packet->sequence_id && packet->has_ts && packet->ts >= 0;
}

static __attribute__((noinline)) void read_any_event(const struct packet *packet) {
    struct event event; /* not zeroed, as in deliver */
    event.context = packet->state->event_context;
    if (UNLIKELY(!event.context))
        event.context = add_context(packet);
    if (UNLIKELY(!event.context || !packet->payload.data))
        return;
    event.ts = packet->ts;
    event.thread_ts = event.instructions = NULL_INT;
    event.extra_count = 0;
    event.has_totals = false;
    event_decode(&event, packet->payload);
    uint64_t type = event_get(&event, TRACK_EVENT_TYPE).value;
    event.type = type < EVENT_TYPE_VALUE_LIMIT ? (enum event_type)type : EVENT_TYPE_VALUE_LIMIT;
    event.names_track = event_has(&event, TRACK_EVENT_TRACK_UUID);
    event.uuid = event.names_track ? event.fields.by_number[TRACK_EVENT_TRACK_UUID].value
                                   : event.context->default_track.value;
    const uint64_t unusual = EVENT_OLD_TIME_FIELDS | EVENT_RUNNING_FIELDS |
                             EVENT_BIT(TRACK_EVENT_LEGACY_EVENT) |
                             EVENT_BIT(TRACK_EVENT_EXTRA_COUNTER_VALUES) |
                             EVENT_BIT(TRACK_EVENT_EXTRA_DOUBLE_COUNTER_VALUES);
    bool is_settled = !(event.fields.present & unusual) && type <= EVENT_TYPE_INSTANT &&
                      has_usual_envelope(packet);
    if (is_settled || settle(packet, &event))
        event_enqueue(&event, find_names(&event));
}

/* False if its sequence lacks one of its names. */
static ALWAYS_INLINE bool read_plain_event(const struct packet *packet) {
    struct plain_event plain;
    memcpy(&plain, packet->gist, sizeof plain);
    struct sequence_state *state = packet->state;
    struct event event;
    event.slice.name = event.slice.category = NULL_STRING;
    if (plain.name_iid &&
        !(event.slice.name = sequence_frequent_string(state, INTERNED_EVENT_NAMES, plain.name_iid)))
        return false;
    if (plain.category_iid && !(event.slice.category = sequence_frequent_string(
                                    state, INTERNED_EVENT_CATEGORIES, plain.category_iid)))
        return false;
    event.context = state->event_context;
    event.ts = packet->ts;
    event.type = plain.type;
    event.uuid = plain.uuid;
    event.names_track = plain.names_track;
    event.thread_ts = event.instructions = NULL_INT;
    event.extra_count = 0;
    event.unsettled = (struct bytes){packet->payload.data + plain.unsettled_start,
                                     (size_t)(plain.unsettled_end - plain.unsettled_start)};
    event_enqueue(&event, true);
    return true;
}

static void read_event(const struct packet *packet) {
    if (!packet->gist || !packet->state->event_context || !has_usual_envelope(packet) ||
        !read_plain_event(packet))
        read_any_event(packet);
}

DEFINE_PACKET_HANDLER(track_event, .field = PACKET_TRACK_EVENT, .skim = plain_event_skim,
                      .read = read_event);
