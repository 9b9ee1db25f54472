/* Batteries, and the energy that Android's power HAL measures or estimates. */
#include <math.h>

#include "base/units.h"
#include "parsers/perfetto/packets/field_args.h"
#include "parsers/perfetto/packets/message.h"
#include "parsers/trackers/system_tracks.h"
#include "protos/perfetto/android/power.pb.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/unpacked/power.pb-c.h"
#include "protos/perfetto/unpacked/power.pb.h"

enum {
    MICROS = 1000000,
    PICOWATTS_PER_MW = 1000000000
};

DEFINE_STAT(power_rail_empty_packet, STAT_ERROR, "Packets of power rails that held no reading.");
DEFINE_STAT(
    power_rail_unknown_index, STAT_ERROR,
    "Readings of a power rail that the trace never describes.", .from_trace = true,
    .advice =
        "Give android.power a buffer of its own, so that its first packet is not overwritten.");
DEFINE_STAT(energy_descriptor_invalid, STAT_ERROR,
            "Descriptions of energy consumers or power states that had no id.");
DEFINE_STAT(energy_breakdown_missing_values, STAT_ERROR,
            "Energy estimates with no value, or for a consumer that is never described.");
DEFINE_STAT(energy_uid_breakdown_missing_values, STAT_ERROR,
            "Shares of an energy estimate with no uid or no value.");
DEFINE_STAT(entity_state_residency_invalid, STAT_ERROR,
            "Packets of power states that held no reading.");
DEFINE_STAT(entity_state_residency_lookup_failed, STAT_ERROR,
            "Readings of a power state that the trace never describes.");

static const struct track_kind rail_kind = {
    "power_rails", TRACK_OF_COUNTERS, {{"name", true}, {"session_uuid"}}, "power.{name}_uws"};
static const struct track_kind consumer_kind = {
    "android_energy_estimation_breakdown", TRACK_OF_COUNTERS, {{"energy_consumer_id"}}};
static const struct track_kind consumer_uid_kind = {"android_energy_estimation_breakdown_per_uid",
                                                    TRACK_OF_COUNTERS,
                                                    {{"energy_consumer_id"}, {"uid"}}};
static const struct track_kind residency_kind = {"entity_state",
                                                 TRACK_OF_COUNTERS,
                                                 {{"entity_name", true}, {"state_name", true}},
                                                 "Entity residency: {entity_name} is {state_name}"};

/* Descriptions are taken in while the file is read, so that they serve readings of any time. */
struct power {
    struct key_map rails;  /* from a session and an index to a track */
    struct map consumers;  /* from an id to a Probe__Consumer */
    struct key_map states; /* from an entity and a state to a struct track_spec, in the arena */
    struct args args;
};

static void destroy(void *state) {
    struct power *power = state;
    MAP_FOR_EACH (&power->consumers, entry)
        message_free(entry->pointer);
    key_map_free(&power->rails);
    map_free(&power->consumers);
    key_map_free(&power->states);
    args_free(&power->args);
}

static const struct component component = {sizeof(struct power), .destroy = destroy};

static void parse_battery(const struct packet *packet, const Probe__Battery *battery) {
    /* Some batteries report energy in place of charge. */
    bool from_energy = !battery->has_charge_uah && battery->has_energy_uwh && battery->now_uv > 0;
    int64_t charge = from_energy ? saturating_mul(battery->energy_uwh, MICROS) / battery->now_uv
                                 : battery->charge_uah;
    int64_t power_mw = saturating_mul(battery->now_ua, battery->now_uv) / PICOWATTS_PER_MW;
    const struct {
        const char *name;
        bool known;
        double value;
    } counters[] = {
        {"charge_uah", battery->has_charge_uah || from_energy, (double)charge},
        {"capacity_pct", battery->has_percent, battery->percent},
        {"current_ua", battery->has_now_ua, (double)battery->now_ua},
        {"current.avg_ua", battery->has_average_ua, (double)battery->average_ua},
        {"voltage_uv", battery->has_now_uv, (double)battery->now_uv},
        {"power_mw", battery->has_now_ua && battery->has_now_uv, fabs((double)power_mw)},
    };
    for (size_t i = 0; i < ARRAY_COUNT(counters); i++)
        if (counters[i].known)
            counter_push(packet->importer, packet->ts,
                         track_of_battery(packet->machine, bytes_of(battery->id),
                                          bytes_of(counters[i].name)),
                         counters[i].value);
}

