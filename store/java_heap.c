#include "store/java_heap.h"

/* Far more than any class has. It keeps a lookup cheap where the object is really a huge array. */
enum {
    MAX_FIELDS_SEARCHED = 4096
};

struct heap heap_of(struct trace *trace) {
    return (struct heap){trace,
                         heap_graph_table(trace),
                         heap_graph_class_table(trace),
                         heap_graph_object_table(trace),
                         heap_graph_reference_table(trace),
                         heap_graph_object_data_table(trace),
                         heap_graph_primitive_table(trace)};
}

string_id heap_name(const struct heap *heap, const char *name) {
    string_id id = string_pool_find(&heap->trace->strings, bytes_of(name));
    return id ? id : UINT32_MAX;
}

row_id heap_follow(const struct heap *heap, row_id object, string_id field) {
    row_id first = column_row(&heap->objects->reference_set_id, object);
    HEAP_FOR_EACH_REFERENCE (heap, object, reference) {
        if (heap_field_name(heap, reference) == field)
            return column_row(&heap->references->owned_id, reference);
        if (reference - first == MAX_FIELDS_SEARCHED)
            break;
    }
    return NO_ROW;
}

int64_t heap_primitive(const struct heap *heap, row_id object, string_id field) {
    HEAP_FOR_EACH_PRIMITIVE (heap, object, row)
        if (column_string(&heap->primitives->field_name, row) == field)
            return column_int(&heap->primitives->_value, row);
    return NULL_INT;
}

struct heap_strength heap_strength_of(const struct heap *heap) {
    return (struct heap_strength){heap_name(heap, "java.lang.ref.Reference.referent"),
                                  {heap_name(heap, "KIND_WEAK_REFERENCE"),
                                   heap_name(heap, "KIND_PHANTOM_REFERENCE"),
                                   heap_name(heap, "KIND_FINALIZER_REFERENCE")}};
}

bool heap_is_weak_referent(const struct heap *heap, const struct heap_strength *strength,
                           row_id reference) {
    row_id owner = column_row(&heap->references->owner_id, reference);
    string_id kind = column_string(&heap->classes->kind, heap_class_of(heap, owner));
    for (size_t i = 0; i < ARRAY_COUNT(strength->weak_kinds); i++)
        if (kind == strength->weak_kinds[i])
            return true;
    return false;
}

struct heap_type_name heap_split_type_name(struct bytes name) {
    bool statics = bytes_ends_with(name, ">") && bytes_take_prefix(&name, "java.lang.Class<");
    name.size -= statics;
    struct bytes element = name;
    while (bytes_ends_with(element, "[]"))
        element.size -= 2;
    return (struct heap_type_name){element, bytes_after(name, element.size), statics};
}

bool heap_is_library_class(struct bytes name) {
    static const char *const prefixes[] = {"j$.",
                                           "kotlinx.atomicfu.",
                                           "kotlinx.coroutines.",
                                           "boolean[",
                                           "byte[",
                                           "char[",
                                           "double[",
                                           "float[",
                                           "int[",
                                           "long[",
                                           "short["};
    if (bytes_starts_with(name, "java."))
        return !heap_split_type_name(name).statics;
    if (bytes_take_prefix(&name, "android.util."))
        return bytes_contains(name, "Array");
    for (size_t i = 0; i < ARRAY_COUNT(prefixes); i++)
        if (bytes_starts_with(name, prefixes[i]))
            return true;
    return false;
}
