#include "parsers/perfetto/heap/art_graph.h"

#include "base/key_map.h"
#include "base/sort.h"
#include "protos/perfetto/profiles/java_heap.pb.h"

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
    /* The lowest bit of a registry's size says whether the memory came from malloc. */
    REGISTRY_MALLOCED_BIT = 1,
};

struct art_type *art_graph_type(struct art_graph *graph, uint64_t id) {
    row_id place = row_map_get(&graph->type_places, id);
    if (LIKELY(place != NO_ROW))
        return &graph->types.items[place];
    if (!VEC_PUSH(&graph->types, (struct art_type){.id = id, .class = NO_ROW}))
        return NULL;
    row_map_remember(&graph->type_places, id, (row_id)graph->types.count - 1);
    return VEC_LAST(&graph->types);
}

row_id art_graph_class(struct art_graph *graph, struct art_type *type) {
    if (UNLIKELY(type->class == NO_ROW)) {
        type->class = heap_dump_add_class(&graph->dump);
        row_map_remember(&graph->class_places, type->class, (row_id)(type - graph->types.items));
    }
    return type->class;
}

static const struct art_type *described_type(const struct art_graph *graph,
                                             const struct row_map *places, uint64_t key) {
    row_id place = row_map_get(places, key);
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
                            const struct art_field_ids *field_ids) {
    struct heap_graph_reference_table *references = graph->dump.heap.references;
    bool has_fields = !type || (type->kind != CLASS_WITHOUT_REFERENCES &&
                                type->kind != CLASS_OF_STRINGS && type->kind != CLASS_OF_ARRAYS);
    struct layout_walk walk = {.type = type};
    bool complete = true;
    HEAP_FOR_EACH_REFERENCE (&graph->dump.heap, object, reference) {
        uint64_t id = (uint64_t)column_int(&field_ids->ids, reference - field_ids->first);
        bool implied = id == (uint64_t)NULL_INT;
        if (implied && (!has_fields || column_string(&references->field_name, reference)))
            break;
        if (implied && !next_field(graph, &walk, &id))
            return false;
        row_id place = row_map_get(&graph->field_places, id);
        const struct art_field *field = place == NO_ROW ? NULL : &graph->fields.items[place];
        if (field) {
            column_set_string(&references->field_name, reference, field->name);
            column_set_string(&references->field_type_name, reference, field->type);
        }
        complete &= field || !implied;
    }
    return complete;
}

struct completer {
    struct art_graph *graph;
    const struct art_field_ids *field_ids;
    bool lacks_something;
};

static void complete_object(void *context, row_id object) {
    struct completer *completer = context;
    struct art_graph *graph = completer->graph;
    const struct heap *heap = &graph->dump.heap;
    bool has_size = column_int(&heap->objects->self_size, object);
    if (has_size && !heap_reference_count(heap, object))
        return;
    const struct art_type *type =
        described_type(graph, &graph->class_places, heap_class_of(heap, object));
    if (!has_size && type)
        column_set_int(&heap->objects->self_size, object, type->object_size);
    if (!name_references(graph, object, type, completer->field_ids) || (!has_size && !type))
        completer->lacks_something = true;
}

/* Where the row is kept of the plain class that has this one's name and location. */
static struct key_map_entry *plain_class(struct key_map *classes, const struct heap *heap,
                                         row_id class) {
    struct heap_type_name name = heap_split_type_name(column_text(&heap->classes->name, class));
    string_id element = string_pool_find(&heap->trace->strings, name.element);
    bool added;
    struct key_map_entry *entry = key_map_insert(
        classes, KEY(element, name.dimensions.size, column_string(&heap->classes->location, class)),
        &added);
    if (entry && added)
        entry->number = NO_ROW;
    return entry;
}

static row_id plain_class_of(struct key_map *classes, const struct heap *heap, row_id object) {
    const struct key_map_entry *entry = plain_class(classes, heap, heap_class_of(heap, object));
    return entry ? (row_id)entry->number : NO_ROW;
}

