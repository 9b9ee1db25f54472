#include "parsers/trackers/ftrace_lines/text_args.h"

#include "store/schema/ftrace.h"

/* The key that a word such as "vec=1" or "[action=TIMER]" starts with; empty if there is none. */
static struct bytes key_of(struct bytes word) {
    bytes_take_prefix(&word, "[");
    size_t size = 0;
    while (size < word.size && (char_is_letter(word.data[size]) || word.data[size] == '_' ||
                                (size && char_is_digit(word.data[size]))))
        size++;
    return bytes_first(word, bytes_starts_with(bytes_after(word, size), "=") ? size : 0);
}

static void visit(const struct arg_visitor *visitor, struct bytes key, struct bytes text) {
    if (visitor->only_key.data && !bytes_equal(key, visitor->only_key))
        return;
    text = bytes_trim(text);
    bool closes_bracket = bytes_ends_with(text, "]") && !bytes_contains(text, "[");
    text.size -= closes_bracket || bytes_ends_with(text, ",");
    struct arg arg = {.key = key, .type = ARG_STRING, .value = value_text(text)};
    int64_t number;
    uint64_t bits;
    if (bytes_to_int(text, &number))
        arg = (struct arg){.key = key, .type = ARG_INT, .value = value_int(number)};
    else if (bytes_starts_with(text, "0x") && bytes_to_hex(text, &bits))
        arg = (struct arg){.key = key, .type = ARG_UINT, .value = value_int((int64_t)bits)};
    visitor->visit(visitor->context, &arg);
}

void text_args_decode(const struct string_pool *strings, struct bytes state, struct bytes details,
                      const struct arg_visitor *visitor) {
    (void)strings, (void)state;
    details = bytes_first(details, bytes_find_char(details, '\0'));
    const char *end = bytes_end(details);
    const char *value = details.data;
    struct bytes key = BYTES(FTRACE_DETAILS_KEY);
    for (struct bytes rest = details, word; (word = bytes_take_word(&rest)).size;) {
        struct bytes next_key = key_of(word);
        if (!next_key.size)
            continue;
        if (word.data != details.data)
            visit(visitor, key, (struct bytes){value, (size_t)(word.data - value)});
        key = next_key;
        value = key.data + key.size + 1;
    }
    visit(visitor, key, (struct bytes){value, (size_t)(end - value)});
}
