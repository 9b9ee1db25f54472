/* StackSample packets, which any profiler may write. A sequence is a session. Most parts of a
 * sample may be spelled out, interned, or left to the sequence's defaults. */
#include "parsers/perfetto/stacks/callstacks.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "parsers/trackers/track_tracker.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/profiles/samples.pb.h"

enum {
    MAX_ASYNC_DEPTH = 256, /* of contexts that are new to one sample */
};

static const enum cpu_mode modes[] = {CPU_MODE_UNKNOWN,    CPU_MODE_USER,
                                      CPU_MODE_KERNEL,     CPU_MODE_HYPERVISOR,
                                      CPU_MODE_GUEST_USER, CPU_MODE_GUEST_KERNEL};
static const char *const units[] = {
    NULL,          "ns",           "cycles",           "instructions",  "bytes",
    "page-faults", "cache-misses", "cache-references", "branch-misses", "count"};

static const struct track_kind session_counter_kind = {
    .type = "stack_sample_session_counter",
    .events = TRACK_OF_COUNTERS,
    .dimensions = {{"session_id"}, {"source", .is_text = true}, {"counter_name", .is_text = true}}};
static const struct track_kind cpu_counter_kind = {
    .type = "stack_sample_cpu_counter",
    .events = TRACK_OF_COUNTERS,
    .dimensions = {
        {"cpu"}, {"session_id"}, {"source", .is_text = true}, {"counter_name", .is_text = true}}};

static void destroy_sessions(void *sessions) {
    map_free(sessions);
}

/* From a sequence id to its session. */
static const struct component sessions_component = {sizeof(struct map),
                                                    .destroy = destroy_sessions};

static struct bytes unless_empty(struct bytes text) {
    return text.size ? text : NO_BYTES;
}

static struct bytes interned_message(const struct packet *packet, uint32_t field, uint64_t iid) {
    const struct interned *entry = sequence_interned(packet->state, field, iid);
    return entry ? entry->message : NO_BYTES;
}

static struct bytes given_or_interned(const struct packet *packet, struct wire_field given,
                                      struct wire_field iid, uint32_t interned_field) {
    return iid.number ? interned_message(packet, interned_field, iid.value) : given.bytes;
}

static row_id async_context(const struct packet *packet, uint64_t iid) {
    struct interned *unseen[MAX_ASYNC_DEPTH];
    size_t count = 0;
    row_id parent = NO_ROW;
    while (count < MAX_ASYNC_DEPTH) {
        struct interned *entry =
            sequence_interned(packet->state, INTERNED_STACK_SAMPLE_ASYNC_CONTEXT_DESCRIPTORS, iid);
        if (!entry)
            break;
        if (entry->memo != NULL_INT) {
            parent = (row_id)entry->memo;
            break;
        }
        entry->memo = NO_ROW; /* so that a cycle ends here */
        unseen[count++] = entry;
        iid = wire_find(entry->message, ASYNC_CONTEXT_PARENT_IID).value;
    }
    struct stack_sample_async_context_table *table =
        stack_sample_async_context_table(packet->trace);
    while (count--) {
        struct bytes message = unseen[count]->message;
        row_id row = table_add_row(&table->base);
        column_set_text(&table->name, row,
                        unless_empty(wire_find(message, ASYNC_CONTEXT_NAME).bytes));
        column_set_text(&table->kind, row,
                        unless_empty(wire_find(message, ASYNC_CONTEXT_KIND).bytes));
        column_set_row(&table->parent_id, row, parent);
        unseen[count]->memo = parent = row;
    }
    return parent;
}

static void read_task(const struct packet *packet, struct bytes task, struct sample *sample) {
    struct wire_field fields[TASK_FIELD_LIMIT];
    wire_index(task, fields, TASK_FIELD_LIMIT);
    if (fields[TASK_PID].number)
        sample->upid = process_get(packet->machine, wire_uint32(fields[TASK_PID]));
    if (fields[TASK_TID].number)
        sample_set_thread(packet->machine, sample, wire_uint32(fields[TASK_TID]),
                          fields[TASK_PID].number ? (int64_t)wire_uint32(fields[TASK_PID])
                                                  : NULL_INT);
    if (fields[TASK_ASYNC_ID].number)
        sample->async_context = async_context(packet, fields[TASK_ASYNC_ID].value);
}

