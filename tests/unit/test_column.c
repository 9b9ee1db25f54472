#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <math.h>

#include "store/table_shape.h"

static void cells_widen_and_keep_their_values(void **state) {
    (void)state;
    static const struct {
        int64_t value;
        uint8_t width;
    } steps[] = {{-1, 1},         {253, 1}, {254, 2},       {65533, 2},     {65534, 4},
                 {4294967293, 4}, {-2, 8},  {INT64_MAX, 8}, {-INT64_MAX, 8}};
    struct column column = {.storage = STORAGE_INT};
    for (row_id step = 0; step < ARRAY_COUNT(steps); step++) {
        column_set_int(&column, 2 * step, steps[step].value);
        assert_int_equal(column.width, steps[step].width);
        for (row_id earlier = 0; earlier <= step; earlier++) {
            assert_int_equal(column_int(&column, 2 * earlier), steps[earlier].value);
            assert_int_equal(column_int(&column, 2 * earlier + 1), NULL_INT);
        }
    }
    column_free(&column);
}

static void cells_are_set_in_any_order(void **state) {
    (void)state;
    enum {
        ROWS = 100003
    };
    static uint64_t codes[ROWS + 5];
    struct column column = {.storage = STORAGE_INT};
    for (row_id i = 0; i < ROWS; i++)
        column_set_row(&column, i * 7919 % ROWS, i * 7919 % ROWS % 3 ? i * 7919 % ROWS : NO_ROW);
    column_set_int(&column, NO_ROW, 1);
    column_set_null(&column, 1);
    column_read_codes(&column, 0, ARRAY_COUNT(codes), codes);
    for (row_id row = 0; row < ARRAY_COUNT(codes); row++) {
        assert_int_equal(column_row(&column, row), row % 3 && row > 1 && row < ROWS ? row : NO_ROW);
        assert_int_equal(codes[row], column_code(&column, row));
    }
    column_free(&column);
}

static void reals_keep_their_bits(void **state) {
    (void)state;
    static const double reals[] = {0.0, -0.0, 1.5, INFINITY, 5e-324};
    struct column column = {.storage = STORAGE_REAL};
    for (row_id row = 0; row < ARRAY_COUNT(reals); row++)
        column_set_real(&column, row + 1, reals[row]);
    column_set_real(&column, 0, NAN);
    assert_int_equal(column_value(&column, 0).type, VALUE_NULL);
    for (row_id row = 0; row < ARRAY_COUNT(reals); row++) {
        double real = column_real(&column, row + 1);
        assert_memory_equal(&real, &reals[row], sizeof real);
    }
    column_free(&column);
}

static void a_second_type_makes_it_mixed(void **state) {
    (void)state;
    const struct value values[] = {value_int(7),
                                   NULL_VALUE,
                                   value_real(0.5),
                                   value_text(BYTES("a")),
                                   value_int(NULL_INT),
                                   value_blob(BYTES("\0\xff")),
                                   value_text(BYTES("a\0b"))};
    struct string_pool pool = {0};
    struct column column = {.pool = &pool};
    for (row_id row = 0; row < ARRAY_COUNT(values); row++) {
        column_set_value(&column, row, values[row]);
        assert_int_equal(column.storage, row < 2 ? STORAGE_INT : STORAGE_MIXED);
    }
    for (row_id row = 0; row < ARRAY_COUNT(values); row++) {
        assert_int_equal(column_value(&column, row).type, values[row].type);
        assert_int_equal(value_compare(column_value(&column, row), values[row]), 0);
    }
    column_free(&column);
    string_pool_free(&pool);
}

static void numbers_unify_unless_one_would_round(void **state) {
    (void)state;
    for (int64_t odd = 0; odd < 2; odd++) {
        struct column column = {0};
        column_set_value(&column, 0, value_int(((int64_t)1 << 53) + odd));
        column_set_value(&column, 1, value_real(0.5));
        column_unify_numbers(&column);
        assert_int_equal(column.storage, odd ? STORAGE_MIXED : STORAGE_REAL);
        column_free(&column);
    }
}

static void the_row_limit_is_not_a_lack_of_memory(void **state) {
    (void)state;
    struct table *table = table_create_untyped(1, NULL);
    unsigned failures = mem_failures();
    table->row_count = NO_ROW - 1;
    assert_int_equal(table_add_row(table), NO_ROW);
    assert_int_equal(mem_failures(), failures + 1);
    assert_true(bytes_starts_with(bytes_of(mem_failure_cause()), "too many rows"));
    assert_null(mem_alloc(SIZE_MAX, 2));
    assert_null(mem_failure_cause());
    table_release(table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_widen_and_keep_their_values),
        cmocka_unit_test(cells_are_set_in_any_order),
        cmocka_unit_test(reals_keep_their_bits),
        cmocka_unit_test(a_second_type_makes_it_mixed),
        cmocka_unit_test(numbers_unify_unless_one_would_round),
        cmocka_unit_test(the_row_limit_is_not_a_lack_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
