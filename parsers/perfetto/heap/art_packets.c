/* HeapGraph packets: the Java heap dumps of the android.java_hprof data source. A dump is a run of
 * numbered packets on one sequence, all but the last marked as continued. */
#include "parsers/perfetto/heap/art_objects.h"
#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/process_tracker.h"
#include "protos/perfetto/interned_string.pb.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/profiles/java_heap.pb.h"

DEFINE_STAT(heap_graph_missing_packet, STAT_ERROR,
            "Gaps among the packets of a Java heap dump, by upid.",
            .advice = "Record with a larger buffer, which can hold the whole dump.",
            .from_trace = true, .indexed = true);
DEFINE_STAT(heap_graph_non_finalized_graph, STAT_DATA_LOSS,
            "Java heap dumps whose last packet, which has the classes and roots, never came.",
            .advice = "Record with a larger buffer, and for long enough that the dump can end.",
            .from_trace = true);

struct art_reader {
    struct key_map graphs;      /* from a sequence to its unfinished dump */
    struct art_objects objects; /* it holds memory only while a dump is unfinished */
};

static void read_type(struct art_graph *graph, struct bytes message) {
    struct wire_field fields[CLASS_FIELD_LIMIT];
    bool ok = wire_index(message, fields, ARRAY_COUNT(fields));
    struct art_type *type = ok ? art_graph_type(graph, fields[CLASS_ID].value) : NULL;
    if (!type) {
        art_graph_count(graph, &stat_heap_graph_malformed_packet);
        return;
    }
    type->described = true;
    type->name = trace_intern(graph->dump.heap.trace, fields[CLASS_CLASS_NAME].bytes);
    type->kind = fields[CLASS_KIND].value;
    type->has_location = fields[CLASS_LOCATION_ID].number;
    type->location_id = fields[CLASS_LOCATION_ID].value;
    type->superclass_id = fields[CLASS_SUPERCLASS_ID].value;
    type->loader_id = fields[CLASS_CLASSLOADER_ID].value;
    type->object_size = art_size(fields[CLASS_OBJECT_SIZE].value);
    type->first_field = graph->layouts.count;
    uint64_t id;
    for (struct wire_numbers ids = {message, CLASS_REFERENCE_FIELD_ID};
         wire_next_number(&ids, &id);)
        VEC_PUSH(&graph->layouts, id);
    type->field_count = graph->layouts.count - type->first_field;
}

/* The text is "<class>.<field>", perhaps after the field's type and a space. */
static void read_field_name(struct art_graph *graph, struct bytes message) {
    struct trace *trace = graph->dump.heap.trace;
    struct bytes name = wire_find(message, INTERNED_STRING_STR).bytes;
    struct bytes type = bytes_contains(name, " ") ? bytes_take_until(&name, ' ') : NO_BYTES;
    struct art_field field = {trace_intern(trace, name), trace_intern(trace, type)};
    if (VEC_PUSH(&graph->fields, field))
        row_map_remember(&graph->field_places, wire_find(message, INTERNED_STRING_IID).value,
                         (row_id)graph->fields.count - 1);
}

static void read_location(struct art_graph *graph, struct bytes message) {
    map_put(&graph->locations, wire_find(message, INTERNED_STRING_IID).value,
            trace_intern(graph->dump.heap.trace, wire_find(message, INTERNED_STRING_STR).bytes));
}

static void read_roots(struct art_graph *graph, struct bytes message) {
    struct art_root root = {.kind = wire_find(message, ROOTS_ROOT_TYPE).value};
    struct wire_numbers ids = {message, ROOTS_OBJECT_IDS};
    while (wire_next_number(&ids, &root.object_id))
        VEC_PUSH(&graph->roots, root);
}

static void mark_incomplete(struct art_graph *graph) {
    column_set_int(&graph->dump.heap.dumps->_incomplete, graph->dump.id, 1);
}

static void finish_graph(struct art_reader *reader, struct art_graph *graph) {
    art_objects_flush(&reader->objects);
    art_graph_finish(graph, &reader->objects.field_ids);
}

