/* Turns atrace marks into slices and counters: those that processes write, and those that kernel
 * drivers emit through tracepoints of their own. */
#include "parsers/trackers/ftrace/atrace_mark.h"
#include "parsers/trackers/ftrace/dispatch.h"
#include "parsers/trackers/ftrace/syscalls.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/system_tracks.h"
#include "parsers/trackers/track_lanes.h"

DEFINE_STAT(trace_marker_free_text, STAT_INFO,
            "Text written to trace_marker that is no atrace mark. It is in ftrace_event.");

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

/* A mark is kept as a memo: its name and track in `texts`, its pid in `id`, and in `form` its
 * phase, or one of these for the marks that Android gives a further meaning. */
enum {
    FORM_UNREADABLE,
    FORM_FREE_TEXT,
    FORM_IGNORED,
    FORM_KILL_SLICE,
    FORM_KILL_COUNTER,
    FORM_SCREEN_STATE,
    FORM_BATTERY_STATS,
    FORM_DEVICE_STATE,
};

enum {
    MEMO_NAME,
    MEMO_TRACK
};

struct atrace {
    struct syscall_tracker *syscalls;
    string_id cookie_key, utid_key, end_utid_key;
    struct map writer_sets; /* from a utid to the arg set that holds only that */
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
    map_free(&atrace->writer_sets);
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
    bytes_take_until(&details, ',');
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

static ALWAYS_INLINE struct slice_event on_own_thread(const struct ftrace_event *event,
                                                      const struct ftrace_memo *mark) {
    struct machine *machine = event->machine;
    row_id utid = event->utid;
    if (mark->id && UNLIKELY(!thread_is_in_process(machine, utid, mark->id)))
        utid = thread_get_in_process(machine, event->tid, mark->id);
    return (struct slice_event){
        .ts = event->ts, .track = track_of_thread(machine, utid), .name = mark->texts[MEMO_NAME]};
}

static void record_async(struct atrace *atrace, const struct ftrace_event *event,
                         const struct ftrace_memo *mark) {
    struct machine *machine = event->machine;
    struct track_spec spec = {&async_kind,
                              {process_get(machine, mark->id), mark->texts[MEMO_NAME]}};
    struct slice_event slice = {.ts = event->ts};
    if (mark->form == 'F') {
        slice.track = lane_end(machine, &spec, mark->value);
        slice_end(event->importer, &slice);
        return;
    }
    /* Android begins some of these twice and ends them once. */
    slice.track = lane_begin(machine, &spec, mark->value, false);
    slice_forbid_nesting(event->importer, slice.track);
    slice.name = mark->texts[MEMO_NAME];
    slice.args = &atrace->args;
    args_add_int(slice.args, atrace->cookie_key, mark->value);
    slice_begin(event->importer, &slice);
}

static void record_on_named_track(struct atrace *atrace, const struct ftrace_event *event,
                                  const struct ftrace_memo *mark) {
    struct machine *machine = event->machine;
    struct slice_event slice = {
        .ts = event->ts, .name = mark->texts[MEMO_NAME], .args = &atrace->args};
    struct track_spec spec = {&named_track_kind,
                              {process_get(machine, mark->id), mark->texts[MEMO_TRACK]}};
    args_add_uint(slice.args, mark->form == 'H' ? atrace->end_utid_key : atrace->utid_key,
                  event->utid);
    if (mark->form == 'N') {
        slice.track = lane_for_span(machine, &spec, event->ts, 0);
        slice_complete(event->importer, &slice, 0);
    } else if (mark->form == 'G') {
        slice.track = lane_begin(machine, &spec, mark->value, true);
        slice_begin(event->importer, &slice);
    } else {
        slice.track = lane_end(machine, &spec, mark->value);
        slice_end(event->importer, &slice);
    }
}

static void record_counter(struct atrace *atrace, const struct ftrace_event *event,
                           const struct ftrace_memo *mark) {
    struct machine *machine = event->machine;
    struct track_spec spec = {&counter_kind,
                              {process_get(machine, mark->id), mark->texts[MEMO_NAME]}};
    row_id row = counter_record(machine, event->ts, &spec, (double)mark->value);
    row_id set = map_get_row(&atrace->writer_sets, event->utid);
    if (UNLIKELY(set == NO_ROW)) {
        args_add_uint(&atrace->args, atrace->utid_key, event->utid);
        set = arg_store_commit(&event->trace->args, &atrace->args);
        map_put(&atrace->writer_sets, event->utid, set);
    }
    column_set_row(&counter_table(event->trace)->arg_set_id, row, set);
}

/* A few marks are about the device, whichever process writes them. */
static void record_for_device(const struct ftrace_event *event, const struct ftrace_memo *mark) {
    struct machine *machine = event->machine;
    string_id name = mark->texts[MEMO_NAME];
    if (mark->form == FORM_DEVICE_STATE) {
        row_id track = track_get(machine, &(struct track_spec){&device_state_kind});
        slice_complete(event->importer, &(struct slice_event){event->ts, track, .name = name}, 0);
        return;
    }
    const struct track_kind *kind =
        mark->form == FORM_SCREEN_STATE ? &screen_state_kind : &battery_stats_kind;
    counter_record(machine, event->ts, &(struct track_spec){kind, {name}}, (double)mark->value);
}

static void record_rare_mark(struct atrace *atrace, const struct ftrace_event *event,
                             const struct ftrace_memo *mark) {
    struct slice_event slice;
    switch (mark->form) {
    case 'I':
        slice = on_own_thread(event, mark);
        slice_complete(event->importer, &slice, 0);
        break;
    case 'S':
    case 'F':
        record_async(atrace, event, mark);
        break;
    case 'N':
    case 'G':
    case 'H':
        record_on_named_track(atrace, event, mark);
        break;
    case FORM_KILL_SLICE:
        slice = on_own_thread(event, mark);
        slice_begin(event->importer, &slice);
        read_kill(event, trace_text(event->trace, slice.name));
        break;
    case FORM_KILL_COUNTER:
        record_kill(event, process_get(event->machine, (uint32_t)mark->value));
        record_counter(atrace, event, mark);
        break;
    case FORM_UNREADABLE:
        stats_count(event->machine, &stat_systrace_parse_failure);
        break;
    case FORM_FREE_TEXT:
        stats_count(event->machine, &stat_trace_marker_free_text);
        break;
    case FORM_IGNORED:
        break;
    default:
        record_for_device(event, mark);
    }
}

static ALWAYS_INLINE void record_mark(struct atrace *atrace, const struct ftrace_event *event) {
    const struct ftrace_memo *mark = event->memo;
    if (mark->form == 'B' || mark->form == 'E') {
        struct slice_event slice = on_own_thread(event, mark);
        if (mark->form == 'B')
            slice_begin(event->importer, &slice);
        else
            slice_end(event->importer, &slice);
    } else if (mark->form == 'C') {
        record_counter(atrace, event, mark);
    } else {
        record_rare_mark(atrace, event, mark);
    }
}

static uint8_t form_of(const struct atrace_mark *mark) {
    if (mark->phase == 'B' && bytes_starts_with(mark->name, "lmk,"))
        return FORM_KILL_SLICE;
    if (mark->phase == 'N' && bytes_is(mark->track, "DeviceStateChanged"))
        return FORM_DEVICE_STATE;
    if (mark->phase != 'C')
        return (uint8_t)mark->phase;
    if (bytes_is(mark->name, "ScreenState"))
        return FORM_SCREEN_STATE;
    if (bytes_starts_with(mark->name, "battery_stats."))
        return FORM_BATTERY_STATS;
    /* Older low-memory killers set this to their victim's pid, and then to 0. */
    return bytes_is(mark->name, "kill_one_process") && (uint32_t)mark->value ? FORM_KILL_COUNTER
                                                                             : 'C';
}

static void remember_mark(const struct ftrace_event *event, const struct atrace_mark *mark) {
    struct ftrace_memo *memo = event->memo;
    *memo = (struct ftrace_memo){.value = mark->value, .id = mark->pid, .form = form_of(mark)};
    if (mark->phase != 'E')
        memo->texts[MEMO_NAME] = trace_intern(event->trace, mark->name);
    if (mark->track.data)
        memo->texts[MEMO_TRACK] = trace_intern(event->trace, mark->track);
}

static void read_print(struct atrace *atrace, const struct ftrace_event *event) {
    struct bytes text = ftrace_text(event, "buf");
    struct atrace_mark mark;
    if (atrace_parse_mark(text, &atrace->scratch, &mark))
        remember_mark(event, &mark);
    else if (bytes_starts_with(text, "trace_event_clock_sync:"))
        event->memo->form = FORM_IGNORED;
    else
        event->memo->form = bytes_find_char(text, '|') == 1 ? FORM_UNREADABLE : FORM_FREE_TEXT;
}

static void parse_print(const struct ftrace_event *event) {
    struct atrace *atrace = machine_component(event->machine, &atrace_component);
    if (!atrace || !atrace->syscalls)
        return;
    if (event->fields)
        read_print(atrace, event);
    syscall_end_write(atrace->syscalls, event);
    record_mark(atrace, event);
}

DEFINE_FTRACE_HANDLER(print, .events = "print", .parse = parse_print, .keeps_memo = true);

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

static void read_driver_mark(const struct ftrace_event *event) {
    const struct driver_mark *driver = event->data;
    struct atrace_mark mark = {.phase = driver_phase(event, driver),
                               .name = ftrace_text(event, driver->name_field),
                               .value = ftrace_int(event, "value")};
    if (!driver->pid_only_in_counter || mark.phase == 'C')
        mark.pid = wire_uint32(ftrace_field(event, "pid"));
    if (mark.phase && strchr("BEIC", mark.phase))
        remember_mark(event, &mark);
    else
        event->memo->form = FORM_UNREADABLE;
}

static void parse_driver_mark(const struct ftrace_event *event) {
    struct atrace *atrace = machine_component(event->machine, &atrace_component);
    if (!atrace)
        return;
    if (event->fields)
        read_driver_mark(event);
    record_mark(atrace, event);
}

DEFINE_FTRACE_HANDLER(driver_marks, FTRACE_ROWS(driver_marks), .parse = parse_driver_mark,
                      .keeps_memo = true);
