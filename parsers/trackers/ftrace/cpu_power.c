/* CPU frequency, its limits and idle states, as counters. */
#include "parsers/trackers/ftrace/cpu_power.h"

#include "parsers/trackers/counter_tracker.h"
#include "parsers/trackers/ftrace/event.h"

#define CPU_COUNTER_KIND(track_type, track_name)                                    \
    {                                                                               \
        .type = (track_type), .events = TRACK_OF_COUNTERS, .dimensions = {{"cpu"}}, \
        .name = (track_name)                                                        \
    }

const struct track_kind cpu_frequency_kind = CPU_COUNTER_KIND("cpu_frequency", "cpufreq");
const struct track_kind cpu_idle_kind = CPU_COUNTER_KIND("cpu_idle", "cpuidle");
const struct track_kind cpu_max_frequency_kind =
    CPU_COUNTER_KIND("cpu_max_frequency_limit", "Cpu {cpu} Max Freq Limit");
const struct track_kind cpu_min_frequency_kind =
    CPU_COUNTER_KIND("cpu_min_frequency_limit", "Cpu {cpu} Min Freq Limit");
static const struct track_kind throttle_kind =
    CPU_COUNTER_KIND("cpu_frequency_throttle", "cpufreq_throttle");

struct cpu_counter {
    const char *events;
    const struct track_kind *kind;
    const char *cpu_field;
    const char *value_field;
};

static const struct cpu_counter cpu_counters[] = {
    {"cpu_frequency", &cpu_frequency_kind, "cpu_id", "state"},
    {"cpu_idle", &cpu_idle_kind, "cpu_id", "state"},
    {"cpu_frequency_limits", &cpu_max_frequency_kind, "cpu_id", "max_freq"},
    {"cpu_frequency_limits", &cpu_min_frequency_kind, "cpu_id", "min_freq"},
    {"dcvsh_freq", &throttle_kind, "cpu", "freq"},
};

static void parse_cpu_counter(const struct ftrace_event *event) {
    struct ftrace_memo *memo = event->memo;
    if (event->fields) {
        const struct cpu_counter *counter = event->data;
        struct wire_field value = ftrace_field(event, counter->value_field);
        struct track_spec spec = {counter->kind,
                                  {wire_uint32(ftrace_field(event, counter->cpu_field))}};
        /* A writer of protobuf may leave out a 0, but a line of text says all that it means. */
        memo->id = value.number || event->symbols ? track_get(event->machine, &spec) : NO_ROW;
        memo->value = wire_int64(value);
    }
    if (memo->id != NO_ROW)
        counter_push(event->importer, event->ts, memo->id, (double)(uint64_t)memo->value);
}

DEFINE_FTRACE_HANDLER(cpu_counters, FTRACE_ROWS(cpu_counters), .parse = parse_cpu_counter,
                      .keeps_memo = true);
