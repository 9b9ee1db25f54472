/* Turns a JSON value into args: {"a": [{"b": 1}]} under "args" is args.a[0].b, or flat, args.a.b.
 */
#include "parsers/trackers/json_args.h"

/* Longer keys are cut, so that a long key over a long array cannot take quadratic time. */
enum {
    MAX_KEY_SIZE = 2048
};

struct path {
    size_t size;
    char text[MAX_KEY_SIZE];
};

struct decoding {
    struct json json;
    struct path key;
    struct path flat_key;
    struct buffer scratch;
    const struct arg_visitor *visitor;
    bool outlines;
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
    if (decoding->json.fault ||
        (visitor->only_key.data && !bytes_equal(arg.key, visitor->only_key)))
        return;
    if (decoding->flat_key.size != decoding->key.size)
        arg.flat_key = (struct bytes){decoding->flat_key.text, decoding->flat_key.size};
    visitor->visit(visitor->context, &arg);
}

static void decode_number(struct decoding *decoding) {
    struct value number = json_number(&decoding->json);
    if (number.type != VALUE_NULL)
        emit(decoding, number.type == VALUE_INT ? ARG_INT : ARG_REAL, number);
}

static void decode_value(struct decoding *decoding);

static void decode_object(struct decoding *decoding) {
    size_t key_size = decoding->key.size;
    size_t flat_size = decoding->flat_key.size;
    JSON_FOR_EACH_MEMBER (&decoding->json, key) {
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
    JSON_FOR_EACH_ITEM (&decoding->json) {
        path_append_index(&decoding->key, index++);
        decode_value(decoding);
        decoding->key.size = key_size;
    }
}

static void decode_container(struct decoding *decoding, enum json_type type) {
    struct bytes only_key = decoding->visitor->only_key;
    struct bytes key = {decoding->key.text, decoding->key.size};
    if (UNLIKELY(decoding->json.depth == JSON_MAX_DEPTH) ||
        (only_key.data && bytes_equal(key, only_key))) {
        emit(decoding, ARG_JSON, value_text(json_skip(&decoding->json)));
        return;
    }
    if (decoding->outlines)
        emit(decoding, ARG_JSON, NULL_VALUE);
    if (only_key.data && !bytes_equal(key, bytes_first(only_key, key.size)))
        json_skip(&decoding->json);
    else if (type == JSON_OBJECT)
        decode_object(decoding);
    else
        decode_array(decoding);
}

/* A null makes no arg. */
static void decode_value(struct decoding *decoding) {
    struct json *json = &decoding->json;
    enum json_type type = json_peek(json);
    if (type == JSON_OBJECT || type == JSON_ARRAY)
        decode_container(decoding, type);
    else if (type == JSON_STRING)
        emit(decoding, ARG_STRING, value_text(json_string(json, &decoding->scratch)));
    else if (type == JSON_NUMBER)
        decode_number(decoding);
    else if (type == JSON_BOOL)
        emit(decoding, ARG_BOOL, json_number(json));
    else
        json_skip(json);
}

static void decode(struct bytes key, struct bytes flat_key, struct bytes text,
                   const struct arg_visitor *visitor, bool outlines) {
    struct decoding decoding; /* not zeroed: the paths are large */
    decoding.json = json_open(text);
    decoding.key.size = decoding.flat_key.size = 0;
    decoding.scratch = (struct buffer){0};
    decoding.visitor = visitor;
    decoding.outlines = outlines;
    path_append(&decoding.key, key);
    path_append(&decoding.flat_key, flat_key.data ? flat_key : key);
    decode_value(&decoding);
    buffer_free(&decoding.scratch);
}

void json_args_visit(struct bytes key, struct bytes flat_key, struct bytes text,
                     const struct arg_visitor *visitor) {
    decode(key, flat_key, text, visitor, false);
}

void json_args_outline(struct bytes key, struct bytes text, const struct arg_visitor *visitor) {
    decode(key, NO_BYTES, text, visitor, true);
}
