/* The class trees, and the tables that show them. In a table, the native bytes of a node's objects
 * are a child of that node, named "[native] <class>". */
#include "functions/heap/class_tree.h"

#include "base/hash.h"

static row_id node_for(struct class_tree *tree, struct map *by_key, const struct heap *heap,
                       row_id parent, row_id object) {
    string_id name = heap_class_name_of(heap, object);
    if (parent < tree->nodes.count && tree->nodes.items[parent].name == name)
        return parent;
    uint64_t key =
        hash_pair((uint64_t)parent << 32 | name, column_string(&heap->objects->heap_type, object));
    if (parent == NO_ROW)
        key = hash_pair(key, (uint64_t)heap_dump_of(heap, object) << 32 |
                                 column_string(&heap->objects->root_type, object));
    row_id node = map_get_row(by_key, key);
    if (node != NO_ROW)
        return node;
    node = (row_id)tree->nodes.count;
    bool added = VEC_PUSH(&tree->nodes, (struct class_node){parent, name, object, object}) &&
                 map_put(by_key, key, node);
    return added ? node : NO_ROW;
}

static void add_object(struct class_node *node, const struct heap *heap,
                       const struct heap_dominators *dominators, row_id object) {
    struct heap_amount own = heap_amount_of(heap, object);
    heap_amount_add(&node->self, own);
    node->native_count += own.native_size > 0;
    if (object < node->first)
        node->first = object;
    if (dominators && heap_amount_bytes(dominators->retained[object]) >
                          heap_amount_bytes(dominators->retained[node->top]))
        node->top = object;
}

bool class_tree_build(struct class_tree *tree, struct heap_query *query, const struct tree *objects,
                      const struct heap_dominators *dominators) {
    row_id *node_of = mem_alloc(objects->node_count, sizeof *node_of);
    struct map by_key = {0};
    row_id at = 0;
    for (; node_of && at < objects->count && pace_step(&query->pace); at++) {
        row_id object = objects->order[at];
        row_id above = objects->parent[object];
        node_of[object] = node_for(tree, &by_key, &query->heap,
                                   above == NO_ROW ? NO_ROW : node_of[above], object);
        if (node_of[object] >= tree->nodes.count)
            break;
        add_object(&tree->nodes.items[node_of[object]], &query->heap, dominators, object);
    }
    mem_free(node_of);
    map_free(&by_key);
    for (size_t i = tree->nodes.count; i-- > 0;) {
        struct class_node *node = &tree->nodes.items[i];
        heap_amount_add(&node->total, node->self);
        node->total_native_count += node->native_count;
        if (node->parent != NO_ROW) {
            heap_amount_add(&tree->nodes.items[node->parent].total, node->total);
            tree->nodes.items[node->parent].total_native_count += node->total_native_count;
        }
    }
    return at == objects->count;
}

#define NODE_COLUMNS(COLUMN)                                                  \
    COLUMN(graph_sample_ts, INT, "When the dump was taken.")                  \
    COLUMN(upid, INT, "The process that was dumped.")                         \
    COLUMN(id, ID, "The node.")                                               \
    COLUMN(parent_id, INT, "The node above it; NULL at the top.")             \
    COLUMN(name, TEXT, "The class; '[native] ' first for its native memory.") \
    COLUMN(root_type, TEXT, "The kind of GC root that its objects are, if any.")
#define HEAP_TYPE_COLUMN(COLUMN, is_hidden) \
    COLUMN(heap_type, TEXT, "Which of Android's heaps they are in.", .hidden = (is_hidden))
#define SIZE_COLUMNS(COLUMN, are_hidden)                                          \
    COLUMN(self_count, INT, "The objects that the node stands for.")              \
    COLUMN(self_size, INT, "Their own bytes.")                                    \
    COLUMN(cumulative_count, INT, "self_count, with that of all nodes below it.", \
           .hidden = (are_hidden))                                                \
    COLUMN(cumulative_size, INT, "self_size, with that of all nodes below it.",   \
           .hidden = (are_hidden))

/* Two views of the same columns. */
#define SUMMARY_COLUMNS(COLUMN) \
    NODE_COLUMNS(COLUMN) HEAP_TYPE_COLUMN(COLUMN, true) SIZE_COLUMNS(COLUMN, false)
#define BARE_COLUMNS(COLUMN) \
    NODE_COLUMNS(COLUMN) HEAP_TYPE_COLUMN(COLUMN, false) SIZE_COLUMNS(COLUMN, true)
