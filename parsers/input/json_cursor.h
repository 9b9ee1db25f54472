/* A pull reader of JSON text. It builds no tree, and copies only strings that have escapes.
 *
 *     struct json json = json_open(text);
 *     JSON_FOR_EACH_MEMBER (&json, key) {
 *         if (bytes_is(key, "samples"))
 *             JSON_FOR_EACH_ITEM (&json) use(json_int(&json));
 *         else
 *             json_skip(&json);
 *     }
 *     if (json.fault) report(json_fault_text(json.fault), json.at - text.data);
 *
 * Every member and item must be taken, by exactly one call or loop. Taking a value as the wrong
 * type is harmless: it is skipped and reads as absent. The first fault sticks: `at` stays on it,
 * loops end and every read gives absent.
 *
 * What real writers produce is accepted: a trailing comma, NaN and Infinity, and any bytes at all
 * in a string. Of a skipped object or array, only the strings and the bracket count are checked.
 */
#ifndef PARSERS_INPUT_JSON_CURSOR_H
#define PARSERS_INPUT_JSON_CURSOR_H

#include "base/buffer.h"
#include "parsers/input/json_scan.h"
#include "store/value.h"

/* Of objects and arrays that are entered, so that a reader may recurse. Skipping has no limit. */
enum {
    JSON_MAX_DEPTH = 256
};

enum json_fault {
    JSON_OK,
    JSON_TRUNCATED, /* the text ended, and more of it might have made it whole */
    JSON_BAD_SYNTAX,
    JSON_TOO_DEEP,
};

enum json_type {
    JSON_NONE, /* a fault */
    JSON_NULL,
    JSON_BOOL,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT,
};

/* A copy of a cursor is a bookmark. */
struct json {
    const char *at;
    const char *end; /* pulled in to `at` by a fault */
    enum json_fault fault;
    uint16_t depth;
    bool just_entered; /* no comma is due */
};

/* The text is borrowed. Absent text reads as truncated. */
static inline struct json json_open(struct bytes text) {
    const char *start = text.data ? text.data : "";
    return (struct json){.at = start, .end = start + text.size};
}

/* Records a fault, unless there is one. Returns false. */
bool json_fail(struct json *json, enum json_fault fault);
const char *json_fault_text(enum json_fault fault);

/* Steps over white space, and gives the byte after it without taking it. At the end it gives NUL
 * and sets JSON_TRUNCATED. */
static ALWAYS_INLINE char json_peek_char(struct json *json) {
    for (const char *at = json->at; LIKELY(at < json->end); at++) {
        if (LIKELY((uint8_t)*at > ' ') || !char_is_space(*at)) {
            json->at = at;
            return *at;
        }
    }
    json->at = json->end;
    json_fail(json, JSON_TRUNCATED);
    return '\0';
}

/* The type of the next value, which is not taken. */
enum json_type json_peek(struct json *json);

/* Like json_skip, and notes where the numbers of an object or array are. */
struct bytes json_skip_marking(struct json *json, struct json_marks *digits);

/* Takes any value and gives its text, which json_open can read later. */
static inline struct bytes json_skip(struct json *json) {
    return json_skip_marking(json, NULL);
}

/* Takes any value, and checks all of its syntax down to JSON_MAX_DEPTH. Returns whether there is
 * anything in it but nulls, arrays and objects. */
bool json_skip_strictly(struct json *json);

/* Takes the opening bracket, '{' or '['. Any other value is skipped, and gives false. */
bool json_enter(struct json *json, char bracket);

/* Moves to the next entry, or takes the closing `bracket` and gives false. */
static ALWAYS_INLINE bool json_next_entry(struct json *json, char bracket) {
    char c = json_peek_char(json);
    bool separated = json->just_entered;
    json->just_entered = false;
    if (c == ',') {
        json->at++;
        c = json_peek_char(json);
        separated = true;
    }
    if (c == bracket) {
        json->at++;
        json->depth--;
        return false;
    }
    return LIKELY(separated && c) || json_fail(json, JSON_BAD_SYNTAX);
}

