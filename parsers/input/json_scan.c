/* The vector scan turns each block of 64 bytes into bit masks, one bit per byte. A running parity
 * of the unescaped quotes marks the bytes inside strings, and only the brackets and digits outside
 * them are looked at one by one. */
#include "parsers/input/json_scan.h"

#include "base/bytes.h"

/* Setting this bit turns [ and ] into { and }, and nothing else into either. */
enum {
    BRACE_BIT = 0x20
};

struct progress {
    size_t depth;
    bool in_string;
    bool escaped;     /* the next byte follows a backslash */
    bool after_digit; /* the next byte follows a digit */
    struct json_marks *digits;
};

static ALWAYS_INLINE void add_mark(struct json_marks *marks, const char *at) {
    if (marks && marks->count < JSON_MAX_MARKS)
        marks->at[marks->count++] = at;
}

static const char *scan_bytes(const char *at, const char *end, struct progress progress) {
    for (; at < end; at++) {
        bool escaped = progress.escaped;
        bool after_digit = progress.after_digit;
        progress.escaped = !escaped && *at == '\\';
        progress.after_digit = char_is_digit(*at);
        if (*at == '"' && !escaped)
            progress.in_string = !progress.in_string;
        else if (progress.in_string)
            continue;
        else if (progress.after_digit && !after_digit)
            add_mark(progress.digits, at);
        else if ((*at | BRACE_BIT) == '{')
            progress.depth++;
        else if ((*at | BRACE_BIT) == '}' && --progress.depth == 0)
            return at + 1;
    }
    return NULL;
}

const char *json_scan_container_portably(const char *at, const char *end,
                                         struct json_marks *digits) {
    return scan_bytes(at, end, (struct progress){.digits = digits});
}

#ifdef __x86_64__
#include <immintrin.h>

#define WITH_AVX2 __attribute__((target("avx2")))

enum {
    BLOCK_SIZE = 64
};

struct masks {
    uint64_t quotes, backslashes, opening, closing, digits;
};

static ALWAYS_INLINE uint64_t matches_sse2(__m128i bytes, char c) {
    return (uint16_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(c)));
}

static ALWAYS_INLINE struct masks classify_sse2(const char *block) {
    struct masks masks = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < BLOCK_SIZE; i += sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(block + i));
        __m128i braces = _mm_or_si128(bytes, _mm_set1_epi8(BRACE_BIT));
        masks.quotes |= matches_sse2(bytes, '"') << i;
        masks.backslashes |= matches_sse2(bytes, '\\') << i;
        masks.opening |= matches_sse2(braces, '{') << i;
        masks.closing |= matches_sse2(braces, '}') << i;
        /* Only a digit is 9 once it is counted from '0' and raised to at least 9. */
        __m128i values = _mm_sub_epi8(bytes, _mm_set1_epi8('0'));
        masks.digits |= matches_sse2(_mm_max_epu8(values, _mm_set1_epi8(9)), 9) << i;
    }
    return masks;
}

WITH_AVX2 static ALWAYS_INLINE uint64_t matches_avx2(__m256i bytes, char c) {
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(c)));
}

WITH_AVX2 static ALWAYS_INLINE struct masks classify_avx2(const char *block) {
    struct masks masks = {0};
#pragma GCC unroll 2
    for (size_t i = 0; i < BLOCK_SIZE; i += sizeof(__m256i)) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(block + i));
        __m256i braces = _mm256_or_si256(bytes, _mm256_set1_epi8(BRACE_BIT));
        masks.quotes |= matches_avx2(bytes, '"') << i;
        masks.backslashes |= matches_avx2(bytes, '\\') << i;
        masks.opening |= matches_avx2(braces, '{') << i;
        masks.closing |= matches_avx2(braces, '}') << i;
        __m256i values = _mm256_sub_epi8(bytes, _mm256_set1_epi8('0'));
        masks.digits |= matches_avx2(_mm256_max_epu8(values, _mm256_set1_epi8(9)), 9) << i;
    }
    return masks;
}

/* The bytes of a block that follow an unescaped backslash. */
static ALWAYS_INLINE uint64_t find_escaped(uint64_t backslashes, struct progress *progress) {
    uint64_t escaped = progress->escaped;
    progress->escaped = false;
    for (backslashes &= ~escaped; backslashes;) {
        uint64_t first = backslashes & -backslashes;
        escaped |= first << 1;
        progress->escaped = first >> (BLOCK_SIZE - 1);
        backslashes &= ~(first | first << 1);
    }
    return escaped;
}

/* Each bit becomes the parity of the bits up to it. */
static ALWAYS_INLINE uint64_t running_parity(uint64_t bits) {
#pragma GCC unroll 6
    for (unsigned shift = 1; shift < BLOCK_SIZE; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

/* The bit of the bracket that closes the container, or 0. */
static ALWAYS_INLINE uint64_t find_close(uint64_t opening, uint64_t closing, size_t *depth) {
    for (uint64_t left = opening | closing; left; left &= left - 1) {
        uint64_t bit = left & -left;
        *depth += opening & bit ? 1 : SIZE_MAX;
        if (*depth == 0)
            return bit;
    }
    return 0;
}

/* The bit of the bracket that closes the container, or 0 if that is not in this block. */
static ALWAYS_INLINE uint64_t scan_block(const char *block, struct masks masks,
                                         struct progress *progress) {
    if (UNLIKELY(masks.backslashes || progress->escaped))
        masks.quotes &= ~find_escaped(masks.backslashes, progress);
    if (!masks.quotes && progress->in_string)
        return 0;
    uint64_t outside = ~(running_parity(masks.quotes) ^ -(uint64_t)progress->in_string);
    uint64_t close = find_close(masks.opening & outside, masks.closing & outside, &progress->depth);
    uint64_t digits = masks.digits & outside & (close - 1);
    if (progress->digits)
        for (uint64_t left = digits & ~(digits << 1 | progress->after_digit); left;
             left &= left - 1)
            add_mark(progress->digits, block + __builtin_ctzll(left));
    progress->in_string = !(outside >> (BLOCK_SIZE - 1));
    progress->after_digit = digits >> (BLOCK_SIZE - 1);
    return close;
}

static ALWAYS_INLINE const char *scan_blocks(const char *at, const char *end,
                                             struct json_marks *digits,
                                             struct masks (*classify)(const char *block)) {
    struct progress progress = {.digits = digits};
    for (; end - at >= BLOCK_SIZE; at += BLOCK_SIZE) {
        uint64_t close = scan_block(at, classify(at), &progress);
        if (close)
            return at + __builtin_ctzll(close) + 1;
    }
    return scan_bytes(at, end, progress);
}

WITH_AVX2 static const char *scan_with_avx2(const char *at, const char *end,
                                            struct json_marks *digits) {
    return scan_blocks(at, end, digits, classify_avx2);
}

const char *json_scan_container(const char *at, const char *end, struct json_marks *digits) {
    return __builtin_cpu_supports("avx2") ? scan_with_avx2(at, end, digits)
                                          : scan_blocks(at, end, digits, classify_sse2);
}

#else

const char *json_scan_container(const char *at, const char *end, struct json_marks *digits) {
    return json_scan_container_portably(at, end, digits);
}

#endif
