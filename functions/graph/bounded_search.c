/* Behind graph_reachable_weight_bounded_dfs!: from each root, a depth-first search that stops once
 * the edges that it has taken weigh more than the root allows. Each search costs what it visits,
 * whatever the size of the graph. */
#include "functions/graph/graph_input.h"

#define BOUNDED_COLUMNS(COLUMN)                          \
    COLUMN(root_node_id, INT, "The root of the search.") \
    COLUMN(node_id, INT, "A node that it reached.")      \
    COLUMN(parent_node_id, INT, "The node that it came from.")
TABLE_STRUCT(bounded, BOUNDED_COLUMNS);

enum {
    EDGES_ARGUMENT,
    ROOTS_ARGUMENT,
    OVERSHOOT_ARGUMENT
};

struct visit {
    row_id search; /* the latest to reach the node, counting from 1 */
    row_id parent;
    row_id next_edge;
};

struct bounded_search {
    struct graph_input input;
    struct table *edges, *roots;
    row_list edge_rows; /* by edge as it was given */
    row_id *origins;    /* by edge of the graph, its place in `edge_rows` */
    struct visit *visits;
    bool overshoot; /* keep the node that goes over the limit */
    row_id number, root;
};

static int64_t weight_in(const struct column *column, row_id row) {
    struct value value = column_value(column, row);
    if (value.type == VALUE_REAL)
        return saturating_from_real(value.real);
    return value.type == VALUE_INT ? value.integer : 0;
}

static void reach(struct bounded_search *search, row_id node, row_id parent) {
    struct graph_input *input = &search->input;
    search->visits[node] = (struct visit){search->number, parent, input->graph.first[node]};
    struct bounded_table *result = (struct bounded_table *)input->call->result;
    row_id row = table_add_row(&result->base);
    column_set_int(&result->root_node_id, row, graph_input_id(input, search->root));
    column_set_int(&result->node_id, row, graph_input_id(input, node));
    column_set_int(&result->parent_node_id, row, graph_input_id(input, parent));
}

static bool search_from_root(struct bounded_search *search, int64_t limit) {
    const struct graph *graph = &search->input.graph;
    int64_t total = 0;
    reach(search, search->root, NO_ROW);
    for (row_id node = search->root; node != NO_ROW && total <= limit;) {
        if (!pace_step(&search->input.pace))
            return false;
        row_id edge = search->visits[node].next_edge++;
        if (edge == graph->first[node + 1]) {
            node = search->visits[node].parent;
        } else if (search->visits[graph->targets[edge]].search != search->number) {
            row_id row = search->edge_rows.items[search->origins[edge]];
            total = saturating_add(total, weight_in(&search->edges->columns[2], row));
            if (total <= limit || search->overshoot)
                reach(search, graph->targets[edge], node);
            node = graph->targets[edge];
        }
    }
    return true;
}

static bool prepare(struct bounded_search *search, row_list *roots) {
    struct graph_input *input = &search->input;
    search->edges =
        table_call_rows(input->call, EDGES_ARGUMENT, GRAPH_EDGE_COLUMNS ", edge_weight");
    if (!search->edges || !search->edges->row_count)
        return false;
    search->roots =
        table_call_rows(input->call, ROOTS_ARGUMENT, "root_node_id, root_target_weight");
    if (!search->roots || !graph_input_edges(input, search->edges, &search->edge_rows) ||
        !graph_input_nodes(input, search->roots, roots))
        return false;
    search->origins = mem_alloc(input->edges.count, sizeof *search->origins);
    search->visits = mem_zalloc(input->ids.count, sizeof *search->visits);
    return search->origins && search->visits && graph_input_build(input, search->origins);
}

static void run(struct table_call *call) {
    struct bounded_search search = {.overshoot =
                                        sqlite3_value_int64(call->arguments[OVERSHOOT_ARGUMENT])};
    graph_input_init(&search.input, call);
    row_list roots = {0};
    bool ok = prepare(&search, &roots);
    for (row_id row = 0; ok && row < roots.count; row++) {
        search.number = row + 1;
        search.root = roots.items[row];
        if (search.root != NO_ROW)
            ok = search_from_root(&search, weight_in(&search.roots->columns[1], row));
    }
    VEC_FREE(&roots);
    VEC_FREE(&search.edge_rows);
    mem_free(search.origins);
    mem_free(search.visits);
    table_release(search.edges);
    table_release(search.roots);
    graph_input_free(&search.input);
}

DEFINE_TABLE_FUNCTION(_graph_bounded_dfs,
                      .table = TABLE_DEF(_graph_bounded_dfs, BOUNDED_COLUMNS,
                                         "What each root reaches within a total weight."),
                      .parameters = {{"edges", "ANY", "Rows of source, destination and weight."},
                                     {"roots", "ANY", "Rows of a node and its limit."},
                                     {"overshoot", "BOOL", "Keep the node that passes the limit."}},
                      .run = run);