static struct bytes counter_unit(const struct wire_field *fields) {
    uint64_t unit = fields[MEASURE_UNIT].value;
    return unit && unit < ARRAY_COUNT(units) ? bytes_of(units[unit])
                                             : unless_empty(fields[MEASURE_UNIT_STR].bytes);
}

static row_id counter_track(const struct packet *packet, const struct sample *sample,
                            const struct wire_field *fields, bool is_timebase) {
    struct trace *trace = packet->trace;
    string_id name = trace_intern(trace, wire_text(fields[MEASURE_NAME]));
    string_id source = column_string(&_sample_session_table(trace)->source, sample->session);
    struct track_spec spec = {&session_counter_kind, {sample->session, source, name}, name};
    if (fields[MEASURE_SCOPE].value == SCOPE_CPU) {
        if (sample->cpu == NULL_INT)
            return NO_ROW;
        spec = (struct track_spec){
            &cpu_counter_kind, {sample->cpu, sample->session, source, name}, name};
    }
    row_id track = track_find(packet->machine, &spec);
    if (track != NO_ROW)
        return track;
    struct args args = {0};
    args_add_bool(&args, trace_intern_text(trace, "is_timebase"), is_timebase);
    if (fields[MEASURE_UNIT_MULTIPLIER].number)
        args_add_int(&args, trace_intern_text(trace, "unit_multiplier"),
                     wire_int64(fields[MEASURE_UNIT_MULTIPLIER]));
    if (fields[MEASURE_DESCRIPTION].bytes.size)
        args_add_string(&args, trace_intern_text(trace, "description"),
                        trace_intern(trace, fields[MEASURE_DESCRIPTION].bytes));
    spec.unit = trace_intern(trace, counter_unit(fields));
    spec.source = &args;
    track = track_get(packet->machine, &spec);
    args_free(&args);
    return track;
}

static void read_timebase(const struct packet *packet, struct bytes descriptor,
                          struct wire_field weight, struct sample *sample) {
    struct wire_field fields[MEASURE_FIELD_LIMIT];
    wire_index(descriptor, fields, MEASURE_FIELD_LIMIT);
    struct bytes unit = counter_unit(fields);
    sample_set_unit(packet->importer, sample->session, unit);
    sample->timebase = trace_intern(packet->trace, fields[MEASURE_NAME].bytes);
    if (bytes_is(unit, "ns"))
        sample->cpu_dur =
            wire_int64(weight) > 0
                ? saturating_mul(wire_int64(weight),
                                 max_int(wire_int64(fields[MEASURE_UNIT_MULTIPLIER]), 1))
                : SAMPLE_USUAL_GAP;
    row_id track = counter_track(packet, sample, fields, true);
    if (!weight.number)
        return;
    sample_add_counter(packet->importer, sample, track, (double)weight.value);
    sample->weight =
        (double)weight.value * (double)max_int(wire_int64(fields[MEASURE_UNIT_MULTIPLIER]), 1);
    sample->weight_unit = trace_intern(packet->trace, unit);
}

static void read_follower(const struct packet *packet, struct bytes descriptor,
                          struct wire_numbers *weights, struct sample *sample) {
    uint64_t weight;
    if (!wire_next_number(weights, &weight) || !descriptor.data)
        return;
    struct wire_field fields[MEASURE_FIELD_LIMIT];
    wire_index(descriptor, fields, MEASURE_FIELD_LIMIT);
    sample_add_counter(packet->importer, sample, counter_track(packet, sample, fields, false),
                       (double)weight);
}

