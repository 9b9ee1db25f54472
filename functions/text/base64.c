/* base64_encode and base64_decode, in the alphabet of RFC 4648. */
#include "base/base64.h"
#include "functions/function.h"

enum {
    DIGIT_BITS = 6,
    GROUP_DIGITS = 4
};

static void encode(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct value input = host_read_value(arguments[0]);
    if (value_is_number(input))
        function_fail(context, "expected a blob");
    if (input.type != VALUE_BLOB && input.type != VALUE_TEXT)
        return;
    struct buffer text = {0};
    base64_append(&text, input.bytes);
    host_return_value(context, value_text(buffer_bytes(&text)));
    buffer_free(&text);
}

DEFINE_FUNCTION(base64_encode, .description = "Bytes as base64 text.",
                .parameters = {{"input", "BYTES", "The bytes."}}, .returns = "STRING", .pure = true,
                .call = encode);

/* The digits of the URL-safe alphabet count too. */
static size_t digit_value(char c) {
    if (c == '-' || c == '_')
        c = c == '-' ? '+' : '/';
    return bytes_find_char(BYTES(BASE64_ALPHABET), c);
}

static void decode(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct bytes text = host_read_text(arguments[0]);
    char *bytes = text.data ? mem_alloc(text.size, 1) : NULL;
    if (!bytes)
        return;
    while (bytes_ends_with(text, "="))
        text.size--;
    size_t size = 0;
    uint32_t pending = 0;
    unsigned bits = 0;
    bool valid = text.size % GROUP_DIGITS != 1;
    for (size_t i = 0; valid && i < text.size; i++) {
        size_t digit = digit_value(text.data[i]);
        valid = digit != NOT_FOUND;
        pending = pending << DIGIT_BITS | (uint32_t)digit;
        bits += DIGIT_BITS;
        if (bits >= 8) {
            bits -= 8;
            bytes[size++] = (char)(pending >> bits);
        }
    }
    if (valid)
        host_return_value(context, value_blob((struct bytes){bytes, size}));
    else
        function_fail(context, "the text is not base64");
    mem_free(bytes);
}

DEFINE_FUNCTION(base64_decode, .description = "The bytes that base64 text stands for.",
                .parameters = {{"input", "STRING", "The text, with or without padding."}},
                .returns = "BYTES", .pure = true, .call = decode);
