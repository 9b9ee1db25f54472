#include "parsers/perf/events.h"

#include "parsers/common/sample_tracker.h"

enum {
    NS_PER_SECOND = 1000000000
};

DEFINE_STAT(perf_cpu_lost_records, STAT_DATA_LOSS,
            "Samples that the kernel dropped, because the profiler's buffer was full.",
            .indexed = true, .from_trace = true,
            .advice = "Lower the sampling frequency, or enlarge the buffer: ring_buffer_pages for "
                      "traced_perf, -m for perf and simpleperf.");
DEFINE_STAT(profile_malformed_entry, STAT_ERROR,
            "Lines, records, stacks and samples of a CPU profile that could not be read.",
            .advice = "Samples may be missing. Check that the file is as the profiler wrote it.");

static const struct {
    const char *name, *unit;
} units[] = {
    {"cpu-clock", PERF_UNIT_TIME}, {"task-clock", PERF_UNIT_TIME}, {"cpu-cycles", "cycles"},
    {"bus-cycles", "cycles"},      {"ref-cycles", "cycles"},       {"instructions", "instructions"},
};

struct bytes perf_event_unit(struct bytes name) {
    for (size_t i = 0; i < ARRAY_COUNT(units); i++)
        if (bytes_starts_with(name, units[i].name))
            return bytes_of(units[i].unit);
    return BYTES("count");
}

int64_t perf_sample_dur(uint64_t period_ns, uint64_t frequency_hz) {
    if (period_ns && period_ns <= INT64_MAX)
        return (int64_t)period_ns;
    return frequency_hz ? (int64_t)(NS_PER_SECOND / frequency_hz) : SAMPLE_USUAL_GAP;
}
