/* What spe.c keeps about the Arm SPE data of a recording. */
#ifndef PARSERS_PERF_SPE_STATE_H
#define PARSERS_PERF_SPE_STATE_H

#include "base/map.h"
#include "parsers/load/sorter.h"

/* From ticks of the system's counter to perf's time. `multiplier` is 0 until it is known. */
struct spe_clock {
    uint64_t shift, multiplier, zero;
    uint64_t base, mask; /* for a counter that wraps */
};

struct spe {
    bool is_present;
    bool has_own_sources; /* the core's maker is not Arm, so its codes for them differ */
    sorter_sink sink;
    struct spe_clock clock;
    struct map ends, last_ticks; /* by ring: where its latest buffer ended, and when */
    struct map threads;          /* by CPU: the tid that runs, above its pid */
    row_id unmapped;             /* the mapping of user code whose process is unknown */
};

struct spe_buffer {
    uint64_t size, offset; /* in all that its ring has held */
    uint32_t ring;
    int32_t tid, cpu; /* -1 for any */
};

#endif
