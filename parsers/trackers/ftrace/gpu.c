/* Kernel events about a GPU's frequency, memory, power state and use, and Mali's interrupts. */
#include "parsers/load/clock_tracker.h"
#include "parsers/load/stats.h"
#include "parsers/trackers/ftrace/event.h"
#include "parsers/trackers/gpu_tracker.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/system_tracks.h"

DEFINE_STAT(gpu_work_period_negative_duration, STAT_ERROR,
            "Periods of GPU work skipped for ending before they start.");

enum {
    KHZ_PER_MHZ = 1000
};

static uint32_t gpu_of(const struct ftrace_event *event) {
    return (uint32_t)ftrace_uint(event, "gpu_id");
}

static void parse_frequency(const struct ftrace_event *event) {
    double khz = ftrace_has(event, "gpu_freq")
                     ? (double)ftrace_uint(event, "gpu_freq") * KHZ_PER_MHZ
                     : (double)ftrace_uint(event, "state");
    counter_push(event->importer, event->ts, track_of_gpu_frequency(event->machine, gpu_of(event)),
                 khz);
}

static void parse_memory(const struct ftrace_event *event) {
    uint32_t pid = (uint32_t)ftrace_uint(event, "pid");
    gpu_get(event->machine, gpu_of(event));
    /* A process's memory is often freed after it has ended, which must not bring it back. */
    if (!pid || thread_find(event->machine, pid) != NO_ROW)
        gpu_record_memory(event->machine, event->ts, gpu_of(event), pid,
                          ftrace_uint(event, "size"));
}

/* Android's accounts of how much each app used the GPU. */

static int64_t start_of_work_period(const struct ftrace_event *event) {
    int64_t ts;
    return ftrace_has(event, "start_time_ns") &&
                   clock_to_trace_time(event->machine, (struct clock){CLOCK_ID_MONOTONIC_RAW},
                                       ftrace_int(event, "start_time_ns"), &ts)
               ? ts
               : NULL_INT;
}

static void log_backward_period(const struct ftrace_event *event) {
    static const char *const names[] = {"start_time_ns", "end_time_ns", "gpu_id"};
    struct args args = {0};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        args_add_int(&args, trace_intern_text(event->trace, names[i]), ftrace_int(event, names[i]));
    stats_log(event->machine, &stat_gpu_work_period_negative_duration, event->ts, &args);
    args_free(&args);
}

/* The slice is named after the share of the period in which the GPU was active. */
static void parse_work_period(const struct ftrace_event *event) {
    static const struct track_kind kind = {.type = "android_gpu_work_period",
                                           .dimensions = {{"ugpu"}, {"gpu"}, {"uid"}}};
    struct track_spec spec = {
        &kind, {gpu_get(event->machine, gpu_of(event)), gpu_of(event), ftrace_int(event, "uid")}};
    struct slice_event slice = {.ts = event->ts, .track = track_get(event->machine, &spec)};
    int64_t dur =
        saturating_sub(ftrace_int(event, "end_time_ns"), ftrace_int(event, "start_time_ns"));
    if (dur < 0) {
        log_backward_period(event);
        return;
    }
    int64_t active = ftrace_int(event, "total_active_duration_ns");
    /* In integers, because the host's locale may have a decimal comma. */
    long long hundredths =
        dur ? saturating_from_real(1e4 * (double)max_int(active, 0) / (double)dur + 0.5) : 0;
    slice.name =
        trace_intern_printf(event->trace, "%%%lld.%02lld", hundredths / 100, hundredths % 100);
    row_id row = slice_complete(event->importer, &slice, dur);
    column_set_int(&slice_table(event->trace)->thread_ts, row, event->ts);
    column_set_int(&slice_table(event->trace)->thread_dur, row, active);
}

/* States. */

static void change_state(const struct ftrace_event *event, const struct track_kind *kind,
                         struct bytes state) {
    struct slice_event slice = {.ts = event->ts,
                                .track = track_get(event->machine, &(struct track_spec){kind})};
    slice_end(event->importer, &slice);
    slice.name = trace_intern(event->trace, state);
    slice_begin(event->importer, &slice);
}

static void parse_powervr_state(const struct ftrace_event *event) {
    static const struct track_kind kind = {.type = "powervr_gpu_power_state",
                                           .name = "powervr_gpu_power_state"};
    static const char *const states[] = {"OFF", "PG", "ON", "Unknown"};
    size_t state = min_size(ftrace_uint(event, "new_state"), ARRAY_COUNT(states) - 1);
    change_state(event, &kind, bytes_of(states[state]));
}

#define MALI_MCU_PREFIX "mali_mali_PM_MCU_"

/* Each state of the GPU's microcontroller has an event of its own. */
static void parse_mali_mcu_state(const struct ftrace_event *event) {
    static const struct track_kind kind = {.type = "mali_mcu_state"};
    change_state(event, &kind, bytes_after(event->kind->name, strlen(MALI_MCU_PREFIX)));
}

static void parse_mali_power_state(const struct ftrace_event *event) {
    static const struct track_kind kind = {.type = "mali_gpu_power_state",
                                           .events = TRACK_OF_COUNTERS,
                                           .name = "mali_gpu_power_state"};
    counter_record(event->machine, event->ts, &(struct track_spec){&kind},
                   (double)ftrace_int(event, "to_state"));
}

static void parse_mali_interrupt(const struct ftrace_event *event) {
    static const struct track_kind kind = {
        .type = "cpu_mali_irq", .dimensions = {{"cpu"}}, .name = "Mali Irq Cpu {cpu}"};
    struct args args = {0};
    args_add_uint(&args, trace_intern_text(event->trace, "info_val"),
                  ftrace_uint(event, "info_val"));
    struct slice_event slice = {
        .ts = event->ts,
        .track = track_get(event->machine, &(struct track_spec){&kind, {event->cpu}}),
        .name = trace_intern_text(event->trace, "mali_CSF_INTERRUPT"),
        .args = &args};
    if (bytes_ends_with(event->kind->name, "_START"))
        slice_begin(event->importer, &slice);
    else
        slice_end(event->importer, &slice);
    args_free(&args);
}

DEFINE_FTRACE_HANDLER(gpu_frequency, .events = "gpu_frequency kgsl_gpu_frequency",
                      .parse = parse_frequency);
DEFINE_FTRACE_HANDLER(gpu_memory, .events = "gpu_mem_total", .parse = parse_memory);
DEFINE_FTRACE_HANDLER(gpu_work_period, .events = "gpu_work_period", .retime = start_of_work_period,
                      .parse = parse_work_period);
DEFINE_FTRACE_HANDLER(powervr_state, .events = "gpu_power_state", .parse = parse_powervr_state);
DEFINE_FTRACE_HANDLER(mali_mcu_state, .events = MALI_MCU_PREFIX "*", .parse = parse_mali_mcu_state);
DEFINE_FTRACE_HANDLER(mali_power_state, .events = "mali_gpu_power_state",
                      .parse = parse_mali_power_state);
DEFINE_FTRACE_HANDLER(mali_interrupt, .events = "mali_mali_CSF_INTERRUPT_*",
                      .parse = parse_mali_interrupt);
