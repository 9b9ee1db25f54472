/* The samples of traced_perf. A sequence is a session: its defaults name the timebase, the event
 * that triggers a sample, and the followers, which are read along with it. */
#include <inttypes.h>

#include "parsers/perfetto/stacks/callstacks.h"
#include "parsers/trackers/stacks/sample_events.h"
#include "parsers/trackers/stacks/sample_tracker.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/profiles/perf.pb.h"

enum {
    MAX_FOLLOWERS = 64,
};

/* A timebase and a follower describe their event alike, under different field numbers. */
struct event_fields {
    uint32_t counter, tracepoint, raw, name, modifiers;
};
static const struct event_fields timebase_fields = {SAMPLED_EVENT_COUNTER, SAMPLED_EVENT_TRACEPOINT,
                                                    SAMPLED_EVENT_RAW_EVENT, SAMPLED_EVENT_NAME,
                                                    SAMPLED_EVENT_MODIFIERS};
static const struct event_fields follower_fields = {
    FOLLOWER_COUNTER, FOLLOWER_TRACEPOINT, FOLLOWER_RAW_EVENT, FOLLOWER_NAME, FOLLOWER_MODIFIERS};

/* The first stands for any number beyond the last. */
static const char *const unwind_errors[] = {
    "unknown",     "none",        "memory_invalid",      "unwind_info",
    "unsupported", "invalid_map", "max_frames_exceeded", "repeated_frame",
    "invalid_elf", "system_call", "thread_timeout",      "thread_does_not_exist",
    "bad_arch",    "maps_parse",  "invalid_parameter",   "ptrace_call"};
static const char modifier_letters[] = {[1] = 'u', [2] = 'k', [3] = 'h'};

DEFINE_STAT(perf_samples_skipped, STAT_INFO,
            "Samples without a stack, because their process could not be read or unwound.");
DEFINE_STAT(perf_samples_skipped_dataloss, STAT_DATA_LOSS,
            "Samples without a stack, because the unwinder fell behind.",
            .advice = "Lower the sampling frequency, or sample fewer processes.");
DEFINE_STAT(perf_guardrail_stop_ts, STAT_DATA_LOSS,
            "When a profiling session was stopped for using too much memory.", .indexed = true,
            .from_trace = true, .advice = "Raise max_daemon_memory_kb, or sample less.");
DEFINE_STAT(perf_process_shard_count, STAT_INFO,
            "How many groups a profiling session divided the processes into.", .indexed = true,
            .from_trace = true);
DEFINE_STAT(perf_chosen_process_shard, STAT_INFO, "The group of processes that it unwound.",
            .indexed = true, .from_trace = true);

struct session {
    row_id id;
    string_id names[1 + MAX_FOLLOWERS]; /* the timebase's first */
    size_t event_count;
    int64_t cpu_dur; /* of one sample */
    /* How much of the timebase a sample stands for. If it varies, the latest that was measured. */
    double period;
    bool period_varies;
    struct map cpus; /* from a number to its struct cpu_counters */
};

struct cpu_counters {
    uint64_t last_count; /* of the timebase; 0 before the first sample, and after a loss */
    row_id tracks[];     /* one for each event */
};

/* From a sequence id to its session. */
static void destroy_sessions(void *sessions) {
    MAP_FOR_EACH (sessions, entry)
        map_free(&((struct session *)entry->pointer)->cpus);
    map_free(sessions);
}

static const struct component sessions_component = {sizeof(struct map),
                                                    .destroy = destroy_sessions};

static string_id event_name(struct trace *trace, struct bytes event,
                            const struct event_fields *numbers) {
    struct bytes given = wire_find(event, numbers->name).bytes;
    struct bytes tracepoint = wire_find(event, numbers->tracepoint).bytes;
    struct bytes raw = wire_find(event, numbers->raw).bytes;
    struct buffer name = {0};
    if (given.size) {
        buffer_append(&name, given);
    } else if (tracepoint.data) {
        buffer_append(&name, wire_find(tracepoint, TRACEPOINT_NAME).bytes);
    } else if (raw.data) {
        struct wire_field fields[RAW_EVENT_FIELD_LIMIT];
        wire_index(raw, fields, RAW_EVENT_FIELD_LIMIT);
        buffer_append_text(&name, "raw");
        for (int i = RAW_EVENT_TYPE; i < RAW_EVENT_FIELD_LIMIT; i++)
            buffer_printf(&name, ".0x%" PRIx64, fields[i].value);
    } else {
        uint64_t counter = wire_find(event, numbers->counter).value;
        buffer_append(&name, perf_counter_name(counter));
    }
    size_t plain_size = name.size;
    uint64_t modifier;
    for (struct wire_numbers list = {event, numbers->modifiers};
         wire_next_number(&list, &modifier);)
        if (modifier && modifier < sizeof modifier_letters)
            buffer_printf(&name, "%s%c", name.size == plain_size ? ":" : "",
                          modifier_letters[modifier]);
    string_id id = trace_intern(trace, buffer_bytes(&name));
    buffer_free(&name);
    return id;
}

