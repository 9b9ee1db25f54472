/* Turns atrace marks into slices and counters: those that processes write, and those that kernel
 * drivers emit through tracepoints of their own. */
#include "parsers/common/process_tracker.h"
#include "parsers/common/slice_tracker.h"
#include "parsers/common/system_tracks.h"
#include "parsers/common/track_lanes.h"
#include "parsers/ftrace/atrace_mark.h"
#include "parsers/ftrace/dispatch.h"
#include "parsers/ftrace/syscalls.h"

#define NAMED_IN_PROCESS .dimensions = {{"upid"}, {"name", true}}, .name = "{name}"

static const struct track_kind async_kind = {.type = "atrace_async_slice", NAMED_IN_PROCESS};
static const struct track_kind named_track_kind = {.type = "atrace_async_slice_for_track",
                                                   NAMED_IN_PROCESS};
static const struct track_kind counter_kind = {
    .type = "atrace_counter", .events = TRACK_OF_COUNTERS, NAMED_IN_PROCESS};
static const struct track_kind kill_kind = {
    .type = "android_lmk", .dimensions = {{"upid"}}, .name = "LMK"};

/* The `flag` of the event named "zero". */
enum {
    ZERO_BEGIN = 1,
    ZERO_END = 2,
    ZERO_COUNTER = 4
};

struct atrace {
    struct syscall_tracker *syscalls;
    string_id cookie_key, utid_key, end_utid_key;
    struct args args;
    struct buffer scratch;
};

static void init(void *state, struct machine *machine) {
    struct atrace *atrace = state;
    atrace->syscalls = syscall_tracker_of(machine);
    atrace->cookie_key = trace_intern_text(machine->trace, "cookie");
    atrace->utid_key = trace_intern_text(machine->trace, "utid");
    atrace->end_utid_key = trace_intern_text(machine->trace, "end_utid");
}

static void destroy(void *state) {
    struct atrace *atrace = state;
    args_free(&atrace->args);
    buffer_free(&atrace->scratch);
}

static const struct component atrace_component = {
    .size = sizeof(struct atrace), .init = init, .destroy = destroy};

static void record_kill(const struct ftrace_event *event, row_id upid) {
    row_id track = track_get(event->machine, &(struct track_spec){&kill_kind, {upid}});
    struct slice_event slice = {
        .ts = event->ts, .track = track, .name = trace_intern_text(event->trace, "mem.lmk")};
    slice_complete(event->importer, &slice, 0);
}

/* The low-memory killer names a slice "lmk,pid,reason,oom_score_adj,...". */
static void read_kill(const struct ftrace_event *event, struct bytes details) {
    int64_t pid;
    int64_t score;
    if (!bytes_to_int(bytes_take_until(&details, ','), &pid))
        return;
    bytes_take_until(&details, ',');
    if (!bytes_to_int(bytes_take_until(&details, ','), &score))
        return;
    row_id upid = process_get(event->machine, pid);
    counter_record(event->machine, event->ts, &(struct track_spec){&oom_score_kind, {upid}},
                   (double)score);
    record_kill(event, upid);
}

static void record_on_thread(const struct ftrace_event *event, const struct atrace_mark *mark) {
    struct machine *machine = event->machine;
    row_id utid = mark->pid ? thread_get_in_process(machine, event->tid, mark->pid) : event->utid;
    struct slice_event slice = {.ts = event->ts, .track = track_of_thread(machine, utid)};
    if (mark->phase == 'E') {
        slice_end(event->importer, &slice);
        return;
    }
    slice.name = trace_intern(event->trace, mark->name);
    if (mark->phase == 'I') {
        slice_complete(event->importer, &slice, 0);
        return;
    }
    slice_begin(event->importer, &slice);
    struct bytes details = mark->name;
    if (UNLIKELY(bytes_take_prefix(&details, "lmk,")))
        read_kill(event, details);
}

static void record_async(struct atrace *atrace, const struct ftrace_event *event,
                         const struct atrace_mark *mark) {
    struct machine *machine = event->machine;
    string_id name = trace_intern(event->trace, mark->name);
    struct track_spec spec = {&async_kind, {process_get(machine, mark->pid), name}};
    struct slice_event slice = {.ts = event->ts};
    if (mark->phase == 'F') {
        slice.track = lane_end(machine, &spec, mark->value);
        slice_end(event->importer, &slice);
        return;
    }
    /* Android begins some of these twice and ends them once. */
    slice.track = lane_begin(machine, &spec, mark->value, false);
    slice_forbid_nesting(event->importer, slice.track);
    slice.name = name;
    slice.args = &atrace->args;
    args_add_int(slice.args, atrace->cookie_key, mark->value);
    slice_begin(event->importer, &slice);
}

