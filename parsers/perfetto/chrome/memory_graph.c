#include "parsers/perfetto/chrome/memory_graph.h"

#include "base/sort.h"

enum visit {
    UNSEEN,
    ON_STACK,
    ORDERED
};

/* What is worked out about a node on the way to its sizes. */
struct account {
    enum visit visit;
    bool has_children, has_owners;
    uint32_t common_depth; /* of the lowest node that holds both it and what it owns; or 0 */
    int64_t children_size, largest_owner;
    int64_t not_owning; /* its bytes, less those of descendants that own something */
    int64_t not_owned;  /* its bytes, less those of descendants' owners */
    double won;         /* the fraction of its bytes that no rival owner takes */
    double kept;        /* the fraction that its own owners leave it */
};

struct solver {
    struct memory_graph *graph;
    struct trace *trace;
    struct account *accounts; /* by node, with room for a new child of each */
    row_list order;           /* a node comes after its parent, and after what it owns */
};

static struct memory_node *node_at(const struct solver *solver, row_id id) {
    return &solver->graph->nodes.items[id];
}

static row_id add_node(struct memory_graph *graph, int64_t pid, row_id parent, string_id path) {
    uint32_t depth = parent == NO_ROW ? 1 : graph->nodes.items[parent].depth + 1;
    struct memory_node node = {pid, path, depth, parent, .owned = NO_ROW};
    return VEC_PUSH(&graph->nodes, node) ? (row_id)graph->nodes.count - 1 : NO_ROW;
}

row_id memory_graph_node(struct memory_graph *graph, struct trace *trace, int64_t pid,
                         struct bytes path) {
    row_id node = NO_ROW;
    graph->path.size = 0;
    for (uint32_t depth = 1; path.size;) {
        struct bytes name = path;
        if (depth < MEMORY_MAX_DEPTH)
            name = bytes_take_until(&path, '/');
        else
            path = NO_BYTES;
        if (!name.size)
            continue;
        if (depth++ > 1)
            buffer_append_char(&graph->path, '/');
        buffer_append(&graph->path, name);
        string_id text = trace_intern(trace, buffer_bytes(&graph->path));
        row_id parent = node;
        node = key_map_get_row(&graph->by_path, KEY(pid, text));
        if (node != NO_ROW)
            continue;
        node = add_node(graph, pid, parent, text);
        if (node == NO_ROW || !key_map_put(&graph->by_path, KEY(pid, text), node))
            return NO_ROW;
    }
    return node;
}

static row_id find_node(struct memory_graph *graph, struct trace *trace, int64_t pid,
                        const char *path) {
    string_id text = string_pool_find(&trace->strings, bytes_of(path));
    return key_map_get_row(&graph->by_path, KEY(pid, text));
}

void memory_graph_charge_tracing(struct memory_graph *graph, struct trace *trace, int64_t pid) {
    row_id tracing = find_node(graph, trace, pid, "tracing");
    bool is_windows = find_node(graph, trace, pid, "winheap") != NO_ROW;
    if (tracing == NO_ROW || graph->nodes.items[tracing].owned != NO_ROW ||
        (!is_windows && find_node(graph, trace, pid, "malloc") == NO_ROW))
        return;
    const char *path = is_windows ? "winheap/allocated_objects/tracing_overhead"
                                  : "malloc/allocated_objects/tracing_overhead";
    row_id overhead = memory_graph_node(graph, trace, pid, bytes_of(path));
    if (overhead == NO_ROW)
        return;
    graph->nodes.items[overhead].is_strong = true;
    graph->nodes.items[tracing].owned = overhead;
}

/* Pushes a node and its unseen ancestors, unless one of them is on the stack already. Each node on
 * the stack waits for the next, so that would be a cycle. */
static bool push_lineage(struct solver *solver, row_list *stack, row_id id) {
    row_id end = id;
    while (end != NO_ROW && solver->accounts[end].visit == UNSEEN)
        end = node_at(solver, end)->parent;
    if (end != NO_ROW && solver->accounts[end].visit == ON_STACK)
        return false;
    for (; id != end; id = node_at(solver, id)->parent) {
        solver->accounts[id].visit = ON_STACK;
        stack->items[stack->count++] = id;
    }
    return true;
}

