#include "store/schema/heaps.h"

/* The column "bool_value" is for the type "boolean", "int_value" for "int", and so on. */
void heap_derive_typed_value(struct table *table, struct column *column) {
    const struct heap_graph_primitive_table *fields = (struct heap_graph_primitive_table *)table;
    const struct column_def *def = &table->def->columns[column - table->columns];
    struct bytes name = bytes_of(def->name);
    struct bytes type =
        column == &fields->bool_value ? BYTES("boolean") : bytes_take_until(&name, '_');
    string_id wanted = string_pool_find(table->pool, type);
    for (row_id row = 0; wanted && row < table->row_count; row++) {
        if (column_string(&fields->field_type, row) != wanted)
            continue;
        /* Every field has a value, so what reads as NULL_INT is Long.MIN_VALUE, or -0.0. */
        int64_t bits = column_int(&fields->_value, row);
        double real;
        memcpy(&real, &bits, sizeof real);
        column_set_value(column, row,
                         def->type == COLUMN_REAL ? value_real(real) : value_int(bits));
    }
}

void heap_derive_from_dump(struct table *table, struct column *column) {
    const struct heap_graph_object_table *objects = (struct heap_graph_object_table *)table;
    const struct heap_graph_table *dumps = heap_graph_table(trace_of_table(table));
    const struct column *source = column == &objects->upid ? &dumps->upid : &dumps->ts;
    for (row_id row = 0; row < table->row_count; row++)
        column_set_int(column, row, column_int(source, column_row(&objects->_dump, row)));
}

void heap_derive_from_owner(struct table *table, struct column *column) {
    const struct heap_graph_reference_table *references =
        (struct heap_graph_reference_table *)table;
    const struct heap_graph_object_table *objects = heap_graph_object_table(trace_of_table(table));
    row_id left = table->row_count;
    for (row_id owner = 0; owner < objects->base.row_count; owner++) {
        row_id first = column_row(&objects->reference_set_id, owner);
        int64_t count = column_int(&objects->_reference_count, owner);
        for (row_id row = first; row - first < count && row < table->row_count && left;
             row++, left--)
            column_set_row(column, row, column == &references->owner_id ? owner : first);
    }
}

DEFINE_TABLE(heap_graph, HEAP_GRAPH_COLUMNS, "Java heap dumps.", .timed = true);
DEFINE_TABLE(heap_graph_class, HEAP_GRAPH_CLASS_COLUMNS, "The classes of each Java heap dump.");
DEFINE_TABLE(heap_graph_object, HEAP_GRAPH_OBJECT_COLUMNS, "The objects of each Java heap dump.");
DEFINE_TABLE(heap_graph_reference, HEAP_GRAPH_REFERENCE_COLUMNS,
             "The fields and array elements by which Java objects point to each other.");
DEFINE_TABLE(heap_graph_object_data, HEAP_GRAPH_OBJECT_DATA_COLUMNS,
             "The contents of Java objects, where the dump has them: mainly in .hprof files.");
DEFINE_TABLE(heap_graph_primitive, HEAP_GRAPH_PRIMITIVE_COLUMNS,
             "The numeric and boolean fields of Java objects: mainly from .hprof files.");
DEFINE_TABLE(heap_graph_thread_callsite, HEAP_GRAPH_THREAD_CALLSITE_COLUMNS,
             "Where threads were during a heap dump: all those of a JVM, or on Android the one "
             "that ran out of memory.");
DEFINE_TABLE(_heap_graph_oome, HEAP_GRAPH_OOME_COLUMNS, "OutOfMemoryErrors that caused dumps.");
