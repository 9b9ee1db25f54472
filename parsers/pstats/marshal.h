/* Reads as much of Python's marshal format as profiles use: numbers, text, tuples and dicts. */
#ifndef PARSERS_PSTATS_MARSHAL_H
#define PARSERS_PSTATS_MARSHAL_H

#include "parsers/load/importer.h"

enum marshal_kind {
    MARSHAL_END, /* of a dict; or, after a fault, of everything */
    MARSHAL_NONE,
    MARSHAL_INT,
    MARSHAL_REAL,
    MARSHAL_TEXT,
    MARSHAL_TUPLE,
    MARSHAL_DICT, /* its items are a key, a value, a key and so on */
};

struct marshal_object {
    enum marshal_kind kind;
    uint32_t count; /* of items */
    union {
        int64_t integer;
        double real;
        string_id text;
        size_t first_item;
    };
};

/* Zeroed but for its first two members, it is ready. */
struct marshal {
    struct importer *importer;
    struct bytes rest; /* absent after a fault */
    bool is_corrupt;   /* the fault was not that the bytes ran out */
    size_t dict_items; /* how many have been read */
    VEC(struct marshal_object) items, pending;
    VEC(struct marshal_object) shared; /* what later objects may refer to */
    VEC(string_id) interned;           /* the same in Python 2 */
};

/* Takes the start of a dict, whose keys and values can then be taken in turn. */
bool marshal_enter_dict(struct marshal *marshal);

struct marshal_object marshal_take(struct marshal *marshal);

/* MARSHAL_END if there is no such item. */
static inline struct marshal_object marshal_item(const struct marshal *marshal,
                                                 struct marshal_object container, size_t position) {
    return position < container.count ? marshal->items.items[container.first_item + position]
                                      : (struct marshal_object){0};
}

void marshal_free(struct marshal *marshal);

#endif
