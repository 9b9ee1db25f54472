#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"
#include "parsers/input/wire.h"

enum {
    MESSAGES = 200000,
    LONGEST = 24,
    FIELDS = 20
};

/* Bytes that are often the tags of fields 2 and 18, varint or packed, and as often malformed. */
static struct bytes some_message(uint64_t seed, char *bytes) {
    static const uint8_t likely[] = {0x10, 0x10, 0x10, 0x12, 0x90, 0x92, 1, 1, 2, 3, 0x81, 0xff};
    size_t size = hash_int(seed) % LONGEST;
    for (size_t i = 0; i < size; i++) {
        uint64_t choice = hash_pair(seed, i);
        size_t at = choice % (ARRAY_COUNT(likely) + 1);
        bytes[i] = (char)(at < ARRAY_COUNT(likely) ? likely[at] : choice >> 32);
    }
    return (struct bytes){bytes, size};
}

static void numbers_read_at_once_are_those_read_one_by_one(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < MESSAGES; seed++) {
        char bytes[LONGEST];
        uint64_t values[LONGEST] = {0};
        struct wire_numbers numbers = {some_message(seed, bytes), seed % 2 ? 2 : 18};
        size_t count = wire_read_numbers(numbers.message, numbers.number, values);
        size_t expected = 0;
        for (uint64_t value; wire_next_number(&numbers, &value);)
            assert_int_equal(values[expected++], value);
        assert_int_equal(count, expected);
    }
}

static void an_index_of_values_agrees_with_one_of_fields(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < MESSAGES; seed++) {
        char bytes[LONGEST];
        struct bytes message = some_message(seed, bytes);
        struct wire_field fields[FIELDS];
        uint64_t values[FIELDS];
        wire_index(message, fields, FIELDS);
        uint32_t present = wire_index_values(message, values, FIELDS);
        for (size_t i = 0; i < FIELDS; i++) {
            assert_int_equal(present >> i & 1, fields[i].number != 0);
            assert_int_equal(values[i], fields[i].value);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_read_at_once_are_those_read_one_by_one),
        cmocka_unit_test(an_index_of_values_agrees_with_one_of_fields),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
