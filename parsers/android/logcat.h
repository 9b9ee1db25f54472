/* The text that logcat prints in its default "threadtime" form, alone or inside a bug report:
 *
 *     [2021-]08-24 23:35:40.123  [UID]  PID   TID I Tag     : message
 *
 * Its times are local and may lack the year, and a bug report tells the time zone only after its
 * logs. So messages are kept until the file has been read, and then become rows of `logs`. */
#ifndef PARSERS_ANDROID_LOGCAT_H
#define PARSERS_ANDROID_LOGCAT_H

#include "parsers/load/importer.h"

struct local_time {
    int year; /* 0 if it was left out */
    int month, day, hour, minute, second, nanosecond;
};

/* Takes "[YYYY-]MM-DD HH:MM:SS[.FRACTION]" off the front of `text`. */
MUST_CHECK bool local_time_take(struct bytes *text, struct local_time *time);

/* Nanoseconds since 1970, as if the time were UTC. */
int64_t local_time_ns(struct local_time time);

/* False if the line is not a message. */
bool logcat_add_line(struct importer *importer, struct bytes line);

/* When the log was taken. Messages with no year are from the twelve months up to then; without
 * this call, up to now. */
void logcat_set_date(struct importer *importer, struct local_time taken);

/* How far local time is ahead of UTC. */
void logcat_set_zone(struct importer *importer, int64_t offset_ns);

#endif
