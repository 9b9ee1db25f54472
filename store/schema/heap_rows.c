#include "store/schema/heap_rows.h"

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

struct heap_type_name heap_split_type_name(struct bytes name) {
    bool statics = bytes_ends_with(name, ">") && bytes_take_prefix(&name, "java.lang.Class<");
    name.size -= statics;
    struct bytes element = name;
    while (bytes_ends_with(element, "[]"))
        element.size -= 2;
    return (struct heap_type_name){element, bytes_after(name, element.size), statics};
}
