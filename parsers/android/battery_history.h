/* The history in the output of `dumpsys batterystats -c`, alone or inside a bug report:
 *
 *     9,hsp,0,10216,"com.android.chrome"    a string that items refer to by its number
 *     9,h,0:RESET:TIME:1732816430344        the wall clock, in milliseconds
 *     9,h,10,Bl=99,+S,Etp=0                 10 ms later: the level, screen on, top app
 *
 * It becomes the same battery_stats.* counters and slices that atrace records. */
#ifndef PARSERS_ANDROID_BATTERY_HISTORY_H
#define PARSERS_ANDROID_BATTERY_HISTORY_H

#include "parsers/load/importer.h"

/* How that output begins. */
#define BATTERY_HISTORY_HEADER "9,0,i,vers,"

/* Lines that are not part of the history are passed over. */
void battery_history_add_line(struct importer *importer, struct bytes line);

#endif
