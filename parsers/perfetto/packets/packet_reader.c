#include "parsers/perfetto/packets/packet_reader.h"

#include <stdio.h>

#include "parsers/input/descriptors.h"
#include "parsers/load/machines.h"
#include "parsers/load/stats.h"
#include "parsers/perfetto/packets/packet_chunks.h"
#include "parsers/perfetto/packets/sequence.h"
#include "protos/perfetto/packet.pb.h"

#define STATE_ADVICE                                                                        \
    "Use a larger buffer, or set incremental_state_config.clear_period_ms so that writers " \
    "repeat their state."
DEFINE_STAT(packet_not_understood, STAT_INFO, "Packets of a kind that is not read.",
            .advice = "No table holds their data: leave that data source out of the recording, or "
                      "open the trace in Perfetto.",
            .indexed = true);
DEFINE_STAT(packet_skipped_seq_needs_incremental_state_invalid, STAT_NOTICE,
            "Packets skipped because the earlier packets that they depend on were lost.",
            .advice = STATE_ADVICE);
DEFINE_STAT(interned_data_skipped_incremental_state_invalid, STAT_NOTICE,
            "Packets whose interned data was ignored because earlier packets were lost.",
            .advice = "Events may lack their names. Use a larger buffer, and set "
                      "SEQ_INCREMENTAL_STATE_CLEARED on each sequence's first packet.");

#define DEFINE_UNSEQUENCED(id, what)                                             \
    DEFINE_STAT(id##_missing_sequence_id, STAT_ERROR,                            \
                "Packets that " what " but have no trusted_packet_sequence_id.", \
                .advice = "Give each writer's packets a trusted_packet_sequence_id other than 0.")
DEFINE_UNSEQUENCED(packet, "need incremental state");
DEFINE_UNSEQUENCED(incremental_state_cleared, "clear incremental state");
DEFINE_UNSEQUENCED(previous_packet_dropped, "follow a loss");
DEFINE_UNSEQUENCED(trace_packet_defaults, "set defaults");
DEFINE_UNSEQUENCED(interned_data, "intern data");

/* A handler, in the list of those for its field. */
struct route {
    const struct packet_handler *handler;
    struct route *next;
    sorter_sink sink;
};

/* The fields that any packet may have. */
struct envelope {
    struct bytes whole;
    struct bytes interned, defaults;
    struct wire_field data; /* the last field that is not part of the envelope */
    const struct packet_gist *gist;
    uint32_t data_count;
    uint32_t sequence_id, machine_id, clock_id, flags, loss_reasons;
    int64_t timestamp, trusted_pid;
    bool has_timestamp, has_sequence_id, is_first, is_marker;
};

/* A packet whose clock could not be converted when it was read. */
struct waiting_packet {
    struct bytes whole;
    struct sequence_state *state;
    struct clock_domain *clock;
    int64_t reading;
    bool in_ns;
};

struct packet_reader {
    struct importer *importer;
    struct sequences *host, *recent;
    uint32_t recent_id; /* of that machine, in the packets */
    bool host_is_known;
    VEC(struct waiting_packet) waiting;
    struct arena waiting_bytes;
    /* The chunk at hand, and the first of its digests that has not been passed. */
    const struct packet_chunk *chunk;
    size_t next_digest;
    struct buffer own_digest;
    struct route *routes;
    uint16_t first_route[PACKET_FIELD_LIMIT]; /* one more than its index; 0 for none */
};

/* A queued packet is the address of its state, and then its payload. */
static void deliver_packet(void *context, int64_t ts, struct bytes queued) {
    const struct route *route = context;
    struct sequence_state *state;
    memcpy((void *)&state, queued.data, sizeof(void *));
    struct machine *machine = state->machine;
    route->handler->parse(&(struct packet){machine->importer, machine->trace, machine, state,
                                           state->sequence->id, ts,
                                           bytes_after(queued, sizeof(void *))});
}

