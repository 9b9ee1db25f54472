/* Building graphs, searching them, and partitioning trees. */
#include "functions/graph/graph.h"

bool graph_from_edges(struct graph *graph, row_id node_count, const struct graph_edge *edges,
                      row_id edge_count, row_id *origins) {
    *graph = (struct graph){.node_count = node_count,
                            .first = mem_zalloc((size_t)node_count + 1, sizeof(row_id)),
                            .targets = mem_alloc(edge_count, sizeof(row_id))};
    if (!graph->first || !graph->targets)
        return false;
    for (row_id edge = 0; edge < edge_count; edge++)
        graph->first[edges[edge].source]++;
    for (row_id node = 0; node < node_count; node++)
        graph->first[node + 1] += graph->first[node];
    for (row_id edge = edge_count; edge-- > 0;) {
        row_id at = --graph->first[edges[edge].source];
        graph->targets[at] = edges[edge].target;
        if (origins)
            origins[at] = edge;
    }
    return true;
}

void graph_free(struct graph *graph) {
    mem_free(graph->first);
    mem_free(graph->targets);
    *graph = (struct graph){0};
}

bool tree_init(struct tree *tree, row_id node_count) {
    *tree = (struct tree){.node_count = node_count,
                          .order = mem_alloc(node_count, sizeof(row_id)),
                          .parent = mem_alloc(node_count, sizeof(row_id))};
    if (!tree->order || !tree->parent)
        return false;
    for (row_id node = 0; node < node_count; node++)
        tree->parent[node] = TREE_OUTSIDE;
    return true;
}

void tree_free(struct tree *tree) {
    mem_free(tree->order);
    mem_free(tree->parent);
    *tree = (struct tree){0};
}

bool graph_breadth_first(const struct graph *graph, const row_list *starts, struct tree *tree,
                         struct pace *pace) {
    if (!tree_init(tree, graph->node_count))
        return false;
    for (size_t i = 0; i < starts->count; i++)
        if (!tree_has(tree, starts->items[i]))
            tree_add(tree, starts->items[i], NO_ROW);
    for (row_id at = 0; at < tree->count; at++) {
        if (!pace_step(pace))
            return false;
        row_id node = tree->order[at];
        for (row_id edge = graph->first[node]; edge < graph->first[node + 1]; edge++)
            if (!tree_has(tree, graph->targets[edge]))
                tree_add(tree, graph->targets[edge], node);
    }
    return true;
}

/* The parent links are the stack. `taken` counts the edges that each node has followed. */
static bool descend(const struct graph *graph, row_id start, struct tree *tree, row_id *taken,
                    struct pace *pace) {
    tree_add(tree, start, NO_ROW);
    for (row_id node = start; node != NO_ROW;) {
        if (!pace_step(pace))
            return false;
        row_id edge = graph->first[node] + taken[node]++;
        if (edge == graph->first[node + 1]) {
            node = tree->parent[node];
        } else if (!tree_has(tree, graph->targets[edge])) {
            tree_add(tree, graph->targets[edge], node);
            node = graph->targets[edge];
        }
    }
    return true;
}

bool graph_depth_first(const struct graph *graph, const row_list *starts, struct tree *tree,
                       struct pace *pace) {
    row_id *taken = mem_zalloc(graph->node_count, sizeof *taken);
    bool ok = tree_init(tree, graph->node_count) && taken;
    /* The last start goes first, as it does in Perfetto. */
    for (size_t i = starts->count; ok && i-- > 0;)
        if (!tree_has(tree, starts->items[i]))
            ok = descend(graph, starts->items[i], tree, taken, pace);
    mem_free(taken);
    return ok;
}

/* Lists the nodes so that each subtree is contiguous. `ends` gets, by node, where its own ends. */
static void list_depth_first(const struct tree *tree, row_id *listed, row_id *ends) {
    for (row_id at = tree->count; at-- > 0;) {
        row_id node = tree->order[at];
        ends[node]++;
        if (tree->parent[node] != NO_ROW)
            ends[tree->parent[node]] += ends[node];
    }
    /* Each entry turns from a size into the next free place under that node. */
    row_id next_root = 0;
    for (row_id at = 0; at < tree->count; at++) {
        row_id node = tree->order[at];
        row_id *next = tree->parent[node] == NO_ROW ? &next_root : &ends[tree->parent[node]];
        row_id place = *next;
        *next += ends[node];
        listed[place] = node;
        ends[node] = place + 1;
    }
}

row_id *tree_nearest_in_group(const struct tree *tree, const row_id *groups, size_t group_count) {
    row_id *listed = mem_zalloc(tree->count, sizeof *listed);
    row_id *ends = mem_zalloc(tree->node_count, sizeof *ends);
    row_id *latest = mem_alloc(group_count, sizeof *latest);
    row_id *nearest = listed && ends && latest ? mem_alloc(tree->node_count, sizeof(row_id)) : NULL;
    if (nearest) {
        memset(latest, 0xff, group_count * sizeof *latest);
        list_depth_first(tree, listed, ends);
        for (row_id at = 0; at < tree->count; at++) {
            row_id node = listed[at];
            row_id above = latest[groups[node]];
            while (above != NO_ROW && ends[above] <= at)
                above = nearest[above];
            nearest[node] = above;
            latest[groups[node]] = node;
        }
    }
    mem_free(listed);
    mem_free(ends);
    mem_free(latest);
    return nearest;
}