TABLE_STRUCT(class_nodes, SUMMARY_COLUMNS);

static row_id add_row(struct heap_query *query, const struct class_node *node, row_id parent) {
    struct class_nodes_table *result = (struct class_nodes_table *)query->call->result;
    const struct heap *heap = &query->heap;
    row_id dump = heap_dump_of(heap, node->first);
    row_id row = table_add_row(&result->base);
    column_set_int(&result->graph_sample_ts, row, column_int(&heap->dumps->ts, dump));
    column_set_int(&result->upid, row, column_int(&heap->dumps->upid, dump));
    column_set_row(&result->parent_id, row, parent);
    column_set_string(&result->root_type, row,
                      column_string(&heap->objects->root_type, node->first));
    return row;
}

static void write_native_row(struct heap_query *query, const struct class_node *node, row_id parent,
                             struct buffer *name) {
    struct class_nodes_table *result = (struct class_nodes_table *)query->call->result;
    row_id row = add_row(query, node, parent);
    name->size = 0;
    buffer_printf(name, "[native] %.*s", BYTES_FORMAT(trace_text(query->heap.trace, node->name)));
    column_set_text(&result->name, row, buffer_bytes(name));
    column_set_text(&result->heap_type, row, BYTES("HEAP_TYPE_NATIVE"));
    column_set_int(&result->self_count, row, node->native_count);
    column_set_int(&result->self_size, row, node->self.native_size);
    column_set_int(&result->cumulative_count, row, node->native_count);
    column_set_int(&result->cumulative_size, row, node->self.native_size);
}

static void write_tree(struct heap_query *query, const struct tree *objects) {
    struct class_nodes_table *result = (struct class_nodes_table *)query->call->result;
    struct class_tree tree = {0};
    if (!class_tree_build(&tree, query, objects, NULL))
        tree.nodes.count = 0;
    VEC_FOR_EACH (&tree.nodes, node) {
        row_id row = add_row(query, node, node->parent);
        column_set_string(&result->name, row, node->name);
        column_set_string(&result->heap_type, row,
                          column_string(&query->heap.objects->heap_type, node->first));
        column_set_int(&result->self_count, row, node->self.count);
        column_set_int(&result->self_size, row, node->self.size);
        column_set_int(&result->cumulative_count, row,
                       node->total.count + node->total_native_count);
        column_set_int(&result->cumulative_size, row, heap_amount_bytes(node->total));
    }
    struct buffer name = {0};
    for (row_id i = 0; i < tree.nodes.count; i++)
        if (tree.nodes.items[i].native_count)
            write_native_row(query, &tree.nodes.items[i], i, &name);
    buffer_free(&name);
    VEC_FREE(&tree.nodes);
}

static void run_by_paths(struct table_call *call) {
    struct heap_query query = heap_query_of(call);
    const struct heap_paths *paths = heap_paths_of(&query);
    if (paths)
        write_tree(&query, &paths->tree);
}

static void run_by_dominators(struct table_call *call) {
    struct heap_query query = heap_query_of(call);
    const struct heap_dominators *dominators = heap_dominators_of(&query);
    if (dominators)
        write_tree(&query, &dominators->tree);
}

#define DEFINE_CLASS_TREE(name, COLUMNS, module_name, function, description)                       \
    DEFINE_TABLE_FUNCTION(name, .table = TABLE_DEF(name, COLUMNS, description),                    \
                          .module = "android.memory.heap_graph." module_name, .needs_trace = true, \
                          .cached = true, .run = (function))

DEFINE_CLASS_TREE(_heap_graph_class_tree, BARE_COLUMNS, "class_tree", run_by_paths,
                  "The shortest paths from GC roots, merged by class.");
DEFINE_CLASS_TREE(android_heap_graph_class_summary_tree, SUMMARY_COLUMNS, "class_summary_tree",
                  run_by_paths,
                  "The shortest paths from GC roots to Java objects, merged by class, with sizes.");
DEFINE_CLASS_TREE(_heap_graph_dominator_class_tree, BARE_COLUMNS, "dominator_class_tree",
                  run_by_dominators, "The dominator tree, merged by class.");
DEFINE_CLASS_TREE(heap_retained_tree, SUMMARY_COLUMNS, "dominator_class_tree", run_by_dominators,
                  "The dominator tree of each Java heap dump, merged by class. A node's "
                  "cumulative_size is what its objects retain.");
