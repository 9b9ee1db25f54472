/* The packets that Android's network interfaces send and receive. Each, or each batch, is a slice
 * named for the app that owns the socket, and a row of _android_network_packets. */
#include <inttypes.h>

#include "parsers/perfetto/android/device_lists.h"
#include "parsers/perfetto/packets/field_args.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_lanes.h"
#include "protos/perfetto/android/radios.pb.h"
#include "protos/perfetto/packet.pb.h"
#include "store/schema/system.h"

DEFINE_STAT(network_trace_intern_errors, STAT_INFO,
            "Batches of network packets whose socket the trace never describes.");

static const struct track_kind packets_kind = {
    "network_packets", .dimensions = {{"net_interface", true}, {"net_direction", true}},
    .name = "{net_interface} {net_direction}"};

/* What packets of one socket share. It is decoded once, and waits in the sorter with each. */
struct traffic {
    int64_t length, count, dur;
    int64_t local_port, remote_port, icmp_type, icmp_code, tcp_flags; /* or NULL_INT */
    uint32_t uid, tag;
    string_id interface, direction, transport, tag_text, tcp_flags_text;
};

static string_id name_transport(struct trace *trace, uint32_t protocol) {
    static const char *const names[] = {
        [1] = "IPPROTO_ICMP", [6] = "IPPROTO_TCP", [17] = "IPPROTO_UDP", [58] = "IPPROTO_ICMPV6"};
    const char *name = NAME_OR(names, protocol, NULL);
    return name ? trace_intern_text(trace, name)
                : trace_intern_printf(trace, "IPPROTO (%" PRIu32 ")", protocol);
}

static string_id name_tcp_flags(struct trace *trace, struct wire_field flags) {
    char letters[] = "fsrpauec";
    for (size_t bit = 0; letters[bit]; bit++)
        if (!(flags.value >> bit & 1))
            letters[bit] = '.';
    return flags.number ? trace_intern_text(trace, letters) : NULL_STRING;
}

/* Fills a zeroed `traffic`, as for one packet. */
static void decode_event(struct trace *trace, struct bytes event, struct traffic *traffic) {
    static const char *const directions[] = {NULL, "Received", "Transmitted"};
    struct wire_field fields[TRAFFIC_FIELD_LIMIT];
    wire_index(event, fields, TRAFFIC_FIELD_LIMIT);
    traffic->length = wire_uint32(fields[TRAFFIC_LENGTH]);
    traffic->count = 1;
    traffic->local_port = wire_optional(fields[TRAFFIC_LOCAL_PORT]);
    traffic->remote_port = wire_optional(fields[TRAFFIC_REMOTE_PORT]);
    traffic->icmp_type = wire_optional(fields[TRAFFIC_ICMP_TYPE]);
    traffic->icmp_code = wire_optional(fields[TRAFFIC_ICMP_CODE]);
    traffic->tcp_flags = wire_optional(fields[TRAFFIC_TCP_FLAGS]);
    traffic->uid = wire_uint32(fields[TRAFFIC_UID]);
    traffic->tag = wire_uint32(fields[TRAFFIC_TAG]);
    traffic->interface = trace_intern(trace, fields[TRAFFIC_NETWORK_INTERFACE].bytes);
    traffic->direction = trace_intern_text(
        trace, NAME_OR(directions, fields[TRAFFIC_DIRECTION].value, "DIR_UNKNOWN"));
    traffic->transport = name_transport(trace, wire_uint32(fields[TRAFFIC_IP_PROTO]));
    traffic->tag_text = trace_intern_printf(trace, "0x%" PRIx32, traffic->tag);
    traffic->tcp_flags_text = name_tcp_flags(trace, fields[TRAFFIC_TCP_FLAGS]);
}

static void read_event(const struct packet *packet) {
    struct traffic traffic = {0};
    decode_event(packet->trace, packet->payload, &traffic);
    packet_enqueue(packet, packet->ts, BYTES_OF_STRUCT(traffic));
}

