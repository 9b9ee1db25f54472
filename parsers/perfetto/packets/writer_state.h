/* What a sequence's thread descriptor sets up for the packets that follow: their thread, and the
 * bases that their deltas count from. */
#ifndef PARSERS_PERFETTO_PACKETS_WRITER_STATE_H
#define PARSERS_PERFETTO_PACKETS_WRITER_STATE_H

#include "parsers/perfetto/packets/packet.h"

struct writer_thread {
    bool known;
    int64_t pid, tid;
};

/* The thread that the sequence last described. It outlasts a clearing of the state. */
struct writer_thread writer_thread(const struct sequence_state *state);

/* The running totals of a sequence. A clearing or a lost packet resets them. */
struct writer_totals {
    bool has_bases; /* the next three are set */
    int64_t monotonic_ns, thread_ns, instructions;
    struct map counters; /* incremental counters' values, by uuid, as the bits of a double */
};

/* Only while the file is read. NULL if memory runs out. */
MUST_CHECK struct writer_totals *writer_totals(struct sequence_state *state);

/* Applies a ThreadDescriptor. `tid` is what writer_thread will give. */
void writer_describe_thread(struct sequence_state *state, struct bytes descriptor, int64_t tid);

/* A thread in a sandbox knows only its own numbering, so its process tells it from others. */
static inline int64_t sandboxed_tid(int64_t tid, int64_t pid) {
    return (int64_t)((uint64_t)pid << 32 | (uint64_t)tid);
}

#endif
