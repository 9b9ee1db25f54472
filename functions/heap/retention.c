#include "functions/heap/retention.h"

#include <stdlib.h>

#include "base/os.h"

row_id heap_query_add_row(struct heap_query *query, row_id dump) {
    struct table *result = query->call->result;
    row_id row = table_add_row(result);
    column_set_int(&result->columns[0], row, column_int(&query->heap.dumps->upid, dump));
    column_set_int(&result->columns[1], row, column_int(&query->heap.dumps->ts, dump));
    return row;
}

static int compare_rows(const void *a, const void *b) {
    row_id first = *(const row_id *)a;
    row_id second = *(const row_id *)b;
    return (first > second) - (first < second);
}

static int compare_roots(const void *a, const void *b, void *context) {
    const struct heap *heap = context;
    const struct column *names = &heap->classes->name;
    int order = bytes_compare(column_text(names, heap_class_of(heap, *(const row_id *)a)),
                              column_text(names, heap_class_of(heap, *(const row_id *)b)));
    return order ? order : compare_rows(a, b);
}

bool heap_list_roots(const struct heap *heap, row_list *roots) {
    const struct column *kinds = &heap->objects->root_type;
    for (row_id object = 0; object < kinds->filled; object++)
        if (column_string(kinds, object) && !VEC_PUSH(roots, object))
            return false;
    if (roots->count)
        os_sort(roots->items, roots->count, sizeof *roots->items, compare_roots, (void *)heap);
    return true;
}

/* The graph has room for one more node, with `spare_edges` edges. */
static bool link_objects(struct heap_query *query, struct graph *graph, size_t spare_edges) {
    const struct heap *heap = &query->heap;
    row_id count = heap->objects->base.row_count;
    size_t most_edges = heap->references->base.row_count + spare_edges;
    if (count >= TREE_OUTSIDE - 1 || most_edges >= NO_ROW)
        return error_set_memory(query->call->error);
    *graph = (struct graph){count, mem_alloc((size_t)count + 2, sizeof(row_id)),
                            mem_alloc(most_edges, sizeof(row_id))};
    if (!graph->first || !graph->targets)
        return false;
    row_id edge = 0;
    for (row_id object = 0; object < count; object++) {
        if (!pace_step(&query->pace))
            return false;
        graph->first[object] = edge;
        HEAP_FOR_EACH_REFERENCE (heap, object, reference) {
            row_id target = heap_strong_target(heap, reference);
            if (target != NO_ROW)
                graph->targets[edge++] = target;
        }
    }
    graph->first[count] = edge;
    return true;
}

bool heap_strong_graph(struct heap_query *query, struct graph *graph) {
    if (!link_objects(query, graph, 0))
        return false;
    for (row_id node = 0; node < graph->node_count; node++) {
        row_id count = graph->first[node + 1] - graph->first[node];
        if (count > 1)
            qsort(&graph->targets[graph->first[node]], count, sizeof(row_id), compare_rows);
    }
    return true;
}

/* Dominators need one root, so a node after the last object leads to all the GC roots. It is taken
 * out of the tree again. */
static bool find_dominators(struct heap_query *query, struct tree *tree) {
    struct graph graph = {0};
    row_list roots = {0};
    bool ok = heap_list_roots(&query->heap, &roots) && link_objects(query, &graph, roots.count);
    row_id top = graph.node_count;
    if (ok) {
        graph.node_count++;
        graph.first[top + 1] = graph.first[top];
        VEC_FOR_EACH (&roots, root)
            graph.targets[graph.first[top + 1]++] = *root;
        ok = graph_dominators(&graph, top, tree, &query->pace);
    }
    graph_free(&graph);
    VEC_FREE(&roots);
    if (!ok)
        return false;
    tree->node_count--;
    memmove(tree->order, tree->order + 1, --tree->count * sizeof *tree->order);
    for (row_id node = 0; node < tree->node_count; node++)
        if (tree->parent[node] == top)
            tree->parent[node] = NO_ROW;
    return true;
}

static void destroy_dominators(void *product) {
    struct heap_dominators *dominators = product;
    if (dominators) {
        tree_free(&dominators->tree);
        mem_free(dominators->retained);
    }
    mem_free(dominators);
}

