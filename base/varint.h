/* Base-128 integers, as protobuf writes them. The store packs its own records the same way. */
#ifndef BASE_VARINT_H
#define BASE_VARINT_H

#include <string.h>

#include "base/base.h"

enum {
    VARINT_MAX_SIZE = 10
};

/* Writes at most VARINT_MAX_SIZE bytes and returns their end. */
static inline char *varint_write(char *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    return at;
}

/* Returns the end of the number, or NULL if it runs past `end` or is too long. */
static ALWAYS_INLINE const char *varint_read(const char *at, const char *end, uint64_t *value) {
    if (LIKELY(at < end && (uint8_t)*at < 0x80)) {
        *value = (uint8_t)*at;
        return at + 1;
    }
    if (LIKELY(end - at >= 2 && (uint8_t)at[1] < 0x80)) {
        *value = (uint64_t)(*at & 0x7f) | (uint64_t)at[1] << 7;
        return at + 2;
    }
    if (LIKELY(end - at >= 8)) {
        /* Eight bytes at once, since a loop's length could not be predicted. */
        uint64_t word;
        memcpy(&word, at, sizeof word);
        uint64_t last_bytes = ~word & 0x8080808080808080U;
        if (LIKELY(last_bytes)) {
            word &= last_bytes ^ (last_bytes - 1);
            word = (word & 0x007f007f007f007fU) | (word & 0x7f007f007f007f00U) >> 1;
            word = (word & 0x00003fff00003fffU) | (word & 0x3fff00003fff0000U) >> 2;
            *value = (word & 0xfffffffU) | word >> 32 << 28;
            return at + (unsigned)__builtin_ctzll(last_bytes) / 8 + 1;
        }
    }
    uint64_t sum = 0;
    for (unsigned shift = 0; at < end && shift < 64; shift += 7) {
        uint8_t byte = (uint8_t)*at++;
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *value = sum;
            return at;
        }
    }
    return NULL;
}

/* Reads and steps over a number that varint_write wrote. Never for bytes from a file. */
static ALWAYS_INLINE uint64_t varint_take(const char **at) {
    uint64_t sum = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = (uint8_t) * (*at)++;
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return sum;
    }
}

static inline uint64_t zigzag_encode(int64_t value) {
    return (uint64_t)value << 1 ^ (uint64_t) - (int64_t)(value < 0);
}
static inline int64_t zigzag_decode(uint64_t code) {
    return (int64_t)(code >> 1) ^ -(int64_t)(code & 1);
}

#endif
