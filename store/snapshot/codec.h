/* The bytes inside a snapshot's blocks: varints, names and arrays of numbers. docs/snapshots.md
 * states the format. */
#ifndef STORE_SNAPSHOT_CODEC_H
#define STORE_SNAPSHOT_CODEC_H

#include "base/buffer.h"

/* A block being written. A zeroed one is empty. */
struct encoder {
    struct buffer bytes;
    VEC(size_t) breaks; /* offsets at which the kind of bytes changes, as a hint for compression */
    VEC(uint64_t) scratch;
};

void encoder_clear(struct encoder *encoder);
void encoder_free(struct encoder *encoder);

void encode_varint(struct encoder *encoder, uint64_t value);
void encode_fixed(struct encoder *encoder, uint64_t value);
void encode_name(struct encoder *encoder, const char *name);
/* The count is not written: the reader knows it. */
void encode_numbers(struct encoder *encoder, const uint64_t *numbers, size_t count);

/* A block being read. Once it is `broken`, every read gives zeros. */
struct decoder {
    struct bytes rest;
    bool broken;
};

/* Breaks the decoder unless `holds`. True if it is unbroken. */
static inline bool decoder_require(struct decoder *decoder, bool holds) {
    if (UNLIKELY(!holds))
        *decoder = (struct decoder){.broken = true};
    return !decoder->broken;
}

uint64_t decode_varint(struct decoder *decoder);
/* A varint that may not exceed `most`. */
uint64_t decode_at_most(struct decoder *decoder, uint64_t most);
uint64_t decode_fixed(struct decoder *decoder);
struct bytes decode_bytes(struct decoder *decoder, uint64_t size);
struct bytes decode_name(struct decoder *decoder);
void decode_numbers(struct decoder *decoder, uint64_t *numbers, size_t count);

#endif