static void init_reader(void *state, struct machine *host) {
    struct packet_reader *reader = state;
    struct importer *importer = reader->importer = host->importer;
    reader->routes =
        arena_alloc(&importer->arena, REGISTRY_COUNT(packet_handlers) * sizeof *reader->routes);
    if (!reader->routes)
        return;
    for (size_t i = REGISTRY_COUNT(packet_handlers); i-- > 0;) {
        struct route *route = &reader->routes[i];
        route->handler = packet_handlers_first[i];
        if (route->handler->parse)
            route->sink = sorter_add_sink(importer->sorter, deliver_packet, route);
        uint16_t *first = &reader->first_route[route->handler->field];
        route->next = *first ? &reader->routes[*first - 1] : NULL;
        *first = (uint16_t)(i + 1);
    }
    reader->host = reader->recent = source_component(host, &sequences_component);
}

static void drop_waiting(void *state) {
    struct packet_reader *reader = state;
    VEC_FREE(&reader->waiting);
    buffer_free(&reader->own_digest);
    arena_free(&reader->waiting_bytes);
    reader->waiting_bytes = (struct arena){0};
}

static const struct component reader_component = {
    .size = sizeof(struct packet_reader), .init = init_reader, .destroy = drop_waiting};

struct packet_reader *packet_reader_get(struct importer *importer) {
    struct packet_reader *reader = source_component(importer->machines.items[0], &reader_component);
    return reader && reader->host ? reader : NULL;
}

static const struct route *first_route(const struct packet_reader *reader, uint32_t field) {
    size_t position = field < PACKET_FIELD_LIMIT ? reader->first_route[field] : 0;
    return position ? &reader->routes[position - 1] : NULL;
}

static ALWAYS_INLINE void enqueue(const struct route *route, const struct packet *packet,
                                  int64_t ts, struct bytes payload) {
    char *room = sorter_reserve(packet->state->sequence->group->packets, route->sink, ts, 0,
                                sizeof(void *) + payload.size);
    if (!room)
        return;
    memcpy(room, (const void *)&packet->state, sizeof(void *));
    if (payload.size)
        memcpy(room + sizeof(void *), payload.data, payload.size);
}

void packet_enqueue(const struct packet *packet, int64_t ts, struct bytes payload) {
    const struct packet_reader *reader = packet_reader_get(packet->importer);
    if (!reader || !packet->handler->parse)
        return;
    const struct route *route = first_route(reader, packet->handler->field);
    while (route->handler != packet->handler)
        route = route->next;
    enqueue(route, packet, ts, payload);
}

/* False if the field is not part of the envelope. */
static ALWAYS_INLINE bool take_envelope_field(struct envelope *envelope, struct wire_field field) {
    switch (field.number) {
    case PACKET_TIMESTAMP:
        envelope->timestamp = max_int(wire_int64(field), -INT64_MAX);
        return envelope->has_timestamp = true;
    case PACKET_TRUSTED_PACKET_SEQUENCE_ID:
        envelope->sequence_id = wire_uint32(field);
        return envelope->has_sequence_id = true;
    case PACKET_SEQUENCE_FLAGS:
        envelope->flags |= wire_uint32(field);
        return true;
    case PACKET_INCREMENTAL_STATE_CLEARED:
        envelope->flags |= field.value ? SEQUENCE_STATE_CLEARED : 0;
        return true;
    case PACKET_INTERNED_DATA:
        envelope->interned = field.bytes;
        return true;
    case PACKET_TRACE_PACKET_DEFAULTS:
        envelope->defaults = field.bytes;
        return true;
    case PACKET_TIMESTAMP_CLOCK_ID:
        envelope->clock_id = wire_uint32(field);
        return true;
    case PACKET_MACHINE_ID:
        envelope->machine_id = wire_uint32(field);
        return true;
    case PACKET_PREVIOUS_PACKET_DROPPED:
        envelope->loss_reasons = wire_uint32(field);
        return true;
    case PACKET_TRUSTED_PID:
        envelope->trusted_pid = wire_int32(field);
        return true;
    case PACKET_FIRST_PACKET_ON_SEQUENCE:
        envelope->is_first = field.value;
        return true;
    case PACKET_SYNCHRONIZATION_MARKER:
        return envelope->is_marker = true;
    default:
        return field.number == PACKET_TRUSTED_UID;
    }
}

