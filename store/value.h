/* One SQL value, without SQLite. Text and blobs are borrowed. A zeroed value is NULL. */
#ifndef STORE_VALUE_H
#define STORE_VALUE_H

#include "base/bytes.h"

enum value_type {
    VALUE_NULL,
    VALUE_INT,
    VALUE_REAL,
    VALUE_TEXT,
    VALUE_BLOB
};

struct value {
    enum value_type type;
    union {
        int64_t integer;
        double real;
        struct bytes bytes;
    };
};

#define NULL_VALUE ((struct value){.type = VALUE_NULL})

static inline struct value value_int(int64_t integer) {
    return (struct value){.type = VALUE_INT, .integer = integer};
}

/* NaN is NULL, as in SQLite. */
static inline struct value value_real(double real) {
    return __builtin_isnan(real) ? NULL_VALUE : (struct value){.type = VALUE_REAL, .real = real};
}

/* Absent text is NULL. */
static inline struct value value_text(struct bytes text) {
    return text.data ? (struct value){.type = VALUE_TEXT, .bytes = text} : NULL_VALUE;
}

static inline struct value value_blob(struct bytes blob) {
    return (struct value){.type = VALUE_BLOB, .bytes = blob};
}

static inline bool value_is_number(struct value value) {
    return value.type == VALUE_INT || value.type == VALUE_REAL;
}

/* SQLite's order: NULL, then numbers compared exactly, then text, then blobs. */
int value_compare(struct value a, struct value b);

#endif
