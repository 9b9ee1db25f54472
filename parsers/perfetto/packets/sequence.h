/* The insides of packet sequences, for the packet reader and for track events, whose hot path
 * cannot afford a lookup per packet. Other handlers use the functions in packet.h. */
#ifndef PARSERS_PERFETTO_PACKETS_SEQUENCE_H
#define PARSERS_PERFETTO_PACKETS_SEQUENCE_H

#include "parsers/load/sorter.h"
#include "parsers/load/stats.h"
#include "parsers/perfetto/packets/packet.h"

/* The sequences of one machine in one source. */
struct sequences {
    struct machine *machine;
    struct map by_id;
    struct sequence *recent;
    struct incremental_state *newest; /* of a list of them all */
    struct sorter_stream *packets, *track_events;
    int64_t latest_ts;
    uint32_t default_clock_id; /* of timestamps that name none; 0 if they are trace time */
    struct args details;       /* scratch */
};

/* The packets of one writer. */
struct sequence {
    struct sequences *group;
    uint32_t id;
    struct sequence_state *state; /* the current one */
    bool has_first_packet;
    struct sequence_losses losses;
    uint32_t clock_id; /* of the last timestamp, so that its domain is at hand */
    struct clock_domain *clock;
};

enum {
    FIELDS_WITH_KNOWN_STRINGS = 4
};

/* What lasts from one clearing to the next. */
struct incremental_state {
    struct incremental_state *older;
    struct map interned;
    struct key_map interned_by_hash; /* those whose ids are too long for a key of that map */
    /* For the first fields, the strings that have been looked up, by iid. They spare each track
     * event the cache misses of `interned`. */
    VEC(string_id) strings[FIELDS_WITH_KNOWN_STRINGS];
    struct map components;
    bool has_thread; /* this and the thread's ids carry over to the next */
    int64_t pid, tid;
};

/* A new one begins whenever a member changes, because queued packets refer to the old one. */
struct sequence_state {
    struct sequence *sequence;
    struct machine *machine;
    struct incremental_state *incremental;
    struct bytes defaults;
    uint32_t default_clock_id;
    bool valid;
    struct event_context *event_context; /* made by the track event reader */
};

extern const struct component sequences_component;

/* Added on first mention. NULL if memory runs out. */
MUST_CHECK struct sequence *sequence_find(struct sequences *group, uint32_t id);

/* sequence_string, for a field below FIELDS_WITH_KNOWN_STRINGS. */
static ALWAYS_INLINE string_id sequence_frequent_string(struct sequence_state *state,
                                                        uint32_t field, uint64_t iid) {
    const struct incremental_state *incremental = state->incremental;
    string_id known = iid < incremental->strings[field].count
                          ? incremental->strings[field].items[iid]
                          : NULL_STRING;
    return LIKELY(known) ? known : sequence_string(state, field, iid);
}

void sequence_clear(struct sequence *sequence);
void sequence_lose_packets(struct sequence *sequence);
void sequence_set_defaults(struct sequence *sequence, struct bytes defaults);
void sequence_intern(struct sequence *sequence, struct bytes interned_data);

/* Counts a fault, with one number as its detail in _trace_import_logs. */
void log_numbered_fault(struct machine *machine, const struct stat_def *stat, const char *key,
                        uint64_t number);

static inline void log_sequence_fault(struct machine *machine, const struct stat_def *stat,
                                      uint32_t sequence_id) {
    log_numbered_fault(machine, stat, "packet_sequence_id", sequence_id);
}

#endif
