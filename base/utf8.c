#include "base/utf8.h"

#define HIGH_BITS 0x8080808080808080U

/* How many bytes of the character that starts the text are sound (at least 1), and whether that is
 * all of it. The second byte's range rules out overlong forms, surrogates and all past U+10FFFF. */
static size_t measure_character(struct bytes text, bool *is_whole) {
    const uint8_t *at = (const uint8_t *)text.data;
    uint8_t lead = at[0];
    size_t wanted = lead < 0xc2 || lead > 0xf4 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    uint8_t lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    size_t size = 1;
    for (; size < min_size(wanted, text.size) && at[size] >= lowest && at[size] <= highest;
         size++) {
        lowest = 0x80;
        highest = 0xbf;
    }
    *is_whole = size == wanted;
    return size;
}

size_t utf8_valid_size(struct bytes text) {
    size_t at = 0;
    while (at < text.size) {
        uint64_t word;
        if (text.size >= sizeof word) {
            size_t from = min_size(at, text.size - sizeof word);
            memcpy(&word, text.data + from, sizeof word);
            if (LIKELY(!(word & HIGH_BITS))) {
                at = from + sizeof word;
                continue;
            }
        }
        bool is_whole = (uint8_t)text.data[at] < 0x80;
        size_t size = is_whole ? 1 : measure_character(bytes_after(text, at), &is_whole);
        if (!is_whole)
            break;
        at += size;
    }
    return at;
}

struct bytes utf8_mend(struct bytes text, struct buffer *scratch) {
    size_t valid = utf8_valid_size(text);
    if (LIKELY(valid == text.size))
        return text;
    scratch->size = 0;
    for (; valid < text.size; valid = utf8_valid_size(text)) {
        bool is_whole;
        buffer_append(scratch, bytes_first(text, valid));
        buffer_append(scratch, BYTES(UTF8_REPLACEMENT));
        text = bytes_after(text, valid + measure_character(bytes_after(text, valid), &is_whole));
    }
    buffer_append(scratch, text);
    return buffer_bytes(scratch);
}