static bool open_envelope(struct bytes whole, struct envelope *envelope) {
    *envelope = (struct envelope){.whole = whole};
    for (struct wire_field field; wire_next(&whole, &field);) {
        if (!take_envelope_field(envelope, field)) {
            envelope->data = field;
            envelope->data_count++;
        }
    }
    return !whole.size;
}

static void count_unhandled(struct machine *machine, uint32_t field) {
    enum {
        NUMBERED_KINDS = 2000 /* one past the numbers set aside for extensions */
    };
    const struct descriptor_member *known =
        descriptor_member(descriptor_find(BYTES(PACKET_FULL_NAME)), field);
    char numbered[sizeof "field_4294967295"] = "unknown";
    if (field < NUMBERED_KINDS)
        (void)snprintf(numbered, sizeof numbered, "field_%u", field);
    stats_count_kind(machine, &stat_packet_not_understood,
                     known ? descriptor_text(known->name) : bytes_of(numbered));
}

/* What the pool has made of a field of the chunk at hand; absent if nothing. */
static struct bytes ready_digest(struct packet_reader *reader, struct bytes field) {
    const struct packet_chunk *chunk = reader->chunk;
    for (; chunk && reader->next_digest < chunk->digests.count; reader->next_digest++) {
        const struct packet_digest *digest = &chunk->digests.items[reader->next_digest];
        if (digest->field == field.data)
            return (struct bytes){chunk->digested.data + digest->offset, digest->size};
        if (!field.data || digest->field > field.data)
            break;
    }
    return NO_BYTES;
}

static void find_digest(struct packet_reader *reader, struct packet *packet) {
    packet->digest = ready_digest(reader, packet->payload);
    if (packet->digest.data)
        return;
    reader->own_digest.size = 0;
    packet->handler->digest(packet->payload, &reader->own_digest);
    packet->digest = buffer_bytes(&reader->own_digest);
}

static ALWAYS_INLINE void dispatch_field(struct packet_reader *reader, struct packet *packet,
                                         struct wire_field field) {
    const struct route *route = first_route(reader, field.number);
    if (UNLIKELY(!route))
        count_unhandled(packet->machine, field.number);
    packet->payload = field.bytes;
    for (; route; route = route->next) {
        packet->handler = route->handler;
        if (UNLIKELY(route->handler->digest))
            find_digest(reader, packet);
        if (route->handler->read)
            route->handler->read(packet);
        else if (route->handler->parse)
            enqueue(route, packet, packet->ts, packet->payload);
    }
}

static void dispatch_each_field(struct packet_reader *reader, struct packet *packet) {
    struct envelope ignored = {0};
    WIRE_FOR_EACH (field, packet->whole)
        if (!take_envelope_field(&ignored, field))
            dispatch_field(reader, packet, field);
}

static ALWAYS_INLINE void dispatch(struct packet_reader *reader, const struct envelope *envelope,
                                   struct sequence_state *state, int64_t ts) {
    struct packet packet = {.importer = reader->importer,
                            .trace = state->machine->trace,
                            .machine = state->machine,
                            .state = state,
                            .sequence_id = envelope->sequence_id,
                            .ts = ts,
                            .whole = envelope->whole,
                            .gist = envelope->gist,
                            .has_ts = envelope->has_timestamp,
                            .trusted_pid = envelope->trusted_pid};
    if (LIKELY(envelope->data_count == 1))
        dispatch_field(reader, &packet, envelope->data);
    else
        dispatch_each_field(reader, &packet);
}

