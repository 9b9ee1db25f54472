/* Also _tree_totals, which adds up such a tree for the library. */
#include "functions/stacks/linked_rows.h"

#include "functions/function.h"

#define ON_PATH (NO_ROW - 1) /* as a row's node, while its ancestors are being looked for */

/* Adds a row, after those of its ancestors that have no node yet. */
static bool merge_row(linked_rows *rows, const struct map *by_id, row_id at, row_list *path,
                      struct flame_tree *tree, struct error *error) {
    for (; at != NO_ROW && rows->items[at].node == NO_ROW;
         at = map_get_row(by_id, (uint64_t)rows->items[at].parent_id)) {
        rows->items[at].node = ON_PATH;
        if (!VEC_PUSH(path, at))
            return error_set_memory(error);
    }
    row_id node = at == NO_ROW ? NO_ROW : rows->items[at].node;
    if (node == ON_PATH)
        return error_set(error, "the parent_id links form a cycle");
    while (path->count) {
        struct linked_row *row = &rows->items[path->items[--path->count]];
        node = row->node = flame_tree_add(tree, (struct flame_node){node, row->key, row->name});
        if (node == NO_ROW)
            return error_set_memory(error);
        flame_tree_weigh(tree, node, 0, row->weight);
    }
    return true;
}

bool linked_rows_merge(linked_rows *rows, struct flame_tree *tree, struct error *error) {
    struct map by_id = {0};
    row_list path = {0};
    for (size_t i = 0; i < rows->count; i++) {
        rows->items[i].node = NO_ROW;
        if (rows->items[i].id != NULL_INT)
            map_put(&by_id, (uint64_t)rows->items[i].id, (int64_t)i);
    }
    bool ok = true;
    for (row_id i = 0; ok && i < rows->count; i++)
        ok = merge_row(rows, &by_id, i, &path, tree, error);
    map_free(&by_id);
    VEC_FREE(&path);
    return ok;
}

#define TREE_TOTALS_COLUMNS(COLUMN) \
    COLUMN(id, INT, "The node.")    \
    COLUMN(total, ANY, "Its weight and that of its descendants.")
TABLE_STRUCT(tree_totals, TREE_TOTALS_COLUMNS);

static void run_tree_totals(struct table_call *call) {
    struct table *given = table_call_rows(call, 0, "id, parent_id, weight");
    if (!given)
        return;
    linked_rows rows = {0};
    bool whole_numbers = true;
    for (row_id i = 0; i < given->row_count; i++) {
        struct value weight = column_value(&given->columns[2], i);
        whole_numbers &= weight.type != VALUE_REAL;
        VEC_PUSH(&rows, (struct linked_row){linked_id(column_value(&given->columns[0], i)),
                                            linked_id(column_value(&given->columns[1], i)),
                                            weight_of(weight), i});
    }
    table_release(given);
    struct flame_tree tree = {.measures = 1};
    struct tree_totals_table *result = (struct tree_totals_table *)call->result;
    bool added_up = linked_rows_merge(&rows, &tree, call->error) && flame_tree_add_up(&tree);
    for (size_t i = 0; added_up && i < rows.count; i++) {
        row_id row = table_add_row(call->result);
        double total = *flame_total(&tree, rows.items[i].node);
        column_set_int(&result->id, row, rows.items[i].id);
        column_set_value(&result->total, row,
                         whole_numbers ? value_int(saturating_from_real(total))
                                       : value_real(total));
    }
    flame_tree_free(&tree);
    VEC_FREE(&rows);
}

DEFINE_TABLE_FUNCTION(_tree_totals,
                      .table = TABLE_DEF(_tree_totals, TREE_TOTALS_COLUMNS,
                                         "The weight of each node's whole subtree."),
                      .parameters = {{"nodes", "ANY", "Rows of id, parent_id and weight."}},
                      .run = run_tree_totals);
