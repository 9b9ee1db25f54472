#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>

#include "base/utf8.h"
#include "store/string_pool.h"

#define R UTF8_REPLACEMENT

static void equal_text_has_one_id_and_never_moves(void **state) {
    (void)state;
    struct string_pool pool = {0};
    string_id first = string_pool_intern(&pool, BYTES("first"));
    const char *address = string_pool_get(&pool, first).data;
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 300000; i++) {
            char text[16];
            (void)snprintf(text, sizeof text, "%d", i);
            assert_int_equal(string_pool_intern(&pool, bytes_of(text)), i + 2);
            assert_string_equal(string_pool_get(&pool, (string_id)i + 2).data, text);
        }
    }
    assert_ptr_equal(string_pool_get(&pool, first).data, address);
    assert_int_equal(string_pool_end(&pool), 300002);
    assert_null(string_pool_get(&pool, 300002).data);
    assert_int_equal(string_pool_intern(&pool, NO_BYTES), NULL_STRING);
    assert_non_null(string_pool_get(&pool, string_pool_intern(&pool, BYTES(""))).data);
    string_pool_free(&pool);
}

static void strings_of_any_size_keep_it(void **state) {
    (void)state;
    static char text[5 << 20];
    static const size_t sizes[] = {
        1023, 1, 1024, 1 << 17, (1 << 17) + 1, 2, STRING_FILLS_CHUNK, sizeof text, 3};
    memset(text, 'x', sizeof text);
    struct string_pool pool = {0};
    for (size_t i = 0; i < ARRAY_COUNT(sizes); i++)
        assert_int_equal(string_pool_intern(&pool, (struct bytes){text, sizes[i]}), i + 1);
    for (size_t i = 0; i < ARRAY_COUNT(sizes); i++) {
        assert_int_equal(string_pool_get(&pool, (string_id)i + 1).size, sizes[i]);
        assert_int_equal(strlen(string_pool_get(&pool, (string_id)i + 1).data), sizes[i]);
    }
    string_pool_free(&pool);
}

static void a_child_shares_its_parents_ids(void **state) {
    (void)state;
    struct string_pool parent = {0};
    struct string_pool child;
    string_id old = string_pool_intern(&parent, BYTES("old"));
    string_pool_init(&child, &parent);
    assert_int_equal(string_pool_intern(&child, BYTES("old")), old);
    assert_int_equal(string_pool_intern(&child, BYTES("new")), old + 1);
    assert_string_equal(string_pool_get(&child, old).data, "old");
    assert_int_equal(string_pool_find(&parent, BYTES("new")), NULL_STRING);
    string_pool_free(&child);
    string_pool_free(&parent);
}

static void text_ends_at_a_nul_but_a_blob_does_not(void **state) {
    (void)state;
    struct string_pool pool = {0};
    string_id blob = string_pool_add_blob(&pool, BYTES("a\0\xff"));
    assert_true(bytes_equal(string_pool_get(&pool, blob), BYTES("a\0\xff")));
    assert_int_equal(string_pool_find(&pool, BYTES("a\0\xff")), NULL_STRING);
    assert_int_equal(string_pool_intern(&pool, BYTES("a\0\xff")),
                     string_pool_intern(&pool, BYTES("a")));
    string_pool_free(&pool);
}

/* The expected text is what Python's bytes.decode(errors="replace") gives. */
static void broken_characters_are_replaced(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"\xc2\x80 \xe2\x82\xac \xf4\x8f\xbf\xbf", "\xc2\x80 \xe2\x82\xac \xf4\x8f\xbf\xbf"},
        {"cut at the end \xe2\x82", "cut at the end " R},
        {"\xf0\x9f\x98 then more text", R " then more text"},
        {"\xc0\xaf", R R},
        {"\xe0\x9f\x80", R R R},
        {"\xed\xa0\x80", R R R},
        {"\xf0\x8f\x80\x80", R R R R},
        {"\xf4\x90\x80\x80", R R R R},
        {"12345678\xff-\x80", "12345678" R "-" R},
    };
    struct string_pool pool = {0};
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        string_id id = string_pool_intern(&pool, bytes_of(cases[i][0]));
        assert_string_equal(string_pool_get(&pool, id).data, cases[i][1]);
        assert_int_equal(string_pool_find(&pool, bytes_of(cases[i][1])), id);
    }
    string_pool_free(&pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_text_has_one_id_and_never_moves),
        cmocka_unit_test(strings_of_any_size_keep_it),
        cmocka_unit_test(a_child_shares_its_parents_ids),
        cmocka_unit_test(text_ends_at_a_nul_but_a_blob_does_not),
        cmocka_unit_test(broken_characters_are_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
