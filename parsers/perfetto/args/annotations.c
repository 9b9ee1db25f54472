/* Debug annotations: the named values, dictionaries and arrays that need no declared type. */
#include "parsers/perfetto/args/arg_writer.h"
#include "parsers/perfetto/packets/sequence.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/track_event/event.pb.h"

/* An array gives no index to an item that comes to nothing. */
enum outcome {
    FAULTY,
    EMPTY,
    WRITTEN
};

struct annotation {
    struct bytes whole;
    struct wire_field name, value;
};

typedef enum outcome (*item_writer)(struct arg_writer *writer, struct arg_key key,
                                    struct bytes item);

static ALWAYS_INLINE struct annotation open_annotation(struct bytes whole) {
    /* Of several kinds of value, the highest counts. */
    static const uint8_t ranks[] = {
        [DEBUG_ANNOTATION_NESTED_VALUE] = 1,      [DEBUG_ANNOTATION_PROTO_VALUE] = 2,
        [DEBUG_ANNOTATION_LEGACY_JSON_VALUE] = 3, [DEBUG_ANNOTATION_POINTER_VALUE] = 4,
        [DEBUG_ANNOTATION_STRING_VALUE_IID] = 5,  [DEBUG_ANNOTATION_STRING_VALUE] = 6,
        [DEBUG_ANNOTATION_DOUBLE_VALUE] = 7,      [DEBUG_ANNOTATION_INT_VALUE] = 8,
        [DEBUG_ANNOTATION_UINT_VALUE] = 9,        [DEBUG_ANNOTATION_BOOL_VALUE] = 10,
        [DEBUG_ANNOTATION_ARRAY_VALUES] = 11,     [DEBUG_ANNOTATION_DICT_ENTRIES] = 12};
    struct annotation annotation = {whole, {DEBUG_ANNOTATION_NAME_IID}};
    /* The SDK writes an interned name first. */
    wire_take_varint(&whole, DEBUG_ANNOTATION_NAME_IID, &annotation.name.value);
    WIRE_FOR_EACH (field, whole) {
        if ((field.number == DEBUG_ANNOTATION_NAME_IID && field.value) ||
            (field.number == DEBUG_ANNOTATION_NAME && !annotation.name.value))
            annotation.name = field;
        else if (field.number < ARRAY_COUNT(ranks) && ranks[field.number] &&
                 ranks[field.number] >= ranks[annotation.value.number])
            annotation.value = field;
    }
    return annotation;
}

static ALWAYS_INLINE enum outcome add(struct arg_writer *writer, struct arg_key key,
                                      enum arg_type type, uint64_t payload) {
    args_add(&writer->args, key, type, payload);
    return WRITTEN;
}

/* Recursive: MAX_ARG_DEPTH bounds it. */
static enum outcome descend(struct arg_writer *writer, struct arg_key key, struct bytes inner,
                            item_writer write) {
    if (writer->depth >= MAX_ARG_DEPTH)
        return FAULTY;
    writer->depth++;
    enum outcome outcome = write(writer, key, inner);
    writer->depth--;
    return outcome;
}

static enum outcome write_array(struct arg_writer *writer, struct arg_key key, struct bytes message,
                                uint32_t number, item_writer write) {
    uint32_t before = arg_writer_array_size(writer, key);
    uint32_t size = before;
    WIRE_FOR_EACH (item, message) {
        if (item.number != number)
            continue;
        enum outcome outcome =
            descend(writer, arg_writer_item(writer, key, size), item.bytes, write);
        if (outcome == FAULTY)
            return FAULTY;
        size += outcome == WRITTEN;
    }
    arg_writer_set_array_size(writer, key, size);
    return size == before ? EMPTY : WRITTEN;
}

static bool next_with_number(struct bytes *rest, uint32_t number, struct wire_field *field) {
    while (wire_next(rest, field))
        if (field->number == number)
            return true;
    return false;
}

static enum outcome write_nested(struct arg_writer *writer, struct arg_key key,
                                 struct bytes nested);

static enum outcome write_nested_dictionary(struct arg_writer *writer, struct arg_key parent,
                                            struct bytes nested) {
    struct bytes values = nested;
    struct wire_field value;
    for (struct wire_field name; next_with_number(&nested, NESTED_DICT_KEYS, &name);) {
        struct arg_key key =
            arg_writer_member(writer, parent, trace_intern(writer->trace, wire_text(name)));
        if (!next_with_number(&values, NESTED_DICT_VALUES, &value) ||
            descend(writer, key, value.bytes, write_nested) == FAULTY)
            return FAULTY;
    }
    return next_with_number(&values, NESTED_DICT_VALUES, &value) ? FAULTY : WRITTEN;
}

