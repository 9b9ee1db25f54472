/* Clocks, temperatures, wakelocks, suspend, and the power states of devices. */
#include "parsers/load/stats.h"
#include "parsers/trackers/ftrace/rules/rule.h"
#include "parsers/trackers/system_tracks.h"

DEFINE_STAT(ftrace_thermal_exynos_acpm_unknown_tz_id, STAT_ERROR,
            "Readings of an Exynos thermal zone that is not known.");

static const struct track_kind zone_heat = {"acpm_thermal_temperature",
                                            TRACK_OF_COUNTERS,
                                            {{"thermal_zone", true}},
                                            "{thermal_zone} Temperature"};
static const struct track_kind zone_cooling = {"acpm_cooling_device_counter",
                                               TRACK_OF_COUNTERS,
                                               {{"thermal_zone", true}},
                                               "Tj-{thermal_zone} Cooling Device"};
static const struct track_kind suspended = {"suspend_resume_minimal",
                                            .name = "Suspend/Resume Minimal"};
static const struct track_kind suspend_steps = {"suspend_resume", .name = "Suspend/Resume Latency"};
static const struct track_kind wakelock = {
    "wakesource_wakelock", .dimensions = {{"wakelock_event", true}}, "Wakelock({wakelock_event})"};
static const struct track_kind interconnect = {"interconnect_events",
                                               .name = "Interconnect Events"};
static const struct track_kind firmware_work = {"pixel_fwtp_slices"};

DEFINE_NAMES(exynos_zone, NULL, "BIG", "MID", "LITTLE", "GPU", "ISP", "TPU", "AUR");

DEFINE_CONVERSION(checked_exynos_zone) {
    struct datum zone = convert_exynos_zone(event, field);
    if (zone.type == ARG_NULL)
        stats_count(event->machine, &stat_ftrace_thermal_exynos_acpm_unknown_tz_id);
    return zone;
}

/* A suspended device has no slice. */
DEFINE_CONVERSION(runtime_state) {
    enum {
        SUSPENDED = 2
    };
    static const char *const names[] = {"Active", "Resuming", NULL, "Suspending"};
    return field.value == SUSPENDED
               ? NO_DATUM
               : datum_text(event, NAME_OR(names, field.value, "Invalid State"));
}

/* "17000010.devfreq_mif" is devfreq_mif, and "gpu" is devfreq_gpu. */
DEFINE_CONVERSION(devfreq_name) {
    struct bytes device = wire_text(field);
    size_t at = bytes_find(device, "devfreq_");
    return datum_string(
        at == NOT_FOUND ? trace_intern_printf(event->trace, "devfreq_%.*s", BYTES_FORMAT(device))
                        : trace_intern(event->trace, bytes_after(device, at)));
}

DEFINE_CONVERSION(or_0_if_unthrottled) {
    return datum_int(ftrace_int(event, "throttle") ? wire_int64(field) : 0);
}
DEFINE_CONVERSION(throttle_source) {
    return datum_int(ftrace_int(event, "throttle") ? wire_int64(field) : -1);
}
DEFINE_CONVERSION(after_sample) {
    return datum_int(saturating_sub(wire_int64(field), ftrace_int(event, "current_timestamp")));
}

/* Such as "suspend:noirq": the transition, and the pass over the devices that the callback is in.
 */
DEFINE_CONVERSION(callback_phase) {
    enum {
        SUSPEND = 2,
        RESUME = 16
    };
    static const char *const transitions[] = {
        [1] = "freeze",      [SUSPEND] = "suspend", [4] = "hibernate", [8] = "quiesce",
        [RESUME] = "resume", [32] = "thaw",         [64] = "restore",  [128] = "recover"};
    static const char *const passes[] = {"early", "late", "noirq"};
    struct bytes operations = ftrace_text(event, "pm_ops");
    const char *pass = NULL;
    if (!operations.size && (field.value == SUSPEND || field.value == RESUME))
        pass = field.value == SUSPEND ? "prepare" : "complete";
    for (size_t i = 0; i < ARRAY_COUNT(passes); i++)
        if (bytes_starts_with(operations, passes[i]))
            pass = passes[i];
    const char *transition = NAME_OR(transitions, field.value, "(unknown PM event)");
    return pass ? datum_string(trace_intern_printf(event->trace, "%s:%s", transition, pass))
                : datum_text(event, transition);
}

