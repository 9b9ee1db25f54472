/* How the rows of the Java heap tables hang together, for those who write and those who read them.
 */
#ifndef STORE_SCHEMA_HEAP_ROWS_H
#define STORE_SCHEMA_HEAP_ROWS_H

#include "store/schema/heaps.h"

/* A walk up the superclasses stops here, which also ends one around a cycle. */
enum {
    HEAP_MAX_CLASS_DEPTH = 256
};

/* The tables of one trace. It borrows them, and sees rows that are added later. */
struct heap {
    struct trace *trace;
    struct heap_graph_table *dumps;
    struct heap_graph_class_table *classes;
    struct heap_graph_object_table *objects;
    struct heap_graph_reference_table *references;
    struct heap_graph_object_data_table *data;
    struct heap_graph_primitive_table *primitives;
};

struct heap heap_of(struct trace *trace);

/* The id of a name in the trace. If it is absent, an id that no cell holds. */
string_id heap_name(const struct heap *heap, const char *name);

/* The row after `row` in a set of adjacent rows, whose id is its first row; or NO_ROW. */
static inline row_id heap_next_in_set(const struct column *set_ids, row_id row) {
    uint64_t set = column_code(set_ids, row);
    return set && column_code(set_ids, row + 1) == set ? row + 1 : NO_ROW;
}

static inline row_id heap_reference_count(const struct heap *heap, row_id object) {
    uint64_t count = (uint64_t)column_int(&heap->objects->_reference_count, object);
    return count <= heap->references->base.row_count ? (row_id)count : 0;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the last argument is declared here. */
#define HEAP_FOR_EACH_REFERENCE(heap, object, reference)                            \
    for (row_id reference = column_row(&(heap)->objects->reference_set_id, object), \
                reference##_end = reference + heap_reference_count(heap, object);   \
         reference != reference##_end; reference++)

#define HEAP_FOR_EACH_PRIMITIVE(heap, object, field)                                      \
    for (row_id field = column_row(&(heap)->data->field_set_id,                           \
                                   column_row(&(heap)->objects->object_data_id, object)); \
         field != NO_ROW; field = heap_next_in_set(&(heap)->primitives->field_set_id, field))
/* NOLINTEND(bugprone-macro-parentheses) */

static inline row_id heap_class_of(const struct heap *heap, row_id object) {
    return column_row(&heap->objects->type_id, object);
}

static inline row_id heap_dump_of(const struct heap *heap, row_id object) {
    return column_row(&heap->objects->_dump, object);
}

/* These give the name in the source if it is known, and otherwise the one in the dump. */
static inline string_id heap_class_name(const struct heap *heap, row_id class) {
    string_id name = column_string(&heap->classes->deobfuscated_name, class);
    return name ? name : column_string(&heap->classes->name, class);
}

static inline string_id heap_class_name_of(const struct heap *heap, row_id object) {
    return heap_class_name(heap, heap_class_of(heap, object));
}

static inline string_id heap_field_name(const struct heap *heap, row_id reference) {
    string_id name = column_string(&heap->references->deobfuscated_field_name, reference);
    return name ? name : column_string(&heap->references->field_name, reference);
}

/* The object that a field points to, or NO_ROW. `object` may be NO_ROW. */
row_id heap_follow(const struct heap *heap, row_id object, string_id field);

/* The value of an integer or boolean field, or NULL_INT. */
int64_t heap_primitive(const struct heap *heap, row_id object, string_id field);

/* The object that the reference keeps alive, or NO_ROW. */
static inline row_id heap_strong_target(const struct heap *heap, row_id reference) {
    return column_code(&heap->references->_weak, reference)
               ? NO_ROW
               : column_row_below(&heap->references->owned_id, reference,
                                  heap->objects->base.row_count);
}

/* A class's name taken apart: "java.lang.Class<a.B[][]>" is a.B, with 2 dimensions, as statics. */
struct heap_type_name {
    struct bytes element;
    struct bytes dimensions; /* the brackets */
    bool statics;
};

struct heap_type_name heap_split_type_name(struct bytes name);

#endif
