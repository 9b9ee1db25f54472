/* A tree of named, weighted nodes in which like siblings are one node: what a flame graph shows.
 *
 *     struct call_tree tree = {.strings = &pool};
 *     row_id node = call_tree_add(&tree, (struct call_node){.parent = NO_ROW, .name = name});
 *     call_tree_weigh(&tree, node, 42);
 *     if (call_tree_finish(&tree)) flamegraph_draw(&tree, title, unit, &svg);
 *     call_tree_free(&tree);
 */
#ifndef FUNCTIONS_STACKS_CALL_TREE_H
#define FUNCTIONS_STACKS_CALL_TREE_H

#include "functions/stacks/calls.h"

struct call_node {
    /* Siblings that are equal in these four are one node. */
    row_id parent;
    string_id name;
    string_id mapping_name; /* may be NULL_STRING */
    bool in_kernel;

    row_id callsite; /* the first that call_tree_add_stack found to end here, or NO_ROW */
    uint32_t depth;
    double self;
    double total; /* with its descendants; set by call_tree_finish */
};

struct call_tree {
    const struct string_pool *strings; /* borrowed */
    VEC(struct call_node) nodes;       /* a parent comes before its children */
    bool by_mapping; /* in stacks, functions of one name in different binaries stay apart */
    struct map by_key, by_callsite;
    row_list path; /* scratch */
    /* Set by call_tree_finish. */
    row_id *order; /* depth first, with siblings by name */
    double total;
};

/* The node like that one, added if need be. NO_ROW if memory runs out. */
row_id call_tree_add(struct call_tree *tree, struct call_node node);

static inline void call_tree_weigh(struct call_tree *tree, row_id node, double weight) {
    if (node != NO_ROW)
        tree->nodes.items[node].self += weight;
}

/* Adds a callsite's stack under `root`, which may be NO_ROW, and returns its innermost node. The
 * tree's strings must be those of `calls`. */
row_id call_tree_add_stack(struct call_tree *tree, const struct stack_calls *calls, row_id root,
                           row_id callsite);

/* A node whose own weight is negative then has none. False if memory runs out. */
MUST_CHECK bool call_tree_finish(struct call_tree *tree);

void call_tree_free(struct call_tree *tree);

/* Weights are added up as doubles. What is not a number weighs nothing. */
static inline double weight_of(struct value value) {
    if (value.type == VALUE_INT)
        return (double)value.integer;
    return value.type == VALUE_REAL ? value.real : 0;
}

static inline struct value weight_value(double weight, bool whole_number) {
    return whole_number ? value_int(saturating_from_real(weight)) : value_real(weight);
}

#endif
