/* Dominators by the semi-NCA algorithm: semidominators as Lengauer and Tarjan find them, with path
 * compression, and then each dominator as a nearest common ancestor. Jump pointers keep that search
 * short, so the whole is O(edges * log(nodes)) on any graph. Inside this file a vertex is a node's
 * place in a depth-first search. */
#include "functions/graph/graph.h"

/* A vertex in the forest of those whose semidominators are known. */
struct link {
    row_id ancestor; /* the parent in the search, until compression shortens the way */
    row_id least;    /* the least semidominator on the way from here to below `ancestor` */
};

/* A vertex in the dominator tree. It takes over the memory of its link. */
struct rung {
    row_id depth;
    row_id jump; /* an ancestor, as far up as in a skew-binary list */
};

union vertex {
    struct link link;
    struct rung rung;
};

/* A vertex that the search is inside, with the edges that it has yet to follow. */
struct visit {
    row_id vertex, edge, end;
};

struct solver {
    struct dominator_list *list; /* `above` is at first the parent in the search */
    row_id *records;
    row_id *semi;
    union vertex *vertices;
    VEC(struct visit) stack;
    VEC(struct graph_edge) from_later; /* the edges to an earlier vertex, reversed */
    row_list path;
};

/* The search waits for memory at each step, so it gets a copy of the graph in which a node is one
 * record: its vertex, its number of edges, and where the record of each target is. */
enum {
    RECORD_VERTEX,
    RECORD_DEGREE,
    RECORD_EDGES
};

static ALWAYS_INLINE row_id record_of(const struct graph *graph, row_id node) {
    return graph->first[node] + RECORD_EDGES * node;
}

static row_id *make_records(const struct graph *graph) {
    size_t size = graph->first[graph->node_count] + (size_t)RECORD_EDGES * graph->node_count;
    if (size >= NO_ROW) {
        mem_note_cause("too large a graph: its edges and twice its nodes must be fewer than 2^32");
        return NULL;
    }
    row_id *records = mem_alloc(size, sizeof *records);
    row_id *next = records;
    for (row_id node = 0; records && node < graph->node_count; node++) {
        *next++ = TREE_OUTSIDE;
        *next++ = graph->first[node + 1] - graph->first[node];
        for (row_id edge = graph->first[node]; edge < graph->first[node + 1]; edge++)
            *next++ = record_of(graph, graph->targets[edge]);
    }
    return records;
}

static ALWAYS_INLINE struct visit enter(struct solver *solver, row_id record, row_id parent) {
    enum {
        PREFETCHED_EDGES = 8
    };
    row_id *records = solver->records;
    struct visit visit = {solver->list->count++, record + RECORD_EDGES};
    visit.end = visit.edge + records[record + RECORD_DEGREE];
    for (row_id at = visit.edge; at < visit.end && at - visit.edge < PREFETCHED_EDGES; at++)
        __builtin_prefetch(&records[records[at]]);
    records[record + RECORD_VERTEX] = visit.vertex;
    solver->list->above[visit.vertex] = solver->semi[visit.vertex] = parent;
    return visit;
}

static bool number_vertices(struct solver *solver, row_id root, struct pace *pace) {
    struct visit visit = enter(solver, root, 0);
    while (pace_step(pace)) {
        if (visit.edge == visit.end) {
            if (!solver->stack.count)
                return true;
            visit = solver->stack.items[--solver->stack.count];
            continue;
        }
        row_id record = solver->records[visit.edge++];
        row_id target = solver->records[record + RECORD_VERTEX];
        if (target == TREE_OUTSIDE) {
            if (visit.edge < visit.end && !VEC_PUSH(&solver->stack, visit))
                return false;
            visit = enter(solver, record, visit.vertex);
        } else if (target < visit.vertex) {
            if (!VEC_PUSH(&solver->from_later, (struct graph_edge){target, visit.vertex}))
                return false;
        } else if (visit.vertex < solver->semi[target]) {
            solver->semi[target] = visit.vertex;
        }
    }
    return false;
}

static bool list_nodes(const struct solver *solver, const struct graph *graph) {
    struct dominator_list *list = solver->list;
    list->order = mem_alloc(list->count, sizeof(row_id));
    list->place = mem_alloc(graph->node_count, sizeof(row_id));
    if (!list->order || !list->place)
        return false;
    for (row_id node = 0; node < graph->node_count; node++) {
        list->place[node] = solver->records[record_of(graph, node) + RECORD_VERTEX];
        if (list->place[node] != TREE_OUTSIDE)
            list->order[list->place[node]] = node;
    }
    return true;
}

