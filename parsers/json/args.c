/* A record is the stencil's id as a varint, and then each number's text followed by a space.
 * Numbers beyond those that the scan marked stay in the stencil. */
#include "parsers/json/args.h"

#include "store/varint.h"

/* Longer keys are cut, so that a long key over a long array cannot take quadratic time. */
enum {
    MAX_KEY_SIZE = 2048
};

struct stencils {
    struct string_pool texts;
    struct bytes root_key;
};

struct root {
    struct bytes key, flat;
};

struct path {
    size_t size;
    char text[MAX_KEY_SIZE];
};

struct decoding {
    struct json stencil;
    struct json numbers;
    struct path key;
    struct path flat_key;
    struct buffer scratch;
    const struct arg_visitor *visitor;
};

static ALWAYS_INLINE void path_append(struct path *path, struct bytes part) {
    part = bytes_first(part, MAX_KEY_SIZE - path->size);
    memcpy(path->text + path->size, part.data, part.size);
    path->size += part.size;
}

static void path_append_index(struct path *path, size_t index) {
    char text[sizeof "[18446744073709551615]"];
    char *at = text + sizeof text;
    *--at = ']';
    do
        *--at = (char)('0' + index % 10);
    while (index /= 10);
    *--at = '[';
    path_append(path, (struct bytes){at, (size_t)(text + sizeof text - at)});
}

static void emit(struct decoding *decoding, enum arg_type type, struct value value) {
    const struct arg_visitor *visitor = decoding->visitor;
    struct arg arg = {
        .key = {decoding->key.text, decoding->key.size}, .type = type, .value = value};
    if (decoding->stencil.fault ||
        (visitor->only_key.data && !bytes_equal(arg.key, visitor->only_key)))
        return;
    if (decoding->flat_key.size != decoding->key.size)
        arg.flat_key = (struct bytes){decoding->flat_key.text, decoding->flat_key.size};
    visitor->visit(visitor->context, &arg);
}

static void decode_number(struct decoding *decoding) {
    struct json *source = &decoding->stencil;
    if (*source->at == '0' && decoding->numbers.end - decoding->numbers.at > 1) {
        source->at++;
        source = &decoding->numbers;
    }
    struct value number = json_number(source);
    if (number.type != VALUE_NULL)
        emit(decoding, number.type == VALUE_INT ? ARG_INT : ARG_REAL, number);
}

static bool decode_value(struct decoding *decoding);

static void decode_object(struct decoding *decoding) {
    size_t key_size = decoding->key.size;
    size_t flat_size = decoding->flat_key.size;
    JSON_FOR_EACH_MEMBER (&decoding->stencil, key) {
        struct bytes name = json_unescape(key, &decoding->scratch);
        path_append(&decoding->key, BYTES("."));
        path_append(&decoding->key, name);
        path_append(&decoding->flat_key, BYTES("."));
        path_append(&decoding->flat_key, name);
        decode_value(decoding);
        decoding->key.size = key_size;
        decoding->flat_key.size = flat_size;
    }
}

static void decode_array(struct decoding *decoding) {
    size_t key_size = decoding->key.size;
    size_t index = 0;
    JSON_FOR_EACH_ITEM (&decoding->stencil) {
        path_append_index(&decoding->key, index);
        index += decode_value(decoding);
        decoding->key.size = key_size;
    }
}

/* False for a null, which makes no arg and takes no place in an array. */
static bool decode_value(struct decoding *decoding) {
    struct json *json = &decoding->stencil;
    switch (json_peek(json)) {
    case JSON_OBJECT:
        decode_object(decoding);
        return true;
    case JSON_ARRAY:
        decode_array(decoding);
        return true;
    case JSON_STRING:
        emit(decoding, ARG_STRING, value_text(json_string(json, &decoding->scratch)));
        return true;
    case JSON_NUMBER:
        decode_number(decoding);
        return true;
    case JSON_BOOL:
        emit(decoding, ARG_BOOL, json_number(json));
        return true;
    default:
        json_skip(json);
        return false;
    }
}

static void visit_text(struct root root, struct bytes stencil, struct bytes numbers,
                       const struct arg_visitor *visitor) {
    struct decoding decoding; /* not zeroed: the paths are large */
    decoding.stencil = json_open(stencil);
    decoding.numbers = json_open(numbers);
    decoding.key.size = decoding.flat_key.size = 0;
    decoding.scratch = (struct buffer){0};
    decoding.visitor = visitor;
    path_append(&decoding.key, root.key);
    path_append(&decoding.flat_key, root.flat);
    decode_value(&decoding);
    buffer_free(&decoding.scratch);
}

void json_args_visit(struct bytes key, struct bytes flat_key, struct bytes text,
                     const struct arg_visitor *visitor) {
    visit_text((struct root){key, flat_key.data ? flat_key : key}, text, NO_BYTES, visitor);
}

static void decode(const void *state, struct bytes record, const struct arg_visitor *visitor) {
    const struct stencils *stencils = state;
    const char *numbers = record.data;
    string_id stencil = (string_id)varint_take(&numbers);
    visit_text((struct root){stencils->root_key, stencils->root_key},
               string_pool_get(&stencils->texts, stencil),
               bytes_after(record, (size_t)(numbers - record.data)), visitor);
}

static void destroy_stencils(void *stencils) {
    string_pool_free(&((struct stencils *)stencils)->texts);
    mem_free(stencils);
}

void json_args_init(struct json_args *packer, struct trace *trace, const char *root_key) {
    packer->stencils = mem_zalloc(1, sizeof *packer->stencils);
    if (!packer->stencils)
        return;
    packer->stencils->root_key = bytes_of(root_key);
    packer->decoder = arg_store_add_decoder(
        &trace->args, (struct arg_decoder){decode, packer->stencils, destroy_stencils});
    if (packer->decoder == UINT32_MAX)
        packer->stencils = NULL;
}

void json_args_free(struct json_args *packer) {
    VEC_FREE(&packer->has_values);
    buffer_free(&packer->stencil);
    buffer_free(&packer->record);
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

/* NULL_STRING if it holds no value. */
static string_id intern_stencil(struct json_args *packer, struct bytes stencil) {
    string_id id = string_pool_intern(&packer->stencils->texts, stencil);
    if (UNLIKELY(id >= packer->has_values.count)) {
        if (!VEC_EXTEND(&packer->has_values, (size_t)id + 1))
            return NULL_STRING;
        struct json json = json_open(stencil);
        packer->has_values.items[id] = holds_value(&json);
    }
    return packer->has_values.items[id] ? id : NULL_STRING;
}

static ALWAYS_INLINE bool is_number_char(char c) {
    return char_is_digit(c) || c == '.' || c == '-' || c == '+' || char_to_lower(c) == 'e';
}

struct bytes json_args_pack(struct json_args *packer, struct bytes object,
                            const struct json_marks *digits) {
    char *stencil = buffer_room(&packer->stencil, object.size);
    char *record = buffer_room(&packer->record, VARINT_MAX_SIZE + object.size);
    if (!stencil || !record || !packer->stencils)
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

    string_id id = intern_stencil(packer, (struct bytes){stencil, (size_t)(stencil_end - stencil)});
    if (!id)
        return NO_BYTES;
    size_t id_size = (size_t)(varint_write(record, id) - record);
    record = memmove(numbers - id_size, record, id_size);
    return (struct bytes){record, (size_t)(numbers_end - record)};
}
