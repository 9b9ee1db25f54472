/* Arg sets are saved decoded, so that a snapshot depends on no parser of the release that wrote it.
 *
 * A set's shape is its keys and their types, in order. A block lists its shapes once, and then
 * holds an array for each key of each shape, so that like values are side by side. Text that is not
 * among the snapshot's strings stays in the block, and is read only with it.
 */
#include <math.h>

#include "base/key_map.h"
#include "store/snapshot/parts.h"

enum {
    /* Reading one set unpacks its block, so a block ends once it has this many args, or this much
     * text of its own. */
    USUAL_ARGS = 1 << 17,
    USUAL_TEXT_SIZE = 1 << 20,
};

struct slot {
    struct arg_key key;
    uint32_t type;
};

typedef VEC(uint64_t) number_list;

struct shape {
    size_t first_slot, slot_count;
    size_t uses;
    number_list values; /* writing: set by set; reading: key by key */
    size_t used;        /* reading: the sets that have been rebuilt */
};

struct shapes {
    VEC(struct shape) all;
    VEC(struct slot) slots;
    number_list of_set;
    size_t arg_count;
};

static void shapes_free(struct shapes *shapes) {
    VEC_FOR_EACH (&shapes->all, shape)
        VEC_FREE(&shape->values);
    VEC_FREE(&shapes->all);
    VEC_FREE(&shapes->slots);
    VEC_FREE(&shapes->of_set);
}

static bool holds_text(enum arg_type type) {
    return type == ARG_STRING || type == ARG_JSON;
}

/* Writing */

struct gatherer {
    struct string_pool strings;
    struct shapes shapes;
    struct key_map shape_numbers;
    number_list values; /* of the set being read, whose slots end `shapes.slots` */
};

static string_id id_of(struct gatherer *gatherer, struct bytes text, string_id known) {
    if (known || !text.data)
        return known;
    return bytes_find_char(text, '\0') == NOT_FOUND
               ? string_pool_intern(&gatherer->strings, text)
               : string_pool_add_blob(&gatherer->strings, text);
}

static void gather_arg(void *context, const struct arg *arg) {
    struct gatherer *gatherer = context;
    struct slot slot = {{id_of(gatherer, arg->key, arg->key_id)}, arg->type};
    slot.key.flat = id_of(gatherer, arg->flat_key, arg->flat_key_id);
    uint64_t payload = 0;
    if (holds_text(arg->type) && arg->value.type == VALUE_TEXT)
        payload = id_of(gatherer, arg->value.bytes, arg->text_id);
    else if (arg->type == ARG_REAL)
        payload = arg_real_payload(arg->value.type == VALUE_REAL ? arg->value.real : NAN);
    else if (arg->value.type == VALUE_INT)
        payload = (uint64_t)arg->value.integer;
    if (VEC_PUSH(&gatherer->shapes.slots, slot))
        VEC_PUSH(&gatherer->values, payload);
}

static bool gather_set(struct gatherer *gatherer, const struct arg_store *store, row_id set) {
    struct shapes *shapes = &gatherer->shapes;
    size_t first = shapes->slots.count;
    gatherer->values.count = 0;
    arg_store_visit(store, set, &(struct arg_visitor){gather_arg, gatherer});
    size_t count = gatherer->values.count;
    struct bytes slots = {count ? (const char *)&shapes->slots.items[first] : "",
                          count * sizeof(struct slot)};
    int64_t number = key_map_get(&gatherer->shape_numbers, slots, (int64_t)shapes->all.count);
    if ((size_t)number < shapes->all.count)
        shapes->slots.count = first;
    else if (!key_map_put(&gatherer->shape_numbers, slots, number) ||
             !VEC_PUSH(&shapes->all, (struct shape){first, count}))
        return false;
    struct shape *shape = &shapes->all.items[number];
    if (!VEC_RESERVE(&shape->values, shape->values.count + count) ||
        !VEC_PUSH(&shapes->of_set, (uint64_t)number))
        return false;
    for (size_t i = 0; i < count; i++)
        shape->values.items[shape->values.count++] = gatherer->values.items[i];
    shape->uses++;
    shapes->arg_count += count;
    return true;
}

static void encode_sets(struct encoder *encoder, struct gatherer *gatherer) {
    const struct shapes *shapes = &gatherer->shapes;
    const struct string_pool *strings = &gatherer->strings;
    encode_varint(encoder, strings->strings.count);
    encode_strings(encoder, strings, (size_t)strings->inherited + 1, string_pool_end(strings));
    encode_varint(encoder, shapes->all.count);
    VEC_FOR_EACH (&shapes->all, shape) {
        encode_varint(encoder, shape->slot_count);
        for (size_t i = 0; i < shape->slot_count; i++) {
            struct slot slot = shapes->slots.items[shape->first_slot + i];
            encode_varint(encoder, slot.key.key);
            encode_varint(encoder, slot.key.flat);
            encode_varint(encoder, slot.type);
        }
    }
    encode_numbers(encoder, shapes->of_set.items, shapes->of_set.count);
    if (!VEC_RESERVE(&gatherer->values, shapes->of_set.count))
        return;
    VEC_FOR_EACH (&shapes->all, shape) {
        for (size_t slot = 0; slot < shape->slot_count; slot++) {
            for (size_t use = 0; use < shape->uses; use++)
                gatherer->values.items[use] = shape->values.items[use * shape->slot_count + slot];
            encode_numbers(encoder, gatherer->values.items, shape->uses);
        }
    }
}

