#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/hash.h"
#include "parsers/input/json_cursor.h"

static struct value number_in(const char *text) {
    struct json json = json_open(bytes_of(text));
    return json_number(&json);
}

static void integers_of_every_length_are_exact(void **state) {
    (void)state;
    for (int64_t wanted = INT64_MAX; wanted; wanted /= 7) {
        char text[32];
        (void)snprintf(text, sizeof text, "%lld,", (long long)wanted);
        assert_int_equal(number_in(text).type, VALUE_INT);
        assert_int_equal(number_in(text).integer, wanted);
    }
    assert_int_equal(number_in("-9223372036854775808").integer, INT64_MIN);
}

static void other_numbers_are_as_strtod_reads_them(void **state) {
    (void)state;
    static const char *const texts[] = {"9223372036854775808 ",
                                        "12345678.5 ",
                                        "12345678e2 ",
                                        "-0.1",
                                        "1E-7",
                                        "1428625731896.179",
                                        "0.1234567890123456789012",
                                        "-Infinity"};
    for (size_t i = 0; i < ARRAY_COUNT(texts); i++) {
        assert_int_equal(number_in(texts[i]).type, VALUE_REAL);
        assert_true(number_in(texts[i]).real == strtod(texts[i], NULL));
    }
    assert_int_equal(number_in("NaN").type, VALUE_NULL);
}

static void scaling_loses_no_digits(void **state) {
    (void)state;
    struct json json = json_open(BYTES("1623212388426902.0015"));
    assert_int_equal(json_scaled(&json, 3), 1623212388426902002);
    json = json_open(BYTES("1e19"));
    assert_int_equal(json_scaled(&json, 3), NULL_INT);
}

static void escapes_are_decoded(void **state) {
    (void)state;
    struct buffer scratch = {0};
    struct bytes text = json_unescape(BYTES("\\n\\u00e9\\ud83d\\ude00\\ud83d\\q"), &scratch);
    assert_true(bytes_is(text, "\n\xc3\xa9\xf0\x9f\x98\x80\xef\xbf\xbd\\q"));
    buffer_free(&scratch);
}

static enum json_fault fault_of_members(struct bytes text) {
    struct json json = json_open(text);
    JSON_FOR_EACH_MEMBER (&json, key)
        json_number(&json);
    return json.fault;
}

static void every_prefix_is_truncated_and_not_bad(void **state) {
    (void)state;
    struct bytes text =
        BYTES("{\"a\": 123456789, \"b\\\"\": [1, {}], \"c\": -1.5e+3, \"d\": null}");
    for (size_t size = 0; size < text.size; size++)
        assert_int_equal(fault_of_members(bytes_first(text, size)), JSON_TRUNCATED);
    assert_int_equal(fault_of_members(text), JSON_OK);
    assert_int_equal(fault_of_members(BYTES("{\"a\" 1}")), JSON_BAD_SYNTAX);
}

static void the_vector_scan_agrees_with_the_plain_one(void **state) {
    (void)state;
    static const char alphabet[] = "{{[}]\"\"\\01 abc,:";
    char text[300] = "[[[[";
    for (uint64_t round = 0; round < 5000; round++) {
        for (size_t i = 4; i < sizeof text; i++)
            text[i] = alphabet[hash_pair(round, i) % (sizeof alphabet - 1)];
        const char *end = text + 1 + round % sizeof text;
        struct json_marks plain = {0};
        struct json_marks vector = {0};
        assert_ptr_equal(json_scan_container(text, end, &vector),
                         json_scan_container_portably(text, end, &plain));
        assert_memory_equal(&plain, &vector, sizeof plain);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_of_every_length_are_exact),
        cmocka_unit_test(other_numbers_are_as_strtod_reads_them),
        cmocka_unit_test(scaling_loses_no_digits),
        cmocka_unit_test(escapes_are_decoded),
        cmocka_unit_test(every_prefix_is_truncated_and_not_bad),
        cmocka_unit_test(the_vector_scan_agrees_with_the_plain_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
