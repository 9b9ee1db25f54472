/* Chrome's memory-infra dumps. Each process has a packet, and edges may lead from one to another,
 * so the packets of one time are gathered into a graph before any row is written. */

#include "store/schema/memory_snapshots.h"
#include "base/sort.h"
#include "parsers/load/stats.h"
#include "parsers/perfetto/chrome/memory_graph.h"
#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/instant_tracks.h"
#include "parsers/trackers/process_tracker.h"
#include "protos/perfetto/chrome/memory.pb.h"
#include "protos/perfetto/packet.pb.h"

DEFINE_STAT(memory_snapshot_parser_failure, STAT_ERROR,
            "Parts of Chrome's memory snapshots that were malformed, or had no name or value.");
DEFINE_STAT(memory_snapshot_edge_ignored, STAT_INFO,
            "Edges of memory snapshots that lacked a node, or gave an owner a second target.");
DEFINE_STAT(memory_snapshot_ownership_cycle, STAT_ERROR,
            "Edges of memory snapshots that were dropped because they closed a cycle.");

static const char *const detail_levels[] = {"detailed", "light", "background"};

enum {
    UNITS_BYTES = 1
};

struct dump_edge {
    uint64_t source, target;
    uint32_t importance;
    bool is_overridable;
};

/* The snapshot that is being gathered. */
struct snapshot {
    struct machine *machine;
    bool is_open;
    int64_t ts;
    row_id row;
    struct memory_graph graph;
    struct key_map parts; /* from a pid to its row of process_memory_snapshot */
    struct map nodes;     /* from an id in the packets to a node of the graph */
    VEC(struct dump_edge) edges;
};

static void add_part(struct snapshot *snapshot, int64_t pid) {
    if (key_map_find(&snapshot->parts, KEY(pid)))
        return;
    struct process_memory_snapshot_table *parts =
        process_memory_snapshot_table(snapshot->machine->trace);
    row_id row = table_add_row(&parts->base);
    column_set_row(&parts->snapshot_id, row, snapshot->row);
    column_set_row(&parts->upid, row,
                   process_get(snapshot->machine, pid == MEMORY_SHARED_PID ? 0 : pid));
    key_map_put(&snapshot->parts, KEY(pid), row);
}

static void report_size(struct memory_node *node, struct wire_field size) {
    node->size = max_int(node->size, size.value > INT64_MAX ? INT64_MAX : wire_int64(size));
}

static void read_entry(struct machine *machine, struct memory_node *node, struct bytes entry) {
    struct trace *trace = machine->trace;
    struct wire_field fields[DUMP_ENTRY_FIELD_LIMIT];
    bool ok = wire_index(entry, fields, ARRAY_COUNT(fields));
    struct bytes name = fields[DUMP_ENTRY_NAME].bytes;
    struct wire_field number = fields[DUMP_ENTRY_VALUE_UINT64];
    struct wire_field text = fields[DUMP_ENTRY_VALUE_STRING];
    if (!ok || !(number.number || text.number)) {
        stats_count(machine, &stat_memory_snapshot_parser_failure);
        return;
    }
    if (number.number && bytes_is(name, "size")) {
        report_size(node, number);
        return;
    }
    string_id key = trace_intern_printf(trace, "%.*s.value", BYTES_FORMAT(name));
    if (!number.number) {
        args_add_string(&node->args, key, trace_intern(trace, wire_text(text)));
        return;
    }
    args_add_int(&node->args, key, wire_int64(number));
    /* Chrome gives its counts of objects no unit. */
    const char *unit = fields[DUMP_ENTRY_UNITS].value == UNITS_BYTES ? "bytes" : "objects";
    args_add_string(&node->args, trace_intern_printf(trace, "%.*s.unit", BYTES_FORMAT(name)),
                    trace_intern_text(trace, unit));
}

