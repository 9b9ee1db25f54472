/* A bounds-checked reader of the protobuf wire format. It copies and allocates nothing.
 *
 *     WIRE_FOR_EACH (field, message)
 *         if (field.number == EVENT_NAME) use(field.bytes);
 *
 * Reading a field as the wrong type is harmless: a number has absent `bytes`, and a string or
 * message has a `value` of 0. A malformed message ends at the fault.
 */
#ifndef PARSERS_INPUT_WIRE_H
#define PARSERS_INPUT_WIRE_H

#include "base/bytes.h"
#include "base/units.h"
#include "base/varint.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5
};

#define WIRE_TAG(number, type) ((number) << 3 | (type))

struct wire_field {
    uint32_t number; /* 0 for a field that is absent */
    enum wire_type type;
    uint64_t value;
    struct bytes bytes;
};

/* Takes the next field off the front of `rest`. At a fault it is false and `rest` is not empty. */
static ALWAYS_INLINE bool wire_next(struct bytes *rest, struct wire_field *field) {
    if (!rest->size)
        return false;
    const char *end = rest->data + rest->size;
    uint64_t tag;
    uint64_t value = 0;
    struct bytes bytes = NO_BYTES;
    const char *at = varint_read(rest->data, end, &tag);
    if (UNLIKELY(!at || tag < 8 || tag > UINT32_MAX))
        return false;
    enum wire_type type = (enum wire_type)(tag & 7);
    if (type == WIRE_VARINT) {
        at = varint_read(at, end, &value);
        if (UNLIKELY(!at))
            return false;
    } else if (type == WIRE_BYTES) {
        uint64_t size;
        at = varint_read(at, end, &size);
        if (UNLIKELY(!at || size > (size_t)(end - at)))
            return false;
        bytes = (struct bytes){at, size};
        at += size;
    } else if (type == WIRE_FIXED64 && end - at >= 8) {
        memcpy(&value, at, 8); /* little-endian, as are all supported hosts */
        at += 8;
    } else if (type == WIRE_FIXED32 && end - at >= 4) {
        memcpy(&value, at, 4);
        at += 4;
    } else {
        return false;
    }
    *field = (struct wire_field){(uint32_t)(tag >> 3), type, value, bytes};
    *rest = (struct bytes){at, (size_t)(end - at)};
    return true;
}

/* The quick way to a varint field that is next in `rest`, if its tag is a single byte. */
static ALWAYS_INLINE bool wire_take_varint(struct bytes *rest, uint32_t number, uint64_t *value) {
    if (number >= 16 || !rest->size || (uint8_t)*rest->data != WIRE_TAG(number, WIRE_VARINT))
        return false;
    const char *end = rest->data + rest->size;
    const char *after = varint_read(rest->data + 1, end, value);
    if (after)
        *rest = (struct bytes){after, (size_t)(end - after)};
    return after;
}