static void read_followers(const struct packet *packet, const struct wire_field *fields,
                           struct bytes defaults, struct sample *sample) {
    struct wire_numbers weights = {packet->payload, STACK_SAMPLE_FOLLOWER_WEIGHTS};
    bool spelled_out = fields[STACK_SAMPLE_FOLLOWER_DESCRIPTORS].number;
    if (!spelled_out && fields[STACK_SAMPLE_FOLLOWER_DESCRIPTOR_IIDS].number) {
        uint64_t iid;
        for (struct wire_numbers iids = {packet->payload, STACK_SAMPLE_FOLLOWER_DESCRIPTOR_IIDS};
             wire_next_number(&iids, &iid);)
            read_follower(packet,
                          interned_message(packet, INTERNED_STACK_SAMPLE_COUNTER_DESCRIPTORS, iid),
                          &weights, sample);
        return;
    }
    uint32_t number =
        spelled_out ? STACK_SAMPLE_FOLLOWER_DESCRIPTORS : SAMPLE_DEFAULTS_FOLLOWER_DESCRIPTORS;
    WIRE_FOR_EACH (field, spelled_out ? packet->payload : defaults)
        if (field.number == number)
            read_follower(packet, field.bytes, &weights, sample);
}

static row_id session_of(const struct packet *packet, struct bytes defaults) {
    struct map *sessions = source_component(packet->machine, &sessions_component);
    row_id session = sessions ? map_get_row(sessions, packet->sequence_id) : NO_ROW;
    if (sessions && session == NO_ROW) {
        session = sample_add_session(
            packet->importer, unless_empty(wire_find(defaults, SAMPLE_DEFAULTS_SOURCE).bytes));
        map_put(sessions, packet->sequence_id, session);
    }
    return session;
}

static void parse_stack_sample(const struct packet *packet) {
    struct wire_field fields[STACK_SAMPLE_FIELD_LIMIT];
    wire_index(packet->payload, fields, STACK_SAMPLE_FIELD_LIMIT);
    struct bytes defaults =
        wire_find(sequence_defaults(packet->state), DEFAULTS_STACK_SAMPLE_DEFAULTS).bytes;
    struct sample sample = sample_at(packet->ts, SAMPLE_FROM_OTHER);
    sample.session = session_of(packet, defaults);
    sample.unwind_error = trace_intern(packet->trace, fields[STACK_SAMPLE_UNWIND_ERROR].bytes);
    read_task(packet,
              given_or_interned(packet, fields[STACK_SAMPLE_TASK_CONTEXT],
                                fields[STACK_SAMPLE_TASK_CONTEXT_IID],
                                INTERNED_STACK_SAMPLE_TASK_CONTEXTS),
              &sample);

    struct bytes execution = given_or_interned(packet, fields[STACK_SAMPLE_EXECUTION_CONTEXT],
                                               fields[STACK_SAMPLE_EXECUTION_CONTEXT_IID],
                                               INTERNED_STACK_SAMPLE_EXECUTION_CONTEXTS);
    uint64_t mode = wire_find(execution, EXECUTION_MODE).value;
    sample.cpu = wire_optional(wire_find(execution, EXECUTION_CPU));
    sample.mode = modes[mode < ARRAY_COUNT(modes) ? mode : 0];

    struct bytes timebase = given_or_interned(packet, fields[STACK_SAMPLE_PRIMARY_DESCRIPTOR],
                                              fields[STACK_SAMPLE_PRIMARY_DESCRIPTOR_IID],
                                              INTERNED_STACK_SAMPLE_COUNTER_DESCRIPTORS);
    if (!timebase.data && !fields[STACK_SAMPLE_PRIMARY_DESCRIPTOR_IID].number)
        timebase = wire_find(defaults, SAMPLE_DEFAULTS_PRIMARY_DESCRIPTOR).bytes;
    if (timebase.data)
        read_timebase(packet, timebase, fields[STACK_SAMPLE_PRIMARY_WEIGHT], &sample);
    if (fields[STACK_SAMPLE_FOLLOWER_WEIGHTS].number)
        read_followers(packet, fields, defaults, &sample);

    if (fields[STACK_SAMPLE_CALLSTACK_IID].number) {
        callstack_add_sample(packet->machine, packet->state, &sample,
                             fields[STACK_SAMPLE_CALLSTACK_IID].value);
        return;
    }
    if (fields[STACK_SAMPLE_CALLSTACK].number)
        sample.callsite = callstack_inline(packet->machine, fields[STACK_SAMPLE_CALLSTACK].bytes);
    sample_add(packet->machine, &sample);
}

DEFINE_PACKET_HANDLER(stack_sample, .field = PACKET_STACK_SAMPLE, .parse = parse_stack_sample);
