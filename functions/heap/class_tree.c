#include "functions/heap/class_tree.h"

static row_id node_for(struct flame_tree *tree, struct map *keys, const struct heap *heap,
                       row_id parent, row_id object) {
    string_id name = heap_class_name_of(heap, object);
    INVARIANT(parent == NO_ROW || tree->nodes.items);
    if (parent != NO_ROW && tree->nodes.items[parent].name == name)
        return parent;
    uint32_t key = flame_key_of_pair(keys, name, column_string(&heap->objects->heap_type, object));
    if (parent == NO_ROW) {
        key = flame_key_of_pair(keys, key, heap_dump_of(heap, object));
        key = flame_key_of_pair(keys, key, column_string(&heap->objects->root_type, object));
    }
    return flame_tree_add(tree, (struct flame_node){parent, key, name, .origin = object});
}

static void add_object(struct flame_tree *tree, row_id id, const struct heap *heap,
                       const struct heap_dominators *dominators, row_id object) {
    struct heap_amount own = heap_amount_of(heap, object);
    double *self = flame_self(tree, id);
    self[CLASS_COUNT]++;
    self[CLASS_SIZE] += (double)own.size;
    self[CLASS_NATIVE_COUNT] += own.native_size > 0;
    self[CLASS_NATIVE_SIZE] += (double)own.native_size;
    struct flame_node *node = &tree->nodes.items[id];
    if (object < node->origin)
        node->origin = object;
    if (node->example == NO_ROW ||
        (dominators && heap_amount_bytes(heap_retained(dominators, object)) >
                           heap_amount_bytes(heap_retained(dominators, node->example))))
        node->example = object;
}

bool class_tree_build(struct class_tree *tree, struct heap_query *query, const struct tree *objects,
                      const struct heap_dominators *dominators) {
    tree->merged = (struct flame_tree){&query->heap.trace->strings, CLASS_MEASURES};
    row_id *node_of = tree->node_of = mem_alloc(objects->node_count, sizeof *node_of);
    struct map keys = {0};
    row_id at = 0;
    for (; node_of && at < objects->count && pace_step(&query->pace); at++) {
        row_id object = objects->order[at];
        row_id above = objects->parent[object];
        node_of[object] = node_for(&tree->merged, &keys, &query->heap,
                                   above == NO_ROW ? NO_ROW : node_of[above], object);
        if (node_of[object] == NO_ROW)
            break;
        add_object(&tree->merged, node_of[object], &query->heap, dominators, object);
    }
    map_free(&keys);
    return at == objects->count && flame_tree_add_up(&tree->merged);
}

void class_tree_free(struct class_tree *tree) {
    flame_tree_free(&tree->merged);
    mem_free(tree->node_of);
}
