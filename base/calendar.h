/* The Gregorian calendar, in UTC. The C library's functions refuse years before 1970 on Windows. */
#ifndef BASE_CALENDAR_H
#define BASE_CALENDAR_H

#include "base/base.h"

/* Months and days count from 1. */
struct date {
    int year, month, day;
};

/* Seconds since 1970 at the start of the day. Months and days beyond their range carry over. */
int64_t date_start_seconds(struct date date);

/* The day of a time in nanoseconds since 1970, and how far into it that time lies. */
struct date date_at(int64_t ns, int64_t *ns_of_day);

#endif
