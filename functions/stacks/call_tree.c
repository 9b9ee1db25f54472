#include "functions/stacks/call_tree.h"

#include <math.h>

#include "base/hash.h"
#include "base/os.h"
#include "base/sort.h"

row_id call_tree_add(struct call_tree *tree, struct call_node node) {
    uint64_t key = hash_pair((uint64_t)node.parent << 32 | node.name,
                             (uint64_t)node.in_kernel << 32 | node.mapping_name);
    row_id row = map_get_row(&tree->by_key, key);
    if (row != NO_ROW)
        return row;
    if (tree->nodes.count == NO_ROW) {
        mem_note_failure();
        return NO_ROW;
    }
    row = (row_id)tree->nodes.count;
    node.callsite = NO_ROW;
    node.depth = node.parent == NO_ROW ? 0 : tree->nodes.items[node.parent].depth + 1;
    return VEC_PUSH(&tree->nodes, node) && map_put(&tree->by_key, key, row) ? row : NO_ROW;
}

row_id call_tree_add_stack(struct call_tree *tree, const struct stack_calls *calls, row_id root,
                           row_id callsite) {
    uint64_t under_root = (uint64_t)root << 32;
    row_id node = root;
    tree->path.count = 0;
    for (; callsite != NO_ROW; callsite = stack_calls_parent(calls, callsite)) {
        const struct map_entry *known = map_find(&tree->by_callsite, under_root | callsite);
        if (known) {
            node = (row_id)known->number;
            break;
        }
        if (!VEC_PUSH(&tree->path, callsite))
            return NO_ROW;
    }
    while (tree->path.count) {
        callsite = tree->path.items[--tree->path.count];
        struct call_span span = stack_calls_at(calls, callsite);
        for (size_t i = span.count; i--;) {
            const struct stack_call *call = &span.items[i];
            string_id mapping_name = tree->by_mapping ? call->mapping_name : NULL_STRING;
            node = call_tree_add(
                tree, (struct call_node){node, call->label, mapping_name, call->in_kernel});
        }
        if (node == NO_ROW || !map_put(&tree->by_callsite, under_root | callsite, node))
            return NO_ROW;
        if (tree->nodes.items[node].callsite == NO_ROW)
            tree->nodes.items[node].callsite = callsite;
    }
    return node;
}

static int compare_siblings(const void *a, const void *b, void *context) {
    const struct call_tree *tree = context;
    const struct call_node *first = &tree->nodes.items[*(const row_id *)a];
    const struct call_node *second = &tree->nodes.items[*(const row_id *)b];
    if (first->parent != second->parent) /* NO_ROW wraps round, so the roots come first */
        return first->parent + 1 < second->parent + 1 ? -1 : 1;
    int order = bytes_compare(string_pool_get(tree->strings, first->name),
                              string_pool_get(tree->strings, second->name));
    return order ? order : (first > second) - (first < second);
}

/* `sizes` is the number of nodes in each subtree. */
static void order_depth_first(struct call_tree *tree, row_id *by_parent, row_id *sizes) {
    os_sort(by_parent, tree->nodes.count, sizeof *by_parent, compare_siblings, tree);
    /* Once a node is placed, its entry holds where its next child goes. */
    row_id *next_child = sizes;
    row_id next_root = 0;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        row_id node = by_parent[i];
        row_id parent = tree->nodes.items[node].parent;
        row_id *next = parent == NO_ROW ? &next_root : &next_child[parent];
        row_id place = *next;
        *next += sizes[node];
        next_child[node] = place + 1;
        tree->order[place] = node;
    }
}

bool call_tree_finish(struct call_tree *tree) {
    size_t count = tree->nodes.count;
    map_free(&tree->by_key);
    map_free(&tree->by_callsite);
    tree->order = mem_alloc(count, sizeof *tree->order);
    row_id *by_parent = sort_identity(count);
    row_id *sizes = mem_zalloc(count, sizeof *sizes);
    bool allocated = tree->order && by_parent && sizes;
    for (size_t i = count; allocated && i--;) {
        struct call_node *node = &tree->nodes.items[i];
        node->self = node->self > 0 && isfinite(node->self) ? node->self : 0;
        node->total += node->self;
        sizes[i]++;
        if (node->parent == NO_ROW) {
            tree->total += node->total;
        } else {
            tree->nodes.items[node->parent].total += node->total;
            sizes[node->parent] += sizes[i];
        }
    }
    if (allocated)
        order_depth_first(tree, by_parent, sizes);
    mem_free(by_parent);
    mem_free(sizes);
    return allocated;
}

void call_tree_free(struct call_tree *tree) {
    VEC_FREE(&tree->nodes);
    VEC_FREE(&tree->path);
    map_free(&tree->by_key);
    map_free(&tree->by_callsite);
    mem_free(tree->order);
    tree->order = NULL;
}
