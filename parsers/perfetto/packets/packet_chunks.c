#include "parsers/perfetto/packets/packet_chunks.h"

#include "parsers/perfetto/packets/packet.h"
#include "protos/perfetto/packet.pb.h"

enum {
    CHUNK_SIZE = 128 << 10,
    MAX_HEADER_SIZE = 2 * VARINT_MAX_SIZE, /* a tag and a length */
    MAX_PACKET_SIZE = 1 << 30,
    SMALLEST_DIGESTED = 256, /* for a smaller packet, handing over costs more than it saves */
    MOST_UNPACKED = 8 << 20, /* by one chunk; the reader streams whatever is more */
};

struct field_header field_header_of(struct bytes bytes) {
    struct field_header header = {0};
    const char *end = bytes_end(bytes);
    const char *at = varint_read(bytes.data, end, &header.tag);
    if (at && (header.tag & 7) == WIRE_BYTES && (at = varint_read(at, end, &header.length)))
        header.size = (size_t)(at - bytes.data);
    return header;
}

enum compression packet_compression(uint32_t field, struct bytes bytes) {
    if (field == PACKET_COMPRESSED_PACKETS)
        return compression_of(bytes) == COMPRESSION_GZIP ? COMPRESSION_GZIP : COMPRESSION_ZLIB;
    return field == PACKET_ZSTD_COMPRESSED_PACKETS ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

/* The size of the whole fields that the bytes start with, up to the first that passes CHUNK_SIZE.
 */
static size_t whole_size(struct bytes bytes) {
    struct bytes rest = bytes;
    for (struct wire_field field;
         bytes.size - rest.size < CHUNK_SIZE &&
         (wire_take_bytes(&rest, TRACE_PACKET, &field.bytes) || wire_next(&rest, &field));)
        continue;
    return bytes.size - rest.size;
}

/* What is wrong with bytes that start with no whole field, if more of them cannot put it right. */
static const struct stat_def *fault_of(struct bytes rest, bool has_more) {
    struct field_header header = field_header_of(rest);
    if (header.length > MAX_PACKET_SIZE || (!header.size && rest.size >= MAX_HEADER_SIZE))
        return &stat_trace_corrupt;
    if (has_more || !rest.size)
        return NULL;
    return header.size || header.tag == (TRACE_PACKET << 3 | WIRE_BYTES) ? &stat_trace_truncated
                                                                         : &stat_trace_corrupt;
}

/* Bytes that are all in memory are used where they lie. */
static bool cut_chunk(struct packet_chunks *chunks, struct packet_chunk *chunk) {
    struct input *input = chunks->input;
    chunk->fields = bytes_first(input->window, whole_size(input->window));
    input_consume(input, chunk->fields.size);
    if (!chunk->fields.size)
        chunks->fault = fault_of(input->window, false);
    return chunk->fields.size && input->window.size;
}

static bool read_chunk(void *context, size_t slot) {
    struct packet_chunks *chunks = context;
    struct packet_chunk *chunk = &chunks->ring[slot];
    struct input *input = chunks->input;
    if (!input->read)
        return cut_chunk(chunks, chunk);
    struct buffer *storage = &chunk->storage;
    storage->size = 0;
    buffer_append(storage, buffer_bytes(&chunks->left_over));
    bool has_more;
    size_t size;
    do {
        has_more = input_append_to(input, storage, CHUNK_SIZE);
        size = whole_size(buffer_bytes(storage));
    } while (!size && !(chunks->fault = fault_of(buffer_bytes(storage), has_more)) && has_more);
    chunk->fields = bytes_first(buffer_bytes(storage), size);
    chunks->left_over.size = 0;
    if (size)
        buffer_append(&chunks->left_over, bytes_after(buffer_bytes(storage), size));
    return size && (has_more || chunks->left_over.size);
}

/* False unless all of them could be unpacked. The reader then meets the fault for itself. */
static bool unpack(struct packet_chunks *chunks, struct bytes packets, enum compression compression,
                   struct buffer *to) {
    struct error error = {0};
    struct input compressed;
    struct input plain;
    input_open_memory(&compressed, packets, &error);
    if (input_open_compressed(&plain, &compressed, compression, chunks->meter))
        while (to->size < MOST_UNPACKED && input_append_to(&plain, to, CHUNK_SIZE))
            continue;
    bool is_whole = plain.end == INPUT_ENDED;
    input_close(&plain);
    return is_whole;
}

static bool digest_field(struct packet_chunks *chunks, struct wire_field field, struct buffer *to) {
    enum compression compression = packet_compression(field.number, field.bytes);
    if (compression)
        return unpack(chunks, field.bytes, compression, to);
    REGISTRY_FOR_EACH (packet_handlers, entry) {
        if ((*entry)->field == field.number && (*entry)->digest) {
            (*entry)->digest(field.bytes, to);
            return true;
        }
    }
    return false;
}

/* A digest is of the field that makes up most of its packet. */
static void digest_packet(struct packet_chunks *chunks, struct packet_chunk *chunk,
                          struct bytes packet) {
    struct buffer *digested = &chunk->digested;
    WIRE_FOR_EACH (field, packet) {
        if (field.bytes.size <= packet.size / 2 || !buffer_room(digested, sizeof(int64_t)))
            continue;
        size_t offset = digested->size += -digested->size % sizeof(int64_t);
        if (digest_field(chunks, field, digested))
            VEC_PUSH(&chunk->digests,
                     (struct packet_digest){field.bytes.data, offset, digested->size - offset});
        else
            digested->size = offset;
    }
}

static void digest_chunk(void *context, size_t slot) {
    struct packet_chunks *chunks = context;
    struct packet_chunk chunk = chunks->ring[slot]; /* a copy, away from other threads' chunks */
    chunk.digests.count = chunk.digested.size = 0;
    packet_outlines_make(chunk.fields, &chunk.outlines);
    VEC_FOR_EACH (&chunk.outlines.list, outline)
        if (outline->size >= SMALLEST_DIGESTED && !outline->has_gist)
            digest_packet(chunks, &chunk, packet_outline_bytes(outline, chunk.fields));
    chunks->ring[slot] = chunk;
}

struct packet_chunks *packet_chunks_open(struct importer *importer, struct input *input) {
    struct packet_chunks *chunks = mem_zalloc(1, sizeof *chunks);
    if (!chunks)
        return NULL;
    chunks->input = input;
    chunks->meter = importer->meter;
    chunks->outer_error = input->error;
    input->error = &chunks->error;
    pool_init(&chunks->no_threads, 0);
    struct pool *pool = input->stays_on_thread ? &chunks->no_threads : importer->pool;
    chunks->pipeline =
        (struct pipeline){pool, read_chunk, digest_chunk, chunks, pipeline_depth(pool)};
    return chunks;
}

const struct packet_chunk *packet_chunks_take(struct packet_chunks *chunks) {
    size_t slot;
    return pipeline_take(&chunks->pipeline, &slot) ? &chunks->ring[slot] : NULL;
}

const struct stat_def *packet_chunks_close(struct packet_chunks *chunks) {
    pipeline_end(&chunks->pipeline);
    pool_free(&chunks->no_threads);
    chunks->input->error = chunks->outer_error;
    if (chunks->error.code && !chunks->outer_error->code)
        *chunks->outer_error = chunks->error;
    for (size_t slot = 0; slot < chunks->pipeline.depth; slot++) {
        VEC_FREE(&chunks->ring[slot].outlines.list);
        VEC_FREE(&chunks->ring[slot].digests);
        buffer_free(&chunks->ring[slot].digested);
        buffer_free(&chunks->ring[slot].storage);
    }
    buffer_free(&chunks->left_over);
    const struct stat_def *fault = chunks->fault;
    mem_free(chunks);
    return fault;
}
