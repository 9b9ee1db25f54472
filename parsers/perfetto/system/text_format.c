#include "parsers/perfetto/system/text_format.h"

#include <inttypes.h>

static void print_string(struct buffer *text, struct bytes string) {
    static const char special[] = "\a\b\f\n\r\t\v\\'\"";
    static const char escapes[] = "abfnrtv\\'\"";
    buffer_append_char(text, '"');
    for (size_t i = 0; i < string.size; i++) {
        char c = string.data[i];
        size_t escape = bytes_find_char(bytes_of(special), c);
        if (escape != NOT_FOUND)
            buffer_printf(text, "\\%c", escapes[escape]);
        else if (c < ' ' || c > '~')
            buffer_printf(text, "\\%03o", (uint8_t)c);
        else
            buffer_append_char(text, c);
    }
    buffer_append_char(text, '"');
}

/* `known` may be NULL. */
static void print_scalar(struct buffer *text, const struct descriptor_member *known,
                         struct wire_field field) {
    enum field_kind type = known ? known->kind : KIND_UINT64;
    const struct descriptor_member *named =
        type == KIND_ENUM ? descriptor_member(descriptor_of_field(known), wire_uint32(field))
                          : NULL;
    if (field.type == WIRE_BYTES)
        print_string(text, field.bytes);
    else if (named)
        buffer_append(text, descriptor_text(named->name));
    else if (type == KIND_BOOL)
        buffer_append_text(text, field.value ? "true" : "false");
    else if (type == KIND_INT32)
        buffer_printf(text, "%" PRId32, wire_int32(field));
    else if (type == KIND_INT64)
        buffer_printf(text, "%" PRId64, wire_int64(field));
    else
        buffer_printf(text, "%" PRIu64, field.value);
}

/* Recursive: it goes as deep as the descriptors do, not the data. */
static void print_fields(struct buffer *text, const struct descriptor *type, struct bytes message,
                         int indent) {
    enum {
        INDENT_STEP = 2
    };
    WIRE_FOR_EACH (field, message) {
        const struct descriptor_member *known = descriptor_member(type, field.number);
        buffer_printf(text, "%s%*s", text->size ? "\n" : "", indent, "");
        if (known)
            buffer_append(text, descriptor_text(known->name));
        else
            buffer_printf(text, "%" PRIu32, field.number);
        if (known && known->kind == KIND_MESSAGE) {
            buffer_append_text(text, " {");
            print_fields(text, descriptor_of_field(known), field.bytes, indent + INDENT_STEP);
            buffer_printf(text, "\n%*s}", indent, "");
        } else {
            buffer_append_text(text, ": ");
            print_scalar(text, known, field);
        }
    }
}

void text_format_append(struct buffer *text, const struct descriptor *type, struct bytes bytes) {
    print_fields(text, type, bytes, 0);
}
