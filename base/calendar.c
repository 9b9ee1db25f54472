#include "base/calendar.h"

#include "base/units.h"

enum {
    MONTHS = 12,
    FIRST_YEAR = 1970,
    LONGEST_YEAR = 366,
};

static int64_t floor_divide(int64_t number, int64_t by) {
    return number / by - (number % by < 0);
}

/* From some fixed day. Years are taken to start in March, which puts a leap day at their end, and
 * from there every five months have 153 days. */
static int64_t days_before(int64_t year, int64_t month) {
    int64_t months = year * MONTHS + month - 3;
    year = floor_divide(months, MONTHS);
    int64_t leap_days = floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
    return year * 365 + leap_days + ((months - year * MONTHS) * 153 + 2) / 5;
}

static int64_t days_since_1970(struct date date) {
    return days_before(date.year, date.month) + date.day - 1 - days_before(FIRST_YEAR, 1);
}

int64_t date_start_seconds(struct date date) {
    return days_since_1970(date) * SECONDS_PER_DAY;
}

struct date date_at(int64_t ns, int64_t *ns_of_day) {
    const int64_t ns_per_day = SECONDS_PER_DAY * NS_PER_SECOND;
    int64_t days = floor_divide(ns, ns_per_day);
    *ns_of_day = ns % ns_per_day + (ns % ns_per_day < 0 ? ns_per_day : 0);
    /* The range of `ns` is too short for this to be more than a year out. */
    struct date date = {FIRST_YEAR - 1 + (int)floor_divide(days, LONGEST_YEAR), 1, 1};
    while (days_since_1970((struct date){date.year + 1, 1, 1}) <= days)
        date.year++;
    while (days_since_1970((struct date){date.year, date.month + 1, 1}) <= days)
        date.month++;
    date.day += (int)(days - days_since_1970(date));
    return date;
}
