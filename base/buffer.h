/* A growing run of bytes or text. A zeroed one is empty. An append that finds no memory does
 * nothing; mem_failures() tells afterwards. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <stdarg.h>

#include "base/bytes.h"
#include "base/vec.h"

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
};

/* Room for `count` more bytes, or NULL. The caller adds what it wrote to `size`. */
MUST_CHECK static inline char *buffer_room(struct buffer *buffer, size_t count) {
    size_t wanted = buffer->size + count + 1;
    return vec_reserve(&buffer->data, &buffer->capacity, wanted, 1) ? buffer->data + buffer->size
                                                                    : NULL;
}

static inline void buffer_append(struct buffer *buffer, struct bytes bytes) {
    char *room = buffer_room(buffer, bytes.size);
    if (room && bytes.size) {
        memcpy(room, bytes.data, bytes.size);
        buffer->size += bytes.size;
    }
}

static inline void buffer_append_text(struct buffer *buffer, const char *text) {
    buffer_append(buffer, bytes_of(text));
}
static inline void buffer_append_char(struct buffer *buffer, char c) {
    buffer_append(buffer, (struct bytes){&c, 1});
}

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Appends `text` between two `quote`s, doubling those inside: an SQL string or identifier. */
void buffer_append_quoted(struct buffer *buffer, struct bytes text, char quote);

/* Both views last until the next change. Neither is ever NULL. */
static inline struct bytes buffer_bytes(const struct buffer *buffer) {
    return (struct bytes){buffer->data ? buffer->data : "", buffer->size};
}

const char *buffer_text(struct buffer *buffer);

void buffer_free(struct buffer *buffer);

#endif
