/* A tree of Java objects, merged by class: siblings of one class name become one node, and so does
 * a chain of one class, such as a linked list. Dumps, kinds of root and Android's heaps stay apart.
 */
#ifndef FUNCTIONS_HEAP_CLASS_TREE_H
#define FUNCTIONS_HEAP_CLASS_TREE_H

#include "functions/heap/retention.h"
#include "functions/stacks/flame_tree.h"

enum class_measure {
    CLASS_COUNT,
    CLASS_SIZE,
    CLASS_NATIVE_COUNT, /* of the objects that have native bytes */
    CLASS_NATIVE_SIZE,
    CLASS_MEASURES
};

/* A node's `origin` is its object with the lowest row, and its `example` one that is under none of
 * the others. */
struct class_tree {
    struct flame_tree merged;
    row_id *node_of; /* by object, for those in the tree */
};

static inline int64_t class_self(const struct class_tree *tree, row_id node,
                                 enum class_measure measure) {
    return saturating_from_real(flame_self(&tree->merged, node)[measure]);
}

/* Of the node with its descendants. */
static inline int64_t class_total(const struct class_tree *tree, row_id node,
                                  enum class_measure measure) {
    return saturating_from_real(flame_total(&tree->merged, node)[measure]);
}

/* Java and native bytes together. */
static inline int64_t class_total_bytes(const struct class_tree *tree, row_id node) {
    return saturating_add(class_total(tree, node, CLASS_SIZE),
                          class_total(tree, node, CLASS_NATIVE_SIZE));
}

/* With `dominators`, whose tree `objects` then is, each node's `example` is the object that retains
 * the most. Free the tree even if it fails. */
MUST_CHECK bool class_tree_build(struct class_tree *tree, struct heap_query *query,
                                 const struct tree *objects,
                                 const struct heap_dominators *dominators);
void class_tree_free(struct class_tree *tree);

#endif
