#include "parsers/pstats/marshal.h"

#include "parsers/input/little_endian.h"

enum {
    FLAG_SHARED = 0x80, /* in an object's first byte, beside the letter for its type */
    MAX_DEPTH = 8,
    DIGIT_BITS = 15, /* of a long integer */
    MAX_DIGITS = 4,
};

static struct marshal_object fail(struct marshal *marshal) {
    marshal->is_corrupt |= marshal->rest.data != NULL;
    marshal->rest = NO_BYTES;
    return (struct marshal_object){0};
}

static struct marshal_object integer_of(int64_t integer) {
    return (struct marshal_object){MARSHAL_INT, .integer = integer};
}

static struct marshal_object take_long(struct marshal *marshal) {
    int64_t digits = (int32_t)le_take_u32(&marshal->rest);
    if (digits > MAX_DIGITS || digits < -MAX_DIGITS)
        return fail(marshal);
    int64_t size = 0;
    for (int64_t i = 0; i < max_int(digits, -digits); i++)
        size += (int64_t)le_take_u16(&marshal->rest) << DIGIT_BITS * i;
    return integer_of(digits < 0 ? -size : size);
}

static struct marshal_object take_text(struct marshal *marshal, size_t length_size) {
    struct bytes text = le_take(&marshal->rest, le_take_number(&marshal->rest, length_size));
    return (struct marshal_object){MARSHAL_TEXT,
                                   .text = trace_intern(marshal->importer->trace, text)};
}

/* Recursive: MAX_DEPTH bounds it. */
static struct marshal_object take(struct marshal *marshal, unsigned depth);

static struct marshal_object take_items(struct marshal *marshal, enum marshal_kind kind,
                                        uint32_t most, unsigned depth) {
    size_t start = marshal->pending.count;
    struct marshal_object container = {kind};
    for (; container.count < most; container.count++) {
        struct marshal_object item = take(marshal, depth + 1);
        if (item.kind == MARSHAL_END && kind == MARSHAL_DICT)
            break;
        if (item.kind == MARSHAL_END || !VEC_PUSH(&marshal->pending, item))
            return fail(marshal);
    }
    container.first_item = marshal->items.count;
    for (size_t i = 0; i < container.count; i++)
        if (!VEC_PUSH(&marshal->items, marshal->pending.items[start + i]))
            return fail(marshal);
    marshal->pending.count = start;
    return container;
}

/* What holds a dict is not given twice. No profile shares one, and a short file that did could
 * stand for any number of rows. */
static struct marshal_object take_shared(struct marshal *marshal) {
    uint32_t position = le_take_u32(&marshal->rest);
    if (position >= marshal->shared.count)
        return fail(marshal);
    struct marshal_object object = marshal->shared.items[position];
    return object.kind == MARSHAL_END ? fail(marshal) : object;
}

static struct marshal_object take_body(struct marshal *marshal, char type, unsigned depth) {
    struct bytes *rest = &marshal->rest;
    struct marshal_object object = {0};
    switch (type) {
    case '0':
        return object;
    case 'N':
        return (struct marshal_object){MARSHAL_NONE};
    case 'T':
    case 'F':
        return integer_of(type == 'T');
    case 'i':
        return integer_of((int32_t)le_take_u32(rest));
    case 'I':
        return integer_of((int64_t)le_take_u64(rest));
    case 'l':
        return take_long(marshal);
    case 'g':
        return (struct marshal_object){MARSHAL_REAL, .integer = (int64_t)le_take_u64(rest)};
    case 'z':
    case 'Z':
        return take_text(marshal, 1);
    case 'a':
    case 'A':
    case 's':
    case 'u':
        return take_text(marshal, sizeof(uint32_t));
    case 't':
        object = take_text(marshal, sizeof(uint32_t));
        return VEC_PUSH(&marshal->interned, object.text) ? object : fail(marshal);
    case 'R': {
        uint32_t position = le_take_u32(rest);
        return position < marshal->interned.count
                   ? (struct marshal_object){MARSHAL_TEXT,
                                             .text = marshal->interned.items[position]}
                   : fail(marshal);
    }
    case 'r':
        return take_shared(marshal);
    case ')':
        return take_items(marshal, MARSHAL_TUPLE, (uint32_t)le_take_number(rest, 1), depth);
    case '(':
    case '[':
        return take_items(marshal, MARSHAL_TUPLE, le_take_u32(rest), depth);
    case '{':
        return take_items(marshal, MARSHAL_DICT, UINT32_MAX, depth);
    default:
        return fail(marshal);
    }
}

static struct marshal_object take(struct marshal *marshal, unsigned depth) {
    uint64_t first = le_take_number(&marshal->rest, 1);
    size_t position = marshal->shared.count;
    if (depth > MAX_DEPTH || !importer_running(marshal->importer) ||
        (first & FLAG_SHARED && !VEC_EXTEND(&marshal->shared, position + 1)))
        return fail(marshal);
    size_t dict_items = marshal->dict_items;
    struct marshal_object object = take_body(marshal, (char)(first % FLAG_SHARED), depth);
    if (!marshal->rest.data)
        return fail(marshal);
    if (object.kind == MARSHAL_DICT)
        marshal->dict_items += object.count;
    if (first & FLAG_SHARED && marshal->dict_items == dict_items)
        marshal->shared.items[position] = object;
    return object;
}

struct marshal_object marshal_take(struct marshal *marshal) {
    return take(marshal, 0);
}

bool marshal_enter_dict(struct marshal *marshal) {
    uint64_t first = le_take_number(&marshal->rest, 1);
    return first % FLAG_SHARED == '{' &&
           (!(first & FLAG_SHARED) || VEC_EXTEND(&marshal->shared, marshal->shared.count + 1));
}

void marshal_free(struct marshal *marshal) {
    VEC_FREE(&marshal->items);
    VEC_FREE(&marshal->pending);
    VEC_FREE(&marshal->shared);
    VEC_FREE(&marshal->interned);
}
