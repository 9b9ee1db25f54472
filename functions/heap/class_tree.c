#include "functions/heap/class_tree.h"

#include "base/key_map.h"

static row_id node_for(struct class_tree *tree, struct key_map *by_key, const struct heap *heap,
                       row_id parent, row_id object) {
    string_id name = heap_class_name_of(heap, object);
    if (parent < tree->nodes.count && tree->nodes.items[parent].name == name)
        return parent;
    uint64_t origin = parent != NO_ROW ? 0
                                       : (uint64_t)heap_dump_of(heap, object) << 32 |
                                             column_string(&heap->objects->root_type, object);
    struct bytes key = KEY((uint64_t)parent << 32 | name,
                           column_string(&heap->objects->heap_type, object), origin);
    row_id node = key_map_get_row(by_key, key);
    if (node != NO_ROW)
        return node;
    node = (row_id)tree->nodes.count;
    bool added = VEC_PUSH(&tree->nodes, (struct class_node){parent, name, object, object}) &&
                 key_map_put(by_key, key, node);
    return added ? node : NO_ROW;
}

static void add_object(struct class_node *node, const struct heap *heap,
                       const struct heap_dominators *dominators, row_id object) {
    struct heap_amount own = heap_amount_of(heap, object);
    heap_amount_add(&node->self, own);
    node->native_count += own.native_size > 0;
    if (object < node->first)
        node->first = object;
    if (dominators && heap_amount_bytes(heap_retained(dominators, object)) >
                          heap_amount_bytes(heap_retained(dominators, node->top)))
        node->top = object;
}

bool class_tree_build(struct class_tree *tree, struct heap_query *query, const struct tree *objects,
                      const struct heap_dominators *dominators) {
    row_id *node_of = tree->node_of = mem_alloc(objects->node_count, sizeof *node_of);
    struct key_map by_key = {0};
    row_id at = 0;
    for (; node_of && at < objects->count && pace_step(&query->pace); at++) {
        row_id object = objects->order[at];
        row_id above = objects->parent[object];
        node_of[object] = node_for(tree, &by_key, &query->heap,
                                   above == NO_ROW ? NO_ROW : node_of[above], object);
        if (node_of[object] >= tree->nodes.count)
            break;
        add_object(&tree->nodes.items[node_of[object]], &query->heap, dominators, object);
    }
    key_map_free(&by_key);
    for (size_t i = tree->nodes.count; i-- > 0;) {
        struct class_node *node = &tree->nodes.items[i];
        heap_amount_add(&node->total, node->self);
        node->total_native_count += node->native_count;
        if (node->parent != NO_ROW) {
            heap_amount_add(&tree->nodes.items[node->parent].total, node->total);
            tree->nodes.items[node->parent].total_native_count += node->total_native_count;
        }
    }
    return at == objects->count;
}

void class_tree_free(struct class_tree *tree) {
    VEC_FREE(&tree->nodes);
    mem_free(tree->node_of);
}
