#include "base/base64.h"

enum {
    DIGIT_BITS = 6,
    DIGIT_MASK = (1 << DIGIT_BITS) - 1,
    GROUP_BYTES = 3,
    GROUP_DIGITS = 4
};

void base64_append(struct buffer *text, struct bytes bytes) {
    for (; bytes.size; bytes = bytes_after(bytes, GROUP_BYTES)) {
        uint32_t group = 0;
        for (size_t i = 0; i < GROUP_BYTES; i++)
            group = group << 8 | (i < bytes.size ? (uint8_t)bytes.data[i] : 0);
        char digits[GROUP_DIGITS] = {'=', '=', '=', '='};
        for (size_t i = 0; i < GROUP_DIGITS && i <= bytes.size; i++)
            digits[i] = BASE64_ALPHABET[group >> DIGIT_BITS * (GROUP_DIGITS - 1 - i) & DIGIT_MASK];
        buffer_append(text, (struct bytes){digits, GROUP_DIGITS});
    }
}