/* clang-format off */
static const struct ftrace_rule rules[] = {
    {"clock_set_rate", RULE_COUNTER, &clock_frequency_kind, {"{name}"}, .value = "{state}"},
    {"clock_enable clock_disable", RULE_COUNTER,
     COUNTER_TRACK("clock_state", {{"linux_device", true}}, "{linux_device} State"), {"{name}"},
     .value = "{state}"},
    {"devfreq_frequency", RULE_COUNTER,
     COUNTER_TRACK("linux_device_frequency", {{"linux_device", true}}), {"{dev_name}"},
     .track_name = "{dev_name:devfreq_name}", .value = "{freq}"},
    {"google_icc_event", RULE_INSTANT, &interconnect, .category = "google_icc_event",
     .name = "{event}"},
    {"google_irm_event", RULE_INSTANT, &interconnect, .category = "google_irm_event",
     .name = "{event}"},

    {"thermal_temperature", RULE_COUNTER,
     COUNTER_TRACK("thermal_temperature", {{"thermal_zone", true}}, "{thermal_zone} Temperature"),
     {"{thermal_zone}"}, .value = "{temp}"},
    {"cdev_update", RULE_COUNTER,
     COUNTER_TRACK("cooling_device_counter", {{"linux_device", true}},
                   "{linux_device} Cooling Device"),
     {"{type}"}, .value = "{target}"},
    {"thermal_exynos_acpm_high_overhead", RULE_COUNTER, &zone_heat, {"{tz_id:checked_exynos_zone}"},
     .value = "{current_temp}", .args = "thermal_zone_id={tz_id}"},
    {"thermal_exynos_acpm_high_overhead", RULE_COUNTER, &zone_cooling, {"{tz_id:exynos_zone}"},
     .value = "{cdev_state}", .args = "thermal_zone_id={tz_id}"},

    {"bcl_irq_trigger", RULE_COUNTERS, COUNTER_TRACK("bcl_irq", {{"bcl_key", true}}, "{bcl_key}"),
     .args = "bcl_irq_id={id:throttle_source}, bcl_irq_throttle={throttle},"
             "bcl_irq_cpu0={cpu0_limit:or_0_if_unthrottled},"
             "bcl_irq_cpu1={cpu1_limit:or_0_if_unthrottled},"
             "bcl_irq_cpu2={cpu2_limit:or_0_if_unthrottled},"
             "bcl_irq_tpu={tpu_limit:or_0_if_unthrottled},"
             "bcl_irq_gpu={gpu_limit:or_0_if_unthrottled},"
             "bcl_irq_voltage={voltage}, bcl_irq_capacity={capacity}"},
    {"cros_ec_sensorhub_data", RULE_COUNTER,
     COUNTER_TRACK("cros_ec_sensorhub_data", {{"ec_sensor_num"}},
                   "cros_ec.cros_ec_sensorhub_data.{ec_sensor_num}"),
     {"{ec_sensor_num}"}, .value = "{current_time:after_sample}",
     .args = "ec_num={ec_sensor_num:int}, ec_delta={fifo_timestamp:after_sample},"
             "sample_ts={current_timestamp}"},

    {"suspend_resume_minimal", RULE_BEGIN, &suspended, .name = "Suspended", .when = "{start} != 0"},
    {"suspend_resume_minimal", RULE_END, &suspended, .when = "{start} == 0"},
    {"device_pm_callback_start", RULE_BEGIN, &suspend_steps, .cookie = "{device} {driver}",
     .name = "{device} {driver}",
     .args = "utid={:utid}, event_type=Device PM Suspend Event, cpu={:cpu}, device_name={device},"
             "driver_name={driver}, callback_phase={event:callback_phase}"},
    {"device_pm_callback_end", RULE_END, &suspend_steps, .cookie = "{device} {driver}"},
    {"rpm_status", RULE_REPLACE, SLICE_TRACK("linux_rpm", {{"linux_device", true}}), {"{name}"},
     .name = "{status:runtime_state}"},
};

