/* What the profilers built on Linux's perf events have in common. */
#ifndef PARSERS_TRACKERS_STACKS_SAMPLE_EVENTS_H
#define PARSERS_TRACKERS_STACKS_SAMPLE_EVENTS_H

#include "parsers/load/stats.h"

#define PERF_UNIT_TIME "ns"

/* A `cpu_dur` for sampling by time at a rate that the profile does not state. It becomes the
 * median gap between samples on one CPU, or in one thread. */
#define SAMPLE_USUAL_GAP (-1)

extern const struct stat_def stat_perf_cpu_lost_records;
/* Parts of a profile that could not be understood. */
extern const struct stat_def stat_profile_malformed_entry;

enum perf_event_type {
    PERF_HARDWARE_EVENT,
    PERF_SOFTWARE_EVENT,
    PERF_TRACEPOINT_EVENT,
    PERF_CACHE_EVENT,
    PERF_RAW_EVENT,
    PERF_BREAKPOINT_EVENT,
};

/* perf's name for an event, from Perfetto's number for it or from the kernel's two; or "unknown".
 */
struct bytes perf_counter_name(uint64_t number);
struct bytes perf_generic_name(uint32_t type, uint64_t config);

/* What an event counts, from perf's name for it: ns, cycles, instructions or count. */
struct bytes perf_event_unit(struct bytes name);

/* The `cpu_dur` of a sample taken by time, from whichever of these is not 0. */
int64_t perf_sample_dur(uint64_t period_ns, uint64_t frequency_hz);

#endif
