/* A record is the shape's id as a varint, and then each number's text followed by a space.
 * Numbers beyond those that the scan marked stay in the shape.
 *
 * A shape that proves common is also flattened, once, so that reading its args parses nothing
 * but the numbers.
 *
 * The decoder's state is the root key's string_id, and then shapes and runs of flattened args.
 * Each starts at a multiple of UNIT, and that multiple is its id. */
#include "parsers/trackers/json_args.h"

#include "base/varint.h"

enum {
    USES_WORTH_FLATTENING = 8,
    /* Flattened args take more memory than their text, so a large object stays text. */
    MAX_FLATTENED_ARGS = 256,
    MAX_FLATTENED_KEY_SIZE = 256,
    UNIT = 8,
    SHORT_RUN = 32,
};

struct shape {
    uint64_t size;
    uint32_t args;      /* the id of its flattened args */
    uint16_t arg_count; /* 0 unless it has been flattened */
    uint8_t uses;       /* counted up to USES_WORTH_FLATTENING */
    char text[];
};

struct flat_arg {
    string_id key, flat_key;
    uint32_t key_size;
    uint8_t type, value_type;
    uint64_t payload; /* the number's bits, or the text's string_id */
};

static struct shape *shape_at(const char *state, uint64_t id) {
    return (struct shape *)(state + id * UNIT);
}

static struct bytes text_of(const struct shape *shape) {
    return (struct bytes){shape->text, shape->size};
}

/* Reading. */

/* Takes the next of a record's numbers. */
static ALWAYS_INLINE struct value take_number(const char **at, const char *end) {
    uint64_t integer;
    const char *after = json_scan_integer(*at, end, &integer);
    if (LIKELY(after && *after == ' ')) {
        *at = after + 1;
        return value_int((int64_t)integer);
    }
    struct json number = {.at = *at, .end = end};
    while (*(*at)++ != ' ')
        continue;
    return json_any_number(&number);
}

/* Puts the next of a record's numbers back, if the arg had one. */
static ALWAYS_INLINE void visit_flat(const struct string_pool *strings, const struct flat_arg *flat,
                                     const char **numbers, const char *end,
                                     const struct arg_visitor *visitor) {
    struct arg arg;
    arg.key = string_pool_get(strings, flat->key);
    arg.flat_key = string_pool_get(strings, flat->flat_key);
    arg.type = flat->type;
    arg.key_id = flat->key;
    arg.flat_key_id = flat->flat_key;
    arg.text_id = NULL_STRING;
    if (flat->value_type == VALUE_TEXT) {
        arg.text_id = (string_id)flat->payload;
        arg.value = value_text(string_pool_get(strings, arg.text_id));
    } else if (flat->type == ARG_INT && *numbers < end) {
        arg.value = take_number(numbers, end);
        arg.type = arg.value.type == VALUE_INT ? ARG_INT : ARG_REAL;
    } else {
        arg.value = (struct value){flat->value_type, .integer = (int64_t)flat->payload};
    }
    if (arg.value.type != VALUE_NULL)
        visitor->visit(visitor->context, &arg);
}

/* False if the visitor asks for an array or object, which needs the whole text. */
static bool visit_flattened(const struct string_pool *strings, const struct flat_arg *args,
                            size_t count, struct bytes numbers, const struct arg_visitor *visitor) {
    struct bytes only_key = visitor->only_key;
    const char *at = numbers.data;
    const char *end = bytes_end(numbers);
    for (const struct flat_arg *flat = args; flat < args + count; flat++) {
        bool is_wanted =
            !only_key.data || (only_key.size == flat->key_size &&
                               bytes_equal(only_key, string_pool_get(strings, flat->key)));
        if (is_wanted && flat->value_type != VALUE_NULL)
            visit_flat(strings, flat, &at, end, visitor);
        else if (is_wanted && only_key.data)
            return false;
        else if (flat->type == ARG_INT)
            while (at < end && *at++ != ' ')
                continue;
    }
    return true;
}

/* Appends the object as the file had it. */
static void restore_text(struct bytes shape, struct bytes numbers, struct buffer *text) {
    const char *end = bytes_end(shape);
    const char *copied = shape.data;
    bool has_escapes = false;
    for (const char *at = copied; at < end && numbers.size; at++) {
        if (*at == '"') {
            if (!(at = json_scan_string(at + 1, end, &has_escapes)))
                break;
        } else if (*at == '0') {
            buffer_append(text, (struct bytes){copied, (size_t)(at - copied)});
            buffer_append(text, bytes_take_until(&numbers, ' '));
            copied = at + 1;
        }
    }
    buffer_append(text, (struct bytes){copied, (size_t)(end - copied)});
}

static struct bytes root_key_of(const struct string_pool *strings, const char *state) {
    return string_pool_get(strings, *(const string_id *)state);
}

static void decode(const struct string_pool *strings, struct bytes state, struct bytes record,
                   const struct arg_visitor *visitor) {
    const char *at = record.data;
    const struct shape *shape = shape_at(state.data, varint_take(&at));
    struct bytes numbers = bytes_after(record, (size_t)(at - record.data));
    const struct flat_arg *args =
        (const struct flat_arg *)(state.data + (size_t)shape->args * UNIT);
    if (shape->arg_count && visit_flattened(strings, args, shape->arg_count, numbers, visitor))
        return;
    struct buffer text = {0};
    if (numbers.size)
        restore_text(text_of(shape), numbers, &text);
    json_args_visit(root_key_of(strings, state.data), NO_BYTES,
                    numbers.size ? buffer_bytes(&text) : text_of(shape), visitor);
    buffer_free(&text);
}

/* Writing. */

