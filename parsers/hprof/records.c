/* The first pass over an .hprof file. After a header come records of a tag, a time and a length.
 * A heap dump record holds smaller ones that have no length, so an unknown tag among them costs the
 * rest of that record. All numbers are big-endian, and ids are 4 or 8 bytes. */
#include <inttypes.h>

#include "base/hash.h"
#include "parsers/hprof/hprof.h"
#include "parsers/load/format.h"
#include "parsers/trackers/process_tracker.h"

DEFINE_STAT(hprof_heap_dump_errors, STAT_ERROR,
            "Stretches of an .hprof file that were skipped for an unknown tag or type.",
            .advice = "The file is damaged, so objects are missing. Dump the heap again.");

#define MAGIC "JAVA PROFILE"

enum {
    MAX_VERSION_SIZE = 64,
    OBJECT_ALIGNMENT_BITS = 3,
    /* A longer byte or char array is only hashed, so a String that long has no value. */
    MAX_STRING_SIZE = 16 << 20,

    RECORD_STRING = 0x01,
    RECORD_LOAD_CLASS = 0x02,
    RECORD_HEAP_DUMP = 0x0c,
    RECORD_HEAP_SEGMENT = 0x1c,

    HEAP_CLASS = 0x20,
    HEAP_INSTANCE = 0x21,
    HEAP_OBJECT_ARRAY = 0x22,
    HEAP_PRIMITIVE_ARRAY = 0x23,
    HEAP_UNREACHABLE = 0x90,
    HEAP_ARRAY_WITHOUT_DATA = 0xc3,
    HEAP_NAME = 0xfe,

    SERIAL_SIZE = 4,      /* of the number of a thread, frame or stack trace */
    UNUSED_CLASS_IDS = 4, /* signers, protection domain and two reserved */
};

const struct hprof_type_facts hprof_types[HPROF_TYPE_END] = {
    [HPROF_BOOLEAN] = {"boolean", 'Z', 1}, [HPROF_CHAR] = {"char", 'C', 2},
    [HPROF_FLOAT] = {"float", 'F', 4},     [HPROF_DOUBLE] = {"double", 'D', 8},
    [HPROF_BYTE] = {"byte", 'B', 1},       [HPROF_SHORT] = {"short", 'S', 2},
    [HPROF_INT] = {"int", 'I', 4},         [HPROF_LONG] = {"long", 'J', 8},
};

/* By tag: the kind of root, and what follows the object's id. */
static const struct {
    const char *kind;
    uint8_t ids, serials;
} root_records[UINT8_MAX + 1] = {
    [0x01] = {"JNI_GLOBAL", 1, 0}, [0x02] = {"JNI_LOCAL", 0, 2},
    [0x03] = {"JAVA_FRAME", 0, 2}, [0x04] = {"NATIVE_STACK", 0, 1},
    [0x05] = {"STICKY_CLASS"},     [0x06] = {"THREAD_BLOCK", 0, 1},
    [0x07] = {"MONITOR_USED"},     [0x08] = {"THREAD_OBJECT", 0, 2},
    [0x89] = {"INTERNED_STRING"},  [0x8a] = {"FINALIZING"},
    [0x8b] = {"DEBUGGER"},         [0x8c] = {"UNKNOWN"},
    [0x8d] = {"VM_INTERNAL"},      [0x8e] = {"JNI_MONITOR", 0, 2},
    [0xff] = {"UNKNOWN"},
};

struct reader {
    struct hprof hprof;
    struct importer *importer;
    struct input *input;
    bool cut; /* the file ended early; every read from then on gives 0 or nothing */
    string_id heap_type;
    row_id array_count;
};

/* Consumes `size` bytes, which last until the next read. */
static struct bytes take(struct reader *reader, uint64_t size) {
    if (!reader->cut && input_fill(reader->input, size).size < size)
        reader->cut = true;
    if (reader->cut)
        return NO_BYTES;
    struct bytes taken = bytes_first(reader->input->window, size);
    input_consume(reader->input, size);
    return taken;
}

static uint64_t take_number(struct reader *reader, size_t size) {
    struct bytes taken = take(reader, size);
    return hprof_number(taken.data, taken.size);
}

