/* Reads or decompresses a stream on the pool, while the caller parses what came before. */
#include "base/pipeline.h"
#include "parsers/input/input.h"

struct read_ahead {
    struct pipeline pipeline;
    struct buffer batches[PIPELINE_MIN_DEPTH];
    struct bytes batch; /* what is left of the one taken last */
    /* These belong to the filling thread until it has ended, so they have an error of their own. */
    struct input plain;
    struct input *compressed; /* may be NULL */
    struct error error;
    struct error *outer_error;
};

static bool fill(void *context, size_t slot) {
    struct read_ahead *ahead = context;
    struct buffer *batch = &ahead->batches[slot];
    batch->size = 0;
    char *room = buffer_room(batch, INPUT_READ_SIZE);
    if (!room)
        return error_set_memory(&ahead->error);
    batch->size = ahead->plain.read(&ahead->plain, room, INPUT_READ_SIZE);
    return ahead->plain.end == INPUT_OPEN;
}

static bool take_batch(struct read_ahead *ahead) {
    size_t slot;
    if (!pipeline_take(&ahead->pipeline, &slot))
        return false;
    ahead->batch = buffer_bytes(&ahead->batches[slot]);
    return true;
}

static size_t read_batch(struct input *input, char *to, size_t size) {
    struct read_ahead *ahead = input->source;
    if (!ahead->batch.size && !take_batch(ahead)) {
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
    pipeline_end(&ahead->pipeline);
    for (size_t slot = 0; slot < ARRAY_COUNT(ahead->batches); slot++)
        buffer_free(&ahead->batches[slot]);
    input_close(&ahead->plain);
    if (ahead->compressed)
        ahead->compressed->error = ahead->outer_error;
    mem_free(ahead);
}

bool input_open_compressed_ahead(struct input *input, struct input *compressed,
                                 enum compression compression, struct input_meter *meter,
                                 struct pool *pool) {
    if (compressed->stays_on_thread)
        return input_open_compressed(input, compressed, compression, meter);
    *input = (struct input){.end = INPUT_FAILED, .error = compressed->error};
    struct read_ahead *ahead = mem_zalloc(1, sizeof *ahead);
    if (!ahead)
        return error_set_memory(input->error);
    ahead->pipeline = (struct pipeline){pool, fill, NULL, ahead, ARRAY_COUNT(ahead->batches)};
    ahead->compressed = compressed;
    ahead->outer_error = compressed->error;
    compressed->error = &ahead->error;
    *input = (struct input){
        .error = ahead->outer_error, .read = read_batch, .close = close_ahead, .source = ahead};
    return input_open_compressed(&ahead->plain, compressed, compression, meter) ||
           error_set_memory(input->error);
}

void input_read_ahead(struct input *input, struct pool *pool) {
    struct read_ahead *ahead =
        input->end == INPUT_OPEN && !input->stays_on_thread ? mem_zalloc(1, sizeof *ahead) : NULL;
    if (!ahead)
        return;
    ahead->pipeline = (struct pipeline){pool, fill, NULL, ahead, ARRAY_COUNT(ahead->batches)};
    ahead->plain = (struct input){.error = &ahead->error,
                                  .meter = input->meter,
                                  .read = input->read,
                                  .close = input->close,
                                  .source = input->source};
    input->read = read_batch;
    input->close = close_ahead;
    input->source = ahead;
}
