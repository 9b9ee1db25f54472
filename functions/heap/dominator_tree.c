/* What each Java object retains, and what the instances of each class retain together. */

#include "base/os.h"
#include "functions/heap/retention.h"

#define DOMINATOR_TREE_COLUMNS(COLUMN)                                                        \
    COLUMN(id, INT, "A reachable object.")                                                    \
    COLUMN(idom_id, INT, "The last object on every path to it; NULL if there is none.")       \
    COLUMN(dominated_obj_count, INT, "The objects that would be freed with it, itself too.")  \
    COLUMN(dominated_size_bytes, INT, "Their bytes: its retained size.")                      \
    COLUMN(dominated_native_size_bytes, INT, "The native bytes that are registered to them.") \
    COLUMN(depth, INT, "One more than the number of objects that dominate it.")
TABLE_STRUCT(dominator_tree, DOMINATOR_TREE_COLUMNS);

#define AGGREGATION_COLUMNS(COLUMN)                                                            \
    HEAP_DUMP_COLUMNS(COLUMN)                                                                  \
    COLUMN(type_id, INT, "The class, in heap_graph_class.")                                    \
    COLUMN(type_name, TEXT, "Its name, deobfuscated if it can be.")                            \
    COLUMN(is_libcore_or_array, INT, "1 for a primitive array or a standard library's class.") \
    COLUMN(obj_count, INT, "Its instances.")                                                   \
    COLUMN(size_bytes, INT, "Their own bytes.")                                                \
    COLUMN(native_size_bytes, INT, "The native bytes that are registered to them.")            \
    COLUMN(reachable_obj_count, INT, "The instances that a GC root leads to.")                 \
    COLUMN(reachable_size_bytes, INT, "Their own bytes.")                                      \
    COLUMN(reachable_native_size_bytes, INT, "The native bytes that are registered to them.")  \
    COLUMN(dominated_obj_count, INT, "The objects that some instance retains, once each.")     \
    COLUMN(dominated_size_bytes, INT, "Their bytes.")                                          \
    COLUMN(dominated_native_size_bytes, INT, "The native bytes that are registered to them.")
TABLE_STRUCT(aggregation, AGGREGATION_COLUMNS);

/* Sets a count, a size and a native size, in the three columns from `first` on. */
static void write_amount(struct table *table, const struct column *first, row_id row,
                         struct heap_amount amount) {
    struct column *columns = &table->columns[first - table->columns];
    column_set_int(&columns[0], row, amount.count);
    column_set_int(&columns[1], row, amount.size);
    column_set_int(&columns[2], row, amount.native_size);
}

static void run_dominator_tree(struct table_call *call) {
    struct heap_query query = heap_query_of(call);
    const struct heap_dominators *dominators = heap_dominators_of(&query);
    row_id *depths = dominators ? mem_alloc(dominators->tree.node_count, sizeof *depths) : NULL;
    if (!depths)
        return;
    const struct tree *tree = &dominators->tree;
    for (row_id at = 0; at < tree->count; at++) {
        row_id parent = tree->parent[tree->order[at]];
        depths[tree->order[at]] = parent == NO_ROW ? 1 : depths[parent] + 1;
    }
    struct dominator_tree_table *result = (struct dominator_tree_table *)call->result;
    for (row_id object = 0; object < tree->node_count && pace_step(&query.pace); object++) {
        if (!tree_has(tree, object))
            continue;
        row_id row = table_add_row(call->result);
        column_set_row(&result->id, row, object);
        column_set_row(&result->idom_id, row, tree->parent[object]);
        write_amount(call->result, &result->dominated_obj_count, row, heap_retained(dominators, object));
        column_set_int(&result->depth, row, depths[object]);
    }
    mem_free(depths);
}

DEFINE_TABLE_FUNCTION(heap_graph_dominator_tree,
                      .table = TABLE_DEF(heap_graph_dominator_tree, DOMINATOR_TREE_COLUMNS,
                                         "Each reachable Java object, with what it alone keeps "
                                         "alive."),
                      .module = "android.memory.heap_graph.dominator_tree", .needs_trace = true,
                      .cached = true, .run = run_dominator_tree);

struct class_totals {
    row_id dump, class;
    struct heap_amount all, reachable, retained;
};