static void read_timebase(struct importer *importer, struct session *session,
                          struct bytes timebase) {
    session->names[0] = event_name(importer->trace, timebase, &timebase_fields);
    session->cpu_dur = NULL_INT;
    uint64_t period = wire_find(timebase, SAMPLED_EVENT_PERIOD).value;
    struct wire_field counter = wire_find(timebase, timebase_fields.counter);
    if (counter.number || wire_find(timebase, timebase_fields.tracepoint).number) {
        struct bytes unit = perf_event_unit(perf_counter_name(counter.value));
        sample_set_unit(importer, session->id, unit);
        if (bytes_is(unit, PERF_UNIT_TIME))
            session->cpu_dur =
                perf_sample_dur(period, wire_find(timebase, SAMPLED_EVENT_FREQUENCY).value);
    }
    /* The kernel makes a clock's frequency a fixed period. */
    if (session->cpu_dur > 0)
        period = (uint64_t)session->cpu_dur;
    session->period_varies = !period && session->cpu_dur == NULL_INT;
    if (period || session->period_varies)
        session->period = period ? (double)period : 1;
}

static void describe_session(const struct packet *packet, struct session *session) {
    struct bytes defaults =
        wire_find(sequence_defaults(packet->state), DEFAULTS_PERF_SAMPLE_DEFAULTS).bytes;
    session->id = sample_add_perf_session(packet->importer);
    session->event_count = 1;
    session->period = NAN;
    if (!defaults.data) { /* the first traced_perf could only sample by time */
        session->names[0] = trace_intern_text(packet->trace, "cpu-clock");
        sample_set_unit(packet->importer, session->id, BYTES(PERF_UNIT_TIME));
        /* But other writers leave the defaults out too. Those that sample by time count it. */
        bool counts = wire_find(packet->payload, PERF_SAMPLE_TIMEBASE_COUNT).number;
        session->cpu_dur = counts ? SAMPLE_USUAL_GAP : NULL_INT;
        return;
    }
    read_timebase(packet->importer, session, wire_find(defaults, PERF_DEFAULTS_TIMEBASE).bytes);
    WIRE_FOR_EACH (field, defaults)
        if (field.number == PERF_DEFAULTS_FOLLOWERS &&
            session->event_count < ARRAY_COUNT(session->names))
            session->names[session->event_count++] =
                event_name(packet->trace, field.bytes, &follower_fields);
    uint32_t shards = wire_uint32(wire_find(defaults, PERF_DEFAULTS_PROCESS_SHARD_COUNT));
    if (shards) {
        stats_set(packet->machine, &stat_perf_process_shard_count, session->id, shards);
        stats_set(packet->machine, &stat_perf_chosen_process_shard, session->id,
                  wire_uint32(wire_find(defaults, PERF_DEFAULTS_CHOSEN_PROCESS_SHARD)));
    }
}

static struct session *session_of(const struct packet *packet) {
    struct map *sessions = source_component(packet->machine, &sessions_component);
    struct session *session = sessions ? map_get_pointer(sessions, packet->sequence_id) : NULL;
    if (session || !sessions)
        return session;
    session = arena_alloc(&packet->importer->arena, sizeof *session);
    if (!session || !map_put_pointer(sessions, packet->sequence_id, session))
        return NULL;
    describe_session(packet, session);
    return session;
}

static struct cpu_counters *counters_of(const struct packet *packet, struct session *session,
                                        uint32_t cpu) {
    struct cpu_counters *counters = map_get_pointer(&session->cpus, cpu);
    if (counters)
        return counters;
    counters = arena_alloc(&packet->importer->arena,
                           sizeof *counters + session->event_count * sizeof(row_id));
    if (!counters || !map_put_pointer(&session->cpus, cpu, counters))
        return NULL;
    for (size_t i = 0; i < session->event_count; i++)
        counters->tracks[i] =
            sample_perf_track(packet->machine, session->id, cpu, session->names[i], i == 0);
    return counters;
}

/* To keep to a frequency the kernel adjusts the period, which is then how far the CPU's count has
 * moved. Where that is not known, the latest period stands in. */
