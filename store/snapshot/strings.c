#include "store/snapshot/parts.h"

enum {
    USUAL_BLOCK_SIZE = 1 << 20
};

void encode_strings(struct encoder *encoder, const struct string_pool *pool, size_t first,
                    size_t end) {
    uint64_t *heads = mem_alloc(end - first, sizeof *heads);
    if (!heads)
        return;
    for (size_t id = first; id < end; id++) {
        struct bytes text = string_pool_get(pool, (string_id)id);
        bool is_blob = string_pool_find(pool, text) != id;
        heads[id - first] = text.size * 2 + is_blob;
    }
    encode_numbers(encoder, heads, end - first);
    for (size_t id = first; id < end; id++)
        buffer_append(&encoder->bytes, string_pool_get(pool, (string_id)id));
    mem_free(heads);
}

void decode_strings(struct decoder *decoder, struct string_pool *pool, size_t count) {
    uint64_t *heads = mem_alloc(count, sizeof *heads);
    if (!decoder_require(decoder, heads)) {
        mem_free(heads);
        return;
    }
    decode_numbers(decoder, heads, count);
    for (size_t i = 0; i < count; i++) {
        struct bytes text = decode_bytes(decoder, heads[i] / 2);
        size_t wanted = string_pool_end(pool);
        if (decoder->broken)
            break;
        string_id id =
            heads[i] % 2 ? string_pool_add_blob(pool, text) : string_pool_intern(pool, text);
        decoder_require(decoder, id == wanted);
    }
    mem_free(heads);
}

struct block write_strings(struct block_writer *writer, const struct string_pool *pool) {
    size_t pool_end = string_pool_end(pool);
    for (size_t first = 1, end = 1; first < pool_end; first = end) {
        for (size_t size = 0;
             end < min_size(pool_end, first + BLOCK_ITEMS) && size < USUAL_BLOCK_SIZE;)
            size += string_pool_get(pool, (string_id)end++).size;
        encode_strings(&writer->encoder, pool, first, end);
        if (!block_writer_add(writer, end - first))
            break;
    }
    return block_writer_end_list(writer);
}

bool read_strings(const struct block_file *file, struct block list, size_t count,
                  struct string_pool *pool) {
    unsigned failures = mem_failures();
    block_list blocks = {0};
    struct buffer scratch = {0};
    bool sound = block_read_list(file, list, count, &blocks) &&
                 (block_list_items(&blocks) == count || block_note_damage());
    for (size_t i = 0; sound && i < blocks.count; i++) {
        struct decoder decoder = block_read(file, blocks.items[i], &scratch);
        decode_strings(&decoder, pool, blocks.items[i].item_count);
        sound = block_was_read(&decoder, failures);
    }
    buffer_free(&scratch);
    VEC_FREE(&blocks);
    return sound;
}
