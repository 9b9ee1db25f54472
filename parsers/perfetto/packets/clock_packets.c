/* Packets that relate clocks: snapshots on one machine, and exchanges between two. */
#include "parsers/perfetto/packets/sequence.h"
#include "protos/perfetto/clocks.pb.h"
#include "protos/perfetto/packet.pb.h"

enum {
    SYSTEM_CLOCK_LIMIT = 64
};

/* Exchanges come in pairs, a request and its follow-up. Ones this far apart are not a pair. */
#define EXCHANGE_PAIR_LIMIT_NS 30000000000

typedef VEC(struct clock_reading) reading_list;

static reading_list decode_readings(struct bytes snapshot, uint32_t sequence_id) {
    reading_list readings = {0};
    WIRE_FOR_EACH (clock, snapshot) {
        if (clock.number != CLOCK_SNAPSHOT_CLOCKS)
            continue;
        struct wire_field fields[CLOCK_READING_FIELD_LIMIT];
        wire_index(clock.bytes, fields, CLOCK_READING_FIELD_LIMIT);
        uint32_t id = wire_uint32(fields[CLOCK_READING_CLOCK_ID]);
        VEC_PUSH(&readings,
                 (struct clock_reading){{id, clock_is_per_sequence(id) ? sequence_id : 0},
                                        wire_int64(fields[CLOCK_READING_TIMESTAMP]),
                                        wire_int64(fields[CLOCK_READING_UNIT_MULTIPLIER_NS]),
                                        fields[CLOCK_READING_IS_INCREMENTAL].value != 0});
    }
    return readings;
}

static bool has_clock(reading_list *readings, uint32_t id) {
    VEC_FOR_EACH (readings, reading)
        if (reading->clock.id == id)
            return true;
    return false;
}

static void read_snapshot(const struct packet *packet) {
    reading_list readings = decode_readings(packet->payload, packet->sequence_id);
    uint32_t primary = wire_uint32(wire_find(packet->payload, CLOCK_SNAPSHOT_PRIMARY_TRACE_CLOCK));
    if (!primary && has_clock(&readings, CLOCK_ID_BOOTTIME) &&
        !has_clock(&readings, CLOCK_ID_TRACE_FILE))
        primary = CLOCK_ID_BOOTTIME;
    if (primary && !clock_is_per_sequence(primary)) {
        packet->state->sequence->group->default_clock_id = primary;
        clock_set_trace_clock(packet->machine, primary);
    }
    clock_add_snapshot(packet->machine, readings.items, readings.count);
    VEC_FREE(&readings);
}

DEFINE_PACKET_HANDLER(clock_snapshot, .field = PACKET_CLOCK_SNAPSHOT, .read = read_snapshot);

/* What each system clock read on the two machines; 0 where it was not read. */
struct exchange {
    int64_t client[SYSTEM_CLOCK_LIMIT], host[SYSTEM_CLOCK_LIMIT];
};

struct clock_estimate {
    int64_t offset_sum, offset_count;
    int64_t latest_on_host;
};

static void spread_readings(reading_list *readings, int64_t *by_id) {
    VEC_FOR_EACH (readings, reading)
        if (reading->clock.id < SYSTEM_CLOCK_LIMIT)
            by_id[reading->clock.id] = reading->value;
}

static struct exchange read_exchange(struct machine *machine, struct bytes message) {
    struct exchange exchange = {0};
    reading_list client =
        decode_readings(wire_find(message, CLOCK_EXCHANGE_CLIENT_CLOCKS).bytes, 0);
    reading_list host = decode_readings(wire_find(message, CLOCK_EXCHANGE_HOST_CLOCKS).bytes, 0);
    spread_readings(&client, exchange.client);
    spread_readings(&host, exchange.host);
    clock_add_snapshot(machine, client.items, client.count);
    VEC_FREE(&client);
    VEC_FREE(&host);
    return exchange;
}

/* The readings alternate client, host, client, host. With equal delays each way, each of the two
 * in the middle was taken halfway between its neighbours. */
static void estimate_offset(const struct exchange *first, const struct exchange *second, size_t id,
                            struct clock_estimate *estimate) {
    if (!first->client[id] || !first->host[id] || !second->client[id] || !second->host[id])
        return;
    int64_t client_middle = saturating_add(first->client[id], second->client[id]) / 2;
    int64_t host_middle = saturating_add(first->host[id], second->host[id]) / 2;
    int64_t both = saturating_add(saturating_sub(client_middle, first->host[id]),
                                  saturating_sub(second->client[id], host_middle));
    estimate->offset_sum = saturating_add(estimate->offset_sum, both);
    estimate->offset_count += 2;
}

static void read_remote_sync(const struct packet *packet) {
    struct clock_estimate estimates[SYSTEM_CLOCK_LIMIT] = {0};
    struct exchange previous = {0};
    WIRE_FOR_EACH (field, packet->payload) {
        if (field.number != CLOCK_SYNC_SYNCED_CLOCKS)
            continue;
        struct exchange exchange = read_exchange(packet->machine, field.bytes);
        int64_t apart =
            saturating_sub(exchange.client[CLOCK_ID_BOOTTIME], previous.client[CLOCK_ID_BOOTTIME]);
        for (size_t id = 0; id < SYSTEM_CLOCK_LIMIT; id++) {
            if (apart >= 0 && apart < EXCHANGE_PAIR_LIMIT_NS)
                estimate_offset(&previous, &exchange, id, &estimates[id]);
            if (exchange.host[id])
                estimates[id].latest_on_host = exchange.host[id];
        }
        previous = exchange;
    }
    for (uint32_t id = 0; id < SYSTEM_CLOCK_LIMIT; id++) {
        const struct clock_estimate *estimate = &estimates[id];
        if (!estimate->offset_count)
            continue;
        int64_t offset = estimate->offset_sum / estimate->offset_count;
        clock_link_to_host(packet->machine, id, saturating_add(estimate->latest_on_host, offset),
                           estimate->latest_on_host);
    }
}

DEFINE_PACKET_HANDLER(remote_clock_sync, .field = PACKET_REMOTE_CLOCK_SYNC,
                      .read = read_remote_sync);
