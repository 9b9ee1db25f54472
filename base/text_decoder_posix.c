#include "base/text_decoder.h"

#include <iconv.h>

#include "base/utf8.h"

enum {
    UTF8_PER_BYTE = 2 /* the most that one byte of these turns into */
};

bool text_decode(struct text_decoder *decoder, enum text_encoding encoding, struct bytes text,
                 struct buffer *to) {
    static const char *const names[TEXT_ENCODING_COUNT] = {"ISO-8859-1", "UTF-16LE", "UTF-16BE"};
    iconv_t converter = decoder->converters[encoding];
    if (!converter && (intptr_t)(converter = iconv_open("UTF-8", names[encoding])) == -1)
        return false;
    decoder->converters[encoding] = converter;
    for (char *end; text.size && (end = buffer_room(to, text.size * UTF8_PER_BYTE));) {
        size_t room = text.size * UTF8_PER_BYTE;
        iconv(converter, (char **)&text.data, &text.size, &end, &room);
        to->size = (size_t)(end - to->data);
        if (text.size > 1)
            buffer_append_text(to, UTF8_REPLACEMENT);
        text = bytes_after(text, 2);
    }
    return true;
}

void text_decoder_free(struct text_decoder *decoder) {
    for (size_t i = 0; i < TEXT_ENCODING_COUNT; i++)
        if (decoder->converters[i])
            iconv_close(decoder->converters[i]);
}
