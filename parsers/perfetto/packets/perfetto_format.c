/* Perfetto's own format: a protobuf message whose one repeated field holds the packets. */
#include "parsers/input/descriptors.h"
#include "parsers/input/wire.h"
#include "parsers/load/format.h"
#include "parsers/perfetto/packets/packet_chunks.h"
#include "parsers/perfetto/packets/packet_reader.h"
#include "protos/perfetto/packet.pb.h"

enum {
    PACKET_TAG = TRACE_PACKET << 3 | WIRE_BYTES,
    CONVINCING_PACKETS = 4,
};

enum evidence {
    EVIDENCE_AGAINST,
    EVIDENCE_NONE,
    EVIDENCE_FOR
};

static enum evidence weigh_field(uint64_t number, enum wire_type type) {
    const struct descriptor_member *known =
        descriptor_member(descriptor_find(BYTES(PACKET_FULL_NAME)), (uint32_t)number);
    if (!known)
        return EVIDENCE_NONE;
    return type == wire_type_of(known->kind) ? EVIDENCE_FOR : EVIDENCE_AGAINST;
}

/* `missing` is how many of the packet's bytes lie beyond the head. */
static enum evidence weigh_packet(struct bytes packet, uint64_t missing) {
    enum evidence best = EVIDENCE_NONE;
    for (struct wire_field field; wire_next(&packet, &field);) {
        enum evidence evidence = weigh_field(field.number, field.type);
        if (evidence != EVIDENCE_NONE)
            best = evidence;
        if (best == EVIDENCE_AGAINST)
            return best;
    }
    if (!packet.size)
        return best;
    struct field_header last = field_header_of(packet);
    if (!missing || (last.size && last.length > missing + (packet.size - last.size)))
        return EVIDENCE_AGAINST;
    enum evidence evidence = last.size ? weigh_field(last.tag >> 3, WIRE_BYTES) : EVIDENCE_NONE;
    return evidence == EVIDENCE_NONE ? best : evidence;
}

/* The format has no magic number, and its first byte is a line feed, so this reads some packets. */
static enum format_match sniff(struct bytes head) {
    unsigned plausible = 0;
    bool faulty = false;
    while (head.size && plausible < CONVINCING_PACKETS && !faulty) {
        struct field_header header = field_header_of(head);
        struct bytes packet = bytes_first(bytes_after(head, header.size), header.length);
        enum evidence evidence = header.tag == PACKET_TAG && header.size
                                     ? weigh_packet(packet, header.length - packet.size)
                                     : EVIDENCE_AGAINST;
        faulty = evidence == EVIDENCE_AGAINST;
        plausible += evidence == EVIDENCE_FOR;
        head = bytes_after(head, header.size + packet.size);
    }
    if (!plausible)
        return MATCH_NONE;
    return faulty ? MATCH_POSSIBLE : MATCH_LIKELY;
}

static void read_trace(struct importer *importer, struct input *input) {
    struct packet_reader *reader = packet_reader_get(importer);
    if (!reader)
        return;
    packet_reader_read(reader, input);
    packet_reader_flush(reader);
}

DEFINE_FORMAT(proto, .name = "Perfetto trace", .sniff = sniff, .read = read_trace,
              .reads_on_pool = true, .claims_machine = true);
