#include "parsers/hprof/reader.h"

#include "base/hash.h"

enum {
    HEAP_THREAD = 0x08,
    HEAP_CLASS = 0x20,
    HEAP_INSTANCE = 0x21,
    HEAP_OBJECT_ARRAY = 0x22,
    HEAP_PRIMITIVE_ARRAY = 0x23,
    HEAP_UNREACHABLE = 0x90,
    HEAP_ARRAY_WITHOUT_DATA = 0xc3,
    HEAP_NAME = 0xfe,

    RESERVED_CLASS_IDS = 2,
    PREVIEW_SIZE = 48,
    /* A longer byte or char array is only hashed, so a String that long has no value. */
    MAX_STRING_SIZE = 16 << 20,
};

/* By tag: the kind of root, and what follows the object's id. */
static const struct {
    const char *kind;
    uint8_t ids, serials;
} root_records[UINT8_MAX + 1] = {
    [0x01] = {"JNI_GLOBAL", 1, 0}, [0x02] = {"JNI_LOCAL", 0, 2},
    [0x03] = {"JAVA_FRAME", 0, 2}, [0x04] = {"NATIVE_STACK", 0, 1},
    [0x05] = {"STICKY_CLASS"},     [0x06] = {"THREAD_BLOCK", 0, 1},
    [0x07] = {"MONITOR_USED"},     [HEAP_THREAD] = {"THREAD_OBJECT"},
    [0x89] = {"INTERNED_STRING"},  [0x8a] = {"FINALIZING"},
    [0x8b] = {"DEBUGGER"},         [0x8c] = {"UNKNOWN"},
    [0x8d] = {"VM_INTERNAL"},      [0x8e] = {"JNI_MONITOR", 0, 2},
    [0xff] = {"UNKNOWN"},
};

row_id hprof_class_place(struct hprof *hprof, uint64_t id) {
    row_id place = map_get_row(&hprof->class_places, id);
    if (place == NO_ROW &&
        VEC_PUSH(&hprof->classes, (struct hprof_class){.id = id, .superclass = NO_ROW})) {
        place = (row_id)hprof->classes.count - 1;
        map_put(&hprof->class_places, id, place);
    }
    return place;
}

/* A second object with the same id replaces the first. */
static row_id add_object(struct reader *reader, uint64_t id, struct hprof_object object) {
    struct hprof *hprof = &reader->hprof;
    if (reader->cut || object.class == NO_ROW ||
        !VEC_RESERVE(&hprof->objects, hprof->objects.count + 1))
        return NO_ROW;
    row_id row = heap_dump_object(&hprof->dump, id);
    if (row == NO_ROW || !VEC_EXTEND(&hprof->objects, (size_t)(row - hprof->first_object) + 1))
        return NO_ROW;
    object.id = id;
    hprof->objects.items[row - hprof->first_object] = object;
    column_set_string(&hprof->dump.heap.objects->heap_type, row, reader->heap_type);
    return row;
}

/* Returns where the copy is, or HPROF_NO_BODY. */
static uint64_t keep(struct hprof *hprof, struct bytes body) {
    size_t at = hprof->bodies.size;
    buffer_append(&hprof->bodies, body);
    return hprof->bodies.data && hprof->bodies.size == at + body.size ? at : HPROF_NO_BODY;
}

/* Keeps each static field as it is: a name, a type and a value. */
static bool read_statics(struct reader *reader, struct hprof_object *object) {
    struct hprof *hprof = &reader->hprof;
    object->body = hprof->bodies.size;
    for (uint64_t left = take_number(reader, 2); left > 0; left--) {
        struct bytes head = take(reader, hprof->id_size + 1);
        size_t size = head.size ? hprof_value_size(hprof, (uint8_t)head.data[hprof->id_size]) : 0;
        if (!size || keep(hprof, head) == HPROF_NO_BODY ||
            keep(hprof, take(reader, size)) == HPROF_NO_BODY)
            return false;
    }
    object->size = (uint32_t)(hprof->bodies.size - object->body);
    return true;
}

static bool read_class(struct reader *reader) {
    struct hprof *hprof = &reader->hprof;
    uint64_t id = take_id(reader);
    take(reader, SERIAL_SIZE);
    uint64_t superclass_id = take_id(reader);
    struct hprof_class class = {.id = id, .first_field = hprof->fields.count};
    class.loader_id = take_id(reader);
    class.signers_id = take_id(reader);
    class.domain_id = take_id(reader);
    take(reader, RESERVED_CLASS_IDS * hprof->id_size);
    class.instance_size = (uint32_t)take_number(reader, 4);
    for (uint64_t constants = take_number(reader, 2); constants > 0; constants--) {
        take(reader, 2);
        size_t size = hprof_value_size(hprof, take_number(reader, 1));
        if (!size)
            return false;
        take(reader, size);
    }
    struct hprof_object object = {.shape = HPROF_CLASS_OBJECT};
    if (!read_statics(reader, &object))
        return false;
    class.field_count = take_number(reader, 2);
    for (size_t i = 0; i < class.field_count; i++) {
        struct hprof_field field = {.name_id = take_id(reader)};
        field.type = (uint8_t)take_number(reader, 1);
        if (!hprof_value_size(hprof, field.type) || !VEC_PUSH(&hprof->fields, field))
            return false;
    }
    object.class = reader->cut ? NO_ROW : hprof_class_place(hprof, id);
    if (add_object(reader, id, object) == NO_ROW)
        return false;
    class.superclass = superclass_id ? hprof_class_place(hprof, superclass_id) : NO_ROW;
    hprof->classes.items[object.class] = class;
    return true;
}

