#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"
#include "store/schema/ftrace.h"

enum {
    ROWS_PER_WIDTH = 700,
    WIDTHS = 64,
    FIRST_LATE_SET = 1000
};

/* Values of every width, and times that go both ways. */
static struct ftrace_row row_at(size_t position) {
    uint64_t bits = hash_int(position) >> position / ROWS_PER_WIDTH;
    return (struct ftrace_row){(int64_t)(bits ^ position) | 1,
                               NULL_STRING,
                               position % 9 ? (row_id)bits : NO_ROW,
                               (int64_t)(bits >> 1),
                               position % 7 ? (row_id)(bits >> 8) : NO_ROW,
                               (uint16_t)bits,
                               position % 7 == 1 && position / ROWS_PER_WIDTH > 32};
}

static void rows_come_back_as_they_were(void **state) {
    (void)state;
    struct trace *trace = trace_create();
    struct ftrace_row rows[ROWS_PER_WIDTH];
    for (size_t width = 0; width < WIDTHS; width++) {
        for (size_t i = 0; i < ROWS_PER_WIDTH; i++)
            rows[i] = row_at(width * ROWS_PER_WIDTH + i);
        ftrace_pack_rows(trace, rows, ROWS_PER_WIDTH);
    }
    ftrace_place_late_sets(trace, FIRST_LATE_SET);
    struct error error = {0};
    const struct ftrace_event_table *events = ftrace_events_of(trace, &error);
    assert_int_equal(events->base.row_count, WIDTHS * ROWS_PER_WIDTH);
    for (row_id row = 0; row < events->base.row_count; row++) {
        struct ftrace_row expected = row_at(row);
        assert_int_equal(column_int(&events->ts, row), expected.ts);
        assert_int_equal(column_row(&events->utid, row), expected.utid);
        assert_int_equal(column_int(&events->ucpu, row), expected.ucpu);
        assert_int_equal(column_row(&events->arg_set_id, row),
                         expected.arg_set + (expected.has_late_set ? FIRST_LATE_SET : 0));
        assert_int_equal(column_int(&events->common_flags, row), expected.common_flags);
    }
    trace_release(trace);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rows_come_back_as_they_were)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
