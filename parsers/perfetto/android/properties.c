/* Android's debug.tracing.* system properties, and the display's state when recording began. They
 * give first values to counters that atrace markers go on to change. */
#include "parsers/load/metadata.h"
#include "parsers/perfetto/packets/message.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/system_tracks.h"
#include "protos/perfetto/android/frames.pb.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/unpacked/android.pb-c.h"

static const struct track_kind property_kind = {
    "sysprop_counter", TRACK_OF_COUNTERS, {{"sysprop_name", true}}};

/* The name of the counter for a property that has a track of its own, or NULL. */
static const char *counter_name(struct bytes property) {
    static const struct {
        const char *property, *counter;
    } names[] = {
        {"mcc", "mcc"},
        {"mnc", "mnc"},
        {"desktop_mode_visible_tasks", "desktop_mode_visible_tasks"},
        {"battery_status", "BatteryStatus"},
        {"plug_type", "PlugType"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (bytes_is(property, names[i].property))
            return names[i].counter;
    return NULL;
}

static void parse_property(const struct packet *packet, const Probe__Property *property) {
    struct machine *machine = packet->machine;
    struct trace *trace = packet->trace;
    struct bytes name = bytes_of(property->key);
    if (!bytes_take_prefix(&name, "debug.tracing."))
        return;
    if (bytes_is(name, "device_state")) {
        struct slice_event change = {packet->ts,
                                     track_get(machine, &(struct track_spec){&device_state_kind}),
                                     .name = trace_intern(trace, bytes_of(property->text))};
        slice_complete(packet->importer, &change, 0);
        return;
    }
    int64_t value;
    if (!bytes_to_int(bytes_of(property->text), &value))
        return;
    struct track_spec spec = {0};
    if (bytes_is(name, "profile_boot_classpath"))
        metadata_set(machine, METADATA_OF_TRACE, BYTES("android_profile_boot_classpath"),
                     value_int(value));
    else if (bytes_is(name, "profile_system_server"))
        metadata_set(machine, METADATA_OF_TRACE, BYTES("android_profile_system_server"),
                     value_int(value));
    else if (bytes_is(name, "screen_state"))
        spec.kind = &screen_state_kind;
    else if (bytes_starts_with(name, "battery_stats."))
        spec = (struct track_spec){&battery_stats_kind, {trace_intern(trace, name)}};
    else if (counter_name(name))
        spec = (struct track_spec){&property_kind,
                                   {trace_intern_text(trace, property->key)},
                                   trace_intern_text(trace, counter_name(name))};
    if (spec.kind)
        counter_record(machine, packet->ts, &spec, (double)value);
}

static void parse_properties(const struct packet *packet, const Probe__PropertyList *list) {
    for (size_t i = 0; i < list->n_items; i++)
        parse_property(packet, list->items[i]);
}

DEFINE_MESSAGE_HANDLER(android_system_property, PACKET_ANDROID_SYSTEM_PROPERTY, parse,
                       probe__property_list, parse_properties);

static void parse_display_state(const struct packet *packet) {
    counter_record(packet->machine, packet->ts, &(struct track_spec){&screen_state_kind},
                   wire_int32(wire_find(packet->payload, DISPLAY_DISPLAY_STATE)));
}

DEFINE_PACKET_HANDLER(initial_display_state, .field = PACKET_INITIAL_DISPLAY_STATE,
                      .parse = parse_display_state);
