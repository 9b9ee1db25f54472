/* An array of numbers is made small and regular, so that zstd does well on it: a base and a common
 * factor are taken out, or each number is replaced by its difference from the one before, and what
 * is left is stored as all the lowest bytes, then all the second bytes, and so on. */
#include "store/snapshot/codec.h"

#include <math.h>

#include "base/varint.h"

enum method {
    ABOVE_BASE,
    DIFFERENCES
};

enum {
    /* The method is chosen from this many numbers, taken in runs from all over the array. */
    SAMPLE_RUNS = 8,
    SAMPLE_RUN_SIZE = 256,
    SHORTEST_STRETCH = 1024, /* between breaks */
};

void encoder_clear(struct encoder *encoder) {
    encoder->bytes.size = encoder->breaks.count = 0;
}

void encoder_free(struct encoder *encoder) {
    buffer_free(&encoder->bytes);
    VEC_FREE(&encoder->breaks);
    VEC_FREE(&encoder->scratch);
}

void encode_varint(struct encoder *encoder, uint64_t value) {
    char bytes[VARINT_MAX_SIZE];
    buffer_append(&encoder->bytes,
                  (struct bytes){bytes, (size_t)(varint_write(bytes, value) - bytes)});
}

void encode_fixed(struct encoder *encoder, uint64_t value) {
    for (size_t i = 0; i < sizeof value; i++)
        buffer_append_char(&encoder->bytes, (char)(value >> 8 * i));
}

void encode_name(struct encoder *encoder, const char *name) {
    encode_varint(encoder, strlen(name));
    buffer_append_text(&encoder->bytes, name);
}

static uint64_t common_factor(uint64_t a, uint64_t b) {
    while (a) {
        uint64_t rest = b % a;
        b = a;
        a = rest;
    }
    return b;
}

/* Leaves in `reduced` how many steps each number is above the least, which is *base. */
static uint64_t reduce(const uint64_t *numbers, size_t count, uint64_t *base, uint64_t *reduced) {
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        least = min_int(least, (int64_t)numbers[i]);
    *base = (uint64_t)least;
    uint64_t step = 0;
    for (size_t i = 0; i < count; i++) {
        reduced[i] = numbers[i] - *base;
        if (step != 1)
            step = common_factor(step, reduced[i]);
    }
    for (size_t i = 0; step > 1 && i < count; i++)
        reduced[i] /= step;
    return step;
}

static uint64_t difference(uint64_t number, uint64_t previous) {
    return zigzag_encode((int64_t)(number - previous));
}

static size_t width_of(const uint64_t *numbers, size_t count) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= numbers[i];
    return bits ? (size_t)(71 - __builtin_clzll(bits)) / 8 : 0;
}

/* The entropy of the numbers' bytes, each place on its own. */
static float bits_to_store(const uint64_t *numbers, size_t count) {
    float bits = 0;
    for (size_t place = width_of(numbers, count); place-- > 0;) {
        uint16_t uses[256] = {0};
        for (size_t i = 0; i < count; i++)
            uses[(uint8_t)(numbers[i] >> 8 * place)]++;
        for (size_t byte = 0; byte < ARRAY_COUNT(uses); byte++)
            if (uses[byte])
                bits += (float)uses[byte] * log2f((float)count / (float)uses[byte]);
    }
    return bits;
}

static enum method choose_method(const uint64_t *reduced, size_t count) {
    enum {
        FEWEST_WORTH_CHOOSING_FOR = 8
    };
    if (count < FEWEST_WORTH_CHOOSING_FOR)
        return ABOVE_BASE;
    uint64_t sample[SAMPLE_RUNS * SAMPLE_RUN_SIZE];
    size_t run_size = min_size(count / SAMPLE_RUNS, SAMPLE_RUN_SIZE);
    float bits[2];
    for (enum method method = ABOVE_BASE; method <= DIFFERENCES; method++) {
        size_t taken = 0;
        for (size_t run = 0; run < SAMPLE_RUNS; run++)
            for (size_t i = count / SAMPLE_RUNS * run, end = i + run_size; i < end; i++)
                sample[taken++] = method == DIFFERENCES && i
                                      ? difference(reduced[i], reduced[i - 1])
                                      : reduced[i];
        bits[method] = bits_to_store(sample, taken);
    }
    return bits[DIFFERENCES] < bits[ABOVE_BASE] ? DIFFERENCES : ABOVE_BASE;
}

