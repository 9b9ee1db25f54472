/* The second pass over an .hprof file: names the classes, and decodes each object's fields now that
 * every class and object is known. */
#include <iconv.h>

#include "parsers/hprof/hprof.h"

DEFINE_STAT(hprof_class_errors, STAT_ERROR, "Classes that an .hprof file uses and never names.");
DEFINE_STAT(hprof_field_value_errors, STAT_ERROR,
            "Strings in an .hprof file whose text could not be read.");

enum {
    /* Old JVMs let strings share one array, so their text can far exceed the file. It may be this
     * many times as large, beyond a fixed allowance. */
    MAX_TEXT_GROWTH = 16,
    TEXT_ALLOWANCE = 64 << 20,
    UTF8_PER_BYTE = 2, /* the most that one byte of Latin-1 or UTF-16 turns into */
    CODER_UTF16 = 1,   /* String.coder, since Java 9 */
};

enum encoding {
    LATIN_1,
    CHARS,
    UTF16_BYTES, /* in the order of the machine that ran the JVM, taken to be little-endian */
    ENCODING_COUNT
};

static const char *const encoding_names[ENCODING_COUNT] = {"ISO-8859-1", "UTF-16BE", "UTF-16LE"};

static const struct {
    const char *class, *kind;
} reference_kinds[] = {
    {"java.lang.ref.WeakReference", "KIND_WEAK_REFERENCE"},
    {"java.lang.ref.SoftReference", "KIND_SOFT_REFERENCE"},
    {"java.lang.ref.PhantomReference", "KIND_PHANTOM_REFERENCE"},
    {"java.lang.ref.FinalizerReference", "KIND_FINALIZER_REFERENCE"},
};

struct writer {
    struct hprof *hprof;
    struct heap_dump *dump;
    struct trace *trace;
    row_id first_class; /* the row of classes[0] */
    row_id array_classes[HPROF_TYPE_END];
    uint32_t class_object_size;
    string_id type_names[HPROF_TYPE_END];
    string_id unknown_type;
    VEC(string_id) index_names; /* "[0]", "[1]", ... */
    /* The object being written, and its first rows. */
    row_id object, reference_set, field_set;
    struct buffer text;
};

static const char *element_name(char letter) {
    for (int type = HPROF_BOOLEAN; type < HPROF_TYPE_END; type++)
        if (hprof_types[type].letter == letter)
            return hprof_types[type].name;
    return NULL;
}

/* The JVM writes "java/util/Map", "[[I" and "[Ljava/util/Map;". Android writes them as Java does.
 */
static string_id source_name(struct writer *writer, struct bytes name) {
    size_t dimensions = 0;
    while (bytes_take_prefix(&name, "["))
        dimensions++;
    if (dimensions && name.size == 1 && element_name(name.data[0]))
        name = bytes_of(element_name(name.data[0]));
    else if (dimensions && bytes_ends_with(name, ";") && bytes_take_prefix(&name, "L"))
        name.size--;
    struct buffer *text = &writer->text;
    text->size = 0;
    for (size_t i = 0; i < name.size; i++)
        buffer_append_char(text, (char)(name.data[i] == '/' ? '.' : name.data[i]));
    for (; dimensions > 0; dimensions--)
        buffer_append_text(text, "[]");
    return trace_intern(writer->trace, buffer_bytes(text));
}

static string_id qualified_name(struct writer *writer, const struct hprof_class *class,
                                uint64_t name_id) {
    struct bytes owner = trace_text(writer->trace, class->name);
    struct bytes field = hprof_name(writer->hprof, name_id);
    return trace_intern_printf(writer->trace, "%.*s.%.*s", BYTES_FORMAT(owner),
                               BYTES_FORMAT(field));
}

static void name_classes(struct writer *writer) {
    struct hprof *hprof = writer->hprof;
    VEC_FOR_EACH (&hprof->classes, class) {
        if (!importer_running(writer->dump->machine->importer))
            return;
        struct bytes name = hprof_name(hprof, class->name_id);
        if (name.data)
            class->name = source_name(writer, name);
        else
            stats_count(writer->dump->machine, &stat_hprof_class_errors);
        for (size_t i = 0; i < class->field_count; i++) {
            struct hprof_field *field = &hprof->fields.items[class->first_field + i];
            field->name = qualified_name(writer, class, field->name_id);
        }
    }
}

