/* What the tracing service writes about the recording: its settings, its id, its milestones, what
 * triggered it, and the other recordings that ran beside it. Most of it becomes metadata. */
#include <inttypes.h>

#include "base/base64.h"
#include "parsers/load/file_facts.h"
#include "parsers/load/metadata.h"
#include "parsers/perfetto/chrome/translations.h"
#include "parsers/perfetto/packets/field_args.h"
#include "parsers/perfetto/packets/message.h"
#include "parsers/perfetto/system/text_format.h"
#include "parsers/trackers/flow_tracker.h"
#include "parsers/trackers/state_tracker.h"
#include "parsers/trackers/track_tracker.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/system/config.pb.h"
#include "protos/perfetto/system/recorder.pb.h"
#include "protos/perfetto/unpacked/session.pb-c.h"

/* If one did fill up, traced_buf_chunks_discarded warns of it. */
DEFINE_STAT(config_write_into_file_discard, STAT_DATA_LOSS,
            "Buffers that stop taking data once full, in a recording that streams to a file.",
            .from_trace = true, .indexed = true, .harmless = true);
DEFINE_STAT(config_write_into_file_no_flush, STAT_ERROR,
            "1 if the recording streamed to a file and never asked quiet writers for their events, "
            "which may be late or lost.",
            .from_trace = true, .advice = "Set flush_period_ms together with write_into_file.");
DEFINE_STAT(traced_clone_started_timestamp_ns, STAT_INFO,
            "When the snapshot that is this trace was begun.", .from_trace = true);
DEFINE_STAT(traced_clone_trigger_timestamp_ns, STAT_INFO, "When that snapshot was triggered.",
            .from_trace = true);
DEFINE_STAT(traced_buf_clone_done_timestamp_ns, STAT_INFO,
            "When the buffer had been copied for the snapshot.", .from_trace = true,
            .indexed = true);
DEFINE_STAT(concurrent_session_event_unknown_state, STAT_ERROR,
            "Reports on another recording, in a state that is not known.");

static const struct track_kind session_kind = {
    "concurrent_tracing_sessions", TRACK_OF_STATES, {{"session_id"}}};
static const struct track_kind trigger_kind = {"triggers", .name = "Trace Triggers"};

/* The trace's trigger is the first of the highest rank. */
enum trigger_rank {
    NO_TRIGGER,
    PLAIN_TRIGGER,
    SNAPSHOT_TRIGGER
};

static const struct component trigger_rank_component = {sizeof(enum trigger_rank)};

static void read_uuid(const struct packet *packet, const Probe__TraceUuid *uuid) {
    file_facts_set_uuid(packet->machine, uuid->high, uuid->low);
}

DEFINE_MESSAGE_HANDLER(trace_uuid, PACKET_TRACE_UUID, read, probe__trace_uuid, read_uuid);

static void set_attributes(struct machine *machine, struct bytes message) {
    Probe__AttributeList *list =
        message_unpack(machine, &probe__attribute_list__descriptor, message);
    for (size_t i = 0; list && i < list->n_items; i++) {
        const Probe__Attribute *attribute = list->items[i];
        struct value value = attribute->has_number ? value_int(attribute->number)
                                                   : value_text(bytes_of(attribute->text));
        string_id name = trace_intern_printf(machine->trace, "trace_attribute.%s",
                                             attribute->id ? attribute->id : "");
        if (value.type != VALUE_NULL)
            metadata_set(machine, METADATA_OF_BOTH, trace_text(machine->trace, name), value);
    }
    message_free(list);
}

/* What Perfetto's UI was showing when it saved the trace. */
static void read_ui_state(const struct packet *packet) {
    struct buffer text = {0};
    base64_append(&text, packet->payload);
    metadata_set(packet->machine, METADATA_OF_TRACE, BYTES("ui_state"),
                 value_text(buffer_bytes(&text)));
    buffer_free(&text);
}

DEFINE_PACKET_HANDLER(ui_state, .field = PACKET_UI_STATE, .read = read_ui_state);

static void read_attributes(const struct packet *packet) {
    set_attributes(packet->machine, packet->payload);
}

DEFINE_PACKET_HANDLER(trace_attributes, .field = PACKET_TRACE_ATTRIBUTES, .read = read_attributes);

static void count_discarding_buffers(const struct packet *packet) {
    int64_t index = 0;
    WIRE_FOR_EACH (buffer, packet->payload) {
        if (buffer.number == CONFIG_BUFFERS &&
            wire_find(buffer.bytes, BUFFER_FILL_POLICY).value == BUFFER_DISCARD)
            stats_set(packet->machine, &stat_config_write_into_file_discard, index, 1);
        index += buffer.number == CONFIG_BUFFERS;
    }
}

/* "Perfetto v49.0-33a4fd078 (...)" gives 49; anything else 0. */
static int64_t service_version(struct machine *machine) {
    struct value version =
        metadata_get(machine, METADATA_OF_MACHINE, BYTES("tracing_service_version"));
    int64_t major;
    return version.type == VALUE_TEXT && bytes_take_prefix(&version.bytes, "Perfetto v") &&
                   bytes_to_int(bytes_take_until(&version.bytes, '.'), &major)
               ? major
               : 0;
}

