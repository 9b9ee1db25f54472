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

bool json_file_check(struct importer *importer, struct bytes text, const struct json *json) {
    return !json->fault || error_set(importer->error, "%s at byte %td",
                                     json_fault_text(json->fault), json->at - text.data);
}
