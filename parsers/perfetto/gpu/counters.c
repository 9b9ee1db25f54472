/* A GPU's hardware counters. A descriptor names them, either in an event of its own or interned,
 * and later events give their values by id. Descriptors are read in file order, because drivers
 * send them with no time or with the time of the last sample. */
#include "parsers/load/stats.h"
#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/counter_tracker.h"
#include "parsers/trackers/gpu_tracker.h"
#include "protos/perfetto/gpu/counters.pb.h"
#include "protos/perfetto/packet.pb.h"

DEFINE_STAT(gpu_counters_invalid_spec, STAT_ERROR,
            "GPU counters described without an id or a name, or differently from before.",
            .advice = "Have the driver give each counter one id and one name.");
DEFINE_STAT(gpu_counters_missing_spec, STAT_ERROR,
            "GPU counter values skipped because nothing describes their counter.",
            .advice = "Use a larger buffer or fill_policy DISCARD: drivers describe their counters "
                      "only once, at the start.");
DEFINE_STAT(gpu_counters_missing_timestamp, STAT_ERROR,
            "Packets of GPU counter values skipped for having no time.",
            .advice = "Have the driver give each packet of values a timestamp.",
            .from_trace = true);

enum {
    GROUP_UNCLASSIFIED = 0
};

/* Counter ids count within a scope. Each interned descriptor has its own, and all others share
 * this one. There a value is that of its own GPU's counter, or else of the first with its id. */
#define SHARED_SCOPE 0
#define ANY_GPU UINT64_MAX

static const struct track_kind counter_kind = {.type = "gpu_counter",
                                               .events = TRACK_OF_COUNTERS,
                                               .dimensions = {{"ugpu"}, {"gpu"}, {"name", true}}};

struct gpu_counter {
    row_id track;
    bool forwards; /* a value is for the time after it, and not for the time since the last */
};

struct gpu_counters {
    struct key_map by_id; /* from a scope, a GPU and an id to a struct gpu_counter */
    struct map last_rows; /* by track */
    uint64_t interned_count;
    struct buffer queued; /* scratch */
};

static void destroy_counters(void *state) {
    struct gpu_counters *counters = state;
    key_map_free(&counters->by_id);
    map_free(&counters->last_rows);
    buffer_free(&counters->queued);
}

static const struct component counters_component = {sizeof(struct gpu_counters),
                                                    .destroy = destroy_counters};

static const struct gpu_counter *find_counter(const struct gpu_counters *state, uint64_t scope,
                                              uint64_t gpu, uint64_t id) {
    return key_map_get_pointer(&state->by_id, KEY(scope, gpu, id));
}

/* The scope of the interned descriptor that a sequence last named. Its later events need not. */
static const struct component last_scope_component = {sizeof(int64_t)};

/* Descriptors. */

static const char *unit_name(uint64_t unit) {
    static const char *const names[] = {
        "",         "bit", "Kb",        "Mb",       "Gb",         "Tb",  "Pb",  "B",      "KB",
        "MB",       "GB",  "TB",        "PB",       "Hz",         "KHz", "MHz", "GHz",    "THz",
        "PHz",      "ns",  "us",        "ms",       "s",          "min", "h",   "Vertex", "Pixel",
        "Triangle", "mW",  "W",         "kW",       "J",          "V",   "A",   "C",      "F",
        "K",        "%",   "Primitive", "Fragment", "Instruction"};
    return unit < ARRAY_COUNT(names) ? names[unit] : "Unknown";
}

/* Such as "B/s", or "Pixel:Vertex/ms:W". */
static string_id format_unit(struct trace *trace, struct bytes spec) {
    struct buffer text = {0};
    bool given = false;
    uint64_t unit;
    for (struct wire_numbers units = {spec, COUNTER_SPEC_NUMERATOR_UNITS};
         wire_next_number(&units, &unit);) {
        buffer_printf(&text, "%s%s", text.size ? ":" : "", unit_name(unit));
        given = true;
    }
    size_t numerator_size = text.size;
    for (struct wire_numbers units = {spec, COUNTER_SPEC_DENOMINATOR_UNITS};
         wire_next_number(&units, &unit);) {
        if (unit)
            buffer_printf(&text, "%c%s", text.size == numerator_size ? '/' : ':', unit_name(unit));
        given = true;
    }
    string_id id = given ? trace_intern(trace, buffer_bytes(&text)) : NULL_STRING;
    buffer_free(&text);
    return id;
}

/* A descriptor while it is being read. */
struct counter_list {
    struct gpu_counters *state;
    struct machine *machine;
    uint32_t gpu;
    uint64_t scope;
    struct map group_labels; /* by group: its name in the high half, its description in the low */
    struct map tracks;       /* of the counters that it adds, by id */
};

