/* Dominators by Lengauer and Tarjan's algorithm with path compression: O(edges * log(nodes)) on
 * any graph. Inside this file a vertex is a node's position in a depth-first search. */
#include "functions/graph/graph.h"

struct vertex {
    row_id ancestor; /* the parent in the search; once linked, shortened by compression */
    row_id semi;     /* the semidominator */
    row_id best;     /* of least semidominator, on the way from here up to `ancestor` */
};

struct solver {
    row_id count;
    struct vertex *vertices;
    struct graph predecessors;
    row_id *dominator; /* until it is known, the next vertex in the same bucket */
    row_id *bucket;    /* the first of the vertices that this one is the semidominator of */
    row_id *path;      /* scratch space for compression */
};

/* `vertex_of` is by node. Only edges out of reached nodes count, and those all lead to such. */
static bool find_predecessors(struct solver *solver, const struct graph *graph, const row_id *nodes,
                              const row_id *vertex_of) {
    struct graph *reversed = &solver->predecessors;
    reversed->first = mem_zalloc((size_t)solver->count + 1, sizeof(row_id));
    reversed->targets = mem_alloc(graph->first[graph->node_count], sizeof(row_id));
    if (!reversed->first || !reversed->targets)
        return false;
    for (row_id v = 0; v < solver->count; v++)
        for (row_id edge = graph->first[nodes[v]]; edge < graph->first[nodes[v] + 1]; edge++)
            reversed->first[vertex_of[graph->targets[edge]]]++;
    for (row_id v = 0; v < solver->count; v++)
        reversed->first[v + 1] += reversed->first[v];
    for (row_id v = 0; v < solver->count; v++)
        for (row_id edge = graph->first[nodes[v]]; edge < graph->first[nodes[v] + 1]; edge++)
            reversed->targets[--reversed->first[vertex_of[graph->targets[edge]]]] = v;
    return true;
}

static bool prepare(struct solver *solver, const struct graph *graph, const struct tree *search) {
    solver->count = search->count;
    solver->vertices = mem_alloc(solver->count, sizeof *solver->vertices);
    row_id *vertex_of = mem_alloc(graph->node_count, sizeof *vertex_of);
    bool ok = solver->vertices && vertex_of;
    for (row_id v = 0; ok && v < solver->count; v++) {
        row_id node = search->order[v];
        vertex_of[node] = v;
        solver->vertices[v] = (struct vertex){v ? vertex_of[search->parent[node]] : 0, v, v};
    }
    ok = ok && find_predecessors(solver, graph, search->order, vertex_of);
    mem_free(vertex_of);
    solver->dominator = mem_zalloc(solver->count, sizeof(row_id));
    solver->bucket = mem_zalloc(solver->count, sizeof(row_id));
    solver->path = mem_alloc(solver->count, sizeof(row_id));
    return ok && solver->dominator && solver->bucket && solver->path;
}

/* The vertex of least semidominator from `v` up through its ancestors beyond `current`, which are
 * the ones linked so far. */
static row_id evaluate(struct solver *solver, row_id v, row_id current) {
    struct vertex *vertices = solver->vertices;
    row_id depth = 0;
    for (row_id u = v; vertices[u].ancestor > current; u = vertices[u].ancestor)
        solver->path[depth++] = u;
    while (depth-- > 0) {
        struct vertex *below = &vertices[solver->path[depth]];
        const struct vertex *above = &vertices[below->ancestor];
        if (vertices[above->best].semi < vertices[below->best].semi)
            below->best = above->best;
        below->ancestor = above->ancestor;
    }
    return vertices[v].best;
}

/* Gives each vertex in w's bucket its dominator, or a vertex that has the same one. The root is in
 * no bucket, so 0 ends the list. */
static void empty_bucket(struct solver *solver, row_id w) {
    for (row_id v = solver->bucket[w]; v;) {
        row_id next = solver->dominator[v];
        row_id best = evaluate(solver, v, w);
        solver->dominator[v] = solver->vertices[best].semi < w ? best : w;
        v = next;
    }
}

static bool solve(struct solver *solver, struct pace *pace) {
    struct vertex *vertices = solver->vertices;
    const struct graph *predecessors = &solver->predecessors;
    for (row_id w = solver->count - 1; w > 0; w--) {
        if (!pace_step(pace))
            return false;
        empty_bucket(solver, w);
        row_id semi = w;
        for (row_id edge = predecessors->first[w]; edge < predecessors->first[w + 1]; edge++) {
            row_id v = predecessors->targets[edge];
            row_id candidate = v <= w ? v : vertices[evaluate(solver, v, w)].semi;
            semi = candidate < semi ? candidate : semi;
        }
        vertices[w].semi = semi;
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
    row_list starts = {.items = &root, .count = 1};
    bool ok = graph_depth_first(graph, &starts, tree, pace) && prepare(&solver, graph, tree) &&
              solve(&solver, pace);
    for (row_id v = 1; ok && v < solver.count; v++)
        tree->parent[tree->order[v]] = tree->order[solver.dominator[v]];
    graph_free(&solver.predecessors);
    mem_free(solver.vertices);
    mem_free(solver.dominator);
    mem_free(solver.bucket);
    mem_free(solver.path);
    return ok;
}
