/* experimental_flamegraph: a heap dump, an allocation profile or CPU samples, as a tree with a row
 * for each node.
 *
 *     SELECT * FROM experimental_flamegraph('graph', <ts>, NULL, <upid>, NULL, NULL);
 *     SELECT * FROM experimental_flamegraph('native', <ts>, NULL, <upid>, NULL, 'malloc');
 *     SELECT * FROM experimental_flamegraph('perf', NULL, '>=10,<=20', NULL, '3,4', NULL);
 */
#include "base/hash.h"
#include "functions/heap/retention.h"
#include "functions/stacks/calls.h"
#include "store/schema/allocations.h"
#include "store/schema/samples.h"
#include "store/schema/tasks.h"

#define FLAME_COLUMNS(COLUMN)                                                          \
    COLUMN(id, ID, "The node.")                                                        \
    COLUMN(ts, INT, "The time asked for; for 'perf', that of the node's last sample.") \
    COLUMN(depth, INT, "0 for a root.")                                                \
    COLUMN(name, TEXT, "The class or function.")                                       \
    COLUMN(map_name, TEXT, "The function's binary, or 'JAVA'.")                        \
    COLUMN(count, INT, "Its own objects, unreleased allocations or samples.")          \
    COLUMN(cumulative_count, INT, "The same, with those of the nodes below it.")       \
    COLUMN(size, INT, "Their bytes; for samples, their count.")                        \
    COLUMN(cumulative_size, INT, "The same, with those of the nodes below it.")        \
    COLUMN(alloc_count, INT, "Its own allocations, freed or not.")                     \
    COLUMN(cumulative_alloc_count, INT, "The same, with those of the nodes below it.") \
    COLUMN(alloc_size, INT, "Their bytes.")                                            \
    COLUMN(cumulative_alloc_size, INT, "The same, with those of the nodes below it.")  \
    COLUMN(parent_id, INT, "The node above it.")                                       \
    COLUMN(source_file, TEXT, "The file that defines the function, if known.")         \
    COLUMN(line_number, INT, "The line of the first call that the node stands for.")
TABLE_STRUCT(flame, FLAME_COLUMNS);

enum argument {
    ARGUMENT_TYPE,
    ARGUMENT_TS,
    ARGUMENT_WINDOW,
    ARGUMENT_UPID,
    ARGUMENT_UPIDS,
    ARGUMENT_FOCUS
};

/* In the order of their columns. */
enum measure {
    COUNT,
    SIZE,
    ALLOCATED_COUNT,
    ALLOCATED_SIZE,
    MEASURES
};

struct flame_node {
    row_id parent;
    string_id name, mapping_name; /* in the result's strings */
    row_id symbol;
    int64_t ts;
    int64_t self[MEASURES], total[MEASURES];
    bool in_focus; /* it or a node above it has the text looked for */
    bool shown;    /* it is in focus, or above a node that is */
    row_id row;
};

struct flame {
    struct heap_query query;
    int64_t ts, upid;
    VEC(struct flame_node) nodes; /* a parent comes before its children */
    struct map by_key;
    row_id *node_of; /* by object, or by callsite */
    struct buffer text;
};

/* NO_ROW if memory runs out. */
static row_id add_node(struct flame *flame, struct flame_node node) {
    uint64_t key = hash_pair((uint64_t)node.parent << 32 | node.name, node.mapping_name);
    row_id known = map_get_row(&flame->by_key, key);
    if (known != NO_ROW)
        return known;
    node.ts = flame->ts;
    row_id added = (row_id)flame->nodes.count;
    return VEC_PUSH(&flame->nodes, node) && map_put(&flame->by_key, key, added) ? added : NO_ROW;
}

static void weigh(struct flame *flame, row_id node, enum measure count_measure, int64_t count,
                  int64_t size) {
    if (node == NO_ROW)
        return;
    int64_t *self = &flame->nodes.items[node].self[count_measure];
    self[0] = saturating_add(self[0], count);
    self[1] = saturating_add(self[1], size);
}

static row_id add_java_node(struct flame *flame, row_id parent, string_id name, int64_t size) {
    string_id java = string_pool_intern(flame->query.call->result->pool, BYTES("JAVA"));
    row_id node = add_node(flame, (struct flame_node){parent, name, java, NO_ROW});
    weigh(flame, node, COUNT, 1, size);
    return node;
}

