/* A tree of named, weighted nodes in which like siblings are one node: what a flame graph shows.
 * Call stacks, Java objects and the trees that SQL gives are all merged into this.
 *
 *     struct flame_tree tree = {.strings = &pool, .measures = 1};
 *     row_id node = flame_tree_add(&tree, (struct flame_node){NO_ROW, .key = name, .name = name});
 *     flame_tree_weigh(&tree, node, 0, 42);
 *     if (flame_tree_add_up(&tree)) use(flame_total(&tree, node)[0]);
 *     flame_tree_free(&tree);
 */
#ifndef FUNCTIONS_STACKS_FLAME_TREE_H
#define FUNCTIONS_STACKS_FLAME_TREE_H

#include "base/map.h"
#include "store/string_pool.h"
#include "store/value.h"

struct flame_node {
    row_id parent;
    uint32_t key; /* siblings with one key are one node, and the first gives the rest of this */
    string_id name;
    string_id place; /* where it is defined, if the name alone does not tell it from others */
    row_id origin;   /* the caller's own: the call or object that it was made for */
    row_id example;  /* likewise, and NO_ROW at first */
    uint32_t depth;
    bool in_kernel;
};

struct flame_tree {
    const struct string_pool *strings; /* borrowed */
    size_t measures;                   /* how many weights each node has */
    VEC(struct flame_node) nodes;      /* a parent comes before its children */
    VEC(double) self;
    double *total;
    row_id *order; /* from flame_tree_sort */
    struct map children;
};

/* The node like that one, added if need be. NO_ROW if memory runs out. */
row_id flame_tree_add(struct flame_tree *tree, struct flame_node node);

/* A node's own weights; and, once added up, those with its descendants'. */
static inline double *flame_self(const struct flame_tree *tree, row_id node) {
    return &tree->self.items[node * tree->measures];
}
static inline double *flame_total(const struct flame_tree *tree, row_id node) {
    return &tree->total[node * tree->measures];
}

/* A weight may be negative. One that is not finite counts for nothing. */
static inline void flame_tree_weigh(struct flame_tree *tree, row_id node, size_t measure,
                                    double weight) {
    if (node != NO_ROW && __builtin_isfinite(weight))
        flame_self(tree, node)[measure] += weight;
}

/* No node may be added after either of these. Each is false if memory runs out. */
MUST_CHECK bool flame_tree_add_up(struct flame_tree *tree);
/* Sets `order`: depth first, with siblings by name. */
MUST_CHECK bool flame_tree_sort(struct flame_tree *tree);

void flame_tree_free(struct flame_tree *tree);

/* Numbers pairs from 1, in the order that it first sees them: a key of several parts can be made
 * from those of its halves. 0 if memory runs out. */
uint32_t flame_key_of_pair(struct map *pairs, uint32_t first, uint32_t second);

/* Weights are added up as doubles. What is not a number weighs nothing. */
static inline double weight_of(struct value value) {
    if (value.type == VALUE_INT)
        return (double)value.integer;
    return value.type == VALUE_REAL ? value.real : 0;
}

/* An integer if it is a whole number that a double counts exactly. */
static inline struct value weight_value(double weight) {
    int64_t whole = saturating_from_real(weight);
    return (double)whole == weight ? value_int(whole) : value_real(weight);
}

#endif
