/* Dominators by Lengauer and Tarjan's algorithm with path compression: O(edges * log(nodes)) on
 * any graph. Inside this file a vertex is a node's position in a depth-first search. */
#include "functions/graph/graph.h"

struct vertex {
    row_id ancestor; /* the parent in the search; once linked, shortened by compression */
    row_id semi;     /* the semidominator */
    row_id best;     /* of least semidominator, on the way from here up to `ancestor` */
    row_id least;    /* that semidominator */
};

struct solver {
    row_id count;
    struct vertex *vertices;
    struct graph predecessors; /* other than the parent in the search */
    row_id *dominator;         /* until it is known, the next vertex in the same bucket */
    row_id *bucket;            /* the first of the vertices that this one is the semidominator of */
    row_id *path;              /* scratch space for compression */
};

/* A vertex that the search is inside, with the edges that it has yet to follow. */
struct visit {
    row_id vertex, edge, end;
};

struct search {
    const struct graph *graph;
    struct tree *tree; /* until the end, its `parent` holds each node's vertex */
    struct vertex *vertices;
    VEC(struct visit) stack;
    VEC(struct graph_edge) untaken; /* the edges outside the search tree, reversed */
};

static struct visit enter(struct search *search, row_id node, row_id parent) {
    enum {
        PREFETCHED_EDGES = 8
    };
    const struct graph *graph = search->graph;
    struct visit visit = {search->tree->count, graph->first[node], graph->first[node + 1]};
    for (row_id at = visit.edge; at < visit.end && at - visit.edge < PREFETCHED_EDGES; at++) {
        __builtin_prefetch(&search->tree->parent[graph->targets[at]]);
        __builtin_prefetch(&graph->first[graph->targets[at]]);
    }
    tree_add(search->tree, node, visit.vertex);
    search->vertices[visit.vertex].ancestor = parent;
    return visit;
}

static bool number_vertices(struct search *search, row_id root, struct pace *pace) {
    struct visit visit = enter(search, root, 0);
    while (pace_step(pace)) {
        if (visit.edge == visit.end) {
            if (!search->stack.count)
                return true;
            visit = search->stack.items[--search->stack.count];
            continue;
        }
        row_id target = search->graph->targets[visit.edge++];
        if (tree_has(search->tree, target)) {
            struct graph_edge reversed = {search->tree->parent[target], visit.vertex};
            if (!VEC_PUSH(&search->untaken, reversed))
                return false;
        } else {
            if (visit.edge < visit.end && !VEC_PUSH(&search->stack, visit))
                return false;
            visit = enter(search, target, visit.vertex);
        }
    }
    return false;
}

static bool prepare(struct solver *solver, const struct graph *graph, row_id root,
                    struct tree *tree, struct pace *pace) {
    solver->vertices = mem_zalloc(graph->node_count, sizeof *solver->vertices);
    struct search search = {graph, tree, solver->vertices};
    bool ok = tree_init(tree, graph->node_count) && solver->vertices &&
              number_vertices(&search, root, pace) &&
              graph_from_edges(&solver->predecessors, tree->count, search.untaken.items,
                               (row_id)search.untaken.count, NULL);
    VEC_FREE(&search.stack);
    VEC_FREE(&search.untaken);
    solver->count = tree->count;
    solver->dominator = mem_zalloc(solver->count, sizeof(row_id));
    solver->bucket = mem_zalloc(solver->count, sizeof(row_id));
    solver->path = mem_alloc(solver->count, sizeof(row_id));
    return ok && solver->dominator && solver->bucket && solver->path;
}

/* Brings `best` and `least` of `v` up to date with its ancestors beyond `current`, which are the
 * ones linked so far. */
static const struct vertex *evaluate(struct solver *solver, row_id v, row_id current) {
    struct vertex *vertices = solver->vertices;
    row_id depth = 0;
    for (row_id u = v; vertices[u].ancestor > current; u = vertices[u].ancestor)
        solver->path[depth++] = u;
    while (depth-- > 0) {
        struct vertex *below = &vertices[solver->path[depth]];
        const struct vertex *above = &vertices[below->ancestor];
        if (above->least < below->least) {
            below->best = above->best;
            below->least = above->least;
        }
        below->ancestor = above->ancestor;
    }
    return &vertices[v];
}

/* Gives each vertex in w's bucket its dominator, or a vertex that has the same one. The root is in
 * no bucket, so 0 ends the list. */
static void empty_bucket(struct solver *solver, row_id w) {
    for (row_id v = solver->bucket[w]; v;) {
        row_id next = solver->dominator[v];
        const struct vertex *found = evaluate(solver, v, w);
        solver->dominator[v] = found->least < w ? found->best : w;
        v = next;
    }
}

/* Asks for the predecessor that will be evaluated a few edges after this one. */
static ALWAYS_INLINE void prefetch_predecessor(const struct solver *solver, row_id edge) {
    enum {
        AHEAD = 16
    };
    if (edge >= AHEAD)
        __builtin_prefetch(&solver->vertices[solver->predecessors.targets[edge - AHEAD]]);
}

static bool solve(struct solver *solver, struct pace *pace) {
    struct vertex *vertices = solver->vertices;
    const struct graph *predecessors = &solver->predecessors;
    for (row_id w = solver->count - 1; w > 0; w--) {
        if (!pace_step(pace))
            return false;
        empty_bucket(solver, w);
        row_id semi = vertices[w].ancestor;
        for (row_id edge = predecessors->first[w]; edge < predecessors->first[w + 1]; edge++) {
            row_id v = predecessors->targets[edge];
            prefetch_predecessor(solver, edge);
            row_id candidate = v <= w ? v : evaluate(solver, v, w)->least;
            semi = candidate < semi ? candidate : semi;
        }
        vertices[w].semi = vertices[w].least = semi;
        vertices[w].best = w;
        solver->dominator[w] = solver->bucket[semi];
        solver->bucket[semi] = w;
    }
    empty_bucket(solver, 0);
    for (row_id w = 1; w < solver->count; w++)
        if (solver->dominator[w] != vertices[w].semi)
            solver->dominator[w] = solver->dominator[solver->dominator[w]];
    return true;
}

bool graph_dominators(const struct graph *graph, row_id root, struct tree *tree,
                      struct pace *pace) {
    struct solver solver = {0};
    bool ok = prepare(&solver, graph, root, tree, pace) && solve(&solver, pace);
    if (ok)
        tree->parent[root] = NO_ROW;
    for (row_id v = 1; ok && v < solver.count; v++)
        tree->parent[tree->order[v]] = tree->order[solver.dominator[v]];
    graph_free(&solver.predecessors);
    mem_free(solver.vertices);
    mem_free(solver.dominator);
    mem_free(solver.bucket);
    mem_free(solver.path);
    return ok;
}
