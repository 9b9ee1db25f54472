/* Behind tree_structural_partition_by_group!: links each node of a tree to its nearest ancestor
 * with the same group key. */
#include "functions/graph/graph_input.h"

#define PARTITION_COLUMNS(COLUMN)                                     \
    COLUMN(id, INT, "A node.")                                        \
    COLUMN(parent_id, INT, "Its nearest ancestor in the same group.") \
    COLUMN(group_key, INT, "Its group.")
TABLE_STRUCT(partition, PARTITION_COLUMNS);

struct partition {
    struct graph_input tree;
    struct graph_input keys; /* only numbers them */
    row_list roots;
    row_list groups; /* by node */
};

static bool read_node(struct partition *partition, const struct table *rows, row_id row) {
    struct graph_edge edge;
    row_id group;
    if (!graph_input_node(&partition->tree, column_value(&rows->columns[0], row), &edge.target) ||
        !graph_input_node(&partition->tree, column_value(&rows->columns[1], row), &edge.source) ||
        !graph_input_node(&partition->keys, column_value(&rows->columns[2], row), &group) ||
        !VEC_EXTEND(&partition->groups, partition->tree.ids.count))
        return false;
    if (edge.target == NO_ROW)
        return true;
    partition->groups.items[edge.target] = group == NO_ROW ? 0 : group + 1;
    return edge.source == NO_ROW ? VEC_PUSH(&partition->roots, edge.target)
                                 : VEC_PUSH(&partition->tree.edges, edge);
}

static void write_nodes(const struct partition *partition, const struct tree *tree,
                        struct partition_table *result) {
    row_id *nearest =
        tree_nearest_in_group(tree, partition->groups.items, partition->keys.ids.count + 1);
    for (row_id at = 0; nearest && at < tree->count; at++) {
        row_id node = tree->order[at];
        row_id group = partition->groups.items[node];
        row_id row = table_add_row(&result->base);
        column_set_int(&result->id, row, graph_input_id(&partition->tree, node));
        column_set_int(&result->parent_id, row, graph_input_id(&partition->tree, nearest[node]));
        column_set_int(&result->group_key, row,
                       graph_input_id(&partition->keys, group ? group - 1 : NO_ROW));
    }
    mem_free(nearest);
}

static void run(struct table_call *call) {
    struct partition partition = {0};
    graph_input_init(&partition.tree, call);
    graph_input_init(&partition.keys, call);
    struct tree tree = {0};
    struct table *rows = table_call_rows(call, 0, "id, parent_id, group_key");
    bool ok = rows && rows->row_count;
    for (row_id row = 0; ok && row < rows->row_count; row++)
        ok = read_node(&partition, rows, row);
    if (ok && !partition.roots.count)
        ok = error_set(call->error, "the tree has no root: no parent_id is NULL");
    if (ok && graph_input_build(&partition.tree, NULL) &&
        graph_depth_first(&partition.tree.graph, &partition.roots, &tree, &partition.tree.pace))
        write_nodes(&partition, &tree, (struct partition_table *)call->result);
    table_release(rows);
    tree_free(&tree);
    VEC_FREE(&partition.roots);
    VEC_FREE(&partition.groups);
    graph_input_free(&partition.tree);
    graph_input_free(&partition.keys);
}

DEFINE_TABLE_FUNCTION(_tree_partition,
                      .table = TABLE_DEF(_tree_partition, PARTITION_COLUMNS,
                                         "A tree split into one forest for each group."),
                      .parameters = {{"nodes", "ANY", "Rows of id, parent and group."}},
                      .run = run);
