#include "base/buffer.h"

#include <stdio.h>

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) {
    enum {
        USUAL_SIZE = 64
    };
    va_list again;
    va_copy(again, arguments);
    char *room = buffer_room(buffer, USUAL_SIZE);
    size_t available = buffer->capacity - buffer->size;
    int size = room ? vsnprintf(room, available, format, arguments) : -1;
    if (size >= 0 && (size_t)size >= available) {
        room = buffer_room(buffer, (size_t)size);
        size = room ? vsnprintf(room, (size_t)size + 1, format, again) : -1;
    }
    va_end(again);
    if (size > 0)
        buffer->size += (size_t)size;
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void buffer_append_quoted(struct buffer *buffer, struct bytes text, char quote) {
    char *room = buffer_room(buffer, 2 * text.size + 2);
    if (!room)
        return;
    *room++ = quote;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == quote)
            *room++ = quote;
        *room++ = text.data[i];
    }
    *room++ = quote;
    buffer->size = (size_t)(room - buffer->data);
}

const char *buffer_text(struct buffer *buffer) {
    if (!buffer->data)
        return "";
    buffer->data[buffer->size] = '\0';
    return buffer->data;
}

void buffer_free(struct buffer *buffer) {
    mem_free(buffer->data);
    *buffer = (struct buffer){0};
}