static void finish_early(struct art_reader *reader, struct art_graph *graph) {
    stats_count(graph->dump.machine, &stat_heap_graph_non_finalized_graph);
    mark_incomplete(graph);
    finish_graph(reader, graph);
}

static void finish_reader(void *state) {
    struct art_reader *reader = state;
    VEC_FOR_EACH (&reader->graphs.entries, entry)
        finish_early(reader, entry->pointer);
}

static void destroy_reader(void *state) {
    struct art_reader *reader = state;
    VEC_FOR_EACH (&reader->graphs.entries, entry)
        art_graph_destroy(entry->pointer);
    key_map_free(&reader->graphs);
    art_objects_free(&reader->objects);
}

static const struct component reader_component = {.size = sizeof(struct art_reader),
                                                  .at[PHASE_LAST_EVENTS] = finish_reader,
                                                  .destroy = destroy_reader};

/* The dump that a packet belongs to. One of another process or time ends the dump before it. */
static struct art_graph *graph_for(struct art_reader *reader, const struct packet *packet,
                                   uint64_t pid, uint64_t index) {
    struct art_graph *graph = key_map_get_pointer(&reader->graphs, KEY(packet->sequence_id));
    if (graph && graph->pid == pid && (graph->dump.ts == packet->ts || graph->next_index == index))
        return graph;
    if (graph) {
        finish_early(reader, graph);
        art_graph_destroy(graph);
        key_map_remove(&reader->graphs, KEY(packet->sequence_id));
    }
    if (!reader->graphs.entries.count) {
        art_objects_free(&reader->objects);
        art_objects_init(&reader->objects, packet->importer);
    }
    graph = mem_zalloc(1, sizeof *graph);
    if (!graph || !key_map_put_pointer(&reader->graphs, KEY(packet->sequence_id), graph)) {
        mem_free(graph);
        return NULL;
    }
    graph->pid = pid;
    heap_dump_init(&graph->dump, packet->machine, process_get(packet->machine, (uint32_t)pid),
                   packet->ts);
    return graph;
}

static void read_fields(struct art_reader *reader, struct art_graph *graph, struct bytes rest) {
    while (rest.size && importer_poll(graph->dump.machine->importer)) {
        struct bytes batch = rest;
        bool has_objects = false;
        struct wire_field field;
        while (batch.size - rest.size < ART_BATCH_SIZE && wire_next(&rest, &field)) {
            if (LIKELY(field.number == GRAPH_OBJECTS))
                has_objects = true;
            else if (field.number == GRAPH_TYPES)
                read_type(graph, field.bytes);
            else if (field.number == GRAPH_FIELD_NAMES)
                read_field_name(graph, field.bytes);
            else if (field.number == GRAPH_LOCATION_NAMES)
                read_location(graph, field.bytes);
            else if (field.number == GRAPH_ROOTS)
                read_roots(graph, field.bytes);
        }
        batch.size -= rest.size;
        if (has_objects)
            art_objects_queue(&reader->objects, graph, batch);
        if (batch.size < ART_BATCH_SIZE)
            return;
    }
}

static void parse_graph(const struct packet *packet) {
    struct art_reader *reader = source_component(packet->machine, &reader_component);
    struct wire_field head[GRAPH_FIELD_LIMIT];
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
    if (head[GRAPH_HEAP_BYTES_ALLOCATED].number)
        column_set_int(&graph->dump.heap.dumps->heap_size, graph->dump.id,
                       wire_int64(head[GRAPH_HEAP_BYTES_ALLOCATED]));

    read_fields(reader, graph, packet->payload);
    if (!head[GRAPH_CONTINUED].value) {
        finish_graph(reader, graph);
        art_graph_destroy(graph);
        key_map_remove(&reader->graphs, KEY(packet->sequence_id));
    }
    if (!reader->graphs.entries.count)
        art_objects_free(&reader->objects);
}

DEFINE_PACKET_HANDLER(heap_graph, .field = PACKET_HEAP_GRAPH, .parse = parse_graph);
