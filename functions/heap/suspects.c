/* heap_leak_suspects: the largest retained sets of each dump, one row for each.
 *
 * It works on the dominator tree merged by class, so that many small objects of one class count as
 * one set. A large set shows there as a chain of nodes that each retain nearly the same: a static
 * field, a map, its table, its entries. The chain is one suspect, named after the last of the
 * app's classes on it. Where the chain ends or a part splits off, each large part is a chain of
 * its own, and a suspect within the first if the app has a class on it. */
#include <inttypes.h>

#include "base/sort.h"
#include "functions/heap/class_tree.h"

#define SUSPECT_COLUMNS(COLUMN)                                                                   \
    HEAP_DUMP_COLUMNS(COLUMN)                                                                     \
    COLUMN(rank, INT, "1 for the dump's largest set, 2 for the next, up to 100.")                 \
    COLUMN(class_name, TEXT, "The class of the objects that retain the set.")                     \
    COLUMN(object_count, INT, "How many of them there are.")                                      \
    COLUMN(retained_size, INT, "The Java and native bytes that would be freed with them.")        \
    COLUMN(retained_count, INT, "The objects that would be, themselves included.")                \
    COLUMN(heap_share, REAL, "retained_size as a fraction of all that is reachable in the dump.") \
    COLUMN(path, TEXT, "Their dominators from a GC root down, as classes with their counts.")     \
    COLUMN(contents, TEXT, "How that path goes on to most of the set, if it goes one way.")       \
    COLUMN(within_rank, INT, "The suspect whose set this one is part of, if there is one.")       \
    COLUMN(object_id, INT, "The object of theirs that retains the most.")
TABLE_STRUCT(suspect, SUSPECT_COLUMNS);

enum {
    MAX_SUSPECTS = 100,   /* of one dump */
    RECURSION_PERIOD = 8, /* the most classes that a list or tree goes through before it repeats */
};

/* A chain goes on while a node retains this much of what the chain's first node does. */
#define CHAIN_SHARE 0.75
/* Smaller sets are not reported. */
#define LEAST_HEAP_SHARE 0.001
/* The tag of a path that begins at objects which are not roots, but which several roots lead to. */
#define SHARED_TAG "SEVERAL_ROOTS"

struct chain {
    row_id dump;
    row_id first, named, last; /* nodes */
    row_id outer;              /* the chain that it hangs from, or NO_ROW */
    bool has_app_class;
    row_id rank; /* 0 unless it is reported */
};

struct finder {
    struct heap_query query;
    struct class_tree tree;
    row_id *chain_of;    /* by node; NO_ROW for one that is small, or repeats what is above it */
    int64_t *dump_sizes; /* by dump */
    VEC(struct chain) chains;
    struct buffer text;
};

static const struct flame_node *node_at(const struct finder *finder, row_id node) {
    return &finder->tree.merged.nodes.items[node];
}

static int64_t size_at(const struct finder *finder, row_id node) {
    return class_total_bytes(&finder->tree, node);
}

static bool repeats_ancestor(const struct finder *finder, const struct flame_node *node) {
    row_id above = node->parent;
    for (int i = 0; above != NO_ROW && i < RECURSION_PERIOD; i++) {
        if (node_at(finder, above)->name == node->name)
            return true;
        above = node_at(finder, above)->parent;
    }
    return false;
}

/* Puts a node on its parent's chain, or starts one with it. Returns the chain, or NO_ROW. */
static row_id place_node(struct finder *finder, row_id id) {
    const struct flame_node *node = node_at(finder, id);
    row_id dump = heap_dump_of(&finder->query.heap, node->example);
    row_id place = node->parent == NO_ROW ? NO_ROW : finder->chain_of[node->parent];
    double size = (double)size_at(finder, id);
    if (size <= 0 || size < LEAST_HEAP_SHARE * (double)finder->dump_sizes[dump] ||
        (node->parent != NO_ROW && place == NO_ROW))
        return NO_ROW;
    bool of_app = !heap_is_library_class(trace_text(finder->query.heap.trace, node->name));
    if (of_app && repeats_ancestor(finder, node))
        return NO_ROW;
    if (place == NO_ROW ||
        size < CHAIN_SHARE * (double)size_at(finder, finder->chains.items[place].first)) {
        if (!VEC_PUSH(&finder->chains, (struct chain){dump, id, id, id, .outer = place}))
            return NO_ROW;
        place = (row_id)finder->chains.count - 1;
    }
    struct chain *chain = &finder->chains.items[place];
    chain->last = id;
    if (of_app) {
        chain->named = id;
        chain->has_app_class = true;
    }
    return place;
}

/* Strings and arrays that many roots share, or that fill a larger set, point to no culprit. */
static bool is_suspect(const struct finder *finder, const struct chain *chain) {
    const struct flame_node *first = node_at(finder, chain->first);
    if (chain->has_app_class)
        return true;
    return chain->outer == NO_ROW &&
           (class_self(&finder->tree, chain->first, CLASS_COUNT) == 1 ||
            column_string(&finder->query.heap.objects->root_type, first->example));
}

static int compare_chains(const void *a, const void *b, void *context) {
    const struct finder *finder = context;
    const struct chain *first = &finder->chains.items[*(const row_id *)a];
    const struct chain *second = &finder->chains.items[*(const row_id *)b];
    if (first->dump != second->dump)
        return first->dump < second->dump ? -1 : 1;
    int64_t first_size = size_at(finder, first->named);
    int64_t second_size = size_at(finder, second->named);
    if (first_size != second_size)
        return first_size > second_size ? -1 : 1;
    return (first > second) - (first < second);
}