/* Among other files, times with no clock are not trace time, but boot time or the file's own. */
static uint32_t first_default_clock(struct importer *importer) {
    const struct planned_file *plan = importer->source->plan;
    if (!importer->is_merging)
        return 0;
    uint32_t id = plan && plan->is_clockless ? CLOCK_ID_TRACE_FILE : CLOCK_ID_BOOTTIME;
    clock_set_trace_clock(importer->host, id);
    return id;
}

/* A file was recorded on the machine of its first packet, whatever id that has. */
static struct sequences *switch_machine(struct packet_reader *reader, uint32_t raw_id) {
    struct importer *importer = reader->importer;
    if (reader->host_is_known && !raw_id)
        return reader->host;
    struct machine *machine = source_machine(importer, raw_id);
    if (machine && !reader->host_is_known) {
        source_claim_machine(importer, machine);
        struct sequences *host = source_component(importer->host, &sequences_component);
        if (!host)
            return NULL;
        host->default_clock_id = first_default_clock(importer);
        reader->host = host;
        reader->host_is_known = true;
    }
    struct sequences *group = machine ? source_component(machine, &sequences_component) : NULL;
    if (group && !group->by_id.count)
        group->default_clock_id = reader->host->default_clock_id;
    return group;
}

static void count_loss(struct sequence_losses *losses, uint32_t reasons) {
    losses->gaps++;
    for (size_t bit = 0; bit < LOSS_REASON_COUNT; bit++)
        losses->reasons[bit] += reasons >> bit & 1;
}

static void count_unsequenced(struct machine *machine, const struct envelope *envelope) {
    if (envelope->flags & SEQUENCE_STATE_CLEARED)
        log_sequence_fault(machine, &stat_incremental_state_cleared_missing_sequence_id, 0);
    else if (envelope->loss_reasons)
        log_sequence_fault(machine, &stat_previous_packet_dropped_missing_sequence_id, 0);
    if (envelope->defaults.data)
        log_sequence_fault(machine, &stat_trace_packet_defaults_missing_sequence_id, 0);
    if (envelope->interned.data)
        log_sequence_fault(machine, &stat_interned_data_missing_sequence_id, 0);
}

static void update_state(struct sequence *sequence, const struct envelope *envelope, bool is_new) {
    struct machine *machine = sequence->group->machine;
    if (!envelope->has_sequence_id) {
        count_unsequenced(machine, envelope);
        return;
    }
    sequence->has_first_packet |= envelope->is_first;
    /* The service marks the first packet of every sequence as following a loss. */
    if (envelope->loss_reasons && !is_new)
        count_loss(&sequence->losses, envelope->loss_reasons);
    if (envelope->flags & SEQUENCE_STATE_CLEARED)
        sequence_clear(sequence);
    else if (envelope->loss_reasons)
        sequence_lose_packets(sequence);
    if (envelope->defaults.data)
        sequence_set_defaults(sequence, envelope->defaults);
    if (envelope->interned.data && sequence->state->valid)
        sequence_intern(sequence, envelope->interned);
    else if (envelope->interned.data)
        log_sequence_fault(machine, &stat_interned_data_skipped_incremental_state_invalid,
                           sequence->id);
}

static struct sequence *enter_sequence(struct packet_reader *reader,
                                       const struct envelope *envelope) {
    struct sequences *group = reader->recent;
    bool tells_machine = !envelope->is_marker || envelope->machine_id;
    if (UNLIKELY(reader->host_is_known ? envelope->machine_id != reader->recent_id
                                       : tells_machine)) {
        group = switch_machine(reader, envelope->machine_id);
        if (!group)
            return NULL;
        reader->recent = group;
        reader->recent_id = envelope->machine_id;
    }
    size_t known = group->by_id.count;
    struct sequence *sequence = sequence_find(group, envelope->sequence_id);
    if (sequence && ((envelope->flags & SEQUENCE_STATE_CLEARED) || envelope->loss_reasons ||
                     envelope->is_first || envelope->defaults.data || envelope->interned.data))
        update_state(sequence, envelope, group->by_id.count != known);
    return sequence;
}