static void record_on_named_track(struct atrace *atrace, const struct ftrace_event *event,
                                  const struct atrace_mark *mark) {
    struct machine *machine = event->machine;
    struct slice_event slice = {.ts = event->ts, .name = trace_intern(event->trace, mark->name)};
    if (mark->phase == 'N' && bytes_is(mark->track, "DeviceStateChanged")) {
        slice.track = track_get(machine, &(struct track_spec){&device_state_kind});
        slice_complete(event->importer, &slice, 0);
        return;
    }
    struct track_spec spec = {
        &named_track_kind,
        {process_get(machine, mark->pid), trace_intern(event->trace, mark->track)}};
    slice.args = &atrace->args;
    args_add_uint(slice.args, mark->phase == 'H' ? atrace->end_utid_key : atrace->utid_key,
                  event->utid);
    if (mark->phase == 'N') {
        slice.track = lane_for_span(machine, &spec, event->ts, 0);
        slice_complete(event->importer, &slice, 0);
    } else if (mark->phase == 'G') {
        slice.track = lane_begin(machine, &spec, mark->value, true);
        slice_begin(event->importer, &slice);
    } else {
        slice.track = lane_end(machine, &spec, mark->value);
        slice_end(event->importer, &slice);
    }
}

/* A few counters are about the device, whichever process writes them. */
static void record_counter(struct atrace *atrace, const struct ftrace_event *event,
                           const struct atrace_mark *mark) {
    struct machine *machine = event->machine;
    string_id name = trace_intern(event->trace, mark->name);
    double value = (double)mark->value;
    if (bytes_is(mark->name, "ScreenState")) {
        counter_record(machine, event->ts, &(struct track_spec){&screen_state_kind}, value);
        return;
    }
    if (bytes_starts_with(mark->name, "battery_stats.")) {
        counter_record(machine, event->ts, &(struct track_spec){&battery_stats_kind, {name}},
                       value);
        return;
    }
    /* Older low-memory killers set this to their victim's pid, and then to 0. */
    if (bytes_is(mark->name, "kill_one_process") && (uint32_t)mark->value)
        record_kill(event, process_get(machine, (uint32_t)mark->value));
    struct track_spec spec = {&counter_kind, {process_get(machine, mark->pid), name}};
    row_id row = counter_record(machine, event->ts, &spec, value);
    args_add_uint(&atrace->args, atrace->utid_key, event->utid);
    counter_set_args(event->trace, row, &atrace->args);
}

static void record_mark(struct atrace *atrace, const struct ftrace_event *event,
                        const struct atrace_mark *mark) {
    switch (mark->phase) {
    case 'B':
    case 'E':
    case 'I':
        record_on_thread(event, mark);
        break;
    case 'S':
    case 'F':
        record_async(atrace, event, mark);
        break;
    case 'C':
        record_counter(atrace, event, mark);
        break;
    default:
        record_on_named_track(atrace, event, mark);
    }
}

static void parse_print(const struct ftrace_event *event) {
    struct atrace *atrace = machine_component(event->machine, &atrace_component);
    if (!atrace || !atrace->syscalls)
        return;
    syscall_end_write(atrace->syscalls, event);
    struct bytes text = ftrace_text(event, "buf");
    struct atrace_mark mark;
    if (atrace_parse_mark(text, &atrace->scratch, &mark))
        record_mark(atrace, event, &mark);
    else if (!bytes_starts_with(text, "trace_event_clock_sync:"))
        stats_count(event->machine, &stat_systrace_parse_failure);
}

DEFINE_FTRACE_HANDLER(print, .events = "print", .parse = parse_print);

/* Each vendor has a tracepoint of its own for marks from the kernel. */
struct driver_mark {
    const char *events;
    const char *name_field;
    const char *phase_field;
    bool has_begin_flag;      /* older versions have `trace_begin` in place of a phase */
    bool pid_only_in_counter; /* its slices carry a tid where the pid should be */
};

static const struct driver_mark driver_marks[] = {
    {"tracing_mark_write sde_tracing_mark_write", "trace_name", "trace_type", true},
    {"samsung_tracing_mark_write", "trace_name", "trace_type"},
    {"g2d_tracing_mark_write mali_tracing_mark_write panel_write_generic", "name", "type"},
    {"dpu_tracing_mark_write", "name", "type", .pid_only_in_counter = true},
    {"lwis_tracing_mark_write", "func_name", "type"},
    {"zero", "name"},
};

static char driver_phase(const struct ftrace_event *event, const struct driver_mark *driver) {
    if (!driver->phase_field) {
        uint64_t flag = ftrace_uint(event, "flag");
        if (flag & (ZERO_BEGIN | ZERO_END))
            return flag & ZERO_BEGIN ? 'B' : 'E';
        return flag & ZERO_COUNTER ? 'C' : '\0';
    }
    struct wire_field phase = ftrace_field(event, driver->phase_field);
    if (!phase.value && driver->has_begin_flag &&
        (phase.number || ftrace_has(event, "trace_begin")))
        return ftrace_uint(event, "trace_begin") ? 'B' : 'E';
    return (char)phase.value;
}

static void parse_driver_mark(const struct ftrace_event *event) {
    const struct driver_mark *driver = event->data;
    struct atrace *atrace = machine_component(event->machine, &atrace_component);
    struct atrace_mark mark = {.phase = driver_phase(event, driver),
                               .name = ftrace_text(event, driver->name_field),
                               .value = ftrace_int(event, "value")};
    if (!driver->pid_only_in_counter || mark.phase == 'C')
        mark.pid = wire_uint32(ftrace_field(event, "pid"));
    if (!mark.phase || !strchr("BEIC", mark.phase))
        stats_count(event->machine, &stat_systrace_parse_failure);
    else if (atrace)
        record_mark(atrace, event, &mark);
}

DEFINE_FTRACE_HANDLER(driver_marks, FTRACE_ROWS(driver_marks), .parse = parse_driver_mark);
