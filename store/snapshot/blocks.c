#include "store/snapshot/blocks.h"

#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MAGIC_SIZE = sizeof SNAPSHOT_MAGIC - 1,
    HEADER_SIZE = MAGIC_SIZE + sizeof(uint64_t),
    TRAILER_SIZE = 3 * sizeof(uint64_t),
    COMPRESSION_LEVEL = 1,
    /* Zstandard cannot unpack to more than this many times its input. */
    MOST_GROWTH = 1 << 15,
};

static uint64_t checksum_of(struct bytes bytes) {
    return XXH3_64bits(bytes.data, bytes.size);
}

void encode_block(struct encoder *encoder, struct block block) {
    encode_varint(encoder, block.offset);
    encode_varint(encoder, block.size);
    encode_fixed(encoder, block.checksum);
}

struct block decode_block(struct decoder *decoder) {
    struct block block = {.offset = decode_varint(decoder)};
    block.size = decode_varint(decoder);
    block.checksum = decode_fixed(decoder);
    return block;
}

/* Writing */

static bool is_healthy(struct block_writer *writer) {
    return error_check_memory(writer->error, writer->failures_before);
}

static void write_bytes(struct block_writer *writer, struct bytes bytes) {
    if (is_healthy(writer) && writer->sink.write(writer->sink.context, bytes, writer->error))
        writer->offset += bytes.size;
}

void block_writer_begin(struct block_writer *writer, struct byte_sink sink,
                        const struct interrupt *interrupt, struct error *error) {
    *writer = (struct block_writer){sink, interrupt, error, mem_failures()};
    writer->zstd = ZSTD_createCCtx();
    if (writer->zstd)
        ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    else
        mem_note_failure();
    buffer_append(&writer->encoder.bytes, BYTES(SNAPSHOT_MAGIC));
    encode_fixed(&writer->encoder, SNAPSHOT_VERSION);
    write_bytes(writer, buffer_bytes(&writer->encoder.bytes));
    encoder_clear(&writer->encoder);
}

static bool compress_stretch(struct block_writer *writer, ZSTD_inBuffer *input,
                             ZSTD_EndDirective directive) {
    for (size_t left = 1; left;) {
        size_t room = ZSTD_CStreamOutSize();
        ZSTD_outBuffer output = {buffer_room(&writer->compressed, room), room, 0};
        if (!output.dst)
            return false;
        left = ZSTD_compressStream2(writer->zstd, &output, input, directive);
        if (ZSTD_isError(left)) {
            mem_note_failure();
            return false;
        }
        writer->compressed.size += output.pos;
    }
    return true;
}

/* A flush at each break gives each kind of bytes a code of its own. */
static bool compress(struct block_writer *writer) {
    const struct encoder *encoder = &writer->encoder;
    ZSTD_inBuffer input = {encoder->bytes.data, 0, 0};
    writer->compressed.size = 0;
    ZSTD_CCtx_setPledgedSrcSize(writer->zstd, encoder->bytes.size);
    VEC_FOR_EACH (&encoder->breaks, end) {
        input.size = *end;
        if (!compress_stretch(writer, &input, ZSTD_e_flush))
            return false;
    }
    input.size = encoder->bytes.size;
    return compress_stretch(writer, &input, ZSTD_e_end);
}

static struct block write_block(struct block_writer *writer) {
    struct block block = {.offset = writer->offset};
    if (is_healthy(writer) && interrupt_poll(writer->interrupt, writer->error) &&
        compress(writer)) {
        block.size = writer->compressed.size;
        block.checksum = checksum_of(buffer_bytes(&writer->compressed));
        write_bytes(writer, buffer_bytes(&writer->compressed));
    }
    encoder_clear(&writer->encoder);
    return block;
}

bool block_writer_add(struct block_writer *writer, size_t item_count) {
    struct block block = write_block(writer);
    block.item_count = item_count;
    VEC_PUSH(&writer->list, block);
    return is_healthy(writer);
}

struct block block_writer_end_list(struct block_writer *writer) {
    if (!writer->list.count)
        return (struct block){0};
    encode_varint(&writer->encoder, writer->list.items[0].offset);
    VEC_FOR_EACH (&writer->list, block) {
        encode_varint(&writer->encoder, block->item_count);
        encode_varint(&writer->encoder, block->size);
        encode_fixed(&writer->encoder, block->checksum);
    }
    writer->list.count = 0;
    return write_block(writer);
}

bool block_writer_end(struct block_writer *writer, struct bytes directory) {
    buffer_append(&writer->encoder.bytes, directory);
    struct block block = write_block(writer);
    encode_fixed(&writer->encoder, block.offset);
    encode_fixed(&writer->encoder, block.size);
    encode_fixed(&writer->encoder, block.checksum);
    write_bytes(writer, buffer_bytes(&writer->encoder.bytes));
    encoder_free(&writer->encoder);
    VEC_FREE(&writer->list);
    buffer_free(&writer->compressed);
    ZSTD_freeCCtx(writer->zstd);
    return is_healthy(writer);
}

/* Reading */

