#include "cli/output.h"

#include <errno.h>

#include "base/os.h"
#include "base/utf8.h"
#include "cli/system.h"

enum {
    CHUNK_SIZE = 64 << 10,
};

struct output output_to_stdout(void) {
    return (struct output){.fd = OS_STDOUT, .is_terminal = os_is_terminal(OS_STDOUT)};
}

bool write_all(int fd, struct bytes bytes) {
    while (bytes.size) {
        int64_t written = system_write(fd, bytes.data, bytes.size);
        if (written < 0 && errno != EINTR)
            return false;
        bytes = bytes_after(bytes, (size_t)max_int(written, 0));
    }
    return true;
}

static int64_t read_some(int fd, void *to, size_t size) {
    int64_t count;
    do
        count = system_read(fd, to, size);
    while (count < 0 && errno == EINTR);
    return count;
}

bool read_exactly(int fd, void *to, size_t size) {
    for (size_t done = 0; done < size;) {
        int64_t count = read_some(fd, (char *)to + done, size - done);
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

bool read_to_end(int fd, struct buffer *to) {
    for (char *room; (room = buffer_room(to, CHUNK_SIZE));) {
        int64_t count = read_some(fd, room, CHUNK_SIZE);
        if (count <= 0)
            return count == 0;
        to->size += (size_t)count;
    }
    errno = ENOMEM;
    return false;
}

bool send_frame(int fd, uint8_t kind, struct bytes bytes) {
    uint32_t size = (uint32_t)bytes.size;
    char head[FRAME_HEAD_SIZE] = {(char)kind};
    memcpy(head + 1, &size, sizeof size);
    return size == bytes.size && write_all(fd, (struct bytes){head, sizeof head}) &&
           write_all(fd, bytes);
}

bool receive_frame(int fd, uint8_t *kind, struct buffer *bytes) {
    uint32_t size;
    bytes->size = 0;
    if (!read_exactly(fd, kind, 1) || !read_exactly(fd, &size, sizeof size))
        return false;
    char *room = buffer_room(bytes, size);
    if (!room || !read_exactly(fd, room, size))
        return false;
    bytes->size = size;
    return true;
}

bool output_flush(struct output *output) {
    struct bytes pending = buffer_bytes(&output->pending);
    if (pending.size && !output->is_broken)
        output->is_broken = output->is_framed ? !send_frame(output->fd, FRAME_RESULTS, pending)
                                              : !write_all(output->fd, pending);
    output->pending.size = 0;
    return !output->is_broken;
}

bool output_drain(struct output *output) {
    return output->pending.size < CHUNK_SIZE ? !output->is_broken : output_flush(output);
}

void output_message(struct output *output, const char *format, ...) {
    struct buffer text = {0};
    struct buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    append_harmless(&line, buffer_bytes(&text), true);
    buffer_append_char(&line, '\n');
    output_flush(output);
    if (!output->is_framed)
        write_all(OS_STDERR, buffer_bytes(&line));
    else if (!output->is_broken)
        output->is_broken = !send_frame(output->fd, FRAME_MESSAGES, buffer_bytes(&line));
    buffer_free(&text);
    buffer_free(&line);
}

/* The size of the first character, which is 0 if it is broken. */
static size_t decode(struct bytes text, uint32_t *code) {
    uint8_t first = (uint8_t)text.data[0];
    size_t size = 1 + (size_t)(first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
    *code = first;
    if (first < 0x80)
        return 1;
    if (utf8_valid_size(bytes_first(text, size)) != size)
        return 0;
    *code &= 0x7fU >> size;
    for (size_t i = 1; i < size; i++)
        *code = *code << 6 | (text.data[i] & 0x3f);
    return size;
}

/* C0, DEL, C1, and those that reorder the text around them. */
static bool is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x202a && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

void append_harmless(struct buffer *to, struct bytes text, bool keeps_lines) {
    while (text.size) {
        uint32_t code;
        size_t size = decode(text, &code);
        if (size && (!is_control(code) || (code == '\n' && keeps_lines)))
            buffer_append(to, bytes_first(text, size));
        else
            buffer_printf(to, size > 1 ? "\\u%04x" : "\\x%02x", code);
        text = bytes_after(text, max_size(size, 1));
    }
}

size_t width_on_terminal(struct bytes text) {
    size_t width = 0;
    while (text.size) {
        uint32_t code;
        text = bytes_after(text, max_size(decode(text, &code), 1));
        width += code < 0x80 ? 1 : system_width_of(code);
    }
    return width;
}
