/* A chunk's metadata event: a list of strings, and then a tree like XML's that is made of positions
 * in that list. Its `class` elements are the types, and hold `field` elements, whose
 * `annotation` elements give their units. */
#include "base/units.h"
#include "parsers/jfr/chunk.h"

enum {
    LONGEST_NUMBER = 20
};

/* Its type may be listed later. */
struct annotation {
    size_t field;
    uint64_t type_id;
    struct bytes value;
};

struct metadata {
    struct jfr_chunk *chunk;
    struct bytes rest;
    VEC(struct bytes) strings;
    VEC(struct annotation) annotations;
};

static struct bytes take_name(struct metadata *metadata) {
    uint64_t position = jfr_take_varint(&metadata->rest);
    if (position >= metadata->strings.count)
        return metadata->rest = NO_BYTES;
    return metadata->strings.items[position];
}

static uint64_t number_of(struct bytes text) {
    int64_t number;
    return text.size <= LONGEST_NUMBER && bytes_to_int(text, &number) ? (uint64_t)number : 0;
}

static enum jfr_encoding encoding_of(struct bytes name) {
    static const struct {
        const char *name;
        enum jfr_encoding encoding;
    } primitives[] = {
        {"long", JFR_VARINT}, {"int", JFR_VARINT},    {"short", JFR_VARINT},
        {"char", JFR_VARINT}, {"byte", JFR_BYTE},     {"boolean", JFR_BYTE},
        {"float", JFR_FLOAT}, {"double", JFR_DOUBLE}, {"java.lang.String", JFR_STRING},
    };
    for (size_t i = 0; i < ARRAY_COUNT(primitives); i++)
        if (bytes_is(name, primitives[i].name))
            return primitives[i].encoding;
    return JFR_FIELDS;
}

/* Recursive: JFR_MAX_DEPTH bounds it. */
static void read_element(struct metadata *metadata, unsigned depth, bool is_in_field) {
    struct jfr_chunk *chunk = metadata->chunk;
    struct bytes *rest = &metadata->rest;
    struct bytes tag = take_name(metadata);
    struct jfr_field field = {0};
    struct bytes annotation_value = NO_BYTES;
    uint64_t id = 0;
    for (uint64_t left = jfr_take_varint(rest); left && rest->data; left--) {
        struct bytes key = take_name(metadata);
        struct bytes value = take_name(metadata);
        if (bytes_is(key, "name"))
            field.name = bytes_first(value, JFR_LONGEST_NAME);
        else if (bytes_is(key, "value"))
            annotation_value = value;
        else if (bytes_is(key, "id"))
            id = number_of(value);
        else if (bytes_is(key, "class"))
            field.type_id = number_of(value);
        else if (bytes_is(key, "constantPool"))
            field.is_constant = bytes_is(value, "true");
        else if (bytes_is(key, "dimension"))
            field.is_array = number_of(value) > 0;
    }
    bool is_field = false;
    if (bytes_is(tag, "class")) {
        struct jfr_type type = {id, field.name, encoding_of(field.name), chunk->fields.count};
        if (VEC_PUSH(&chunk->types, type))
            map_put(&chunk->type_places, id, (int64_t)chunk->types.count - 1);
    } else if (bytes_is(tag, "field") && chunk->types.count && VEC_PUSH(&chunk->fields, field)) {
        VEC_LAST(&chunk->types)->field_count++;
        is_field = true;
    } else if (bytes_is(tag, "annotation") && is_in_field) {
        VEC_PUSH(&metadata->annotations,
                 (struct annotation){chunk->fields.count - 1, field.type_id, annotation_value});
    }
    if (depth == JFR_MAX_DEPTH || !importer_running(chunk->importer))
        *rest = NO_BYTES;
    for (uint64_t left = jfr_take_varint(rest); left && rest->data; left--)
        read_element(metadata, depth + 1, is_field);
}

static int64_t unit_ns_of(struct bytes unit) {
    return bytes_is(unit, "TICKS")                   ? 0
           : bytes_is(unit, "SECONDS")               ? NS_PER_SECOND
           : bytes_starts_with(unit, "MILLISECONDS") ? NS_PER_MS
           : bytes_is(unit, "MICROSECONDS")          ? NS_PER_US
                                                     : 1;
}

static void apply_annotation(struct jfr_chunk *chunk, const struct annotation *annotation) {
    int64_t place = map_get(&chunk->type_places, annotation->type_id, -1);
    struct bytes name = place < 0 ? NO_BYTES : chunk->types.items[place].name;
    struct jfr_field *field = &chunk->fields.items[annotation->field];
    field->is_unsigned |= bytes_is(name, "jdk.jfr.Unsigned");
    if (bytes_is(name, "jdk.jfr.Timespan")) {
        field->time = JFR_TIMESPAN;
        field->unit_ns = unit_ns_of(annotation->value);
    } else if (bytes_is(name, "jdk.jfr.Timestamp")) {
        field->time = JFR_TIMESTAMP;
        field->unit_ns = annotation->value.size ? unit_ns_of(annotation->value) : NS_PER_MS;
    }
}

bool jfr_read_metadata(struct jfr_chunk *chunk, struct bytes event) {
    struct metadata metadata = {chunk, event};
    struct bytes *rest = &metadata.rest;
    jfr_take_varint(rest); /* the time */
    jfr_take_varint(rest); /* the duration */
    jfr_take_varint(rest); /* the metadata's serial number */
    for (uint64_t left = jfr_take_varint(rest); left && rest->data; left--)
        VEC_PUSH(&metadata.strings, arena_copy(&chunk->names, jfr_take_string(chunk, rest)));
    read_element(&metadata, 0, false);
    VEC_FOR_EACH (&metadata.annotations, annotation)
        apply_annotation(chunk, annotation);
    VEC_FREE(&metadata.annotations);
    VEC_FREE(&metadata.strings);
    return rest->data;
}
