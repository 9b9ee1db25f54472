/* Reachability and dominators of a graph that is given as a table of edges:
 *
 *     SELECT * FROM graph_reachable_bfs('calls', 1);
 *     SELECT * FROM graph_dominator_tree('calls', 1);
 *
 * The macros of the same names pass their subqueries here. */
#include "functions/graph/graph_input.h"

#define SEARCH_COLUMNS(COLUMN)                          \
    COLUMN(node_id, INT, "A node that can be reached.") \
    COLUMN(parent_node_id, INT, "The node that the search came from; NULL for a start.")

#define DOMINATOR_COLUMNS(COLUMN)                                     \
    COLUMN(node_id, INT, "A node that can be reached from the root.") \
    COLUMN(dominator_node_id, INT, "The last node on every path to it; NULL for the root.")

enum {
    EDGES_ARGUMENT,
    STARTS_ARGUMENT
};

typedef bool (*search_method)(const struct graph *graph, const row_list *starts, struct tree *tree,
                              struct pace *pace);

static bool read_starts(struct graph_input *input, row_list *starts) {
    sqlite3_value *argument = input->call->arguments[STARTS_ARGUMENT];
    struct value start = host_read_value(argument);
    if (start.type != VALUE_TEXT && !function_rows_of(argument))
        return VEC_EXTEND(starts, 1) && graph_input_node(input, start, starts->items);
    struct table *rows = table_call_rows(input->call, STARTS_ARGUMENT, "node_id");
    bool ok = rows && graph_input_nodes(input, rows, starts);
    table_release(rows);
    return ok;
}

static void drop_nulls(row_list *nodes) {
    size_t kept = 0;
    VEC_FOR_EACH (nodes, node)
        if (*node != NO_ROW)
            nodes->items[kept++] = *node;
    nodes->count = kept;
}

static void search(struct table_call *call, search_method method) {
    struct graph_input input;
    graph_input_init(&input, call);
    row_list starts = {0};
    struct tree tree = {0};
    struct table *edges = table_call_rows(call, EDGES_ARGUMENT, GRAPH_EDGE_COLUMNS);
    bool ok = edges && edges->row_count && graph_input_edges(&input, edges, NULL) &&
              read_starts(&input, &starts) && graph_input_build(&input, NULL);
    table_release(edges);
    drop_nulls(&starts);
    ok = ok && starts.count && method(&input.graph, &starts, &tree, &input.pace);
    for (row_id at = 0; ok && at < tree.count; at++) {
        row_id node = tree.order[at];
        row_id row = table_add_row(call->result);
        column_set_int(&call->result->columns[0], row, graph_input_id(&input, node));
        column_set_int(&call->result->columns[1], row, graph_input_id(&input, tree.parent[node]));
    }
    tree_free(&tree);
    VEC_FREE(&starts);
    graph_input_free(&input);
}

static bool dominate(const struct graph *graph, const row_list *starts, struct tree *tree,
                     struct pace *pace) {
    if (starts->count > 1)
        return error_set(pace->error, "there must be one root: add a node that leads to them all");
    return graph_dominators(graph, starts->items[0], tree, pace);
}

static void run_breadth_first(struct table_call *call) {
    search(call, graph_breadth_first);
}

static void run_depth_first(struct table_call *call) {
    search(call, graph_depth_first);
}

static void run_dominators(struct table_call *call) {
    search(call, dominate);
}

#define EDGES_PARAMETER \
    { "edges", "STRING", "The name of a table or view with source_node_id and dest_node_id." }
#define STARTS_PARAMETER \
    { "starts", "ANY", "A node id, or the name of a table or view with a node_id column." }

DEFINE_TABLE_FUNCTION(graph_reachable_bfs,
                      .table = TABLE_DEF(graph_reachable_bfs, SEARCH_COLUMNS,
                                         "The nodes that can be reached from some others, breadth "
                                         "first: following the parents gives a shortest path."),
                      .module = "graphs.search", .parameters = {EDGES_PARAMETER, STARTS_PARAMETER},
                      .run = run_breadth_first);

DEFINE_TABLE_FUNCTION(graph_reachable_dfs,
                      .table = TABLE_DEF(graph_reachable_dfs, SEARCH_COLUMNS,
                                         "The nodes that can be reached from some others, depth "
                                         "first."),
                      .module = "graphs.search", .parameters = {EDGES_PARAMETER, STARTS_PARAMETER},
                      .run = run_depth_first);

DEFINE_TABLE_FUNCTION(graph_dominator_tree,
                      .table = TABLE_DEF(graph_dominator_tree, DOMINATOR_COLUMNS,
                                         "The immediate dominator of each node of a graph."),
                      .module = "graphs.dominator_tree",
                      .parameters = {EDGES_PARAMETER,
                                     {"root", "LONG", "The node that every path starts at."}},
                      .run = run_dominators);
