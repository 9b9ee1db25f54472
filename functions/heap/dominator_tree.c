/* What each Java object retains, and what the instances of each class retain together. */

#include "base/row_map.h"
#include "base/sort.h"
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
    row_id *depths = dominators ? mem_zalloc(dominators->list.count, sizeof *depths) : NULL;
    if (!depths)
        return;
    const struct dominator_list *list = &dominators->list;
    for (row_id at = 1; at < list->count; at++)
        depths[at] = depths[list->above[at]] + 1;
    struct dominator_tree_table *result = (struct dominator_tree_table *)call->result;
    row_id count = query.heap.objects->base.row_count;
    for (row_id object = 0; object < count && pace_step(&query.pace); object++) {
        row_id at = list->place[object];
        if (at == TREE_OUTSIDE)
            continue;
        row_id row = table_add_row(call->result);
        column_set_row(&result->id, row, object);
        column_set_row(&result->idom_id, row,
                       list->above[at] ? list->order[list->above[at]] : NO_ROW);
        write_amount(call->result, &result->dominated_obj_count, row,
                     heap_retained_at(dominators, at));
        column_set_int(&result->depth, row, depths[at]);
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
    row_id covered_until; /* in the sweep of add_retained */
};

/* A reachable object in a list where each comes just before those that it dominates. */
struct listed {
    row_id place, group;
};

struct aggregation {
    struct heap_query query;
    const struct heap_dominators *dominators;
    VEC(struct class_totals) totals; /* by group */
    struct row_map groups;           /* by dump and class */
    row_id *group_at;                /* by place */
};

static bool group_objects(struct aggregation *aggregation) {
    const struct heap *heap = &aggregation->query.heap;
    for (row_id object = 0; object < heap->objects->base.row_count; object++) {
        row_id dump = heap_dump_of(heap, object);
        row_id class = heap_class_of(heap, object);
        row_id *group = row_map_place(&aggregation->groups, (uint64_t)dump << 32 | class);
        if (!group || !pace_step(&aggregation->query.pace))
            return false;
        if (*group == NO_ROW) {
            *group = (row_id)aggregation->totals.count;
            if (!VEC_PUSH(&aggregation->totals, (struct class_totals){dump, class}))
                return false;
        }
        struct class_totals *totals = &aggregation->totals.items[*group];
        struct heap_amount own = heap_amount_of(heap, object);
        heap_amount_add(&totals->all, own);
        row_id place = aggregation->dominators->list.place[object];
        if (place != TREE_OUTSIDE) {
            heap_amount_add(&totals->reachable, own);
            aggregation->group_at[place] = *group;
        }
    }
    return true;
}

/* An instance under another of its class is already part of what that one retains. */
static bool add_retained(struct aggregation *aggregation) {
    const struct heap_dominators *dominators = aggregation->dominators;
    const struct dominator_list *list = &dominators->list;
    struct listed *listed = mem_alloc(list->count, sizeof *listed);
    if (!listed)
        return false;
    /* Each entry turns from a group into the next free position under that object. */
    row_id *next = aggregation->group_at;
    next[0] = 0;
    for (row_id at = 1; at < list->count; at++) {
        row_id position = next[list->above[at]];
        next[list->above[at]] += dominators->counts[at];
        listed[position] = (struct listed){at, aggregation->group_at[at]};
        next[at] = position + 1;
    }
    for (row_id position = 0; position + 1 < list->count; position++) {
        struct class_totals *totals = &aggregation->totals.items[listed[position].group];
        if (position < totals->covered_until)
            continue;
        struct heap_amount retained = heap_retained_at(dominators, listed[position].place);
        heap_amount_add(&totals->retained, retained);
        totals->covered_until = position + (row_id)retained.count;
    }
    mem_free(listed);
    return true;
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
    sort_items(aggregation->totals.items, aggregation->totals.count, sizeof(struct class_totals),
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
    aggregation.dominators = heap_dominators_of(&aggregation.query);
    if (!aggregation.dominators)
        return;
    aggregation.group_at = mem_alloc(aggregation.dominators->list.count, sizeof(row_id));
    if (aggregation.group_at && group_objects(&aggregation) && aggregation.totals.count &&
        add_retained(&aggregation))
        write_totals(&aggregation);
    mem_free(aggregation.group_at);
    row_map_free(&aggregation.groups);
    VEC_FREE(&aggregation.totals);
}

DEFINE_TABLE_FUNCTION(android_heap_graph_class_aggregation,
                      .table = TABLE_DEF(android_heap_graph_class_aggregation, AGGREGATION_COLUMNS,
                                         "The count, size and retained size of each class in each "
                                         "Java heap dump."),
                      .module = "android.memory.heap_graph.heap_graph_class_aggregation",
                      .needs_trace = true, .cached = true, .run = run_aggregation);