static bool is_full(const struct gatherer *gatherer) {
    return gatherer->shapes.of_set.count == BLOCK_ITEMS ||
           gatherer->shapes.arg_count >= USUAL_ARGS ||
           gatherer->strings.text_size > USUAL_TEXT_SIZE;
}

struct block write_arg_sets(struct block_writer *writer, const struct arg_store *store,
                            const struct string_pool *strings) {
    bool healthy = true;
    for (row_id set = 0; healthy && set < store->set_count;) {
        struct gatherer gatherer = {0};
        string_pool_init(&gatherer.strings, strings);
        while (set < store->set_count && !is_full(&gatherer) && gather_set(&gatherer, store, set))
            set++;
        encode_sets(&writer->encoder, &gatherer);
        healthy = block_writer_add(writer, gatherer.shapes.of_set.count);
        string_pool_free(&gatherer.strings);
        shapes_free(&gatherer.shapes);
        key_map_free(&gatherer.shape_numbers);
        VEC_FREE(&gatherer.values);
    }
    return block_writer_end_list(writer);
}

/* Reading */

static void decode_shapes(struct decoder *decoder, struct shapes *shapes, size_t set_count,
                          size_t last_string) {
    for (size_t left = decode_at_most(decoder, set_count); left && !decoder->broken; left--) {
        struct shape shape = {shapes->slots.count, decode_at_most(decoder, decoder->rest.size)};
        for (size_t i = 0; i < shape.slot_count && !decoder->broken; i++) {
            struct slot slot = {{(string_id)decode_at_most(decoder, last_string)}};
            slot.key.flat = (string_id)decode_at_most(decoder, last_string);
            slot.type = (uint32_t)decode_at_most(decoder, ARG_NULL);
            decoder_require(decoder, VEC_PUSH(&shapes->slots, slot));
        }
        decoder_require(decoder, VEC_PUSH(&shapes->all, shape));
    }
    if (!decoder_require(decoder, VEC_EXTEND(&shapes->of_set, set_count)))
        return;
    decode_numbers(decoder, shapes->of_set.items, set_count);
    for (size_t set = 0; set < set_count; set++) {
        uint64_t number = shapes->of_set.items[set];
        if (!decoder_require(decoder, number < shapes->all.count && shapes->arg_count < USUAL_ARGS))
            return;
        shapes->all.items[number].uses++;
        shapes->arg_count += shapes->all.items[number].slot_count;
    }
}

static void decode_values(struct decoder *decoder, struct shapes *shapes, size_t last_string) {
    VEC_FOR_EACH (&shapes->all, shape) {
        if (decoder->broken ||
            !decoder_require(decoder, VEC_RESERVE(&shape->values, shape->slot_count * shape->uses)))
            return;
        for (size_t slot = 0; shape->uses && slot < shape->slot_count; slot++) {
            uint64_t *values = shape->values.items + slot * shape->uses;
            decode_numbers(decoder, values, shape->uses);
            if (holds_text(shapes->slots.items[shape->first_slot + slot].type))
                for (size_t use = 0; use < shape->uses; use++)
                    decoder_require(decoder, values[use] <= last_string);
        }
    }
}

static void rebuild_sets(struct shapes *shapes, struct arg_store *store) {
    struct args args = {0};
    VEC_FOR_EACH (&shapes->of_set, number) {
        struct shape *shape = &shapes->all.items[*number];
        for (size_t i = 0; i < shape->slot_count; i++) {
            struct slot slot = shapes->slots.items[shape->first_slot + i];
            args_add(&args, slot.key, slot.type,
                     shape->values.items[i * shape->uses + shape->used]);
        }
        shape->used++;
        arg_store_add_set(store, &args);
    }
    args_free(&args);
}

struct arg_block *read_arg_block(const struct block_file *file, struct block block,
                                 const struct string_pool *strings) {
    unsigned failures = mem_failures();
    struct arg_block *read = mem_zalloc(1, sizeof *read);
    if (!read)
        return NULL;
    string_pool_init(&read->strings, strings);
    arg_store_init(&read->sets, &read->strings);
    struct buffer scratch = {0};
    struct shapes shapes = {0};
    struct decoder decoder = block_read(file, block, &scratch);
    decode_strings(&decoder, &read->strings, decode_at_most(&decoder, decoder.rest.size));
    decode_shapes(&decoder, &shapes, block.item_count, string_pool_end(&read->strings) - 1);
    decode_values(&decoder, &shapes, string_pool_end(&read->strings) - 1);
    if (!decoder.broken)
        rebuild_sets(&shapes, &read->sets);
    shapes_free(&shapes);
    buffer_free(&scratch);
    if (block_was_read(&decoder, failures))
        return read;
    arg_block_free(read);
    return NULL;
}

void arg_block_free(struct arg_block *block) {
    if (!block)
        return;
    arg_store_free(&block->sets);
    string_pool_free(&block->strings);
    mem_free(block);
}
