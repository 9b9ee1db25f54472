/* HeapGraph packets: the Java heap dumps of the android.java_hprof data source. A dump is a run of
 * numbered packets on one sequence, all but the last marked as continued. */
#include "parsers/perfetto/heap/art_graph.h"
#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/process_tracker.h"

DEFINE_STAT(heap_graph_missing_packet, STAT_ERROR,
            "Gaps among the packets of a Java heap dump, by upid.",
            .advice = "Record with a larger buffer, which can hold the whole dump.",
            .from_trace = true, .indexed = true);
DEFINE_STAT(heap_graph_non_finalized_graph, STAT_DATA_LOSS,
            "Java heap dumps whose last packet, which has the classes and roots, never came.",
            .advice = "Record with a larger buffer, and for long enough that the dump can end.",
            .from_trace = true);

enum {
    PACKET_HEAP_GRAPH = 56,

    GRAPH_PID = 1,
    GRAPH_OBJECT = 2,
    GRAPH_FIELD_NAME = 4,
    GRAPH_CONTINUED = 5,
    GRAPH_INDEX = 6,
    GRAPH_ROOT = 7,
    GRAPH_LOCATION = 8,
    GRAPH_TYPE = 9,
    GRAPH_BYTES_ALLOCATED = 10,

    OBJECT_ID = 1,
    OBJECT_TYPE = 2,
    OBJECT_SIZE = 3,
    OBJECT_FIELD_IDS = 4,
    OBJECT_TARGETS = 5,
    OBJECT_TARGET_BASE = 6,
    OBJECT_ID_DELTA = 7,
    OBJECT_REGISTRY_SIZE = 8,
    OBJECT_HEAP_TYPE = 9,
    OBJECT_INTERNAL_TARGETS = 10,
    OBJECT_BITMAP_ID = 11,
    OBJECT_BITMAP_SOURCE_ID = 12,
    OBJECT_BITMAP_WIDTH = 13,
    OBJECT_BITMAP_HEIGHT = 14,

    TYPE_ID = 1,
    TYPE_LOCATION = 2,
    TYPE_NAME = 3,
    TYPE_OBJECT_SIZE = 4,
    TYPE_SUPERCLASS = 5,
    TYPE_FIELD_IDS = 6,
    TYPE_KIND = 7,
    TYPE_LOADER = 8,

    ROOT_OBJECT_IDS = 1,
    ROOT_KIND = 2,

    STRING_ID = 1,
    STRING_TEXT = 2,
};

static const char *const heap_type_names[] = {NULL, "HEAP_TYPE_APP", "HEAP_TYPE_ZYGOTE",
                                              "HEAP_TYPE_BOOT_IMAGE"};

static const struct {
    uint32_t number;
    const char *name, *type;
} bitmap_fields[] = {
    {OBJECT_BITMAP_ID, "android.graphics.Bitmap.mId", "long"},
    {OBJECT_BITMAP_SOURCE_ID, "android.graphics.Bitmap.mSourceId", "long"},
    {OBJECT_BITMAP_WIDTH, "android.graphics.Bitmap.mWidth", "int"},
    {OBJECT_BITMAP_HEIGHT, "android.graphics.Bitmap.mHeight", "int"},
};

typedef VEC(uint64_t) id_list;

/* A HeapGraphObject, decoded. */
struct object_fields {
    uint64_t values[OBJECT_BITMAP_HEIGHT + 1]; /* its single fields, by number */
    uint32_t present;                          /* a bit for each */
    bool is_sound;
    id_list fields, targets, internal_targets;
};

/* Objects are decoded a batch ahead of being added, so that the lookups of their targets, which may
 * lie anywhere in the heap, wait for memory together. */
enum {
    OBJECT_BATCH = 32
};

struct art_reader {
    struct map graphs;       /* from a sequence to its unfinished dump */
    struct column field_ids; /* by row of heap_graph_reference */
    struct object_fields batch[OBJECT_BATCH];
    size_t batch_count;
};

static bool has(const struct object_fields *object, uint32_t number) {
    return object->present >> number & 1;
}

