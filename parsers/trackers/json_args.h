/* The `args` objects of JSON events, kept as text and decoded only when SQL reads them.
 *
 * Most of a trace's bytes are args, and most events differ from an earlier one only in their
 * numbers. So each object is split in two. Its stencil is its text with every number written as 0,
 * and is stored once. The event keeps the stencil's id and its own numbers.
 */
#ifndef PARSERS_TRACKERS_JSON_ARGS_H
#define PARSERS_TRACKERS_JSON_ARGS_H

#include "parsers/input/json_cursor.h"
#include "store/trace.h"

/* A zeroed one is ready for json_args_init. */
struct json_args {
    struct trace *trace;
    uint32_t decoder;    /* its state holds the stencils */
    struct map stencils; /* from the hash of one's text to its id */
    struct buffer stencil;
    struct buffer record;
};

/* Every key will start with `root_key`. */
void json_args_init(struct json_args *packer, struct trace *trace, const char *root_key);
void json_args_free(struct json_args *packer);

/* What to give args_add_deferred for an object that json_skip_marking took. It lasts until the
 * next call, and is empty if the object holds no value. */
struct bytes json_args_pack(struct json_args *packer, struct bytes object,
                            const struct json_marks *digits);

/* Visits any JSON value as args under `key`, whose flat form is `flat_key` if that is present. */
void json_args_visit(struct bytes key, struct bytes flat_key, struct bytes text,
                     const struct arg_visitor *visitor);

#endif
