/* Directed graphs as adjacency arrays, and the trees that searches make of them. Nodes are numbered
 * from 0. Every algorithm is near-linear and keeps its own stack, so depth costs nothing.
 *
 * A function that gives false ran out of memory or was interrupted. Its result still has to be
 * freed. Nothing here needs SQLite. */
#ifndef FUNCTIONS_GRAPH_GRAPH_H
#define FUNCTIONS_GRAPH_GRAPH_H

#include "base/error.h"
#include "base/vec.h"

struct graph {
    row_id node_count;
    row_id *first;   /* node n's edges are first[n] up to first[n + 1] */
    row_id *targets; /* of each edge */
};

struct graph_edge {
    row_id source, target;
};

/* Each node's edges keep their order. If `origins` is not NULL, it gets each edge's position in
 * `edges`. */
MUST_CHECK bool graph_from_edges(struct graph *graph, row_id node_count,
                                 const struct graph_edge *edges, row_id edge_count,
                                 row_id *origins);
void graph_free(struct graph *graph);

/* A forest over some of a graph's nodes. */
struct tree {
    row_id node_count; /* of the graph */
    row_id count;      /* of the nodes in the tree */
    row_id *order;     /* those nodes, each after its parent */
    row_id *parent;    /* by node: NO_ROW for a root, TREE_OUTSIDE for a node that is not in it */
};

#define TREE_OUTSIDE (NO_ROW - 1)

/* A tree with no nodes yet. */
MUST_CHECK bool tree_init(struct tree *tree, row_id node_count);
void tree_free(struct tree *tree);

static inline bool tree_has(const struct tree *tree, row_id node) {
    return tree->parent[node] != TREE_OUTSIDE;
}

static inline void tree_add(struct tree *tree, row_id node, row_id parent) {
    tree->parent[node] = parent;
    tree->order[tree->count++] = node;
}

/* What can be reached from `starts`, in the order of the search, with the edges that it took. */
MUST_CHECK bool graph_breadth_first(const struct graph *graph, const row_list *starts,
                                    struct tree *tree, struct pace *pace);
MUST_CHECK bool graph_depth_first(const struct graph *graph, const row_list *starts,
                                  struct tree *tree, struct pace *pace);

/* What can be reached from `root`. A node's parent is its immediate dominator: the last node that
 * every path to it goes through. */
MUST_CHECK bool graph_dominators(const struct graph *graph, row_id root, struct tree *tree,
                                 struct pace *pace);

/* The same tree with its nodes numbered from the root, 0, each after its dominator. Work that goes
 * through the whole tree is much faster in these terms. */
struct dominator_list {
    row_id count;
    row_id *order; /* by place: the node */
    row_id *above; /* by place: that of its dominator; 0 for the root */
    row_id *place; /* by node; TREE_OUTSIDE for one that is not reached */
};

MUST_CHECK bool graph_list_dominators(const struct graph *graph, row_id root,
                                      struct dominator_list *list, struct pace *pace);
void dominator_list_free(struct dominator_list *list);

/* By node, its nearest ancestor of the same group, or NO_ROW. `groups` is by node, with values
 * below `group_count`. The result is for mem_free, or NULL. */
MUST_CHECK row_id *tree_nearest_in_group(const struct tree *tree, const row_id *groups,
                                         size_t group_count);

#endif