static string_id join_names(struct flame *flame, const char *before, struct bytes name,
                            struct bytes root_type) {
    flame->text.size = 0;
    buffer_printf(&flame->text, "%s%.*s", before, BYTES_FORMAT(name));
    if (root_type.data)
        buffer_printf(&flame->text, " [%.*s]", BYTES_FORMAT(root_type));
    return string_pool_intern(flame->query.call->result->pool, buffer_bytes(&flame->text));
}

static row_id add_object(struct flame *flame, row_id parent, row_id object) {
    const struct heap *heap = &flame->query.heap;
    struct heap_amount amount = heap_amount_of(heap, object);
    string_id name = heap_class_name_of(heap, object);
    struct bytes class = trace_text(heap->trace, name);
    struct bytes root_type = column_text(&heap->objects->root_type, object);
    row_id node =
        add_java_node(flame, parent,
                      root_type.data ? join_names(flame, "", class, root_type) : name, amount.size);
    if (amount.native_size)
        add_java_node(flame, node, join_names(flame, "[native] ", class, root_type),
                      amount.native_size);
    return node;
}

/* Leaves only the edges that lie on a shortest path from some root. */
static void keep_shortest_edges(const struct heap *heap, struct graph *graph) {
    const struct column *distances = &heap->objects->root_distance;
    row_id kept = 0;
    for (row_id node = 0; node < graph->node_count; node++) {
        row_id edge = graph->first[node];
        graph->first[node] = kept;
        for (; edge < graph->first[node + 1]; edge++)
            if (column_int(distances, graph->targets[edge]) - 1 == column_int(distances, node))
                graph->targets[kept++] = graph->targets[edge];
    }
    graph->first[graph->node_count] = kept;
}

static row_id find_dump(const struct flame *flame) {
    const struct heap_graph_table *dumps = flame->query.heap.dumps;
    for (row_id dump = 0; dump < dumps->base.row_count; dump++)
        if (column_int(&dumps->ts, dump) == flame->ts &&
            column_int(&dumps->upid, dump) == flame->upid)
            return dump;
    return NO_ROW;
}

static bool grow_from_roots(struct flame *flame, const row_list *roots) {
    struct graph graph = {0};
    struct tree tree = {0};
    bool ok = heap_strong_graph(&flame->query, &graph);
    if (ok)
        keep_shortest_edges(&flame->query.heap, &graph);
    flame->node_of = mem_alloc(graph.node_count, sizeof *flame->node_of);
    ok = ok && flame->node_of && graph_depth_first(&graph, roots, &tree, &flame->query.pace);
    graph_free(&graph);
    for (row_id at = 0; ok && at < tree.count; at++) {
        row_id object = tree.order[at];
        row_id above = tree.parent[object];
        flame->node_of[object] =
            add_object(flame, above == NO_ROW ? NO_ROW : flame->node_of[above], object);
        ok = pace_step(&flame->query.pace);
    }
    tree_free(&tree);
    return ok;
}

static bool grow_heap_dump(struct flame *flame) {
    const struct heap *heap = &flame->query.heap;
    row_id dump = find_dump(flame);
    row_list all = {0};
    row_list roots = {0}; /* backwards, as a depth-first search takes them */
    bool ok = heap_list_roots(heap, &all);
    for (size_t i = all.count; i-- > 0;)
        if (heap_dump_of(heap, all.items[i]) == dump)
            VEC_PUSH(&roots, all.items[i]);
    VEC_FREE(&all);
    if (roots.count)
        ok = ok && grow_from_roots(flame, &roots);
    else if (column_int(&heap->dumps->_incomplete, dump) == 1)
        ok = error_set(flame->query.call->error,
                       "the dump lost its GC roots: record it with a larger buffer");
    else
        ok = error_set(flame->query.call->error, "heap_graph has no dump with that ts and upid");
    VEC_FREE(&roots);
    return ok;
}

/* Every callsite of the trace gets its nodes, whether or not it weighs anything. */
static bool grow_callsites(struct flame *flame) {
    struct trace *trace = flame->query.heap.trace;
    const struct stack_calls *calls =
        stack_calls_of(trace, flame->query.pace.interrupt, flame->query.call->error);
    row_id count = stack_profile_callsite_table(trace)->base.row_count;
    flame->node_of = mem_alloc(count, sizeof *flame->node_of);
    if (!calls || !flame->node_of)
        return false;
    for (row_id callsite = 0; callsite < count; callsite++) {
        row_id above = stack_calls_parent(calls, callsite);
        row_id node = above == NO_ROW ? NO_ROW : flame->node_of[above];
        struct call_span span = stack_calls_at(calls, callsite);
        for (size_t i = span.count; i-- > 0;) {
            const struct stack_call *call = &span.items[i];
            string_id name = string_pool_intern(flame->query.call->result->pool,
                                                stack_calls_text(calls, call->name));
            node =
                add_node(flame, (struct flame_node){node, name, call->mapping_name, call->symbol});
        }
        flame->node_of[callsite] = node;
        if (!pace_step(&flame->query.pace))
            return false;
    }
    return true;
}

