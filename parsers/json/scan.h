/* Finds where a JSON string, object or array ends, many bytes at a time. Nothing is read at or
 * beyond `end`. x86-64 uses SSE2, or AVX2 where the CPU has it; elsewhere the scans are plain C. */
#ifndef PARSERS_JSON_SCAN_H
#define PARSERS_JSON_SCAN_H

#include "store/base.h"

#ifdef __SSE2__
#include <emmintrin.h>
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
