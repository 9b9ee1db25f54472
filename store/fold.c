#include "store/fold.h"

enum {
    /* It gives up past so many groups, unless there are this many candidates to each. */
    ALWAYS_WORTH_GROUPING = 1 << 12,
    ROWS_WORTH_A_GROUP = 8,
    MOST_GROUPS_OF_A_BATCH = SCAN_BATCH * 3 / 4
};

bool fold_is_possible(const struct fold_request *request) {
    size_t key_size = 0;
    for (size_t i = 0; i < request->key_count; i++) {
        if (request->keys[i]->storage == STORAGE_ID || request->keys[i]->storage == STORAGE_MIXED)
            return false;
        key_size += request->keys[i]->width;
    }
    for (size_t i = 0; i < request->part_count; i++) {
        enum fold_op op = request->parts[i].op;
        uint8_t storage = op == FOLD_ROWS ? STORAGE_NULL : request->parts[i].column->storage;
        if (storage != STORAGE_NULL && storage != STORAGE_INT &&
            !(op == FOLD_COUNT && (storage == STORAGE_TEXT || storage == STORAGE_REAL)))
            return false;
    }
    return key_size <= sizeof(uint64_t);
}

static void read_codes(const struct column *column, const struct scan *scan, uint64_t *codes) {
    const row_id *rows = scan->batch;
    size_t count = scan->batch_count;
    if (!scan->request.order_count && rows[count - 1] - rows[0] == count - 1)
        column_read_codes(column, rows[0], count, codes);
    else
        for (size_t i = 0; i < count; i++)
            codes[i] = column_code(column, rows[i]);
}

static ALWAYS_INLINE bool add_group(struct fold *fold, row_id first) {
    const struct fold_request *request = &fold->request;
    for (size_t i = 0; i < request->part_count; i++)
        if (!VEC_PUSH(&fold->parts, request->parts[i].op <= FOLD_COUNT ? 0 : NULL_INT))
            return false;
    return VEC_PUSH(&fold->firsts, first);
}

/* Sets where the parts of each row's group start. */
static bool find_groups(struct fold *fold, const struct scan *scan, size_t *starts) {
    const struct fold_request *request = &fold->request;
    struct map *by_key = &fold->starts;
    uint64_t keys[SCAN_BATCH];
    memset(keys, 0, scan->batch_count * sizeof *keys);
    uint64_t codes[SCAN_BATCH];
    for (size_t key = 0, shift = 0; key < request->key_count; key++) {
        if (!request->keys[key]->width)
            continue;
        read_codes(request->keys[key], scan, codes);
        for (size_t i = 0; i < scan->batch_count; i++)
            keys[i] |= codes[i] << shift;
        shift += (size_t)8 * request->keys[key]->width;
    }
    for (size_t i = 0; i < scan->batch_count; i++) {
        const struct map_entry *entry = map_find(by_key, keys[i]);
        starts[i] = entry ? (size_t)entry->number : fold->parts.count;
        if (UNLIKELY(!entry) &&
            !(map_put(by_key, keys[i], (int64_t)starts[i]) && add_group(fold, scan->batch[i])))
            return false;
    }
    return true;
}

/* False if a sum overflows. */
static ALWAYS_INLINE bool add_value(int64_t *part, enum fold_op op, int64_t value) {
    if (op <= FOLD_COUNT)
        ++*part;
    else if (UNLIKELY(*part == NULL_INT))
        *part = value;
    else if (op == FOLD_SUM)
        return !__builtin_add_overflow(*part, value, part) && *part != NULL_INT;
    else
        *part = op == FOLD_MIN ? min_int(*part, value) : max_int(*part, value);
    return true;
}

/* `starts` is NULL if there is only one group, whose part can then stay in a register. */
static ALWAYS_INLINE bool add_values(int64_t *parts, const size_t *starts, enum fold_op op,
                                     const struct column *column, const struct scan *scan) {
    uint64_t codes[SCAN_BATCH];
    size_t count = scan->batch_count;
    uint64_t bias = op == FOLD_ROWS ? 0 : column->int_bias;
    int64_t only = *parts;
    bool fits = true;
    if (op != FOLD_ROWS)
        read_codes(column, scan, codes);
    for (size_t i = 0; i < count; i++)
        if (op == FOLD_ROWS || codes[i])
            fits &= add_value(starts ? &parts[starts[i]] : &only, op,
                              op == FOLD_ROWS ? 0 : (int64_t)(codes[i] - bias));
    if (!starts)
        *parts = only;
    return fits;
}

static ALWAYS_INLINE bool add_parts(struct fold *fold, const struct scan *scan,
                                    const size_t *starts) {
    const struct fold_request *request = &fold->request;
    bool fits = true;
    for (size_t i = 0; i < request->part_count; i++) {
        int64_t *parts = fold->parts.items + i;
        const struct column *column = request->parts[i].column;
        enum fold_op op = request->parts[i].op;
        fits &= op == FOLD_ROWS  ? add_values(parts, starts, FOLD_ROWS, column, scan)
                : op == FOLD_SUM ? add_values(parts, starts, FOLD_SUM, column, scan)
                                 : add_values(parts, starts, op, column, scan);
    }
    return fits;
}

static bool add_batch(struct fold *fold, const struct scan *scan) {
    size_t starts[SCAN_BATCH];
    if (fold->request.key_count)
        return find_groups(fold, scan, starts) && add_parts(fold, scan, starts);
    return (fold->firsts.count || add_group(fold, scan->batch[0])) && add_parts(fold, scan, NULL);
}

static void forget_groups(struct fold *fold) {
    fold->firsts.count = fold->parts.count = 0;
    map_clear(&fold->starts);
}

bool fold_needs_all_rows(const struct fold_request *request, const struct scan *scan) {
    bool needs = !scan_is_exhausted(scan);
    for (size_t i = 0; needs && i < request->key_count; i++)
        needs = !column_ascends(request->keys[i], scan->request.table->row_count) ||
                column_distinct(request->keys[i], scan->request.table->row_count) < SCAN_BATCH;
    return needs;
}

bool fold_rows(struct fold *fold, struct scan *scan) {
    size_t most_groups =
        max_size(ALWAYS_WORTH_GROUPING, (scan->end - scan->begin) / ROWS_WORTH_A_GROUP);
    bool ok = true;
    forget_groups(fold);
    while (ok && scan->batch_count) {
        ok = add_batch(fold, scan) && fold->firsts.count <= most_groups && scan_next_batch(scan);
        mem_relieve();
    }
    map_free(&fold->starts);
    return ok;
}

size_t fold_group_of(const struct fold *fold, row_id first) {
    static const struct column ids = {.storage = STORAGE_ID};
    return column_search(&ids, fold->firsts.items, 0, fold->firsts.count, (wide_key)first + 1);
}

bool fold_batch(struct fold *fold, struct scan *scan) {
    forget_groups(fold);
    if (!scan->batch_count || !add_batch(fold, scan) || fold->firsts.count > MOST_GROUPS_OF_A_BATCH)
        return false;
    scan->batch_count = fold->firsts.count;
    memcpy(scan->batch, fold->firsts.items, scan->batch_count * sizeof *scan->batch);
    return true;
}

void fold_free(struct fold *fold) {
    VEC_FREE(&fold->firsts);
    VEC_FREE(&fold->parts);
    map_free(&fold->starts);
}