static bool grow_allocations(struct flame *flame) {
    const struct heap_profile_allocation_table *rows =
        heap_profile_allocation_table(flame->query.heap.trace);
    if (!grow_callsites(flame))
        return false;
    bool found = false;
    for (row_id row = 0; row < rows->base.row_count; row++) {
        if (column_int(&rows->upid, row) != flame->upid || column_int(&rows->ts, row) > flame->ts)
            continue;
        found = true;
        row_id node = flame->node_of[column_row(&rows->callsite_id, row)];
        int64_t count = column_int(&rows->count, row);
        int64_t size = column_int(&rows->size, row);
        weigh(flame, node, COUNT, count, size);
        weigh(flame, node, ALLOCATED_COUNT, max_int(count, 0), max_int(size, 0));
    }
    return found ||
           error_set(flame->query.call->error, "that upid had allocated nothing by that ts");
}

/* Narrows [*first, *last] by each bound of ">=10,<20". The first bound is the nodes' default time.
 */
static bool read_window(struct flame *flame, int64_t *first, int64_t *last) {
    flame->ts = NULL_INT;
    struct bytes rest = host_read_text(flame->query.call->arguments[ARGUMENT_WINDOW]);
    while (rest.size) {
        struct bytes bound = bytes_trim(bytes_take_until(&rest, ','));
        bool above = bytes_take_prefix(&bound, ">");
        bool below = !above && bytes_take_prefix(&bound, "<");
        bool equal = bytes_take_prefix(&bound, "=");
        int64_t ts;
        if (!(above || below || equal) || !bytes_to_int(bytes_trim(bound), &ts))
            return error_set(flame->query.call->error, "ts_constraint must be like '>=10,<=20'");
        ts = saturating_add(ts, equal ? 0 : above - below);
        *first = below ? *first : max_int(*first, ts);
        *last = above ? *last : min_int(*last, ts);
        flame->ts = flame->ts == NULL_INT ? ts : flame->ts;
    }
    flame->ts = flame->ts == NULL_INT ? 0 : flame->ts;
    return true;
}

static bool grow_samples(struct flame *flame) {
    int64_t first = INT64_MIN;
    int64_t last = INT64_MAX;
    if (!read_window(flame, &first, &last) || !grow_callsites(flame))
        return false;
    struct map upids = {0};
    struct bytes rest = host_read_text(flame->query.call->arguments[ARGUMENT_UPIDS]);
    if (flame->upid != NULL_INT)
        map_put(&upids, (uint64_t)flame->upid, 1);
    for (int64_t upid; flame->upid == NULL_INT && rest.data;)
        if (bytes_to_int(bytes_trim(bytes_take_until(&rest, ',')), &upid))
            map_put(&upids, (uint64_t)upid, 1);
    const struct _sample_table *samples = _sample_table(flame->query.heap.trace);
    const struct column *owners = &thread_table(flame->query.heap.trace)->upid;
    for (row_id row = 0; row < samples->base.row_count; row++) {
        int64_t ts = column_int(&samples->ts, row);
        row_id callsite = column_row(&samples->callsite_id, row);
        if (ts < first || ts > last || callsite == NO_ROW || flame->node_of[callsite] == NO_ROW ||
            !map_find(&upids, (uint64_t)column_int(owners, column_row(&samples->utid, row))))
            continue;
        weigh(flame, flame->node_of[callsite], COUNT, 1, 1);
        flame->nodes.items[flame->node_of[callsite]].ts = ts;
    }
    map_free(&upids);
    return true;
}

static bool contains_ignoring_case(struct bytes text, struct bytes part) {
    for (size_t at = 0; at + part.size <= text.size; at++)
        if (bytes_equal_ignoring_case(bytes_first(bytes_after(text, at), part.size), part))
            return true;
    return false;
}

