/* Whichever indexes a scan builds and uses, it gives the rows that testing each row gives. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "store/index.h"
#include "store/scan.h"
#include "store/table_shape.h"

enum {
    LANE,
    TS,
    DUR,
    COLUMNS,
    ROWS = 3000,
    LANES = 5,
    LAST_TS = 30000,
    LOOKUPS = 300
};

enum layout {
    BY_TS,
    BY_LANE,
    SHUFFLED
};

static int64_t pick(int64_t limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(state >> 33) % limit;
}

static struct table *make_table(enum layout layout) {
    struct table *table = table_create_untyped(COLUMNS, NULL);
    for (int64_t i = 0; i < ROWS; i++) {
        row_id row = table_add_row(table);
        int64_t ts = layout == BY_TS     ? i / 2 * 20
                     : layout == BY_LANE ? i % (ROWS / LANES) * 50
                                         : pick(LAST_TS);
        int64_t lane = layout == BY_LANE ? i / (ROWS / LANES) : pick(LANES);
        column_set_value(&table->columns[LANE], row, value_int(lane));
        column_set_value(&table->columns[TS], row, value_int(ts));
        column_set_value(&table->columns[DUR], row,
                         pick(90) ? value_int(pick(200) - 1) : NULL_VALUE);
    }
    return table;
}

static int64_t end_of(const struct table *table, row_id row) {
    int64_t dur = column_int(&table->columns[DUR], row);
    int64_t ts = column_int(&table->columns[TS], row);
    return dur == NULL_INT ? NULL_INT : dur == -1 ? LAST_TS : ts + dur;
}

/* `direction` is 0 for the order of the ids, else 1 or -1 for that of ts. */
static void check_overlap(struct table *table, struct scan *scan, int64_t lane, int direction) {
    struct column *ts = &table->columns[TS];
    struct column *ends = index_ends(table, ts, &table->columns[DUR], LAST_TS);
    int64_t from = pick(LAST_TS);
    int64_t to = from + pick(300);
    struct filter filters[3] = {0};
    assert_true(filter_set(&filters[0], ends, FILTER_GT, value_int(from), 0) &&
                filter_set(&filters[1], ts, FILTER_LT, value_int(to), 0) &&
                filter_set(&filters[2], &table->columns[LANE], FILTER_EQ, value_int(lane), 0));
    struct order_term order = {ts, direction < 0};
    struct scan_request request = {table, NULL, filters, lane < 0 ? 2 : 3, &order, direction != 0};
    bool passes[ROWS];
    size_t left = 0;
    for (row_id row = 0; row < ROWS; row++)
        left += passes[row] = end_of(table, row) > from && column_int(ts, row) < to &&
                              (lane < 0 || column_int(&table->columns[LANE], row) == lane);
    row_id last = NO_ROW;
    for (bool ok = scan_start(scan, &request); ok && scan->batch_count;
         ok = scan_next_batch(scan)) {
        for (size_t i = 0; i < scan->batch_count; i++, left--) {
            row_id row = scan->batch[i];
            int64_t step =
                last == NO_ROW ? 1 : direction * (column_int(ts, row) - column_int(ts, last));
            assert_true(passes[row] && (step > 0 || (step == 0 && row > last)));
            last = row;
        }
    }
    assert_int_equal(left, 0);
}

static void test_overlaps_in_every_layout_and_order(void **state) {
    (void)state;
    for (enum layout layout = BY_TS; layout <= SHUFFLED; layout++) {
        struct table *table = make_table(layout);
        struct scan scan = {0};
        size_t skipping = 0;
        for (int i = 0; i < LOOKUPS; i++) {
            check_overlap(table, &scan, pick(LANES + 2) - 1, (int)pick(3) - 1);
            skipping += scan.maxima != NULL;
        }
        assert_true(skipping > LOOKUPS / 10);
        scan_free(&scan);
        table_release(table);
    }
}

static void test_an_index_narrows_level_by_level(void **state) {
    (void)state;
    struct table *table = make_table(BY_LANE);
    struct column *lane = &table->columns[LANE];
    struct column *ts = &table->columns[TS];
    struct index_key key = {{lane, ts}, 2};
    assert_null(index_find(table, &key));
    const struct index *index = index_get(table, &key);
    assert_ptr_equal(index_find(table, &key), index);
    assert_true(index->keeps_id_order);
    struct index_range range = {0, ROWS};
    index_narrow(index, 0, column_key_span(lane, value_int(2), 0), &range);
    index_narrow(index, 1, column_key_span(ts, value_int(100), 0), &range);
    assert_int_equal(range.end - range.begin, 1);
    assert_int_equal(index->rows[range.begin], 2 * ROWS / LANES + 2);
    assert_false(index_get(table, &(struct index_key){{ts}, 1})->keeps_id_order);
    table_release(table);
}

static void test_maxima_skip_to_the_one_block_that_reaches(void **state) {
    (void)state;
    enum {
        TALL_ROW = 1234
    };
    struct table *table = make_table(BY_TS);
    struct column *dur = &table->columns[DUR];
    column_set_int(dur, TALL_ROW, LAST_TS);
    const struct index *maxima = index_get(table, &(struct index_key){{dur}, 1, INDEX_MAXIMA});
    struct index_range range = {3, ROWS - 3};
    index_skip_front(maxima, column_key(dur, TALL_ROW), &range);
    index_skip_back(maxima, column_key(dur, TALL_ROW), &range);
    assert_int_equal(range.begin, TALL_ROW - TALL_ROW % INDEX_BLOCK);
    assert_int_equal(range.end, range.begin + INDEX_BLOCK);
    index_skip_front(maxima, column_key(dur, TALL_ROW) + 1, &range);
    assert_int_equal(range.begin, range.end);
    table_release(table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_overlaps_in_every_layout_and_order),
        cmocka_unit_test(test_an_index_narrows_level_by_level),
        cmocka_unit_test(test_maxima_skip_to_the_one_block_that_reaches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