static void add_to_group(const struct counter_list *descriptor, uint64_t group, row_id track,
                         bool labelled) {
    struct gpu_counter_group_table *table = gpu_counter_group_table(descriptor->machine->trace);
    uint64_t labels = labelled ? (uint64_t)map_get(&descriptor->group_labels, group, 0) : 0;
    row_id row = table_add_row(&table->base);
    column_set_int(&table->group_id, row, (int32_t)(uint32_t)group);
    column_set_row(&table->track_id, row, track);
    column_set_string(&table->name, row, (string_id)(labels >> 32));
    column_set_string(&table->description, row, (string_id)labels);
}

static row_id counter_track(const struct counter_list *descriptor, struct bytes spec,
                            const struct wire_field *fields) {
    struct machine *machine = descriptor->machine;
    struct trace *trace = machine->trace;
    string_id name = trace_intern(trace, fields[COUNTER_SPEC_NAME].bytes);
    struct args source = {0};
    args_add_string(&source, trace_intern_text(trace, "description"),
                    trace_intern(trace, fields[COUNTER_SPEC_DESCRIPTION].bytes));
    struct track_spec track_spec = {&counter_kind,
                                    {gpu_get(machine, descriptor->gpu), descriptor->gpu, name},
                                    .name = name,
                                    .unit = format_unit(trace, spec),
                                    .source = &source};
    row_id track = track_get(machine, &track_spec);
    args_free(&source);
    return track;
}

static void read_spec(struct counter_list *descriptor, struct bytes spec) {
    struct gpu_counters *state = descriptor->state;
    struct wire_field fields[COUNTER_SPEC_FIELD_LIMIT];
    wire_index(spec, fields, COUNTER_SPEC_FIELD_LIMIT);
    uint64_t id = fields[COUNTER_SPEC_COUNTER_ID].value;
    const struct gpu_counter *known = find_counter(state, descriptor->scope, descriptor->gpu, id);
    struct bytes name = fields[COUNTER_SPEC_NAME].bytes;
    /* Drivers repeat themselves, so that a ring buffer keeps a copy. */
    if (known && bytes_equal(name, column_text(&track_table(descriptor->machine->trace)->name,
                                               known->track)))
        return;
    if (known || !fields[COUNTER_SPEC_COUNTER_ID].number || !name.data) {
        stats_count(descriptor->machine, &stat_gpu_counters_invalid_spec);
        return;
    }
    row_id track = counter_track(descriptor, spec, fields);
    struct gpu_counter *counter =
        arena_alloc(&descriptor->machine->importer->arena, sizeof *counter);
    if (!counter)
        return;
    *counter = (struct gpu_counter){track, fields[COUNTER_SPEC_VALUE_DIRECTION].value ==
                                               DIRECTION_FORWARDS};
    key_map_put_pointer(&state->by_id, KEY(descriptor->scope, descriptor->gpu, id), counter);
    if (!find_counter(state, descriptor->scope, ANY_GPU, id))
        key_map_put_pointer(&state->by_id, KEY(descriptor->scope, ANY_GPU, id), counter);
    map_put(&descriptor->tracks, id, track);

    uint64_t group;
    for (struct wire_numbers groups = {spec, COUNTER_SPEC_GROUPS};
         wire_next_number(&groups, &group);)
        add_to_group(descriptor, group, track, true);
    if (!fields[COUNTER_SPEC_GROUPS].number)
        add_to_group(descriptor, GROUP_UNCLASSIFIED, track, false);
}

static void read_group_labels(struct counter_list *descriptor, struct bytes group) {
    struct trace *trace = descriptor->machine->trace;
    struct wire_field id = wire_find(group, COUNTER_GROUP_GROUP_ID);
    uint64_t name = trace_intern(trace, wire_find(group, COUNTER_GROUP_NAME).bytes);
    uint64_t description = trace_intern(trace, wire_find(group, COUNTER_GROUP_DESCRIPTION).bytes);
    if (id.number)
        map_put(&descriptor->group_labels, id.value, (int64_t)(name << 32 | description));
}

static void read_group_members(const struct counter_list *descriptor, struct bytes group) {
    struct wire_field id = wire_find(group, COUNTER_GROUP_GROUP_ID);
    uint64_t counter;
    for (struct wire_numbers members = {group, COUNTER_GROUP_COUNTER_IDS};
         id.number && wire_next_number(&members, &counter);) {
        row_id track = map_get_row(&descriptor->tracks, counter);
        if (track != NO_ROW)
            add_to_group(descriptor, id.value, track, true);
    }
}

static void read_descriptor(struct counter_list descriptor, struct bytes message) {
    WIRE_FOR_EACH (field, message)
        if (field.number == COUNTER_LIST_COUNTER_GROUPS)
            read_group_labels(&descriptor, field.bytes);
    WIRE_FOR_EACH (field, message)
        if (field.number == COUNTER_LIST_SPECS)
            read_spec(&descriptor, field.bytes);
    WIRE_FOR_EACH (field, message)
        if (field.number == COUNTER_LIST_COUNTER_GROUPS)
            read_group_members(&descriptor, field.bytes);
    map_free(&descriptor.group_labels);
    map_free(&descriptor.tracks);
}

