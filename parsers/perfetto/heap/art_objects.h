/* The objects of HeapGraph packets, which are nearly all of their bytes. They are decoded a batch
 * ahead of being added, so that the lookups of their targets, which may lie anywhere in the heap,
 * wait for memory together. */
#ifndef PARSERS_PERFETTO_HEAP_ART_OBJECTS_H
#define PARSERS_PERFETTO_HEAP_ART_OBJECTS_H

#include "parsers/perfetto/heap/art_graph.h"

enum {
    ART_OBJECT_BATCH = 64
};

/* The fields that most objects have. */
struct art_object {
    uint64_t id, type_id, size;
    size_t targets_end, fields_end; /* in the batch's lists */
    struct bytes rare;              /* the whole message, if it has other fields too */
    bool is_sound;
};

typedef VEC(uint64_t) art_id_list;

/* Zeroed, with `field_ids` of STORAGE_INT, it is ready. */
struct art_objects {
    struct column field_ids; /* by row of heap_graph_reference, for those that gave theirs */
    struct art_object batch[ART_OBJECT_BATCH];
    size_t count;
    art_id_list targets, fields; /* a null reference has the target 0 */
};

/* `message` must last until the next flush, which must come before an object of another graph. */
void art_objects_read(struct art_objects *objects, struct art_graph *graph, struct bytes message);
void art_objects_flush(struct art_objects *objects, struct art_graph *graph);
void art_objects_free(struct art_objects *objects);

#endif
