#include "base/sort.h"

#include <string.h>

#include "base/mem.h"

enum {
    INSERTION_SORT_BELOW = 48,
    WIDEST_DIGIT = 11,
    NARROW_DIGIT = 8,
    NARROW_DIGIT_BELOW = 2048,
    /* Keys of up to so many bits take one pass, if there are several rows to each possible key. */
    WIDEST_SOLE_DIGIT = 16,
    ROWS_PER_SOLE_DIGIT = 4,
};

row_id *sort_identity(size_t count) {
    row_id *rows = mem_alloc(count, sizeof *rows);
    for (size_t i = 0; rows && i < count; i++)
        rows[i] = (row_id)i;
    return rows;
}

static void insertion_sort(row_id *rows, uint64_t *keys, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint64_t key = keys[i];
        row_id row = rows[i];
        size_t at = i;
        for (; at > 0 && keys[at - 1] > key; at--) {
            keys[at] = keys[at - 1];
            rows[at] = rows[at - 1];
        }
        keys[at] = key;
        rows[at] = row;
    }
}

struct run {
    row_id *rows;
    uint64_t *keys;
};

/* One counting pass. The last has no `to.keys`: nothing reads them afterwards. */
static void scatter(struct run from, struct run to, size_t count, unsigned shift, unsigned bits,
                    uint32_t *starts) {
    size_t mask = ((size_t)1 << bits) - 1;
    memset(starts, 0, (mask + 1) * sizeof *starts);
    for (size_t i = 0; i < count; i++)
        starts[from.keys[i] >> shift & mask]++;
    for (uint32_t digit = 0, total = 0; digit <= mask; digit++) {
        uint32_t size = starts[digit];
        starts[digit] = total;
        total += size;
    }
    for (size_t i = 0; i < count; i++) {
        mem_relieve_at(i);
        uint32_t at = starts[from.keys[i] >> shift & mask]++;
        to.rows[at] = from.rows[i];
        if (to.keys)
            to.keys[at] = from.keys[i];
    }
}

/* Makes the keys small without changing their order, and returns how many bits they then have; 0
 * if they are in order already. Key 0 is NULL's, and often lies far below the rest. */
static unsigned narrow_keys(uint64_t *keys, size_t count) {
    uint64_t below = UINT64_MAX;
    uint64_t highest = 0;
    bool ordered = true;
    for (size_t i = 0; i < count; i++) {
        ordered &= keys[i] >= highest;
        below = keys[i] - 1 < below ? keys[i] - 1 : below;
        highest = keys[i] > highest ? keys[i] : highest;
    }
    if (ordered)
        return 0;
    for (size_t i = 0; below && i < count; i++)
        keys[i] = keys[i] ? keys[i] - below : 0;
    return 64 - (unsigned)__builtin_clzll(highest - below);
}

bool sort_rows_by_keys(row_id *rows, uint64_t *keys, size_t count) {
    if (count < INSERTION_SORT_BELOW) {
        insertion_sort(rows, keys, count);
        return true;
    }
    unsigned bits = narrow_keys(keys, count);
    if (!bits)
        return true;
    unsigned widest = count < NARROW_DIGIT_BELOW ? NARROW_DIGIT : WIDEST_DIGIT;
    if (bits <= WIDEST_SOLE_DIGIT && count >> bits >= ROWS_PER_SOLE_DIGIT)
        widest = bits;
    unsigned passes = (bits + widest - 1) / widest;
    unsigned digit = (bits + passes - 1) / passes;
    struct run spare = {mem_alloc(count, sizeof *rows),
                        mem_alloc(passes > 1 ? count : 0, sizeof *keys)};
    uint32_t *starts = mem_alloc((size_t)1 << digit, sizeof *starts);
    bool allocated = spare.rows && spare.keys && starts;
    struct run runs[] = {{rows, keys}, spare};
    for (unsigned pass = 0; allocated && pass < passes; pass++) {
        struct run to = runs[(pass + 1) % 2];
        if (pass + 1 == passes)
            to.keys = NULL;
        scatter(runs[pass % 2], to, count, pass * digit, digit, starts);
    }
    if (allocated && passes % 2)
        memcpy(rows, spare.rows, count * sizeof *rows);
    mem_free(spare.rows);
    mem_free(spare.keys);
    mem_free(starts);
    return allocated;
}

struct merger {
    size_t size;
    item_comparison compare;
    void *context;
    char *scratch; /* for half of the items */
};

static inline void copy_item(char *to, const char *from, size_t size) {
    if (size == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else if (size == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t));
    else
        memcpy(to, from, size);
}

static void merge_sort(const struct merger *merger, char *items, size_t count) {
    if (count < 2)
        return;
    size_t size = merger->size;
    size_t left_size = count / 2 * size;
    char *right = items + left_size;
    const char *end = items + count * size;
    merge_sort(merger, items, count / 2);
    merge_sort(merger, right, count - count / 2);
    if (merger->compare(right - size, right, merger->context) <= 0)
        return;
    char *left = memcpy(merger->scratch, items, left_size);
    for (; items < right && right < end; items += size) {
        char **least = merger->compare(left, right, merger->context) <= 0 ? &left : &right;
        copy_item(items, *least, size);
        *least += size;
    }
    memcpy(items, left, (size_t)(right - items));
}

static void shell_sort(const struct merger *merger, char *items, size_t count) {
    size_t size = merger->size;
    for (size_t gap = count; gap > 1;) {
        gap = gap / 3 + 1;
        for (size_t i = gap; i < count; i++) {
            for (size_t at = i; at >= gap; at -= gap) {
                char *left = items + (at - gap) * size;
                char *right = items + at * size;
                if (merger->compare(left, right, merger->context) <= 0)
                    break;
                for (size_t byte = 0; byte < size; byte++) {
                    char kept = left[byte];
                    left[byte] = right[byte];
                    right[byte] = kept;
                }
            }
        }
    }
}

void sort_items(void *items, size_t count, size_t size, item_comparison compare, void *context) {
    max_align_t on_stack[32];
    bool is_small = count / 2 * size <= sizeof on_stack;
    struct merger merger = {size, compare, context,
                            is_small ? (char *)on_stack : mem_alloc(count / 2, size)};
    (merger.scratch ? merge_sort : shell_sort)(&merger, items, count);
    if (!is_small)
        mem_free(merger.scratch);
}
