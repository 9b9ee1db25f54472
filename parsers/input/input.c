#include "parsers/input/input.h"

#include "base/file.h"

/* A load may unpack to this much, and so many times its files' size on top. */
enum {
    UNPACKED_ALLOWANCE = 256 << 20,
    LARGEST_RATIO = 500
};

struct file_source {
    struct file file;
    struct interrupt interrupt;
};

void input_open_memory(struct input *input, struct bytes bytes, struct error *error) {
    *input = (struct input){.window = bytes, .end = INPUT_ENDED, .error = error};
}

static size_t read_file(struct input *input, char *to, size_t size) {
    struct file_source *source = input->source;
    size_t count = file_read(&source->file, to, size, &source->interrupt, input->error);
    if (!count)
        input->end = input->error->code ? INPUT_FAILED : INPUT_ENDED;
    else if (input->meter)
        input->meter->read += count;
    return count;
}

static void close_file(void *source) {
    file_close(&((struct file_source *)source)->file);
    mem_free(source);
}

bool input_open_file(struct input *input, const char *path, struct interrupt interrupt,
                     struct error *error) {
    *input = (struct input){.end = INPUT_FAILED, .error = error};
    struct file_source *source = mem_alloc(1, sizeof *source);
    if (!source)
        return error_set_memory(error);
    source->interrupt = interrupt;
    bool opened = file_open(&source->file, path, error);
    *input = (struct input){.end = opened ? INPUT_OPEN : INPUT_FAILED,
                            .error = error,
                            .stays_on_thread = source->file.may_stall,
                            .read = read_file,
                            .close = close_file,
                            .source = source};
    return opened;
}

void input_count_unpacked(struct input *input, size_t size) {
    struct input_meter *meter = input->meter;
    if (atomic_fetch_add(&meter->unpacked, size) <=
        UNPACKED_ALLOWANCE + LARGEST_RATIO * meter->read)
        return;
    meter->is_past_limit = true;
    input->end = INPUT_FAILED;
    error_set(input->error,
              "it unpacks to more than %d times its size; if it is a real trace, unpack it first",
              LARGEST_RATIO);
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
        char *room = buffer_room(storage, INPUT_READ_SIZE);
        if (room) {
            storage->size += input->read(input, room, INPUT_READ_SIZE);
        } else {
            input->end = INPUT_FAILED;
            error_set_memory(input->error);
        }
    }
    input->window = buffer_bytes(storage);
}

bool input_append_to(struct input *input, struct buffer *to, size_t count) {
    char *room = buffer_room(to, count);
    if (!room) {
        input->end = INPUT_FAILED;
        return error_set_memory(input->error);
    }
    size_t size = min_size(count, input->window.size);
    if (size)
        memcpy(room, input->window.data, size);
    input->window = bytes_after(input->window, size);
    while (size < count && input->end == INPUT_OPEN)
        size += input->read(input, room + size, count - size);
    to->size += size;
    input->offset += size;
    return size == count;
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
