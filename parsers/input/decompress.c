/* Inputs that read through zlib or zstd. */
#define ZLIB_CONST
#define ZSTD_STATIC_LINKING_ONLY /* for its allocator hooks */
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "parsers/input/input.h"

enum {
    MAGIC_SIZE = 4,
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    ZSTD_LARGEST_WINDOW_LOG = 31,
};

struct decompressor {
    struct input *compressed;
    enum compression compression;
    bool between_members;
    z_stream zlib;
    ZSTD_DCtx *zstd;
};

enum step {
    STEP_MORE,
    STEP_MEMBER_ENDED,
    STEP_BAD,
    STEP_NO_MEMORY
};

enum compression compression_of(struct bytes head) {
    if (bytes_starts_with(head, "\x1f\x8b\x08"))
        return COMPRESSION_GZIP;
    uint32_t magic = 0;
    if (head.size >= sizeof magic)
        memcpy(&magic, head.data, sizeof magic);
    if (magic == ZSTD_MAGICNUMBER ||
        (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
        return COMPRESSION_ZSTD;
    /* zlib's header for each level. The one for levels 2 to 5, "x^", is also text, but rare text.
     */
    if (head.size >= 2 && head.data[0] == 'x' && head.data[1] &&
        strchr("\x01\x5e\x9c\xda", head.data[1]))
        return COMPRESSION_ZLIB;
    return COMPRESSION_NONE;
}

static void *zlib_alloc(void *unused, uInt count, uInt size) {
    (void)unused;
    return mem_alloc(count, size);
}

static void *zstd_alloc(void *unused, size_t size) {
    (void)unused;
    return mem_alloc(size, 1);
}

static void release(void *unused, void *block) {
    (void)unused;
    mem_free(block);
}

static enum step step_zlib(z_stream *zlib, ZSTD_inBuffer *in, ZSTD_outBuffer *out) {
    zlib->next_in = in->src;
    zlib->avail_in = (uInt)in->size;
    zlib->next_out = (Bytef *)out->dst + out->pos;
    zlib->avail_out = (uInt)(out->size - out->pos);
    int status = inflate(zlib, Z_NO_FLUSH);
    in->pos = in->size - zlib->avail_in;
    out->pos = out->size - zlib->avail_out;
    if (status == Z_STREAM_END)
        return inflateReset(zlib) == Z_OK ? STEP_MEMBER_ENDED : STEP_BAD;
    if (status == Z_MEM_ERROR)
        return STEP_NO_MEMORY;
    return status == Z_OK || status == Z_BUF_ERROR ? STEP_MORE : STEP_BAD;
}

static enum step step_zstd(ZSTD_DCtx *zstd, ZSTD_inBuffer *in, ZSTD_outBuffer *out) {
    size_t status = ZSTD_decompressStream(zstd, out, in);
    if (ZSTD_isError(status))
        return ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation ? STEP_NO_MEMORY
                                                                         : STEP_BAD;
    return status ? STEP_MORE : STEP_MEMBER_ENDED;
}

/* What follows the last member, such as a tape's zero padding or a tool's farewell, is ignored. */
static bool another_member_follows(const struct decompressor *state) {
    return compression_of(input_fill(state->compressed, MAGIC_SIZE)) == state->compression;
}

static enum input_end end_of_source(const struct decompressor *state) {
    enum input_end end = state->compressed->end;
    if (end != INPUT_OPEN && end != INPUT_ENDED)
        return end;
    return state->between_members ? INPUT_ENDED : INPUT_CUT;
}

static size_t read_decompressed(struct input *input, char *to, size_t size) {
    struct decompressor *state = input->source;
    ZSTD_outBuffer out = {to, min_size(size, INT32_MAX), 0};
    while (out.pos < out.size && input->end == INPUT_OPEN) {
        if (state->between_members && !another_member_follows(state)) {
            input->end = end_of_source(state);
            break;
        }
        struct bytes window = bytes_first(input_fill(state->compressed, 1), INT32_MAX);
        ZSTD_inBuffer in = {window.data, window.size, 0};
        size_t before = out.pos;
        enum step step =
            state->zstd ? step_zstd(state->zstd, &in, &out) : step_zlib(&state->zlib, &in, &out);
        input_consume(state->compressed, in.pos);
        state->between_members = step == STEP_MEMBER_ENDED;
        if (step == STEP_BAD) {
            input->end = INPUT_CORRUPT;
        } else if (step == STEP_NO_MEMORY) {
            input->end = INPUT_FAILED;
            error_set_memory(input->error);
        } else if (step == STEP_MORE && !in.pos && out.pos == before) {
            input->end = end_of_source(state);
        }
    }
    input_count_unpacked(input, out.pos);
    return out.pos;
}

static void close_decompressor(void *source) {
    struct decompressor *state = source;
    if (state->compression == COMPRESSION_ZSTD)
        ZSTD_freeDCtx(state->zstd);
    else
        inflateEnd(&state->zlib);
    mem_free(state);
}

static bool start(struct decompressor *state) {
    if (state->compression == COMPRESSION_ZSTD) {
        state->zstd = ZSTD_createDCtx_advanced((ZSTD_customMem){zstd_alloc, release, NULL});
        /* `zstd --long` uses a larger window than the library accepts by default. */
        return state->zstd && !ZSTD_isError(ZSTD_DCtx_setParameter(state->zstd, ZSTD_d_windowLogMax,
                                                                   ZSTD_LARGEST_WINDOW_LOG));
    }
    state->zlib.zalloc = zlib_alloc;
    state->zlib.zfree = release;
    return inflateInit2(&state->zlib, state->compression == COMPRESSION_GZIP ? GZIP_WINDOW_BITS
                                                                             : MAX_WBITS) == Z_OK;
}

bool input_open_compressed(struct input *input, struct input *compressed,
                           enum compression compression, struct input_meter *meter) {
    *input = (struct input){
        .end = INPUT_FAILED, .error = compressed->error, .meter = meter, .stays_on_thread = true};
    struct decompressor *state = mem_zalloc(1, sizeof *state);
    if (!state)
        return error_set_memory(input->error);
    state->compressed = compressed;
    state->compression = compression;
    input->read = read_decompressed;
    input->close = close_decompressor;
    input->source = state;
    if (!start(state))
        return error_set_memory(input->error);
    input->end = INPUT_OPEN;
    return true;
}
