/* For profiles that are one JSON object whose members refer to each other in any order. Their
 * readers note where each member's text lies, and then read them in the order that they need. */
#ifndef PARSERS_INPUT_JSON_FILE_H
#define PARSERS_INPUT_JSON_FILE_H

#include "base/error.h"
#include "parsers/input/json_cursor.h"

/* A list of these ends with a NULL key. */
struct json_part {
    const char *key;
    struct bytes *text; /* left as it is if there is no such member */
};

/* Takes the value of the member `key`, and keeps its text if it is one of `parts`. */
void json_keep_part(struct json *json, struct bytes key, const struct json_part *parts);

/* Takes an object, and does that for each member. */
void json_keep_parts(struct json *json, const struct json_part *parts);

/* A cursor at the value of an object's member. If there is none, it reads as absent. */
struct json json_member(struct bytes object, const char *key);

/* Whether the start of a file is an object that has this member. */
bool json_head_has(struct bytes head, const char *key);

/* Checks the syntax of a whole value, which skipping does not, and returns its first fault. If the
 * brackets no longer pair up, `text` becomes what precedes the fault with them closed, in `mended`.
 */
enum json_fault json_mend(struct bytes *text, struct buffer *mended, struct pace *pace);

#endif
