/* Cuts a stream into chunks of whole packets. The pool reads them ahead, and does whatever needs no
 * state: it outlines every packet, decompresses those that hold others, and runs the `digest` of
 * the large ones. */
#ifndef PARSERS_PERFETTO_PACKETS_PACKET_CHUNKS_H
#define PARSERS_PERFETTO_PACKETS_PACKET_CHUNKS_H

#include "base/pipeline.h"
#include "parsers/input/input.h"
#include "parsers/load/stats.h"
#include "parsers/perfetto/packets/packet_outline.h"

/* What was made of a field of a packet. */
struct packet_digest {
    const char *field;   /* where its bytes start */
    size_t offset, size; /* in the chunk's `digested` */
};

struct packet_chunk {
    struct bytes fields; /* of a Trace message. They are well formed. */
    struct packet_outlines outlines;
    VEC(struct packet_digest) digests; /* in the order of the packets */
    struct buffer digested;
    struct buffer storage;
};

/* Its members are private, and it must not move. */
struct packet_chunks {
    struct input *input;
    struct input_meter *meter;
    struct buffer left_over; /* the start of a packet, read with the chunk before */
    const struct stat_def *fault;
    struct error error; /* the input's, while the pool has it */
    struct error *outer_error;
    struct pool no_threads;
    struct pipeline pipeline;
    struct packet_chunk ring[PIPELINE_MAX_DEPTH];
};

/* NULL if memory runs out. The input is theirs until they are closed. */
MUST_CHECK struct packet_chunks *packet_chunks_open(struct importer *importer, struct input *input);

/* The next chunk, which lasts until the next call; NULL after the last. */
const struct packet_chunk *packet_chunks_take(struct packet_chunks *chunks);

/* Returns the stat for the fault that the stream stopped at, if any. */
const struct stat_def *packet_chunks_close(struct packet_chunks *chunks);

/* The tag and length at the front of a field of bytes that may be cut short. */
struct field_header {
    uint64_t tag, length;
    size_t size; /* 0 if there is no such header */
};

struct field_header field_header_of(struct bytes bytes);

/* How a field of a packet compresses the packets in it; COMPRESSION_NONE if it holds none. */
enum compression packet_compression(uint32_t field, struct bytes bytes);

#endif