/* Several processes may report one global node. It is weak only if all of them say so. */
static void read_node(struct snapshot *snapshot, int64_t pid, struct bytes message) {
    struct machine *machine = snapshot->machine;
    struct wire_field fields[DUMP_NODE_FIELD_LIMIT];
    bool ok = wire_index(message, fields, ARRAY_COUNT(fields));
    struct bytes path = fields[DUMP_NODE_ABSOLUTE_NAME].bytes;
    if (bytes_starts_with(path, "global/"))
        pid = MEMORY_SHARED_PID;
    row_id id = ok ? memory_graph_node(&snapshot->graph, machine->trace, pid, path) : NO_ROW;
    if (id == NO_ROW) {
        stats_count(machine, &stat_memory_snapshot_parser_failure);
        return;
    }
    if (fields[DUMP_NODE_ID].value)
        map_put(&snapshot->nodes, fields[DUMP_NODE_ID].value, id);
    struct memory_node *node = &snapshot->graph.nodes.items[id];
    node->is_reported = true;
    node->is_strong |= !fields[DUMP_NODE_WEAK].value;
    report_size(node, fields[DUMP_NODE_SIZE_BYTES]);
    WIRE_FOR_EACH (field, message)
        if (field.number == DUMP_NODE_ENTRIES)
            read_entry(machine, node, field.bytes);
}

static void read_edge(struct snapshot *snapshot, struct bytes message) {
    uint64_t values[DUMP_EDGE_FIELD_LIMIT];
    wire_index_values(message, values, ARRAY_COUNT(values));
    struct dump_edge edge = {values[DUMP_EDGE_SOURCE_ID], values[DUMP_EDGE_TARGET_ID],
                             (uint32_t)values[DUMP_EDGE_IMPORTANCE],
                             values[DUMP_EDGE_OVERRIDABLE] != 0};
    VEC_PUSH(&snapshot->edges, edge);
}

static void read_process(struct snapshot *snapshot, struct bytes message) {
    int64_t pid = wire_uint32(wire_find(message, DUMP_PROCESS_PID));
    add_part(snapshot, pid);
    for (struct wire_field field; wire_next(&message, &field);) {
        if (!importer_running(snapshot->machine->importer))
            return;
        if (field.number == DUMP_PROCESS_ALLOCATOR_DUMPS)
            read_node(snapshot, pid, field.bytes);
        else if (field.number == DUMP_PROCESS_MEMORY_EDGES)
            read_edge(snapshot, field.bytes);
    }
    if (message.size)
        stats_count(snapshot->machine, &stat_memory_snapshot_parser_failure);
}

/* A node owns one other at most. An edge that several processes report counts once. */
static bool link_edge(struct snapshot *snapshot, const struct dump_edge *edge) {
    row_id source = map_get_row(&snapshot->nodes, edge->source);
    row_id target = map_get_row(&snapshot->nodes, edge->target);
    if (source == NO_ROW || target == NO_ROW)
        return false;
    struct memory_node *owner = &snapshot->graph.nodes.items[source];
    if (owner->owned == target) {
        owner->importance = (uint32_t)max_int(owner->importance, edge->importance);
        owner->is_overridable &= edge->is_overridable;
    } else if (owner->owned == NO_ROW || (owner->is_overridable && !edge->is_overridable)) {
        owner->owned = target;
        owner->importance = edge->importance;
        owner->is_overridable = edge->is_overridable;
    }
    return owner->owned == target;
}

struct listed_node {
    row_id part, id;
    struct bytes path;
};

