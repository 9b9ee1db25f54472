#include "parsers/perfetto/heap/art_graph.h"

#include "base/hash.h"
#include "base/sort.h"

DEFINE_STAT(heap_graph_malformed_packet, STAT_ERROR,
            "Parts of a Java heap dump that made no sense, by upid.", .from_trace = true,
            .indexed = true);
DEFINE_STAT(heap_graph_invalid_string_id, STAT_ERROR,
            "Classes of a Java heap dump whose location was never named, by upid.",
            .from_trace = true, .indexed = true);

/* Both lists are in the order of their enums' values. */
static const char *const kind_names[] = {"KIND_UNKNOWN",
                                         "KIND_NORMAL",
                                         "KIND_NOREFERENCES",
                                         "KIND_STRING",
                                         "KIND_ARRAY",
                                         "KIND_CLASS",
                                         "KIND_CLASSLOADER",
                                         "KIND_DEXCACHE",
                                         "KIND_SOFT_REFERENCE",
                                         "KIND_WEAK_REFERENCE",
                                         "KIND_FINALIZER_REFERENCE",
                                         "KIND_PHANTOM_REFERENCE"};
static const char *const root_names[] = {
    "ROOT_UNKNOWN",           "ROOT_JNI_GLOBAL",      "ROOT_JNI_LOCAL",    "ROOT_JAVA_FRAME",
    "ROOT_NATIVE_STACK",      "ROOT_STICKY_CLASS",    "ROOT_THREAD_BLOCK", "ROOT_MONITOR_USED",
    "ROOT_THREAD_OBJECT",     "ROOT_INTERNED_STRING", "ROOT_FINALIZING",   "ROOT_DEBUGGER",
    "ROOT_REFERENCE_CLEANUP", "ROOT_VM_INTERNAL",     "ROOT_JNI_MONITOR"};

enum {
    KIND_NO_REFERENCES = 2,
    KIND_STRING = 3,
    KIND_ARRAY = 4,
    /* The lowest bit of a registry's size says whether the memory came from malloc. */
    REGISTRY_MALLOCED_BIT = 1,
};

struct art_type *art_graph_type(struct art_graph *graph, uint64_t id) {
    row_id place = map_get_row(&graph->type_places, id);
    if (LIKELY(place != NO_ROW))
        return &graph->types.items[place];
    if (!VEC_PUSH(&graph->types, (struct art_type){.id = id, .class = NO_ROW}))
        return NULL;
    map_put(&graph->type_places, id, (int64_t)graph->types.count - 1);
    return VEC_LAST(&graph->types);
}

row_id art_graph_class(struct art_graph *graph, struct art_type *type) {
    if (UNLIKELY(type->class == NO_ROW)) {
        type->class = heap_dump_add_class(&graph->dump);
        map_put(&graph->class_places, type->class, type - graph->types.items);
    }
    return type->class;
}

static const struct art_type *described_type(const struct art_graph *graph,
                                             const struct map *places, uint64_t key) {
    row_id place = map_get_row(places, key);
    return place != NO_ROW && graph->types.items[place].described ? &graph->types.items[place]
                                                                  : NULL;
}

static const struct art_type *superclass_of(const struct art_graph *graph,
                                            const struct art_type *type) {
    return type->superclass_id ? described_type(graph, &graph->type_places, type->superclass_id)
                               : NULL;
}

static void write_class(struct art_graph *graph, struct art_type *type) {
    struct heap_graph_class_table *classes = graph->dump.heap.classes;
    row_id row = art_graph_class(graph, type);
    column_set_string(&classes->name, row, type->name);
    column_set_text(&classes->kind, row,
                    bytes_of(kind_names[type->kind < ARRAY_COUNT(kind_names) ? type->kind : 0]));
    if (type->loader_id)
        column_set_row(&classes->classloader_id, row,
                       heap_dump_object(&graph->dump, type->loader_id));
    if (!type->has_location)
        return;
    const struct map_entry *location = map_find(&graph->locations, type->location_id);
    if (location)
        column_set_string(&classes->location, row, (string_id)location->number);
    else
        art_graph_count(graph, &stat_heap_graph_invalid_string_id);
}

/* In the order of their ids, which numbers the classes that no object used. */
static void write_classes(struct art_graph *graph) {
    size_t count = graph->types.count;
    row_id *places = sort_identity(count);
    uint64_t *ids = mem_alloc(count, sizeof *ids);
    for (size_t i = 0; ids && i < count; i++)
        ids[i] = graph->types.items[i].id;
    bool sorted = places && ids && sort_rows_by_keys(places, ids, count);
    for (size_t i = 0; sorted && i < count; i++)
        if (graph->types.items[places[i]].described)
            write_class(graph, &graph->types.items[places[i]]);
    mem_free(places);
    mem_free(ids);
}

/* Steps through the reference fields of a class, and then of its superclasses. */
struct layout_walk {
    const struct art_type *type;
    size_t field, depth;
};

static bool next_field(const struct art_graph *graph, struct layout_walk *walk, uint64_t *id) {
    while (walk->type && walk->field == walk->type->field_count) {
        walk->type = ++walk->depth < HEAP_MAX_CLASS_DEPTH ? superclass_of(graph, walk->type) : NULL;
        walk->field = 0;
    }
    if (walk->type)
        *id = graph->layouts.items[walk->type->first_field + walk->field++];
    return walk->type;
}

/* A reference without a field id of its own takes the next one of its object's class. False if
 * the dump lacks something. */
