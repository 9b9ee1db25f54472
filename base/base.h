/* The few types and compiler hints that every other header needs. */
#ifndef BASE_BASE_H
#define BASE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ARRAY_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define MUST_CHECK __attribute__((warn_unused_result))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* What holds for any input. Test and fuzz builds check it; a release compiles it to nothing. */
#if defined CHECK_INVARIANTS || defined __clang_analyzer__
#define INVARIANT(condition) (LIKELY(condition) ? (void)0 : __builtin_trap())
#else
#define INVARIANT(condition) ((void)0)
#endif

/* A row's position in its table. It is also the value of the table's `id` column. */
typedef uint32_t row_id;
#define NO_ROW UINT32_MAX

/* SQL's NULL wherever an integer may be absent. */
#define NULL_INT INT64_MIN

/* memcpy, but it returns the end of the copy. */
static inline void *copy_past(void *to, const void *from, size_t size) {
    return (char *)memcpy(to, from, size) + size;
}

static inline int64_t min_int(int64_t a, int64_t b) {
    return a < b ? a : b;
}
static inline int64_t max_int(int64_t a, int64_t b) {
    return a > b ? a : b;
}
static inline size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}
static inline size_t max_size(size_t a, size_t b) {
    return a > b ? a : b;
}

/* Arithmetic on numbers from a trace. Results stop at the ends of the range, short of NULL_INT. */
static inline int64_t saturating_add(int64_t a, int64_t b) {
    int64_t sum;
    if (UNLIKELY(__builtin_add_overflow(a, b, &sum)))
        return b > 0 ? INT64_MAX : -INT64_MAX;
    return max_int(sum, -INT64_MAX);
}

static inline int64_t saturating_sub(int64_t a, int64_t b) {
    int64_t difference;
    if (UNLIKELY(__builtin_sub_overflow(a, b, &difference)))
        return b < 0 ? INT64_MAX : -INT64_MAX;
    return max_int(difference, -INT64_MAX);
}

static inline int64_t saturating_mul(int64_t a, int64_t b) {
    int64_t product;
    if (UNLIKELY(__builtin_mul_overflow(a, b, &product)))
        return (a < 0) == (b < 0) ? INT64_MAX : -INT64_MAX;
    return max_int(product, -INT64_MAX);
}

/* Truncates toward zero. NaN gives 0. */
static inline int64_t saturating_from_real(double real) {
    if (real >= 0x1p63)
        return INT64_MAX;
    if (real <= -0x1p63)
        return -INT64_MAX;
    return __builtin_isnan(real) ? 0 : (int64_t)real;
}

#endif
