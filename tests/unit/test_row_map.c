#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"
#include "base/row_map.h"

enum {
    KEYS = 20000
};

/* Small keys in no order, so that pages begin sparse and turn dense; and a few that are huge. */
static uint64_t key_at(uint64_t position) {
    enum {
        SPREAD = 50 * KEYS,
        HUGE_EVERY = 100
    };
    return position % HUGE_EVERY ? hash_int(position) % SPREAD : hash_int(position);
}

static void agrees_with_a_plain_map(void **state) {
    (void)state;
    struct row_map map = {0};
    struct map expected = {0};
    for (row_id row = 0; row < KEYS; row++) {
        assert_int_equal(row_map_get(&map, key_at(row)), map_get_row(&expected, key_at(row)));
        assert_int_equal(row_map_remember(&map, key_at(row), row), row);
        map_put(&expected, key_at(row), row);
    }
    for (uint64_t i = 0; i < KEYS; i++)
        for (uint64_t near = key_at(i), end = near + 2; near != end; near++)
            assert_int_equal(row_map_get(&map, near), map_get_row(&expected, near));
    row_map_free(&map);
    map_free(&expected);
}

static void many_rows_end_at_the_first_that_is_missing(void **state) {
    (void)state;
    const uint64_t known[] = {1, 2, UINT64_MAX, 3};
    const uint64_t missing[] = {4, 1000, UINT64_MAX - 1, UINT64_MAX / 2};
    struct row_map map = {0};
    row_id rows[ARRAY_COUNT(known)];
    assert_int_equal(row_map_get_many(&map, known, ARRAY_COUNT(known), rows), 0);
    for (row_id row = 0; row < ARRAY_COUNT(known); row++)
        row_map_remember(&map, known[row], row);
    assert_int_equal(row_map_get_many(&map, known, ARRAY_COUNT(known), rows), ARRAY_COUNT(known));
    for (row_id row = 0; row < ARRAY_COUNT(known); row++)
        assert_int_equal(rows[row], row);
    for (size_t at = 0; at < ARRAY_COUNT(known); at++) {
        for (size_t i = 0; i < ARRAY_COUNT(missing); i++) {
            uint64_t keys[ARRAY_COUNT(known)];
            memcpy(keys, known, sizeof keys);
            keys[at] = missing[i];
            assert_int_equal(row_map_get_many(&map, keys, ARRAY_COUNT(keys), rows), at);
        }
    }
    row_map_free(&map);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_a_plain_map),
        cmocka_unit_test(many_rows_end_at_the_first_that_is_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