static bool order_nodes(struct solver *solver) {
    size_t count = solver->graph->nodes.count;
    row_list stack = {0};
    if (!VEC_RESERVE(&stack, count))
        return false;
    for (row_id first = 0; first < count; first++) {
        push_lineage(solver, &stack, first);
        while (stack.count) {
            row_id id = *VEC_LAST(&stack);
            struct memory_node *node = node_at(solver, id);
            if (node->owned == NO_ROW || solver->accounts[node->owned].visit == ORDERED) {
                solver->accounts[id].visit = ORDERED;
                VEC_PUSH(&solver->order, id);
                stack.count--;
            } else if (!push_lineage(solver, &stack, node->owned)) {
                node->owned = NO_ROW;
                solver->graph->cycles++;
            }
        }
    }
    VEC_FREE(&stack);
    return solver->order.count == count;
}

static bool is_weak(const struct solver *solver, row_id id) {
    return id != NO_ROW && !node_at(solver, id)->is_strong;
}

/* A weak node goes, and with it its children and owners. An implied one needs a strong child. */
static void drop_weak_nodes(struct solver *solver) {
    for (row_id id = (row_id)solver->graph->nodes.count; id--;) {
        const struct memory_node *node = node_at(solver, id);
        if (node->is_strong && node->parent != NO_ROW &&
            !node_at(solver, node->parent)->is_reported)
            node_at(solver, node->parent)->is_strong = true;
    }
    size_t kept = 0;
    VEC_FOR_EACH (&solver->order, id) {
        struct memory_node *node = node_at(solver, *id);
        if (is_weak(solver, node->parent) || is_weak(solver, node->owned))
            node->is_strong = false;
        if (node->is_strong)
            solver->order.items[kept++] = *id;
    }
    solver->order.count = kept;
}

static uint32_t common_depth(const struct solver *solver, row_id a, row_id b) {
    while (a != b && a != NO_ROW && b != NO_ROW) {
        row_id *deeper = node_at(solver, a)->depth > node_at(solver, b)->depth ? &a : &b;
        *deeper = node_at(solver, *deeper)->parent;
    }
    return a != NO_ROW && a == b ? node_at(solver, a)->depth : 0;
}

static void add_to(int64_t *sum, int64_t amount) {
    *sum = saturating_add(*sum, amount);
}

/* Adds bytes that are in no child of a node to its ancestors. They stop short of an ancestor that
 * also holds what their node, or one on the way, owns: it gets them from there. */
static void add_to_ancestors(struct solver *solver, row_id id, int64_t size) {
    for (uint32_t stop = 0; size;) {
        stop = (uint32_t)max_int(stop, solver->accounts[id].common_depth);
        id = node_at(solver, id)->parent;
        if (id == NO_ROW || node_at(solver, id)->depth <= stop)
            return;
        add_to(&solver->accounts[id].children_size, size);
    }
}

static bool add_unspecified(struct solver *solver, row_id parent, int64_t size) {
    struct memory_graph *graph = solver->graph;
    graph->path.size = 0;
    buffer_append(&graph->path, trace_text(solver->trace, node_at(solver, parent)->path));
    buffer_append_text(&graph->path, "/<unspecified>");
    string_id path = trace_intern(solver->trace, buffer_bytes(&graph->path));
    row_id id = add_node(graph, node_at(solver, parent)->pid, parent, path);
    if (id == NO_ROW)
        return false;
    node_at(solver, id)->size = size;
    node_at(solver, id)->is_strong = true;
    solver->accounts[id] = (struct account){.won = 1, .kept = 1};
    return VEC_PUSH(&solver->order, id);
}

/* For a node whose children and owners have been measured. */
static bool measure(struct solver *solver, row_id id) {
    struct memory_node *node = node_at(solver, id);
    struct account *account = &solver->accounts[id];
    node->size = max_int(node->size, max_int(account->children_size, account->largest_owner));
    int64_t rest = node->size - account->children_size;
    add_to(&account->not_owning, rest);
    add_to(&account->not_owned, rest);
    account->won = account->kept = 1;
    if (node->owned != NO_ROW) {
        struct account *owned = &solver->accounts[node->owned];
        owned->has_owners = true;
        owned->largest_owner = max_int(owned->largest_owner, node->size);
    }
    if (node->parent != NO_ROW) {
        struct account *parent = &solver->accounts[node->parent];
        parent->has_children = true;
        add_to(&parent->not_owning, node->owned == NO_ROW ? account->not_owning : 0);
        add_to(&parent->not_owned,
               account->has_owners ? node->size - account->largest_owner : account->not_owned);
    }
    add_to_ancestors(solver, id, rest);
    return !rest || !account->has_children || add_unspecified(solver, id, rest);
}

