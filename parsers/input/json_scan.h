/* Finds where a JSON string, object or array ends, many bytes at a time. Nothing is read at or
 * beyond `end`. x86-64 uses SSE2, or AVX2 where the CPU has it, and aarch64 uses NEON. Elsewhere
 * the scans are plain C. */
#ifndef PARSERS_INPUT_JSON_SCAN_H
#define PARSERS_INPUT_JSON_SCAN_H

#include "base/bytes.h"

#ifdef __SSE2__
#include <emmintrin.h>
#elif defined __aarch64__
#include <arm_neon.h>
#endif

/* The first quote or backslash, or `end`. */
static ALWAYS_INLINE const char *json_scan_plain_text(const char *at, const char *end) {
#ifdef __SSE2__
    for (; end - at >= (ptrdiff_t)sizeof(__m128i); at += sizeof(__m128i)) {
        __m128i block = _mm_loadu_si128((const __m128i *)at);
        int found = _mm_movemask_epi8(_mm_or_si128(_mm_cmpeq_epi8(block, _mm_set1_epi8('"')),
                                                   _mm_cmpeq_epi8(block, _mm_set1_epi8('\\'))));
        if (found)
            return at + __builtin_ctz((unsigned)found);
    }
#elif defined __aarch64__
    for (; end - at >= (ptrdiff_t)sizeof(uint8x16_t); at += sizeof(uint8x16_t)) {
        uint8x16_t block = vld1q_u8((const uint8_t *)at);
        uint8x16_t matches =
            vorrq_u8(vceqq_u8(block, vdupq_n_u8('"')), vceqq_u8(block, vdupq_n_u8('\\')));
        /* Narrowing each pair of bytes leaves four bits of every one. */
        uint64_t found =
            vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(matches), 4)), 0);
        if (found)
            return at + __builtin_ctzll(found) / 4;
    }
#endif
    while (at < end && *at != '"' && *at != '\\')
        at++;
    return at;
}

/* The closing quote of the string that `at` is in, or NULL. It only ever sets `has_escapes`. */
static ALWAYS_INLINE const char *json_scan_string(const char *at, const char *end,
                                                  bool *has_escapes) {
    for (;; at += 2) {
        at = json_scan_plain_text(at, end);
        if (LIKELY(at < end && *at == '"'))
            return at;
        if (end - at < 2)
            return NULL;
        *has_escapes = true;
    }
}

/* Whether the eight bytes at `at` are all digits, and if so their value. */
static ALWAYS_INLINE bool json_scan_eight_digits(const char *at, uint64_t *number) {
    const uint64_t each_byte = UINT64_MAX / UINT8_MAX;
    uint64_t word;
    memcpy(&word, at, sizeof word); /* little-endian, as are all supported hosts */
    word ^= each_byte * '0';
    if ((word | (word + each_byte * (0x80 - 10))) & each_byte * 0x80)
        return false;
    /* Neighbours are joined into pairs, then fours, then all eight. */
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffU;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffU;
    *number = (word * 10000 + (word >> 32)) & UINT32_MAX;
    return true;
}

/* What follows a run of digits, which may be empty. A long one's value wraps round. */
static ALWAYS_INLINE const char *json_scan_digits(const char *at, const char *end,
                                                  uint64_t *number) {
    uint64_t sum = 0;
    for (uint64_t eight; end - at >= 8 && json_scan_eight_digits(at, &eight); at += 8)
        sum = sum * 100000000 + eight;
    for (; at < end && char_is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    *number = sum;
    return at;
}

/* What follows the commonest kind of number: at most 18 digits, with no sign, point or exponent,
 * that end before the text does. NULL for anything else. */
static ALWAYS_INLINE const char *json_scan_integer(const char *start, const char *end,
                                                   uint64_t *number) {
    enum {
        SAFE_DIGITS = 18
    };
    const char *at = json_scan_digits(start, end, number);
    bool plain =
        at > start && at - start <= SAFE_DIGITS && at < end && *at != '.' && (*at | ' ') != 'e';
    return plain ? at : NULL;
}

enum {
    JSON_MAX_MARKS = 128
};

/* Where runs of digits start, outside strings. Only the first JSON_MAX_MARKS are noted. */
struct json_marks {
    size_t count;
    const char *at[JSON_MAX_MARKS];
};

/* What follows the object or array whose opening bracket is at `at`, or NULL. It adds to `digits`,
 * unless that is NULL. */
const char *json_scan_container(const char *at, const char *end, struct json_marks *digits);

/* The same a byte at a time: the fallback, and what tests compare the vector code with. */
const char *json_scan_container_portably(const char *at, const char *end,
                                         struct json_marks *digits);

#endif
