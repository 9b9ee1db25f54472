/* Reads a .heapsnapshot: one JSON object, whose first member says what the numbers in the long
 * arrays after it mean. Only one item of an array is in memory at a time. */
#include "parsers/heapsnapshot/snapshot.h"
#include "parsers/input/json_file.h"
#include "parsers/load/format.h"
#include "parsers/load/stats.h"
#include "parsers/trackers/process_tracker.h"

DEFINE_STAT(heapsnapshot_missing_parts, STAT_ERROR,
            "Nodes, edges and strings that a .heapsnapshot refers to or counts, and does not hold.",
            .advice = "Objects or their names are missing. Take the snapshot again.");
DEFINE_STAT(heapsnapshot_part_not_read, STAT_DATA_LOSS,
            "Members of a .heapsnapshot that go into no table, such as allocation stacks.",
            .indexed = true, .advice = "Open the file in Chrome's DevTools to see them.");

enum {
    MAX_FIELDS = 32,     /* of a node or an edge */
    LONGEST_NUMBER = 24, /* with the byte after it */
};

/* Each list of names below is in this order. Those from REQUIRED on may be absent. */
enum {
    NODE_TYPE,
    NODE_NAME,
    NODE_ID,
    NODE_SIZE,
    NODE_EDGE_COUNT,
    NODE_REQUIRED,
    NODE_ATTACHMENT = NODE_REQUIRED
};
enum {
    EDGE_TYPE,
    EDGE_NAME,
    EDGE_TARGET,
    EDGE_REQUIRED
};
static const char *const node_fields[] = {"type",       "name",         "id", "self_size",
                                          "edge_count", "detachedness", NULL};
static const char *const edge_fields[] = {"type", "name_or_index", "to_node", NULL};

struct layout {
    size_t width;
    uint8_t meanings[MAX_FIELDS]; /* for each number of a record, its place in the list of names */
};

struct reader {
    struct v8_snapshot snapshot;
    struct input *input;
    enum json_fault fault;
    struct layout node, edge;
    int64_t node_count; /* as the header states it */
    struct buffer scratch;
};

static bool fail(struct reader *reader, enum json_fault fault) {
    if (!reader->fault)
        reader->fault = fault;
    return false;
}

/* The next byte that is not white space, which is not taken. */
static ALWAYS_INLINE char peek(struct reader *reader) {
    for (struct bytes window; (window = input_fill(reader->input, 1)).size;) {
        if (LIKELY(!char_is_space(window.data[0])))
            return window.data[0];
        if (!importer_running(reader->snapshot.importer))
            break;
        input_consume(reader->input, 1);
    }
    fail(reader, JSON_TRUNCATED);
    return '\0';
}

static ALWAYS_INLINE bool take_if(struct reader *reader, char c) {
    bool found = peek(reader) == c;
    input_consume(reader->input, found);
    return found;
}

static bool expect(struct reader *reader, char c) {
    return take_if(reader, c) || fail(reader, JSON_BAD_SYNTAX);
}

/* Moves to the next entry of an object or array, or takes its closing bracket. */
static ALWAYS_INLINE bool next_entry(struct reader *reader, char bracket) {
    if (reader->fault || !importer_running(reader->snapshot.importer))
        return false;
    take_if(reader, ',');
    return !take_if(reader, bracket) && !reader->fault;
}

/* The text of a whole value, which lasts until the input is next read. */
static struct bytes take_value(struct reader *reader) {
    for (size_t wanted = 1;;) {
        struct bytes window = input_fill(reader->input, wanted);
        struct json json = json_open(window);
        struct bytes text = json_skip(&json);
        if (!json.fault && json.at < bytes_end(window)) {
            input_consume(reader->input, (size_t)(json.at - window.data));
            return text;
        }
        bool needs_more = !json.fault || json.fault == JSON_TRUNCATED;
        if (!needs_more || window.size < wanted || !importer_poll(reader->snapshot.importer)) {
            fail(reader, needs_more ? JSON_TRUNCATED : json.fault);
            return NO_BYTES;
        }
        wanted = window.size * 2 + 1;
    }
}

static string_id take_string(struct reader *reader) {
    struct json json = json_open(take_value(reader));
    return trace_intern(reader->snapshot.importer->trace, json_string(&json, &reader->scratch));
}

