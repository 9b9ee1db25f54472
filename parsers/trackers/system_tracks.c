/* The kinds of track that several sources feed. */
#include "parsers/trackers/system_tracks.h"

const struct track_kind clock_frequency_kind = {
    "clock_frequency", TRACK_OF_COUNTERS, {{"linux_device", true}}, "{linux_device} Frequency"};
const struct track_kind process_memory_kind = {
    "process_memory",
    TRACK_OF_COUNTERS,
    {{"upid"}, {"process_memory_key", true}},
    "mem.{process_memory_key}",
    .description = "The process's {process_memory_key} memory, in bytes."};
const struct track_kind thread_memory_kind = {"process_memory_thread_fallback",
                                              TRACK_OF_COUNTERS,
                                              {{"utid"}, {"process_memory_key", true}},
                                              "mem.{process_memory_key}"};
const struct track_kind oom_score_kind = {
    "oom_score_adj", TRACK_OF_COUNTERS, {{"upid"}}, "oom_score_adj"};
const struct track_kind thread_oom_score_kind = {
    "oom_score_adj_thread_fallback", TRACK_OF_COUNTERS, {{"utid"}}, "oom_score_adj"};
const struct track_kind screen_state_kind = {"screen_state", TRACK_OF_COUNTERS,
                                             .name = "ScreenState"};
const struct track_kind device_state_kind = {"android_device_state", .name = "DeviceStateChanged"};
const struct track_kind battery_stats_kind = {
    "battery_stats", TRACK_OF_COUNTERS, {{"counter_key", true}}, "{counter_key}"};

static const struct track_kind battery_kind = {"battery_counter",
                                               TRACK_OF_COUNTERS,
                                               {{"battery_name", true}, {"counter_name", true}},
                                               "batt.{counter_name}"};

row_id track_of_battery(struct machine *machine, struct bytes battery, struct bytes counter) {
    struct trace *trace = machine->trace;
    struct track_spec spec = {&battery_kind, {NULL_STRING, trace_intern(trace, counter)}};
    if (battery.size) {
        spec.dimensions[0] = trace_intern(trace, battery);
        spec.name = trace_intern_printf(trace, "batt.%.*s.%.*s", BYTES_FORMAT(battery),
                                        BYTES_FORMAT(counter));
    }
    return track_get(machine, &spec);
}