/* Returns its scope, which is kept in its memo; NULL_INT if the trace lacks it. */
static int64_t read_interned_descriptor(struct gpu_counters *state, const struct packet *packet,
                                        uint64_t iid) {
    struct interned *interned =
        sequence_interned(packet->state, INTERNED_GPU_COUNTER_DESCRIPTORS, iid);
    if (!interned) {
        stats_count(packet->machine, &stat_gpu_counters_invalid_spec);
        return NULL_INT;
    }
    if (interned->memo == NULL_INT) {
        uint64_t scope = ++state->interned_count;
        uint32_t gpu = wire_uint32(wire_find(interned->message, INTERNED_COUNTERS_GPU_ID));
        interned->memo = (int64_t)scope;
        read_descriptor((struct counter_list){state, packet->machine, gpu, scope},
                        wire_find(interned->message, INTERNED_COUNTERS_COUNTER_DESCRIPTOR).bytes);
    }
    return interned->memo;
}

/* An event waits in the sorter behind its scope. */
static void read_event(const struct packet *packet) {
    struct gpu_counters *state = source_component(packet->machine, &counters_component);
    int64_t *scope = sequence_component(packet->state, &last_scope_component);
    if (!state || !scope)
        return;
    struct wire_field fields[GPU_READINGS_FIELD_LIMIT];
    wire_index(packet->payload, fields, GPU_READINGS_FIELD_LIMIT);
    if (fields[GPU_READINGS_COUNTER_DESCRIPTOR_IID].number) {
        *scope = read_interned_descriptor(state, packet,
                                          fields[GPU_READINGS_COUNTER_DESCRIPTOR_IID].value);
    } else if (fields[GPU_READINGS_COUNTER_DESCRIPTOR].number) {
        *scope = SHARED_SCOPE;
        read_descriptor((struct counter_list){state, packet->machine,
                                              wire_uint32(fields[GPU_READINGS_GPU_ID]),
                                              SHARED_SCOPE},
                        fields[GPU_READINGS_COUNTER_DESCRIPTOR].bytes);
    }
    if (!fields[GPU_READINGS_COUNTERS].number || *scope == NULL_INT)
        return;
    if (!packet->has_ts) {
        stats_count(packet->machine, &stat_gpu_counters_missing_timestamp);
        return;
    }
    state->queued.size = 0;
    buffer_append(&state->queued, (struct bytes){(const char *)scope, sizeof *scope});
    buffer_append(&state->queued, packet->payload);
    packet_enqueue(packet, packet->ts, buffer_bytes(&state->queued));
}

/* Values. */

/* A row of `counter` holds until the next, so a value that looks backwards belongs in the row
 * before. Its own row is 0 until the next value comes. */
static void record_value(struct gpu_counters *state, const struct packet *packet,
                         const struct gpu_counter *counter, double value) {
    row_id row =
        counter_push(packet->importer, packet->ts, counter->track, counter->forwards ? value : 0);
    if (!counter->forwards)
        counter_correct(packet->importer, map_get_row(&state->last_rows, counter->track), value);
    map_put(&state->last_rows, counter->track, row);
}

static void parse_value(struct gpu_counters *state, const struct packet *packet, uint64_t scope,
                        uint64_t gpu, struct bytes message) {
    struct wire_field fields[GPU_READING_FIELD_LIMIT];
    wire_index(message, fields, GPU_READING_FIELD_LIMIT);
    if (!fields[GPU_READING_COUNTER_ID].number ||
        (!fields[GPU_READING_INT_VALUE].number && !fields[GPU_READING_DOUBLE_VALUE].number))
        return;
    uint64_t id = fields[GPU_READING_COUNTER_ID].value;
    const struct gpu_counter *counter = find_counter(state, scope, gpu, id);
    if (!counter)
        counter = find_counter(state, scope, ANY_GPU, id);
    if (counter)
        record_value(state, packet, counter,
                     fields[GPU_READING_INT_VALUE].number
                         ? (double)wire_int64(fields[GPU_READING_INT_VALUE])
                         : wire_real(fields[GPU_READING_DOUBLE_VALUE]));
    else
        stats_count(packet->machine, scope == SHARED_SCOPE ? &stat_gpu_counters_missing_spec
                                                           : &stat_gpu_counters_invalid_spec);
}

static void parse_event(const struct packet *packet) {
    struct gpu_counters *state = source_component(packet->machine, &counters_component);
    uint64_t scope;
    if (!state || packet->payload.size < sizeof scope)
        return;
    memcpy(&scope, packet->payload.data, sizeof scope);
    struct bytes event = bytes_after(packet->payload, sizeof scope);
    uint32_t gpu = wire_uint32(wire_find(event, GPU_READINGS_GPU_ID));
    WIRE_FOR_EACH (field, event)
        if (field.number == GPU_READINGS_COUNTERS)
            parse_value(state, packet, scope, gpu, field.bytes);
}

DEFINE_PACKET_HANDLER(gpu_counters, .field = PACKET_GPU_COUNTER_EVENT, .read = read_event,
                      .parse = parse_event);