void json_args_init(struct json_args *packer, struct trace *trace, const char *root_key) {
    string_id head[UNIT / sizeof(string_id)] = {trace_intern_text(trace, root_key)};
    packer->trace = trace;
    packer->decoder = arg_store_new_decoder(&trace->args, decode,
                                            (struct bytes){(const char *)head, sizeof head});
}

void json_args_free(struct json_args *packer) {
    map_free(&packer->shapes);
    buffer_free(&packer->shape);
    buffer_free(&packer->numbers);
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
    json_args_outline(root_key_of(&trace->strings, state->data), text_of(shape_at(state->data, id)),
                      &(struct arg_visitor){keep_arg, &flattening});
    size_t at = state->size;
    if (!flattening.too_large && at / UNIT <= UINT32_MAX)
        buffer_append(state, (struct bytes){(const char *)flattening.args.items,
                                            flattening.args.count * sizeof(struct flat_arg)});
    shape_at(state->data, id)->args = (uint32_t)(at / UNIT);
    shape_at(state->data, id)->arg_count = (uint16_t)((state->size - at) / sizeof(struct flat_arg));
    VEC_FREE(&flattening.args);
}

enum json_args_form json_args_form_of(struct bytes text) {
    struct json json = json_open(text);
    bool holds_value = json_skip_strictly(&json);
    return json.fault ? JSON_ARGS_BROKEN : holds_value ? JSON_ARGS_SOUND : JSON_ARGS_EMPTY;
}

/* Texts whose hashes collide take turns in the map, and are stored again. */
uint32_t json_args_add_shape(struct json_args *packer, struct bytes text) {
    struct buffer *state = arg_store_decoder_state(&packer->trace->args, packer->decoder);
    if (!state)
        return 0;
    uint64_t hash = hash_bytes(text);
    uint32_t id = (uint32_t)map_get(&packer->shapes, hash, 0);
    if (LIKELY(id && bytes_equal(text_of(shape_at(state->data, id)), text)))
        return id;
    /* The text is followed by at least one NUL. */
    size_t size = sizeof(struct shape) + (text.size / UNIT + 1) * UNIT;
    if (state->size / UNIT > UINT32_MAX) {
        mem_note_cause("too much text in JSON args: the limit is 32 GiB");
        return 0;
    }
    char *room = buffer_room(state, size);
    if (!room)
        return 0;
    id = (uint32_t)(state->size / UNIT);
    state->size += size;
    struct shape *shape = memset(room, 0, size);
    shape->size = text.size;
    memcpy(shape->text, text.data, text.size);
    map_put(&packer->shapes, hash, (int64_t)id);
    return id;
}

struct bytes json_args_join(struct json_args *packer, uint32_t id, struct bytes numbers) {
    char *record = buffer_room(&packer->record, VARINT_MAX_SIZE + numbers.size);
    if (!id || !record)
        return NO_BYTES;
    struct buffer *state = arg_store_decoder_state(&packer->trace->args, packer->decoder);
    struct shape *shape = shape_at(state->data, id);
    if (UNLIKELY(shape->uses < USES_WORTH_FLATTENING) && ++shape->uses == USES_WORTH_FLATTENING)
        flatten(packer->trace, state, id);
    char *end = copy_past(varint_write(record, id), numbers.data, numbers.size);
    return (struct bytes){record, (size_t)(end - record)};
}

static ALWAYS_INLINE bool is_number_char(char c) {
    return char_is_digit(c) ||
           (c != ',' && (c == '.' || c == '-' || c == '+' || c == 'e' || c == 'E'));
}

/* Most runs between two numbers are short, and a copy of a fixed size needs no call. `to` has
 * SHORT_RUN bytes to spare, and those up to `limit` may be read. */
static ALWAYS_INLINE char *copy_run(char *to, const char *from, size_t size, const char *limit) {
    if (size > SHORT_RUN || limit - from < SHORT_RUN)
        return copy_past(to, from, size);
    memcpy(to, from, SHORT_RUN);
    return to + size;
}

struct bytes json_args_split(struct bytes object, const struct json_marks *digits,
                             struct buffer *shape, struct buffer *numbers) {
    if (!digits->count)
        return object;
    shape->size = 0;
    char *shape_end = buffer_room(shape, object.size + SHORT_RUN);
    char *numbers_end = buffer_room(numbers, object.size + digits->count);
    if (!shape_end || !numbers_end)
        return NO_BYTES;
    const char *copied = object.data;
    for (size_t i = 0; i < digits->count; i++) {
        const char *at = digits->at[i];
        if (at < copied) /* a fraction or exponent of the number before */
            continue;
        at -= at[-1] == '-';
        shape_end = copy_run(shape_end, copied, (size_t)(at - copied), bytes_end(object));
        *shape_end++ = '0';
        while (is_number_char(*at)) /* the object's closing brace ends it at the latest */
            *numbers_end++ = *at++;
        *numbers_end++ = ' ';
        copied = at;
    }
    shape_end = copy_past(shape_end, copied, (size_t)(object.data + object.size - copied));
    numbers->size = (size_t)(numbers_end - numbers->data);
    return (struct bytes){shape->data, (size_t)(shape_end - shape->data)};
}

struct bytes json_args_pack(struct json_args *packer, struct bytes object,
                            const struct json_marks *digits) {
    packer->numbers.size = 0;
    struct bytes shape = json_args_split(object, digits, &packer->shape, &packer->numbers);
    if (!shape.data || json_args_form_of(shape) == JSON_ARGS_EMPTY)
        return NO_BYTES;
    return json_args_join(packer, json_args_add_shape(packer, shape),
                          buffer_bytes(&packer->numbers));
}
