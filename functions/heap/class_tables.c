/* The tables that show the class trees. The native bytes of a node's objects are a child of that
 * node, named "[native] <class>". What Perfetto calls the hash of a path is here one more than the
 * id of its node, so two paths never share one. */
#include "functions/heap/class_tree.h"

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
#define HASH_COLUMN(COLUMN, is_hidden) \
    COLUMN(path_hash_stable, INT, "The path_hash of its objects.", .hidden = (is_hidden))

/* Two views of the same columns. */
#define SUMMARY_COLUMNS(COLUMN) \
    NODE_COLUMNS(COLUMN)        \
    HEAP_TYPE_COLUMN(COLUMN, true) SIZE_COLUMNS(COLUMN, false) HASH_COLUMN(COLUMN, true)
#define BARE_COLUMNS(COLUMN) \
    NODE_COLUMNS(COLUMN)     \
    HEAP_TYPE_COLUMN(COLUMN, false) SIZE_COLUMNS(COLUMN, true) HASH_COLUMN(COLUMN, false)
TABLE_STRUCT(class_nodes, SUMMARY_COLUMNS);

static row_id add_row(struct heap_query *query, const struct flame_node *node, row_id parent) {
    struct class_nodes_table *result = (struct class_nodes_table *)query->call->result;
    const struct heap *heap = &query->heap;
    row_id dump = heap_dump_of(heap, node->origin);
    row_id row = table_add_row(&result->base);
    column_set_int(&result->graph_sample_ts, row, column_int(&heap->dumps->ts, dump));
    column_set_int(&result->upid, row, column_int(&heap->dumps->upid, dump));
    column_set_row(&result->parent_id, row, parent);
    column_set_int(&result->path_hash_stable, row, (int64_t)row + 1);
    column_set_string(&result->root_type, row,
                      column_string(&heap->objects->root_type, node->origin));
    return row;
}

static void write_native_row(struct heap_query *query, const struct class_tree *tree, row_id id,
                             struct buffer *name) {
    const struct flame_node *node = &tree->merged.nodes.items[id];
    struct class_nodes_table *result = (struct class_nodes_table *)query->call->result;
    row_id row = add_row(query, node, id);
    name->size = 0;
    buffer_printf(name, "[native] %.*s", BYTES_FORMAT(trace_text(query->heap.trace, node->name)));
    column_set_text(&result->name, row, buffer_bytes(name));
    column_set_text(&result->heap_type, row, BYTES("HEAP_TYPE_NATIVE"));
    column_set_int(&result->self_count, row, class_self(tree, id, CLASS_NATIVE_COUNT));
    column_set_int(&result->self_size, row, class_self(tree, id, CLASS_NATIVE_SIZE));
    column_set_int(&result->cumulative_count, row, class_self(tree, id, CLASS_NATIVE_COUNT));
    column_set_int(&result->cumulative_size, row, class_self(tree, id, CLASS_NATIVE_SIZE));
}

static void write_tree(struct heap_query *query, const struct tree *objects) {
    struct class_nodes_table *result = (struct class_nodes_table *)query->call->result;
    struct class_tree tree = {0};
    if (!class_tree_build(&tree, query, objects, NULL))
        tree.merged.nodes.count = 0;
    VEC_FOR_EACH (&tree.merged.nodes, node) {
        row_id row = add_row(query, node, node->parent);
        column_set_string(&result->name, row, node->name);
        column_set_string(&result->heap_type, row,
                          column_string(&query->heap.objects->heap_type, node->origin));
        column_set_int(&result->self_count, row, class_self(&tree, row, CLASS_COUNT));
        column_set_int(&result->self_size, row, class_self(&tree, row, CLASS_SIZE));
        column_set_int(&result->cumulative_count, row,
                       class_total(&tree, row, CLASS_COUNT) +
                           class_total(&tree, row, CLASS_NATIVE_COUNT));
        column_set_int(&result->cumulative_size, row, class_total_bytes(&tree, row));
    }
    struct buffer name = {0};
    for (row_id i = 0; i < tree.merged.nodes.count; i++)
        if (class_self(&tree, i, CLASS_NATIVE_COUNT))
            write_native_row(query, &tree, i, &name);
    buffer_free(&name);
    class_tree_free(&tree);
}

#define OBJECT_PATH_COLUMNS(COLUMN)                             \
    COLUMN(id, INT, "A reachable object.")                      \
    COLUMN(path_hash, INT, "The path_hash_stable of its node.") \
    COLUMN(parent_path_hash, INT, "That of the node above; 0 at the top.")
TABLE_STRUCT(object_paths, OBJECT_PATH_COLUMNS);

static void write_objects(struct heap_query *query, const struct tree *objects) {
    struct object_paths_table *result = (struct object_paths_table *)query->call->result;
    struct class_tree tree = {0};
    bool ok = class_tree_build(&tree, query, objects, NULL);
    for (row_id object = 0; ok && object < objects->node_count; object++) {
        if (!tree_has(objects, object))
            continue;
        row_id node = tree.node_of[object];
        row_id parent = tree.merged.nodes.items[node].parent;
        row_id row = table_add_row(&result->base);
        column_set_row(&result->id, row, object);
        column_set_int(&result->path_hash, row, (int64_t)node + 1);
        column_set_int(&result->parent_path_hash, row, parent == NO_ROW ? 0 : (int64_t)parent + 1);
    }
    class_tree_free(&tree);
}

typedef void tree_writer(struct heap_query *query, const struct tree *objects);

static void write_by_paths(struct table_call *call, tree_writer *write) {
    struct heap_query query = heap_query_of(call);
    const struct heap_paths *paths = heap_paths_of(&query);
    if (paths)
        write(&query, &paths->tree);
}

static void write_by_dominators(struct table_call *call, tree_writer *write) {
    struct heap_query query = heap_query_of(call);
    const struct tree *tree = heap_dominator_tree_of(&query);
    if (tree)
        write(&query, tree);
}

static void run_by_paths(struct table_call *call) {
    write_by_paths(call, write_tree);
}

static void run_by_dominators(struct table_call *call) {
    write_by_dominators(call, write_tree);
}

static void run_objects_by_paths(struct table_call *call) {
    write_by_paths(call, write_objects);
}

static void run_objects_by_dominators(struct table_call *call) {
    write_by_dominators(call, write_objects);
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
DEFINE_CLASS_TREE(_heap_graph_path_hashes, OBJECT_PATH_COLUMNS, "class_tree", run_objects_by_paths,
                  "Each object's node in _heap_graph_class_tree.");
DEFINE_CLASS_TREE(_heap_graph_dominator_path_hashes, OBJECT_PATH_COLUMNS, "dominator_class_tree",
                  run_objects_by_dominators,
                  "Each object's node in _heap_graph_dominator_class_tree.");
DEFINE_CLASS_TREE(heap_retained_tree, SUMMARY_COLUMNS, "dominator_class_tree", run_by_dominators,
                  "The dominator tree of each Java heap dump, merged by class. A node's "
                  "cumulative_size is what its objects retain.");