/* The least semidominator of `v` and its ancestors beyond `current`, which are those done so far.
 */
static ALWAYS_INLINE row_id evaluate(struct solver *solver, row_id v, row_id current) {
    union vertex *vertices = solver->vertices;
    row_list *path = &solver->path;
    while (vertices[v].link.ancestor > current && VEC_PUSH(path, v))
        v = vertices[v].link.ancestor;
    struct link top = vertices[v].link;
    while (path->count) {
        struct link *below = &vertices[path->items[--path->count]].link;
        top.least = below->least < top.least ? below->least : top.least;
        *below = top;
    }
    return top.least;
}

static bool find_semidominators(struct solver *solver, const struct graph *predecessors,
                                struct pace *pace) {
    enum {
        AHEAD = 16
    };
    union vertex *vertices = solver->vertices;
    for (row_id w = solver->list->count - 1; w > 0; w--) {
        if (!pace_step(pace))
            return false;
        row_id semi = solver->semi[w];
        for (row_id edge = predecessors->first[w + 1]; edge-- > predecessors->first[w];) {
            if (edge >= 2 * AHEAD) {
                row_id soon = predecessors->targets[edge - AHEAD];
                __builtin_prefetch(&vertices[predecessors->targets[edge - 2 * AHEAD]]);
                __builtin_prefetch(&vertices[vertices[soon].link.ancestor]);
            }
            row_id candidate = evaluate(solver, predecessors->targets[edge], w);
            semi = candidate < semi ? candidate : semi;
        }
        solver->semi[w] = semi;
        vertices[w].link = (struct link){solver->list->above[w], semi};
    }
    return true;
}

/* A vertex's dominator is the first one up from its parent that is not below its semidominator. */
static void find_dominators(struct solver *solver) {
    union vertex *vertices = solver->vertices;
    row_id *above = solver->list->above;
    vertices[0].rung = (struct rung){0};
    for (row_id w = 1; w < solver->list->count; w++) {
        row_id semi = solver->semi[w];
        row_id v = above[w];
        while (v > semi)
            v = vertices[v].rung.jump >= semi ? vertices[v].rung.jump : above[v];
        above[w] = v;
        struct rung near = vertices[v].rung;
        struct rung far = vertices[near.jump].rung;
        bool are_equal = near.depth - far.depth == far.depth - vertices[far.jump].rung.depth;
        vertices[w].rung = (struct rung){near.depth + 1, are_equal ? far.jump : v};
    }
}

bool graph_list_dominators(const struct graph *graph, row_id root, struct dominator_list *list,
                           struct pace *pace) {
    row_id count = graph->node_count;
    *list = (struct dominator_list){.above = mem_alloc(count, sizeof(row_id))};
    struct solver solver = {list, make_records(graph), mem_alloc(count, sizeof(row_id))};
    struct graph predecessors = {0};
    bool ok = list->above && solver.records && solver.semi &&
              number_vertices(&solver, record_of(graph, root), pace);
    VEC_FREE(&solver.stack);
    ok = ok && list_nodes(&solver, graph);
    mem_free(solver.records);
    ok = ok && graph_from_edges(&predecessors, list->count, solver.from_later.items,
                                (row_id)solver.from_later.count, NULL);
    VEC_FREE(&solver.from_later);
    solver.vertices = ok ? mem_zalloc(list->count, sizeof *solver.vertices) : NULL;
    ok = solver.vertices && find_semidominators(&solver, &predecessors, pace);
    graph_free(&predecessors);
    if (ok)
        find_dominators(&solver);
    VEC_FREE(&solver.path);
    mem_free(solver.vertices);
    mem_free(solver.semi);
    return ok;
}

void dominator_list_free(struct dominator_list *list) {
    mem_free(list->order);
    mem_free(list->above);
    mem_free(list->place);
    *list = (struct dominator_list){0};
}

bool graph_dominators(const struct graph *graph, row_id root, struct tree *tree,
                      struct pace *pace) {
    struct dominator_list list;
    bool ok = graph_list_dominators(graph, root, &list, pace);
    for (row_id v = 0; ok && v < list.count; v++)
        list.place[list.order[v]] = v ? list.order[list.above[v]] : NO_ROW;
    *tree = (struct tree){graph->node_count, list.count, list.order, list.place};
    mem_free(list.above);
    return ok;
}
