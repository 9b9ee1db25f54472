#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/key_map.h"
#include "base/map.h"

enum {
    KEYS = 300,
    STEPS = 20000,
    LONGEST_KEY = 3 * KEY_MAP_INLINE_SIZE
};

/* Keys of many sizes, some of which are prefixes of others. Key 0 is empty. */
static struct bytes key_of(size_t number, char text[LONGEST_KEY]) {
    memset(text, 'a' + (int)(number / LONGEST_KEY), LONGEST_KEY);
    return (struct bytes){text, number < LONGEST_KEY ? number : number % LONGEST_KEY + 1};
}

static void both_maps_agree_with_an_array(void **state) {
    (void)state;
    struct map map = {0};
    struct key_map key_map = {0};
    int64_t expected[KEYS] = {0};
    char text[LONGEST_KEY];
    for (int64_t step = 1; step < STEPS; step++) {
        size_t number = hash_int((uint64_t)step) % KEYS;
        expected[number] = step % 3 ? step : 0;
        if (expected[number]) {
            assert_true(map_put(&map, number, step));
            assert_true(key_map_put(&key_map, key_of(number, text), step));
        } else {
            map_remove(&map, number);
            key_map_remove(&key_map, key_of(number, text));
        }
        size_t other = hash_pair((uint64_t)step, 1) % KEYS;
        assert_int_equal(map_get(&map, other, 0), expected[other]);
        assert_int_equal(key_map_get(&key_map, key_of(other, text), 0), expected[other]);
        assert_int_equal(map.count, key_map.entries.count);
    }
    map_free(&map);
    key_map_free(&key_map);
    assert_int_equal(mem_used(), 0);
}

static void keys_with_one_hash_stay_apart(void **state) {
    (void)state;
    uint64_t twin = hash_int(1 + HASH_GOLDEN) ^ hash_int(2 + HASH_GOLDEN);
    assert_int_equal(hash_pair(1, 0), hash_pair(2, twin));
    struct key_map map = {0};
    assert_int_equal(key_map_number(&map, KEY(1, 0)), 1);
    assert_int_equal(key_map_number(&map, KEY(2, twin)), 2);
    assert_int_equal(key_map_number(&map, KEY(1, 0)), 1);
    key_map_free(&map);
}

static void keys_aimed_at_one_slot_are_spread(void **state) {
    (void)state;
    uint64_t inverse = HASH_GOLDEN;
    for (int round = 0; round < 6; round++)
        inverse *= 2 - HASH_GOLDEN * inverse;
    struct map map = {0};
    size_t at_first_slot = 0;
    for (uint64_t i = 1; i <= STEPS; i++)
        assert_true(map_put(&map, i * inverse ^ i * inverse >> 32, (int64_t)i));
    MAP_FOR_EACH (&map, entry) {
        at_first_slot += map_home(&map, entry->key) == 0;
        assert_ptr_equal(map_find(&map, entry->key), entry);
    }
    assert_int_equal(map.count, STEPS);
    assert_in_range(at_first_slot, 0, KEYS);
    map_free(&map);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(both_maps_agree_with_an_array),
                                       cmocka_unit_test(keys_with_one_hash_stay_apart),
                                       cmocka_unit_test(keys_aimed_at_one_slot_are_spread)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