/* The service's version comes after its settings in the file, so this waits for the sorter. */
static void parse_unflushed_config(const struct packet *packet) {
    enum {
        FIRST_TO_FLUSH_UNASKED = 54
    };
    if (service_version(packet->machine) < FIRST_TO_FLUSH_UNASKED)
        stats_set(packet->machine, &stat_config_write_into_file_no_flush, NULL_INT, 1);
}

static void read_config(const struct packet *packet) {
    struct machine *machine = packet->machine;
    struct wire_field fields[CONFIG_FIELD_LIMIT];
    wire_index(packet->payload, fields, CONFIG_FIELD_LIMIT);
    /* The service may change the id that was asked for, and then says so in a packet of its own. */
    if (metadata_get(machine, METADATA_OF_TRACE, BYTES("trace_uuid")).type == VALUE_NULL)
        file_facts_set_uuid(machine, fields[CONFIG_TRACE_UUID_MSB].value,
                            fields[CONFIG_TRACE_UUID_LSB].value);
    if (fields[CONFIG_UNIQUE_SESSION_NAME].number)
        metadata_set(machine, METADATA_OF_TRACE, BYTES("unique_session_name"),
                     value_text(fields[CONFIG_UNIQUE_SESSION_NAME].bytes));
    struct wire_field subscription =
        wire_find(fields[CONFIG_STATSD_METADATA].bytes, STATSD_TRIGGERING_SUBSCRIPTION_ID);
    if (subscription.number)
        metadata_set(machine, METADATA_OF_TRACE, BYTES("statsd_triggering_subscription_id"),
                     value_int(wire_int64(subscription)));
    if (fields[CONFIG_WRITE_INTO_FILE].value)
        count_discarding_buffers(packet);
    if (fields[CONFIG_WRITE_INTO_FILE].value && !fields[CONFIG_FLUSH_PERIOD_MS].value)
        packet_enqueue(packet, packet->ts, BYTES(""));
    set_attributes(machine, fields[CONFIG_TRACE_ATTRIBUTES].bytes);

    struct buffer text = {0};
    text_format_append(&text, descriptor_find(BYTES(CONFIG_FULL_NAME)), packet->payload);
    metadata_set(machine, METADATA_OF_TRACE, BYTES("trace_config_pbtxt"),
                 value_text(buffer_bytes(&text)));
    buffer_free(&text);
}

DEFINE_PACKET_HANDLER(trace_config, .field = PACKET_TRACE_CONFIG, .read = read_config,
                      .parse = parse_unflushed_config);

static void list_slow_sources(struct machine *machine, struct bytes sources) {
    WIRE_FOR_EACH (source, sources) {
        struct bytes producer = wire_find(source.bytes, SLOW_SOURCE_PRODUCER_NAME).bytes;
        struct bytes name = wire_find(source.bytes, SLOW_SOURCE_DATA_SOURCE_NAME).bytes;
        string_id text = trace_intern_printf(machine->trace, "%.*s %.*s", BYTES_FORMAT(producer),
                                             BYTES_FORMAT(name));
        metadata_append(machine, METADATA_OF_BOTH, BYTES("slow_start_data_source"),
                        value_text(trace_text(machine->trace, text)));
    }
}

static void read_service_event(const struct packet *packet) {
    struct machine *machine = packet->machine;
    struct value now = value_int(packet->ts);
    WIRE_FOR_EACH (event, packet->payload) {
        if (event.number == MILESTONE_TRACING_STARTED && event.value)
            metadata_set(machine, METADATA_OF_BOTH, BYTES("tracing_started_ns"), now);
        else if (event.number == MILESTONE_TRACING_DISABLED && event.value)
            metadata_set(machine, METADATA_OF_BOTH, BYTES("tracing_disabled_ns"), now);
        else if (event.number == MILESTONE_ALL_DATA_SOURCES_STARTED && event.value)
            metadata_set(machine, METADATA_OF_BOTH, BYTES("all_data_source_started_ns"), now);
        else if (event.number == MILESTONE_ALL_DATA_SOURCES_FLUSHED && event.value)
            metadata_append(machine, METADATA_OF_BOTH, BYTES("all_data_source_flushed_ns"), now);
        else if (event.number == MILESTONE_SLOW_STARTING_DATA_SOURCES)
            list_slow_sources(machine, event.bytes);
        else if (event.number == MILESTONE_CLONE_STARTED)
            stats_set(machine, &stat_traced_clone_started_timestamp_ns, NULL_INT, packet->ts);
        else if (event.number == MILESTONE_BUFFER_CLONED)
            stats_set(machine, &stat_traced_buf_clone_done_timestamp_ns, wire_uint32(event),
                      packet->ts);
    }
}

DEFINE_PACKET_HANDLER(service_event, .field = PACKET_SERVICE_EVENT, .read = read_service_event);