static void mark_break(struct encoder *encoder) {
    size_t last = encoder->breaks.count ? *VEC_LAST(&encoder->breaks) : 0;
    if (encoder->bytes.size - last >= SHORTEST_STRETCH)
        VEC_PUSH(&encoder->breaks, encoder->bytes.size);
}

void encode_numbers(struct encoder *encoder, const uint64_t *numbers, size_t count) {
    if (!count || !VEC_RESERVE(&encoder->scratch, count))
        return;
    uint64_t *reduced = encoder->scratch.items;
    uint64_t base;
    uint64_t step = reduce(numbers, count, &base, reduced);
    enum method method = step ? choose_method(reduced, count) : ABOVE_BASE;
    if (method == DIFFERENCES) {
        for (size_t i = count - 1; i > 0; i--)
            reduced[i] = difference(reduced[i], reduced[i - 1]);
        reduced[0] = 0;
        base = numbers[0];
    }
    size_t width = width_of(reduced, count);
    encode_varint(encoder, width * 2 + method);
    encode_varint(encoder, zigzag_encode((int64_t)base));
    if (width)
        encode_varint(encoder, step);
    for (size_t place = 0; place < width; place++) {
        char *plane = buffer_room(&encoder->bytes, count);
        if (!plane)
            return;
        for (size_t i = 0; i < count; i++)
            plane[i] = (char)(reduced[i] >> 8 * place);
        encoder->bytes.size += count;
        mark_break(encoder);
    }
}

uint64_t decode_varint(struct decoder *decoder) {
    uint64_t value = 0;
    struct bytes rest = decoder->rest;
    const char *end = rest.size ? varint_read(rest.data, bytes_end(rest), &value) : NULL;
    if (!decoder_require(decoder, end))
        return 0;
    decoder->rest = bytes_after(rest, (size_t)(end - rest.data));
    return value;
}

uint64_t decode_at_most(struct decoder *decoder, uint64_t most) {
    uint64_t value = decode_varint(decoder);
    return decoder_require(decoder, value <= most) ? value : 0;
}

struct bytes decode_bytes(struct decoder *decoder, uint64_t size) {
    if (!decoder_require(decoder, size <= decoder->rest.size))
        return NO_BYTES;
    struct bytes taken = bytes_first(decoder->rest, size);
    decoder->rest = bytes_after(decoder->rest, size);
    return taken;
}

uint64_t decode_fixed(struct decoder *decoder) {
    struct bytes bytes = decode_bytes(decoder, sizeof(uint64_t));
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size; i++)
        value |= (uint64_t)(uint8_t)bytes.data[i] << 8 * i;
    return value;
}

struct bytes decode_name(struct decoder *decoder) {
    return decode_bytes(decoder, decode_varint(decoder));
}

void decode_numbers(struct decoder *decoder, uint64_t *numbers, size_t count) {
    if (!count)
        return;
    uint64_t head = decode_at_most(decoder, sizeof *numbers * 2 + DIFFERENCES);
    size_t width = head / 2;
    uint64_t base = (uint64_t)zigzag_decode(decode_varint(decoder));
    uint64_t step = width ? decode_varint(decoder) : 0;
    const uint8_t *plane = (const uint8_t *)decode_bytes(decoder, width * count).data;
    memset(numbers, 0, count * sizeof *numbers);
    if (decoder->broken)
        return;
    for (size_t place = 0; place < width; place++, plane += count)
        for (size_t i = 0; i < count; i++)
            numbers[i] |= (uint64_t)plane[i] << 8 * place;
    if (head % 2 == DIFFERENCES)
        for (size_t i = 0; i < count; i++)
            numbers[i] = base += step * (uint64_t)zigzag_decode(numbers[i]);
    else
        for (size_t i = 0; i < count; i++)
            numbers[i] = base + step * numbers[i];
}
