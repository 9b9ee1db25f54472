/* A snapshot's file: compressed, checksummed blocks.
 *
 * The trailer gives the checksum of the directory, the directory those of the lists, and a list
 * those of its blocks. So a block that passes belongs to the file as it was when it was opened.
 *
 * Reading is thread-safe. A read that fails counts in mem_failures(), with its cause.
 */
#ifndef STORE_SNAPSHOT_BLOCKS_H
#define STORE_SNAPSHOT_BLOCKS_H

#include "base/error.h"
#include "base/file.h"
#include "store/snapshot/codec.h"

#define SNAPSHOT_MAGIC "\x89perfetto_ext snapshot\r\n"

enum {
    SNAPSHOT_VERSION = 1,
    /* The most rows, strings or arg sets in a block. */
    BLOCK_ITEMS = 1 << 16,
};

struct block {
    uint64_t offset, size, checksum; /* of its compressed bytes; size 0 for no block */
    uint64_t first_item, item_count; /* for one of a list */
};

typedef VEC(struct block) block_list;

void encode_block(struct encoder *encoder, struct block block);
struct block decode_block(struct decoder *decoder);

/* Writing */

/* Takes a file's next bytes, or sets the error. */
struct byte_sink {
    bool (*write)(void *context, struct bytes bytes, struct error *error);
    void *context;
};

struct block_writer {
    struct byte_sink sink;
    const struct interrupt *interrupt;
    struct error *error;
    unsigned failures_before;
    struct encoder encoder; /* the next block */
    uint64_t offset;
    block_list list; /* the blocks since the last list */
    struct buffer compressed;
    struct ZSTD_CCtx_s *zstd;
};

void block_writer_begin(struct block_writer *writer, struct byte_sink sink,
                        const struct interrupt *interrupt, struct error *error);

/* Writes the encoder's bytes as a block of that many items. False once anything has failed. */
bool block_writer_add(struct block_writer *writer, size_t item_count);

/* Writes the list of the blocks added since the last list. No block if there were none. */
struct block block_writer_end_list(struct block_writer *writer);

/* Writes `directory` and the trailer, and frees the writer. */
MUST_CHECK bool block_writer_end(struct block_writer *writer, struct bytes directory);

/* Reading */

struct block_file {
    struct file file; /* not open if the bytes are in `copy` */
    struct buffer copy;
    uint64_t size;
};

/* Checks the header, and finds the directory. */
MUST_CHECK bool block_file_check(const struct block_file *file, struct block *directory,
                                 struct error *error);

/* Whether the block's bytes match its checksum. */
MUST_CHECK bool block_is_sound(const struct block_file *file, struct block block);

/* Unpacks a block into `scratch`. The decoder is broken if that fails. */
struct decoder block_read(const struct block_file *file, struct block block,
                          struct buffer *scratch);

/* True if the decoder has read its block to the end, and nothing has failed since mem_failures()
 * was `failures_before`. Otherwise a failure has been counted. */
MUST_CHECK bool block_was_read(const struct decoder *decoder, unsigned failures_before);

/* Reads a list into an empty `blocks`. They may hold no more than `most_items` in all. */
MUST_CHECK bool block_read_list(const struct block_file *file, struct block list,
                                uint64_t most_items, block_list *blocks);

/* The items in all of them. */
static inline uint64_t block_list_items(const block_list *blocks) {
    return blocks->count ? VEC_LAST(blocks)->first_item + VEC_LAST(blocks)->item_count : 0;
}

/* After reading `block`, or what it lists, has failed: if the cause was damage, makes every later
 * read of it fail at once. A loop that asks for a table on each turn would read it each time. */
void block_give_up_if_damaged(struct block *block);

/* Counts the failure of finding what the format does not allow. Returns false. */
bool block_note_damage(void);

#endif
