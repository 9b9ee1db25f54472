/* A record is the stencil's id as a varint, and then each number's text followed by a space.
 * Numbers beyond those that the scan marked stay in the stencil.
 *
 * A stencil that proves common is also flattened, once, so that reading its args parses nothing
 * but the numbers.
 *
 * The decoder's state is the root key's string_id, and then stencils and runs of flattened args.
 * Each starts at a multiple of UNIT, and that multiple is its id. */
#include "parsers/trackers/json_args.h"

#include "base/varint.h"

enum {
    USES_WORTH_FLATTENING = 8,
    /* Flattened args take more memory than their text, so a large object stays text. */
    MAX_FLATTENED_ARGS = 256,
    MAX_FLATTENED_KEY_SIZE = 256,
    UNIT = 8,
};

struct stencil {
    uint64_t size;
    uint32_t args;      /* the id of its flattened args */
    uint16_t arg_count; /* 0 unless it has been flattened */
    uint8_t uses;       /* counted up to USES_WORTH_FLATTENING */
    bool has_values;
    char text[];
};

struct flat_arg {
    string_id key, flat_key;
    uint32_t key_size;
    uint8_t type, value_type;
    uint64_t payload; /* the number's bits, or the text's string_id */
};

static struct stencil *stencil_at(const char *state, uint64_t id) {
    return (struct stencil *)(state + id * UNIT);
}

static struct bytes text_of(const struct stencil *stencil) {
    return (struct bytes){stencil->text, stencil->size};
}

/* Reading. */

/* Puts a record's numbers back into the args of its stencil. */
struct filling {
    struct bytes numbers; /* those not yet used */
    const struct arg_visitor *visitor;
};

static ALWAYS_INLINE void skip_number(struct filling *filling) {
    size_t size = 0;
    while (filling->numbers.data[size] != ' ')
        size++;
    filling->numbers = bytes_after(filling->numbers, size + 1);
}

static ALWAYS_INLINE void fill(void *context, const struct arg *arg) {
    struct filling *filling = context;
    const struct arg_visitor *visitor = filling->visitor;
    bool wanted = !visitor->only_key.data || bytes_equal(arg->key, visitor->only_key);
    if (arg->type != ARG_INT || !filling->numbers.size) {
        if (wanted)
            visitor->visit(visitor->context, arg);
        return;
    }
    struct json number = json_open(filling->numbers);
    skip_number(filling);
    if (!wanted)
        return;
    struct arg filled = *arg;
    filled.value = json_number(&number);
    filled.type = filled.value.type == VALUE_INT ? ARG_INT : ARG_REAL;
    if (filled.value.type != VALUE_NULL)
        visitor->visit(visitor->context, &filled);
}

static ALWAYS_INLINE void fill_flat(struct filling *filling, const struct string_pool *strings,
                                    const struct flat_arg *flat) {
    struct bytes only_key = filling->visitor->only_key;
    if (only_key.data && only_key.size != flat->key_size) {
        if (flat->type == ARG_INT && filling->numbers.size)
            skip_number(filling);
        return;
    }
    struct arg arg = {string_pool_get(strings, flat->key),
                      string_pool_get(strings, flat->flat_key),
                      flat->type,
                      {flat->value_type, .integer = (int64_t)flat->payload},
                      flat->key,
                      flat->flat_key};
    if (flat->value_type == VALUE_TEXT) {
        arg.text_id = (string_id)flat->payload;
        arg.value = value_text(string_pool_get(strings, arg.text_id));
    }
    fill(filling, &arg);
}

static void visit_stencil(const struct string_pool *strings, const char *state, uint64_t id,
                          const struct arg_visitor *visitor) {
    json_args_visit(string_pool_get(strings, *(const string_id *)state), NO_BYTES,
                    text_of(stencil_at(state, id)), visitor);
}

static void decode(const struct string_pool *strings, struct bytes state, struct bytes record,
                   const struct arg_visitor *visitor) {
    const char *numbers = record.data;
    uint64_t id = varint_take(&numbers);
    struct filling filling = {bytes_after(record, (size_t)(numbers - record.data)), visitor};
    const struct stencil *stencil = stencil_at(state.data, id);
    const struct flat_arg *args =
        (const struct flat_arg *)(state.data + (size_t)stencil->args * UNIT);
    if (!stencil->arg_count)
        visit_stencil(strings, state.data, id, &(struct arg_visitor){fill, &filling});
    for (size_t i = 0; i < stencil->arg_count; i++)
        fill_flat(&filling, strings, &args[i]);
}

/* Writing. */

void json_args_init(struct json_args *packer, struct trace *trace, const char *root_key) {
    string_id head[UNIT / sizeof(string_id)] = {trace_intern_text(trace, root_key)};
    packer->trace = trace;
    packer->decoder = arg_store_new_decoder(&trace->args, decode,
                                            (struct bytes){(const char *)head, sizeof head});
}

void json_args_free(struct json_args *packer) {
    map_free(&packer->stencils);
    buffer_free(&packer->stencil);
    buffer_free(&packer->record);
}

struct flattening {
    struct trace *trace;
    VEC(struct flat_arg) args;
    bool too_large;
};

