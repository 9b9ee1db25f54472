/* Dates and times as Android's tools print them. */
#ifndef PARSERS_ANDROID_LOCAL_TIME_H
#define PARSERS_ANDROID_LOCAL_TIME_H

#include "base/bytes.h"

struct local_time {
    int year, month, day; /* each 0 if it was left out */
    int64_t ns;           /* since midnight */
};

/* Takes "[[YYYY-]MM-DD ]HH:MM:SS[.FRACTION]" off the front of `text`. */
MUST_CHECK bool local_time_take(struct bytes *text, struct local_time *time);

/* Takes a zone such as " +0900", and gives how far it is ahead of UTC. NULL_INT if there is none.
 */
int64_t local_time_take_zone(struct bytes *text);

/* Takes "SECONDS.FRACTION", and gives nanoseconds. NULL_INT if that is not there. */
int64_t local_time_take_seconds(struct bytes *text);

/* To and from nanoseconds since 1970, as if the time were UTC. */
int64_t local_time_ns(struct local_time time);
struct local_time local_time_at(int64_t ns);

#endif