static bool append_ids(id_list *ids, struct wire_field field) {
    if (field.type != WIRE_BYTES)
        return VEC_PUSH(ids, field.value);
    for (uint64_t id; wire_next_packed(&field.bytes, &id);)
        VEC_PUSH(ids, id);
    return !field.bytes.size;
}

static bool decode_object(struct bytes message, struct object_fields *object) {
    object->fields.count = object->targets.count = object->internal_targets.count = 0;
    memset(object->values, 0, sizeof object->values);
    object->present = 0;
    bool ok = true;
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number == OBJECT_TARGETS) {
            ok &= append_ids(&object->targets, field);
        } else if (field.number == OBJECT_FIELD_IDS) {
            ok &= append_ids(&object->fields, field);
        } else if (field.number == OBJECT_INTERNAL_TARGETS) {
            ok &= append_ids(&object->internal_targets, field);
        } else if (field.number < ARRAY_COUNT(object->values)) {
            object->values[field.number] = field.value;
            object->present |= 1U << field.number;
        }
    }
    return ok && !message.size &&
           (!object->fields.count || object->fields.count == object->targets.count);
}

static void add_references(struct art_reader *reader, struct heap_dump *dump, row_id owner,
                           const struct object_fields *object) {
    uint64_t base = object->values[OBJECT_TARGET_BASE];
    struct heap_graph_reference_table *references = dump->heap.references;
    row_id set = references->base.row_count;
    for (size_t i = 0; i < object->targets.count; i++) {
        uint64_t id = object->targets.items[i];
        row_id row = heap_dump_add_reference(dump, set, owner,
                                             id ? heap_dump_object(dump, base + id) : NO_ROW);
        if (i < object->fields.count)
            column_set_int(&reader->field_ids, row, (int64_t)object->fields.items[i]);
    }
    VEC_FOR_EACH (&object->internal_targets, id) {
        row_id row = heap_dump_add_reference(dump, set, owner, heap_dump_object(dump, *id));
        column_set_text(&references->field_name, row, BYTES("runtimeInternalObjects"));
    }
}

static void add_bitmap_fields(struct heap_dump *dump, row_id row,
                              const struct object_fields *object) {
    struct trace *trace = dump->heap.trace;
    row_id set = dump->heap.primitives->base.row_count;
    for (size_t i = 0; i < ARRAY_COUNT(bitmap_fields); i++)
        if (has(object, bitmap_fields[i].number))
            heap_dump_add_primitive(dump, set, row, trace_intern_text(trace, bitmap_fields[i].name),
                                    trace_intern_text(trace, bitmap_fields[i].type),
                                    (int64_t)object->values[bitmap_fields[i].number]);
}

static int64_t size_from(uint64_t value) {
    return value > INT64_MAX ? INT64_MAX : (int64_t)value;
}

static void add_object(struct art_reader *reader, struct art_graph *graph,
                       const struct object_fields *object) {
    /* Even a bad object is the one that the next one's id and heap are relative to. */
    uint64_t delta = object->values[OBJECT_ID_DELTA];
    graph->last_object_id = delta ? graph->last_object_id + delta : object->values[OBJECT_ID];
    if (UNLIKELY(has(object, OBJECT_HEAP_TYPE))) {
        uint64_t type = object->values[OBJECT_HEAP_TYPE];
        graph->heap_type =
            trace_intern_text(graph->dump.heap.trace,
                              heap_type_names[type < ARRAY_COUNT(heap_type_names) ? type : 0]);
    }
    struct art_type *type =
        object->is_sound ? art_graph_type(graph, object->values[OBJECT_TYPE]) : NULL;
    if (!type) {
        art_graph_count(graph, &stat_heap_graph_malformed_packet);
        return;
    }
    struct heap_graph_object_table *objects = graph->dump.heap.objects;
    row_id row = heap_dump_object(&graph->dump, graph->last_object_id);
    column_set_row(&objects->type_id, row, art_graph_class(graph, type));
    column_set_int(&objects->self_size, row, size_from(object->values[OBJECT_SIZE]));
    column_set_string(&objects->heap_type, row, graph->heap_type);
    add_references(reader, &graph->dump, row, object);
    if (UNLIKELY(has(object, OBJECT_REGISTRY_SIZE)))
        map_put(&graph->registry_sizes, row, (int64_t)object->values[OBJECT_REGISTRY_SIZE]);
    if (UNLIKELY(object->present >> OBJECT_BITMAP_ID))
        add_bitmap_fields(&graph->dump, row, object);
}

