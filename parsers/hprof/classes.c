#include "parsers/hprof/classes.h"

DEFINE_STAT(hprof_class_errors, STAT_ERROR, "Classes that an .hprof file uses and never names.");

static const struct {
    const char *class, *kind;
} reference_kinds[] = {
    {"java.lang.ref.WeakReference", "KIND_WEAK_REFERENCE"},
    {"java.lang.ref.SoftReference", "KIND_SOFT_REFERENCE"},
    {"java.lang.ref.PhantomReference", "KIND_PHANTOM_REFERENCE"},
    {"java.lang.ref.FinalizerReference", "KIND_FINALIZER_REFERENCE"},
    {"java.lang.ref.FinalReference", "KIND_FINALIZER_REFERENCE"},
};

static const char *element_name(char letter) {
    for (int type = HPROF_BOOLEAN; type < HPROF_TYPE_END; type++)
        if (hprof_types[type].letter == letter)
            return hprof_types[type].name;
    return NULL;
}

/* The JVM writes "java/util/Map", "[[I" and "[Ljava/util/Map;". Android writes them as Java does.
 */
string_id hprof_source_name(struct hprof *hprof, struct bytes name) {
    size_t dimensions = 0;
    while (bytes_take_prefix(&name, "["))
        dimensions++;
    if (dimensions && name.size == 1 && element_name(name.data[0]))
        name = bytes_of(element_name(name.data[0]));
    else if (dimensions && bytes_ends_with(name, ";") && bytes_take_prefix(&name, "L"))
        name.size--;
    struct buffer text = {0};
    for (size_t i = 0; i < name.size; i++)
        buffer_append_char(&text, (char)(name.data[i] == '/' ? '.' : name.data[i]));
    for (; dimensions > 0; dimensions--)
        buffer_append_text(&text, "[]");
    string_id id = trace_intern(hprof->dump.heap.trace, buffer_bytes(&text));
    buffer_free(&text);
    return id;
}

string_id hprof_qualified_name(struct hprof *hprof, const struct hprof_class *class,
                               uint64_t name_id) {
    struct trace *trace = hprof->dump.heap.trace;
    struct bytes owner = trace_text(trace, class->name);
    struct bytes field = hprof_name(hprof, name_id);
    return trace_intern_printf(trace, "%.*s.%.*s", BYTES_FORMAT(owner), BYTES_FORMAT(field));
}

static bool name_classes(struct hprof *hprof) {
    VEC_FOR_EACH (&hprof->classes, class) {
        if (!importer_running(hprof->dump.machine->importer))
            return false;
        struct bytes name =
            hprof_name(hprof, (uint64_t)map_get(&hprof->file->class_names, class->id, 0));
        if (name.data)
            class->name = hprof_source_name(hprof, name);
        else
            stats_count(hprof->dump.machine, &stat_hprof_class_errors);
        for (size_t i = 0; i < class->field_count; i++) {
            struct hprof_field *field = &hprof->fields.items[class->first_field + i];
            field->name = hprof_qualified_name(hprof, class, field->name_id);
        }
    }
    return true;
}

const struct hprof_class *hprof_boot_class(const struct hprof *hprof, const char *name) {
    string_id wanted = heap_name(&hprof->dump.heap, name);
    for (size_t place = hprof->classes.count; place-- > 0;)
        if (hprof->classes.items[place].name == wanted && !hprof->classes.items[place].loader_id)
            return &hprof->classes.items[place];
    return NULL;
}

int64_t hprof_static_value(const struct hprof *hprof, const struct hprof_class *class,
                           const char *field) {
    row_id row = class ? heap_dump_find(&hprof->dump, class->id) : NO_ROW;
    if (row == NO_ROW ||
        hprof->objects.items[row - hprof->first_object].shape != HPROF_CLASS_OBJECT)
        return NULL_INT;
    struct bytes rest = hprof_body(hprof, &hprof->objects.items[row - hprof->first_object]);
    while (rest.size) {
        struct hprof_static next = hprof_take_static(hprof, &rest);
        if (bytes_is(hprof_name(hprof, next.name_id), field))
            return (int64_t)next.value;
    }
    return NULL_INT;
}

/* The place of the class of arrays of that type. One is added if the file has none. */
static row_id require_array_class(struct hprof *hprof, size_t type) {
    struct trace *trace = hprof->dump.heap.trace;
    string_id name = trace_intern_printf(trace, "%s[]", hprof_types[type].name);
    for (size_t place = hprof->classes.count; place-- > 0;)
        if (hprof->classes.items[place].name == name)
            return (row_id)place;
    return VEC_PUSH(&hprof->classes, (struct hprof_class){.name = name, .superclass = NO_ROW})
               ? (row_id)hprof->classes.count - 1
               : NO_ROW;
}

/* The records of primitive arrays give only their elements' type. */
static bool classify_arrays(struct hprof *hprof) {
    row_id classes[HPROF_TYPE_END];
    memset(classes, 0xff, sizeof classes);
    VEC_FOR_EACH (&hprof->objects, object) {
        if (object->shape != HPROF_PRIMITIVE_ARRAY)
            continue;
        row_id *class = &classes[object->element_type];
        if (*class == NO_ROW)
            *class = require_array_class(hprof, object->element_type);
        if (*class == NO_ROW)
            return false;
        object->class = *class;
    }
    return true;
}

static const char *kind_of(const struct hprof *hprof, const struct hprof_class *class) {
    for (int depth = 0; class && depth < HEAP_MAX_CLASS_DEPTH; depth++) {
        for (size_t i = 0; i < ARRAY_COUNT(reference_kinds); i++)
            if (bytes_is(trace_text(hprof->dump.heap.trace, class->name), reference_kinds[i].class))
                return reference_kinds[i].kind;
        class = hprof_superclass(hprof, class);
    }
    return "[unknown class kind]";
}

static row_id add_class(struct hprof *hprof, string_id name, const char *kind, uint64_t loader_id) {
    struct heap_graph_class_table *classes = hprof->dump.heap.classes;
    row_id row = heap_dump_add_class(&hprof->dump);
    column_set_string(&classes->name, row, name);
    column_set_text(&classes->kind, row, bytes_of(kind));
    column_set_row(&classes->classloader_id, row, heap_dump_find(&hprof->dump, loader_id));
    return row;
}

row_id hprof_add_statics_class(struct hprof *hprof, const struct hprof_class *class) {
    struct trace *trace = hprof->dump.heap.trace;
    struct bytes name = trace_text(trace, class->name);
    return add_class(hprof, trace_intern_printf(trace, "java.lang.Class<%.*s>", BYTES_FORMAT(name)),
                     kind_of(hprof, NULL), class->loader_id);
}

bool hprof_write_classes(struct hprof *hprof) {
    if (!name_classes(hprof) || !classify_arrays(hprof))
        return false;
    struct heap_graph_class_table *classes = hprof->dump.heap.classes;
    row_id first = classes->base.row_count;
    VEC_FOR_EACH (&hprof->classes, class) {
        row_id row = add_class(hprof, class->name, kind_of(hprof, class), class->loader_id);
        if (class->superclass != NO_ROW)
            column_set_row(&classes->superclass_id, row, first + class->superclass);
    }
    return true;
}
