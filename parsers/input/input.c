#include "parsers/input/input.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Small enough for the bytes to be still in cache when they are parsed. */
enum {
    READ_SIZE = 128 << 10
};

void input_open_memory(struct input *input, struct bytes bytes, struct error *error) {
    *input = (struct input){.window = bytes, .end = INPUT_ENDED, .error = error};
}

static bool fail_with_errno(struct input *input) {
    char text[ERROR_MESSAGE_SIZE / 4];
    input->end = INPUT_FAILED;
    return error_set(input->error, "%s", strerror_r(errno, text, sizeof text));
}

static size_t read_file(struct input *input, char *to, size_t size) {
    ssize_t count;
    do
        count = read(*(int *)input->source, to, size);
    while (count < 0 && errno == EINTR);
    if (count < 0)
        fail_with_errno(input);
    else if (count == 0)
        input->end = INPUT_ENDED;
    else if (input->meter)
        input->meter->read += (uint64_t)count;
    return count < 0 ? 0 : (size_t)count;
}

static void close_file(void *source) {
    if (*(int *)source >= 0)
        close(*(int *)source);
    mem_free(source);
}

bool input_open_file(struct input *input, const char *path, struct error *error) {
    *input = (struct input){.end = INPUT_FAILED, .error = error};
    int *descriptor = mem_alloc(1, sizeof *descriptor);
    if (!descriptor)
        return error_set_memory(error);
    *input = (struct input){
        .error = error, .read = read_file, .close = close_file, .source = descriptor};
    *descriptor = open(path, O_RDONLY | O_CLOEXEC);
    return *descriptor >= 0 || fail_with_errno(input);
}

void input_close(struct input *input) {
    if (input->close)
        input->close(input->source);
    buffer_free(&input->storage);
    *input = (struct input){.end = INPUT_ENDED};
}

void input_read_more(struct input *input, size_t wanted) {
    if (input->end != INPUT_OPEN)
        return;
    struct buffer *storage = &input->storage;
    if (input->window.size && input->window.data != storage->data)
        memmove(storage->data, input->window.data, input->window.size);
    storage->size = input->window.size;
    while (storage->size < wanted && input->end == INPUT_OPEN) {
        char *room = buffer_room(storage, READ_SIZE);
        if (room) {
            storage->size += input->read(input, room, READ_SIZE);
        } else {
            input->end = INPUT_FAILED;
            error_set_memory(input->error);
        }
    }
    input->window = buffer_bytes(storage);
}

bool input_skip(struct input *input, uint64_t count) {
    while (count && input_fill(input, 1).size) {
        size_t step = min_size(count, input->window.size);
        input_consume(input, step);
        count -= step;
    }
    return !count;
}

bool input_read_line(struct input *input, struct bytes *line) {
    size_t searched = 0;
    size_t at;
    while ((at = bytes_find_char(bytes_after(input->window, searched), '\n')) == NOT_FOUND) {
        searched = input->window.size;
        if (input_fill(input, searched + 1).size == searched)
            break;
    }
    if (!input->window.size)
        return false;
    *line = bytes_first(input->window, at == NOT_FOUND ? searched : searched + at);
    input_consume(input, line->size + 1);
    if (bytes_ends_with(*line, "\r"))
        line->size--;
    return true;
}
