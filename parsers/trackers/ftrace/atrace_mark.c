#include "parsers/trackers/ftrace/atrace_mark.h"

static bool is_ascii(struct bytes text) {
    uint64_t seen = 0;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= text.size; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        seen |= word;
    }
    for (; at < text.size; at++)
        seen |= (uint8_t)text.data[at];
    return !(seen & 0x8080808080808080U);
}

/* The length of the well-formed character that the text starts with, or 0. */
static size_t character_size(struct bytes text) {
    static const uint32_t smallest_of_size[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = (uint8_t)text.data[0];
    if (lead < 0x80)
        return 1;
    size_t size = (size_t)(lead >= 0xc0) * 2 + (lead >= 0xe0) + (lead >= 0xf0);
    if (!size || size > text.size || lead >= 0xf8)
        return 0;
    uint32_t code = lead & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((text.data[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text.data[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= smallest_of_size[size] && code <= 0x10ffff && !is_surrogate ? size : 0;
}

static struct bytes only_utf8(struct bytes text, struct buffer *scratch) {
    if (LIKELY(is_ascii(text)))
        return text;
    scratch->size = 0;
    while (text.size) {
        size_t size = character_size(text);
        buffer_append(scratch, bytes_first(text, size));
        text = bytes_after(text, max_size(size, 1));
    }
    return buffer_bytes(scratch);
}

/* Takes "|pid" and the bar after it. This is once per mark, so it does not search. */
static bool take_pid(struct bytes *rest, uint32_t *pid) {
    enum {
        MAX_DIGITS = 10
    };
    size_t at = 0;
    while (at < rest->size && rest->data[at++] != '|')
        continue;
    size_t first = at;
    uint64_t number = 0;
    for (; at < rest->size && at - first < MAX_DIGITS && char_is_digit(rest->data[at]); at++)
        number = number * 10 + (uint64_t)(rest->data[at] - '0');
    if (at == first || (at < rest->size && rest->data[at] != '|'))
        return false;
    *pid = (uint32_t)number;
    *rest = bytes_after(*rest, at + 1);
    return true;
}

static bool take_text(struct bytes *rest, struct bytes *text) {
    *text = bytes_take_until(rest, '|');
    return text->size;
}

static bool take_number(struct bytes *rest, int64_t *number) {
    return bytes_to_int(bytes_take_until(rest, '|'), number);
}

bool atrace_parse_mark(struct bytes text, struct buffer *scratch, struct atrace_mark *mark) {
    struct bytes rest = only_utf8(text, scratch);
    while (rest.size && (rest.data[rest.size - 1] == '\n' || !rest.data[rest.size - 1]))
        rest.size--;
    if (!rest.size)
        return false;
    *mark = (struct atrace_mark){.phase = rest.data[0]};
    if (!take_pid(&rest, &mark->pid))
        return mark->phase == 'E';
    switch (mark->phase) {
    case 'B':
        mark->name = rest.size ? rest : BYTES("[empty slice name]");
        return true;
    case 'E':
        return true;
    case 'I':
        return take_text(&rest, &mark->name);
    case 'C':
    case 'S':
    case 'F':
        return take_text(&rest, &mark->name) && take_number(&rest, &mark->value);
    case 'N':
        return take_text(&rest, &mark->track) && take_text(&rest, &mark->name);
    case 'G':
        return take_text(&rest, &mark->track) && take_text(&rest, &mark->name) &&
               take_number(&rest, &mark->value);
    case 'H': {
        /* Android 13 put the slice's name before the cookie. */
        struct bytes cookie;
        struct bytes later;
        return take_text(&rest, &mark->track) && (take_text(&rest, &cookie) || rest.size) &&
               bytes_to_int(take_text(&rest, &later) ? later : cookie, &mark->value);
    }
    default:
        return false;
    }
}
