#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"
#include "parsers/perf/address_map.h"

static void agrees_with_an_array_of_every_address(void **state) {
    enum {
        ADDRESSES = 64,
        ROUNDS = 2000,
        ROUNDS_PER_MAP = 20
    };
    (void)state;
    struct address_map map = {0};
    uint32_t expected[ADDRESSES] = {0};
    for (uint32_t round = 1; round <= ROUNDS; round++) {
        uint64_t start = hash_pair(round, 1) % ADDRESSES;
        uint64_t end = hash_pair(round, 2) % ADDRESSES;
        address_map_put(&map, (struct address_range){start, end, round});
        for (uint64_t address = start; address < end; address++)
            expected[address] = round;
        for (uint64_t address = 0; address < ADDRESSES; address++)
            assert_int_equal(address_map_get(&map, address, 0), expected[address]);
        if (round % ROUNDS_PER_MAP == 0) {
            address_map_free(&map);
            memset(expected, 0, sizeof expected);
        }
    }
}

static void a_range_stops_at_the_last_address(void **state) {
    (void)state;
    assert_int_equal(address_end(16, 8), 24);
    assert_int_equal(address_end(UINT64_MAX - 4, 8), UINT64_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_an_array_of_every_address),
        cmocka_unit_test(a_range_stops_at_the_last_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
