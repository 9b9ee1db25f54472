#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/pipeline.h"

enum {
    ITEMS = 2000,
    MOST_THREADS = 5
};

struct squares {
    size_t produced, count;
    size_t items[PIPELINE_MAX_DEPTH];
};

static bool produce(void *context, size_t slot) {
    struct squares *squares = context;
    squares->items[slot] = squares->produced++;
    return squares->produced < squares->count;
}

static void square(void *context, size_t slot) {
    struct squares *squares = context;
    squares->items[slot] *= squares->items[slot];
}

static void items_come_in_order_with_any_number_of_threads(void **state) {
    (void)state;
    for (size_t threads = 0; threads <= MOST_THREADS; threads++) {
        struct pool pool;
        pool_init(&pool, threads);
        struct squares squares = {.count = ITEMS};
        size_t depth = threads == 1 ? 2 : pipeline_depth(&pool);
        struct pipeline pipeline = {&pool, produce, square, &squares, depth};
        size_t taken = 0;
        for (size_t slot; pipeline_take(&pipeline, &slot); taken++)
            assert_int_equal(squares.items[slot], taken * taken);
        assert_int_equal(taken, ITEMS);
        pipeline_end(&pipeline);
        pool_free(&pool);
    }
}

static void a_pipeline_can_be_left_early(void **state) {
    (void)state;
    struct pool pool;
    pool_init(&pool, MOST_THREADS);
    struct squares squares = {.count = SIZE_MAX};
    struct pipeline pipeline = {&pool, produce, square, &squares, PIPELINE_MIN_DEPTH};
    size_t slot;
    assert_true(pipeline_take(&pipeline, &slot));
    pipeline_end(&pipeline);
    assert_in_range(squares.produced, 1, PIPELINE_MIN_DEPTH);
    pool_free(&pool);
}

static void one_item_takes_no_thread(void **state) {
    (void)state;
    struct pool pool;
    pool_init(&pool, MOST_THREADS);
    struct squares squares = {.count = 1};
    struct pipeline pipeline = {&pool, produce, NULL, &squares, PIPELINE_MIN_DEPTH};
    size_t slot;
    assert_true(pipeline_take(&pipeline, &slot));
    assert_false(pipeline_take(&pipeline, &slot));
    assert_int_equal(pool.threads.count, 0);
    pipeline_end(&pipeline);
    pool_free(&pool);
}

static const char cause[] = "a limit";

static void count_or_fail(void *context, size_t index) {
    ((uint8_t *)context)[index]++;
    if (index == ITEMS / 2)
        mem_note_cause(cause);
}

static void a_loop_covers_each_index_and_hands_on_a_failure(void **state) {
    (void)state;
    struct pool pool;
    pool_init(&pool, MOST_THREADS);
    uint8_t calls[ITEMS] = {0};
    unsigned failures = mem_failures();
    pool_for_each(&pool, ITEMS, count_or_fail, calls);
    for (size_t i = 0; i < ITEMS; i++)
        assert_int_equal(calls[i], 1);
    assert_int_not_equal(mem_failures(), failures);
    assert_ptr_equal(mem_failure_cause(), cause);
    pool_free(&pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_come_in_order_with_any_number_of_threads),
        cmocka_unit_test(a_pipeline_can_be_left_early), cmocka_unit_test(one_item_takes_no_thread),
        cmocka_unit_test(a_loop_covers_each_index_and_hands_on_a_failure)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
