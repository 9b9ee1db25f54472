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

enum {
    BLOCK_SIZE = 64
};

struct masks {
    uint64_t quotes, backslashes, opening, closing, digits;
};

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

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#include <stdatomic.h>

#define WITH_AVX2 __attribute__((target("avx2")))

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

WITH_AVX2 static const char *scan_with_avx2(const char *at, const char *end,
                                            struct json_marks *digits) {
    return scan_blocks(at, end, digits, classify_avx2);
}

/* __builtin_cpu_supports would need a part of the compiler's runtime that not every target has. */
__attribute__((target("xsave"))) static bool ask_for_avx2(void) {
    enum {
        SAVES_WIDE_REGISTERS = 6
    };
    unsigned a, b, c, d;
    return __get_cpuid(1, &a, &b, &c, &d) && c & bit_OSXSAVE &&
           (_xgetbv(0) & SAVES_WIDE_REGISTERS) == SAVES_WIDE_REGISTERS &&
           __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_AVX2;
}

static bool has_avx2(void) {
    static atomic_int answer = -1;
    if (UNLIKELY(answer < 0))
        answer = ask_for_avx2();
    return answer;
}

const char *json_scan_container(const char *at, const char *end, struct json_marks *digits) {
    return has_avx2() ? scan_with_avx2(at, end, digits)
                      : scan_blocks(at, end, digits, classify_sse2);
}

#elif defined __aarch64__

/* `matches` are of every fourth byte, from the first, second, third and fourth on. Each shift and
 * insert packs the bits of two, until a byte holds those of eight neighbours. */
static ALWAYS_INLINE uint64_t mask_neon(uint8x16x4_t matches) {
    uint8x16_t low = vsriq_n_u8(matches.val[1], matches.val[0], 1);
    uint8x16_t high = vsriq_n_u8(matches.val[3], matches.val[2], 1);
    uint8x16_t all = vsriq_n_u8(high, low, 2);
    all = vsriq_n_u8(all, all, 4);
    return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(all), 4)), 0);
}

/* The bytes that lie from `first` to `last` once they have the bits of `set`. */
static ALWAYS_INLINE uint64_t matches_neon(uint8x16x4_t bytes, uint8_t set, uint8_t first,
                                           uint8_t last) {
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++)
        bytes.val[i] =
            vcleq_u8(vsubq_u8(vorrq_u8(bytes.val[i], vdupq_n_u8(set)), vdupq_n_u8(first)),
                     vdupq_n_u8(last - first));
    return mask_neon(bytes);
}

static ALWAYS_INLINE struct masks classify_neon(const char *block) {
    uint8x16x4_t bytes = vld4q_u8((const uint8_t *)block);
    return (struct masks){.quotes = matches_neon(bytes, 0, '"', '"'),
                          .backslashes = matches_neon(bytes, 0, '\\', '\\'),
                          .opening = matches_neon(bytes, BRACE_BIT, '{', '{'),
                          .closing = matches_neon(bytes, BRACE_BIT, '}', '}'),
                          .digits = matches_neon(bytes, 0, '0', '9')};
}

const char *json_scan_container(const char *at, const char *end, struct json_marks *digits) {
    return scan_blocks(at, end, digits, classify_neon);
}

#else

const char *json_scan_container(const char *at, const char *end, struct json_marks *digits) {
    return json_scan_container_portably(at, end, digits);
}

#endif