/* These are about the recording itself, and their timestamps stand as they are. */
static bool is_outside_time(uint32_t field) {
    return field == PACKET_CLOCK_SNAPSHOT || field == PACKET_REMOTE_CLOCK_SYNC ||
           field == PACKET_SERVICE_EVENT || field == PACKET_EXTENSION_DESCRIPTOR;
}

static void wait_for_clock(struct packet_reader *reader, struct bytes whole,
                           struct sequence *sequence, int64_t ns) {
    VEC_PUSH(&reader->waiting,
             (struct waiting_packet){arena_copy(&reader->waiting_bytes, whole), sequence->state,
                                     sequence->clock, ns, clock_is_defined(sequence->clock)});
}

/* False if the packet has to wait for the end of the file. */
static ALWAYS_INLINE bool convert_timestamp(struct packet_reader *reader,
                                            const struct envelope *envelope,
                                            struct sequence *sequence, int64_t *ts) {
    uint32_t id = envelope->clock_id ? envelope->clock_id : sequence->state->default_clock_id;
    if (!id)
        id = sequence->group->default_clock_id;
    /* Older Chrome stamps these with its monotonic clock, and may never relate that to another. */
    bool is_chrome = (envelope->data.number == PACKET_CHROME_EVENTS ||
                      envelope->data.number == PACKET_CHROME_METADATA) &&
                     (!id || id == CLOCK_ID_MONOTONIC);
    if (is_chrome)
        id = CLOCK_ID_MONOTONIC;
    *ts = envelope->timestamp;
    if (!id)
        return true;
    if (UNLIKELY(id != sequence->clock_id)) {
        struct clock clock = {id, clock_is_per_sequence(id) ? sequence->id : 0};
        struct clock_domain *domain = clock_domain(sequence->group->machine, clock);
        if (!domain)
            return false;
        sequence->clock_id = id;
        sequence->clock = domain;
    }
    int64_t ns = clock_advance(sequence->clock, envelope->timestamp);
    if (LIKELY(clock_convert(sequence->clock, ns, ts)) || is_chrome)
        return true;
    wait_for_clock(reader, envelope->whole, sequence, ns);
    return false;
}

static ALWAYS_INLINE void read_data(struct packet_reader *reader, const struct envelope *envelope,
                                    struct sequence *sequence) {
    struct sequences *group = sequence->group;
    int64_t ts = envelope->timestamp;
    if (!envelope->has_timestamp)
        ts = max_int(group->latest_ts, sorter_latest_ts(reader->importer->sorter));
    if (LIKELY(!is_outside_time(envelope->data.number))) {
        if (envelope->flags & SEQUENCE_NEEDS_STATE) {
            sequence->losses.dependent++;
            if (UNLIKELY(!sequence->state->valid)) {
                sequence->losses.skipped++;
                log_sequence_fault(group->machine,
                                   sequence->id
                                       ? &stat_packet_skipped_seq_needs_incremental_state_invalid
                                       : &stat_packet_missing_sequence_id,
                                   sequence->id);
                return;
            }
        }
        if (envelope->has_timestamp && !convert_timestamp(reader, envelope, sequence, &ts))
            return;
        group->latest_ts = max_int(group->latest_ts, ts);
    } else if (reader->importer->is_merging && envelope->data.number == PACKET_SERVICE_EVENT &&
               envelope->has_timestamp && !convert_timestamp(reader, envelope, sequence, &ts)) {
        return;
    }
    dispatch(reader, envelope, sequence->state, ts);
}

/* Recursive: IMPORTER_MAX_NESTING bounds it. Returns the stat for the fault that it stopped at. */
static const struct stat_def *read_packets(struct packet_reader *reader, struct input *input);

static void read_compressed(struct packet_reader *reader, struct wire_field field) {
    struct importer *importer = reader->importer;
    if (!importer_enter(importer))
        return;
    struct bytes unpacked = ready_digest(reader, field.bytes);
    struct input compressed;
    struct input plain;
    input_open_memory(&compressed, field.bytes, importer->error);
    input_open_memory(&plain, unpacked, importer->error);
    if ((unpacked.data ||
         input_open_compressed(&plain, &compressed, packet_compression(field.number, field.bytes),
                               importer->meter)) &&
        (read_packets(reader, &plain) || plain.end != INPUT_ENDED))
        stats_count(importer->host, &stat_trace_corrupt);
    importer->nesting--;
    input_close(&plain);
}