static row_id add_trigger(const struct packet *packet, struct bytes name,
                          const struct field_arg *list, string_id real_name) {
    struct args args = {0};
    field_args_add(packet->trace, &args, list, packet->payload);
    if (real_name)
        args_add_string(&args, trace_intern_text(packet->trace, "chrome_trigger.name"), real_name);
    struct slice_event trigger = {packet->ts,
                                  track_get(packet->machine, &(struct track_spec){&trigger_kind}),
                                  .name = trace_intern(packet->trace, name), .args = &args};
    row_id slice = slice_complete(packet->importer, &trigger, 0);
    args_free(&args);
    return slice;
}

static void parse_ranked_trigger(const struct packet *packet, enum trigger_rank rank) {
    static const struct field_arg trigger_args[] = {
        {TRIGGER_PRODUCER_NAME, "producer_name", ARG_STRING, .optional = true},
        {TRIGGER_TRUSTED_PRODUCER_UID, "trusted_producer_uid", .optional = true},
        {0}};
    struct bytes name = wire_find(packet->payload, TRIGGER_TRIGGER_NAME).bytes;
    add_trigger(packet, name, trigger_args, NULL_STRING);
    enum trigger_rank *highest = source_component(packet->machine, &trigger_rank_component);
    if (!highest || rank <= *highest)
        return;
    *highest = rank;
    metadata_set(packet->machine, METADATA_OF_TRACE, BYTES("trace_trigger"), value_text(name));
    if (rank == SNAPSHOT_TRIGGER)
        stats_set(packet->machine, &stat_traced_clone_trigger_timestamp_ns, NULL_INT, packet->ts);
}

static void parse_trigger(const struct packet *packet) {
    parse_ranked_trigger(packet, PLAIN_TRIGGER);
}

static void parse_clone_trigger(const struct packet *packet) {
    parse_ranked_trigger(packet, SNAPSHOT_TRIGGER);
}

static void parse_chrome_trigger(const struct packet *packet) {
    static const struct field_arg trigger_args[] = {
        {CHROME_TRIGGER_TRIGGER_NAME_HASH, "chrome_trigger.name_hash", ARG_UINT},
        {CHROME_TRIGGER_TRIGGER_NAME, "chrome_trigger.name", ARG_STRING, .optional = true},
        {0}};
    struct bytes name = wire_find(packet->payload, CHROME_TRIGGER_TRIGGER_NAME).bytes;
    uint32_t hash = wire_uint32(wire_find(packet->payload, CHROME_TRIGGER_TRIGGER_NAME_HASH));
    row_id slice = add_trigger(packet, name.data ? name : BYTES("chrome_trigger"), trigger_args,
                               translation_of(packet->importer, TRANSLATE_TRIGGER, hash));
    struct wire_field flow = wire_find(packet->payload, CHROME_TRIGGER_FLOW_ID);
    if (slice != NO_ROW && flow.number && flow_is_active(packet->importer, flow.value))
        flow_end(packet->importer, slice, flow.value, true);
    metadata_append(packet->machine, METADATA_OF_TRACE, BYTES("cr-triggered_rule_name_hash"),
                    value_int(hash));
}

DEFINE_PACKET_HANDLER(trigger, .field = PACKET_TRIGGER, .parse = parse_trigger);
DEFINE_PACKET_HANDLER(clone_trigger, .field = PACKET_CLONE_SNAPSHOT_TRIGGER,
                      .parse = parse_clone_trigger);
DEFINE_PACKET_HANDLER(chrome_trigger, .field = PACKET_CHROME_TRIGGER,
                      .parse = parse_chrome_trigger);

static void parse_other_session(const struct packet *packet, const Probe__OtherSession *session) {
    static const char *const stages[] = {NULL,
                                         "DISABLED",
                                         "CONFIGURED",
                                         "STARTED",
                                         "DISABLING_WAITING_STOP_ACKS",
                                         "CLONED_READ_ONLY"};
    struct trace *trace = packet->trace;
    const char *stage = NAME_OR(stages, session->stage, NULL);
    if (!stage) {
        stats_count(packet->machine, &stat_concurrent_session_event_unknown_state);
        return;
    }
    const char *suffix = session->stage == PROBE__SESSION_STAGE__CLONED ? " (clone)" : "";
    string_id name = session->label && *session->label
                         ? trace_intern_printf(trace, "%s%s", session->label, suffix)
                         : trace_intern_printf(trace, "Session %" PRId64 "%s", session->id, suffix);
    row_id track =
        track_get(packet->machine, &(struct track_spec){&session_kind, {session->id}, name});
    struct args args = {0};
    args_add_int(&args, trace_intern_text(trace, "consumer_uid"), session->owner);
    args_add_int(&args, trace_intern_text(trace, "num_data_sources"), session->source_count);
    state_enter(packet->importer,
                &(struct slice_event){packet->ts, track, .name = trace_intern_text(trace, stage),
                                      .args = &args});
    if (session->stage == PROBE__SESSION_STAGE__DISABLED)
        state_enter(packet->importer, &(struct slice_event){packet->ts, track});
    args_free(&args);
}

DEFINE_MESSAGE_HANDLER(other_session, PACKET_CONCURRENT_SESSION_EVENT, parse, probe__other_session,
                       parse_other_session);
