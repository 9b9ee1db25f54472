#include "functions/graph/graph_input.h"

void graph_input_init(struct graph_input *input, struct table_call *call) {
    *input = (struct graph_input){.call = call, .pace = {&call->host->interrupt, call->error}};
}

void graph_input_free(struct graph_input *input) {
    map_free(&input->nodes);
    VEC_FREE(&input->ids);
    VEC_FREE(&input->edges);
    graph_free(&input->graph);
}

bool graph_input_node(struct graph_input *input, struct value id, row_id *node) {
    *node = NO_ROW;
    if (id.type == VALUE_NULL)
        return true;
    if (id.type == VALUE_REAL && !value_compare(id, value_int(saturating_from_real(id.real))))
        id = value_int(saturating_from_real(id.real));
    if (id.type != VALUE_INT)
        return error_set(input->call->error, "a node id is not an integer");
    if (input->ids.count >= TREE_OUTSIDE)
        return error_set_memory(input->call->error);
    bool added;
    struct map_entry *entry = map_insert(&input->nodes, (uint64_t)id.integer, &added);
    if (!entry || (added && !VEC_PUSH(&input->ids, id.integer)))
        return false;
    if (added)
        entry->number = (int64_t)input->ids.count - 1;
    *node = (row_id)entry->number;
    return pace_step(&input->pace);
}

bool graph_input_nodes(struct graph_input *input, const struct table *rows, row_list *nodes) {
    if (!VEC_EXTEND(nodes, rows->row_count))
        return false;
    for (row_id row = 0; row < rows->row_count; row++)
        if (!graph_input_node(input, column_value(&rows->columns[0], row), &nodes->items[row]))
            return false;
    return true;
}

bool graph_input_edges(struct graph_input *input, const struct table *rows, row_list *edge_rows) {
    for (row_id row = 0; row < rows->row_count; row++) {
        struct graph_edge edge;
        if (!graph_input_node(input, column_value(&rows->columns[0], row), &edge.source) ||
            !graph_input_node(input, column_value(&rows->columns[1], row), &edge.target))
            return false;
        if (edge.source == NO_ROW || edge.target == NO_ROW)
            continue;
        if (!VEC_PUSH(&input->edges, edge) || (edge_rows && !VEC_PUSH(edge_rows, row)))
            return false;
    }
    return true;
}

bool graph_input_build(struct graph_input *input, row_id *origins) {
    bool ok = graph_from_edges(&input->graph, (row_id)input->ids.count, input->edges.items,
                               (row_id)input->edges.count, origins);
    VEC_FREE(&input->edges);
    return ok;
}