/* By process and path, with a node's descendants straight after it. */
static int compare_listed(const void *left, const void *right, void *unused) {
    (void)unused;
    const struct listed_node *a = left;
    const struct listed_node *b = right;
    if (a->part != b->part)
        return a->part < b->part ? -1 : 1;
    for (size_t i = 0; i < a->path.size && i < b->path.size; i++) {
        uint8_t x = (uint8_t)a->path.data[i];
        uint8_t y = (uint8_t)b->path.data[i];
        if (x != y)
            return x == '/' || (y != '/' && x < y) ? -1 : 1;
    }
    if (a->path.size != b->path.size)
        return a->path.size < b->path.size ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

/* `rows` has the row of each node that stays. */
static void write_node(struct snapshot *snapshot, const struct listed_node *listed,
                       const row_id *rows) {
    struct trace *trace = snapshot->machine->trace;
    struct memory_node *node = &snapshot->graph.nodes.items[listed->id];
    struct memory_snapshot_node_table *nodes = memory_snapshot_node_table(trace);
    row_id row = table_add_row(&nodes->base);
    column_set_row(&nodes->process_snapshot_id, row, listed->part);
    column_set_row(&nodes->parent_node_id, row,
                   node->parent == NO_ROW ? NO_ROW : rows[node->parent]);
    column_set_string(&nodes->path, row, node->path);
    column_set_int(&nodes->size, row, node->size);
    column_set_int(&nodes->effective_size, row, node->effective_size);
    column_set_row(&nodes->arg_set_id, row, arg_store_commit(&trace->args, &node->args));
    if (node->owned == NO_ROW)
        return;
    struct memory_snapshot_edge_table *edges = memory_snapshot_edge_table(trace);
    row_id edge = table_add_row(&edges->base);
    column_set_row(&edges->source_node_id, edge, row);
    column_set_row(&edges->target_node_id, edge, rows[node->owned]);
    column_set_int(&edges->importance, edge, node->importance);
}

static void write_nodes(struct snapshot *snapshot) {
    struct trace *trace = snapshot->machine->trace;
    const struct memory_graph *graph = &snapshot->graph;
    VEC(struct listed_node) list = {0};
    for (row_id id = 0; id < graph->nodes.count; id++) {
        const struct memory_node *node = &graph->nodes.items[id];
        row_id part = key_map_get_row(&snapshot->parts, KEY(node->pid));
        if (node->is_strong)
            VEC_PUSH(&list, (struct listed_node){part, id, trace_text(trace, node->path)});
    }
    row_id *rows = list.count ? mem_zalloc(graph->nodes.count, sizeof *rows) : NULL;
    if (rows) {
        sort_items(list.items, list.count, sizeof *list.items, compare_listed, NULL);
        row_id next = memory_snapshot_node_table(trace)->base.row_count;
        VEC_FOR_EACH (&list, listed)
            rows[listed->id] = next++;
        for (size_t i = 0; i < list.count && importer_running(snapshot->machine->importer); i++)
            write_node(snapshot, &list.items[i], rows);
    }
    mem_free(rows);
    VEC_FREE(&list);
}

static void clear_snapshot(void *state) {
    struct snapshot *snapshot = state;
    memory_graph_free(&snapshot->graph);
    key_map_free(&snapshot->parts);
    map_free(&snapshot->nodes);
    VEC_FREE(&snapshot->edges);
    *snapshot = (struct snapshot){0};
}

static void close_snapshot(void *state) {
    struct snapshot *snapshot = state;
    struct machine *machine = snapshot->machine;
    if (!snapshot->is_open)
        return;
    VEC_FOR_EACH (&snapshot->edges, edge)
        if (!link_edge(snapshot, edge))
            stats_count(machine, &stat_memory_snapshot_edge_ignored);
    VEC_FOR_EACH (&snapshot->parts.entries, part) {
        int64_t pid;
        memcpy(&pid, key_map_key(part).data, sizeof pid);
        memory_graph_charge_tracing(&snapshot->graph, machine->trace, pid);
    }
    add_part(snapshot, MEMORY_SHARED_PID);
    if (memory_graph_solve(&snapshot->graph, machine->trace))
        write_nodes(snapshot);
    stats_add(machine, &stat_memory_snapshot_ownership_cycle, NULL_INT,
              (int64_t)snapshot->graph.cycles);
    clear_snapshot(snapshot);
}

static void open_snapshot(struct snapshot *snapshot, const struct packet *packet) {
    struct memory_snapshot_table *snapshots = memory_snapshot_table(packet->trace);
    row_id row = table_add_row(&snapshots->base);
    *snapshot = (struct snapshot){packet->machine, .is_open = true, .ts = packet->ts, .row = row};
    column_set_int(&snapshots->timestamp, row, packet->ts);
    column_set_row(&snapshots->track_id, row, track_of_global_instants(packet->machine));
    uint64_t level = wire_find(packet->payload, MEMORY_DUMP_LEVEL_OF_DETAIL).value;
    if (level < ARRAY_COUNT(detail_levels))
        column_set_text(&snapshots->detail_level, row, bytes_of(detail_levels[level]));
}

static const struct component snapshot_component = {
    sizeof(struct snapshot), .at[PHASE_LAST_EVENTS] = close_snapshot, .destroy = clear_snapshot};

static void parse_dump(const struct packet *packet) {
    struct snapshot *snapshot = source_component(packet->machine, &snapshot_component);
    if (!snapshot)
        return;
    if (snapshot->ts != packet->ts)
        close_snapshot(snapshot);
    if (!snapshot->is_open)
        open_snapshot(snapshot, packet);
    WIRE_FOR_EACH (field, packet->payload)
        if (field.number == MEMORY_DUMP_PROCESS_MEMORY_DUMPS)
            read_process(snapshot, field.bytes);
}

DEFINE_PACKET_HANDLER(memory_snapshot, .field = PACKET_MEMORY_TRACKER_SNAPSHOT,
                      .parse = parse_dump);
