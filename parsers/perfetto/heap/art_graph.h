/* A Java heap dump that arrives as HeapGraph packets. Objects come first, and go straight into the
 * tables; the classes and names that they refer to come last, and are applied when the dump ends.
 */
#ifndef PARSERS_PERFETTO_HEAP_ART_GRAPH_H
#define PARSERS_PERFETTO_HEAP_ART_GRAPH_H

#include "parsers/load/stats.h"
#include "parsers/trackers/heap_dump.h"

extern const struct stat_def stat_heap_graph_malformed_packet;

struct art_type {
    uint64_t id;
    row_id class;   /* NO_ROW until an object uses it, or the dump ends */
    bool described; /* the rest is set */
    bool has_location;
    string_id name;
    uint64_t kind, location_id, superclass_id, loader_id;
    int64_t object_size;
    size_t first_field, field_count; /* its own reference fields, in `layouts` */
};

struct art_field {
    string_id name, type;
};

struct art_root {
    uint64_t object_id;
    uint64_t kind;
};

struct art_graph {
    struct heap_dump dump;
    uint64_t pid, next_index;
    uint64_t last_object_id;
    string_id heap_type; /* of the last object */

    VEC(struct art_type) types;
    struct row_map type_places;  /* from a type's id to its place in `types` */
    struct row_map class_places; /* likewise from its row */
    VEC(uint64_t) layouts;       /* field ids */
    VEC(struct art_field) fields;
    struct row_map field_places; /* by id */
    struct map locations;
    VEC(struct art_root) roots;
    struct map registry_sizes; /* from the row of a NativeAllocationRegistry */
};

/* The type with that id, added if it is new; NULL if memory runs out. It lasts until the next. */
MUST_CHECK struct art_type *art_graph_type(struct art_graph *graph, uint64_t id);

/* The type's row of heap_graph_class, added if it has none. */
row_id art_graph_class(struct art_graph *graph, struct art_type *type);

/* The same from a type's id; NO_ROW if memory runs out. */
static ALWAYS_INLINE row_id art_graph_class_of(struct art_graph *graph, uint64_t id) {
    row_id place = row_map_get(&graph->type_places, id);
    if (LIKELY(place != NO_ROW && graph->types.items[place].class != NO_ROW))
        return graph->types.items[place].class;
    struct art_type *type = art_graph_type(graph, id);
    return type ? art_graph_class(graph, type) : NO_ROW;
}

/* The field ids of the references that gave theirs, by row of heap_graph_reference from `first`. */
struct art_field_ids {
    struct column ids;
    row_id first;
};

/* Completes the dump's rows. */
void art_graph_finish(struct art_graph *graph, const struct art_field_ids *field_ids);

void art_graph_destroy(struct art_graph *graph);

static inline int64_t art_size(uint64_t value) {
    return value > INT64_MAX ? INT64_MAX : (int64_t)value;
}

static inline void art_graph_count(struct art_graph *graph, const struct stat_def *stat) {
    stats_add(graph->dump.machine, stat, graph->dump.upid, 1);
}

#endif
