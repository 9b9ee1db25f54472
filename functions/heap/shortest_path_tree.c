/* heap_graph_shortest_path_tree: each reachable object under the one before it on a shortest path
 * from a GC root. */
#include "functions/heap/retention.h"

#define PATH_TREE_COLUMNS(COLUMN)                                                        \
    COLUMN(id, INT, "A reachable object.")                                               \
    COLUMN(parent_id, INT, "The object before it on the path; NULL for a GC root.")      \
    COLUMN(cumulative_count, INT, "The objects whose paths go through it, itself too.")  \
    COLUMN(cumulative_size, INT, "Their bytes.")                                         \
    COLUMN(cumulative_native_size, INT, "The native bytes that are registered to them.") \
    COLUMN(depth, INT, "The references from the GC root: 0 for a root.")
TABLE_STRUCT(path_tree, PATH_TREE_COLUMNS);

/* By object, the total of its subtree; for mem_free, or NULL. */
static struct heap_amount *add_up(const struct heap *heap, const struct tree *tree) {
    struct heap_amount *totals = mem_zalloc(tree->node_count, sizeof *totals);
    for (row_id at = tree->count; totals && at-- > 0;) {
        row_id object = tree->order[at];
        heap_amount_add(&totals[object], heap_amount_of(heap, object));
        if (tree->parent[object] != NO_ROW)
            heap_amount_add(&totals[tree->parent[object]], totals[object]);
    }
    return totals;
}

static void run(struct table_call *call) {
    struct heap_query query = heap_query_of(call);
    const struct heap_paths *paths = heap_paths_of(&query);
    struct heap_amount *totals = paths ? add_up(&query.heap, &paths->tree) : NULL;
    if (!totals)
        return;
    const struct tree *tree = &paths->tree;
    struct path_tree_table *result = (struct path_tree_table *)call->result;
    for (row_id object = 0; object < tree->node_count && pace_step(&query.pace); object++) {
        if (!tree_has(tree, object))
            continue;
        row_id row = table_add_row(call->result);
        column_set_row(&result->id, row, object);
        column_set_row(&result->parent_id, row, tree->parent[object]);
        column_set_int(&result->cumulative_count, row, totals[object].count);
        column_set_int(&result->cumulative_size, row, totals[object].size);
        column_set_int(&result->cumulative_native_size, row, totals[object].native_size);
        column_set_int(&result->depth, row, column_int(&query.heap.objects->root_distance, object));
    }
    mem_free(totals);
}

DEFINE_TABLE_FUNCTION(heap_graph_shortest_path_tree,
                      .table = TABLE_DEF(heap_graph_shortest_path_tree, PATH_TREE_COLUMNS,
                                         "Each reachable Java object, on a shortest path of strong "
                                         "references from a GC root."),
                      .module = "android.memory.heap_graph.shortest_path_tree", .needs_trace = true,
                      .cached = true, .run = run);
