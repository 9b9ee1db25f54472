/* Writes the tables of CPU samples. Samples with a time come in time order. */
#ifndef PARSERS_TRACKERS_STACKS_SAMPLE_TRACKER_H
#define PARSERS_TRACKERS_STACKS_SAMPLE_TRACKER_H

#include <math.h>

#include "parsers/load/importer.h"
#include "parsers/trackers/stacks/sample_events.h"
#include "store/schema/samples.h"

/* It decides which views a sample is in. */
enum sample_source {
    SAMPLE_FROM_PERF,
    SAMPLE_FROM_CHROME,
    SAMPLE_FROM_V8,
    SAMPLE_FROM_FIREFOX,
    SAMPLE_FROM_SIMPLEPERF,
    SAMPLE_FROM_PERF_SCRIPT,
    SAMPLE_FROM_JSON,  /* the top-level `samples` of trace-event JSON */
    SAMPLE_FROM_OTHER, /* its session names it */
};

/* Numbered as in perf.data and in PerfSample. */
enum cpu_mode {
    CPU_MODE_UNKNOWN,
    CPU_MODE_KERNEL,
    CPU_MODE_USER,
    CPU_MODE_HYPERVISOR,
    CPU_MODE_GUEST_KERNEL,
    CPU_MODE_GUEST_USER,
    CPU_MODE_COUNT
};

static inline bool cpu_mode_is_kernel(enum cpu_mode mode) {
    return mode == CPU_MODE_KERNEL || mode == CPU_MODE_GUEST_KERNEL;
}

/* The timebase of profilers that sample on a timer, whether or not the thread is running. */
#define TIMEBASE_WALL_CLOCK "wall-clock"

struct sample {
    int64_t ts;
    enum sample_source source;
    row_id session;
    row_id upid, utid, async_context;
    int64_t cpu;
    enum cpu_mode mode;
    row_id callsite;
    string_id unwind_error;
    int32_t process_priority;
    string_id timebase; /* the event. Samples of different events are never added up. */
    /* How much of the event it stands for: perf's period, say. It may be 0 or negative. NaN if the
     * profile does not say, and then it counts as one sample. */
    double weight;
    string_id weight_unit; /* if NULL_STRING, what perf_event_unit says of the timebase */
    /* The time that it stands for. NULL_INT unless sampling is by time and `ts` was recorded. */
    int64_t cpu_dur;
};

/* A sample of which nothing else is known yet. */
static inline struct sample sample_at(int64_t ts, enum sample_source source) {
    return (struct sample){.ts = ts,
                           .source = source,
                           .session = NO_ROW,
                           .upid = NO_ROW,
                           .utid = NO_ROW,
                           .async_context = NO_ROW,
                           .cpu = NULL_INT,
                           .callsite = NO_ROW,
                           .weight = NAN,
                           .cpu_dur = NULL_INT};
}

/* Sets the thread and its process, which are added if need be. `pid` may be NULL_INT. */
void sample_set_thread(struct machine *machine, struct sample *sample, int64_t tid, int64_t pid);

/* Adds a counter value that was read with the sample, which must be the next to be added. */
void sample_add_counter(struct importer *importer, const struct sample *sample, row_id track,
                        double value);

row_id sample_add(struct machine *machine, const struct sample *sample);

/* For a sample that was added as `row` without a callsite, and turns out to have a stack. It sets
 * all that follows from that; the caller sets callsite_id before components finish. */
void sample_expect_callsite(struct machine *machine, row_id row, const struct sample *sample);

/* A new session. `source` may be absent. */
row_id sample_add_session(struct importer *importer, struct bytes source);
row_id sample_add_perf_session(struct importer *importer);
/* The first unit given stands. */
void sample_set_unit(struct importer *importer, row_id session, struct bytes unit);

/* The track of a perf event's values. `cpu` is NULL_INT if it counts across CPUs. */
row_id sample_perf_track(struct machine *machine, row_id session, int64_t cpu, string_id name,
                         bool is_timebase);

/* For profiles without times. The profile is named "<prefix> <type>". */
row_id aggregate_add_profile(struct trace *trace, const char *scope, const char *prefix,
                             struct bytes type, struct bytes unit);
/* `callsite` may be NO_ROW. */
row_id aggregate_add_sample(struct trace *trace, row_id profile, row_id callsite, double value);

#endif
