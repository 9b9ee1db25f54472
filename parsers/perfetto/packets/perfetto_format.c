/* Perfetto's own format: a protobuf message whose one repeated field holds the packets. This file
 * recognises it and cuts it into packets, as the bytes arrive. */
#include "parsers/input/descriptors.h"
#include "parsers/input/wire.h"
#include "parsers/load/format.h"
#include "parsers/load/stats.h"
#include "parsers/perfetto/packets/packet_reader.h"
#include "protos/perfetto/packet.pb.h"

enum {
    PACKET_TAG = TRACE_PACKET << 3 | WIRE_BYTES,
    MAX_HEADER_SIZE = 2 * VARINT_MAX_SIZE, /* a tag and a length */
    MAX_PACKET_SIZE = 1 << 30,
    CONVINCING_PACKETS = 4,
};

/* The tag and length at the front of a field of bytes that may be cut short. */
struct field_header {
    uint64_t tag, length;
    size_t size; /* 0 if there is no such header */
};

static struct field_header read_header(struct bytes bytes) {
    struct field_header header = {0};
    const char *end = bytes_end(bytes);
    const char *at = varint_read(bytes.data, end, &header.tag);
    if (at && (header.tag & 7) == WIRE_BYTES && (at = varint_read(at, end, &header.length)))
        header.size = (size_t)(at - bytes.data);
    return header;
}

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
    struct field_header last = read_header(packet);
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
        struct field_header header = read_header(head);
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

/* Recursive: IMPORTER_MAX_NESTING bounds it. */
static const struct stat_def *read_packets(struct importer *importer, struct packet_reader *reader,
                                           struct input *input);

static void read_compressed(struct importer *importer, struct packet_reader *reader,
                            struct compressed_packets packets) {
    if (!importer_enter(importer))
        return;
    struct input compressed;
    struct input plain;
    input_open_memory(&compressed, packets.bytes, importer->error);
    if (input_open_compressed(&plain, &compressed, packets.compression, importer->meter) &&
        (read_packets(importer, reader, &plain) || plain.end != INPUT_ENDED))
        stats_count(importer->host, &stat_trace_corrupt);
    importer->nesting--;
    input_close(&plain);
    input_close(&compressed);
}

/* Reads the fields that the window holds whole. */
static void read_window(struct importer *importer, struct packet_reader *reader,
                        struct input *input) {
    struct bytes rest = input->window;
    for (struct wire_field field; importer_running(importer) && wire_next(&rest, &field);) {
        if (UNLIKELY(field.number != TRACE_PACKET))
            continue;
        struct compressed_packets inside = packet_reader_read(reader, field.bytes);
        if (UNLIKELY(inside.bytes.data))
            read_compressed(importer, reader, inside);
    }
    input_consume(input, input->window.size - rest.size);
}

/* Returns the stat for the fault that it stopped at, if any. */
static const struct stat_def *read_packets(struct importer *importer, struct packet_reader *reader,
                                           struct input *input) {
    while (input_fill(input, MAX_HEADER_SIZE).size && importer_running(importer)) {
        struct field_header header = read_header(input->window);
        if (header.length > MAX_PACKET_SIZE)
            return &stat_trace_corrupt;
        size_t size = header.size + header.length;
        if (input_fill(input, size).size < size)
            return &stat_trace_truncated;
        uint64_t offset = input->offset;
        read_window(importer, reader, input);
        if (input->offset == offset && importer_running(importer))
            return header.tag == PACKET_TAG && input->window.size < MAX_HEADER_SIZE
                       ? &stat_trace_truncated
                       : &stat_trace_corrupt;
    }
    return NULL;
}

static void read_trace(struct importer *importer, struct input *input) {
    struct packet_reader *reader = packet_reader_get(importer);
    if (!reader)
        return;
    const struct stat_def *fault = read_packets(importer, reader, input);
    if (fault)
        stats_count(importer->host, fault);
    packet_reader_flush(reader);
}

DEFINE_FORMAT(proto, .name = "Perfetto trace", .sniff = sniff, .read = read_trace);