struct aggregation {
    struct heap_query query;
    VEC(struct class_totals) totals;
    row_id *groups; /* by object: its place in `totals` */
};

static bool group_objects(struct aggregation *aggregation) {
    const struct heap *heap = &aggregation->query.heap;
    struct map places = {0};
    row_id count = heap->objects->base.row_count;
    row_id object = 0;
    for (; object < count && pace_step(&aggregation->query.pace); object++) {
        struct class_totals empty = {heap_dump_of(heap, object), heap_class_of(heap, object)};
        uint64_t key = (uint64_t)empty.dump << 32 | empty.class;
        row_id place = map_get_row(&places, key);
        if (place == NO_ROW) {
            place = (row_id)aggregation->totals.count;
            if (!VEC_PUSH(&aggregation->totals, empty) || !map_put(&places, key, place))
                break;
        }
        aggregation->groups[object] = place;
    }
    map_free(&places);
    return object == count;
}

/* An instance under another of its class is already part of what that one retains. */
static bool add_up(struct aggregation *aggregation, const struct heap_dominators *dominators) {
    const struct tree *tree = &dominators->tree;
    row_id *above = tree_nearest_in_group(tree, aggregation->groups, aggregation->totals.count);
    for (row_id object = 0; above && object < tree->node_count; object++) {
        struct class_totals *totals = &aggregation->totals.items[aggregation->groups[object]];
        struct heap_amount own = heap_amount_of(&aggregation->query.heap, object);
        heap_amount_add(&totals->all, own);
        if (!tree_has(tree, object))
            continue;
        heap_amount_add(&totals->reachable, own);
        if (above[object] == NO_ROW)
            heap_amount_add(&totals->retained, heap_retained(dominators, object));
    }
    bool ok = above;
    mem_free(above);
    return ok;
}

static int compare_totals(const void *a, const void *b, void *context) {
    const struct heap_graph_table *dumps = context;
    const struct class_totals *first = a;
    const struct class_totals *second = b;
    int order = value_compare(column_value(&dumps->upid, first->dump),
                              column_value(&dumps->upid, second->dump));
    if (!order)
        order = value_compare(column_value(&dumps->ts, first->dump),
                              column_value(&dumps->ts, second->dump));
    return order ? order : (first->class > second->class) - (first->class < second->class);
}

static void write_totals(struct aggregation *aggregation) {
    const struct heap *heap = &aggregation->query.heap;
    struct aggregation_table *result = (struct aggregation_table *)aggregation->query.call->result;
    os_sort(aggregation->totals.items, aggregation->totals.count, sizeof(struct class_totals),
            compare_totals, heap->dumps);
    VEC_FOR_EACH (&aggregation->totals, totals) {
        string_id name = heap_class_name(heap, totals->class);
        row_id row = heap_query_add_row(&aggregation->query, totals->dump);
        column_set_row(&result->type_id, row, totals->class);
        column_set_string(&result->type_name, row, name);
        if (name)
            column_set_int(&result->is_libcore_or_array, row,
                           heap_is_library_class(trace_text(heap->trace, name)));
        write_amount(&result->base, &result->obj_count, row, totals->all);
        write_amount(&result->base, &result->reachable_obj_count, row, totals->reachable);
        write_amount(&result->base, &result->dominated_obj_count, row, totals->retained);
    }
}

static void run_aggregation(struct table_call *call) {
    struct aggregation aggregation = {heap_query_of(call)};
    const struct heap_dominators *dominators = heap_dominators_of(&aggregation.query);
    if (!dominators)
        return;
    aggregation.groups = mem_alloc(dominators->tree.node_count, sizeof *aggregation.groups);
    if (aggregation.groups && group_objects(&aggregation) && aggregation.totals.count &&
        add_up(&aggregation, dominators))
        write_totals(&aggregation);
    mem_free(aggregation.groups);
    VEC_FREE(&aggregation.totals);
}

DEFINE_TABLE_FUNCTION(android_heap_graph_class_aggregation,
                      .table = TABLE_DEF(android_heap_graph_class_aggregation, AGGREGATION_COLUMNS,
                                         "The count, size and retained size of each class in each "
                                         "Java heap dump."),
                      .module = "android.memory.heap_graph.heap_graph_class_aggregation",
                      .needs_trace = true, .cached = true, .run = run_aggregation);
