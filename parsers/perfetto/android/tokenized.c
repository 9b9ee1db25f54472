#include "parsers/perfetto/android/tokenized.h"

#include <inttypes.h>
#include <stdio.h>

#include "parsers/input/wire.h"

enum {
    HEADER_SIZE = 16,
    ENTRY_SIZE = 8
};
/* The widest that an argument is padded, and the most digits asked of it. */
enum {
    MAX_WIDTH = 64
};

/* One % of a format. Only these parts of it ever reach printf. */
struct directive {
    char flags[sizeof "-+# 0"];
    int width, precision; /* the precision is negative if there is none */
    bool is_64_bits;
    bool is_cut; /* the message lacks the value of one of its stars */
    char letter;
};

static bool is_one_of(char c, const char *set) {
    return c && strchr(set, c);
}

static bool take_four(struct bytes *rest, void *to) {
    if (rest->size < sizeof(uint32_t))
        return false;
    memcpy(to, rest->data, sizeof(uint32_t));
    *rest = bytes_after(*rest, sizeof(uint32_t));
    return true;
}

bool tokenized_take_token(struct bytes *message, uint32_t *token) {
    return take_four(message, token);
}

/* After the header come the entries, each a token and the date that it was withdrawn, and then
 * their formats in the same order. */
bool tokenized_read_database(struct trace *trace, struct bytes database, struct map *formats) {
    const struct bytes magic = BYTES("TOKENS\0\0");
    struct bytes after_magic = bytes_after(database, magic.size);
    uint32_t count;
    if (!bytes_equal(bytes_first(database, magic.size), magic) || !take_four(&after_magic, &count))
        return false;
    struct bytes entries = bytes_after(database, HEADER_SIZE);
    struct bytes texts = bytes_after(entries, (size_t)count * ENTRY_SIZE);
    for (uint32_t token, withdrawn; count; count--) {
        struct bytes format = bytes_take_until(&texts, '\0');
        if (!texts.data || !take_four(&entries, &token) || !take_four(&entries, &withdrawn))
            return false;
        if (withdrawn == UINT32_MAX)
            map_put(formats, token, trace_intern(trace, format));
    }
    return true;
}

static bool take_integer(struct bytes *arguments, int64_t *number) {
    uint64_t coded = 0;
    bool found = wire_next_packed(arguments, &coded);
    *number = zigzag_decode(coded);
    return found;
}

/* Digits, or a star that takes them from the arguments. */
static int take_amount(struct bytes *format, struct bytes *arguments, struct directive *directive) {
    int64_t amount = 0;
    if (bytes_take_prefix(format, "*"))
        directive->is_cut |= !take_integer(arguments, &amount);
    for (; format->size && char_is_digit(*format->data); *format = bytes_after(*format, 1))
        amount = saturating_add(saturating_mul(amount, 10), *format->data - '0');
    return (int)max_int(min_int(amount, MAX_WIDTH), -MAX_WIDTH);
}

/* `format` is at what follows a %. */
static struct directive take_directive(struct bytes *format, struct bytes *arguments) {
    struct directive directive = {.precision = -1};
    for (; format->size && is_one_of(*format->data, "-+# 0"); *format = bytes_after(*format, 1))
        if (!is_one_of(*format->data, directive.flags))
            directive.flags[strlen(directive.flags)] = *format->data;
    directive.width = take_amount(format, arguments, &directive);
    if (bytes_take_prefix(format, "."))
        directive.precision = take_amount(format, arguments, &directive);
    /* The writers are 32-bit processors. */
    directive.is_64_bits = bytes_starts_with(*format, "ll") || bytes_starts_with(*format, "j");
    while (format->size && is_one_of(*format->data, "hljztL"))
        *format = bytes_after(*format, 1);
    directive.letter = (char)(format->size ? *format->data : '\0');
    *format = bytes_after(*format, 1);
    return directive;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
/* Shows the next argument, and adds it under `key`. False if it is missing. */
static bool show_argument(const struct directive *directive, struct bytes *arguments,
                          struct buffer *text, struct args *args, string_id key) {
    bool is_real = is_one_of(directive->letter, "fFeEaAgG");
    char format[sizeof directive->flags + sizeof "%*.*lld"];
    (void)snprintf(format, sizeof format, "%%%s*.*%s%c", directive->flags, is_real ? "" : "ll",
                   directive->letter);
    float real;
    int64_t number;
    if (is_real ? !take_four(arguments, &real) : !take_integer(arguments, &number))
        return false;
    if (is_real) {
        buffer_printf(text, format, directive->width, directive->precision, (double)real);
        args_add_real(args, key, real);
    } else if (directive->letter == 'c') {
        buffer_printf(text, "%*c", directive->width, (char)number);
        args_add_int(args, key, number);
    } else if (directive->letter == 'p') {
        buffer_printf(text, "%#*" PRIx64, directive->width, (uint64_t)number);
        args_add_uint(args, key, (uint64_t)number);
    } else {
        bool is_signed = is_one_of(directive->letter, "di");
        number = is_signed || directive->is_64_bits ? number : (uint32_t)number;
        buffer_printf(text, format, directive->width, directive->precision, (long long)number);
        args_add(args, (struct arg_key){.key = key}, is_signed ? ARG_INT : ARG_UINT,
                 (uint64_t)number);
    }
    return true;
}
#pragma GCC diagnostic pop

/* A byte of length, whose top bit says that the text was cut short, and then the text. */
static bool show_text(struct trace *trace, struct bytes *arguments, struct buffer *text,
                      struct args *args, string_id key) {
    size_t size = arguments->size ? (size_t)(*arguments->data & INT8_MAX) : 0;
    if (size >= arguments->size)
        return false;
    struct bytes shown = bytes_first(bytes_after(*arguments, 1), size);
    *arguments = bytes_after(*arguments, size + 1);
    buffer_append(text, shown);
    args_add_string(args, key, trace_intern(trace, shown));
    return true;
}

void tokenized_expand(struct trace *trace, uint32_t token, struct bytes format,
                      struct bytes arguments, struct buffer *text, struct args *args) {
    for (unsigned count = 0;;) {
        buffer_append(text, bytes_take_until(&format, '%'));
        if (!format.data)
            return;
        struct bytes written = format;
        struct directive directive = take_directive(&format, &arguments);
        if (!is_one_of(directive.letter, "dioxXucpsfFeEaAgG")) {
            buffer_append_char(text, '%');
            format = directive.letter == '%' ? format : written;
            continue;
        }
        string_id key = trace_intern_printf(trace, "pw_token_%" PRIu32 ".arg_%u", token, count++);
        bool shown =
            !directive.is_cut &&
            (directive.letter == 's' ? show_text(trace, &arguments, text, args, key)
                                     : show_argument(&directive, &arguments, text, args, key));
        if (!shown)
            buffer_append_text(text, "<ERROR>");
    }
}
