#include "base/bytes.h"

#include "base/mem.h"
#include "base/os.h"

int bytes_compare(struct bytes a, struct bytes b) {
    size_t shared = min_size(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

bool bytes_equal_ignoring_case(struct bytes a, struct bytes b) {
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if (char_to_lower(a.data[i]) != char_to_lower(b.data[i]))
            return false;
    return true;
}

static size_t offset_in(struct bytes text, const char *found) {
    return found ? (size_t)(found - text.data) : NOT_FOUND;
}

size_t bytes_find(struct bytes text, const char *needle) {
    return text.data ? offset_in(text, os_find_bytes(text.data, text.size, needle, strlen(needle)))
                     : NOT_FOUND;
}

size_t bytes_find_char(struct bytes text, char c) {
    return text.size ? offset_in(text, memchr(text.data, c, text.size)) : NOT_FOUND;
}

size_t bytes_find_last_char(struct bytes text, char c) {
    for (size_t at = text.size; at--;)
        if (text.data[at] == c)
            return at;
    return NOT_FOUND;
}

static struct bytes skip_spaces(struct bytes text) {
    while (text.size && char_is_space(text.data[0]))
        text = bytes_after(text, 1);
    return text;
}

struct bytes bytes_trim(struct bytes text) {
    text = skip_spaces(text);
    while (text.size && char_is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

struct bytes bytes_take_until(struct bytes *rest, char separator) {
    size_t at = bytes_find_char(*rest, separator);
    struct bytes part = bytes_first(*rest, at);
    *rest = at == NOT_FOUND ? NO_BYTES : bytes_after(*rest, at + 1);
    return part;
}

struct bytes bytes_take_word(struct bytes *rest) {
    struct bytes text = skip_spaces(*rest);
    size_t size = 0;
    while (size < text.size && !char_is_space(text.data[size]))
        size++;
    *rest = bytes_after(text, size);
    return bytes_first(text, size);
}

bool bytes_to_int(struct bytes text, int64_t *number) {
    bool negative = bytes_take_prefix(&text, "-");
    if (!negative)
        bytes_take_prefix(&text, "+");
    int64_t sum = 0;
    for (size_t i = 0; i < text.size; i++) {
        int digit = text.data[i] - '0';
        if (!char_is_digit(text.data[i]) || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, negative ? -digit : digit, &sum))
            return false;
    }
    if (text.size)
        *number = sum;
    return text.size > 0;
}

bool bytes_to_hex(struct bytes text, uint64_t *number) {
    if (!bytes_take_prefix(&text, "0x"))
        bytes_take_prefix(&text, "0X");
    uint64_t sum = 0;
    for (size_t i = 0; i < text.size; i++) {
        char c = char_to_lower(text.data[i]);
        if (sum >> 60 || !(char_is_digit(c) || (c >= 'a' && c <= 'f')))
            return false;
        sum = sum << 4 | (uint64_t)(char_is_digit(c) ? c - '0' : c - 'a' + 10);
    }
    if (text.size)
        *number = sum;
    return text.size > 0;
}

bool bytes_to_real(struct bytes text, double *number) {
    char digits[512]; /* the largest double has 309 digits before the point */
    if (!text.size || text.size >= sizeof digits)
        return false;
    memcpy(digits, text.data, text.size);
    digits[text.size] = '\0';
    char *end;
    double parsed = os_parse_real(digits, &end);
    if (end != digits + text.size)
        return false;
    *number = parsed;
    return true;
}

char *bytes_copy(struct bytes text) {
    char *copy = mem_alloc(text.size + 1, 1);
    if (!copy)
        return NULL;
    if (text.size)
        memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}
