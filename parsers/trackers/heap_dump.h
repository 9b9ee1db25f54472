/* What both kinds of Java heap dump do to fill the heap tables: number objects by their ids, add
 * references and fields, and work out what is reachable. */
#ifndef PARSERS_TRACKERS_HEAP_DUMP_H
#define PARSERS_TRACKERS_HEAP_DUMP_H

#include "base/row_map.h"
#include "parsers/load/importer.h"
#include "store/schema/heap_rows.h"

struct heap_row_run {
    row_id first, end;
};

/* One dump while it is being read. A dump's ids mean nothing outside it. */
struct heap_dump {
    struct machine *machine;
    struct heap heap;
    row_id id; /* in heap_graph */
    row_id upid;
    int64_t ts;
    VEC(struct heap_row_run) runs; /* its rows of heap_graph_object; other dumps' may lie between */
    row_list roots;
    unsigned alignment_bits; /* the low bits of an id that are usually 0; set before the first */
    struct row_map rows;     /* by id */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `object` is declared here. */
#define HEAP_DUMP_FOR_EACH_OBJECT(dump, object) \
    VEC_FOR_EACH (&(dump)->runs, object##_run)  \
        for (row_id object = object##_run->first; object < object##_run->end; object++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The row of heap_graph for that process and time, added if there is none. */
row_id heap_dump_row(struct machine *machine, row_id upid, int64_t ts);

void heap_dump_init(struct heap_dump *dump, struct machine *machine, row_id upid, int64_t ts);
void heap_dump_free(struct heap_dump *dump);

/* A rotation, so that ids which are not aligned stay distinct. */
static inline uint64_t heap_dump_key(const struct heap_dump *dump, uint64_t id) {
    return id >> dump->alignment_bits | id << (-dump->alignment_bits & 63);
}

/* The row of the object with that id, or NO_ROW. */
static inline row_id heap_dump_find(const struct heap_dump *dump, uint64_t id) {
    return row_map_get(&dump->rows, heap_dump_key(dump, id));
}

/* Tells that the object will soon be looked up. */
static ALWAYS_INLINE void heap_dump_expect(const struct heap_dump *dump, uint64_t id) {
    __builtin_prefetch(row_map_find(&dump->rows, heap_dump_key(dump, id)));
}

/* A step before that, for what heap_dump_expect itself has to read. */
static ALWAYS_INLINE void heap_dump_expect_page(const struct heap_dump *dump, uint64_t id) {
    uint64_t page = heap_dump_key(dump, id) / ROW_MAP_PAGE_SIZE;
    if (page < dump->rows.low_places.count)
        __builtin_prefetch(&dump->rows.low_places.items[page]);
    else
        map_prefetch(&dump->rows.high_places, page);
}

/* The object's row, added if it is new. NO_ROW if memory runs out. An object that never gets a size
 * ends as one of class 0 and size -1. */
static ALWAYS_INLINE row_id heap_dump_object(struct heap_dump *dump, uint64_t id) {
    row_id *place = row_map_place(&dump->rows, heap_dump_key(dump, id));
    if (!place || *place != NO_ROW)
        return place ? *place : NO_ROW;
    row_id row = table_add_row(&dump->heap.objects->base);
    if (UNLIKELY(!dump->runs.count || VEC_LAST(&dump->runs)->end != row) &&
        (row == NO_ROW || !VEC_PUSH(&dump->runs, (struct heap_row_run){row, row})))
        return NO_ROW;
    VEC_LAST(&dump->runs)->end++;
    return *place = row;
}

/* A new row of heap_graph_class. */
row_id heap_dump_add_class(struct heap_dump *dump);

/* `owned` may be NO_ROW. Returns the row, for the caller to name. */
static ALWAYS_INLINE row_id heap_dump_add_reference(struct heap_dump *dump, row_id owned) {
    row_id row = table_add_row(&dump->heap.references->base);
    column_set_row(&dump->heap.references->owned_id, row, owned);
    return row;
}

/* Gives `owner` the references that were added since their table had `first` rows. */
static ALWAYS_INLINE void heap_dump_own_references(struct heap_dump *dump, row_id owner,
                                                   row_id first) {
    row_id count = dump->heap.references->base.row_count - first;
    if (count) {
        column_set_row(&dump->heap.objects->reference_set_id, owner, first);
        column_set_int(&dump->heap.objects->_reference_count, owner, count);
    }
}

/* The object's row of heap_graph_object_data, added if it has none. */
row_id heap_dump_data(struct heap_dump *dump, row_id object);

/* An object's other fields have to be added one after another, to a `set` that is the table's row
 * count before the first. `bits` is an integer, or those of a double. */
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

/* What is left to do for each object: naming its references, say. It may run on another thread, and
 * twice, so it only sets self_size and the names of references. */
struct heap_completion {
    void (*run)(void *context, row_id object); /* may be NULL */
    void *context;
};

/* Once classes have their kinds and the roots are in: completes the objects, and sets `reachable`
 * and `root_distance`. No object can be looked up or added afterwards. */
void heap_dump_finish(struct heap_dump *dump, struct heap_completion completion);

#endif
