/* The packets of a Perfetto trace. Reading one more kind is a file with a DEFINE_PACKET_HANDLER:
 *
 *     DEFINE_PACKET_HANDLER(battery, .field = PACKET_BATTERY, .parse = parse_battery);
 *
 * The reader deals with framing, compression, machines, sequences and clocks, and counts by name
 * the packets that no handler takes. Several handlers may take the same field.
 */
#ifndef PARSERS_PERFETTO_PACKETS_PACKET_H
#define PARSERS_PERFETTO_PACKETS_PACKET_H

#include "parsers/input/wire.h"
#include "parsers/load/clock_tracker.h"

/* A writer's incremental state, from one clearing to the next. It lasts as long as the load. */
struct sequence_state;

/* A few facts about a payload, in a form of its handler's own. */
struct packet_gist {
    uint64_t words[2];
};

typedef bool (*packet_skimmer)(struct bytes payload, struct packet_gist *gist);

struct packet {
    struct importer *importer;
    struct trace *trace;
    struct machine *machine;
    struct sequence_state *state; /* never NULL */
    uint32_t sequence_id;
    int64_t ts;           /* trace time; the latest seen so far if the packet has none */
    struct bytes payload; /* the handler's field */

    /* The rest is set only for `read`. */
    struct bytes whole;  /* the TracePacket */
    struct bytes digest; /* what the handler's `digest` wrote, aligned; empty if memory ran out */
    const struct packet_gist *gist; /* what its `skim` wrote, or NULL */
    bool has_ts;
    int64_t trusted_pid; /* 0 if absent */
    const struct packet_handler *handler;
};

struct packet_handler {
    const char *name;
    uint32_t field; /* in TracePacket */
    /* Optional, for a kind whose packets are large: the part of `read` that needs only the payload.
     * It runs on any thread, ahead of `read`, and appends to `to`. One handler of a field may have
     * it. */
    void (*digest)(struct bytes payload, struct buffer *to);
    /* Optional, and like `digest`, for a kind whose packets are small and many. It is offered most
     * payloads below 64 KB, and is false if it has no gist of one. `read` has to do without too. */
    packet_skimmer skim;
    /* Optional. Runs in file order, while the file is read. It decides what `parse` gets, by
     * calling packet_enqueue any number of times. Without it, each packet is queued as it is. */
    void (*read)(const struct packet *packet);
    /* Optional. Runs in time order, after the whole file has been read. */
    void (*parse)(const struct packet *packet);
};

REGISTRY_DECLARE(packet_handlers, struct packet_handler);

#define DEFINE_PACKET_HANDLER(id, ...)                                     \
    const struct packet_handler id##_handler = {.name = #id, __VA_ARGS__}; \
    REGISTRY_ADD(packet_handlers, struct packet_handler, id##_handler)

/* From `read`: copies `payload`, for the handler's `parse` to get at `ts`. */
void packet_enqueue(const struct packet *packet, int64_t ts, struct bytes payload);

/* Counts a part of a packet that no table holds, under that name. */
void packet_count_unread(const struct packet *packet, const char *part);

/* An entry of InternedData. It lasts as long as the load. */
struct interned {
    struct bytes message;
    int64_t memo; /* NULL_INT until whoever decodes this kind of entry keeps a result here */
};

/* The entry with that iid in that field of InternedData, or NULL. */
struct interned *sequence_interned(struct sequence_state *state, uint32_t field, uint64_t iid);

/* Hints that it will soon be asked for. */
void sequence_prefetch(const struct sequence_state *state, uint32_t field, uint64_t iid);

/* The string in field 2 of such an entry, kept in its memo; NULL_STRING if there is none. */
string_id sequence_string(struct sequence_state *state, uint32_t field, uint64_t iid);

/* The TracePacketDefaults in force; absent if there are none. */
struct bytes sequence_defaults(const struct sequence_state *state);

/* False from a lost packet until the writer next clears its state. */
bool sequence_is_valid(const struct sequence_state *state);

/* Like machine_component, for state that starts afresh when the writer clears its own. Only the
 * component's `init` and `destroy` are used. */
MUST_CHECK void *sequence_component(struct sequence_state *state,
                                    const struct component *component);

enum {
    LOSS_REASON_COUNT = 9
};

/* What a writer has lost, over the part of the file that has been read. */
struct sequence_losses {
    int64_t gaps;                       /* packets that said the one before them was lost */
    int64_t reasons[LOSS_REASON_COUNT]; /* those, by each bit of previous_packet_dropped */
    int64_t dependent;                  /* packets that needed incremental state */
    int64_t skipped;                    /* those that came while there was none */
};

/* NULL if no packet has had that sequence id. */
const struct sequence_losses *sequence_losses(struct machine *machine, uint32_t sequence_id);

#endif
