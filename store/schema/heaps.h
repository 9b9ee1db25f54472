/* Java heap dumps. The objects of all dumps share the tables; a dump is one process at one time. */
#ifndef STORE_SCHEMA_HEAPS_H
#define STORE_SCHEMA_HEAPS_H

#include "store/trace.h"

void heap_derive_from_dump(struct table *table, struct column *column);
void heap_derive_from_owner(struct table *table, struct column *column);

#define HEAP_GRAPH_COLUMNS(COLUMN)                                                \
    COLUMN(id, ID, "The dump.")                                                   \
    COLUMN(ts, INT, "When it was taken: its objects' graph_sample_ts.")           \
    COLUMN(upid, INT, "The process.")                                             \
    COLUMN(dump_reason, TEXT, "'OOME' if an OutOfMemoryError caused it.")         \
    COLUMN(heap_size, INT, "The bytes in use, by the runtime's own count.")       \
    COLUMN(_has_values, INT, "1 if it has the values of fields.", .hidden = true) \
    COLUMN(_incomplete, INT, "1 if some of it was lost.", .hidden = true)
DECLARE_TABLE(heap_graph, HEAP_GRAPH_COLUMNS);

#define HEAP_GRAPH_CLASS_COLUMNS(COLUMN)                                                       \
    COLUMN(id, ID, "The class.")                                                               \
    COLUMN(name, TEXT, "Its name. The object that holds X's statics is a java.lang.Class<X>.") \
    COLUMN(deobfuscated_name, TEXT, "Its name in the source, if the trace has a mapping.")     \
    COLUMN(location, TEXT, "The file that it was loaded from.")                                \
    COLUMN(superclass_id, INT, "The class that it extends.")                                   \
    COLUMN(classloader_id, INT, "The object that loaded it.")                                  \
    COLUMN(kind, TEXT, "How the runtime treats it, such as 'KIND_WEAK_REFERENCE'.")            \
    COLUMN(_dump, INT, "Its row of heap_graph.", .hidden = true)
DECLARE_TABLE(heap_graph_class, HEAP_GRAPH_CLASS_COLUMNS);

#define HEAP_GRAPH_OBJECT_COLUMNS(COLUMN)                                                       \
    COLUMN(id, ID, "The object.")                                                               \
    COLUMN(upid, INT, "The process that was dumped.", .derive = heap_derive_from_dump)          \
    COLUMN(graph_sample_ts, INT, "When it was dumped.", .derive = heap_derive_from_dump)        \
    COLUMN(self_size, INT, "Its bytes on the Java heap; -1 if the dump only refers to it.")     \
    COLUMN(native_size, INT, "The native bytes that are registered to be freed with it.")       \
    COLUMN(reference_set_id, INT, "Its rows of heap_graph_reference.")                          \
    COLUMN(reachable, INT, "1 if a GC root leads to it through strong or soft references.")     \
    COLUMN(heap_type, TEXT, "Which of Android's heaps it is in: the app's, zygote's or image.") \
    COLUMN(type_id, INT, "Its class.")                                                          \
    COLUMN(root_type, TEXT, "The kind of GC root that it is, if it is one.")                    \
    COLUMN(root_distance, INT, "The fewest references from a root; -1 if it is unreachable.")   \
    COLUMN(object_data_id, INT, "Its row of heap_graph_object_data.")                           \
    COLUMN(_reference_count, INT, "Its references, which are adjacent.", .hidden = true)        \
    COLUMN(_dump, INT, "Its row of heap_graph.", .hidden = true)
DECLARE_TABLE(heap_graph_object, HEAP_GRAPH_OBJECT_COLUMNS);

#define HEAP_GRAPH_REFERENCE_COLUMNS(COLUMN)                                                     \
    COLUMN(id, ID, "The reference.")                                                             \
    COLUMN(reference_set_id, INT, "Shared by one object's references: the first one's id.",      \
           .derive = heap_derive_from_owner)                                                     \
    COLUMN(owner_id, INT, "The object that has the field.", .derive = heap_derive_from_owner)    \
    COLUMN(owned_id, INT, "The object that it points to.")                                       \
    COLUMN(field_name, TEXT, "The field, after the name of the class that declares it.")         \
    COLUMN(field_type_name, TEXT, "The field's type; in an .hprof, the class of its value.")     \
    COLUMN(deobfuscated_field_name, TEXT, "Its name in the source, if the trace has a mapping.") \
    COLUMN(_weak, INT, "1 if it does not keep its object alive.", .hidden = true)
