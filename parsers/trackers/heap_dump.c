#include "parsers/trackers/heap_dump.h"

#include "base/hash.h"

static void destroy_rows(void *state) {
    map_free(state);
}

/* From a process and a time to the row of heap_graph. */
static const struct component dump_rows = {.size = sizeof(struct map), .destroy = destroy_rows};

row_id heap_dump_row(struct machine *machine, row_id upid, int64_t ts) {
    struct map *rows = machine_component(machine, &dump_rows);
    bool added;
    struct map_entry *entry = rows ? map_insert(rows, hash_pair(upid, (uint64_t)ts), &added) : NULL;
    if (!entry)
        return NO_ROW;
    if (added) {
        struct heap_graph_table *dumps = heap_graph_table(machine->trace);
        row_id row = table_add_row(&dumps->base);
        column_set_int(&dumps->ts, row, ts);
        column_set_row(&dumps->upid, row, upid);
        entry->number = row;
    }
    return (row_id)entry->number;
}

void heap_dump_init(struct heap_dump *dump, struct machine *machine, row_id upid, int64_t ts) {
    *dump = (struct heap_dump){.machine = machine,
                               .heap = heap_of(machine->trace),
                               .id = heap_dump_row(machine, upid, ts),
                               .upid = upid,
                               .ts = ts};
}

static void forget_ids(struct heap_dump *dump) {
    VEC_FREE(&dump->objects);
    row_map_free(&dump->rows);
}

void heap_dump_free(struct heap_dump *dump) {
    forget_ids(dump);
    VEC_FREE(&dump->roots);
}

/* A rotation, so that ids which are not aligned stay distinct. */
static uint64_t dense_id(const struct heap_dump *dump, uint64_t id) {
    return id >> dump->alignment_bits | id << (-dump->alignment_bits & 63);
}

row_id heap_dump_find(const struct heap_dump *dump, uint64_t id) {
    return row_map_get(&dump->rows, dense_id(dump, id));
}

void heap_dump_expect(const struct heap_dump *dump, uint64_t id) {
    __builtin_prefetch(row_map_find(&dump->rows, dense_id(dump, id)));
}

row_id heap_dump_object(struct heap_dump *dump, uint64_t id) {
    row_id *place = row_map_place(&dump->rows, dense_id(dump, id));
    if (!place || *place != NO_ROW)
        return place ? *place : NO_ROW;
    struct heap_graph_object_table *objects = dump->heap.objects;
    row_id row = table_add_row(&objects->base);
    if (row == NO_ROW || !VEC_PUSH(&dump->objects, row))
        return NO_ROW;
    column_set_row(&objects->_dump, row, dump->id);
    column_set_int(&objects->self_size, row, -1);
    column_set_int(&objects->native_size, row, 0);
    column_set_int(&objects->type_id, row, 0);
    column_set_int(&objects->reachable, row, 0);
    column_set_int(&objects->root_distance, row, -1);
    return *place = row;
}

row_id heap_dump_add_class(struct heap_dump *dump) {
    row_id row = table_add_row(&dump->heap.classes->base);
    column_set_row(&dump->heap.classes->_dump, row, dump->id);
    return row;
}

row_id heap_dump_data(struct heap_dump *dump, row_id object) {
    row_id row = column_row(&dump->heap.objects->object_data_id, object);
    if (row == NO_ROW) {
        row = table_add_row(&dump->heap.data->base);
        column_set_row(&dump->heap.objects->object_data_id, object, row);
    }
    return row;
}

void heap_dump_add_primitive(struct heap_dump *dump, row_id set, row_id object, string_id name,
                             string_id type, int64_t bits) {
    struct heap_graph_primitive_table *primitives = dump->heap.primitives;
    row_id row = table_add_row(&primitives->base);
    column_set_row(&primitives->field_set_id, row, set);
    column_set_string(&primitives->field_name, row, name);
    column_set_string(&primitives->field_type, row, type);
    column_set_int(&primitives->_value, row, bits);
    if (row == set)
        column_set_row(&dump->heap.data->field_set_id, heap_dump_data(dump, object), set);
}

/* The two formats spell these with and without a prefix. */
static size_t permanence(struct bytes kind) {
    static const char *const ascending[] = {"JNI_LOCAL", "JNI_GLOBAL", "STICKY_CLASS"};
    size_t rank = ARRAY_COUNT(ascending);
    while (rank > 0 && !bytes_ends_with(kind, ascending[rank - 1]))
        rank--;
    return rank;
}