static bool set_sizes(struct solver *solver) {
    VEC_FOR_EACH (&solver->order, id)
        solver->accounts[*id].common_depth = common_depth(solver, *id, node_at(solver, *id)->owned);
    for (size_t i = solver->order.count; i--;)
        if (!measure(solver, solver->order.items[i]))
            return false;
    return true;
}

/* By what they own, then the most important first, then the smallest. */
static bool sort_owners(const struct solver *solver, row_id *owners, size_t count) {
    uint64_t *keys = mem_alloc(count, sizeof *keys);
    for (size_t i = 0; keys && i < count; i++)
        keys[i] = (uint64_t)solver->accounts[owners[i]].not_owning;
    bool ok = keys && sort_rows_by_keys(owners, keys, count);
    for (size_t i = 0; ok && i < count; i++) {
        const struct memory_node *owner = node_at(solver, owners[i]);
        keys[i] = (uint64_t)owner->owned << 32 | (UINT32_MAX - owner->importance);
    }
    ok = ok && sort_rows_by_keys(owners, keys, count);
    mem_free(keys);
    return ok;
}

/* Owners all use the first bytes of what they own. Those of one importance split evenly each byte
 * that they reach and that is not yet `taken`. Returns how many are taken after them. */
static int64_t split_among_equals(struct solver *solver, const row_id *owners, size_t count,
                                  int64_t taken) {
    double share = 0;
    for (size_t i = 0; i < count; i++) {
        struct account *owner = &solver->accounts[owners[i]];
        share += (double)max_int(owner->not_owning - taken, 0) / (double)(count - i);
        taken = max_int(taken, owner->not_owning);
        if (owner->not_owning)
            owner->won = share / (double)owner->not_owning;
    }
    return taken;
}

static bool split_among_owners(struct solver *solver) {
    row_list owners = {0};
    VEC_FOR_EACH (&solver->order, id)
        if (node_at(solver, *id)->owned != NO_ROW)
            VEC_PUSH(&owners, *id);
    bool ok = !owners.count || sort_owners(solver, owners.items, owners.count);
    int64_t taken = 0;
    for (size_t first = 0, end = 0; ok && first < owners.count; first = end) {
        const struct memory_node *owner = node_at(solver, owners.items[first]);
        if (first && node_at(solver, owners.items[first - 1])->owned != owner->owned)
            taken = 0;
        while (end < owners.count && node_at(solver, owners.items[end])->owned == owner->owned &&
               node_at(solver, owners.items[end])->importance == owner->importance)
            end++;
        taken = split_among_equals(solver, owners.items + first, end - first, taken);
        struct account *owned = &solver->accounts[owner->owned];
        if (owned->not_owned)
            owned->kept = (double)max_int(owned->not_owned - taken, 0) / (double)owned->not_owned;
    }
    VEC_FREE(&owners);
    return ok;
}

/* The fractions multiply on the way down to the leaves, whose shares add up on the way back. */
static void set_effective_sizes(struct solver *solver) {
    VEC_FOR_EACH (&solver->order, id) {
        struct memory_node *node = node_at(solver, *id);
        struct account *account = &solver->accounts[*id];
        row_id within = node->owned != NO_ROW ? node->owned : node->parent;
        if (within != NO_ROW)
            account->won *= solver->accounts[within].won;
        if (node->parent != NO_ROW)
            account->kept *= solver->accounts[node->parent].kept;
        if (!account->has_children)
            node->effective_size =
                saturating_from_real((double)node->size * account->won * account->kept);
    }
    for (size_t i = solver->order.count; i--;) {
        const struct memory_node *node = node_at(solver, solver->order.items[i]);
        if (node->parent != NO_ROW)
            add_to(&node_at(solver, node->parent)->effective_size, node->effective_size);
    }
}

bool memory_graph_solve(struct memory_graph *graph, struct trace *trace) {
    if (!graph->nodes.count)
        return true;
    struct solver solver = {graph, trace,
                            mem_zalloc(graph->nodes.count * 2, sizeof(struct account))};
    bool ok = solver.accounts && order_nodes(&solver);
    if (ok)
        drop_weak_nodes(&solver);
    ok = ok && set_sizes(&solver) && split_among_owners(&solver);
    if (ok)
        set_effective_sizes(&solver);
    mem_free(solver.accounts);
    VEC_FREE(&solver.order);
    return ok;
}

void memory_graph_free(struct memory_graph *graph) {
    VEC_FOR_EACH (&graph->nodes, node)
        args_free(&node->args);
    VEC_FREE(&graph->nodes);
    key_map_free(&graph->by_path);
    buffer_free(&graph->path);
    *graph = (struct memory_graph){0};
}
