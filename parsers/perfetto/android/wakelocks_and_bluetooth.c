/* Android's lesser sources of slices: the wakelocks of apps, and Bluetooth traffic. */
#include "parsers/perfetto/packets/field_args.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_lanes.h"
#include "protos/perfetto/android/power.pb.h"
#include "protos/perfetto/android/radios.pb.h"
#include "protos/perfetto/packet.pb.h"

DEFINE_STAT(app_wakelock_unknown_id, STAT_ERROR,
            "Changes to an app's wakelock that the trace never describes.");

static const struct track_kind wakelock_kind = {"app_wakelock_events",
                                                .name = "app_wakelock_events"};
static const struct track_kind bluetooth_kind = {"bluetooth_trace_event",
                                                 .name = "BluetoothTraceEvent"};

static void destroy_cookies(void *cookies) {
    key_map_free(cookies);
}

static const struct component cookies_component = {sizeof(struct key_map),
                                                   .destroy = destroy_cookies};

struct wakelock_change {
    struct bytes wakelock; /* interned, so it outlasts the sorter */
    uint64_t acquired;
};

static void read_wakelocks(const struct packet *packet) {
    struct wire_numbers ids = {packet->payload, APP_WAKELOCKS_INTERN_ID};
    struct wire_numbers changes = {packet->payload, APP_WAKELOCKS_ENCODED_TS};
    /* A change is its distance from the packet's time, then one bit that says which way it went. */
    for (uint64_t id, code; wire_next_number(&ids, &id) && wire_next_number(&changes, &code);) {
        const struct interned *wakelock =
            sequence_interned(packet->state, INTERNED_APP_WAKELOCK_INFO, id);
        if (!wakelock) {
            stats_count(packet->machine, &stat_app_wakelock_unknown_id);
            continue;
        }
        struct wakelock_change change = {wakelock->message, code & 1};
        packet_enqueue(packet, saturating_add(packet->ts, (int64_t)(code >> 1)),
                       BYTES_OF_STRUCT(change));
    }
}

static void parse_wakelock_change(const struct packet *packet) {
    static const struct field_arg wakelock_args[] = {
        {APP_WAKELOCK_FLAGS, "flags"},
        {APP_WAKELOCK_OWNER_PID, "owner_pid", .optional = true},
        {APP_WAKELOCK_OWNER_UID, "owner_uid", .optional = true},
        {APP_WAKELOCK_WORK_UID, "work_uid", .optional = true},
        {0}};
    struct wakelock_change change;
    memcpy(&change, packet->payload.data, sizeof change);
    struct args args = {0};
    field_args_add(packet->trace, &args, wakelock_args, change.wakelock);
    string_id tag = trace_intern(packet->trace, wire_find(change.wakelock, APP_WAKELOCK_TAG).bytes);
    /* Ids start afresh with the writer's state, so a wakelock is known by its contents. */
    struct key_map *cookies = source_component(packet->machine, &cookies_component);
    int64_t cookie =
        cookies
            ? (int64_t)((uint64_t)key_map_number(cookies, buffer_bytes(&args.packed)) << 32 | tag)
            : 0;
    struct track_spec spec = {&wakelock_kind};
    if (change.acquired)
        slice_begin(packet->importer,
                    &(struct slice_event){packet->ts,
                                          lane_begin(packet->machine, &spec, cookie, true),
                                          .name = tag, .args = &args});
    else
        slice_end(packet->importer,
                  &(struct slice_event){packet->ts, lane_end(packet->machine, &spec, cookie)});
    args_free(&args);
}

DEFINE_PACKET_HANDLER(app_wakelocks, .field = PACKET_APP_WAKELOCK_BUNDLE, .read = read_wakelocks,
                      .parse = parse_wakelock_change);

static void parse_bluetooth(const struct packet *packet) {
    static const char *const types[] = {"UNKNOWN",    "HCI_CMD",    "HCI_EVT",
                                        "HCI_ACL_RX", "HCI_ACL_TX", "HCI_SCO_RX",
                                        "HCI_SCO_TX", "HCI_ISO_RX", "HCI_ISO_TX"};
    static const struct field_arg bluetooth_args[] = {
        {BLUETOOTH_PACKET_TYPE, "TracePacketType", ARG_STRING, .optional = true,
         FIELD_NAMES(types)},
        {BLUETOOTH_COUNT, "Count", ARG_UINT, .optional = true},
        {BLUETOOTH_LENGTH, "Length", ARG_UINT, .optional = true},
        {BLUETOOTH_OP_CODE, "Op Code", ARG_UINT, .optional = true},
        {BLUETOOTH_EVENT_CODE, "Event Code", ARG_UINT, .optional = true},
        {BLUETOOTH_SUBEVENT_CODE, "Subevent Code", ARG_UINT, .optional = true},
        {BLUETOOTH_CONNECTION_HANDLE, "Handle", ARG_UINT, .optional = true},
        {0},
    };
    struct args args = {0};
    field_args_add(packet->trace, &args, bluetooth_args, packet->payload);
    struct slice_event slice = {
        packet->ts, track_get(packet->machine, &(struct track_spec){&bluetooth_kind}),
        .name = trace_intern_text(packet->trace, bluetooth_kind.name), .args = &args};
    slice_complete(packet->importer, &slice,
                   wire_uint32(wire_find(packet->payload, BLUETOOTH_DURATION)));
    args_free(&args);
}

DEFINE_PACKET_HANDLER(bluetooth, .field = PACKET_BLUETOOTH_TRACE_EVENT, .parse = parse_bluetooth);
