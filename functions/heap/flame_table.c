/* experimental_flamegraph: a heap dump, an allocation profile or CPU samples, as a tree with a row
 * for each node.
 *
 *     SELECT * FROM experimental_flamegraph('graph', <ts>, NULL, <upid>, NULL, NULL);
 *     SELECT * FROM experimental_flamegraph('native', <ts>, NULL, <upid>, NULL, 'malloc');
 *     SELECT * FROM experimental_flamegraph('perf', NULL, '>=10,<=20', NULL, '3,4', NULL);
 */
#include "functions/heap/retention.h"
#include "functions/stacks/calls.h"
#include "functions/stacks/flame_tree.h"
#include "functions/stacks/measures.h"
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
enum amount {
    COUNT,
    SIZE,
    ALLOCATED_COUNT,
    ALLOCATED_SIZE,
    AMOUNTS
};

/* In the tree, a node's `place` is its binary and its `origin` its symbol. Its `example` is its
 * last sample; and in the end, its row. */
struct flame {
    struct heap_query query;
    int64_t ts, upid;
    struct flame_tree tree; /* its strings are the result's */
    struct map keys;
    row_id *node_of; /* by object, or by callsite */
    struct buffer text;
};

/* NO_ROW if memory runs out. */
static row_id add_node(struct flame *flame, row_id parent, string_id name, string_id binary,
                       row_id symbol) {
    uint32_t key = flame_key_of_pair(&flame->keys, name, binary);
    return flame_tree_add(&flame->tree, (struct flame_node){parent, key, name, binary, symbol});
}

static void weigh(struct flame *flame, row_id node, enum amount count_amount, int64_t count,
                  int64_t size) {
    flame_tree_weigh(&flame->tree, node, count_amount, (double)count);
    flame_tree_weigh(&flame->tree, node, count_amount + 1, (double)size);
}

static row_id add_java_node(struct flame *flame, row_id parent, string_id name, int64_t size) {
    string_id java = string_pool_intern(flame->query.call->result->pool, BYTES("JAVA"));
    row_id node = add_node(flame, parent, name, java, NO_ROW);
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
            node = add_node(flame, node, name, call->mapping_name, call->symbol);
        }
        flame->node_of[callsite] = node;
        if (!pace_step(&flame->query.pace))
            return false;
    }
    return true;
}

static row_id node_of_callsite(const struct flame *flame, const struct column *column, row_id row) {
    row_id callsite = column_row_below(
        column, row, stack_profile_callsite_table(flame->query.call->trace)->base.row_count);
    return callsite == NO_ROW ? NO_ROW : flame->node_of[callsite];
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
        row_id node = node_of_callsite(flame, &rows->callsite_id, row);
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
    struct pace *pace = &flame->query.pace;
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
    for (row_id row = 0; row < samples->base.row_count && pace_step(pace); row++) {
        int64_t ts = column_int(&samples->ts, row);
        row_id node = node_of_callsite(flame, &samples->callsite_id, row);
        if (ts < first || ts > last || node == NO_ROW ||
            !map_find(&upids, (uint64_t)column_int(owners, column_row(&samples->utid, row))))
            continue;
        int64_t count = sample_count(flame->query.call->trace, row);
        weigh(flame, node, COUNT, count, count);
        flame->tree.nodes.items[node].example = row;
    }
    map_free(&upids);
    return !pace->error->code;
}

static bool contains_ignoring_case(struct bytes text, struct bytes part) {
    for (size_t at = 0; at + part.size <= text.size; at++)
        if (bytes_equal_ignoring_case(bytes_first(bytes_after(text, at), part.size), part))
            return true;
    return false;
}

enum focus {
    HIDDEN,
    ABOVE_FOCUS,
    IN_FOCUS /* it or a node above it has the text looked for */
};

/* What is hidden then weighs nothing. */
static void find_focus(struct flame *flame, uint8_t *focus) {
    struct bytes wanted = host_read_text(flame->query.call->arguments[ARGUMENT_FOCUS]);
    struct flame_tree *tree = &flame->tree;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct flame_node *node = &tree->nodes.items[i];
        if ((node->parent != NO_ROW && focus[node->parent]) ||
            contains_ignoring_case(string_pool_get(tree->strings, node->name), wanted))
            focus[i] = IN_FOCUS;
    }
    for (row_id i = (row_id)tree->nodes.count; i-- > 0;) {
        row_id parent = tree->nodes.items[i].parent;
        if (!focus[i])
            memset(flame_self(tree, i), 0, AMOUNTS * sizeof(double));
        else if (parent != NO_ROW && !focus[parent])
            focus[parent] = ABOVE_FOCUS;
    }
}

static void write_node(struct flame *flame, row_id at) {
    struct flame_table *result = (struct flame_table *)flame->query.call->result;
    const struct trace *trace = flame->query.call->trace;
    const struct stack_profile_symbol_table *symbols = stack_profile_symbol_table(trace);
    struct flame_node *node = &flame->tree.nodes.items[at];
    row_id row = table_add_row(&result->base);
    column_set_int(&result->ts, row,
                   node->example == NO_ROW ? flame->ts
                                           : column_int(&_sample_table(trace)->ts, node->example));
    node->example = row;
    column_set_int(&result->depth, row, node->depth);
    column_set_string(&result->name, row, node->name);
    column_set_string(&result->map_name, row, node->place);
    struct column *column = &result->base.columns[&result->count - result->base.columns];
    for (int amount = 0; amount < AMOUNTS; amount++) {
        column_set_int(column++, row, saturating_from_real(flame_self(&flame->tree, at)[amount]));
        column_set_int(column++, row, saturating_from_real(flame_total(&flame->tree, at)[amount]));
    }
    if (node->parent != NO_ROW)
        column_set_row(&result->parent_id, row, flame->tree.nodes.items[node->parent].example);
    if (node->origin == NO_ROW)
        return;
    column_set_text(&result->source_file, row, column_text(&symbols->source_file, node->origin));
    column_set_int(&result->line_number, row, column_int(&symbols->line_number, node->origin));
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
    struct flame flame = {heap_query_of(call), .tree = {call->result->pool, AMOUNTS}};
    uint8_t *focus = grow(&flame) ? mem_zalloc(flame.tree.nodes.count, sizeof *focus) : NULL;
    if (focus)
        find_focus(&flame, focus);
    bool added_up = focus && flame_tree_add_up(&flame.tree);
    for (row_id i = 0; added_up && i < flame.tree.nodes.count && pace_step(&flame.query.pace); i++)
        if (focus[i])
            write_node(&flame, i);
    mem_free(focus);
    flame_tree_free(&flame.tree);
    map_free(&flame.keys);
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
