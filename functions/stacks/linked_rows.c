/* Trees that SQL gives as (id, parent_id, ...) rows, in any order: their flame graph, and their
 * totals. A row whose parent is not among the rows is a root.
 *
 *     SELECT tree_flamegraph_svg(id, parent_id, name, size, 'bytes') FROM my_tree;
 */
#include "functions/stacks/flamegraph.h"
#include "functions/stacks/stack_aggregate.h"

enum {
    TREE_NAME = 2,
    TREE_WEIGHT = 3,
    TREE_UNIT = 4,
    TREE_TITLE = 5,
};

struct linked_row {
    int64_t id, parent_id;
    double weight;
    string_id name;
    row_id parent;   /* these two are set by children_first */
    row_id children; /* that have not been put in order yet */
};

typedef VEC(struct linked_row) linked_rows;

static int64_t id_of(struct value value) {
    return value.type == VALUE_INT ? value.integer : NULL_INT;
}

/* Lists every row before its parent. False if some lie on a cycle, or memory runs out. */
static bool children_first(linked_rows *rows, row_list *order) {
    struct map by_id = {0};
    for (size_t i = 0; i < rows->count; i++)
        if (rows->items[i].id != NULL_INT)
            map_put(&by_id, (uint64_t)rows->items[i].id, (int64_t)i);
    VEC_FOR_EACH (rows, row) {
        row->parent = map_get_row(&by_id, (uint64_t)row->parent_id);
        if (row->parent != NO_ROW)
            rows->items[row->parent].children++;
    }
    map_free(&by_id);
    for (size_t i = 0; i < rows->count; i++)
        if (!rows->items[i].children)
            VEC_PUSH(order, (row_id)i);
    for (size_t i = 0; i < order->count; i++) {
        row_id parent = rows->items[order->items[i]].parent;
        if (parent != NO_ROW && !--rows->items[parent].children)
            VEC_PUSH(order, parent);
    }
    return order->count == rows->count;
}

#define NOT_A_TREE "the parent_id links form a cycle"

struct drawn_tree {
    linked_rows rows;
    struct string_pool names;
    struct buffer unit, title;
};

static void step_tree(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct drawn_tree *drawn = sqlite3_aggregate_context(context, sizeof *drawn);
    if (!drawn || drawn->rows.count == NO_ROW) {
        mem_note_failure();
        return;
    }
    struct bytes name = host_read_text(arguments[TREE_NAME]);
    struct linked_row row = {
        .id = id_of(host_read_value(arguments[0])),
        .parent_id = id_of(host_read_value(arguments[1])),
        .name = string_pool_intern(&drawn->names, name.data ? name : BYTES("[unknown]")),
    };
    if (row.id == NULL_INT)
        function_fail(context, "the id must be an integer");
    if (!weight_read(context, arguments[TREE_WEIGHT], &row.weight))
        row.weight = 0;
    VEC_PUSH(&drawn->rows, row);
    aggregate_keep_text(&drawn->unit, count, arguments, TREE_UNIT);
    aggregate_keep_text(&drawn->title, count, arguments, TREE_TITLE);
}

static void draw_tree(sqlite3_context *context, const struct drawn_tree *drawn,
                      const row_list *order) {
    struct call_tree tree = {.strings = &drawn->names};
    row_id *nodes = mem_alloc(order->count, sizeof *nodes);
    for (size_t i = order->count; nodes && i--;) {
        const struct linked_row *row = &drawn->rows.items[order->items[i]];
        row_id parent = row->parent == NO_ROW ? NO_ROW : nodes[row->parent];
        nodes[order->items[i]] = call_tree_add(&tree, (struct call_node){parent, row->name});
        call_tree_weigh(&tree, nodes[order->items[i]], row->weight);
    }
    mem_free(nodes);
    if (call_tree_finish(&tree)) {
        struct buffer svg = {0};
        flamegraph_draw(&tree, buffer_bytes(&drawn->title), buffer_bytes(&drawn->unit), &svg);
        host_return_value(context, value_text(buffer_bytes(&svg)));
        buffer_free(&svg);
    }
    call_tree_free(&tree);
}

static void finish_tree(sqlite3_context *context) {
    struct drawn_tree nothing = {0};
    struct drawn_tree *drawn = sqlite3_aggregate_context(context, 0);
    if (!drawn)
        drawn = &nothing;
    row_list order = {0};
    if (children_first(&drawn->rows, &order))
        draw_tree(context, drawn, &order);
    else
        function_fail(context, NOT_A_TREE);
    VEC_FREE(&order);
    VEC_FREE(&drawn->rows);
    string_pool_free(&drawn->names);
    buffer_free(&drawn->unit);
    buffer_free(&drawn->title);
}

DEFINE_FUNCTION(
    tree_flamegraph_svg,
    .description = "An aggregate: the flame graph of any tree, as an SVG document. Siblings of one "
                   "name are drawn as one.",
    .parameters = {{"id", "LONG", "The node."},
                   {"parent_id", "LONG", "Its parent; NULL for a root."},
                   {"name", "STRING", "Its label."},
                   {"weight", "DOUBLE", "Its own weight, without that of its descendants."},
                   UNIT_PARAMETER,
                   {"title", "STRING", "The picture's heading.", .optional = true}},
    .returns = "STRING", .step = step_tree, .final = finish_tree);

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
        VEC_PUSH(&rows, (struct linked_row){id_of(column_value(&given->columns[0], i)),
                                            id_of(column_value(&given->columns[1], i)),
                                            weight_of(weight)});
    }
    table_release(given);
    row_list order = {0};
    if (!children_first(&rows, &order))
        error_set(call->error, NOT_A_TREE);
    VEC_FOR_EACH (&order, next) {
        const struct linked_row *row = &rows.items[*next];
        if (row->parent != NO_ROW)
            rows.items[row->parent].weight += row->weight;
    }
    struct tree_totals_table *result = (struct tree_totals_table *)call->result;
    VEC_FOR_EACH (&rows, row) {
        row_id added = table_add_row(call->result);
        column_set_int(&result->id, added, row->id);
        column_set_value(&result->total, added, weight_value(row->weight, whole_numbers));
    }
    VEC_FREE(&order);
    VEC_FREE(&rows);
}

DEFINE_TABLE_FUNCTION(_tree_totals,
                      .table = TABLE_DEF(_tree_totals, TREE_TOTALS_COLUMNS,
                                         "The weight of each node's whole subtree."),
                      .parameters = {{"nodes", "ANY", "Rows of id, parent_id and weight."}},
                      .run = run_tree_totals);
