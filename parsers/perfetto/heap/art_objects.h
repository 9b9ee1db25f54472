/* The objects of HeapGraph packets, which are nearly all of their bytes. The pool decodes them, a
 * batch to a job, and they are added to the tables in order a few batches later. */
#ifndef PARSERS_PERFETTO_HEAP_ART_OBJECTS_H
#define PARSERS_PERFETTO_HEAP_ART_OBJECTS_H

#include "base/pool.h"
#include "parsers/perfetto/heap/art_graph.h"

enum {
    ART_BATCH_SIZE = 48 << 10, /* in bytes of a packet: decoded, it still fits a core's cache */
    ART_BATCHES = 6,
};

/* The fields that most objects have. */
struct art_object {
    uint64_t id, type_id, size;
    uint32_t targets_end, fields_end; /* in the batch's lists */
    uint32_t start, length;           /* of its message */
    bool is_relative;                 /* `id` is from that of the object before */
    bool has_more;                    /* the message has other fields too */
    bool is_sound;
};

typedef VEC(uint64_t) art_id_list;

struct art_batch {
    struct job job;
    struct art_graph *graph; /* NULL if the batch is free */
    struct buffer bytes;
    VEC(struct art_object) objects;
    art_id_list targets, fields; /* a null reference has the target 0 */
};

/* It must not move. A zeroed one may be freed. */
struct art_objects {
    struct pool *pool;
    struct art_field_ids field_ids;
    struct art_batch batches[ART_BATCHES];
    size_t oldest;
};

void art_objects_init(struct art_objects *objects, struct importer *importer);

/* Queues the objects among some whole fields of a HeapGraph, which it copies. */
void art_objects_queue(struct art_objects *objects, struct art_graph *graph, struct bytes fields);
/* Adds all that are queued. */
void art_objects_flush(struct art_objects *objects);
void art_objects_free(struct art_objects *objects);

#endif