DECLARE_TABLE(heap_graph_reference, HEAP_GRAPH_REFERENCE_COLUMNS);

#define HEAP_GRAPH_OBJECT_DATA_COLUMNS(COLUMN)                                      \
    COLUMN(id, ID, "What heap_graph_object.object_data_id refers to.")              \
    COLUMN(field_set_id, INT, "The object's rows of heap_graph_primitive.")         \
    COLUMN(value_string, TEXT, "The text of a java.lang.String.")                   \
    COLUMN(array_element_type, TEXT, "For a primitive array: 'byte', 'int', ...")   \
    COLUMN(array_element_count, INT, "The array's length.")                         \
    COLUMN(array_data_id, INT, "The array's number among those that have values.")  \
    COLUMN(array_data_hash, INT, "A hash of its elements, equal for equal arrays.") \
    COLUMN(_preview, TEXT, "How a byte array begins, if it repeats an earlier one.", .hidden = true)
DECLARE_TABLE(heap_graph_object_data, HEAP_GRAPH_OBJECT_DATA_COLUMNS);

/* A row has one value, so only `_value` is stored, and the typed columns are made if SQL asks. */
void heap_derive_typed_value(struct table *table, struct column *column);
#define HEAP_TYPED_VALUE(COLUMN, type, KIND)                           \
    COLUMN(type##_value, KIND, "Its value, if the type is " #type ".", \
           .derive = heap_derive_typed_value)

#define HEAP_GRAPH_PRIMITIVE_COLUMNS(COLUMN)                                            \
    COLUMN(id, ID, "The field of one object.")                                          \
    COLUMN(field_set_id, INT, "Shared by one object's fields: the first one's id.")     \
    COLUMN(field_name, TEXT, "Its name; unless it is static, after that of its class.") \
    COLUMN(field_type, TEXT, "Its type, which says which of the values is not NULL.")   \
    COLUMN(bool_value, INT, "Its value, if the type is boolean.",                       \
           .derive = heap_derive_typed_value)                                           \
    HEAP_TYPED_VALUE(COLUMN, byte, INT)                                                 \
    HEAP_TYPED_VALUE(COLUMN, char, INT)                                                 \
    HEAP_TYPED_VALUE(COLUMN, short, INT)                                                \
    HEAP_TYPED_VALUE(COLUMN, int, INT)                                                  \
    HEAP_TYPED_VALUE(COLUMN, long, ANY)                                                 \
    HEAP_TYPED_VALUE(COLUMN, float, REAL)                                               \
    HEAP_TYPED_VALUE(COLUMN, double, REAL)                                              \
    COLUMN(_value, INT, "The integer, or the bits of a double.", .hidden = true)
DECLARE_TABLE(heap_graph_primitive, HEAP_GRAPH_PRIMITIVE_COLUMNS);

#define HEAP_GRAPH_THREAD_CALLSITE_COLUMNS(COLUMN) \
    COLUMN(id, ID, "The stack.")                   \
    COLUMN(heap_graph_id, INT, "The dump.")        \
    COLUMN(utid, INT, "The thread.")               \
    COLUMN(callsite_id, INT, "Its innermost frame, in stack_profile_callsite.")
DECLARE_TABLE(heap_graph_thread_callsite, HEAP_GRAPH_THREAD_CALLSITE_COLUMNS);

#define HEAP_GRAPH_OOME_COLUMNS(COLUMN)                                         \
    COLUMN(id, ID, "The error.")                                                \
    COLUMN(heap_graph_id, INT, "The dump that it caused.")                      \
    COLUMN(allocation_size_bytes, INT, "The allocation that failed.")           \
    COLUMN(total_bytes_free, INT, "The free bytes in the heap.")                \
    COLUMN(free_bytes_until_oom, INT, "The bytes left below the heap's limit.") \
    COLUMN(error_msg, TEXT, "Its message.")
DECLARE_TABLE(_heap_graph_oome, HEAP_GRAPH_OOME_COLUMNS);

#endif
