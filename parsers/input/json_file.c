#include "parsers/input/json_file.h"

void json_keep_part(struct json *json, struct bytes key, const struct json_part *parts) {
    struct bytes text = json_skip(json);
    for (; parts->key; parts++)
        if (bytes_is(key, parts->key))
            *parts->text = text;
}

void json_keep_parts(struct json *json, const struct json_part *parts) {
    JSON_FOR_EACH_MEMBER (json, key)
        json_keep_part(json, key, parts);
}

struct json json_member(struct bytes object, const char *key) {
    struct json json = json_open(object);
    return json_find_member(&json, key) ? json : json_open(NO_BYTES);
}

bool json_head_has(struct bytes head, const char *key) {
    struct json json = json_open(head);
    return json_peek_char(&json) == '{' && json_find_member(&json, key);
}

/* Takes a value, or enters it if it is an object or an array. */
static void take_or_enter(struct json *json, struct buffer *closers) {
    char first = json_peek_char(json);
    json->depth = 1; /* this needs no stack, and so has no limit */
    if (first != '{' && first != '[')
        json_skip(json);
    else if (json_enter(json, first))
        buffer_append_char(closers, first == '{' ? '}' : ']');
}

enum json_fault json_mend(struct bytes *text, struct buffer *mended, struct pace *pace) {
    struct buffer closers = {0};
    struct json json = json_open(*text);
    take_or_enter(&json, &closers);
    const char *sound_until = json.at;
    while (closers.size && !json.fault && pace_step(pace)) {
        struct bytes key = NO_BYTES;
        sound_until = json.at;
        json.depth = 1;
        if (closers.data[closers.size - 1] == '}' ? json_next_member(&json, &key)
                                                  : json_next_entry(&json, ']'))
            take_or_enter(&json, &closers);
        else if (!json.fault)
            closers.size--;
    }
    enum json_fault fault = json.fault;
    if (!fault && (bytes_find_char(*text, '\0') != NOT_FOUND ||
                   bytes_trim(bytes_after(*text, (size_t)(json.at - text->data))).size))
        fault = JSON_BAD_SYNTAX;
    struct json lenient = json_open(*text);
    if (json.fault && (!json_skip(&lenient).data ||
                       bytes_trim(bytes_after(*text, (size_t)(lenient.at - text->data))).size)) {
        buffer_append(mended, bytes_first(*text, (size_t)(sound_until - text->data)));
        while (closers.size)
            buffer_append_char(mended, closers.data[--closers.size]);
        *text = buffer_bytes(mended);
    }
    buffer_free(&closers);
    return fault;
}