/* A bundle has either totals, or the time and length of each packet. */
static void read_bundle(const struct packet *packet) {
    struct wire_field fields[BATCH_FIELD_LIMIT];
    wire_index(packet->payload, fields, BATCH_FIELD_LIMIT);
    struct bytes socket = fields[BATCH_CTX].bytes;
    if (fields[BATCH_IID].number) {
        const struct interned *known =
            sequence_interned(packet->state, INTERNED_PACKET_CONTEXT, fields[BATCH_IID].value);
        if (known)
            socket = wire_find(known->message, SOCKET_CTX).bytes;
        else
            stats_count(packet->machine, &stat_network_trace_intern_errors);
    }
    struct traffic traffic = {0};
    decode_event(packet->trace, socket, &traffic);
    if (fields[BATCH_TOTAL_LENGTH].number) {
        traffic.length = wire_int64(fields[BATCH_TOTAL_LENGTH]);
        traffic.count = wire_uint32(fields[BATCH_TOTAL_PACKETS]);
        traffic.dur = wire_int64(fields[BATCH_TOTAL_DURATION]);
        packet_enqueue(packet, packet->ts, BYTES_OF_STRUCT(traffic));
        return;
    }
    struct wire_numbers offsets = {packet->payload, BATCH_PACKET_TIMESTAMPS};
    struct wire_numbers lengths = {packet->payload, BATCH_PACKET_LENGTHS};
    for (uint64_t offset, length;
         wire_next_number(&offsets, &offset) && wire_next_number(&lengths, &length);) {
        traffic.length = (uint32_t)length;
        packet_enqueue(packet, saturating_add(packet->ts, (int64_t)offset),
                       BYTES_OF_STRUCT(traffic));
    }
}

/* Each fact is both a column of the table and, if it has a key, an arg of the slice. */
static void describe_traffic(struct trace *trace, const struct traffic *traffic, row_id row,
                             struct args *args) {
    struct _android_network_packets_table *table = _android_network_packets_table(trace);
    const struct {
        struct column *column;
        string_id value;
        const char *key;
    } texts[] = {
        {&table->iface, traffic->interface},
        {&table->direction, traffic->direction},
        {&table->packet_transport, traffic->transport, "packet_transport"},
        {&table->socket_tag_str, traffic->tag_text, "socket_tag"},
        {&table->packet_tcp_flags_str, traffic->tcp_flags_text, "packet_tcp_flags"},
    };
    const struct {
        struct column *column;
        int64_t value;
        const char *key;
    } numbers[] = {
        {&table->socket_tag, traffic->tag},
        {&table->packet_tcp_flags, traffic->tcp_flags},
        {&table->socket_uid, traffic->uid, "socket_uid"},
        {&table->local_port, traffic->local_port, "local_port"},
        {&table->remote_port, traffic->remote_port, "remote_port"},
        {&table->packet_icmp_type, traffic->icmp_type, "packet_icmp_type"},
        {&table->packet_icmp_code, traffic->icmp_code, "packet_icmp_code"},
        {&table->packet_length, traffic->length, "packet_length"},
        {&table->packet_count, traffic->count, "packet_count"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(texts); i++) {
        column_set_string(texts[i].column, row, texts[i].value);
        if (texts[i].key && texts[i].value)
            args_add_string(args, trace_intern_text(trace, texts[i].key), texts[i].value);
    }
    for (size_t i = 0; i < ARRAY_COUNT(numbers); i++) {
        column_set_int(numbers[i].column, row, numbers[i].value);
        if (numbers[i].key && numbers[i].value != NULL_INT)
            args_add_int(args, trace_intern_text(trace, numbers[i].key), numbers[i].value);
    }
}

static void parse_traffic(const struct packet *packet) {
    struct traffic traffic;
    memcpy(&traffic, packet->payload.data, sizeof traffic);
    struct _android_network_packets_table *table = _android_network_packets_table(packet->trace);
    row_id row = table_add_row(&table->base);
    struct args args = {0};
    describe_traffic(packet->trace, &traffic, row, &args);
    string_id app =
        traffic.uid ? android_package_of_uid(packet->machine, traffic.uid) : NULL_STRING;
    struct track_spec spec = {&packets_kind, {traffic.interface, traffic.direction}};
    struct slice_event slice = {
        packet->ts, lane_for_span(packet->machine, &spec, packet->ts, traffic.dur),
        .name = app ? app : trace_intern_printf(packet->trace, "uid=%" PRIu32, traffic.uid),
        .args = &args};
    column_set_row(&table->id, row, slice_complete(packet->importer, &slice, traffic.dur));
    args_free(&args);
}

DEFINE_PACKET_HANDLER(network_event, .field = PACKET_NETWORK_PACKET, .read = read_event,
                      .parse = parse_traffic);
DEFINE_PACKET_HANDLER(network_bundle, .field = PACKET_NETWORK_PACKET_BUNDLE, .read = read_bundle,
                      .parse = parse_traffic);