/* The place of the last class with that name. One is added if the file has none. */
static row_id require_class(struct writer *writer, string_id name) {
    struct hprof *hprof = writer->hprof;
    for (size_t place = hprof->classes.count; place-- > 0;)
        if (hprof->classes.items[place].name == name)
            return (row_id)place;
    return VEC_PUSH(&hprof->classes, (struct hprof_class){.name = name, .superclass = NO_ROW})
               ? (row_id)hprof->classes.count - 1
               : NO_ROW;
}

/* The records of primitive arrays give only their elements' type. */
static bool classify_arrays(struct writer *writer) {
    memset(writer->array_classes, 0xff, sizeof writer->array_classes);
    VEC_FOR_EACH (&writer->hprof->objects, object) {
        if (object->shape != HPROF_PRIMITIVE_ARRAY)
            continue;
        row_id *class = &writer->array_classes[object->element_type];
        if (*class == NO_ROW)
            *class =
                require_class(writer, trace_intern_printf(writer->trace, "%s[]",
                                                          hprof_types[object->element_type].name));
        if (*class == NO_ROW)
            return false;
        object->class = *class;
    }
    return true;
}

static const struct hprof_class *superclass_of(const struct hprof *hprof,
                                               const struct hprof_class *class) {
    return class->superclass == NO_ROW ? NULL : &hprof->classes.items[class->superclass];
}

static const char *kind_of(const struct writer *writer, const struct hprof_class *class) {
    for (int depth = 0; class && depth < HEAP_MAX_CLASS_DEPTH; depth++) {
        for (size_t i = 0; i < ARRAY_COUNT(reference_kinds); i++)
            if (bytes_is(trace_text(writer->trace, class->name), reference_kinds[i].class))
                return reference_kinds[i].kind;
        class = superclass_of(writer->hprof, class);
    }
    return "[unknown class kind]";
}

static row_id add_class(struct writer *writer, string_id name, const char *kind,
                        uint64_t loader_id) {
    struct heap_graph_class_table *classes = writer->dump->heap.classes;
    row_id row = heap_dump_add_class(writer->dump);
    column_set_string(&classes->name, row, name);
    column_set_text(&classes->kind, row, bytes_of(kind));
    column_set_row(&classes->classloader_id, row, heap_dump_find(writer->dump, loader_id));
    return row;
}

static void write_classes(struct writer *writer) {
    struct heap_graph_class_table *classes = writer->dump->heap.classes;
    writer->first_class = classes->base.row_count;
    string_id class_class = heap_name(&writer->dump->heap, "java.lang.Class");
    VEC_FOR_EACH (&writer->hprof->classes, class) {
        row_id row = add_class(writer, class->name, kind_of(writer, class), class->loader_id);
        if (class->superclass != NO_ROW)
            column_set_row(&classes->superclass_id, row, writer->first_class + class->superclass);
        if (class->name == class_class)
            writer->class_object_size = class->instance_size;
    }
}

static struct bytes body_of(const struct hprof *hprof, const struct hprof_object *object) {
    if (object->body == NOT_FOUND)
        return NO_BYTES;
    return bytes_first(bytes_after(buffer_bytes(&hprof->bodies), object->body), object->size);
}

static uint64_t take_number(struct bytes *rest, size_t size) {
    uint64_t number = hprof_number(rest->data, min_size(size, rest->size));
    *rest = bytes_after(*rest, size);
    return number;
}

static void add_reference(struct writer *writer, string_id name, row_id target) {
    const struct hprof *hprof = writer->hprof;
    string_id type = writer->unknown_type;
    if (target != NO_ROW)
        type = hprof->classes.items[hprof->objects.items[target - hprof->first_object].class].name;
    struct heap_graph_reference_table *references = writer->dump->heap.references;
    row_id row =
        heap_dump_add_reference(writer->dump, writer->reference_set, writer->object, target);
    column_set_string(&references->field_name, row, name);
    column_set_string(&references->field_type_name, row, type);
}

/* Bytes stay unsigned, as they are in Perfetto. */
static int64_t stored_value(uint8_t type, uint64_t bits) {
    if (type == HPROF_FLOAT) {
        union {
            uint32_t bits;
            float real;
        } narrow = {.bits = (uint32_t)bits};
        return (int64_t)arg_real_payload(narrow.real);
    }
    if (type == HPROF_BOOLEAN)
        return bits != 0;
    if (type == HPROF_SHORT)
        return (int16_t)bits;
    return type == HPROF_INT ? (int32_t)bits : (int64_t)bits;
}

static void add_primitive(struct writer *writer, string_id name, uint8_t type, uint64_t bits) {
    heap_dump_add_primitive(writer->dump, writer->field_set, writer->object, name,
                            writer->type_names[type], stored_value(type, bits));
}

