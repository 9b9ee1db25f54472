/* StackSample packets, which any profiler may write. A sequence is a session. Most parts of a
 * sample may be spelled out, interned, or left to the sequence's defaults. */
#include "parsers/perfetto/stacks/callstacks.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "parsers/trackers/track_tracker.h"

enum {
    PACKET_STACK_SAMPLE = 135,
    DEFAULTS_OF_STACK_SAMPLES = 100,
    MAX_ASYNC_DEPTH = 256, /* of contexts that are new to one sample */
    SCOPE_CPU = 2,
};

enum interned_data_field {
    INTERNED_TASKS = 48,
    INTERNED_EXECUTIONS = 49,
    INTERNED_COUNTERS = 50,
    INTERNED_ASYNC_CONTEXTS = 51,
};

/* Each field that holds a message is followed by the one that holds its iid instead. */
enum sample_field {
    SAMPLE_TASK = 1,
    SAMPLE_EXECUTION = 3,
    SAMPLE_CALLSTACK = 5,
    SAMPLE_CALLSTACK_IID = 6,
    SAMPLE_UNWIND_ERROR = 7,
    SAMPLE_TIMEBASE = 9,
    SAMPLE_WEIGHT = 11,
    SAMPLE_FOLLOWERS = 12,
    SAMPLE_FOLLOWER_IIDS = 13,
    SAMPLE_FOLLOWER_WEIGHTS = 14,
    SAMPLE_FIELDS
};

enum defaults_field {
    DEFAULTS_SOURCE = 1,
    DEFAULTS_TIMEBASE = 2,
    DEFAULTS_FOLLOWERS = 3,
};

enum task_field {
    TASK_PID = 2,
    TASK_TID = 3,
    TASK_ASYNC_CONTEXT = 4,
    TASK_FIELDS
};

enum execution_field {
    EXECUTION_CPU = 2,
    EXECUTION_MODE = 3,
};

enum async_field {
    ASYNC_NAME = 2,
    ASYNC_KIND = 3,
    ASYNC_PARENT = 4,
};