static bool name_references(struct art_graph *graph, row_id object, const struct art_type *type,
                            const struct column *field_ids) {
    struct heap_graph_reference_table *references = graph->dump.heap.references;
    bool has_fields = !type || (type->kind != KIND_NO_REFERENCES && type->kind != KIND_STRING &&
                                type->kind != KIND_ARRAY);
    struct layout_walk walk = {.type = type};
    bool complete = true;
    HEAP_FOR_EACH_REFERENCE (&graph->dump.heap, object, reference) {
        uint64_t id = (uint64_t)column_int(field_ids, reference);
        bool implied = id == (uint64_t)NULL_INT;
        if (implied && (!has_fields || column_string(&references->field_name, reference)))
            break;
        if (implied && !next_field(graph, &walk, &id))
            return false;
        const struct map_entry *field = map_find(&graph->fields, id);
        if (field) {
            uint64_t names = (uint64_t)field->number;
            column_set_string(&references->field_name, reference, (string_id)(names >> 32));
            column_set_string(&references->field_type_name, reference, (string_id)names);
        }
        complete &= field || !implied;
    }
    return complete;
}

static void complete_objects(struct art_graph *graph, const struct column *field_ids) {
    const struct heap *heap = &graph->dump.heap;
    bool complete = true;
    VEC_FOR_EACH (&graph->dump.objects, object) {
        if (!importer_running(graph->dump.machine->importer))
            return;
        const struct art_type *type =
            described_type(graph, &graph->class_places, heap_class_of(heap, *object));
        if (column_int(&heap->objects->self_size, *object) == 0) {
            column_set_int(&heap->objects->self_size, *object, type ? type->object_size : 0);
            complete &= type != NULL;
        }
        complete &= name_references(graph, *object, type, field_ids);
    }
    if (!complete)
        art_graph_count(graph, &stat_heap_graph_malformed_packet);
}

/* The same for a class and for the class of the object that holds its statics. */
static uint64_t class_key(const struct heap *heap, row_id class) {
    struct heap_type_name name = heap_split_type_name(column_text(&heap->classes->name, class));
    return hash_pair(hash_pair(hash_bytes(name.element), name.dimensions.size),
                     column_string(&heap->classes->location, class));
}

/* Older runtimes give a class's superclass only as a field of the object that holds its statics. */
static void link_superclasses(struct art_graph *graph) {
    const struct heap *heap = &graph->dump.heap;
    struct map plain_classes = {0}; /* by class_key */
    struct map static_keys = {0};   /* by row */
    VEC_FOR_EACH (&graph->types, type) {
        struct heap_type_name name = heap_split_type_name(trace_text(heap->trace, type->name));
        if (!type->described || name.dimensions.size)
            continue;
        if (name.statics) {
            map_put(&static_keys, type->class, (int64_t)class_key(heap, type->class));
            continue;
        }
        map_put(&plain_classes, class_key(heap, type->class), type->class);
        const struct art_type *superclass = superclass_of(graph, type);
        if (superclass)
            column_set_row(&heap->classes->superclass_id, type->class, superclass->class);
    }
    string_id field = heap_name(heap, "java.lang.Class.superClass");
    for (size_t i = 0; static_keys.count && i < graph->dump.objects.count; i++) {
        row_id object = graph->dump.objects.items[i];
        const struct map_entry *own = map_find(&static_keys, heap_class_of(heap, object));
        row_id above = own ? heap_follow(heap, object, field) : NO_ROW;
        if (above == NO_ROW)
            continue;
        row_id class = map_get_row(&plain_classes, (uint64_t)own->number);
        if (column_row(&heap->classes->superclass_id, class) == NO_ROW)
            column_set_row(
                &heap->classes->superclass_id, class,
                map_get_row(&plain_classes, class_key(heap, heap_class_of(heap, above))));
    }
    map_free(&plain_classes);
    map_free(&static_keys);
}

/* What the zygote and the boot image hold is never collected, so it counts as a root too. */
static void add_roots(struct art_graph *graph) {
    struct heap_dump *dump = &graph->dump;
    VEC_FOR_EACH (&graph->roots, root)
        heap_dump_add_root(dump, heap_dump_find(dump, root->object_id),
                           root_names[root->kind < ARRAY_COUNT(root_names) ? root->kind : 0]);
    string_id zygote = heap_name(&dump->heap, "HEAP_TYPE_ZYGOTE");
    string_id image = heap_name(&dump->heap, "HEAP_TYPE_BOOT_IMAGE");
    VEC_FOR_EACH (&dump->objects, object) {
        string_id type = column_string(&dump->heap.objects->heap_type, *object);
        if (type == zygote || type == image)
            heap_dump_add_root(dump, *object, "ROOT_VM_INTERNAL");
    }
}

static int64_t native_size_of(void *context, row_id cleaner, row_id registry) {
    const struct art_graph *graph = context;
    const struct heap *heap = &graph->dump.heap;
    bool has_run = heap_follow(heap, cleaner, heap_name(heap, "sun.misc.Cleaner.next")) == cleaner;
    return has_run ? 0 : map_get(&graph->registry_sizes, registry, 0) & ~REGISTRY_MALLOCED_BIT;
}

void art_graph_finish(struct art_graph *graph, const struct column *field_ids) {
    write_classes(graph);
    complete_objects(graph, field_ids);
    link_superclasses(graph);
    add_roots(graph);
    if (graph->registry_sizes.count)
        heap_dump_add_native_sizes(&graph->dump, native_size_of, graph);
    heap_dump_finish(&graph->dump);
}

void art_graph_destroy(struct art_graph *graph) {
    if (!graph)
        return;
    heap_dump_free(&graph->dump);
    VEC_FREE(&graph->types);
    VEC_FREE(&graph->layouts);
    VEC_FREE(&graph->roots);
    map_free(&graph->type_places);
    map_free(&graph->class_places);
    map_free(&graph->fields);
    map_free(&graph->locations);
    map_free(&graph->registry_sizes);
    mem_free(graph);
}