static double weigh(struct session *session, struct cpu_counters *counters, uint64_t count) {
    if (session->period_varies && counters->last_count && count > counters->last_count)
        session->period = (double)(count - counters->last_count);
    counters->last_count = count;
    return session->period;
}

struct sample_fields {
    uint64_t values[PERF_SAMPLE_FIELD_LIMIT];
    uint32_t present;
};

static bool has_field(const struct sample_fields *fields, uint32_t field) {
    return fields->present >> field & 1;
}

/* Counts what the packet says was lost. False if that is all it says. */
static bool count_losses(const struct packet *packet, const struct session *session,
                         const struct sample_fields *fields) {
    if (fields->values[PERF_SAMPLE_KERNEL_RECORDS_LOST]) {
        stats_add(packet->machine, &stat_perf_cpu_lost_records,
                  (uint32_t)fields->values[PERF_SAMPLE_CPU],
                  (int64_t)fields->values[PERF_SAMPLE_KERNEL_RECORDS_LOST]);
        return false;
    }
    struct bytes event = has_field(fields, PERF_SAMPLE_PRODUCER_EVENT)
                             ? wire_find(packet->payload, PERF_SAMPLE_PRODUCER_EVENT).bytes
                             : NO_BYTES;
    if (event.data) {
        if (wire_find(event, PROFILER_EVENT_SOURCE_STOP_REASON).value == STOPPED_BY_GUARDRAIL)
            stats_set(packet->machine, &stat_perf_guardrail_stop_ts, session->id, packet->ts);
        return false;
    }
    uint64_t reason = fields->values[PERF_SAMPLE_SAMPLE_SKIPPED_REASON];
    if (reason == SKIPPED_READING || reason == SKIPPED_UNWINDING)
        stats_count(packet->machine, &stat_perf_samples_skipped);
    else if (reason == SKIPPED_QUEUE_FULL)
        stats_count(packet->machine, &stat_perf_samples_skipped_dataloss);
    return true;
}

static void parse_perf_sample(const struct packet *packet) {
    struct sample_fields fields;
    fields.present = wire_index_values(packet->payload, fields.values, PERF_SAMPLE_FIELD_LIMIT);
    struct session *session = session_of(packet);
    uint32_t cpu = (uint32_t)fields.values[PERF_SAMPLE_CPU];
    struct cpu_counters *counters = session ? counters_of(packet, session, cpu) : NULL;
    if (!counters)
        return;
    if (!count_losses(packet, session, &fields)) {
        counters->last_count = 0;
        return;
    }
    const row_id *tracks = counters->tracks;

    struct sample sample = sample_at(packet->ts, SAMPLE_FROM_PERF);
    sample.session = session->id;
    sample.timebase = session->names[0];
    sample.cpu_dur = session->cpu_dur;
    sample.weight = weigh(session, counters, fields.values[PERF_SAMPLE_TIMEBASE_COUNT]);
    if (has_field(&fields, PERF_SAMPLE_CPU))
        sample.cpu = cpu;
    if (fields.values[PERF_SAMPLE_CPU_MODE] < CPU_MODE_COUNT)
        sample.mode = (enum cpu_mode)fields.values[PERF_SAMPLE_CPU_MODE];
    uint64_t error = fields.values[PERF_SAMPLE_UNWIND_ERROR];
    if (has_field(&fields, PERF_SAMPLE_UNWIND_ERROR))
        sample.unwind_error = trace_intern_text(
            packet->trace, unwind_errors[error < ARRAY_COUNT(unwind_errors) ? error : 0]);
    if (has_field(&fields, PERF_SAMPLE_TIMEBASE_COUNT))
        sample_add_counter(packet->importer, &sample, tracks[0],
                           (double)fields.values[PERF_SAMPLE_TIMEBASE_COUNT]);
    struct wire_numbers followers = {packet->payload, PERF_SAMPLE_FOLLOWER_COUNTS};
    uint64_t count;
    for (size_t i = 1; i < session->event_count && wire_next_number(&followers, &count); i++)
        sample_add_counter(packet->importer, &sample, tracks[i], (double)count);
    sample_set_thread(packet->machine, &sample, (uint32_t)fields.values[PERF_SAMPLE_TID],
                      (uint32_t)fields.values[PERF_SAMPLE_PID]);
    if (has_field(&fields, PERF_SAMPLE_CALLSTACK_IID))
        callstack_add_sample(packet->machine, packet->state, &sample,
                             fields.values[PERF_SAMPLE_CALLSTACK_IID]);
    else
        sample_add(packet->machine, &sample);
}

DEFINE_PACKET_HANDLER(perf_sample, .field = PACKET_PERF_SAMPLE, .parse = parse_perf_sample);
