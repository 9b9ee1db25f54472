/* What both kinds of Java heap dump do to fill the heap tables: number objects by their ids, add
 * references and fields, and work out what is reachable. */
#ifndef PARSERS_TRACKERS_HEAP_DUMP_H
#define PARSERS_TRACKERS_HEAP_DUMP_H

#include "base/row_map.h"
#include "parsers/load/importer.h"
#include "store/schema/heap_rows.h"

/* One dump while it is being read. A dump's ids mean nothing outside it. */
struct heap_dump {
    struct machine *machine;
    struct heap heap;
    row_id id; /* in heap_graph */
    row_id upid;
    int64_t ts;
    row_list objects; /* its rows of heap_graph_object */
    row_list roots;
    unsigned alignment_bits; /* the low bits of an id that are usually 0; set before the first */
    struct row_map rows;     /* by id */
};

/* The row of heap_graph for that process and time, added if there is none. */
row_id heap_dump_row(struct machine *machine, row_id upid, int64_t ts);

void heap_dump_init(struct heap_dump *dump, struct machine *machine, row_id upid, int64_t ts);
void heap_dump_free(struct heap_dump *dump);

/* The row of the object with that id, or NO_ROW. */
row_id heap_dump_find(const struct heap_dump *dump, uint64_t id);

/* Tells that the object will soon be looked up. */
void heap_dump_expect(const struct heap_dump *dump, uint64_t id);

/* The same, added if it is new: of class 0 and size -1. NO_ROW if memory runs out. */
row_id heap_dump_object(struct heap_dump *dump, uint64_t id);

/* A new row of heap_graph_class. */
row_id heap_dump_add_class(struct heap_dump *dump);

/* An object's references have to be added one after another, to a `set` that is the table's row
 * count before the first. `owned` may be NO_ROW. Returns the row, for the caller to name. */
static inline row_id heap_dump_add_reference(struct heap_dump *dump, row_id set, row_id owner,
                                             row_id owned) {
    struct heap_graph_reference_table *references = dump->heap.references;
    row_id row = table_add_row(&references->base);
    column_set_row(&references->owned_id, row, owned);
    if (row == set)
        column_set_row(&dump->heap.objects->reference_set_id, owner, set);
    if (row != NO_ROW)
        column_set_int(&dump->heap.objects->_reference_count, owner, row - set + 1);
    return row;
}

/* The object's row of heap_graph_object_data, added if it has none. */
row_id heap_dump_data(struct heap_dump *dump, row_id object);

/* Likewise for a field that is not a reference. `bits` is an integer, or those of a double. */
void heap_dump_add_primitive(struct heap_dump *dump, row_id set, row_id object, string_id name,
                             string_id type, int64_t bits);

/* Makes `object` a GC root; NO_ROW is ignored. Of several kinds, the most lasting stays. */
void heap_dump_add_root(struct heap_dump *dump, row_id object, const char *kind);

/* Android ties native memory to an object with a sun.misc.Cleaner, whose thunk belongs to a
 * NativeAllocationRegistry that knows the size. `size_of` gives the bytes that one cleaner stands
 * for, or 0. */
void heap_dump_add_native_sizes(struct heap_dump *dump,
                                int64_t (*size_of)(void *context, row_id cleaner, row_id registry),
                                void *context);

/* The last step, once references are named and classes have their kinds: sets `reachable` and
 * `root_distance`. No object can be looked up or added afterwards. */
void heap_dump_finish(struct heap_dump *dump);

#endif
