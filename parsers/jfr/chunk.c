#include "parsers/jfr/chunk.h"

#include "base/units.h"
#include "base/utf8.h"
#include "parsers/input/little_endian.h"

enum {
    EVENT_METADATA,
    EVENT_CONSTANTS
};

enum {
    STRING_NULL,
    STRING_EMPTY,
    STRING_CONSTANT,
    STRING_UTF8,
    STRING_UTF16, /* a varint for each unit */
    STRING_LATIN1
};

/* Seven bits in each byte, but all eight in the ninth. */
uint64_t jfr_take_varint(struct bytes *rest) {
    enum {
        LAST = 8
    };
    uint64_t number = 0;
    for (size_t i = 0; i < rest->size; i++) {
        uint64_t byte = (uint8_t)rest->data[i];
        number |= (i == LAST ? byte : byte & 0x7f) << 7 * i;
        if (i == LAST || byte < 0x80) {
            *rest = bytes_after(*rest, i + 1);
            return number;
        }
    }
    *rest = NO_BYTES;
    return 0;
}

static bool spend(struct jfr_chunk *chunk, size_t steps) {
    chunk->steps_left -= (int64_t)steps;
    return chunk->steps_left >= 0 && importer_running(chunk->importer);
}

static void append_character(struct buffer *text, uint32_t code) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    if (code >> 11 == 0xd800 >> 11) {
        buffer_append_text(text, UTF8_REPLACEMENT);
        return;
    }
    unsigned more = (unsigned)((code >= 0x80) + (code >= 0x800) + (code >= 0x10000));
    buffer_append_char(text, (char)(leads[more] | code >> 6 * more));
    while (more--)
        buffer_append_char(text, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

static struct bytes take_characters(struct jfr_chunk *chunk, struct bytes *rest, bool is_latin1) {
    chunk->scratch.size = 0;
    for (uint64_t left = jfr_take_varint(rest); left && rest->data; left--) {
        uint32_t code = (uint16_t)(is_latin1 ? le_take_number(rest, 1) : jfr_take_varint(rest));
        if (code >> 10 == 0xd800 >> 10 && left > 1) {
            struct bytes after = *rest;
            uint64_t low = jfr_take_varint(&after);
            if (low >> 10 == 0xdc00 >> 10) {
                code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
                *rest = after;
                left--;
            }
        }
        append_character(&chunk->scratch, code);
    }
    return buffer_bytes(&chunk->scratch);
}

/* A string that is a constant gives absent. */
struct bytes jfr_take_string(struct jfr_chunk *chunk, struct bytes *rest) {
    uint64_t encoding = le_take_number(rest, 1);
    struct bytes text = NO_BYTES;
    if (encoding == STRING_EMPTY)
        text = BYTES("");
    else if (encoding == STRING_CONSTANT)
        jfr_take_varint(rest);
    else if (encoding == STRING_UTF8)
        text = le_take(rest, jfr_take_varint(rest));
    else if (encoding == STRING_UTF16 || encoding == STRING_LATIN1)
        text = take_characters(chunk, rest, encoding == STRING_LATIN1);
    else if (encoding != STRING_NULL)
        *rest = NO_BYTES;
    if (!spend(chunk, text.size))
        *rest = NO_BYTES;
    return rest->data ? text : NO_BYTES;
}

static const struct jfr_type *type_with_id(const struct jfr_chunk *chunk, uint64_t id) {
    int64_t place = map_get(&chunk->type_places, id, -1);
    return place < 0 ? NULL : &chunk->types.items[place];
}

/* Recursive: JFR_MAX_DEPTH bounds it. */
static void skip_value(struct jfr_chunk *chunk, const struct jfr_type *type, struct bytes *rest,
                       unsigned depth);

static void skip_item(struct jfr_chunk *chunk, const struct jfr_field *field, struct bytes *rest,
                      unsigned depth) {
    if (!spend(chunk, 1))
        *rest = NO_BYTES;
    else if (field->is_constant)
        jfr_take_varint(rest);
    else
        skip_value(chunk, type_with_id(chunk, field->type_id), rest, depth + 1);
}

static void skip_field(struct jfr_chunk *chunk, const struct jfr_field *field, struct bytes *rest,
                       unsigned depth) {
    for (uint64_t left = field->is_array ? jfr_take_varint(rest) : 1; left && rest->data; left--)
        skip_item(chunk, field, rest, depth);
}

static void skip_value(struct jfr_chunk *chunk, const struct jfr_type *type, struct bytes *rest,
                       unsigned depth) {
    static const size_t sizes[] = {[JFR_BYTE] = 1, [JFR_FLOAT] = 4, [JFR_DOUBLE] = 8};
    if (!type || depth > JFR_MAX_DEPTH)
        *rest = NO_BYTES;
    else if (type->encoding == JFR_VARINT)
        jfr_take_varint(rest);
    else if (type->encoding == JFR_STRING)
        jfr_take_string(chunk, rest);
    else if (type->encoding != JFR_FIELDS)
        le_take(rest, sizes[type->encoding]);
    else
        for (size_t i = 0; i < type->field_count && rest->data; i++)
            skip_field(chunk, &chunk->fields.items[type->first_field + i], rest, depth);
}

static struct jfr_value constant_at(const struct jfr_chunk *chunk, uint64_t type_id,
                                    struct bytes rest) {
    uint64_t key = jfr_take_varint(&rest);
    int64_t offset = rest.data ? key_map_get(&chunk->constants, KEY(type_id, key), -1) : -1;
    return offset < 0 ? (struct jfr_value){0}
                      : (struct jfr_value){type_with_id(chunk, type_id),
                                           bytes_after(chunk->events, (size_t)offset)};
}

static struct jfr_value item_at(const struct jfr_chunk *chunk, const struct jfr_field *field,
                                struct bytes rest) {
    return field->is_constant ? constant_at(chunk, field->type_id, rest)
                              : (struct jfr_value){type_with_id(chunk, field->type_id), rest};
}

/* Moves the value's `rest` on to that field. */
static const struct jfr_field *seek_field(struct jfr_chunk *chunk, struct jfr_value *value,
                                          const char *name) {
    struct bytes wanted = bytes_of(name);
    for (size_t i = 0; value->type && i < value->type->field_count && value->rest.data; i++) {
        const struct jfr_field *field = &chunk->fields.items[value->type->first_field + i];
        if (!spend(chunk, 1))
            break;
        if (bytes_equal(field->name, wanted))
            return field;
        skip_field(chunk, field, &value->rest, 0);
    }
    return NULL;
}

struct jfr_value jfr_get(struct jfr_chunk *chunk, struct jfr_value value, const char *name) {
    const struct jfr_field *field = seek_field(chunk, &value, name);
    return field && !field->is_array ? item_at(chunk, field, value.rest) : (struct jfr_value){0};
}

struct jfr_value jfr_take_field(struct jfr_chunk *chunk, struct jfr_value *value, size_t position) {
    const struct jfr_field *field = &chunk->fields.items[value->type->first_field + position];
    struct jfr_value taken = item_at(chunk, field, value->rest);
    skip_field(chunk, field, &value->rest, 0);
    return value->rest.data && !field->is_array ? taken : (struct jfr_value){0};
}

int64_t jfr_int(struct jfr_value value, bool is_unsigned) {
    if (!value.type || (value.type->encoding != JFR_VARINT && value.type->encoding != JFR_BYTE))
        return NULL_INT;
    uint64_t bits = value.type->encoding == JFR_BYTE ? le_take_number(&value.rest, 1)
                                                     : jfr_take_varint(&value.rest);
    if (!value.rest.data)
        return NULL_INT;
    struct bytes type = value.type->name;
    unsigned width = bytes_is(type, "int")     ? 32
                     : bytes_is(type, "short") ? 16
                     : bytes_is(type, "byte")  ? 8
                                               : 64;
    bits <<= 64 - width;
    return is_unsigned ? (int64_t)(bits >> (64 - width)) : (int64_t)bits >> (64 - width);
}

struct bytes jfr_text(struct jfr_chunk *chunk, struct jfr_value value) {
    if (value.type && value.type->encoding == JFR_FIELDS)
        value = jfr_get(chunk, value, "string");
    if (!value.type || value.type->encoding != JFR_STRING)
        return NO_BYTES;
    if (value.rest.size && value.rest.data[0] == STRING_CONSTANT)
        value = constant_at(chunk, value.type->id, bytes_after(value.rest, 1));
    return jfr_take_string(chunk, &value.rest);
}

struct jfr_array jfr_get_array(struct jfr_chunk *chunk, struct jfr_value value, const char *name) {
    const struct jfr_field *field = seek_field(chunk, &value, name);
    uint64_t count = field && field->is_array ? jfr_take_varint(&value.rest) : 0;
    return (struct jfr_array){field, min_size(count, value.rest.size), value.rest};
}

bool jfr_next_item(struct jfr_chunk *chunk, struct jfr_array *array, struct jfr_value *item) {
    if (!array->left)
        return false;
    array->left--;
    *item = item_at(chunk, array->field, array->rest);
    skip_item(chunk, array->field, &array->rest, 0);
    return array->rest.data;
}

/* An event starts with its whole size, and then the id of its type. */
static bool take_event(struct jfr_chunk *chunk, struct bytes *rest, uint64_t *type_id,
                       struct bytes *body) {
    struct bytes after = *rest;
    uint64_t size = jfr_take_varint(&after);
    *type_id = jfr_take_varint(&after);
    size_t header_size = rest->size - after.size;
    if (!after.data || size < header_size || size > rest->size || !spend(chunk, 1))
        return false;
    *body = bytes_after(le_take(rest, size), header_size);
    return true;
}

bool jfr_next_event(struct jfr_chunk *chunk, struct bytes *rest, struct jfr_value *event) {
    for (uint64_t type_id; take_event(chunk, rest, &type_id, &event->rest);) {
        event->type = type_with_id(chunk, type_id);
        if (type_id > EVENT_CONSTANTS)
            return true;
    }
    return false;
}

static void index_constants(struct jfr_chunk *chunk, struct bytes rest) {
    jfr_take_varint(&rest); /* the time */
    jfr_take_varint(&rest); /* the duration */
    jfr_take_varint(&rest); /* the way back to the last such event */
    le_take(&rest, 1);      /* why it was written */
    for (uint64_t pools = jfr_take_varint(&rest); pools && rest.data; pools--) {
        uint64_t type_id = jfr_take_varint(&rest);
        const struct jfr_type *type = type_with_id(chunk, type_id);
        for (uint64_t left = jfr_take_varint(&rest); left && rest.data; left--) {
            uint64_t key = jfr_take_varint(&rest);
            const char *start = rest.data;
            skip_value(chunk, type, &rest, 0);
            if (rest.data)
                key_map_put(&chunk->constants, KEY(type_id, key), start - chunk->events.data);
        }
    }
    chunk->is_damaged |= !rest.data;
}

/* The header says where both are, but a chunk that is cut has to be searched anyway. Each metadata
 * event repeats the one before, and adds to it. */
bool jfr_chunk_index(struct jfr_chunk *chunk) {
    struct bytes metadata = NO_BYTES;
    struct bytes body;
    uint64_t type_id;
    for (struct bytes rest = chunk->events; take_event(chunk, &rest, &type_id, &body);)
        if (type_id == EVENT_METADATA)
            metadata = body;
    if (!jfr_read_metadata(chunk, metadata))
        return false;
    for (struct bytes rest = chunk->events; take_event(chunk, &rest, &type_id, &body);)
        if (type_id == EVENT_CONSTANTS)
            index_constants(chunk, body);
    return true;
}

int64_t jfr_dur(const struct jfr_chunk *chunk, int64_t ticks) {
    double tick_ns = (double)NS_PER_SECOND / (double)chunk->clock.ticks_per_second;
    return saturating_from_real((double)ticks * tick_ns);
}

int64_t jfr_ts(const struct jfr_chunk *chunk, int64_t ticks) {
    return saturating_add(chunk->clock.start_ns,
                          jfr_dur(chunk, saturating_sub(ticks, chunk->clock.start_ticks)));
}

void jfr_chunk_free(struct jfr_chunk *chunk) {
    arena_free(&chunk->names);
    VEC_FREE(&chunk->types);
    VEC_FREE(&chunk->fields);
    map_free(&chunk->type_places);
    key_map_free(&chunk->constants);
    buffer_free(&chunk->scratch);
}
