/* What can be told of a packet without knowing those before it, and so on any thread.
 *
 * Most packets of most traces are "usual": small, with one field of data, and with nothing that
 * changes their sequence's state. The reader does not look at the bytes of their envelopes. */
#ifndef PARSERS_PERFETTO_PACKETS_PACKET_OUTLINE_H
#define PARSERS_PERFETTO_PACKETS_PACKET_OUTLINE_H

#include "parsers/perfetto/packets/packet.h"

struct packet_outline {
    uint32_t start, size; /* in its chunk */
    uint16_t field;       /* of the data. 0 unless the packet is usual: the rest is then unset. */
    uint16_t data_start, data_size; /* in the packet */
    uint8_t clock_id;
    bool has_timestamp : 1, needs_state : 1, has_gist : 1;
    int64_t timestamp;
    uint32_t sequence_id;
    int32_t trusted_pid;
    struct packet_gist gist;
};

struct packet_outlines {
    VEC(struct packet_outline) list;
};

/* Replaces `outlines` with those of the packets among the fields of a Trace message. */
void packet_outlines_make(struct bytes fields, struct packet_outlines *outlines);

static inline struct bytes packet_outline_bytes(const struct packet_outline *outline,
                                                struct bytes fields) {
    return (struct bytes){fields.data + outline->start, outline->size};
}

#endif
