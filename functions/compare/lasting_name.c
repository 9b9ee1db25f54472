/* A slice's name without the frame numbers, ids and addresses that differ from one run to the next.
 * Digits that are part of a word stay, so conv2d and conv3d are not one. */
#include "functions/function.h"

static bool is_in_word(char c) {
    return char_is_letter(c) || char_is_digit(c) || c == '_';
}

/* The size of the decimal or hex number at the start of `text`, whose first byte is a digit. */
static size_t number_size(struct bytes text) {
    bool is_hex = bytes_starts_with(text, "0x");
    size_t size = 1;
    for (; size < text.size; size++) {
        char c = text.data[size];
        bool is_point = c == '.' && size + 1 < text.size && char_is_digit(text.data[size + 1]);
        if (is_hex ? !is_in_word(c) : !char_is_digit(c) && !is_point)
            break;
    }
    return size;
}

static void call(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct bytes name = host_read_text(arguments[0]);
    struct buffer lasting = {0};
    char previous = ' ';
    for (struct bytes rest = name; rest.size;) {
        bool is_number = char_is_digit(rest.data[0]) && !is_in_word(previous);
        size_t size = is_number ? number_size(rest) : 1;
        /* One digit is an id only where it is marked as one. */
        bool is_id = is_number && (size > 1 || previous == '#' || previous == '=');
        buffer_append(&lasting, is_id ? BYTES("<num>") : bytes_first(rest, size));
        previous = rest.data[size - 1];
        rest = bytes_after(rest, size);
    }
    if (name.data)
        host_return_value(context, value_text(buffer_bytes(&lasting)));
    buffer_free(&lasting);
}

DEFINE_FUNCTION(_lasting_slice_name, .description = "The name with <num> in place of each id.",
                .parameters = {{"name", "STRING", "The name as recorded."}}, .returns = "STRING",
                .pure = true, .call = call);