static const char damage[] = "the snapshot is damaged, or was changed while it was open";

bool block_note_damage(void) {
    mem_note_cause(damage);
    return false;
}

void block_give_up_if_damaged(struct block *block) {
    if (mem_failure_cause() == damage)
        block->offset = UINT64_MAX;
}

static bool read_at(const struct block_file *file, uint64_t offset, size_t size, char *to) {
    if (file->copy.data) {
        memcpy(to, file->copy.data + offset, size);
        return true;
    }
    while (size) {
        int64_t count = file_read_at(&file->file, to, size, offset);
        if (count < 0) {
            mem_note_cause("the snapshot's file can no longer be read");
            return false;
        }
        if (!count)
            return block_note_damage();
        to += count;
        offset += (uint64_t)count;
        size -= (size_t)count;
    }
    return true;
}

bool block_file_check(const struct block_file *file, struct block *directory, struct error *error) {
    static const char cut[] = "the snapshot is cut short or damaged";
    char header[HEADER_SIZE];
    char trailer[TRAILER_SIZE];
    if (file->size < sizeof header + sizeof trailer)
        return error_set(error, cut);
    if (!read_at(file, 0, sizeof header, header) ||
        !read_at(file, file->size - sizeof trailer, sizeof trailer, trailer))
        return error_set_memory(error);
    struct decoder decoder = {{header, sizeof header}};
    if (!bytes_equal(decode_bytes(&decoder, MAGIC_SIZE), BYTES(SNAPSHOT_MAGIC)))
        return error_set(error, "it is not a snapshot");
    uint64_t version = decode_fixed(&decoder);
    if (version > SNAPSHOT_VERSION)
        return error_set(error,
                         "it is a snapshot of version %" PRIu64 ", from a newer perfetto_ext; this "
                         "one reads up to version %d, so upgrade it",
                         version, SNAPSHOT_VERSION);
    decoder.rest = (struct bytes){trailer, sizeof trailer};
    directory->offset = decode_fixed(&decoder);
    directory->size = decode_fixed(&decoder);
    directory->checksum = decode_fixed(&decoder);
    return (version && directory->offset + directory->size == file->size - sizeof trailer) ||
           error_set(error, cut);
}

/* The block's compressed bytes, for mem_free; or NULL. */
static char *read_checked(const struct block_file *file, struct block block) {
    if (!block.size || block.offset > file->size || block.size > file->size - block.offset) {
        block_note_damage();
        return NULL;
    }
    char *stored = mem_alloc(block.size, 1);
    if (stored && read_at(file, block.offset, block.size, stored) &&
        (checksum_of((struct bytes){stored, block.size}) == block.checksum || block_note_damage()))
        return stored;
    mem_free(stored);
    return NULL;
}

bool block_is_sound(const struct block_file *file, struct block block) {
    char *stored = read_checked(file, block);
    bool is_sound = stored;
    mem_free(stored);
    return is_sound;
}

static bool unpack(struct bytes stored, struct buffer *to) {
    unsigned long long size = ZSTD_getFrameContentSize(stored.data, stored.size);
    if (size / MOST_GROWTH > stored.size) /* as its codes for errors are */
        return block_note_damage();
    to->size = 0;
    if (!buffer_room(to, size))
        return false;
    size_t unpacked = ZSTD_decompress(to->data, size, stored.data, stored.size);
    if (ZSTD_getErrorCode(unpacked) == ZSTD_error_memory_allocation) {
        mem_note_failure();
        return false;
    }
    to->size = size;
    return unpacked == size || block_note_damage();
}

struct decoder block_read(const struct block_file *file, struct block block,
                          struct buffer *scratch) {
    char *stored = read_checked(file, block);
    bool unpacked = stored && unpack((struct bytes){stored, block.size}, scratch);
    mem_free(stored);
    return (struct decoder){unpacked ? buffer_bytes(scratch) : NO_BYTES, .broken = !unpacked};
}

bool block_was_read(const struct decoder *decoder, unsigned failures_before) {
    return mem_failures() == failures_before &&
           ((!decoder->broken && !decoder->rest.size) || block_note_damage());
}

bool block_read_list(const struct block_file *file, struct block list, uint64_t most_items,
                     block_list *blocks) {
    if (!list.size)
        return true;
    unsigned failures = mem_failures();
    struct buffer scratch = {0};
    struct decoder decoder = block_read(file, list, &scratch);
    struct block block = {.offset = decode_at_most(&decoder, file->size)};
    while (decoder.rest.size) {
        block.first_item += block.item_count;
        block.offset += block.size;
        block.item_count =
            decode_at_most(&decoder, min_size(BLOCK_ITEMS, most_items - block.first_item));
        block.size = decode_at_most(&decoder, file->size - block.offset);
        block.checksum = decode_fixed(&decoder);
        if (!decoder_require(&decoder, block.item_count && block.size) || !VEC_PUSH(blocks, block))
            break;
    }
    buffer_free(&scratch);
    if (block_was_read(&decoder, failures))
        return true;
    VEC_FREE(blocks);
    return false;
}
