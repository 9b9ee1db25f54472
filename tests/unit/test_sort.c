#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"
#include "base/mem.h"
#include "base/sort.h"

/* Some keys are NULL's, far below the rest. */
static uint64_t key_of(row_id row, unsigned bits) {
    enum {
        NULL_EVERY = 7
    };
    return row % NULL_EVERY ? hash_int(row) >> (64 - bits) | (uint64_t)1 << 63 : 0;
}

static void check_sort(size_t count, unsigned bits) {
    row_id *rows = sort_identity(count);
    uint64_t *keys = mem_alloc(count, sizeof *keys);
    for (row_id row = 0; row < count; row++)
        keys[row] = key_of(row, bits);
    assert_true(sort_rows_by_keys(rows, keys, count));
    for (size_t i = 1; i < count; i++) {
        uint64_t before = key_of(rows[i - 1], bits);
        uint64_t key = key_of(rows[i], bits);
        assert_true(rows[i] < count && (before < key || (before == key && rows[i - 1] < rows[i])));
    }
    mem_free(rows);
    mem_free(keys);
}

static void is_stable_for_any_count_and_width_of_keys(void **state) {
    (void)state;
    const size_t counts[] = {0, 1, 47, 48, 2047, 2048, 300000};
    const unsigned widths[] = {1, 8, 11, 12, 15, 16, 17, 33, 63};
    for (size_t i = 0; i < ARRAY_COUNT(counts); i++)
        for (size_t j = 0; j < ARRAY_COUNT(widths); j++)
            check_sort(counts[i], widths[j]);
}

struct item {
    uint32_t key, position, spare;
};

static int compare_items(const void *left, const void *right, void *unused) {
    (void)unused;
    return (int)((const struct item *)left)->key - (int)((const struct item *)right)->key;
}

static void check_items(uint32_t count, bool has_memory) {
    struct item *items = mem_alloc(count, sizeof *items);
    assert_non_null(items);
    for (uint32_t i = 0; i < count; i++)
        items[i] = (struct item){hash_int(i) % 50, i};
    mem_set_limit(!has_memory);
    sort_items(items, count, sizeof *items, compare_items, NULL);
    mem_set_limit(0);
    uint64_t positions = 0;
    for (uint32_t i = 0; i < count; i++) {
        positions += items[i].position;
        assert_int_equal(items[i].key, hash_int(items[i].position) % 50);
        assert_true(!i || items[i - 1].key <= items[i].key);
        if (has_memory && i && items[i - 1].key == items[i].key)
            assert_true(items[i - 1].position < items[i].position);
    }
    assert_int_equal(positions, (uint64_t)count * (count - !!count) / 2);
    mem_free(items);
}

static void items_keep_their_order_where_equal_and_sort_with_no_memory(void **state) {
    (void)state;
    for (uint32_t count = 0; count < 200; count++)
        check_items(count, true);
    unsigned failures = mem_failures();
    check_items(400000, false);
    assert_int_equal(mem_failures(), failures + 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_stable_for_any_count_and_width_of_keys),
        cmocka_unit_test(items_keep_their_order_where_equal_and_sort_with_no_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
