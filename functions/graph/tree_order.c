/* Behind _tree_to_table!: a tree's rows in their own order, except that each follows its parent. */
#include <inttypes.h>

#include "functions/graph/graph_input.h"

#define CARRIED(COLUMN, name) COLUMN(name, ANY, "One of the tree's columns.")
#define FOUR_CARRIED(COLUMN, a, b, c, d) \
    CARRIED(COLUMN, a) CARRIED(COLUMN, b) CARRIED(COLUMN, c) CARRIED(COLUMN, d)
#define ORDERED_COLUMNS(COLUMN)                         \
    COLUMN(_tree_id, ID, "The node's position.")        \
    COLUMN(_tree_parent_id, INT, "That of its parent.") \
    CARRIED(COLUMN, id)                                 \
    CARRIED(COLUMN, parent_id)                          \
    FOUR_CARRIED(COLUMN, c0, c1, c2, c3)                \
    FOUR_CARRIED(COLUMN, c4, c5, c6, c7)                \
    FOUR_CARRIED(COLUMN, c8, c9, c10, c11)
TABLE_STRUCT(ordered, ORDERED_COLUMNS);

enum {
    FIRST_CARRIED = 2
};

#define ON_THE_WAY (NO_ROW - 1)

struct orderer {
    struct graph_input nodes; /* a node's number is its row */
    const struct table *rows;
    row_id *positions; /* by row; NO_ROW until it is met, and ON_THE_WAY until it is written */
    row_list upward;
};

static bool number_nodes(struct orderer *orderer) {
    for (row_id row = 0; row < orderer->rows->row_count; row++) {
        row_id node;
        if (!graph_input_node(&orderer->nodes, column_value(&orderer->rows->columns[0], row),
                              &node))
            return false;
        if (node != row)
            return error_set(orderer->nodes.call->error, "each node needs an id of its own");
        orderer->positions[row] = NO_ROW;
    }
    return true;
}

static row_id write_row(struct orderer *orderer, row_id row, row_id parent_position) {
    struct table *result = orderer->nodes.call->result;
    row_id position = orderer->positions[row] = table_add_row(result);
    column_set_row(&((struct ordered_table *)result)->_tree_parent_id, position, parent_position);
    for (size_t i = 0; i < orderer->rows->def->column_count; i++)
        column_set_value(&result->columns[FIRST_CARRIED + i], position,
                         column_value(&orderer->rows->columns[i], row));
    return position;
}

/* Writes a row, after those of its ancestors that are still to be written. */
static bool write_branch(struct orderer *orderer, row_id row) {
    struct error *error = orderer->nodes.call->error;
    while (row != NO_ROW && orderer->positions[row] == NO_ROW) {
        orderer->positions[row] = ON_THE_WAY;
        if (!VEC_PUSH(&orderer->upward, row) ||
            !graph_input_node(&orderer->nodes, column_value(&orderer->rows->columns[1], row), &row))
            return false;
        if (row != NO_ROW && row >= orderer->rows->row_count)
            return error_set(error, "the parent %" PRId64 " is not in the tree",
                             graph_input_id(&orderer->nodes, row));
    }
    row_id position = row == NO_ROW ? NO_ROW : orderer->positions[row];
    if (position == ON_THE_WAY)
        return error_set(error, "the parents form a cycle");
    while (orderer->upward.count)
        position = write_row(orderer, orderer->upward.items[--orderer->upward.count], position);
    return pace_step(&orderer->nodes.pace);
}

static void run(struct table_call *call) {
    struct table *rows = table_call_rows(call, 0, "id, parent_id");
    if (!rows)
        return;
    struct orderer orderer = {.rows = rows,
                              .positions = mem_alloc(rows->row_count, sizeof(row_id))};
    graph_input_init(&orderer.nodes, call);
    bool fits = !rows->row_count ||
                FIRST_CARRIED + rows->def->column_count <= call->result->def->column_count;
    if (!fits)
        error_set(call->error, "a tree carries at most twelve columns");
    bool ok = fits && orderer.positions && number_nodes(&orderer);
    for (row_id row = 0; ok && row < rows->row_count; row++)
        ok = write_branch(&orderer, row);
    graph_input_free(&orderer.nodes);
    VEC_FREE(&orderer.upward);
    mem_free(orderer.positions);
    table_release(rows);
}

DEFINE_TABLE_FUNCTION(_tree_in_order,
                      .table = TABLE_DEF(_tree_in_order, ORDERED_COLUMNS,
                                         "A tree's rows, each after its parent."),
                      .parameters = {{"nodes", "ANY", "Rows of id, parent and other columns."}},
                      .run = run);
