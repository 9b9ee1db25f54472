/* Takes little-endian fields off the front of some bytes. One that is not all there reads as 0 or
 * absent, and makes `rest` absent, so a run of them is checked once. */
#ifndef PARSERS_INPUT_LITTLE_ENDIAN_H
#define PARSERS_INPUT_LITTLE_ENDIAN_H

#include "base/bytes.h"

static inline struct bytes le_take(struct bytes *rest, uint64_t size) {
    if (size > rest->size)
        return *rest = NO_BYTES;
    struct bytes taken = bytes_first(*rest, size);
    *rest = bytes_after(*rest, size);
    return taken;
}

static inline uint64_t le_take_number(struct bytes *rest, size_t size) {
    uint64_t number = 0;
    struct bytes field = le_take(rest, size);
    if (field.data)
        memcpy(&number, field.data, size);
    return number;
}

static inline uint16_t le_take_u16(struct bytes *rest) {
    return (uint16_t)le_take_number(rest, sizeof(uint16_t));
}
static inline uint32_t le_take_u32(struct bytes *rest) {
    return (uint32_t)le_take_number(rest, sizeof(uint32_t));
}
static inline uint64_t le_take_u64(struct bytes *rest) {
    return le_take_number(rest, sizeof(uint64_t));
}

/* `count` items of `size` bytes each. */
static inline struct bytes le_take_array(struct bytes *rest, uint64_t count, size_t size) {
    return le_take(rest, count > rest->size ? UINT64_MAX : count * size);
}

/* Text up to its padding of NULs. */
static inline struct bytes unpadded_text(struct bytes padded) {
    return bytes_first(padded, bytes_find_char(padded, '\0'));
}

#endif