static ALWAYS_INLINE uint64_t take_number(struct reader *reader) {
    struct bytes window = input_fill(reader->input, LONGEST_NUMBER);
    uint64_t number;
    const char *after = json_scan_integer(window.data, bytes_end(window), &number);
    if (LIKELY(after)) {
        input_consume(reader->input, (size_t)(after - window.data));
        return number;
    }
    struct json json = json_open(take_value(reader));
    int64_t other = json_int(&json);
    if (other == NULL_INT)
        fail(reader, JSON_BAD_SYNTAX);
    return (uint64_t)other;
}

/* False at the end of the array. */
static bool take_record(struct reader *reader, const struct layout *layout, uint64_t *record) {
    for (size_t i = 0; i < layout->width; i++) {
        if (!next_entry(reader, ']'))
            return i && fail(reader, JSON_BAD_SYNTAX);
        record[layout->meanings[i]] = take_number(reader);
    }
    return !reader->fault;
}

static uint32_t narrow(uint64_t number) {
    return (uint32_t)min_size(number, UINT32_MAX);
}

static void read_nodes(struct reader *reader) {
    struct v8_snapshot *snapshot = &reader->snapshot;
    for (uint64_t record[MAX_FIELDS] = {0}; take_record(reader, &reader->node, record);) {
        struct v8_node node = {narrow(record[NODE_NAME]), narrow(record[NODE_ID]),
                               narrow(record[NODE_EDGE_COUNT]),
                               (uint8_t)min_size(record[NODE_TYPE], V8_MAX_TYPES),
                               (uint8_t)min_size(record[NODE_ATTACHMENT], UINT8_MAX)};
        row_id object = heap_dump_object(&snapshot->dump, snapshot->nodes.count);
        if (object == NO_ROW || !VEC_PUSH(&snapshot->nodes, node))
            return;
        column_set_int(&snapshot->dump.heap.objects->self_size, object,
                       max_int((int64_t)record[NODE_SIZE], 0));
    }
}

/* An edge names its target by where that node's numbers start. */
static void read_edges(struct reader *reader) {
    struct v8_snapshot *snapshot = &reader->snapshot;
    for (uint64_t record[MAX_FIELDS] = {0}; take_record(reader, &reader->edge, record);) {
        uint64_t node = record[EDGE_TARGET] / reader->node.width;
        bool exists = node < snapshot->nodes.count && record[EDGE_TARGET] % reader->node.width == 0;
        row_id target = exists ? snapshot->first_object + (row_id)node : NO_ROW;
        struct v8_edge edge = {narrow(record[EDGE_NAME]),
                               (uint8_t)min_size(record[EDGE_TYPE], V8_MAX_TYPES)};
        if (heap_dump_add_reference(&snapshot->dump, target) == NO_ROW ||
            !VEC_PUSH(&snapshot->edges, edge))
            return;
    }
}

/* Whether there was anything in it. */
static bool skip_member(struct reader *reader) {
    if (!take_if(reader, '['))
        return take_value(reader).size;
    bool has_items = false;
    for (; next_entry(reader, ']'); has_items = true)
        take_value(reader);
    return has_items;
}

/* Every sound snapshot has such members, and they bear on no size or path. */
static bool describes_source(struct bytes key) {
    return bytes_is(key, "locations") || bytes_starts_with(key, "scope");
}

static void read_member(struct reader *reader, struct bytes key) {
    if (bytes_is(key, "nodes")) {
        if (expect(reader, '['))
            read_nodes(reader);
    } else if (bytes_is(key, "edges")) {
        if (expect(reader, '['))
            read_edges(reader);
    } else if (bytes_is(key, "strings")) {
        for (expect(reader, '['); next_entry(reader, ']');) {
            string_id text = take_string(reader);
            if (!reader->fault)
                VEC_PUSH(&reader->snapshot.strings, text);
        }
    } else if (skip_member(reader) && !describes_source(key)) {
        stats_count_kind(reader->snapshot.importer->host, &stat_heapsnapshot_part_not_read, key);
    }
}

static bool read_layout(struct json fields, const char *const *names, unsigned required,
                        struct layout *layout, struct buffer *scratch) {
    unsigned found = 0;
    JSON_FOR_EACH_ITEM (&fields) {
        if (layout->width == MAX_FIELDS)
            return false;
        struct bytes name = json_string(&fields, scratch);
        uint8_t meaning = 0;
        while (names[meaning] && !bytes_is(name, names[meaning]))
            meaning++;
        layout->meanings[layout->width++] = meaning;
        found |= 1U << meaning;
    }
    return !(~found & ((1U << required) - 1));
}

