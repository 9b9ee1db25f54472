/* Turns log messages, from a file of their own or a bug report, into rows of `logs`.
 *
 * Their times are local and may lack the year, and a bug report tells the time zone only after its
 * logs. So messages are kept until the file has been read. */
#ifndef PARSERS_ANDROID_LOGCAT_H
#define PARSERS_ANDROID_LOGCAT_H

#include "parsers/android/log_line.h"
#include "parsers/load/stats.h"

extern const struct stat_def stat_android_log_format_invalid;

void logcat_add(struct importer *importer, const struct log_line *line);

/* When the log was taken. Without this call, it is when the file was last written. */
void logcat_set_date(struct importer *importer, struct local_time taken);

/* How far local time is ahead of UTC, for messages that do not say. */
void logcat_set_zone(struct importer *importer, int64_t offset_ns);

#endif
