/* The `args` objects of JSON events, kept as text and decoded only when SQL reads them.
 *
 * Most of a trace's bytes are args, and most events differ from an earlier one only in their
 * numbers. So each object is split in two. Its shape is its text with every number written as 0,
 * and is stored once. The event keeps the shape's id and its own numbers.
 */
#ifndef PARSERS_TRACKERS_JSON_ARGS_H
#define PARSERS_TRACKERS_JSON_ARGS_H

#include "parsers/input/json_cursor.h"
#include "store/trace.h"

/* A zeroed one is ready for json_args_init. */
struct json_args {
    struct trace *trace;
    uint32_t decoder;  /* its state holds the shapes */
    struct map shapes; /* from the hash of one's text to its id */
    struct buffer shape;
    struct buffer numbers;
    struct buffer record;
};

/* Every key will start with `root_key`. */
void json_args_init(struct json_args *packer, struct trace *trace, const char *root_key);
void json_args_free(struct json_args *packer);

/* What to give args_add_deferred for an object that json_skip_marking took. It lasts until the
 * next call, and is empty if the object holds no value. */
struct bytes json_args_pack(struct json_args *packer, struct bytes object,
                            const struct json_marks *digits);

/* The steps of json_args_pack. The first two touch no trace, so any thread may take them. */

/* Gives the object's shape, which may lie in `shape`, and appends its numbers to `numbers`. Absent
 * if memory runs out. */
struct bytes json_args_split(struct bytes object, const struct json_marks *digits,
                             struct buffer *shape, struct buffer *numbers);

enum json_args_form {
    JSON_ARGS_EMPTY, /* it holds no value, and is not worth keeping */
    JSON_ARGS_SOUND,
    JSON_ARGS_BROKEN, /* only the args before some bad syntax can be read */
};

/* Of an object, or of its shape. */
enum json_args_form json_args_form_of(struct bytes text);

/* The shape's id, or 0 if memory runs out. */
uint32_t json_args_add_shape(struct json_args *packer, struct bytes text);
struct bytes json_args_join(struct json_args *packer, uint32_t id, struct bytes numbers);

/* Visits any JSON value as args under `key`, whose flat form is `flat_key` if that is present. An
 * array or object is an arg too, as JSON text, for a visitor that asks for its key alone. */
void json_args_visit(struct bytes key, struct bytes flat_key, struct bytes text,
                     const struct arg_visitor *visitor);

/* The same, but that each array and object comes first as an ARG_JSON with a NULL value. */
void json_args_outline(struct bytes key, struct bytes text, const struct arg_visitor *visitor);

#endif