void heap_dump_add_root(struct heap_dump *dump, row_id object, const char *kind) {
    struct column *root_type = &dump->heap.objects->root_type;
    struct bytes before = column_text(root_type, object);
    if (object == NO_ROW || (before.data && permanence(before) >= permanence(bytes_of(kind))))
        return;
    if (before.data || VEC_PUSH(&dump->roots, object))
        column_set_text(root_type, object, bytes_of(kind));
}

void heap_dump_add_native_sizes(struct heap_dump *dump,
                                int64_t (*size_of)(void *context, row_id cleaner, row_id registry),
                                void *context) {
    const struct heap *heap = &dump->heap;
    string_id cleaner_class = heap_name(heap, "sun.misc.Cleaner");
    string_id referent_field = heap_name(heap, "java.lang.ref.Reference.referent");
    string_id thunk_field = heap_name(heap, "sun.misc.Cleaner.thunk");
    string_id registry_field =
        heap_name(heap, "libcore.util.NativeAllocationRegistry$CleanerThunk.this$0");
    VEC_FOR_EACH (&dump->objects, object) {
        if (heap_class_name_of(heap, *object) != cleaner_class)
            continue;
        if (!importer_running(dump->machine->importer))
            return;
        row_id referent = heap_follow(heap, *object, referent_field);
        row_id registry =
            heap_follow(heap, heap_follow(heap, *object, thunk_field), registry_field);
        if (referent == NO_ROW || registry == NO_ROW)
            continue;
        struct column *sizes = &heap->objects->native_size;
        column_set_int(sizes, referent,
                       saturating_add(column_int(sizes, referent),
                                      max_int(size_of(context, *object, registry), 0)));
    }
}

/* The referents of weak, phantom and finalizer references. Soft references count as strong. */
static void mark_weak_references(struct heap_dump *dump) {
    const struct heap *heap = &dump->heap;
    string_id referent = heap_name(heap, "java.lang.ref.Reference.referent");
    string_id weak = heap_name(heap, "KIND_WEAK_REFERENCE");
    string_id phantom = heap_name(heap, "KIND_PHANTOM_REFERENCE");
    string_id finalizer = heap_name(heap, "KIND_FINALIZER_REFERENCE");
    VEC_FOR_EACH (&dump->objects, object) {
        string_id kind = column_string(&heap->classes->kind, heap_class_of(heap, *object));
        if (LIKELY(kind != weak && kind != phantom && kind != finalizer))
            continue;
        HEAP_FOR_EACH_REFERENCE (heap, *object, reference)
            if (column_string(&heap->references->field_name, reference) == referent)
                column_set_int(&heap->references->_weak, reference, 1);
    }
}

static void reach(const struct heap *heap, row_id object, int64_t distance) {
    column_set_int(&heap->objects->reachable, object, 1);
    column_set_int(&heap->objects->root_distance, object, distance);
}

/* An object leads to its references, and those to their targets. Each step is started a few places
 * ahead in the queue, so that the search does not wait for memory. */
static ALWAYS_INLINE void prefetch_search(const struct heap *heap, const row_list *queue,
                                          size_t at) {
    enum {
        AHEAD = 8
    };
    if (at + (size_t)2 * AHEAD >= queue->count)
        return;
    column_prefetch(&heap->objects->reference_set_id, queue->items[at + (size_t)2 * AHEAD]);
    column_prefetch(&heap->objects->root_distance, queue->items[at + AHEAD]);
    row_id first = column_row(&heap->objects->reference_set_id, queue->items[at + AHEAD]);
    column_prefetch(&heap->references->_weak, first);
    column_prefetch(&heap->references->owned_id, first);
}

/* A breadth-first search, whose queue begins as the list of roots. */
void heap_dump_finish(struct heap_dump *dump) {
    mark_weak_references(dump);
    forget_ids(dump);
    const struct heap *heap = &dump->heap;
    row_list *queue = &dump->roots;
    VEC_FOR_EACH (queue, root)
        reach(heap, *root, 0);
    for (size_t at = 0; at < queue->count && importer_running(dump->machine->importer); at++) {
        row_id object = queue->items[at];
        prefetch_search(heap, queue, at);
        int64_t distance = column_int(&heap->objects->root_distance, object) + 1;
        HEAP_FOR_EACH_REFERENCE (heap, object, reference) {
            row_id target = heap_strong_target(heap, reference);
            if (column_int(&heap->objects->reachable, target) == 0 && VEC_PUSH(queue, target))
                reach(heap, target, distance);
        }
    }
    VEC_FREE(queue);
}
