/* One arg as it is read back, and how a set's args are handed to a reader. */
#ifndef STORE_ARG_H
#define STORE_ARG_H

#include "store/string_pool.h"
#include "store/value.h"

/* In the `args` table: 'int', 'uint', 'string', 'real', 'pointer', 'bool', 'json' and 'null'.
 * Snapshots hold these numbers. */
enum arg_type {
    ARG_INT,
    ARG_UINT,
    ARG_STRING,
    ARG_REAL,
    ARG_POINTER,
    ARG_BOOL,
    ARG_JSON,
    ARG_NULL
};

/* Its text lasts only for the call that it is passed to. */
struct arg {
    struct bytes key;
    struct bytes flat_key; /* absent if the same as `key` */
    enum arg_type type;
    struct value value; /* VALUE_INT for the integer-like types */
    /* The same texts in the trace's pool, to save interning them; NULL_STRING where not known. */
    string_id key_id, flat_key_id, text_id;
};

struct arg_visitor {
    void (*visit)(void *context, const struct arg *arg);
    void *context;
    /* If present, the visitor wants only the last value of this key. A decoder may skip the rest.
     */
    struct bytes only_key;
};

#endif