static const struct ftrace_rule late_rules[] = {
    {"thermal_exynos_acpm_bulk", RULE_COUNTER, &zone_heat, {"{tz_id:checked_exynos_zone}"},
     .value = "{current_temp}", .args = "thermal_zone_id={tz_id:int}"},
    {"thermal_exynos_acpm_bulk", RULE_COUNTER, &zone_cooling, {"{tz_id:exynos_zone}"},
     .value = "{cdev_state}", .args = "thermal_zone_id={tz_id:int}"},
    {"param_set_value_cpm", RULE_COUNTER,
     COUNTER_TRACK("pixel_cpm_counters", {{"name", true}}, "{name}"), {"{body}"},
     .value = "{value}"},
    {"fwtp_perfetto_counter", RULE_COUNTER,
     COUNTER_TRACK("pixel_fwtp_counters", {{"name", true}}, "{name}"), {"{name}"},
     .value = "{value}"},
    {"fwtp_perfetto_slice", RULE_REPLACE, &firmware_work, .track_name = "{name}",
     .category = "{category}", .name = "{name}", .when = "{begin} != 0"},
    {"fwtp_perfetto_slice", RULE_END, &firmware_work, .track_name = "{name}",
     .when = "{begin} == 0"},
};
/* clang-format on */

DEFINE_FTRACE_RULES(power, rules);
DEFINE_LATE_FTRACE_RULES(firmware, late_rules);

/* Several holders may have one wakelock. Its slice lasts while any does. */
static void parse_wakelock(const struct ftrace_event *event) {
    static const struct ftrace_rule taken = {
        .action = RULE_BEGIN, &wakelock, {"{name}"}, .name = "Wakelock({name})"};
    static const struct ftrace_rule released = {.action = RULE_END, &wakelock, {"{name}"}};
    int64_t *holders = FTRACE_REMEMBERED(event, &wakelock, ftrace_string(event, "name"));
    if (!holders)
        return;
    bool takes = bytes_is(event->kind->name, "wakeup_source_activate");
    if (takes && ++*holders == 1)
        ftrace_apply_rule(event, &taken);
    else if (!takes && *holders && --*holders == 0)
        ftrace_apply_rule(event, &released);
}

DEFINE_FTRACE_HANDLER(wakelock, .events = "wakeup_source_activate wakeup_source_deactivate",
                      .parse = parse_wakelock);

/* How far the system has got into a suspend. */
struct suspend {
    enum {
        AWAKE,
        ENTERING,
        FREEZING
    } stage;
    struct datum entry; /* the name of the step that began it */
};

static const struct component suspend_component = {sizeof(struct suspend)};

/* A step's number tells it from others of its name. That of timekeeping_freeze is a CPU, which may
 * differ between the step's two events. */
DEFINE_CONVERSION(suspend_step) {
    struct bytes action = ftrace_text(event, "action");
    int32_t number = bytes_is(action, "timekeeping_freeze") ? 0 : (int32_t)ftrace_int(event, "val");
    return datum_string(
        trace_intern_printf(event->trace, "%.*s(%d)", BYTES_FORMAT(action), number));
}

DEFINE_CONVERSION(suspend_entry) {
    const struct suspend *suspend = machine_component(event->machine, &suspend_component);
    return suspend ? suspend->entry : NO_DATUM;
}

static void parse_suspend_step(const struct ftrace_event *event) {
    static const struct ftrace_rule begun = {
        .action = RULE_BEGIN,
        &suspend_steps,
        .cookie = "{:suspend_step}",
        .name = "{:suspend_step}",
        .args = "utid={:utid}, event_type=Main Kernel Suspend Event, cpu={:cpu},"
                "device_name={:null_text}, driver_name={:null_text}, callback_phase={:null_text}"};
    static const struct ftrace_rule ended = {
        .action = RULE_END, &suspend_steps, .cookie = "{:suspend_step}"};
    static const struct ftrace_rule abandoned = {
        .action = RULE_END, &suspend_steps, .cookie = "{:suspend_entry}"};
    struct suspend *suspend = machine_component(event->machine, &suspend_component);
    struct bytes action = ftrace_text(event, "action");
    bool begins = ftrace_int(event, "start");
    ftrace_apply_rule(event, begins ? &begun : &ended);
    if (!suspend)
        return;
    if (bytes_is(action, "suspend_enter")) {
        *suspend = (struct suspend){begins ? ENTERING : AWAKE,
                                    convert_suspend_step(event, (struct wire_field){0})};
    } else if (begins && suspend->stage == ENTERING && bytes_is(action, "freeze_processes")) {
        suspend->stage = FREEZING;
    } else if (!begins && suspend->stage == FREEZING && bytes_is(action, "thaw_processes")) {
        /* When freezing fails, the kernel never reports the end of suspend_enter. */
        ftrace_apply_rule(event, &abandoned);
        suspend->stage = AWAKE;
    }
}

DEFINE_FTRACE_HANDLER(suspend_step, .events = "suspend_resume", .parse = parse_suspend_step);