/* Older runtimes give a class's superclass only as a field of the object that holds its statics. */
static void link_superclasses(struct art_graph *graph) {
    const struct heap *heap = &graph->dump.heap;
    struct key_map plain_classes = {0};
    struct row_map statics_classes = {0}; /* a set */
    VEC_FOR_EACH (&graph->types, type) {
        struct heap_type_name name = heap_split_type_name(trace_text(heap->trace, type->name));
        if (!type->described || name.dimensions.size)
            continue;
        if (name.statics) {
            row_map_remember(&statics_classes, type->class, type->class);
            continue;
        }
        struct key_map_entry *entry = plain_class(&plain_classes, heap, type->class);
        if (entry)
            entry->number = type->class;
        const struct art_type *superclass = superclass_of(graph, type);
        if (superclass)
            column_set_row(&heap->classes->superclass_id, type->class, superclass->class);
    }
    string_id field = heap_name(heap, "java.lang.Class.superClass");
    HEAP_DUMP_FOR_EACH_OBJECT (&graph->dump, object) {
        if (!statics_classes.rows.count)
            break;
        bool is_class = row_map_get(&statics_classes, heap_class_of(heap, object)) != NO_ROW;
        row_id above = is_class ? heap_follow(heap, object, field) : NO_ROW;
        row_id class = above == NO_ROW ? NO_ROW : plain_class_of(&plain_classes, heap, object);
        if (class != NO_ROW && column_row(&heap->classes->superclass_id, class) == NO_ROW)
            column_set_row(&heap->classes->superclass_id, class,
                           plain_class_of(&plain_classes, heap, above));
    }
    key_map_free(&plain_classes);
    row_map_free(&statics_classes);
}

/* What the zygote and the boot image hold is never collected, so it counts as a root too. */
static void add_roots(struct art_graph *graph) {
    struct heap_dump *dump = &graph->dump;
    VEC_FOR_EACH (&graph->roots, root)
        heap_dump_add_root(dump, heap_dump_find(dump, root->object_id),
                           root_names[root->kind < ARRAY_COUNT(root_names) ? root->kind : 0]);
    string_id zygote = heap_name(&dump->heap, "HEAP_TYPE_ZYGOTE");
    string_id image = heap_name(&dump->heap, "HEAP_TYPE_BOOT_IMAGE");
    if (zygote == image) /* the trace has neither name */
        return;
    HEAP_DUMP_FOR_EACH_OBJECT (dump, object) {
        string_id type = column_string(&dump->heap.objects->heap_type, object);
        if (type == zygote || type == image)
            heap_dump_add_root(dump, object, "ROOT_VM_INTERNAL");
    }
}

static int64_t native_size_of(void *context, row_id cleaner, row_id registry) {
    const struct art_graph *graph = context;
    const struct heap *heap = &graph->dump.heap;
    bool has_run = heap_follow(heap, cleaner, heap_name(heap, "sun.misc.Cleaner.next")) == cleaner;
    return has_run ? 0 : map_get(&graph->registry_sizes, registry, 0) & ~REGISTRY_MALLOCED_BIT;
}

void art_graph_finish(struct art_graph *graph, const struct art_field_ids *field_ids) {
    write_classes(graph);
    add_roots(graph);
    struct completer completer = {graph, field_ids};
    heap_dump_finish(&graph->dump, (struct heap_completion){complete_object, &completer});
    if (completer.lacks_something)
        art_graph_count(graph, &stat_heap_graph_malformed_packet);
    link_superclasses(graph);
    if (graph->registry_sizes.count)
        heap_dump_add_native_sizes(&graph->dump, native_size_of, graph);
}

void art_graph_destroy(struct art_graph *graph) {
    if (!graph)
        return;
    heap_dump_free(&graph->dump);
    VEC_FREE(&graph->types);
    VEC_FREE(&graph->layouts);
    VEC_FREE(&graph->roots);
    VEC_FREE(&graph->fields);
    row_map_free(&graph->type_places);
    row_map_free(&graph->class_places);
    row_map_free(&graph->field_places);
    map_free(&graph->locations);
    map_free(&graph->registry_sizes);
    mem_free(graph);
}
