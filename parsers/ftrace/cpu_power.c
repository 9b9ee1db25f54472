/* CPU frequency, its limits and idle states, as counters. */
#include "parsers/ftrace/cpu_power.h"

#include "parsers/common/counter_tracker.h"
#include "parsers/ftrace/event.h"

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
    struct bytes cpu_field;
    struct bytes value_field;
};

#define FIELD(literal) \
    { literal, sizeof(literal) - 1 }

static const struct cpu_counter cpu_counters[] = {
    {"cpu_frequency", &cpu_frequency_kind, FIELD("cpu_id"), FIELD("state")},
    {"cpu_idle", &cpu_idle_kind, FIELD("cpu_id"), FIELD("state")},
    {"cpu_frequency_limits", &cpu_max_frequency_kind, FIELD("cpu_id"), FIELD("max_freq")},
    {"cpu_frequency_limits", &cpu_min_frequency_kind, FIELD("cpu_id"), FIELD("min_freq")},
    {"dcvsh_freq", &throttle_kind, FIELD("cpu"), FIELD("freq")},
};

static void parse_cpu_counter(const struct ftrace_event *event) {
    const struct cpu_counter *counter = event->data;
    uint32_t cpu = wire_uint32(event->fields[ftrace_kind_field(event->kind, counter->cpu_field)]);
    struct wire_field value = event->fields[ftrace_kind_field(event->kind, counter->value_field)];
    /* A writer of protobuf may leave out a 0, but a line of text says all that it means. */
    if (!value.number && !event->sequence)
        return;
    row_id track = track_get(event->machine, &(struct track_spec){counter->kind, {cpu}});
    counter_push(event->importer, event->ts, track, (double)value.value);
}

DEFINE_FTRACE_HANDLER(cpu_counters, FTRACE_ROWS(cpu_counters), .parse = parse_cpu_counter);
