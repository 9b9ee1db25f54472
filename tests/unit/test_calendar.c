#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <time.h>

#include "base/calendar.h"
#include "base/units.h"

static void agrees_with_the_c_library_on_every_day(void **state) {
    (void)state;
    const int64_t last_day = INT64_MAX / NS_PER_SECOND / SECONDS_PER_DAY - 1;
    for (int64_t day = -last_day; day <= last_day; day++) {
        time_t start = day * SECONDS_PER_DAY;
        struct tm expected;
        assert_non_null(gmtime_r(&start, &expected));
        int64_t ns_of_day;
        struct date date = date_at(start * NS_PER_SECOND + 1, &ns_of_day);
        assert_int_equal(date.year, expected.tm_year + 1900);
        assert_int_equal(date.month, expected.tm_mon + 1);
        assert_int_equal(date.day, expected.tm_mday);
        assert_int_equal(ns_of_day, 1);
        assert_int_equal(date_start_seconds(date), start);
    }
}

static void carries_months_and_days_over(void **state) {
    (void)state;
    for (int month = -30; month < 30; month++)
        for (int day = -40; day < 100; day += 7)
            assert_int_equal(
                date_start_seconds((struct date){2000, month, day}),
                timegm(&(struct tm){.tm_year = 100, .tm_mon = month - 1, .tm_mday = day}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_the_c_library_on_every_day),
        cmocka_unit_test(carries_months_and_days_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
