/* Small functions of text: str_split, reverse, unhex and hash. */
#include "base/os.h"
#include "functions/function.h"

static void split(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct value text = host_read_value(arguments[0]);
    struct value separator = host_read_value(arguments[1]);
    struct value index = host_read_value(arguments[2]);
    if (separator.type != VALUE_TEXT || !separator.bytes.size) {
        function_fail(context, "the separator must be text, and not empty");
        return;
    }
    if (index.type != VALUE_INT || index.integer < 0) {
        function_fail(context, "the index must be an integer, from 0 up");
        return;
    }
    if (text.type != VALUE_TEXT)
        return;
    for (struct bytes rest = text.bytes;; index.integer--) {
        const char *found =
            os_find_bytes(rest.data, rest.size, separator.bytes.data, separator.bytes.size);
        struct bytes part = found ? bytes_first(rest, (size_t)(found - rest.data)) : rest;
        if (!index.integer)
            host_return_value(context, value_text(part));
        if (!index.integer || !found)
            return;
        rest = bytes_after(rest, part.size + separator.bytes.size);
    }
}

DEFINE_FUNCTION(str_split,
                .description = "One of the parts between separators; NULL if there are too few.",
                .parameters = {{"input", "STRING", "The text."},
                               {"separator", "STRING", "What stands between the parts."},
                               {"index", "LONG", "Which part, counting from 0."}},
                .returns = "STRING", .pure = true, .call = split);

static bool continues_character(char c) {
    return ((unsigned char)c & 0xc0) == 0x80;
}

static void reverse(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct bytes text = host_read_text(arguments[0]);
    char *reversed = text.data ? mem_alloc(text.size, 1) : NULL;
    if (!reversed)
        return;
    for (size_t at = 0, end = 1; at < text.size; at = end++) {
        while (end < text.size && continues_character(text.data[end]))
            end++;
        memcpy(reversed + text.size - end, text.data + at, end - at);
    }
    host_return_value(context, value_text((struct bytes){reversed, text.size}));
    mem_free(reversed);
}

DEFINE_FUNCTION(reverse, .description = "The text with its characters in the opposite order.",
                .parameters = {{"input", "STRING", "The text."}}, .returns = "STRING", .pure = true,
                .call = reverse);

static void unhex(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct value text = host_read_value(arguments[0]);
    uint64_t number;
    if (text.type == VALUE_TEXT && bytes_to_hex(bytes_trim(text.bytes), &number))
        sqlite3_result_int64(context, (int64_t)number);
    else if (text.type != VALUE_NULL)
        function_fail(context, "expected text with up to 16 hexadecimal digits");
}

DEFINE_FUNCTION(unhex,
                .description =
                    "The integer that hexadecimal digits spell. Outside scripts, SQLite 3.41 and "
                    "later have their own unhex, which gives a blob.",
                .parameters = {{"input", "STRING", "The digits, with or without 0x."}},
                .returns = "LONG", .pure = true, .call = unhex);

/* 64-bit FNV-1a, so that hashes that users have saved stay valid. */
#define FNV_BASIS 0xcbf29ce484222325U
#define FNV_PRIME 0x100000001b3U

static void hash(sqlite3_context *context, int count, sqlite3_value **arguments) {
    uint64_t state = FNV_BASIS;
    for (int i = 0; i < count; i++) {
        struct value value = host_read_value(arguments[i]);
        if (value.type == VALUE_INT) {
            for (unsigned shift = 0; shift < 64; shift += 8)
                state = (state ^ (uint8_t)((uint64_t)value.integer >> shift)) * FNV_PRIME;
        } else if (value.type == VALUE_TEXT) {
            for (size_t at = 0; at < value.bytes.size; at++)
                state = (state ^ (uint8_t)value.bytes.data[at]) * FNV_PRIME;
        } else {
            function_fail(context, "argument %d is neither an integer nor text", i + 1);
            return;
        }
    }
    sqlite3_result_int64(context, (int64_t)state);
}

DEFINE_FUNCTION(hash, .description = "A 64-bit hash of its arguments.",
                .parameters = {{"value", "ANY", "An integer or text.", .optional = true}},
                .variadic = true, .returns = "LONG", .pure = true, .call = hash);
