/* One line of a log, in any layout of logcat's -v or of Android Studio's:
 *
 *     threadtime  TIME [UID] PID TID I Tag: text       brief    I/Tag([UID:] PID): text
 *     time        TIME I/Tag([UID:] PID): text         tag      I/Tag: text
 *     long        [ TIME [UID:] PID: TID I/Tag ]       thread   I([UID:] PID: TID) text
 *     Studio      TIME PID-TID Tag package  I  text    process  I([UID:] PID) text  (Tag)
 *     old Studio  TIME PID-TID/package I/Tag: text
 */
#ifndef PARSERS_ANDROID_LOG_LINE_H
#define PARSERS_ANDROID_LOG_LINE_H

#include "parsers/android/local_time.h"

enum log_time_kind {
    LOG_TIME_NONE,
    LOG_TIME_LOCAL,
    LOG_TIME_SECONDS, /* time.ns counts from 1970 (-v epoch) or from boot (-v monotonic) */
};

/* How the rest of a message of several lines is printed. */
enum log_sequel {
    LOG_SEQUEL_NONE,     /* each line repeats all of the first's head */
    LOG_SEQUEL_INDENTED, /* as Android Studio does */
    LOG_SEQUEL_BARE,     /* -v long, where this line has no text */
};

/* What the layout leaves out is NULL_INT or absent. */
struct log_line {
    enum log_time_kind time_kind;
    enum log_sequel sequel;
    struct local_time time;
    int64_t zone_ns;
    int64_t pid, tid;
    int64_t priority;
    struct bytes tag, package, text;
};

/* The line without the escapes of -v color. */
struct bytes log_line_uncolored(struct bytes text);

/* False if the text is no such line. */
MUST_CHECK bool log_line_parse(struct bytes text, struct log_line *line);

/* Android's number for the priority that starts with this letter; 0 if there is none. */
int64_t log_priority(char letter);

#endif
