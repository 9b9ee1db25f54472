/* Why each Java object is alive: its dominator, and a shortest path to it from a GC root.
 *
 * Each is computed once per trace, for all its dumps together, and is read-only afterwards. Nodes
 * are rows of heap_graph_object. The trees hold the reachable objects, and a tree's roots are the
 * objects that nothing in the heap stands above. */
#ifndef FUNCTIONS_HEAP_RETENTION_H
#define FUNCTIONS_HEAP_RETENTION_H

#include "functions/function.h"
#include "functions/graph/graph.h"
#include "functions/heap/library_classes.h"
#include "store/schema/heap_rows.h"

#define HEAP_DUMP_COLUMNS(COLUMN)                     \
    COLUMN(upid, INT, "The process that was dumped.") \
    COLUMN(graph_sample_ts, INT, "When it was dumped.")

/* One call of a table function about a trace's heaps. */
struct heap_query {
    struct table_call *call;
    struct heap heap;
    struct pace pace;
};

static inline struct heap_query heap_query_of(struct table_call *call) {
    return (struct heap_query){call, heap_of(call->trace), {&call->host->interrupt, call->error}};
}

/* Adds a row to a result that begins with HEAP_DUMP_COLUMNS. */
row_id heap_query_add_row(struct heap_query *query, row_id dump);

struct heap_amount {
    int64_t count, size, native_size;
};

static inline void heap_amount_add(struct heap_amount *sum, struct heap_amount more) {
    sum->count += more.count;
    sum->size = saturating_add(sum->size, more.size);
    sum->native_size = saturating_add(sum->native_size, more.native_size);
}

static inline struct heap_amount heap_amount_of(const struct heap *heap, row_id object) {
    return (struct heap_amount){1, max_int(column_int(&heap->objects->self_size, object), -1),
                                max_int(column_int(&heap->objects->native_size, object), 0)};
}

/* Java and native bytes together. */
static inline int64_t heap_amount_bytes(struct heap_amount amount) {
    return saturating_add(amount.size, amount.native_size);
}

/* Place 0 is no object: it stands above the GC roots. */
struct heap_dominators {
    struct dominator_list list;
    /* By place: what would be freed with the object, itself included. */
    row_id *counts;
    int64_t *sizes, *native_sizes;
};

static inline struct heap_amount heap_retained_at(const struct heap_dominators *dominators,
                                                  row_id place) {
    return (struct heap_amount){dominators->counts[place], dominators->sizes[place],
                                dominators->native_sizes[place]};
}

/* Nothing, for an object that is not reachable. */
static inline struct heap_amount heap_retained(const struct heap_dominators *dominators,
                                               row_id object) {
    row_id place = dominators->list.place[object];
    return place == TREE_OUTSIDE ? (struct heap_amount){0} : heap_retained_at(dominators, place);
}

/* Of a longer path, a text or a listing of many shows this many steps from each end. */
enum {
    HEAP_PATH_END_STEPS = 24
};

struct heap_paths {
    struct tree tree;
    /* By object. */
    row_id *via;  /* the reference from its parent; NO_ROW for a root */
    row_id *head; /* the last of the first HEAP_PATH_END_STEPS objects on its path */
};

/* All are borrowed from the trace. NULL sets the call's error. */
MUST_CHECK const struct heap_dominators *heap_dominators_of(struct heap_query *query);
MUST_CHECK const struct tree *heap_dominator_tree_of(struct heap_query *query);
MUST_CHECK const struct heap_paths *heap_paths_of(struct heap_query *query);

/* The objects at the two ends of the path to a reachable one, from the root down. */
struct heap_path_ends {
    row_id objects[2 * HEAP_PATH_END_STEPS];
    size_t count;
};

struct heap_path_ends heap_path_ends_of(const struct heap_paths *paths, row_id object);

/* Fills `roots` with the GC roots in the order that settles ties between shortest paths: by the
 * name of their class, and then by row. */
MUST_CHECK bool heap_list_roots(const struct heap *heap, row_list *roots);

/* The references that keep objects alive, with each object's targets in ascending order. */
MUST_CHECK bool heap_strong_graph(struct heap_query *query, struct graph *graph);

#endif
