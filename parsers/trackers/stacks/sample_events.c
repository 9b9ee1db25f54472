#include "parsers/trackers/stacks/sample_events.h"

#include "base/units.h"

DEFINE_STAT(perf_cpu_lost_records, STAT_DATA_LOSS,
            "Samples that the kernel dropped, because the profiler's buffer was full.",
            .indexed = true, .from_trace = true,
            .advice = "Lower the sampling frequency, or enlarge the buffer: ring_buffer_pages for "
                      "traced_perf, -m for perf and simpleperf.");
DEFINE_STAT(profile_malformed_entry, STAT_ERROR,
            "Lines, records, stacks and samples of a CPU profile that could not be read.",
            .advice = "Samples may be missing. Check that the file is as the profiler wrote it.");

/* By the number that Perfetto gives each. */
static const char *const counter_names[] = {"unknown",
                                            "cpu-clock",
                                            "page-faults",
                                            "task-clock",
                                            "context-switches",
                                            "cpu-migrations",
                                            "minor-faults",
                                            "major-faults",
                                            "alignment-faults",
                                            "emulation-faults",
                                            "cpu-cycles",
                                            "instructions",
                                            "cache-references",
                                            "cache-misses",
                                            "branch-instructions",
                                            "branch-misses",
                                            "bus-cycles",
                                            "stalled-cycles-frontend",
                                            "stalled-cycles-backend",
                                            "ref-cycles",
                                            "dummy"};

static const struct {
    const char *name, *unit;
} units[] = {
    {"cpu-clock", PERF_UNIT_TIME}, {"task-clock", PERF_UNIT_TIME}, {"cpu-cycles", "cycles"},
    {"bus-cycles", "cycles"},      {"ref-cycles", "cycles"},       {"instructions", "instructions"},
    {"cycles", "cycles"},
};

struct bytes perf_counter_name(uint64_t number) {
    return bytes_of(counter_names[number < ARRAY_COUNT(counter_names) ? number : 0]);
}

struct bytes perf_generic_name(uint32_t type, uint64_t config) {
    static const uint8_t hardware[] = {10, 11, 12, 13, 14, 15, 16, 17, 18, 19};
    static const uint8_t software[] = {1, 3, 2, 4, 5, 6, 7, 8, 9, 20};
    uint32_t event = (uint32_t)config; /* the high half picks a kind of core */
    if (type == PERF_HARDWARE_EVENT && event < sizeof hardware)
        return perf_counter_name(hardware[event]);
    if (type == PERF_SOFTWARE_EVENT && event < sizeof software)
        return perf_counter_name(software[event]);
    return perf_counter_name(0);
}

struct bytes perf_event_unit(struct bytes name) {
    name = bytes_after(name, bytes_find_char(name, '/') + 1); /* as in cpu_core/cycles/ */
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