/* Appends the nodes below `above` (NO_ROW for the top of the tree) down to `last`. */
static void print_nodes(struct finder *finder, row_id above, row_id last) {
    const struct heap *heap = &finder->query.heap;
    row_list upward = {0};
    for (row_id node = last; node != above; node = node_at(finder, node)->parent)
        VEC_PUSH(&upward, node);
    for (size_t i = upward.count; i-- > 0;) {
        const struct flame_node *node = node_at(finder, upward.items[i]);
        struct bytes root = column_text(&heap->objects->root_type, node->example);
        if (node->parent == NO_ROW)
            buffer_printf(&finder->text, "[%s] ", root.data ? root.data : SHARED_TAG);
        buffer_printf(&finder->text, "%.*s [%" PRId64 "]%s",
                      BYTES_FORMAT(trace_text(heap->trace, node->name)),
                      class_self(&finder->tree, upward.items[i], CLASS_COUNT), i ? " -> " : "");
        if (upward.count - i == HEAP_PATH_END_STEPS && i > HEAP_PATH_END_STEPS) {
            buffer_append_text(&finder->text, "... -> ");
            i = HEAP_PATH_END_STEPS;
        }
    }
    VEC_FREE(&upward);
}

static void write_nodes(struct finder *finder, struct column *column, row_id row, row_id above,
                        row_id last) {
    finder->text.size = 0;
    print_nodes(finder, above, last);
    if (finder->text.size)
        column_set_text(column, row, buffer_bytes(&finder->text));
}

/* A part may have split off a chain above the node that the chain is named after. */
static int64_t enclosing_rank(const struct finder *finder, const struct chain *chain) {
    while (chain->outer != NO_ROW) {
        const struct chain *outer = &finder->chains.items[chain->outer];
        if (outer->rank && node_at(finder, chain->first)->parent >= outer->named)
            return outer->rank;
        chain = outer;
    }
    return NULL_INT;
}

static void write_suspect(struct finder *finder, const struct chain *chain) {
    struct suspect_table *result = (struct suspect_table *)finder->query.call->result;
    const struct flame_node *node = node_at(finder, chain->named);
    int64_t size = size_at(finder, chain->named);
    row_id row = heap_query_add_row(&finder->query, chain->dump);
    column_set_int(&result->rank, row, chain->rank);
    column_set_string(&result->class_name, row, node->name);
    column_set_int(&result->object_count, row,
                   class_self(&finder->tree, chain->named, CLASS_COUNT));
    column_set_int(&result->retained_size, row, size);
    column_set_int(&result->retained_count, row,
                   class_total(&finder->tree, chain->named, CLASS_COUNT));
    column_set_real(&result->heap_share, row,
                    (double)size / (double)max_int(finder->dump_sizes[chain->dump], size));
    write_nodes(finder, &result->path, row, NO_ROW, chain->named);
    write_nodes(finder, &result->contents, row, chain->named, chain->last);
    column_set_int(&result->within_rank, row, enclosing_rank(finder, chain));
    column_set_row(&result->object_id, row, node->example);
}

static void report(struct finder *finder) {
    row_list order = {0};
    for (row_id i = 0; i < finder->chains.count; i++)
        if (is_suspect(finder, &finder->chains.items[i]))
            VEC_PUSH(&order, i);
    if (order.count)
        sort_items(order.items, order.count, sizeof *order.items, compare_chains, finder);
    struct chain previous = {.dump = NO_ROW};
    VEC_FOR_EACH (&order, place) {
        struct chain *chain = &finder->chains.items[*place];
        row_id rank = chain->dump == previous.dump ? previous.rank + 1 : 1;
        if (rank > MAX_SUSPECTS)
            continue;
        chain->rank = rank;
        write_suspect(finder, chain);
        previous = *chain;
    }
    VEC_FREE(&order);
}

static void find_suspects(struct finder *finder) {
    const struct heap *heap = &finder->query.heap;
    finder->chain_of = mem_alloc(finder->tree.merged.nodes.count, sizeof *finder->chain_of);
    finder->dump_sizes = mem_zalloc(heap->dumps->base.row_count, sizeof *finder->dump_sizes);
    if (!finder->chain_of || !finder->dump_sizes)
        return;
    for (row_id top = 0; top < finder->tree.merged.nodes.count; top++) {
        if (node_at(finder, top)->parent != NO_ROW)
            continue;
        int64_t *size = &finder->dump_sizes[heap_dump_of(heap, node_at(finder, top)->example)];
        *size = saturating_add(*size, size_at(finder, top));
    }
    for (row_id node = 0; node < finder->tree.merged.nodes.count; node++)
        finder->chain_of[node] = place_node(finder, node);
    report(finder);
}

static void run(struct table_call *call) {
    struct finder finder = {heap_query_of(call)};
    const struct tree *objects = heap_dominator_tree_of(&finder.query);
    const struct heap_dominators *dominators = objects ? heap_dominators_of(&finder.query) : NULL;
    if (dominators && class_tree_build(&finder.tree, &finder.query, objects, dominators))
        find_suspects(&finder);
    class_tree_free(&finder.tree);
    VEC_FREE(&finder.chains);
    mem_free(finder.chain_of);
    mem_free(finder.dump_sizes);
    buffer_free(&finder.text);
}

DEFINE_TABLE_FUNCTION(heap_leak_suspects,
                      .table = TABLE_DEF(heap_leak_suspects, SUSPECT_COLUMNS,
                                         "The largest retained sets of each Java heap dump, each "
                                         "with its dominator path from a GC root."),
                      .module = "android.memory.heap_graph.leaks", .needs_trace = true,
                      .cached = true, .run = run);