/* Takes the string whose opening quote is at `at`, and gives what is between the quotes. */
static ALWAYS_INLINE struct bytes json_take_quoted(struct json *json, bool *has_escapes) {
    const char *start = json->at + 1;
    const char *quote = json_scan_string(start, json->end, has_escapes);
    if (UNLIKELY(!quote)) {
        json_fail(json, JSON_TRUNCATED);
        return NO_BYTES;
    }
    json->at = quote + 1;
    return (struct bytes){start, (size_t)(quote - start)};
}

/* Moves to the next member's value. `key` is as written: see json_unescape. */
static ALWAYS_INLINE bool json_next_member(struct json *json, struct bytes *key) {
    if (!json_next_entry(json, '}'))
        return false;
    if (UNLIKELY(*json->at != '"'))
        return json_fail(json, JSON_BAD_SYNTAX);
    bool has_escapes = false;
    *key = json_take_quoted(json, &has_escapes);
    if (UNLIKELY(json_peek_char(json) != ':'))
        return json_fail(json, JSON_BAD_SYNTAX);
    json->at++;
    return true;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `key` is declared here. */
#define JSON_FOR_EACH_MEMBER(json, key)                                                \
    for (struct bytes key = NO_BYTES, *key##_in = json_enter(json, '{') ? &key : NULL; \
         key##_in && json_next_member(json, &key);)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The flag is named after the line, so that the loops can nest. */
#define JSON_FOR_EACH_ITEM(json) JSON_ITEM_LOOP(json, JSON_FLAG(__LINE__))
#define JSON_FLAG(line) JSON_PASTE(in_array_, line)
#define JSON_PASTE(a, b) a##b
#define JSON_ITEM_LOOP(json, flag) \
    for (bool(flag) = json_enter(json, '['); (flag) && json_next_entry(json, ']');)

/* Enters an object and moves to the value of `key`. The rest of the object is left unread, so this
 * is for a cursor that will be dropped: a bookmark, say. */
bool json_find_member(struct json *json, const char *key);

/* Text with its escapes decoded: `raw` itself if it has none, or else the new contents of
 * `scratch`. A lone surrogate becomes U+FFFD, and an unknown escape stays as written. */
struct bytes json_unescape(struct bytes raw, struct buffer *scratch);

/* A string, as json_unescape gives it; absent for any other value. */
static ALWAYS_INLINE struct bytes json_string(struct json *json, struct buffer *scratch) {
    if (UNLIKELY(json_peek_char(json) != '"')) {
        json_skip(json);
        return NO_BYTES;
    }
    bool has_escapes = false;
    struct bytes raw = json_take_quoted(json, &has_escapes);
    return UNLIKELY(has_escapes) ? json_unescape(raw, scratch) : raw;
}

/* The slow path of json_number. */
struct value json_any_number(struct json *json);

/* A number: an integer if it is written as one and fits, or else a real. True and false are 1 and
 * 0. Any other value, and NaN, is NULL. */
static ALWAYS_INLINE struct value json_number(struct json *json) {
    json_peek_char(json);
    uint64_t integer;
    const char *after = json_scan_integer(json->at, json->end, &integer);
    if (UNLIKELY(!after))
        return json_any_number(json);
    json->at = after;
    return value_int((int64_t)integer);
}

/* The same as an integer, without any fraction; NULL_INT if there is none. */
int64_t json_int(struct json *json);

/* The same as a real; NaN if there is none. */
double json_real(struct json *json);

/* A number times 10 to the power `decimals`, rounded to the nearest integer, with none of the
 * digits lost that a double would lose: 3 turns microseconds into nanoseconds. A string that holds
 * a number will do. NULL_INT for any other value, or if the result does not fit. */
int64_t json_scaled(struct json *json, int decimals);

#endif
