#include "parsers/trackers/heap_dump.h"

#include "base/key_map.h"
#include "base/pool.h"

static void destroy_rows(void *state) {
    key_map_free(state);
}

/* From a process and a time to the row of heap_graph. */
static const struct component dump_rows = {.size = sizeof(struct key_map), .destroy = destroy_rows};

row_id heap_dump_row(struct machine *machine, row_id upid, int64_t ts) {
    struct key_map *rows = machine_component(machine, &dump_rows);
    bool added;
    struct key_map_entry *entry =
        rows ? key_map_insert(rows, KEY(upid, (uint64_t)ts), &added) : NULL;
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

void heap_dump_free(struct heap_dump *dump) {
    VEC_FREE(&dump->runs);
    VEC_FREE(&dump->roots);
    row_map_free(&dump->rows);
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
    HEAP_DUMP_FOR_EACH_OBJECT (dump, object) {
        if (heap_class_name_of(heap, object) != cleaner_class)
            continue;
        if (!importer_running(dump->machine->importer))
            return;
        row_id referent = heap_follow(heap, object, referent_field);
        row_id registry = heap_follow(heap, heap_follow(heap, object, thunk_field), registry_field);
        if (referent == NO_ROW || registry == NO_ROW)
            continue;
        struct column *sizes = &heap->objects->native_size;
        column_set_int(sizes, referent,
                       saturating_add(max_int(column_int(sizes, referent), 0),
                                      max_int(size_of(context, object, registry), 0)));
    }
}

struct finisher {
    const struct heap_dump *dump;
    struct heap_completion completion;
};

/* The referents of weak, phantom and finalizer references. Soft references count as strong. */
static void mark_weak_references(const struct finisher *finisher) {
    const struct heap *heap = &finisher->dump->heap;
    string_id referent = heap_name(heap, "java.lang.ref.Reference.referent");
    string_id weak = heap_name(heap, "KIND_WEAK_REFERENCE");
    string_id phantom = heap_name(heap, "KIND_PHANTOM_REFERENCE");
    string_id finalizer = heap_name(heap, "KIND_FINALIZER_REFERENCE");
    HEAP_DUMP_FOR_EACH_OBJECT (finisher->dump, object) {
        string_id kind = column_string(&heap->classes->kind, heap_class_of(heap, object));
        if (LIKELY(kind != weak && kind != phantom && kind != finalizer))
            continue;
        if (finisher->completion.run)
            finisher->completion.run(finisher->completion.context, object);
        HEAP_FOR_EACH_REFERENCE (heap, object, reference)
            if (column_string(&heap->references->field_name, reference) == referent)
                column_set_int(&heap->references->_weak, reference, 1);
    }
}

/* It runs beside the search, and writes no column that the search reads or writes. */
static void complete_objects(void *context, size_t index) {
    (void)index;
    const struct finisher *finisher = context;
    struct heap_graph_object_table *objects = finisher->dump->heap.objects;
    row_id dump = finisher->dump->id;
    HEAP_DUMP_FOR_EACH_OBJECT (finisher->dump, object) {
        column_set_row(&objects->_dump, object, dump);
        if (!column_code(&objects->native_size, object))
            column_set_int(&objects->native_size, object, 0);
        if (UNLIKELY(!column_code(&objects->self_size, object))) {
            column_set_int(&objects->self_size, object, -1);
            column_set_int(&objects->type_id, object, 0);
        } else if (finisher->completion.run) {
            finisher->completion.run(finisher->completion.context, object);
        }
    }
}

/* A bit for each row from the dump's first. */
struct reached {
    uint64_t *words;
    row_id first, count;
};

static ALWAYS_INLINE bool is_reached(const struct reached *reached, row_id object) {
    row_id bit = object - reached->first;
    return reached->words[bit / 64] >> bit % 64 & 1;
}

static ALWAYS_INLINE void reach(struct reached *reached, row_id object) {
    row_id bit = object - reached->first;
    reached->words[bit / 64] |= (uint64_t)1 << bit % 64;
}

/* An object leads to its references, and those to their targets. Each step is started a few places
 * ahead in the level, so that the search does not wait for memory. */
static ALWAYS_INLINE void prefetch_search(const struct heap *heap, const row_list *level,
                                          size_t at) {
    enum {
        AHEAD = 8
    };
    if (at + (size_t)2 * AHEAD >= level->count)
        return;
    row_id later = level->items[at + (size_t)2 * AHEAD];
    column_prefetch(&heap->objects->reference_set_id, later);
    column_prefetch(&heap->objects->_reference_count, later);
    column_prefetch(&heap->objects->root_distance, later);
    row_id first = column_row(&heap->objects->reference_set_id, level->items[at + AHEAD]);
    column_prefetch(&heap->references->_weak, first);
    column_prefetch(&heap->references->owned_id, first);
}

/* Adds to `next` those of the targets that are new. It has no branch on that, which could not be
 * predicted, so the bits of many targets are fetched at once. */
static void keep_unreached(row_list *targets, struct reached *reached, row_list *next) {
    if (VEC_RESERVE(next, next->count + targets->count)) {
        VEC_FOR_EACH (targets, target) {
            next->items[next->count] = *target;
            next->count += !is_reached(reached, *target);
            reach(reached, *target);
        }
    }
    targets->count = 0;
}

/* A level that is a good part of the heap is read much faster in the order of its rows. */
static void sort_large_level(row_list *level, const struct reached *reached) {
    enum {
        MOST_WORDS_PER_OBJECT = 2
    };
    size_t size = reached->count / 64 + 1;
    if (level->count < 2 || level->count * MOST_WORDS_PER_OBJECT < size)
        return;
    struct reached members = {mem_zalloc(size, sizeof(uint64_t)), reached->first, reached->count};
    if (!members.words)
        return;
    VEC_FOR_EACH (level, object)
        reach(&members, *object);
    level->count = 0;
    for (size_t i = 0; i < size; i++)
        for (uint64_t word = members.words[i]; word; word &= word - 1)
            level->items[level->count++] =
                members.first + (row_id)(64 * i) + (row_id)__builtin_ctzll(word);
    mem_free(members.words);
}

/* Breadth first, a level at a time. The first is the list of roots. */
static void search(struct heap_dump *dump, struct reached *reached) {
    enum {
        TARGETS_AT_ONCE = 1024
    };
    const struct heap *heap = &dump->heap;
    row_list *level = &dump->roots;
    row_list targets = {0};
    row_list next = {0};
    VEC_FOR_EACH (level, root)
        reach(reached, *root);
    for (int64_t distance = 0; level->count; distance++) {
        sort_large_level(level, reached);
        for (size_t at = 0; at < level->count && importer_running(dump->machine->importer); at++) {
            prefetch_search(heap, level, at);
            column_set_int(&heap->objects->root_distance, level->items[at], distance);
            HEAP_FOR_EACH_REFERENCE (heap, level->items[at], reference) {
                row_id target = heap_strong_target(heap, reference);
                if (target - reached->first < reached->count)
                    VEC_PUSH(&targets, target);
            }
            if (targets.count >= TARGETS_AT_ONCE)
                keep_unreached(&targets, reached, &next);
        }
        keep_unreached(&targets, reached, &next);
        row_list done = *level;
        *level = next;
        next = done;
        next.count = 0;
    }
    VEC_FREE(&targets);
    VEC_FREE(&next);
    VEC_FREE(level);
}

static void find_reachable(struct heap_dump *dump) {
    struct reached reached = {.first = dump->runs.items[0].first};
    reached.count = VEC_LAST(&dump->runs)->end - reached.first;
    reached.words = mem_zalloc(reached.count / 64 + 1, sizeof *reached.words);
    if (!reached.words)
        return;
    search(dump, &reached);
    struct heap_graph_object_table *objects = dump->heap.objects;
    HEAP_DUMP_FOR_EACH_OBJECT (dump, object) {
        column_set_int(&objects->reachable, object, is_reached(&reached, object));
        if (!is_reached(&reached, object))
            column_set_int(&objects->root_distance, object, -1);
    }
    mem_free(reached.words);
}

void heap_dump_finish(struct heap_dump *dump, struct heap_completion completion) {
    row_map_free(&dump->rows);
    if (!dump->runs.count)
        return;
    struct finisher finisher = {dump, completion};
    mark_weak_references(&finisher);
    struct job completing = {complete_objects, &finisher};
    pool_submit(dump->machine->importer->pool, &completing);
    find_reachable(dump);
    pool_wait(dump->machine->importer->pool, &completing);
}