static __attribute__((noinline)) void read_any_packet(struct packet_reader *reader,
                                                      struct bytes whole) {
    struct envelope envelope;
    if (UNLIKELY(!open_envelope(whole, &envelope))) {
        stats_count(reader->importer->host, &stat_trace_corrupt);
    } else if (UNLIKELY(envelope.data.number == PACKET_COMPRESSED_PACKETS ||
                        envelope.data.number == PACKET_ZSTD_COMPRESSED_PACKETS)) {
        read_compressed(reader, envelope.data);
    } else if (LIKELY(whole.size)) {
        struct sequence *sequence = enter_sequence(reader, &envelope);
        if (LIKELY(sequence))
            read_data(reader, &envelope, sequence);
    }
}

static ALWAYS_INLINE void read_packet(struct packet_reader *reader, struct bytes whole,
                                      const struct packet_outline *outline) {
    struct sequences *group = reader->recent;
    if (UNLIKELY(reader->recent_id || !reader->host_is_known ||
                 !first_route(reader, outline->field))) {
        read_any_packet(reader, whole);
        return;
    }
    struct envelope envelope = {.whole = whole,
                                .data = {outline->field,
                                         WIRE_BYTES,
                                         0,
                                         {whole.data + outline->data_start, outline->data_size}},
                                .gist = outline->has_gist ? &outline->gist : NULL,
                                .data_count = 1,
                                .sequence_id = outline->sequence_id,
                                .clock_id = outline->clock_id,
                                .flags = outline->needs_state ? SEQUENCE_NEEDS_STATE : 0,
                                .timestamp = outline->timestamp,
                                .trusted_pid = outline->trusted_pid,
                                .has_timestamp = outline->has_timestamp};
    struct sequence *sequence = group->recent;
    if (!sequence || sequence->id != envelope.sequence_id)
        sequence = sequence_find(group, envelope.sequence_id);
    if (LIKELY(sequence))
        read_data(reader, &envelope, sequence);
}

static const struct stat_def *read_packets(struct packet_reader *reader, struct input *input) {
    struct importer *importer = reader->importer;
    struct packet_chunks *chunks = packet_chunks_open(importer, input);
    if (!chunks)
        return NULL;
    const struct packet_chunk *outer_chunk = reader->chunk;
    size_t outer_digest = reader->next_digest;
    while (importer_running(importer) && (reader->chunk = packet_chunks_take(chunks))) {
        reader->next_digest = 0;
        const struct packet_chunk *chunk = reader->chunk;
        VEC_FOR_EACH (&chunk->outlines.list, outline) {
            if (!importer_running(importer))
                break;
            read_packet(reader, packet_outline_bytes(outline, chunk->fields), outline);
        }
    }
    reader->chunk = outer_chunk;
    reader->next_digest = outer_digest;
    return packet_chunks_close(chunks);
}

void packet_reader_read(struct packet_reader *reader, struct input *input) {
    const struct stat_def *fault = read_packets(reader, input);
    if (fault)
        stats_count(reader->importer->host, fault);
}

void packet_reader_flush(struct packet_reader *reader) {
    VEC_FOR_EACH (&reader->waiting, packet) {
        if (!importer_running(reader->importer))
            break;
        int64_t ns =
            packet->in_ns ? packet->reading : clock_advance(packet->clock, packet->reading);
        int64_t ts;
        struct envelope envelope;
        if (!clock_convert(packet->clock, ns, &ts))
            clock_count_failure(packet->clock);
        else if (open_envelope(packet->whole, &envelope))
            dispatch(reader, &envelope, packet->state, ts);
    }
    drop_waiting(reader);
}
