/* Call stacks as the lines that flamegraph.pl reads.
 *
 *     SELECT folded_stacks(callsite_id, size) FROM heap_profile_allocation;
 */
#include "functions/stacks/stack_aggregate.h"

static void step(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct stack_aggregate *rows = sqlite3_aggregate_context(context, sizeof *rows);
    if (rows)
        stack_aggregate_step(rows, context, count, arguments,
                             (struct stack_arguments){.schema = 2});
    else
        mem_note_failure();
}

/* No name may hold a semicolon or a line break. */
static void print_name(struct buffer *text, struct bytes label, bool in_kernel) {
    size_t start = text->size;
    buffer_append(text, label);
    for (size_t i = start; i < text->size; i++) {
        if (text->data[i] == ';')
            text->data[i] = ':';
        else if (char_is_space(text->data[i]))
            text->data[i] = ' ';
    }
    if (in_kernel && !bytes_ends_with(label, KERNEL_SUFFIX))
        buffer_append_text(text, KERNEL_SUFFIX);
}

/* False if it has set the function's error. */
static bool print_lines(sqlite3_context *context, const struct flame_tree *tree,
                        struct buffer *text) {
    struct buffer path = {0};
    VEC(size_t) starts = {0}; /* by depth: where a name at that depth goes in the path */
    bool fits = VEC_PUSH(&starts, 0);
    for (size_t i = 0; fits && i < tree->nodes.count; i++) {
        const struct flame_node *node = &tree->nodes.items[tree->order[i]];
        starts.count = node->depth + 1;
        path.size = *VEC_LAST(&starts);
        buffer_append_text(&path, node->depth ? ";" : "");
        print_name(&path, string_pool_get(tree->strings, node->name), node->in_kernel);
        fits = VEC_PUSH(&starts, path.size);
        if (!fits || !*flame_self(tree, tree->order[i]))
            continue;
        buffer_append(text, buffer_bytes(&path));
        buffer_append_char(text, ' ');
        weight_print(text, *flame_self(tree, tree->order[i]));
        buffer_append_char(text, '\n');
        fits = aggregate_may_grow(context, text->size);
    }
    buffer_free(&path);
    VEC_FREE(&starts);
    return fits;
}

static void finish(sqlite3_context *context) {
    struct stack_aggregate nothing = {0};
    struct stack_aggregate *rows = sqlite3_aggregate_context(context, 0);
    if (!rows)
        rows = &nothing;
    struct flame_tree tree;
    struct buffer text = {0};
    if (stack_aggregate_merge(rows, context, &tree) && flame_tree_sort(&tree) &&
        print_lines(context, &tree, &text))
        host_return_value(context, value_text(buffer_bytes(&text)));
    buffer_free(&text);
    flame_tree_free(&tree);
    stack_aggregate_free(rows);
}

DEFINE_FUNCTION(folded_stacks,
                .description = "An aggregate: the rows' call stacks as lines like 'main;parse 12', "
                               "for flamegraph.pl, speedscope and their kin.",
                .parameters = {CALLSITE_PARAMETER, WEIGHT_PARAMETER, SCHEMA_PARAMETER},
                .returns = "STRING", .step = step, .final = finish);
