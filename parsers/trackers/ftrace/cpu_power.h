/* The tracks of CPU frequency and idle state, which ftrace shares with other sources. Each has
 * the CPU's number as its one dimension. */
#ifndef PARSERS_TRACKERS_FTRACE_CPU_POWER_H
#define PARSERS_TRACKERS_FTRACE_CPU_POWER_H

#include "parsers/trackers/track_tracker.h"

extern const struct track_kind cpu_frequency_kind;
extern const struct track_kind cpu_idle_kind;
extern const struct track_kind cpu_max_frequency_kind;
extern const struct track_kind cpu_min_frequency_kind;

#endif
