#include "functions/stacks/flame_tree.h"

#include "base/sort.h"

uint32_t flame_key_of_pair(struct map *pairs, uint32_t first, uint32_t second) {
    bool added = false;
    struct map_entry *entry = map_insert(pairs, (uint64_t)first << 32 | second, &added);
    if (entry && added)
        entry->number = (int64_t)pairs->count;
    return entry ? (uint32_t)entry->number : 0;
}

row_id flame_tree_add(struct flame_tree *tree, struct flame_node node) {
    size_t count = tree->nodes.count;
    if (count == NO_ROW - 1) {
        mem_note_cause("too many nodes in a tree: the limit is 4 billion");
        return NO_ROW;
    }
    if (!VEC_RESERVE(&tree->nodes, count + 1) ||
        !VEC_EXTEND(&tree->self, (count + 1) * tree->measures))
        return NO_ROW;
    row_id row = flame_key_of_pair(&tree->children, node.parent, node.key) - 1;
    if (row == count) {
        node.example = NO_ROW;
        node.depth = node.parent == NO_ROW ? 0 : tree->nodes.items[node.parent].depth + 1;
        tree->nodes.items[tree->nodes.count++] = node;
    }
    return row;
}

bool flame_tree_add_up(struct flame_tree *tree) {
    map_free(&tree->children);
    mem_free(tree->total);
    tree->total = mem_zalloc(tree->nodes.count * tree->measures, sizeof *tree->total);
    for (row_id node = (row_id)tree->nodes.count; tree->total && node--;) {
        row_id parent = tree->nodes.items[node].parent;
        for (size_t i = 0; i < tree->measures; i++) {
            flame_total(tree, node)[i] += flame_self(tree, node)[i];
            if (parent != NO_ROW)
                flame_total(tree, parent)[i] += flame_total(tree, node)[i];
        }
    }
    return tree->total;
}

struct named {
    struct bytes text;
    string_id id;
};

static int compare_names(const void *a, const void *b, void *unused) {
    (void)unused;
    return bytes_compare(((const struct named *)a)->text, ((const struct named *)b)->text);
}

/* Maps each name to its rank. There are far fewer names than nodes. */
static bool rank_names(const struct flame_tree *tree, struct map *ranks) {
    VEC(struct named) names = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < tree->nodes.count; i++) {
        string_id id = tree->nodes.items[i].name;
        ok = map_find(ranks, id) ||
             (map_put(ranks, id, 0) &&
              VEC_PUSH(&names, (struct named){string_pool_get(tree->strings, id), id}));
    }
    if (ok)
        sort_items(names.items, names.count, sizeof *names.items, compare_names, NULL);
    for (size_t i = 0; ok && i < names.count; i++)
        ok = map_put(ranks, names.items[i].id, (int64_t)i);
    VEC_FREE(&names);
    return ok;
}

/* The roots, and then the children of each node in turn. */
static row_id *sort_siblings(const struct flame_tree *tree) {
    size_t count = tree->nodes.count;
    struct map ranks = {0};
    row_id *rows = sort_identity(count);
    uint64_t *keys = mem_alloc(count, sizeof *keys);
    bool ok = rows && keys && rank_names(tree, &ranks);
    for (size_t i = 0; ok && i < count; i++) {
        const struct flame_node *node = &tree->nodes.items[i];
        row_id after_roots = node->parent + 1; /* NO_ROW wraps round */
        keys[i] = (uint64_t)after_roots << 32 | map_get_row(&ranks, node->name);
    }
    ok = ok && sort_rows_by_keys(rows, keys, count);
    map_free(&ranks);
    mem_free(keys);
    if (!ok)
        mem_free(rows);
    return ok ? rows : NULL;
}

bool flame_tree_sort(struct flame_tree *tree) {
    size_t count = tree->nodes.count;
    const struct flame_node *nodes = tree->nodes.items;
    map_free(&tree->children);
    row_id *by_parent = sort_siblings(tree);
    /* The size of each subtree; and once its root is placed, where its next child goes. */
    row_id *places = mem_zalloc(count, sizeof *places);
    tree->order = mem_alloc(count, sizeof *tree->order);
    bool allocated = by_parent && places && tree->order;
    for (size_t i = count; allocated && i--;) {
        places[i]++;
        if (nodes[i].parent != NO_ROW)
            places[nodes[i].parent] += places[i];
    }
    row_id next_root = 0;
    for (size_t i = 0; allocated && i < count; i++) {
        row_id node = by_parent[i];
        row_id *next = nodes[node].parent == NO_ROW ? &next_root : &places[nodes[node].parent];
        row_id place = *next;
        *next += places[node];
        places[node] = place + 1;
        tree->order[place] = node;
    }
    mem_free(by_parent);
    mem_free(places);
    return allocated;
}

void flame_tree_free(struct flame_tree *tree) {
    VEC_FREE(&tree->nodes);
    VEC_FREE(&tree->self);
    map_free(&tree->children);
    mem_free(tree->total);
    mem_free(tree->order);
    tree->total = NULL;
    tree->order = NULL;
}