static void add_batch(struct art_reader *reader, struct art_graph *graph) {
    const struct object_fields *end = reader->batch + reader->batch_count;
    for (const struct object_fields *object = reader->batch; object < end; object++)
        VEC_FOR_EACH (&object->targets, id)
            heap_dump_expect(&graph->dump, object->values[OBJECT_TARGET_BASE] + *id);
    for (const struct object_fields *object = reader->batch; object < end; object++)
        add_object(reader, graph, object);
    reader->batch_count = 0;
}

static void read_object(struct art_reader *reader, struct art_graph *graph, struct bytes message) {
    struct object_fields *object = &reader->batch[reader->batch_count++];
    object->is_sound = decode_object(message, object);
    if (reader->batch_count == OBJECT_BATCH)
        add_batch(reader, graph);
}

static void read_type(struct art_graph *graph, struct bytes message) {
    struct wire_field fields[TYPE_LOADER + 1];
    bool ok = wire_index(message, fields, ARRAY_COUNT(fields));
    struct art_type *type = ok ? art_graph_type(graph, fields[TYPE_ID].value) : NULL;
    if (!type) {
        art_graph_count(graph, &stat_heap_graph_malformed_packet);
        return;
    }
    type->described = true;
    type->name = trace_intern(graph->dump.heap.trace, fields[TYPE_NAME].bytes);
    type->kind = fields[TYPE_KIND].value;
    type->has_location = fields[TYPE_LOCATION].number;
    type->location_id = fields[TYPE_LOCATION].value;
    type->superclass_id = fields[TYPE_SUPERCLASS].value;
    type->loader_id = fields[TYPE_LOADER].value;
    type->object_size = size_from(fields[TYPE_OBJECT_SIZE].value);
    type->first_field = graph->layouts.count;
    uint64_t id;
    for (struct wire_numbers ids = {message, TYPE_FIELD_IDS}; wire_next_number(&ids, &id);)
        VEC_PUSH(&graph->layouts, id);
    type->field_count = graph->layouts.count - type->first_field;
}

/* The text is "<class>.<field>", perhaps after the field's type and a space. */
static void read_field_name(struct art_graph *graph, struct bytes message) {
    struct trace *trace = graph->dump.heap.trace;
    struct bytes name = wire_find(message, STRING_TEXT).bytes;
    struct bytes type = bytes_contains(name, " ") ? bytes_take_until(&name, ' ') : NO_BYTES;
    uint64_t names = (uint64_t)trace_intern(trace, name) << 32 | trace_intern(trace, type);
    map_put(&graph->fields, wire_find(message, STRING_ID).value, (int64_t)names);
}

static void read_location(struct art_graph *graph, struct bytes message) {
    map_put(&graph->locations, wire_find(message, STRING_ID).value,
            trace_intern(graph->dump.heap.trace, wire_find(message, STRING_TEXT).bytes));
}

static void read_roots(struct art_graph *graph, struct bytes message) {
    struct art_root root = {.kind = wire_find(message, ROOT_KIND).value};
    struct wire_numbers ids = {message, ROOT_OBJECT_IDS};
    while (wire_next_number(&ids, &root.object_id))
        VEC_PUSH(&graph->roots, root);
}

static void mark_incomplete(struct art_graph *graph) {
    column_set_int(&graph->dump.heap.dumps->_incomplete, graph->dump.id, 1);
}

static void finish_early(struct art_reader *reader, struct art_graph *graph) {
    stats_count(graph->dump.machine, &stat_heap_graph_non_finalized_graph);
    mark_incomplete(graph);
    art_graph_finish(graph, &reader->field_ids);
}

