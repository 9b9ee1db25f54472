/* The graph that a table function is given as rows. Node ids are any integers, however sparse;
 * they are numbered in order of first mention. Mention every node before building the graph. */
#ifndef FUNCTIONS_GRAPH_GRAPH_INPUT_H
#define FUNCTIONS_GRAPH_GRAPH_INPUT_H

#include "functions/function.h"
#include "functions/graph/graph.h"

#define GRAPH_EDGE_COLUMNS "source_node_id, dest_node_id"

struct graph_input {
    struct table_call *call;
    struct pace pace;
    struct map nodes; /* from an id to its node */
    VEC(int64_t) ids; /* by node */
    VEC(struct graph_edge) edges;
    struct graph graph;
};

void graph_input_init(struct graph_input *input, struct table_call *call);
void graph_input_free(struct graph_input *input);

/* The node with that id, added if it is new; NO_ROW for NULL. False if it is not an integer. */
MUST_CHECK bool graph_input_node(struct graph_input *input, struct value id, row_id *node);

/* The nodes named in the first column of `rows`, one for each row. */
MUST_CHECK bool graph_input_nodes(struct graph_input *input, const struct table *rows,
                                  row_list *nodes);

/* Adds an edge for each row, from its first column to its second. A row with a NULL only mentions
 * its other node. If `edge_rows` is not NULL, it gets the row of each edge. */
MUST_CHECK bool graph_input_edges(struct graph_input *input, const struct table *rows,
                                  row_list *edge_rows);

/* Fills input->graph. For `origins`, see graph_from_edges. */
MUST_CHECK bool graph_input_build(struct graph_input *input, row_id *origins);

/* NULL_INT for NO_ROW. */
static inline int64_t graph_input_id(const struct graph_input *input, row_id node) {
    return node == NO_ROW ? NULL_INT : input->ids.items[node];
}

#endif
