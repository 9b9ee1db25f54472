/* The graph algorithms against their definitions, on many small random graphs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/hash.h"
#include "functions/graph/graph.h"

enum {
    NODES = 24,
    MOST_EDGES = 60,
    GRAPHS = 300,
    GROUPS = 3,
    LONG_LIST = 1000000,
};

static const struct interrupt never;

static row_id random_edges(uint64_t seed, struct graph_edge *edges) {
    row_id count = (row_id)(hash_int(seed) % MOST_EDGES);
    for (row_id i = 0; i < count; i++) {
        uint64_t bits = hash_pair(seed, i);
        edges[i] = (struct graph_edge){(row_id)(bits % NODES), (row_id)(bits >> 32) % NODES};
    }
    return count;
}

/* A bit for each node that node 0 reaches without going through `removed`. */
static uint32_t reached_without(const struct graph_edge *edges, row_id count, row_id removed) {
    uint32_t reached = removed != 0;
    for (int round = 0; round < NODES; round++)
        for (row_id i = 0; i < count; i++)
            if (reached >> edges[i].source & 1 && edges[i].target != removed)
                reached |= 1U << edges[i].target;
    return reached;
}

static bool is_under(const struct tree *tree, row_id node, row_id above) {
    while (node != NO_ROW && node != above)
        node = tree->parent[node];
    return node == above;
}

static void check_nearest_in_group(const struct tree *tree) {
    row_id groups[NODES];
    for (row_id node = 0; node < NODES; node++)
        groups[node] = node % GROUPS;
    row_id *nearest = tree_nearest_in_group(tree, groups, GROUPS);
    assert_non_null(nearest);
    for (row_id at = 0; at < tree->count; at++) {
        row_id node = tree->order[at];
        row_id above = tree->parent[node];
        while (above != NO_ROW && groups[above] != groups[node])
            above = tree->parent[above];
        assert_int_equal(nearest[node], above);
    }
    mem_free(nearest);
}

static void a_dominator_is_on_every_path(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= GRAPHS; seed++) {
        struct graph_edge edges[MOST_EDGES];
        row_id count = random_edges(seed, edges);
        struct graph graph;
        struct tree tree;
        assert_true(graph_from_edges(&graph, NODES, edges, count, NULL));
        assert_true(graph_dominators(&graph, 0, &tree, &(struct pace){&never}));
        uint32_t reached = reached_without(edges, count, NO_ROW);
        assert_int_equal(tree.count, __builtin_popcount(reached));
        for (row_id above = 0; above < NODES; above++) {
            uint32_t lost = reached & ~reached_without(edges, count, above);
            for (row_id at = 0; at < tree.count; at++)
                assert_int_equal(is_under(&tree, tree.order[at], above),
                                 lost >> tree.order[at] & 1);
        }
        check_nearest_in_group(&tree);
        tree_free(&tree);
        graph_free(&graph);
    }
}

static bool always(void *context) {
    (void)context;
    return true;
}

static void a_long_list_needs_no_stack_and_can_be_interrupted(void **state) {
    (void)state;
    VEC(struct graph_edge) edges = {0};
    for (row_id node = 1; node < LONG_LIST; node++) {
        VEC_PUSH(&edges, (struct graph_edge){node - 1, node});
        VEC_PUSH(&edges, (struct graph_edge){node, node - 1});
    }
    struct graph graph;
    struct tree tree;
    struct error error = {0};
    assert_true(graph_from_edges(&graph, LONG_LIST, edges.items, (row_id)edges.count, NULL));
    assert_true(graph_dominators(&graph, 0, &tree, &(struct pace){&never}));
    assert_int_equal(tree.parent[LONG_LIST - 1], LONG_LIST - 2);
    tree_free(&tree);
    struct pace impatient = {&(struct interrupt){always}, &error};
    assert_false(graph_dominators(&graph, 0, &tree, &impatient));
    assert_int_equal(error.code, ERROR_INTERRUPTED);
    tree_free(&tree);
    graph_free(&graph);
    VEC_FREE(&edges);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dominator_is_on_every_path),
        cmocka_unit_test(a_long_list_needs_no_stack_and_can_be_interrupted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