/* Returns the size of the values. */
static size_t write_statics(struct writer *writer, const struct hprof_class *class,
                            struct bytes rest) {
    const struct hprof *hprof = writer->hprof;
    size_t total = 0;
    while (rest.size) {
        uint64_t name_id = take_number(&rest, hprof->id_size);
        uint8_t type = (uint8_t)take_number(&rest, 1);
        uint64_t value = take_number(&rest, hprof_value_size(hprof, type));
        total += hprof_value_size(hprof, type);
        row_id target =
            type == HPROF_OBJECT && value ? heap_dump_find(writer->dump, value) : NO_ROW;
        if (type != HPROF_OBJECT)
            add_primitive(writer, trace_intern(writer->trace, hprof_name(hprof, name_id)), type,
                          value);
        else if (target != NO_ROW)
            add_reference(writer, qualified_name(writer, class, name_id), target);
    }
    return total;
}

/* The values of a class's own fields come first, then those of its superclass. */
static void write_fields(struct writer *writer, const struct hprof_class *class,
                         struct bytes rest) {
    const struct hprof *hprof = writer->hprof;
    for (int depth = 0; class && rest.size && depth < HEAP_MAX_CLASS_DEPTH; depth++) {
        for (size_t i = 0; i < class->field_count; i++) {
            const struct hprof_field *field = &hprof->fields.items[class->first_field + i];
            size_t size = hprof_value_size(hprof, field->type);
            if (size > rest.size)
                return;
            uint64_t value = take_number(&rest, size);
            if (field->type != HPROF_OBJECT)
                add_primitive(writer, field->name, field->type, value);
            else if (value)
                add_reference(writer, field->name, heap_dump_find(writer->dump, value));
        }
        class = superclass_of(hprof, class);
    }
}

static void write_elements(struct writer *writer, struct bytes rest) {
    struct importer *importer = writer->dump->machine->importer;
    for (size_t index = 0; rest.size && importer_running(importer); index++) {
        uint64_t id = take_number(&rest, writer->hprof->id_size);
        row_id target = id ? heap_dump_find(writer->dump, id) : NO_ROW;
        if (target == NO_ROW || !VEC_EXTEND(&writer->index_names, index + 1))
            continue;
        string_id *name = &writer->index_names.items[index];
        if (!*name)
            *name = trace_intern_printf(writer->trace, "[%zu]", index);
        add_reference(writer, *name, target);
    }
}

static void write_object(struct writer *writer, const struct hprof_object *object) {
    const struct heap *heap = &writer->dump->heap;
    const struct hprof_class *class = &writer->hprof->classes.items[object->class];
    struct bytes body = body_of(writer->hprof, object);
    writer->reference_set = heap->references->base.row_count;
    writer->field_set = heap->primitives->base.row_count;
    row_id type = writer->first_class + object->class;
    size_t size = class->instance_size;
    if (object->shape == HPROF_CLASS_OBJECT) {
        struct bytes name = trace_text(writer->trace, class->name);
        type = add_class(
            writer, trace_intern_printf(writer->trace, "java.lang.Class<%.*s>", BYTES_FORMAT(name)),
            kind_of(writer, NULL), class->loader_id);
        size = writer->class_object_size + write_statics(writer, class, body);
    } else if (object->shape == HPROF_INSTANCE) {
        write_fields(writer, class, body);
    } else {
        size += object->size;
        if (object->shape == HPROF_OBJECT_ARRAY)
            write_elements(writer, body);
    }
    column_set_row(&heap->objects->type_id, writer->object, type);
    column_set_int(&heap->objects->self_size, writer->object, (int64_t)size);
}

struct string_decoder {
    string_id class, value, offset, count, coder;
    iconv_t converters[ENCODING_COUNT];
    size_t budget;
};

/* A String's characters as the file has them; absent if it lacks them. */
static struct bytes characters_of(const struct hprof *hprof, const struct string_decoder *decoder,
                                  row_id string, enum encoding *encoding) {
    const struct heap *heap = &hprof->dump.heap;
    row_id array_row = heap_follow(heap, string, decoder->value);
    if (array_row == NO_ROW)
        return NO_BYTES;
    const struct hprof_object *array = &hprof->objects.items[array_row - hprof->first_object];
    if (array->shape != HPROF_PRIMITIVE_ARRAY || array->body == NOT_FOUND)
        return NO_BYTES;
    *encoding = heap_primitive(heap, string, decoder->coder) == CODER_UTF16 ? UTF16_BYTES : LATIN_1;
    if (array->element_type == HPROF_CHAR)
        *encoding = CHARS;
    int64_t unit = *encoding == LATIN_1 ? 1 : 2;
    int64_t length = array->size / unit;
    int64_t offset = heap_primitive(heap, string, decoder->offset);
    int64_t count = heap_primitive(heap, string, decoder->count);
    offset = offset == NULL_INT ? 0 : offset;
    if (offset < 0 || offset > length)
        return NO_BYTES;
    count = count == NULL_INT ? length - offset : count;
    if (count < 0 || count > length - offset)
        return NO_BYTES;
    return bytes_first(bytes_after(body_of(hprof, array), (size_t)(offset * unit)),
                       (size_t)(count * unit));
}

