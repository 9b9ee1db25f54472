/* ProfilePackets: heapprofd's samples of native and Java allocations.
 *
 * Each dump gives running totals for every stack, and the table holds the differences. A dump may
 * name its stacks in a later packet than its samples, so samples wait for its last packet. Android
 * 10 put the stacks in the packet itself; later versions use the sequence's interned data. */
#include "parsers/perfetto/stacks/callstacks.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/stacks/callsite_tracker.h"
#include "protos/perfetto/interned_string.pb.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/profiles/native_heap.pb.h"
#include "protos/perfetto/profiles/stacks.pb.h"
#include "store/schema/allocations.h"

#define DEFINE_PID_STAT(id, level, ...) \
    DEFINE_STAT(heapprofd_##id, level, __VA_ARGS__, .from_trace = true, .indexed = true)

DEFINE_PID_STAT(buffer_corrupted, STAT_ERROR, "The buffer shared with a pid was overwritten.",
                .advice = "The process corrupts its memory. Its profile stops early.");
DEFINE_PID_STAT(
    buffer_overran, STAT_DATA_LOSS, "A pid allocated faster than could be recorded.",
    .advice = "Raise shmem_size_bytes or sampling_interval_bytes, or set block_client.");
DEFINE_PID_STAT(hit_guardrail, STAT_ERROR, "Profiling a pid used too much memory or CPU time.",
                .advice = "Raise sampling_interval_bytes, or heapprofd's own limits.");
DEFINE_PID_STAT(rejected_concurrent, STAT_ERROR, "Another session was already profiling a pid.",
                .advice = "Stop the other recording, and record again.");
DEFINE_PID_STAT(client_error, STAT_ERROR, "The code of the error that ended a pid's profile.");
DEFINE_PID_STAT(client_disconnected, STAT_INFO, "A pid left before the recording ended.");
DEFINE_PID_STAT(sampling_interval_adjusted, STAT_INFO,
                "The bytes that heapprofd added to a pid's sampling interval, to keep up.");
DEFINE_PID_STAT(unwind_time_us, STAT_INFO, "Microseconds taken to unwind a pid's stacks.");
DEFINE_PID_STAT(unwind_samples, STAT_INFO, "A pid's stacks that were unwound.");
DEFINE_PID_STAT(client_spinlock_blocked, STAT_INFO, "Microseconds that a pid waited to report.");
DEFINE_PID_STAT(last_profile_timestamp, STAT_INFO, "When a pid's heap was last dumped.");
DEFINE_PID_STAT(malformed_packet, STAT_ERROR, "Samples whose running totals fell, by upid.");
DEFINE_STAT(heapprofd_missing_packet, STAT_ERROR, "Gaps among the packets of a heap profile.",
            .advice = "Record with a larger buffer.", .from_trace = true);
DEFINE_STAT(heapprofd_non_finalized_profile, STAT_ERROR,
            "Dumps of a heap profile that were dropped because their last packet never came.",
            .advice = "Record with a larger buffer, and let the recording end by itself.",
            .from_trace = true);

/* ART reports no frees. heapprofd infers some when an address is reused, and those mean nothing. */
#define JAVA_HEAP "com.android.art"

struct amount {
    int64_t count, size;
};

struct totals {
    struct amount allocated, freed;
};

struct heap_sample {
    int64_t ts;
    row_id upid;
    string_id heap;
    uint64_t callstack;
    struct totals totals;
};

struct profile {
    uint64_t next_index;
    bool open; /* a dump has begun and not ended */
    VEC(struct heap_sample) waiting;
    VEC(struct totals) previous;
    struct key_map places; /* from a process, heap and stack to its place in `previous` */
    /* What the dump's own packets have named, by id. */
    struct map strings, mappings, frames, callstacks;
    struct string_pool texts;
};

static void forget_names(struct profile *profile) {
    map_free(&profile->strings);
    map_free(&profile->mappings);
    map_free(&profile->frames);
    map_free(&profile->callstacks);
}

static void destroy_profile(void *state) {
    struct profile *profile = state;
    forget_names(profile);
    string_pool_free(&profile->texts);
    key_map_free(&profile->places);
    VEC_FREE(&profile->waiting);
    VEC_FREE(&profile->previous);
}

static const struct component profile_component = {.size = sizeof(struct profile),
                                                   .destroy = destroy_profile};

static void destroy_seen(void *state) {
    key_map_free(state);
}

/* The dumps that have a row of heap_profile. */
static const struct component seen_component = {.size = sizeof(struct key_map),
                                                .destroy = destroy_seen};

static struct bytes find_string(void *context, uint32_t field, uint64_t id) {
    (void)field;
    const struct profile *profile = context;
    return id ? string_pool_get(&profile->texts, (string_id)map_get(&profile->strings, id, 0))
              : BYTES("");
}

static row_id read_mapping(struct profile *profile, const struct packet *packet,
                           struct bytes message) {
    struct stack_mapping mapping;
    if (!mapping_decode(packet->machine, message, (struct mapping_strings){find_string, profile},
                        &mapping))
        return NO_ROW;
    return stack_intern_mapping(packet->importer, &mapping);
}

static row_id read_frame(struct profile *profile, const struct packet *packet,
                         struct bytes message) {
    struct wire_field fields[FRAME_FIELD_LIMIT];
    wire_index(message, fields, ARRAY_COUNT(fields));
    row_id mapping = map_get_row(&profile->mappings, fields[FRAME_MAPPING_ID].value);
    struct bytes name = find_string(profile, 0, fields[FRAME_FUNCTION_NAME_ID].value);
    if (mapping == NO_ROW || !name.data) {
        stats_count(packet->machine, mapping == NO_ROW ? &stat_stackprofile_invalid_mapping_id
                                                       : &stat_stackprofile_invalid_string_id);
        return NO_ROW;
    }
    return stack_frame(packet->importer, mapping, fields[FRAME_REL_PC].value,
                       trace_intern(packet->trace, name));
}

static row_id read_callstack(struct profile *profile, const struct packet *packet,
                             struct bytes message) {
    row_id callsite = NO_ROW;
    uint64_t id;
    for (struct wire_numbers ids = {message, CALLSTACK_FRAME_IDS}; wire_next_number(&ids, &id);) {
        row_id frame = map_get_row(&profile->frames, id);
        if (frame == NO_ROW) {
            stats_count(packet->machine, &stat_stackprofile_invalid_frame_id);
            return NO_ROW;
        }
        callsite = stack_callsite(packet->importer, callsite, frame);
    }
    if (callsite == NO_ROW)
        stats_count(packet->machine, &stat_stackprofile_empty_callstack);
    return callsite;
}

static row_id read_string(struct profile *profile, const struct packet *packet,
                          struct bytes message) {
    (void)packet;
    return string_pool_add_blob(&profile->texts,
                                wire_text(wire_find(message, INTERNED_STRING_STR)));
}

/* The first entry with an id stands. */
static void read_entries(struct profile *profile, const struct packet *packet, uint32_t number,
                         struct map *entries,
                         row_id (*read)(struct profile *, const struct packet *, struct bytes)) {
    WIRE_FOR_EACH (field, packet->payload) {
        if (field.number != number)
            continue;
        uint64_t id = wire_find(field.bytes, INTERNED_STRING_IID).value;
        row_id row = read(profile, packet, field.bytes);
        if (row != NO_ROW && !map_find(entries, id))
            map_put(entries, id, row);
    }
}

static void record_health(const struct packet *packet, const struct wire_field *dump) {
    static const struct {
        uint32_t field;
        const struct stat_def *stat;
    } flags[] = {{DUMP_DISCONNECTED, &stat_heapprofd_client_disconnected},
                 {DUMP_BUFFER_CORRUPTED, &stat_heapprofd_buffer_corrupted},
                 {DUMP_REJECTED_CONCURRENT, &stat_heapprofd_rejected_concurrent},
                 {DUMP_HIT_GUARDRAIL, &stat_heapprofd_hit_guardrail}},
      costs[] = {{DUMP_COST_TOTAL_UNWINDING_TIME_US, &stat_heapprofd_unwind_time_us},
                 {DUMP_COST_HEAP_SAMPLES, &stat_heapprofd_unwind_samples},
                 {DUMP_COST_CLIENT_SPINLOCK_BLOCKED_US, &stat_heapprofd_client_spinlock_blocked}};
    struct machine *machine = packet->machine;
    int64_t pid = wire_int32(dump[DUMP_PID]);
    stats_set(machine, &stat_heapprofd_last_profile_timestamp, pid, packet->ts);
    for (size_t i = 0; i < ARRAY_COUNT(flags); i++)
        if (dump[flags[i].field].value)
            stats_add(machine, flags[i].stat, pid, 1);
    for (size_t i = 0; i < ARRAY_COUNT(costs); i++)
        stats_add(machine, costs[i].stat, pid,
                  wire_int64(wire_find(dump[DUMP_STATS].bytes, costs[i].field)));
    if (dump[DUMP_BUFFER_OVERRAN].value || dump[DUMP_CLIENT_ERROR].value == CLIENT_TIMED_OUT)
        stats_add(machine, &stat_heapprofd_buffer_overran, pid, 1);
    if (dump[DUMP_CLIENT_ERROR].value)
        stats_set(machine, &stat_heapprofd_client_error, pid, wire_int64(dump[DUMP_CLIENT_ERROR]));
    if (dump[DUMP_ORIG_SAMPLING_INTERVAL_BYTES].value)
        stats_set(machine, &stat_heapprofd_sampling_interval_adjusted, pid,
                  saturating_sub(wire_int64(dump[DUMP_SAMPLING_INTERVAL_BYTES]),
                                 wire_int64(dump[DUMP_ORIG_SAMPLING_INTERVAL_BYTES])));
}

static bool to_trace_time(const struct packet *packet, struct wire_field field, int64_t *ts) {
    return clock_to_trace_time(packet->machine, (struct clock){CLOCK_ID_MONOTONIC_COARSE},
                               wire_int64(field), ts);
}

static void add_dump_row(const struct packet *packet, const struct wire_field *dump,
                         const struct heap_sample *end) {
    struct key_map *seen = source_component(packet->machine, &seen_component);
    struct bytes key = KEY(end->upid, end->heap, (uint64_t)end->ts);
    if (!seen || key_map_find(seen, key) || !key_map_put(seen, key, 1))
        return;
    int64_t start;
    if (!dump[DUMP_START_TIMESTAMP].number ||
        !to_trace_time(packet, dump[DUMP_START_TIMESTAMP], &start))
        start = end->ts;
    struct heap_profile_table *profiles = heap_profile_table(packet->trace);
    row_id row = table_add_row(&profiles->base);
    column_set_int(&profiles->ts, row, start);
    column_set_int(&profiles->ts_end, row, end->ts);
    column_set_int(&profiles->dur, row, saturating_sub(end->ts, start));
    column_set_row(&profiles->upid, row, end->upid);
    column_set_string(&profiles->heap_name, row, end->heap);
}

static void read_dump(struct profile *profile, const struct packet *packet, struct bytes message) {
    struct wire_field dump[DUMP_FIELD_LIMIT];
    wire_index(message, dump, ARRAY_COUNT(dump));
    struct heap_sample sample = {0};
    if (!to_trace_time(packet, dump[DUMP_TIMESTAMP], &sample.ts))
        return;
    sample.upid = process_get(packet->machine, wire_uint32(dump[DUMP_PID]));
    if (dump[DUMP_HEAP_NAME].bytes.size)
        sample.heap = trace_intern(packet->trace, dump[DUMP_HEAP_NAME].bytes);
    add_dump_row(packet, dump, &sample);
    record_health(packet, dump);
    if (!sample.heap)
        sample.heap = trace_intern_text(packet->trace, "unknown");
    /* Versions that lack the first interval also miscount the allocations at the peak. */
    bool counts_peak = dump[DUMP_ORIG_SAMPLING_INTERVAL_BYTES].value;
    WIRE_FOR_EACH (field, message) {
        if (field.number != DUMP_SAMPLES)
            continue;
        struct wire_field in[HEAP_SAMPLE_FIELD_LIMIT];
        wire_index(field.bytes, in, ARRAY_COUNT(in));
        sample.callstack = in[HEAP_SAMPLE_CALLSTACK_ID].value;
        if (in[HEAP_SAMPLE_SELF_MAX].number)
            sample.totals =
                (struct totals){{counts_peak ? wire_int64(in[HEAP_SAMPLE_SELF_MAX_COUNT]) : 0,
                                 wire_int64(in[HEAP_SAMPLE_SELF_MAX])}};
        else
            sample.totals = (struct totals){
                {wire_int64(in[HEAP_SAMPLE_ALLOC_COUNT]),
                 wire_int64(in[HEAP_SAMPLE_SELF_ALLOCATED])},
                {wire_int64(in[HEAP_SAMPLE_FREE_COUNT]), wire_int64(in[HEAP_SAMPLE_SELF_FREED])}};
        VEC_PUSH(&profile->waiting, sample);
    }
}

/* Adds a row for `to` minus `from`, unless they are equal. */
static void add_change(struct trace *trace, const struct heap_sample *sample, row_id callsite,
                       struct amount from, struct amount to) {
    if (to.count == from.count && to.size == from.size)
        return;
    struct heap_profile_allocation_table *allocations = heap_profile_allocation_table(trace);
    row_id row = table_add_row(&allocations->base);
    column_set_int(&allocations->ts, row, sample->ts);
    column_set_row(&allocations->upid, row, sample->upid);
    column_set_string(&allocations->heap_name, row, sample->heap);
    column_set_row(&allocations->callsite_id, row, callsite);
    column_set_int(&allocations->count, row, to.count - from.count);
    column_set_int(&allocations->size, row, to.size - from.size);
}

static bool has_fallen(struct amount from, struct amount to) {
    return to.count < from.count || to.size < from.size;
}

static void commit_sample(struct profile *profile, const struct packet *packet,
                          const struct heap_sample *sample) {
    row_id callsite = map_get_row(&profile->callstacks, sample->callstack);
    if (callsite == NO_ROW)
        callsite =
            callstack_of_iid(packet->machine, packet->state, sample->upid, sample->callstack);
    if (callsite == NO_ROW)
        return;
    struct bytes key = KEY(sample->upid, sample->heap, sample->callstack, callsite);
    size_t place = (size_t)key_map_get(&profile->places, key, (int64_t)profile->previous.count);
    if (!VEC_EXTEND(&profile->previous, place + 1) ||
        !key_map_put(&profile->places, key, (int64_t)place))
        return;
    struct totals *before = &profile->previous.items[place];
    const struct totals *now = &sample->totals;
    if (has_fallen(before->allocated, now->allocated) || has_fallen(before->freed, now->freed)) {
        stats_add(packet->machine, &stat_heapprofd_malformed_packet, sample->upid, 1);
        return;
    }
    add_change(packet->trace, sample, callsite, before->allocated, now->allocated);
    if (!bytes_is(trace_text(packet->trace, sample->heap), JAVA_HEAP))
        add_change(packet->trace, sample, callsite, now->freed, before->freed);
    *before = *now;
}

static void parse_profile(const struct packet *packet) {
    struct profile *profile = sequence_component(packet->state, &profile_component);
    if (!profile)
        return;
    struct wire_field head[PROFILE_FIELD_LIMIT];
    wire_index(packet->payload, head, ARRAY_COUNT(head));
    if (head[PROFILE_INDEX].value != profile->next_index)
        stats_count(packet->machine, &stat_heapprofd_missing_packet);
    profile->next_index = head[PROFILE_INDEX].value + 1;

    read_entries(profile, packet, PROFILE_STRINGS, &profile->strings, read_string);
    read_entries(profile, packet, PROFILE_MAPPINGS, &profile->mappings, read_mapping);
    read_entries(profile, packet, PROFILE_FRAMES, &profile->frames, read_frame);
    read_entries(profile, packet, PROFILE_CALLSTACKS, &profile->callstacks, read_callstack);
    WIRE_FOR_EACH (field, packet->payload)
        if (field.number == PROFILE_PROCESS_DUMPS && importer_running(packet->importer))
            read_dump(profile, packet, field.bytes);

    /* A dump counts as unfinished from its first packet until its last. */
    bool continued = head[PROFILE_CONTINUED].value;
    stats_add(packet->machine, &stat_heapprofd_non_finalized_profile, NULL_INT,
              continued - profile->open);
    profile->open = continued;
    if (continued)
        return;
    VEC_FOR_EACH (&profile->waiting, sample)
        if (importer_running(packet->importer))
            commit_sample(profile, packet, sample);
    profile->waiting.count = 0;
    forget_names(profile);
}

DEFINE_PACKET_HANDLER(heap_profile, .field = PACKET_PROFILE_PACKET, .parse = parse_profile);