static uint64_t take_id(struct reader *reader) {
    return take_number(reader, reader->hprof.id_size);
}

/* The class's place, added if it is new. NO_ROW if memory runs out. */
static row_id class_place(struct hprof *hprof, uint64_t id) {
    row_id place = map_get_row(&hprof->class_places, id);
    if (place == NO_ROW && VEC_PUSH(&hprof->classes, (struct hprof_class){.superclass = NO_ROW})) {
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
    hprof->objects.items[row - hprof->first_object] = object;
    column_set_string(&hprof->dump.heap.objects->heap_type, row, reader->heap_type);
    return row;
}

/* Returns where the copy is. */
static size_t keep(struct hprof *hprof, struct bytes body) {
    size_t at = hprof->bodies.size;
    buffer_append(&hprof->bodies, body);
    return hprof->bodies.data && hprof->bodies.size == at + body.size ? at : NOT_FOUND;
}

/* Keeps each static field as it is: a name, a type and a value. */
static bool read_statics(struct reader *reader, struct hprof_object *object) {
    struct hprof *hprof = &reader->hprof;
    object->body = hprof->bodies.size;
    for (uint64_t left = take_number(reader, 2); left > 0; left--) {
        struct bytes head = take(reader, hprof->id_size + 1);
        size_t size = head.size ? hprof_value_size(hprof, (uint8_t)head.data[hprof->id_size]) : 0;
        if (!size || keep(hprof, head) == NOT_FOUND || keep(hprof, take(reader, size)) == NOT_FOUND)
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
    struct hprof_class class = {.loader_id = take_id(reader), .first_field = hprof->fields.count};
    take(reader, UNUSED_CLASS_IDS * hprof->id_size);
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
    object.class = reader->cut ? NO_ROW : class_place(hprof, id);
    if (add_object(reader, id, object) == NO_ROW)
        return false;
    class.superclass = superclass_id ? class_place(hprof, superclass_id) : NO_ROW;
    class.name_id = hprof->classes.items[object.class].name_id;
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
    size_t body = keep(hprof, take(reader, size));
    row_id class = reader->cut ? NO_ROW : class_place(hprof, class_id);
    return add_object(reader, id, (struct hprof_object){body, (uint32_t)size, class, shape}) !=
           NO_ROW;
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
    row_id row =
        add_object(reader, id,
                   (struct hprof_object){.body = may_be_text ? keep(hprof, elements) : NOT_FOUND,
                                         .size = (uint32_t)size,
                                         .shape = HPROF_PRIMITIVE_ARRAY,
                                         .element_type = type});
    if (row != NO_ROW && elements.size) {
        struct heap_graph_object_data_table *data = hprof->dump.heap.data;
        row_id data_row = heap_dump_data(&hprof->dump, row);
        column_set_text(&data->array_element_type, data_row, bytes_of(hprof_types[type].name));
        column_set_int(&data->array_element_count, data_row, (int64_t)length);
        column_set_row(&data->array_data_id, data_row, reader->array_count++);
        column_set_int(&data->array_data_hash, data_row, (int64_t)hash_bytes(elements));
    }
    return row != NO_ROW;
}

static bool read_root(struct reader *reader, uint8_t tag) {
    if (!root_records[tag].kind)
        return false;
    struct hprof_root root = {take_id(reader), root_records[tag].kind};
    take(reader, root_records[tag].ids * reader->hprof.id_size +
                     (size_t)root_records[tag].serials * SERIAL_SIZE);
    return VEC_PUSH(&reader->hprof.roots, root);
}

static bool read_heap_item(struct reader *reader) {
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

static void read_heap(struct reader *reader, uint64_t end) {
    while (reader->input->offset < end && !reader->cut && importer_running(reader->importer)) {
        if (read_heap_item(reader) || reader->cut)
            continue;
        stats_count(reader->importer->host, &stat_hprof_heap_dump_errors);
        column_set_int(&reader->hprof.dump.heap.dumps->_incomplete, reader->hprof.dump.id, 1);
        return;
    }
}

static void read_record(struct reader *reader) {
    struct hprof *hprof = &reader->hprof;
    uint64_t tag = take_number(reader, 1);
    take(reader, 4);
    uint64_t length = take_number(reader, 4);
    uint64_t end = reader->input->offset + length;
    if (tag == RECORD_STRING && length >= hprof->id_size) {
        uint64_t id = take_id(reader);
        map_put(&hprof->name_ids, id,
                string_pool_intern(&hprof->names, take(reader, length - hprof->id_size)));
    } else if (tag == RECORD_LOAD_CLASS && length >= 2 * (SERIAL_SIZE + hprof->id_size)) {
        take(reader, SERIAL_SIZE);
        uint64_t id = take_id(reader);
        take(reader, SERIAL_SIZE);
        uint64_t name_id = take_id(reader);
        row_id place = reader->cut ? NO_ROW : class_place(hprof, id);
        if (place != NO_ROW)
            hprof->classes.items[place].name_id = name_id;
    } else if (tag == RECORD_HEAP_DUMP || tag == RECORD_HEAP_SEGMENT) {
        read_heap(reader, end);
    }
    /* Android's last item may run past the stated end, and then the next record follows it. */
    if (!reader->cut && reader->input->offset < end)
        reader->cut = !input_skip(reader->input, end - reader->input->offset);
}

static bool read_header(struct reader *reader) {
    struct importer *importer = reader->importer;
    struct bytes head = bytes_first(input_fill(reader->input, MAX_VERSION_SIZE), MAX_VERSION_SIZE);
    take(reader, bytes_take_until(&head, '\0').size + 1);
    uint64_t id_size = take_number(reader, 4);
    int64_t milliseconds = (int64_t)(take_number(reader, 8) & INT64_MAX);
    if (reader->cut)
        return error_set(importer->error, "the .hprof file ends inside its header");
    if (id_size != 4 && id_size != 8)
        return error_set(importer->error,
                         "the .hprof header gives ids %" PRIu64 " bytes, not 4 or 8: the file is "
                         "damaged, or in the text format",
                         id_size);
    struct hprof *hprof = &reader->hprof;
    hprof->id_size = id_size;
    /* The file names no process. Like Perfetto, take its time as it is, in milliseconds. */
    heap_dump_init(&hprof->dump, importer->host, process_get(importer->host, 0), milliseconds);
    hprof->dump.alignment_bits = OBJECT_ALIGNMENT_BITS;
    column_set_int(&hprof->dump.heap.dumps->_has_values, hprof->dump.id, 1);
    hprof->first_object = hprof->dump.heap.objects->base.row_count;
    reader->heap_type = trace_intern_text(importer->trace, "");
    return true;
}

static void free_hprof(struct hprof *hprof) {
    heap_dump_free(&hprof->dump);
    string_pool_free(&hprof->names);
    map_free(&hprof->name_ids);
    map_free(&hprof->class_places);
    VEC_FREE(&hprof->classes);
    VEC_FREE(&hprof->fields);
    VEC_FREE(&hprof->objects);
    VEC_FREE(&hprof->roots);
    buffer_free(&hprof->bodies);
}

static void read_hprof(struct importer *importer, struct input *input) {
    struct reader reader = {.importer = importer, .input = input};
    if (!read_header(&reader))
        return;
    INVARIANT(reader.hprof.dump.heap.dumps);
    while (!reader.cut && importer_running(importer) && input_fill(input, 1).size)
        read_record(&reader);
    if (reader.cut) {
        stats_count(importer->host, &stat_trace_truncated);
        column_set_int(&reader.hprof.dump.heap.dumps->_incomplete, reader.hprof.dump.id, 1);
    }
    if (importer_poll(importer) && !reader.hprof.objects.count)
        error_set(importer->error, reader.cut ? "the .hprof file ends before its first object"
                                              : "the .hprof file holds no heap dump");
    if (!importer->error->code)
        hprof_write_objects(&reader.hprof);
    free_hprof(&reader.hprof);
}

static enum format_match sniff_hprof(struct bytes head) {
    return bytes_starts_with(head, MAGIC) ? MATCH_CERTAIN : MATCH_NONE;
}

DEFINE_FORMAT(art_hprof, .name = "Java .hprof", .sniff = sniff_hprof, .read = read_hprof);