DEFINE_MESSAGE_HANDLER(battery, PACKET_BATTERY, parse, probe__battery, parse_battery);

/* The rails of Pixel phones go by what they power. NULL_STRING for any other. */
static string_id name_rail(struct trace *trace, struct bytes rail) {
    static const struct {
        const char *suffix, *name;
    } known[] = {
        {"M_DISP", "ldo.main.a.display"},
        {"M_LLDO1", "ldo.main.a"},
        {"M_LLDO2", "ldo.main.b"},
        {"M_VDD_CPUCL0", "cpu.little"},
        {"M_VDD_CPUCL0_M", "cpu.little.mem"},
        {"M_VDD_CPUCL1", "cpu.mid"},
        {"M_VDD_CPUCL1_M", "cpu.mid.mem"},
        {"M_VDD_CPUCL2", "cpu.big"},
        {"M_VDD_INT", "system.fabric"},
        {"M_VDD_MIF", "memory.interface"},
        {"M_VDD_TPU", "tpu"},
        {"S_GNSS_CORE", "gps"},
        {"S_LLDO1", "ldo.sub"},
        {"S_PLL_MIPI_UFS", "ufs"},
        {"S_UDFPS", "udfps"},
        {"S_VDD2H_MEM", "ddr.c"},
        {"S_VDD2L", "ddr.b"},
        {"S_VDD2L_MEM", "ddr.b"},
        {"S_VDDQ_MEM", "ddr.a"},
        {"S_VDD_AOC", "aoc.logic"},
        {"S_VDD_AOC_RET", "aoc.memory"},
        {"S_VDD_CAM", "multimedia"},
        {"S_VDD_G3D", "gpu"},
        {"S_VDD_G3D_L2", "gpu.l2"},
        {"VSYS_PWR_CAMERA", "camera"},
        {"VSYS_PWR_DISP", "display"},
        {"VSYS_PWR_DISPLAY", "display"},
        {"VSYS_PWR_MMWAVE", "mmwave"},
        {"VSYS_PWR_MODEM", "modem"},
        {"VSYS_PWR_RFFE", "radio.frontend"},
        {"VSYS_PWR_WLAN_BT", "wifi.bt"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(known); i++)
        if (bytes_ends_with(rail, known[i].suffix))
            return trace_intern_printf(trace, "power.rails.%s", known[i].name);
    return NULL_STRING;
}

static void describe_rail(struct power *power, const struct packet *packet, uint64_t session,
                          struct bytes rail) {
    static const struct field_arg source[] = {{RAIL_RAIL_NAME, "raw_name", ARG_STRING},
                                              {RAIL_SUBSYS_NAME, "subsystem_name", ARG_STRING},
                                              {0}};
    struct bytes name = wire_find(rail, RAIL_RAIL_NAME).bytes;
    field_args_add(packet->trace, &power->args, source, rail);
    struct track_spec spec = {&rail_kind,
                              {trace_intern(packet->trace, name), (uint32_t)session},
                              name_rail(packet->trace, name),
                              .source = &power->args};
    key_map_put(&power->rails, KEY(session, wire_find(rail, RAIL_INDEX).value),
                track_get(packet->machine, &spec));
    args_clear(&power->args);
}

/* A reading as it waits in the sorter. */
struct rail_reading {
    uint64_t session, index;
    uint64_t energy;
    int64_t packet_ts;
};

static void enqueue_reading(const struct packet *packet, uint64_t session, struct bytes message) {
    struct wire_field fields[RAIL_READING_FIELD_LIMIT];
    wire_index(message, fields, RAIL_READING_FIELD_LIMIT);
    int64_t ts = packet->ts;
    int64_t boot_ns = saturating_mul(wire_int64(fields[RAIL_READING_TIMESTAMP_MS]), NS_PER_MS);
    if (fields[RAIL_READING_TIMESTAMP_MS].number &&
        !clock_to_trace_time(packet->machine, (struct clock){CLOCK_ID_BOOTTIME}, boot_ns, &ts))
        return;
    struct rail_reading reading = {session, fields[RAIL_READING_INDEX].value,
                                   fields[RAIL_READING_ENERGY].value, packet->ts};
    packet_enqueue(packet, ts, BYTES_OF_STRUCT(reading));
}

static void read_rails(const struct packet *packet) {
    struct power *power = source_component(packet->machine, &component);
    uint64_t session = wire_find(packet->payload, RAILS_SESSION_UUID).value;
    WIRE_FOR_EACH (field, packet->payload) {
        if (field.number == RAILS_RAIL_DESCRIPTOR && power)
            describe_rail(power, packet, session, field.bytes);
        else if (field.number == RAILS_ENERGY_DATA)
            enqueue_reading(packet, session, field.bytes);
    }
    if (!wire_find(packet->payload, RAILS_ENERGY_DATA).number)
        stats_count(packet->machine, &stat_power_rail_empty_packet);
}

static void parse_rail_reading(const struct packet *packet) {
    struct power *power = source_component(packet->machine, &component);
    struct rail_reading reading;
    memcpy(&reading, packet->payload.data, sizeof reading);
    row_id track =
        power ? key_map_get_row(&power->rails, KEY(reading.session, reading.index)) : NO_ROW;
    if (track == NO_ROW) {
        stats_count(packet->machine, &stat_power_rail_unknown_index);
        return;
    }
    row_id row = counter_push(packet->importer, packet->ts, track, (double)reading.energy);
    args_add_uint(&power->args, trace_intern_text(packet->trace, "packet_ts"),
                  (uint64_t)reading.packet_ts);
    counter_set_args(packet->trace, row, &power->args);
}

DEFINE_PACKET_HANDLER(power_rails, .field = PACKET_POWER_RAILS, .read = read_rails,
                      .parse = parse_rail_reading);

static void describe_consumer(struct machine *machine, struct bytes message) {
    struct power *power = source_component(machine, &component);
    Probe__Consumer *consumer = message_unpack(machine, &probe__consumer__descriptor, message);
    if (consumer && !consumer->has_id)
        stats_count(machine, &stat_energy_descriptor_invalid);
    bool kept = power && consumer && consumer->has_id &&
                !map_find(&power->consumers, (uint32_t)consumer->id) &&
                map_put_pointer(&power->consumers, (uint32_t)consumer->id, consumer);
    if (!kept)
        message_free(consumer);
}

static void read_estimate(const struct packet *packet) {
    struct wire_field consumers = wire_find(packet->payload, ENERGY_ESTIMATE_CONSUMERS);
    WIRE_FOR_EACH (consumer, consumers.bytes)
        if (consumer.number == CONSUMER_LIST_ITEMS)
            describe_consumer(packet->machine, consumer.bytes);
    if (!consumers.number)
        packet_enqueue(packet, packet->ts, packet->payload);
}

static void record_estimate(const struct packet *packet, const Probe__EnergyEstimate *estimate) {
    struct power *power = source_component(packet->machine, &component);
    uint32_t id = (uint32_t)estimate->consumer;
    const Probe__Consumer *consumer = power ? map_get_pointer(&power->consumers, id) : NULL;
    if (!consumer || !estimate->has_consumer || !estimate->has_total_uws) {
        stats_count(packet->machine, &stat_energy_breakdown_missing_values);
        return;
    }
    string_id name = trace_intern_text(packet->trace, consumer->label);
    args_add_text(packet->trace, &power->args, "consumer_type", bytes_of(consumer->kind));
    args_add_int(&power->args, trace_intern_text(packet->trace, "ordinal"), consumer->position);
    counter_record(packet->machine, packet->ts,
                   &(struct track_spec){&consumer_kind, {id}, name, .source = &power->args},
                   (double)estimate->total_uws);
    args_clear(&power->args);
    for (size_t i = 0; i < estimate->n_by_uid; i++) {
        const Probe__UidEnergy *share = estimate->by_uid[i];
        if (share->has_id && share->has_total_uws)
            counter_record(packet->machine, packet->ts,
                           &(struct track_spec){&consumer_uid_kind, {id, share->id}, name},
                           (double)share->total_uws);
        else
            stats_count(packet->machine, &stat_energy_uid_breakdown_missing_values);
    }
}

static void parse_estimate(const struct packet *packet) {
    Probe__EnergyEstimate *estimate =
        message_unpack(packet->machine, &probe__energy_estimate__descriptor, packet->payload);
    if (estimate)
        record_estimate(packet, estimate);
    message_free(estimate);
}

DEFINE_PACKET_HANDLER(energy_estimate, .field = PACKET_ANDROID_ENERGY_ESTIMATION_BREAKDOWN,
                      .read = read_estimate, .parse = parse_estimate);

static void describe_state(struct power *power, const struct packet *packet, struct bytes message) {
    struct wire_field fields[POWER_STATE_FIELD_LIMIT];
    wire_index(message, fields, POWER_STATE_FIELD_LIMIT);
    if (!fields[POWER_STATE_ENTITY_INDEX].number || !fields[POWER_STATE_STATE_INDEX].number) {
        stats_count(packet->machine, &stat_energy_descriptor_invalid);
        return;
    }
    struct track_spec *spec = keyed_state(
        packet->importer, &power->states,
        KEY(fields[POWER_STATE_ENTITY_INDEX].value, fields[POWER_STATE_STATE_INDEX].value),
        sizeof *spec);
    if (!spec || spec->kind)
        return;
    *spec =
        (struct track_spec){&residency_kind,
                            {trace_intern(packet->trace, fields[POWER_STATE_ENTITY_NAME].bytes),
                             trace_intern(packet->trace, fields[POWER_STATE_STATE_NAME].bytes)}};
}

static void read_residency(const struct packet *packet) {
    struct power *power = source_component(packet->machine, &component);
    WIRE_FOR_EACH (field, packet->payload) {
        if (field.number == RESIDENCY_POWER_ENTITY_STATE && power)
            describe_state(power, packet, field.bytes);
        else if (field.number == RESIDENCY_RESIDENCY)
            packet_enqueue(packet, packet->ts, field.bytes);
    }
    if (!wire_find(packet->payload, RESIDENCY_RESIDENCY).number)
        stats_count(packet->machine, &stat_entity_state_residency_invalid);
}

static void parse_residency(const struct packet *packet) {
    struct power *power = source_component(packet->machine, &component);
    struct wire_field fields[STATE_TIME_FIELD_LIMIT];
    wire_index(packet->payload, fields, STATE_TIME_FIELD_LIMIT);
    const struct track_spec *spec =
        power ? key_map_get_pointer(&power->states, KEY(fields[STATE_TIME_ENTITY_INDEX].value,
                                                        fields[STATE_TIME_STATE_INDEX].value))
              : NULL;
    if (spec)
        counter_record(packet->machine, packet->ts, spec,
                       (double)fields[STATE_TIME_TOTAL_TIME_IN_STATE_MS].value);
    else
        stats_count(packet->machine, &stat_entity_state_residency_lookup_failed);
}

DEFINE_PACKET_HANDLER(entity_state_residency, .field = PACKET_ENTITY_STATE_RESIDENCY,
                      .read = read_residency, .parse = parse_residency);
