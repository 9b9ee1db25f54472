/* The flame graph of any tree.
 *
 *     SELECT tree_flamegraph_svg(id, parent_id, name, size, 'bytes') FROM my_tree;
 */
#include "functions/pictures/flamegraph.h"
#include "functions/stacks/linked_rows.h"
#include "functions/stacks/stack_aggregate.h"

enum {
    TREE_NAME = 2,
    TREE_WEIGHT = 3,
    TREE_UNIT = 4,
    TREE_TITLE = 5,
};

struct drawn_tree {
    linked_rows rows;
    struct string_pool names;
    struct buffer unit, title;
};

static void step_tree(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct drawn_tree *drawn = sqlite3_aggregate_context(context, sizeof *drawn);
    if (!drawn || drawn->rows.count == NO_ROW) {
        if (drawn)
            function_fail(context, "too many rows: the limit is 4 billion");
        else
            mem_note_failure();
        return;
    }
    struct bytes name = host_read_text(arguments[TREE_NAME]);
    struct linked_row row = {
        .id = linked_id(host_read_value(arguments[0])),
        .parent_id = linked_id(host_read_value(arguments[1])),
        .name = string_pool_intern(&drawn->names, name.data ? name : BYTES("[unknown]")),
    };
    row.key = row.name;
    if (row.id == NULL_INT)
        function_fail(context, "the id must be an integer");
    if (!weight_read(context, arguments[TREE_WEIGHT], &row.weight))
        row.weight = 0;
    VEC_PUSH(&drawn->rows, row);
    aggregate_keep_text(&drawn->unit, count, arguments, TREE_UNIT);
    aggregate_keep_text(&drawn->title, count, arguments, TREE_TITLE);
}

static void finish_tree(sqlite3_context *context) {
    struct drawn_tree nothing = {0};
    struct drawn_tree *drawn = sqlite3_aggregate_context(context, 0);
    if (!drawn)
        drawn = &nothing;
    struct flame_tree tree = {&drawn->names, 1};
    struct error error = {0};
    if (linked_rows_merge(&drawn->rows, &tree, &error) || function_check(context, &error))
        flamegraph_return(context, &tree, buffer_bytes(&drawn->title), buffer_bytes(&drawn->unit));
    flame_tree_free(&tree);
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
                   TITLE_PARAMETER},
    .returns = "STRING", .step = step_tree, .final = finish_tree);
