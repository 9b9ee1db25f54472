/* Decodes and prints messages by their protobuf-c descriptors. */
#include "parsers/perfetto/packets/message.h"

#include <inttypes.h>

#include "parsers/load/stats.h"

DEFINE_STAT(packet_contents_malformed, STAT_ERROR,
            "Packets about the system that were skipped because they could not be decoded.",
            .advice = "The file is damaged, or its writer is at fault: record it again.");

static void *allocate(void *unused, size_t size) {
    (void)unused;
    return mem_alloc(1, size);
}

static void release(void *unused, void *block) {
    (void)unused;
    mem_free(block);
}

void *message_unpack(struct machine *machine, const ProtobufCMessageDescriptor *type,
                     struct bytes bytes) {
    ProtobufCAllocator allocator = {.alloc = allocate, .free = release};
    void *message =
        protobuf_c_message_unpack(type, &allocator, bytes.size, (const uint8_t *)bytes.data);
    if (!message)
        stats_count(machine, &stat_packet_contents_malformed);
    return message;
}

void message_free(void *message) {
    ProtobufCAllocator allocator = {.alloc = allocate, .free = release};
    if (message)
        protobuf_c_message_free_unpacked(message, &allocator);
}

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
static void print_scalar(struct buffer *text, const ProtobufCFieldDescriptor *known,
                         struct wire_field field) {
    ProtobufCType type = known ? known->type : PROTOBUF_C_TYPE_UINT64;
    const ProtobufCEnumValue *named =
        type == PROTOBUF_C_TYPE_ENUM
            ? protobuf_c_enum_descriptor_get_value(known->descriptor, wire_int32(field))
            : NULL;
    if (field.type == WIRE_BYTES)
        print_string(text, field.bytes);
    else if (named)
        buffer_append_text(text, named->name);
    else if (type == PROTOBUF_C_TYPE_BOOL)
        buffer_append_text(text, field.value ? "true" : "false");
    else if (type == PROTOBUF_C_TYPE_INT32)
        buffer_printf(text, "%" PRId32, wire_int32(field));
    else if (type == PROTOBUF_C_TYPE_INT64)
        buffer_printf(text, "%" PRId64, wire_int64(field));
    else
        buffer_printf(text, "%" PRIu64, field.value);
}

/* Recursive: it goes as deep as the descriptors do, not the data. */
static void print_fields(struct buffer *text, const ProtobufCMessageDescriptor *type,
                         struct bytes message, int indent) {
    enum {
        INDENT_STEP = 2
    };
    WIRE_FOR_EACH (field, message) {
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(type, field.number);
        buffer_printf(text, "%s%*s", text->size ? "\n" : "", indent, "");
        if (known)
            buffer_append_text(text, known->name);
        else
            buffer_printf(text, "%" PRIu32, field.number);
        if (known && known->type == PROTOBUF_C_TYPE_MESSAGE) {
            buffer_append_text(text, " {");
            print_fields(text, known->descriptor, field.bytes, indent + INDENT_STEP);
            buffer_printf(text, "\n%*s}", indent, "");
        } else {
            buffer_append_text(text, ": ");
            print_scalar(text, known, field);
        }
    }
}

void message_print(struct buffer *text, const ProtobufCMessageDescriptor *type,
                   struct bytes bytes) {
    print_fields(text, type, bytes, 0);
}
