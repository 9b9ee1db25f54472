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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_stable_for_any_count_and_width_of_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