static void focus_and_add_up(struct flame *flame) {
    struct bytes wanted = host_read_text(flame->query.call->arguments[ARGUMENT_FOCUS]);
    struct flame_node *nodes = flame->nodes.items;
    VEC_FOR_EACH (&flame->nodes, node)
        node->shown = node->in_focus =
            (node->parent != NO_ROW && nodes[node->parent].in_focus) ||
            contains_ignoring_case(string_pool_get(flame->query.call->result->pool, node->name),
                                   wanted);
    for (size_t i = flame->nodes.count; i-- > 0;) {
        if (!nodes[i].shown)
            continue;
        struct flame_node *parent = nodes[i].parent == NO_ROW ? NULL : &nodes[nodes[i].parent];
        for (int measure = 0; measure < MEASURES; measure++) {
            int64_t *total = &nodes[i].total[measure];
            *total = saturating_add(*total, nodes[i].self[measure]);
            if (parent)
                parent->total[measure] = saturating_add(parent->total[measure], *total);
        }
        if (parent)
            parent->shown = true;
    }
}

static void write_node(struct flame *flame, struct flame_node *node) {
    struct flame_table *result = (struct flame_table *)flame->query.call->result;
    const struct stack_profile_symbol_table *symbols =
        stack_profile_symbol_table(flame->query.heap.trace);
    row_id parent = node->parent == NO_ROW ? NO_ROW : flame->nodes.items[node->parent].row;
    row_id row = node->row = table_add_row(&result->base);
    column_set_int(&result->ts, row, node->ts);
    column_set_int(&result->depth, row, max_int(column_int(&result->depth, parent), -1) + 1);
    column_set_string(&result->name, row, node->name);
    column_set_string(&result->map_name, row, node->mapping_name);
    struct column *column = &result->base.columns[&result->count - result->base.columns];
    for (int measure = 0; measure < MEASURES; measure++) {
        column_set_int(column++, row, node->self[measure]);
        column_set_int(column++, row, node->total[measure]);
    }
    column_set_row(&result->parent_id, row, parent);
    column_set_string(&result->source_file, row,
                      column_string(&symbols->source_file, node->symbol));
    column_set_int(&result->line_number, row, column_int(&symbols->line_number, node->symbol));
}

static int64_t integer_argument(const struct table_call *call, enum argument argument) {
    struct value value = host_read_value(call->arguments[argument]);
    return value.type == VALUE_INT ? value.integer : NULL_INT;
}

static bool grow(struct flame *flame) {
    struct table_call *call = flame->query.call;
    struct bytes type = host_read_text(call->arguments[ARGUMENT_TYPE]);
    flame->ts = integer_argument(call, ARGUMENT_TS);
    flame->upid = integer_argument(call, ARGUMENT_UPID);
    if (bytes_is(type, "perf")) {
        if (flame->upid == NULL_INT && !host_read_text(call->arguments[ARGUMENT_UPIDS]).data)
            return error_set(call->error, "'perf' needs a upid or a upid_group");
        return grow_samples(flame);
    }
    if (!bytes_is(type, "graph") && !bytes_is(type, "native"))
        return error_set(call->error, "the profile type must be 'graph', 'native' or 'perf'");
    if (flame->ts == NULL_INT || flame->upid == NULL_INT)
        return error_set(call->error, "'%.*s' needs an integer ts and upid", BYTES_FORMAT(type));
    return bytes_is(type, "graph") ? grow_heap_dump(flame) : grow_allocations(flame);
}

static void run(struct table_call *call) {
    struct flame flame = {heap_query_of(call)};
    if (grow(&flame)) {
        focus_and_add_up(&flame);
        VEC_FOR_EACH (&flame.nodes, node)
            if (node->shown)
                write_node(&flame, node);
    }
    VEC_FREE(&flame.nodes);
    map_free(&flame.by_key);
    mem_free(flame.node_of);
    buffer_free(&flame.text);
}

DEFINE_TABLE_FUNCTION(
    experimental_flamegraph,
    .table = TABLE_DEF(experimental_flamegraph, FLAME_COLUMNS,
                       "A Java heap dump by shortest paths, an allocation profile or CPU samples, "
                       "as a tree merged by name."),
    .parameters = {{"profile_type", "STRING", "'graph', 'native' or 'perf'."},
                   {"ts", "LONG", "The time of the dump, or up to which allocations count."},
                   {"ts_constraint", "STRING", "For 'perf': bounds on time, like '>=10,<=20'."},
                   {"upid", "LONG", "The process."},
                   {"upid_group", "STRING", "For 'perf', instead of upid: several, like '3,4'."},
                   {"focus_str", "STRING", "Keeps the paths through names that contain this."}},
    .needs_trace = true, .run = run);
