/* A borrowed run of bytes or text, not NUL-terminated, and the usual ways to pick it apart.
 * A NULL `data` means "absent", which differs from empty. */
#ifndef BASE_BYTES_H
#define BASE_BYTES_H

#include <string.h>

#include "base/base.h"

struct bytes {
    const char *data;
    size_t size;
};

#define BYTES(literal) ((struct bytes){"" literal, sizeof(literal) - 1})
#define NO_BYTES ((struct bytes){NULL, 0})
#define NOT_FOUND SIZE_MAX

/* The two arguments that "%.*s" takes. */
#define BYTES_FORMAT(text) (int)min_size((text).size, INT32_MAX), ((text).data ? (text).data : "")

static inline struct bytes bytes_of(const char *text) {
    return (struct bytes){text, text ? strlen(text) : 0};
}

static inline bool bytes_equal(struct bytes a, struct bytes b) {
    INVARIANT((a.data || !a.size) && (b.data || !b.size));
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool bytes_is(struct bytes text, const char *other) {
    return bytes_equal(text, bytes_of(other));
}

/* The first `count` bytes, and what follows them. `count` may exceed the size. */
static inline struct bytes bytes_first(struct bytes text, size_t count) {
    return (struct bytes){text.data, min_size(count, text.size)};
}

/* C does not allow adding even 0 to the NULL of NO_BYTES. */
static inline const char *bytes_end(struct bytes text) {
    return text.size ? text.data + text.size : text.data;
}

static inline struct bytes bytes_after(struct bytes text, size_t count) {
    count = min_size(count, text.size);
    return (struct bytes){count ? text.data + count : text.data, text.size - count};
}

static inline bool bytes_starts_with(struct bytes text, const char *prefix) {
    return bytes_is(bytes_first(text, strlen(prefix)), prefix);
}

static inline bool bytes_ends_with(struct bytes text, const char *suffix) {
    size_t size = strlen(suffix);
    return text.size >= size && bytes_is(bytes_after(text, text.size - size), suffix);
}

/* Removes `prefix` if the text starts with it. */
static inline bool bytes_take_prefix(struct bytes *text, const char *prefix) {
    bool found = bytes_starts_with(*text, prefix);
    if (found)
        *text = bytes_after(*text, strlen(prefix));
    return found;
}

/* ASCII only, whatever the host's locale. */
static inline bool char_is_digit(char c) {
    return c >= '0' && c <= '9';
}
static inline bool char_is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}
static inline bool char_is_letter(char c) {
    return (c | ' ') >= 'a' && (c | ' ') <= 'z';
}
static inline char char_to_lower(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c | ' ' : c);
}

/* Orders as memcmp does, a prefix first. */
int bytes_compare(struct bytes a, struct bytes b);
bool bytes_equal_ignoring_case(struct bytes a, struct bytes b);

/* Each returns an offset or NOT_FOUND. */
size_t bytes_find(struct bytes text, const char *needle);
size_t bytes_find_char(struct bytes text, char c);
size_t bytes_find_last_char(struct bytes text, char c);

static inline bool bytes_contains(struct bytes text, const char *needle) {
    return bytes_find(text, needle) != NOT_FOUND;
}

struct bytes bytes_trim(struct bytes text);

/* Removes and returns what precedes the first `separator`. After the last part, *rest is absent:
 *     for (struct bytes rest = text; rest.data;) use(bytes_take_until(&rest, ',')); */
struct bytes bytes_take_until(struct bytes *rest, char separator);

/* Removes and returns the next run of non-space bytes; empty when there is none. */
struct bytes bytes_take_word(struct bytes *rest);

/* Each is false unless the whole text is a number that fits. Hex may start with 0x. */
MUST_CHECK bool bytes_to_int(struct bytes text, int64_t *number);
MUST_CHECK bool bytes_to_hex(struct bytes text, uint64_t *number);
MUST_CHECK bool bytes_to_real(struct bytes text, double *number);

/* A NUL-terminated copy for mem_free, or NULL. */
MUST_CHECK char *bytes_copy(struct bytes text);

#endif