/* An instance has its class and then its size; an array, its length and then its class. */
static bool read_instance_or_array(struct reader *reader, enum hprof_shape shape) {
    struct hprof *hprof = &reader->hprof;
    uint64_t id = take_id(reader);
    take(reader, SERIAL_SIZE);
    uint64_t size = shape == HPROF_OBJECT_ARRAY ? take_number(reader, 4) * hprof->id_size : 0;
    uint64_t class_id = take_id(reader);
    if (shape == HPROF_INSTANCE)
        size = take_number(reader, 4);
    if (size > UINT32_MAX)
        return false;
    uint64_t body = keep(hprof, take(reader, size));
    row_id class = reader->cut ? NO_ROW : hprof_class_place(hprof, class_id);
    return add_object(reader, id,
                      (struct hprof_object){
                          .body = body, .shape = shape, .size = (uint32_t)size, .class = class}) !=
           NO_ROW;
}

/* ASCII as it is, and other bytes as \xNN. */
static void write_preview(struct heap_graph_object_data_table *data, row_id row,
                          struct bytes elements) {
    char text[PREVIEW_SIZE * sizeof "\\xNN"];
    char *end = text;
    for (size_t i = 0; i < min_size(elements.size, PREVIEW_SIZE); i++) {
        uint8_t byte = (uint8_t)elements.data[i];
        if (byte >= ' ' && byte <= '~' && byte != '\\') {
            *end++ = (char)byte;
            continue;
        }
        *end++ = '\\';
        *end++ = 'x';
        *end++ = "0123456789abcdef"[byte >> 4];
        *end++ = "0123456789abcdef"[byte & 0xf];
    }
    for (int dots = elements.size > PREVIEW_SIZE ? 3 : 0; dots > 0; dots--)
        *end++ = '.';
    column_set_text(&data->_preview, row, (struct bytes){text, (size_t)(end - text)});
}

static bool read_primitive_array(struct reader *reader, bool has_data) {
    struct hprof *hprof = &reader->hprof;
    uint64_t id = take_id(reader);
    take(reader, SERIAL_SIZE);
    uint64_t length = take_number(reader, 4);
    uint8_t type = (uint8_t)take_number(reader, 1);
    uint64_t size = length * hprof_value_size(hprof, type);
    if (type == HPROF_OBJECT || !hprof_value_size(hprof, type) || size > UINT32_MAX)
        return false;
    struct bytes elements = has_data ? take(reader, size) : NO_BYTES;
    bool may_be_text =
        has_data && (type == HPROF_BYTE || type == HPROF_CHAR) && size <= MAX_STRING_SIZE;
    row_id row = add_object(
        reader, id,
        (struct hprof_object){.body = may_be_text ? keep(hprof, elements) : HPROF_NO_BODY,
                              .size = (uint32_t)size,
                              .shape = HPROF_PRIMITIVE_ARRAY,
                              .element_type = type});
    if (row != NO_ROW && elements.size) {
        struct heap_graph_object_data_table *data = hprof->dump.heap.data;
        uint64_t hash = hash_bytes(elements);
        row_id data_row = heap_dump_data(&hprof->dump, row);
        column_set_text(&data->array_element_type, data_row, bytes_of(hprof_types[type].name));
        column_set_int(&data->array_element_count, data_row, (int64_t)length);
        column_set_row(&data->array_data_id, data_row, reader->array_count++);
        column_set_int(&data->array_data_hash, data_row, (int64_t)hash);
        if (type == HPROF_BYTE && map_find(&reader->byte_arrays, hash))
            write_preview(data, data_row, elements);
        else if (type == HPROF_BYTE)
            map_put(&reader->byte_arrays, hash, 0);
    }
    return row != NO_ROW;
}

static bool read_root(struct reader *reader, uint8_t tag) {
    if (!root_records[tag].kind)
        return false;
    struct hprof_root root = {take_id(reader), root_records[tag].kind};
    take(reader, root_records[tag].ids * reader->hprof.id_size +
                     (size_t)root_records[tag].serials * SERIAL_SIZE);
    if (tag == HEAP_THREAD) {
        struct hprof_thread thread = {root.id, (uint32_t)take_number(reader, SERIAL_SIZE)};
        thread.stack_serial = (uint32_t)take_number(reader, SERIAL_SIZE);
        VEC_PUSH(&reader->hprof.threads, thread);
    }
    return VEC_PUSH(&reader->hprof.roots, root);
}

bool hprof_read_item(struct reader *reader) {
    uint8_t tag = (uint8_t)take_number(reader, 1);
    switch (tag) {
    case HEAP_CLASS:
        return read_class(reader);
    case HEAP_INSTANCE:
        return read_instance_or_array(reader, HPROF_INSTANCE);
    case HEAP_OBJECT_ARRAY:
        return read_instance_or_array(reader, HPROF_OBJECT_ARRAY);
    case HEAP_PRIMITIVE_ARRAY:
    case HEAP_ARRAY_WITHOUT_DATA:
        return read_primitive_array(reader, tag == HEAP_PRIMITIVE_ARRAY);
    case HEAP_UNREACHABLE:
        take_id(reader);
        return true;
    case HEAP_NAME:
        take(reader, 4);
        reader->heap_type =
            trace_intern(reader->importer->trace, hprof_name(&reader->hprof, take_id(reader)));
        return true;
    default:
        return read_root(reader, tag);
    }
}