/* The older form of dictionaries and arrays. */
static enum outcome write_nested(struct arg_writer *writer, struct arg_key key,
                                 struct bytes nested) {
    uint64_t shape = wire_find(nested, NESTED_NESTED_TYPE).value;
    if (shape == SHAPE_DICTIONARY)
        return write_nested_dictionary(writer, key, nested);
    if (shape == SHAPE_ARRAY)
        return write_array(writer, key, nested, NESTED_ARRAY_VALUES, write_nested);
    WIRE_FOR_EACH (field, nested) {
        if (field.number == NESTED_BOOL_VALUE)
            return add(writer, key, ARG_BOOL, field.value != 0);
        if (field.number == NESTED_INT_VALUE)
            return add(writer, key, ARG_INT, field.value);
        if (field.number == NESTED_DOUBLE_VALUE)
            return add(writer, key, ARG_REAL, arg_real_payload(wire_real(field)));
        if (field.number == NESTED_STRING_VALUE)
            return add(writer, key, ARG_STRING, trace_intern(writer->trace, wire_text(field)));
    }
    return EMPTY;
}

static enum outcome write_typed_value(struct arg_writer *writer, struct arg_key key,
                                      const struct annotation *annotation) {
    struct bytes type = wire_find(annotation->whole, DEBUG_ANNOTATION_PROTO_TYPE_NAME).bytes;
    if (!type.data)
        type = trace_text(
            writer->trace,
            sequence_string(
                writer->state, INTERNED_DEBUG_ANNOTATION_VALUE_TYPE_NAMES,
                wire_find(annotation->whole, DEBUG_ANNOTATION_PROTO_TYPE_NAME_IID).value));
    return write_named_message(writer, key, type, annotation->value.bytes) ? WRITTEN : FAULTY;
}

static enum outcome write_entry(struct arg_writer *writer, struct arg_key parent,
                                struct bytes entry);
static enum outcome write_item(struct arg_writer *writer, struct arg_key key, struct bytes item);

static enum outcome write_dictionary(struct arg_writer *writer, struct arg_key key,
                                     struct bytes annotation) {
    for (struct wire_field entry;
         next_with_number(&annotation, DEBUG_ANNOTATION_DICT_ENTRIES, &entry);)
        if (descend(writer, key, entry.bytes, write_entry) == FAULTY)
            return FAULTY;
    return WRITTEN;
}

static enum outcome write_value(struct arg_writer *writer, struct arg_key key,
                                const struct annotation *annotation) {
    struct wire_field value = annotation->value;
    string_id text;
    switch (value.number) {
    case DEBUG_ANNOTATION_BOOL_VALUE:
        return add(writer, key, ARG_BOOL, value.value != 0);
    case DEBUG_ANNOTATION_UINT_VALUE:
        return add(writer, key, ARG_UINT, value.value);
    case DEBUG_ANNOTATION_INT_VALUE:
        return add(writer, key, ARG_INT, value.value);
    case DEBUG_ANNOTATION_POINTER_VALUE:
        return add(writer, key, ARG_POINTER, value.value);
    case DEBUG_ANNOTATION_DOUBLE_VALUE:
        return add(writer, key, ARG_REAL, arg_real_payload(wire_real(value)));
    case DEBUG_ANNOTATION_STRING_VALUE:
        return add(writer, key, ARG_STRING, trace_intern(writer->trace, wire_text(value)));
    case DEBUG_ANNOTATION_STRING_VALUE_IID:
        text = sequence_string(writer->state, INTERNED_DEBUG_ANNOTATION_STRING_VALUES, value.value);
        return text ? add(writer, key, ARG_STRING, text) : FAULTY;
    case DEBUG_ANNOTATION_LEGACY_JSON_VALUE:
        arg_writer_json(writer, key, value.bytes);
        return WRITTEN;
    case DEBUG_ANNOTATION_DICT_ENTRIES:
        return write_dictionary(writer, key, annotation->whole);
    case DEBUG_ANNOTATION_ARRAY_VALUES:
        return write_array(writer, key, annotation->whole, DEBUG_ANNOTATION_ARRAY_VALUES,
                           write_item);
    case DEBUG_ANNOTATION_NESTED_VALUE:
        return write_nested(writer, key, value.bytes);
    case DEBUG_ANNOTATION_PROTO_VALUE:
        return write_typed_value(writer, key, annotation);
    default:
        return EMPTY;
    }
}

static enum outcome write_item(struct arg_writer *writer, struct arg_key key, struct bytes item) {
    struct annotation annotation = open_annotation(item);
    return write_value(writer, key, &annotation);
}

static enum outcome write_entry(struct arg_writer *writer, struct arg_key parent,
                                struct bytes entry) {
    struct annotation annotation = open_annotation(entry);
    string_id name = annotation.name.value
                         ? sequence_frequent_string(writer->state, INTERNED_DEBUG_ANNOTATION_NAMES,
                                                    annotation.name.value)
                         : trace_intern(writer->trace, annotation.name.bytes);
    return name ? write_value(writer, arg_writer_member(writer, parent, name), &annotation)
                : FAULTY;
}

bool write_annotation(struct arg_writer *writer, struct arg_key parent, struct bytes annotation) {
    return descend(writer, parent, annotation, write_entry) != FAULTY;
}
