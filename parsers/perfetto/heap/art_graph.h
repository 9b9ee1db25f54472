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
    struct map type_places;  /* from a type's id to its place in `types` */
    struct map class_places; /* likewise from its row */
    VEC(uint64_t) layouts;   /* field ids */
    struct map fields;       /* from a field's id to its name << 32 | the name of its type */
    struct map locations;
    VEC(struct art_root) roots;
    struct map registry_sizes; /* from the row of a NativeAllocationRegistry */
};

/* The type with that id, added if it is new; NULL if memory runs out. It lasts until the next. */
MUST_CHECK struct art_type *art_graph_type(struct art_graph *graph, uint64_t id);

/* The type's row of heap_graph_class, added if it has none. */
row_id art_graph_class(struct art_graph *graph, struct art_type *type);

/* Completes the dump's rows. `field_ids` has the ids of the references that gave theirs. */
void art_graph_finish(struct art_graph *graph, const struct column *field_ids);

void art_graph_destroy(struct art_graph *graph);

static inline void art_graph_count(struct art_graph *graph, const struct stat_def *stat) {
    stats_add(graph->dump.machine, stat, graph->dump.upid, 1);
}

#endif
