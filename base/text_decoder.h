/* Turns Latin-1 and UTF-16 into UTF-8, by the system's own converter. */
#ifndef BASE_TEXT_DECODER_H
#define BASE_TEXT_DECODER_H

#include "base/buffer.h"

enum text_encoding {
    TEXT_LATIN_1,
    TEXT_UTF16_LITTLE,
    TEXT_UTF16_BIG,
    TEXT_ENCODING_COUNT
};

/* A zeroed one is ready. */
struct text_decoder {
    void *converters[TEXT_ENCODING_COUNT];
};

/* Appends the text, with U+FFFD for half of a surrogate pair and nothing for half of a unit. False
 * if the system cannot convert it. */
MUST_CHECK bool text_decode(struct text_decoder *decoder, enum text_encoding encoding,
                            struct bytes text, struct buffer *to);

void text_decoder_free(struct text_decoder *decoder);

#endif