static void finish_reader(void *state) {
    struct art_reader *reader = state;
    MAP_FOR_EACH (&reader->graphs, entry)
        finish_early(reader, entry->pointer);
}

static void init_reader(void *state, struct machine *machine) {
    (void)machine;
    ((struct art_reader *)state)->field_ids.storage = STORAGE_INT;
}

static void destroy_reader(void *state) {
    struct art_reader *reader = state;
    MAP_FOR_EACH (&reader->graphs, entry)
        art_graph_destroy(entry->pointer);
    map_free(&reader->graphs);
    column_free(&reader->field_ids);
    for (size_t i = 0; i < OBJECT_BATCH; i++) {
        VEC_FREE(&reader->batch[i].fields);
        VEC_FREE(&reader->batch[i].targets);
        VEC_FREE(&reader->batch[i].internal_targets);
    }
}

static const struct component reader_component = {.size = sizeof(struct art_reader),
                                                  .init = init_reader,
                                                  .at[PHASE_LAST_EVENTS] = finish_reader,
                                                  .destroy = destroy_reader};

/* The dump that a packet belongs to. One of another process or time ends the dump before it. */
static struct art_graph *graph_for(struct art_reader *reader, const struct packet *packet,
                                   uint64_t pid, uint64_t index) {
    struct art_graph *graph = map_get_pointer(&reader->graphs, packet->sequence_id);
    if (graph && graph->pid == pid && (graph->dump.ts == packet->ts || graph->next_index == index))
        return graph;
    if (graph) {
        finish_early(reader, graph);
        art_graph_destroy(graph);
        map_remove(&reader->graphs, packet->sequence_id);
    }
    graph = mem_zalloc(1, sizeof *graph);
    if (!graph || !map_put_pointer(&reader->graphs, packet->sequence_id, graph)) {
        mem_free(graph);
        return NULL;
    }
    graph->pid = pid;
    heap_dump_init(&graph->dump, packet->machine, process_get(packet->machine, (uint32_t)pid),
                   packet->ts);
    return graph;
}

static void parse_graph(const struct packet *packet) {
    struct art_reader *reader = machine_component(packet->machine, &reader_component);
    struct wire_field head[GRAPH_BYTES_ALLOCATED + 1];
    bool whole = wire_index(packet->payload, head, ARRAY_COUNT(head));
    uint64_t index = head[GRAPH_INDEX].value;
    struct art_graph *graph =
        reader ? graph_for(reader, packet, head[GRAPH_PID].value, index) : NULL;
    if (!graph)
        return;
    if (!whole)
        art_graph_count(graph, &stat_heap_graph_malformed_packet);
    if (index != graph->next_index) {
        art_graph_count(graph, &stat_heap_graph_missing_packet);
        mark_incomplete(graph);
    }
    graph->next_index = index + 1;
    if (head[GRAPH_BYTES_ALLOCATED].number)
        column_set_int(&graph->dump.heap.dumps->heap_size, graph->dump.id,
                       wire_int64(head[GRAPH_BYTES_ALLOCATED]));

    struct bytes rest = packet->payload;
    for (struct wire_field field; importer_running(packet->importer) && wire_next(&rest, &field);) {
        if (field.number == GRAPH_OBJECT)
            read_object(reader, graph, field.bytes);
        else if (field.number == GRAPH_TYPE)
            read_type(graph, field.bytes);
        else if (field.number == GRAPH_FIELD_NAME)
            read_field_name(graph, field.bytes);
        else if (field.number == GRAPH_LOCATION)
            read_location(graph, field.bytes);
        else if (field.number == GRAPH_ROOT)
            read_roots(graph, field.bytes);
    }
    add_batch(reader, graph);
    if (!head[GRAPH_CONTINUED].value) {
        art_graph_finish(graph, &reader->field_ids);
        art_graph_destroy(graph);
        map_remove(&reader->graphs, packet->sequence_id);
    }
}

DEFINE_PACKET_HANDLER(heap_graph, .field = PACKET_HEAP_GRAPH, .parse = parse_graph);
