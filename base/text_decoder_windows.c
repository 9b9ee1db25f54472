#include "base/text_decoder.h"
#include "base/win32.h"

bool text_decode(struct text_decoder *decoder, enum text_encoding encoding, struct bytes text,
                 struct buffer *to) {
    (void)decoder;
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t count = encoding == TEXT_LATIN_1 ? text.size : text.size / 2;
    bool is_big = encoding == TEXT_UTF16_BIG;
    wchar_t *units = mem_alloc(count, sizeof *units);
    for (size_t i = 0; units && i < count; i++)
        units[i] = (wchar_t)(encoding == TEXT_LATIN_1
                                 ? bytes[i]
                                 : bytes[2 * i + !is_big] << 8 | bytes[2 * i + is_big]);
    if (units)
        win32_append(to, units, count);
    mem_free(units);
    return true;
}

void text_decoder_free(struct text_decoder *decoder) {
    (void)decoder;
}