/* The same for a string or a message. */
static ALWAYS_INLINE bool wire_take_bytes(struct bytes *rest, uint32_t number,
                                          struct bytes *bytes) {
    if (number >= 16 || !rest->size || (uint8_t)*rest->data != WIRE_TAG(number, WIRE_BYTES))
        return false;
    const char *end = rest->data + rest->size;
    uint64_t size;
    const char *at = varint_read(rest->data + 1, end, &size);
    if (UNLIKELY(!at || size > (size_t)(end - at)))
        return false;
    *bytes = (struct bytes){at, size};
    *rest = (struct bytes){at + size, (size_t)(end - at) - size};
    return true;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `field` is declared here. */
#define WIRE_FOR_EACH(field, message)                                                        \
    for (struct bytes field##_rest = (message), *field##_once = &field##_rest; field##_once; \
         field##_once = NULL)                                                                \
        for (struct wire_field field; wire_next(&field##_rest, &field);)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Puts each field numbered below `count` at fields[number], and zeroes the rest. Of a repeated
 * field the last stays. False if the message is malformed. */
static inline bool wire_index(struct bytes message, struct wire_field *fields, size_t count) {
    memset(fields, 0, count * sizeof *fields);
    for (struct wire_field field; wire_next(&message, &field);)
        if (field.number < count)
            fields[field.number] = field;
    return !message.size;
}

/* A lighter wire_index for a message of numbers: it keeps values alone, and `count` is at most 32.
 * Returns a bit for each field that is present. */
static ALWAYS_INLINE uint32_t wire_index_values(struct bytes message, uint64_t *values,
                                                size_t count) {
    uint32_t present = 0;
    memset(values, 0, count * sizeof *values);
    while (message.size) {
        struct wire_field field = {(uint8_t)*message.data >> 3};
        if (!(field.number && wire_take_varint(&message, field.number, &field.value)) &&
            !wire_next(&message, &field))
            break;
        if (field.number < count) {
            values[field.number] = field.value;
            present |= 1U << field.number;
        }
    }
    return present;
}

/* The last field with that number; zeroed if there is none. */
static inline struct wire_field wire_find(struct bytes message, uint32_t number) {
    struct wire_field found = {0};
    for (struct wire_field field; wire_next(&message, &field);)
        if (field.number == number)
            found = field;
    return found;
}

static inline int64_t wire_int64(struct wire_field field) {
    return (int64_t)field.value;
}
static inline int32_t wire_int32(struct wire_field field) {
    return (int32_t)(uint32_t)field.value;
}
static inline uint32_t wire_uint32(struct wire_field field) {
    return (uint32_t)field.value;
}
static inline int64_t wire_sint64(struct wire_field field) {
    return zigzag_decode(field.value);
}

/* NULL_INT if the field is absent. */
static inline int64_t wire_optional(struct wire_field field) {
    return field.number ? (int64_t)field.value : NULL_INT;
}

static inline int64_t wire_us_as_ns(struct wire_field field) {
    return saturating_mul(wire_int64(field), NS_PER_US);
}

/* Empty, not absent, if the field is. */
static inline struct bytes wire_text(struct wire_field field) {
    return field.bytes.data ? field.bytes : BYTES("");
}

/* A float or a double. */
static inline double wire_real(struct wire_field field) {
    union {
        uint32_t bits;
        float real;
    } narrow = {.bits = (uint32_t)field.value};
    union {
        uint64_t bits;
        double real;
    } wide = {.bits = field.value};
    return field.type == WIRE_FIXED32 ? narrow.real : wide.real;
}

/* Takes the next number off the front of a packed field's bytes. */
static ALWAYS_INLINE bool wire_next_packed(struct bytes *rest, uint64_t *value) {
    const char *after = rest->size ? varint_read(rest->data, rest->data + rest->size, value) : NULL;
    if (after)
        *rest = bytes_after(*rest, (size_t)(after - rest->data));
    return after;
}

/* The same for a field whose numbers have that wire type. */
static inline bool wire_next_packed_as(struct bytes *rest, enum wire_type type, uint64_t *value) {
    size_t size = type == WIRE_FIXED64 ? 8 : 4;
    if (type == WIRE_VARINT)
        return wire_next_packed(rest, value);
    if (rest->size < size)
        return false;
    *value = 0;
    memcpy(value, rest->data, size);
    *rest = bytes_after(*rest, size);
    return true;
}

/* The values of a repeated field of numbers, packed or not:
 *     for (struct wire_numbers ids = {message, FRAME_IDS}; wire_next_number(&ids, &id);) */
struct wire_numbers {
    struct bytes message;
    uint32_t number;
    struct bytes packed;
    enum wire_type type; /* of packed numbers */
};

static ALWAYS_INLINE bool wire_next_number(struct wire_numbers *numbers, uint64_t *value) {
    while (!wire_next_packed_as(&numbers->packed, numbers->type, value)) {
        struct wire_field field;
        do {
            if (!wire_next(&numbers->message, &field))
                return false;
        } while (field.number != numbers->number);
        numbers->packed = field.bytes;
        if (field.type != WIRE_BYTES) {
            *value = field.value;
            break;
        }
    }
    return true;
}

/* All the values of such a field at once, which is faster. There is at most one for each byte of
 * the message. Returns their number. */
static inline size_t wire_read_numbers(struct bytes message, uint32_t number, uint64_t *values) {
    uint64_t *next = values;
    for (struct wire_field field; message.size;) {
        while (wire_take_varint(&message, number, next))
            next++;
        if (!wire_next(&message, &field))
            break;
        if (field.number != number)
            continue;
        if (field.type != WIRE_BYTES)
            *next++ = field.value;
        for (uint64_t value; wire_next_packed(&field.bytes, &value);)
            *next++ = value;
    }
    return (size_t)(next - values);
}

#endif