static void keep_arg(void *context, const struct arg *arg) {
    struct flattening *flattening = context;
    struct trace *trace = flattening->trace;
    flattening->too_large |=
        flattening->args.count == MAX_FLATTENED_ARGS || arg->key.size > MAX_FLATTENED_KEY_SIZE;
    if (flattening->too_large)
        return;
    string_id key = trace_intern(trace, arg->key);
    VEC_PUSH(&flattening->args,
             (struct flat_arg){key, trace_intern(trace, arg->flat_key),
                               (uint32_t)trace_text(trace, key).size, (uint8_t)arg->type,
                               (uint8_t)arg->value.type,
                               arg->value.type == VALUE_TEXT ? trace_intern(trace, arg->value.bytes)
                                                             : (uint64_t)arg->value.integer});
}

static void flatten(struct trace *trace, struct buffer *state, uint64_t id) {
    struct flattening flattening = {trace};
    visit_stencil(&trace->strings, state->data, id, &(struct arg_visitor){keep_arg, &flattening});
    size_t at = state->size;
    if (!flattening.too_large && at / UNIT <= UINT32_MAX)
        buffer_append(state, (struct bytes){(const char *)flattening.args.items,
                                            flattening.args.count * sizeof(struct flat_arg)});
    stencil_at(state->data, id)->args = (uint32_t)(at / UNIT);
    stencil_at(state->data, id)->arg_count =
        (uint16_t)((state->size - at) / sizeof(struct flat_arg));
    VEC_FREE(&flattening.args);
}

static bool holds_value(struct json *json) {
    enum json_type type = json_peek(json);
    if (type == JSON_OBJECT) {
        JSON_FOR_EACH_MEMBER (json, key)
            if (holds_value(json))
                return true;
    } else if (type == JSON_ARRAY) {
        JSON_FOR_EACH_ITEM (json)
            if (holds_value(json))
                return true;
    } else {
        return json_skip(json).data && type != JSON_NULL;
    }
    return false;
}

/* 0 if memory runs out. Texts whose hashes collide take turns in the map, and are stored again. */
static uint64_t find_or_add_stencil(struct json_args *packer, struct buffer *state,
                                    struct bytes text) {
    uint64_t hash = hash_bytes(text);
    uint64_t id = (uint64_t)map_get(&packer->stencils, hash, 0);
    if (LIKELY(id && bytes_equal(text_of(stencil_at(state->data, id)), text)))
        return id;
    /* The text is followed by at least one NUL. */
    size_t size = sizeof(struct stencil) + (text.size / UNIT + 1) * UNIT;
    char *room = buffer_room(state, size);
    if (!room)
        return 0;
    id = state->size / UNIT;
    state->size += size;
    struct stencil *stencil = memset(room, 0, size);
    stencil->size = text.size;
    memcpy(stencil->text, text.data, text.size);
    map_put(&packer->stencils, hash, (int64_t)id);
    return id;
}

/* 0 if it holds no value. */
static uint64_t intern_stencil(struct json_args *packer, struct bytes text) {
    struct buffer *state = arg_store_decoder_state(&packer->trace->args, packer->decoder);
    uint64_t id = state ? find_or_add_stencil(packer, state, text) : 0;
    if (!id)
        return 0;
    struct stencil *stencil = stencil_at(state->data, id);
    if (UNLIKELY(stencil->uses < USES_WORTH_FLATTENING)) {
        struct json json = json_open(text);
        if (++stencil->uses == 1)
            stencil->has_values = holds_value(&json) || json.fault == JSON_TOO_DEEP;
        else if (stencil->uses == USES_WORTH_FLATTENING)
            flatten(packer->trace, state, id);
    }
    return stencil_at(state->data, id)->has_values ? id : 0;
}

static ALWAYS_INLINE bool is_number_char(char c) {
    return char_is_digit(c) ||
           (c != ',' && (c == '.' || c == '-' || c == '+' || c == 'e' || c == 'E'));
}

struct bytes json_args_pack(struct json_args *packer, struct bytes object,
                            const struct json_marks *digits) {
    char *stencil = buffer_room(&packer->stencil, object.size);
    char *record = buffer_room(&packer->record, VARINT_MAX_SIZE + object.size);
    if (!stencil || !record)
        return NO_BYTES;
    char *numbers = record + VARINT_MAX_SIZE;
    char *numbers_end = numbers;
    char *stencil_end = stencil;
    const char *copied = object.data;
    for (size_t i = 0; i < digits->count; i++) {
        const char *at = digits->at[i];
        if (at < copied) /* a fraction or exponent of the number before */
            continue;
        at -= at[-1] == '-';
        stencil_end = mempcpy(stencil_end, copied, (size_t)(at - copied));
        *stencil_end++ = '0';
        while (is_number_char(*at)) /* the object's closing brace ends it at the latest */
            *numbers_end++ = *at++;
        *numbers_end++ = ' ';
        copied = at;
    }
    stencil_end = mempcpy(stencil_end, copied, (size_t)(object.data + object.size - copied));

    uint64_t id = intern_stencil(packer, (struct bytes){stencil, (size_t)(stencil_end - stencil)});
    if (!id)
        return NO_BYTES;
    size_t id_size = (size_t)(varint_write(record, id) - record);
    record = memmove(numbers - id_size, record, id_size);
    return (struct bytes){record, (size_t)(numbers_end - record)};
}