enum counter_field {
    COUNTER_NAME = 2,
    COUNTER_UNIT = 3,
    COUNTER_UNIT_TEXT = 4,
    COUNTER_MULTIPLIER = 5,
    COUNTER_DESCRIPTION = 6,
    COUNTER_SCOPE = 7,
    COUNTER_FIELDS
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

/* `field` is a message's, in an index of the sample. */
static struct bytes given_or_interned(const struct packet *packet, const struct wire_field *field,
                                      uint32_t interned_field) {
    return field[1].number ? interned_message(packet, interned_field, field[1].value)
                           : field->bytes;
}

static row_id async_context(const struct packet *packet, uint64_t iid) {
    struct interned *unseen[MAX_ASYNC_DEPTH];
    size_t count = 0;
    row_id parent = NO_ROW;
    while (count < MAX_ASYNC_DEPTH) {
        struct interned *entry = sequence_interned(packet->state, INTERNED_ASYNC_CONTEXTS, iid);
        if (!entry)
            break;
        if (entry->memo != NULL_INT) {
            parent = (row_id)entry->memo;
            break;
        }
        entry->memo = NO_ROW; /* so that a cycle ends here */
        unseen[count++] = entry;
        iid = wire_find(entry->message, ASYNC_PARENT).value;
    }
    struct stack_sample_async_context_table *table =
        stack_sample_async_context_table(packet->trace);
    while (count--) {
        struct bytes message = unseen[count]->message;
        row_id row = table_add_row(&table->base);
        column_set_text(&table->name, row, unless_empty(wire_find(message, ASYNC_NAME).bytes));
        column_set_text(&table->kind, row, unless_empty(wire_find(message, ASYNC_KIND).bytes));
        column_set_row(&table->parent_id, row, parent);
        unseen[count]->memo = parent = row;
    }
    return parent;
}

static void read_task(const struct packet *packet, struct bytes task, struct sample *sample) {
    struct wire_field fields[TASK_FIELDS];
    wire_index(task, fields, TASK_FIELDS);
    if (fields[TASK_PID].number)
        sample->upid = process_get(packet->machine, wire_uint32(fields[TASK_PID]));
    if (fields[TASK_TID].number)
        sample_set_thread(packet->machine, sample, wire_uint32(fields[TASK_TID]),
                          fields[TASK_PID].number ? (int64_t)wire_uint32(fields[TASK_PID])
                                                  : NULL_INT);
    if (fields[TASK_ASYNC_CONTEXT].number)
        sample->async_context = async_context(packet, fields[TASK_ASYNC_CONTEXT].value);
}

static struct bytes counter_unit(const struct wire_field *fields) {
    uint64_t unit = fields[COUNTER_UNIT].value;
    return unit && unit < ARRAY_COUNT(units) ? bytes_of(units[unit])
                                             : unless_empty(fields[COUNTER_UNIT_TEXT].bytes);
}

static row_id counter_track(const struct packet *packet, const struct sample *sample,
                            const struct wire_field *fields, bool is_timebase) {
    struct trace *trace = packet->trace;
    string_id name = trace_intern(trace, wire_text(fields[COUNTER_NAME]));
    string_id source = column_string(&_sample_session_table(trace)->source, sample->session);
    struct track_spec spec = {&session_counter_kind, {sample->session, source, name}, name};
    if (fields[COUNTER_SCOPE].value == SCOPE_CPU) {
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
    if (fields[COUNTER_MULTIPLIER].number)
        args_add_int(&args, trace_intern_text(trace, "unit_multiplier"),
                     wire_int64(fields[COUNTER_MULTIPLIER]));
    if (fields[COUNTER_DESCRIPTION].bytes.size)
        args_add_string(&args, trace_intern_text(trace, "description"),
                        trace_intern(trace, fields[COUNTER_DESCRIPTION].bytes));
    spec.unit = trace_intern(trace, counter_unit(fields));
    spec.source = &args;
    track = track_get(packet->machine, &spec);
    args_free(&args);
    return track;
}

static void read_timebase(const struct packet *packet, struct bytes descriptor,
                          struct wire_field weight, struct sample *sample) {
    struct wire_field fields[COUNTER_FIELDS];
    wire_index(descriptor, fields, COUNTER_FIELDS);
    struct bytes unit = counter_unit(fields);
    sample_set_unit(packet->importer, sample->session, unit);
    sample->timebase = trace_intern(packet->trace, fields[COUNTER_NAME].bytes);
    if (bytes_is(unit, "ns"))
        sample->cpu_dur = wire_int64(weight) > 0
                              ? saturating_mul(wire_int64(weight),
                                               max_int(wire_int64(fields[COUNTER_MULTIPLIER]), 1))
                              : SAMPLE_USUAL_GAP;
    row_id track = counter_track(packet, sample, fields, true);
    if (weight.number)
        sample_add_counter(packet->importer, sample, track, (double)weight.value);
}

static void read_follower(const struct packet *packet, struct bytes descriptor,
                          struct wire_numbers *weights, struct sample *sample) {
    uint64_t weight;
    if (!wire_next_number(weights, &weight) || !descriptor.data)
        return;
    struct wire_field fields[COUNTER_FIELDS];
    wire_index(descriptor, fields, COUNTER_FIELDS);
    sample_add_counter(packet->importer, sample, counter_track(packet, sample, fields, false),
                       (double)weight);
}

static void read_followers(const struct packet *packet, const struct wire_field *fields,
                           struct bytes defaults, struct sample *sample) {
    struct wire_numbers weights = {packet->payload, SAMPLE_FOLLOWER_WEIGHTS};
    bool spelled_out = fields[SAMPLE_FOLLOWERS].number;
    if (!spelled_out && fields[SAMPLE_FOLLOWER_IIDS].number) {
        uint64_t iid;
        for (struct wire_numbers iids = {packet->payload, SAMPLE_FOLLOWER_IIDS};
             wire_next_number(&iids, &iid);)
            read_follower(packet, interned_message(packet, INTERNED_COUNTERS, iid), &weights,
                          sample);
        return;
    }
    uint32_t number = spelled_out ? SAMPLE_FOLLOWERS : DEFAULTS_FOLLOWERS;
    WIRE_FOR_EACH (field, spelled_out ? packet->payload : defaults)
        if (field.number == number)
            read_follower(packet, field.bytes, &weights, sample);
}

static row_id session_of(const struct packet *packet, struct bytes defaults) {
    struct map *sessions = machine_component(packet->machine, &sessions_component);
    row_id session = sessions ? map_get_row(sessions, packet->sequence_id) : NO_ROW;
    if (sessions && session == NO_ROW) {
        session = sample_add_session(packet->importer,
                                     unless_empty(wire_find(defaults, DEFAULTS_SOURCE).bytes));
        map_put(sessions, packet->sequence_id, session);
    }
    return session;
}

static void parse_stack_sample(const struct packet *packet) {
    struct wire_field fields[SAMPLE_FIELDS];
    wire_index(packet->payload, fields, SAMPLE_FIELDS);
    struct bytes defaults =
        wire_find(sequence_defaults(packet->state), DEFAULTS_OF_STACK_SAMPLES).bytes;
    struct sample sample = sample_at(packet->ts, SAMPLE_FROM_OTHER);
    sample.session = session_of(packet, defaults);
    sample.unwind_error = trace_intern(packet->trace, fields[SAMPLE_UNWIND_ERROR].bytes);
    read_task(packet, given_or_interned(packet, &fields[SAMPLE_TASK], INTERNED_TASKS), &sample);

    struct bytes execution =
        given_or_interned(packet, &fields[SAMPLE_EXECUTION], INTERNED_EXECUTIONS);
    uint64_t mode = wire_find(execution, EXECUTION_MODE).value;
    sample.cpu = wire_optional(wire_find(execution, EXECUTION_CPU));
    sample.mode = modes[mode < ARRAY_COUNT(modes) ? mode : 0];

    struct bytes timebase = given_or_interned(packet, &fields[SAMPLE_TIMEBASE], INTERNED_COUNTERS);
    if (!timebase.data && !fields[SAMPLE_TIMEBASE + 1].number)
        timebase = wire_find(defaults, DEFAULTS_TIMEBASE).bytes;
    if (timebase.data)
        read_timebase(packet, timebase, fields[SAMPLE_WEIGHT], &sample);
    if (fields[SAMPLE_FOLLOWER_WEIGHTS].number)
        read_followers(packet, fields, defaults, &sample);

    if (fields[SAMPLE_CALLSTACK_IID].number) {
        callstack_add_sample(packet->machine, packet->state, &sample,
                             fields[SAMPLE_CALLSTACK_IID].value);
        return;
    }
    if (fields[SAMPLE_CALLSTACK].number)
        sample.callsite = callstack_inline(packet->machine, fields[SAMPLE_CALLSTACK].bytes);
    sample_add(packet->machine, &sample);
}

DEFINE_PACKET_HANDLER(stack_sample, .field = PACKET_STACK_SAMPLE, .parse = parse_stack_sample);
