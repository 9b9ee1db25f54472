/* Converts readings of any clock to trace time, by way of snapshots: readings of several clocks
 * taken at one moment. It writes the clock_snapshot table. */
#ifndef PARSERS_COMMON_CLOCK_TRACKER_H
#define PARSERS_COMMON_CLOCK_TRACKER_H

#include "parsers/importer.h"

/* Perfetto's numbers for the system's clocks. */
enum builtin_clock {
    CLOCK_ID_REALTIME = 1,
    CLOCK_ID_REALTIME_COARSE = 2,
    CLOCK_ID_MONOTONIC = 3,
    CLOCK_ID_MONOTONIC_COARSE = 4,
    CLOCK_ID_MONOTONIC_RAW = 5,
    CLOCK_ID_BOOTTIME = 6,
};

struct clock {
    uint32_t id;
    uint32_t sequence; /* for ids 64 to 127, which each packet sequence defines anew; else 0 */
};

struct clock_reading {
    struct clock clock;
    int64_t value;
    int64_t unit_ns;  /* 0 means 1 */
    bool incremental; /* each later reading is the distance from the one before */
};

void clock_add_snapshot(struct machine *machine, const struct clock_reading *readings,
                        size_t count);

/* Chooses the clock that trace time is. It has no effect once a reading has been converted. */
void clock_set_trace_clock(struct machine *machine, uint32_t id);

/* False, and counted, if no snapshots lead from that clock to trace time. */
MUST_CHECK bool clock_to_trace_time(struct machine *machine, struct clock clock, int64_t value,
                                    int64_t *ts);

#endif
