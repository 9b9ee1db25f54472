#include "functions/heap/retention.h"

#include "base/sort.h"

row_id heap_query_add_row(struct heap_query *query, row_id dump) {
    struct table *result = query->call->result;
    row_id row = table_add_row(result);
    column_set_int(&result->columns[0], row, column_int(&query->heap.dumps->upid, dump));
    column_set_int(&result->columns[1], row, column_int(&query->heap.dumps->ts, dump));
    return row;
}

static int compare_rows(const void *a, const void *b, void *context) {
    (void)context;
    row_id first = *(const row_id *)a;
    row_id second = *(const row_id *)b;
    return (first > second) - (first < second);
}

static int compare_roots(const void *a, const void *b, void *context) {
    const struct heap *heap = context;
    const struct column *names = &heap->classes->name;
    int order = bytes_compare(column_text(names, heap_class_of(heap, *(const row_id *)a)),
                              column_text(names, heap_class_of(heap, *(const row_id *)b)));
    return order ? order : compare_rows(a, b, NULL);
}

bool heap_list_roots(const struct heap *heap, row_list *roots) {
    const struct column *kinds = &heap->objects->root_type;
    for (row_id object = 0; object < kinds->filled; object++)
        if (column_string(kinds, object) && !VEC_PUSH(roots, object))
            return false;
    if (roots->count)
        sort_items(roots->items, roots->count, sizeof *roots->items, compare_roots, (void *)heap);
    return true;
}

/* The references that keep objects alive. The graph has room for one more node, with `spare_edges`
 * edges. Every analysis begins here, so this is also where a damaged snapshot is refused. */
static bool link_objects(struct heap_query *query, struct graph *graph, size_t spare_edges) {
    const struct heap *heap = &query->heap;
    row_id count = heap->objects->base.row_count;
    size_t references_left = heap->references->base.row_count;
    if (count >= TREE_OUTSIDE - 1 || references_left + spare_edges >= NO_ROW)
        return error_set(query->call->error, "the heap has 2^32 or more objects or references");
    *graph = (struct graph){count, mem_alloc((size_t)count + 2, sizeof(row_id)),
                            mem_alloc(references_left + spare_edges, sizeof(row_id))};
    if (!graph->first || !graph->targets)
        return false;
    row_id edge = 0;
    for (row_id object = 0; object < count; object++) {
        if (!pace_step(&query->pace))
            return false;
        if (heap_dump_of(heap, object) >= heap->dumps->base.row_count ||
            heap_reference_count(heap, object) > references_left)
            return error_set(query->call->error, "the heap's tables are damaged");
        references_left -= heap_reference_count(heap, object);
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
        row_id *targets = &graph->targets[graph->first[node]];
        row_id count = graph->first[node + 1] - graph->first[node];
        row_id sorted = 1;
        while (sorted < count && targets[sorted - 1] <= targets[sorted])
            sorted++;
        if (sorted < count)
            sort_items(targets, count, sizeof *targets, compare_rows, NULL);
    }
    return true;
}

/* Dominators need one root, so a node after the last object leads to all the GC roots. */
static bool find_dominators(struct heap_query *query, struct dominator_list *list) {
    struct graph graph = {0};
    row_list roots = {0};
    bool ok = heap_list_roots(&query->heap, &roots) && link_objects(query, &graph, roots.count);
    if (ok) {
        row_id top = graph.node_count++;
        graph.first[top + 1] = graph.first[top];
        VEC_FOR_EACH (&roots, root)
            graph.targets[graph.first[top + 1]++] = *root;
        ok = graph_list_dominators(&graph, top, list, &query->pace);
    }
    graph_free(&graph);
    VEC_FREE(&roots);
    return ok;
}

static void destroy_dominators(void *product) {
    struct heap_dominators *dominators = product;
    if (dominators) {
        dominator_list_free(&dominators->list);
        mem_free(dominators->counts);
        mem_free(dominators->sizes);
        mem_free(dominators->native_sizes);
    }
    mem_free(dominators);
}

/* Few objects have native bytes, so most pages of `native_sizes` are never written. */
static bool add_up_retained(const struct heap *heap, struct heap_dominators *dominators) {
    enum {
        AHEAD = 16
    };
    const struct dominator_list *list = &dominators->list;
    row_id *counts = dominators->counts = mem_zalloc(list->count, sizeof *counts);
    int64_t *sizes = dominators->sizes = mem_zalloc(list->count, sizeof *sizes);
    int64_t *native = dominators->native_sizes = mem_zalloc(list->count, sizeof *native);
    if (!counts || !sizes || !native)
        return false;
    for (row_id at = list->count - 1; at > 0; at--) {
        row_id soon = list->order[at < AHEAD ? 0 : at - AHEAD];
        column_prefetch(&heap->objects->self_size, soon);
        column_prefetch(&heap->objects->native_size, soon);

        struct heap_amount total = heap_retained_at(dominators, at);
        heap_amount_add(&total, heap_amount_of(heap, list->order[at]));
        row_id above = list->above[at];
        counts[above] += counts[at] = (row_id)total.count;
        sizes[above] = saturating_add(sizes[above], sizes[at] = total.size);
        if (total.native_size)
            native[above] = saturating_add(native[above], native[at] = total.native_size);
    }
    return true;
}

static void *build_dominators(struct trace *trace, void *context, struct error *error) {
    (void)trace;
    struct heap_query *query = context;
    struct heap_dominators *dominators = mem_zalloc(1, sizeof *dominators);
    if (dominators && find_dominators(query, &dominators->list) &&
        add_up_retained(&query->heap, dominators))
        return dominators;
    destroy_dominators(dominators);
    error_set_memory(error);
    return NULL;
}

static void destroy_tree(void *product) {
    if (product)
        tree_free(product);
    mem_free(product);
}

static void *build_dominator_tree(struct trace *trace, void *context, struct error *error) {
    (void)trace;
    struct heap_query *query = context;
    const struct heap_dominators *dominators = heap_dominators_of(query);
    struct tree *tree = dominators ? mem_zalloc(1, sizeof *tree) : NULL;
    if (!tree || !tree_init(tree, query->heap.objects->base.row_count)) {
        destroy_tree(tree);
        error_set_memory(error);
        return NULL;
    }
    const struct dominator_list *list = &dominators->list;
    for (row_id at = 1; at < list->count; at++)
        tree_add(tree, list->order[at], list->above[at] ? list->order[list->above[at]] : NO_ROW);
    return tree;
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

const struct tree *heap_dominator_tree_of(struct heap_query *query) {
    static const char key;
    return product_of(query, (struct trace_lazy_result){&key, build_dominator_tree, destroy_tree});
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
