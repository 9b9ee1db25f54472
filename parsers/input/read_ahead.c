/* Reads or decompresses a stream on a second thread, while the first parses what came before. */
#include "parsers/input/input.h"
#include "parsers/input/relay.h"

struct read_ahead {
    struct relay relay;
    struct bytes batch; /* what is left of the one taken last */
    /* These belong to the filling thread until it has ended, so they have an error of their own. */
    struct input plain;
    struct input *compressed; /* may be NULL */
    struct error error;
    struct error *outer_error;
};

static bool fill(void *context, struct buffer *batch) {
    struct read_ahead *ahead = context;
    char *room = buffer_room(batch, RELAY_BATCH_SIZE);
    if (!room)
        return error_set_memory(&ahead->error);
    batch->size = ahead->plain.read(&ahead->plain, room, RELAY_BATCH_SIZE);
    return ahead->plain.end == INPUT_OPEN;
}

static size_t read_batch(struct input *input, char *to, size_t size) {
    struct read_ahead *ahead = input->source;
    if (!ahead->batch.size && !relay_take(&ahead->relay, &ahead->batch)) {
        input->end = ahead->error.code ? INPUT_FAILED : ahead->plain.end;
        if (ahead->error.code && !input->error->code)
            *input->error = ahead->error;
        return 0;
    }
    struct bytes part = bytes_first(ahead->batch, size);
    memcpy(to, part.data, part.size);
    ahead->batch = bytes_after(ahead->batch, part.size);
    return part.size;
}

static void close_ahead(void *source) {
    struct read_ahead *ahead = source;
    relay_end(&ahead->relay);
    input_close(&ahead->plain);
    if (ahead->compressed)
        ahead->compressed->error = ahead->outer_error;
    mem_free(ahead);
}

bool input_open_compressed_ahead(struct input *input, struct input *compressed,
                                 enum compression compression, struct input_meter *meter) {
    *input = (struct input){.end = INPUT_FAILED, .error = compressed->error};
    struct read_ahead *ahead = mem_zalloc(1, sizeof *ahead);
    if (!ahead)
        return error_set_memory(input->error);
    ahead->relay = (struct relay){fill, ahead};
    ahead->compressed = compressed;
    ahead->outer_error = compressed->error;
    compressed->error = &ahead->error;
    *input = (struct input){
        .error = ahead->outer_error, .read = read_batch, .close = close_ahead, .source = ahead};
    return input_open_compressed(&ahead->plain, compressed, compression, meter) ||
           error_set_memory(input->error);
}

void input_read_ahead(struct input *input) {
    struct read_ahead *ahead = input->end == INPUT_OPEN ? mem_zalloc(1, sizeof *ahead) : NULL;
    if (!ahead)
        return;
    ahead->relay = (struct relay){fill, ahead};
    ahead->plain = (struct input){.error = &ahead->error,
                                  .meter = input->meter,
                                  .read = input->read,
                                  .close = input->close,
                                  .source = input->source};
    input->read = read_batch;
    input->close = close_ahead;
    input->source = ahead;
}