/* The tree's order is not the table's, so each object is asked for a few places ahead. */
struct heap_amount *heap_add_up(const struct heap *heap, const struct tree *tree) {
    enum {
        AHEAD = 12
    };
    struct heap_amount *totals = mem_zalloc(tree->node_count, sizeof *totals);
    for (row_id at = tree->count; totals && at-- > 0;) {
        row_id soon = tree->order[at < AHEAD ? 0 : at - AHEAD];
        __builtin_prefetch(&totals[soon]);
        __builtin_prefetch(&tree->parent[soon]);
        column_prefetch(&heap->objects->self_size, soon);
        column_prefetch(&heap->objects->native_size, soon);

        row_id object = tree->order[at];
        struct heap_amount *retained = &totals[object];
        heap_amount_add(retained, heap_amount_of(heap, object));
        if (tree->parent[object] != NO_ROW)
            heap_amount_add(&totals[tree->parent[object]], *retained);
    }
    return totals;
}

static void *build_dominators(struct trace *trace, void *context, struct error *error) {
    (void)trace;
    struct heap_query *query = context;
    struct heap_dominators *dominators = mem_zalloc(1, sizeof *dominators);
    if (dominators && find_dominators(query, &dominators->tree))
        dominators->retained = heap_add_up(&query->heap, &dominators->tree);
    if (!dominators || !dominators->retained) {
        destroy_dominators(dominators);
        error_set_memory(error);
        return NULL;
    }
    return dominators;
}

static void destroy_paths(void *product) {
    struct heap_paths *paths = product;
    if (paths) {
        tree_free(&paths->tree);
        mem_free(paths->via);
        mem_free(paths->head);
    }
    mem_free(paths);
}

static bool search_paths(struct heap_query *query, struct heap_paths *paths) {
    struct graph graph = {0};
    row_list roots = {0};
    bool ok = heap_list_roots(&query->heap, &roots) && heap_strong_graph(query, &graph) &&
              graph_breadth_first(&graph, &roots, &paths->tree, &query->pace);
    graph_free(&graph);
    VEC_FREE(&roots);
    paths->via = mem_alloc(paths->tree.node_count, sizeof *paths->via);
    paths->head = mem_alloc(paths->tree.node_count, sizeof *paths->head);
    return ok && paths->via && paths->head;
}

static void *build_paths(struct trace *trace, void *context, struct error *error) {
    (void)trace;
    const struct heap *heap = &((struct heap_query *)context)->heap;
    struct heap_paths *paths = mem_zalloc(1, sizeof *paths);
    if (!paths || !search_paths(context, paths)) {
        destroy_paths(paths);
        error_set_memory(error);
        return NULL;
    }
    const struct tree *tree = &paths->tree;
    memset(paths->via, 0xff, tree->node_count * sizeof *paths->via);
    for (row_id at = 0; at < tree->count; at++) {
        row_id object = tree->order[at];
        bool early = column_int(&heap->objects->root_distance, object) < HEAP_PATH_END_STEPS;
        row_id parent = tree->parent[object];
        paths->head[object] = early || parent == NO_ROW ? object : paths->head[parent];
        HEAP_FOR_EACH_REFERENCE (heap, object, reference) {
            row_id target = heap_strong_target(heap, reference);
            if (target != NO_ROW && tree->parent[target] == object && paths->via[target] == NO_ROW)
                paths->via[target] = reference;
        }
    }
    return paths;
}

static void *product_of(struct heap_query *query, struct trace_lazy_result product) {
    product.context = query;
    product.interrupt = query->pace.interrupt;
    return trace_lazy_result(query->heap.trace, &product, query->call->error);
}

const struct heap_dominators *heap_dominators_of(struct heap_query *query) {
    static const char key;
    return product_of(query,
                      (struct trace_lazy_result){&key, build_dominators, destroy_dominators});
}

const struct heap_paths *heap_paths_of(struct heap_query *query) {
    static const char key;
    return product_of(query, (struct trace_lazy_result){&key, build_paths, destroy_paths});
}

struct heap_path_ends heap_path_ends_of(const struct heap_paths *paths, row_id object) {
    struct heap_path_ends ends = {0};
    size_t first = ARRAY_COUNT(ends.objects);
    while (object != NO_ROW && first > 0) {
        if (first == HEAP_PATH_END_STEPS)
            object = paths->head[object];
        ends.objects[--first] = object;
        object = paths->tree.parent[object];
    }
    ends.count = ARRAY_COUNT(ends.objects) - first;
    memmove(ends.objects, ends.objects + first, ends.count * sizeof *ends.objects);
    return ends;
}
