/* A tree of Java objects, merged by class: siblings of one class name become one node, and so does
 * a chain of one class, such as a linked list. Dumps, kinds of root and Android's heaps stay apart.
 */
#ifndef FUNCTIONS_HEAP_CLASS_TREE_H
#define FUNCTIONS_HEAP_CLASS_TREE_H

#include "functions/heap/retention.h"

struct class_node {
    row_id parent;
    string_id name;
    row_id top;          /* one of its objects that is under none of the others */
    row_id first;        /* its object with the lowest row */
    row_id native_count; /* of its objects that have native bytes */
    struct heap_amount self;
    struct heap_amount total;   /* with its descendants */
    int64_t total_native_count; /* likewise */
};

struct class_tree {
    VEC(struct class_node) nodes; /* a parent comes before its children */
    row_id *node_of;              /* by object, for those in the tree */
};

/* With `dominators`, whose tree `objects` then is, each node's `top` is the object that retains the
 * most. Free the tree even if it fails. */
MUST_CHECK bool class_tree_build(struct class_tree *tree, struct heap_query *query,
                                 const struct tree *objects,
                                 const struct heap_dominators *dominators);
void class_tree_free(struct class_tree *tree);

#endif