/* The text ends at half a surrogate pair, if it has one. */
static void write_string(struct writer *writer, struct string_decoder *decoder, row_id string) {
    enum encoding encoding = LATIN_1;
    struct bytes from = characters_of(writer->hprof, decoder, string, &encoding);
    if (!from.data)
        return;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how iconv_open reports failure. */
    if (from.size > decoder->budget || decoder->converters[encoding] == (iconv_t)-1) {
        stats_count(writer->dump->machine, &stat_hprof_field_value_errors);
        return;
    }
    decoder->budget -= from.size;
    writer->text.size = 0;
    size_t room = from.size * UTF8_PER_BYTE;
    char *start = buffer_room(&writer->text, room);
    char *to = start;
    if (!start)
        return;
    iconv(decoder->converters[encoding], (char **)&from.data, &from.size, &to, &room);
    column_set_text(&writer->dump->heap.data->value_string, heap_dump_data(writer->dump, string),
                    (struct bytes){start, (size_t)(to - start)});
}

static void write_strings(struct writer *writer) {
    const struct heap *heap = &writer->dump->heap;
    struct string_decoder decoder = {.class = heap_name(heap, "java.lang.String"),
                                     .value = heap_name(heap, "java.lang.String.value"),
                                     .offset = heap_name(heap, "java.lang.String.offset"),
                                     .count = heap_name(heap, "java.lang.String.count"),
                                     .coder = heap_name(heap, "java.lang.String.coder"),
                                     .budget = writer->hprof->bodies.size * MAX_TEXT_GROWTH +
                                               TEXT_ALLOWANCE};
    for (int i = 0; i < ENCODING_COUNT; i++)
        decoder.converters[i] = iconv_open("UTF-8", encoding_names[i]);
    VEC_FOR_EACH (&writer->dump->objects, object)
        if (heap_class_name_of(heap, *object) == decoder.class &&
            importer_running(writer->dump->machine->importer))
            write_string(writer, &decoder, *object);
    for (int i = 0; i < ENCODING_COUNT; i++)
        if (decoder.converters[i] != (iconv_t)-1) /* NOLINT(performance-no-int-to-ptr): as above */
            iconv_close(decoder.converters[i]);
}

static int64_t native_size_of(void *context, row_id cleaner, row_id registry) {
    (void)cleaner;
    const struct heap *heap = context;
    return heap_primitive(heap, registry,
                          heap_name(heap, "libcore.util.NativeAllocationRegistry.size"));
}

static void write_all(struct writer *writer) {
    struct hprof *hprof = writer->hprof;
    struct importer *importer = writer->dump->machine->importer;
    name_classes(writer);
    if (!classify_arrays(writer))
        return;
    write_classes(writer);
    for (row_id i = 0; i < hprof->objects.count && importer_running(importer); i++) {
        writer->object = hprof->first_object + i;
        write_object(writer, &hprof->objects.items[i]);
    }
    if (!importer_poll(importer))
        return;
    write_strings(writer);
    buffer_free(&hprof->bodies);
    VEC_FOR_EACH (&hprof->roots, root)
        heap_dump_add_root(writer->dump, heap_dump_find(writer->dump, root->id), root->kind);
    heap_dump_add_native_sizes(writer->dump, native_size_of, &writer->dump->heap);
    heap_dump_finish(writer->dump);
}

void hprof_write_objects(struct hprof *hprof) {
    struct writer writer = {.hprof = hprof, .dump = &hprof->dump, .trace = hprof->dump.heap.trace};
    writer.unknown_type = trace_intern_text(writer.trace, "unknown");
    for (int type = HPROF_BOOLEAN; type < HPROF_TYPE_END; type++)
        writer.type_names[type] = trace_intern_text(writer.trace, hprof_types[type].name);
    write_all(&writer);
    VEC_FREE(&writer.index_names);
    buffer_free(&writer.text);
}