/* Of the fields' types, the one that is a list has the names for the field `type`. */
static void read_types(struct reader *reader, struct json types, string_id *names) {
    size_t count = 0;
    JSON_FOR_EACH_ITEM (&types)
        JSON_FOR_EACH_ITEM (&types) {
            struct bytes name = json_string(&types, &reader->scratch);
            if (count < V8_MAX_TYPES)
                names[count++] = trace_intern(reader->snapshot.importer->trace, name);
        }
}

static struct bytes take_key(struct reader *reader) {
    string_id key = take_string(reader);
    expect(reader, ':');
    return trace_text(reader->snapshot.importer->trace, key);
}

static bool read_header(struct reader *reader) {
    struct error *error = reader->snapshot.importer->error;
    if (!expect(reader, '{') || !bytes_is(take_key(reader), "snapshot"))
        return error_set(error, "the heap snapshot does not start with its member \"snapshot\": "
                                "load it as V8 wrote it, with its members in that order");
    struct bytes header = take_value(reader);
    if (reader->fault)
        return error_set(error, "the heap snapshot is cut or damaged inside its header");
    struct json count = json_member(header, "node_count");
    reader->node_count = json_int(&count);
    struct json member = json_member(header, "meta");
    struct bytes meta = json_skip(&member);
    read_types(reader, json_member(meta, "node_types"), reader->snapshot.node_types);
    read_types(reader, json_member(meta, "edge_types"), reader->snapshot.edge_types);
    return (read_layout(json_member(meta, "node_fields"), node_fields, NODE_REQUIRED, &reader->node,
                        &reader->scratch) &&
            read_layout(json_member(meta, "edge_fields"), edge_fields, EDGE_REQUIRED, &reader->edge,
                        &reader->scratch)) ||
           error_set(error,
                     "the heap snapshot's node_fields or edge_fields lack one that V8 writes, or "
                     "are more than %d",
                     MAX_FIELDS);
}

/* The file names no process and no time, so dumps are timed by the order that they are read in. */
static void begin_dump(struct v8_snapshot *snapshot) {
    struct machine *machine = snapshot->importer->host;
    row_id upid = process_get(machine, 0);
    row_id earlier_dumps = heap_graph_table(machine->trace)->base.row_count;
    int64_t ts = earlier_dumps;
    while (heap_dump_row(machine, upid, ts) < earlier_dumps)
        ts++;
    heap_dump_init(&snapshot->dump, machine, upid, ts);
    snapshot->first_object = snapshot->dump.heap.objects->base.row_count;
    snapshot->first_reference = snapshot->dump.heap.references->base.row_count;
}

static void end_dump(struct reader *reader) {
    struct v8_snapshot *snapshot = &reader->snapshot;
    struct machine *machine = snapshot->importer->host;
    int64_t missing = saturating_add(
        (int64_t)v8_snapshot_finish(snapshot),
        max_int(saturating_sub(reader->node_count, (int64_t)snapshot->nodes.count), 0));
    if (missing)
        stats_add(machine, &stat_heapsnapshot_missing_parts, NULL_INT, missing);
    if (reader->fault == JSON_TRUNCATED)
        stats_set(machine, &stat_trace_truncated, NULL_INT, 1);
    else if (reader->fault)
        stats_count(machine, &stat_trace_corrupt);
    if (missing || reader->fault)
        column_set_int(&snapshot->dump.heap.dumps->_incomplete, snapshot->dump.id, 1);
}

static bool has_more_text(struct reader *reader) {
    struct reader probe = {.snapshot.importer = reader->snapshot.importer, .input = reader->input};
    peek(&probe);
    return !probe.fault;
}

static void read_snapshot(struct importer *importer, struct input *input) {
    struct reader reader = {.snapshot.importer = importer, .input = input};
    if (read_header(&reader)) {
        begin_dump(&reader.snapshot);
        while (next_entry(&reader, '}')) {
            struct bytes key = take_key(&reader);
            if (!reader.fault)
                read_member(&reader, key);
        }
        if (!reader.fault && has_more_text(&reader))
            fail(&reader, JSON_BAD_SYNTAX);
        if (importer_poll(importer))
            end_dump(&reader);
    }
    heap_dump_free(&reader.snapshot.dump);
    VEC_FREE(&reader.snapshot.nodes);
    VEC_FREE(&reader.snapshot.edges);
    VEC_FREE(&reader.snapshot.strings);
    buffer_free(&reader.scratch);
}

static enum format_match sniff(struct bytes head) {
    return json_head_has(head, "snapshot") && bytes_contains(head, "\"node_fields\"")
               ? MATCH_SPECIFIC
               : MATCH_NONE;
}

DEFINE_FORMAT(heapsnapshot, .name = "V8 heap snapshot", .sniff = sniff, .read = read_snapshot);
