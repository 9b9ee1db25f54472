#include "functions/export/proto_writer.h"

#include "base/varint.h"

enum field_type {
    FIELD_VARINT,
    FIELD_FIXED64,
    FIELD_BYTES
};

static void append_varint(struct buffer *out, uint64_t number) {
    char *room = buffer_room(out, VARINT_MAX_SIZE);
    if (room)
        out->size += (size_t)(varint_write(room, number) - room);
}

static void append_tag(struct buffer *out, uint32_t field, enum field_type type) {
    append_varint(out, (uint64_t)field << 3 | type);
}

void proto_number(struct buffer *out, uint32_t field, int64_t number) {
    append_tag(out, field, FIELD_VARINT);
    append_varint(out, (uint64_t)number);
}

void proto_fixed64(struct buffer *out, uint32_t field, uint64_t bits) {
    append_tag(out, field, FIELD_FIXED64);
    buffer_append(out, (struct bytes){(const char *)&bits, sizeof bits});
}

void proto_text(struct buffer *out, uint32_t field, struct bytes text) {
    if (!text.data)
        return;
    append_tag(out, field, FIELD_BYTES);
    append_varint(out, text.size);
    buffer_append(out, text);
}

/* It leaves one byte for the size, which is enough for most. */
size_t proto_begin(struct buffer *out, uint32_t field) {
    append_tag(out, field, FIELD_BYTES);
    buffer_append_char(out, 0);
    return out->size;
}

void proto_end(struct buffer *out, size_t start) {
    char prefix[VARINT_MAX_SIZE];
    size_t size = out->size - start;
    size_t extra = (size_t)(varint_write(prefix, size) - prefix) - 1;
    if (!start || !buffer_room(out, extra))
        return;
    if (extra)
        memmove(out->data + start + extra, out->data + start, size);
    memcpy(out->data + start - 1, prefix, extra + 1);
    out->size += extra;
}
