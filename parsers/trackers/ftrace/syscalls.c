#include "parsers/trackers/ftrace/syscalls.h"

#include "parsers/trackers/ftrace/dispatch.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_tracker.h"
#include "protos/perfetto/ftrace/kernel.pb.h"

DEFINE_STAT(truncated_sys_write_duration, STAT_INFO,
            "Slices of write() that were ended early, at the atrace mark that they wrote.");

enum {
    /* Beyond this lie private calls, and the -1 that stands for a call that was skipped. */
    SYSCALL_LIMIT = 550,
    SYSCALL_MAX_ARGS = 6,
};

struct syscall_tracker {
    string_id names[SYSCALL_LIMIT]; /* each made on first use */
    string_id write;
    string_id return_from_signal;
    struct map writers; /* the utids that are in write() */
    struct args args;
};

static void destroy(void *state) {
    struct syscall_tracker *tracker = state;
    map_free(&tracker->writers);
    args_free(&tracker->args);
}

static const struct component syscall_component = {.size = sizeof(struct syscall_tracker),
                                                   .destroy = destroy};

struct syscall_tracker *syscall_tracker_of(struct machine *machine) {
    return machine_component(machine, &syscall_component);
}

static string_id make_name(struct syscall_tracker *tracker, struct machine *machine,
                           uint32_t number) {
    struct bytes name = syscall_name(ftrace_system_fact(machine, "system_machine"), number);
    if (!name.data)
        return trace_intern_printf(machine->trace, "sys_%u", number);
    string_id id = trace_intern_printf(machine->trace, "sys_%.*s", BYTES_FORMAT(name));
    if (bytes_is(name, "write"))
        tracker->write = id;
    else if (bytes_is(name, "rt_sigreturn"))
        tracker->return_from_signal = id;
    return id;
}

/* Gives the tracker and fills in `slice`, or NULL if the event is about no call. */
static struct syscall_tracker *slice_of_call(const struct ftrace_event *event,
                                             struct slice_event *slice) {
    struct syscall_tracker *tracker = syscall_tracker_of(event->machine);
    uint32_t number = wire_uint32(ftrace_field(event, "id"));
    if (!tracker || number >= SYSCALL_LIMIT)
        return NULL;
    if (!tracker->names[number])
        tracker->names[number] = make_name(tracker, event->machine, number);
    *slice = (struct slice_event){.ts = event->ts,
                                  .track = track_of_thread(event->machine, event->utid),
                                  .name = tracker->names[number],
                                  .args = &tracker->args};
    return tracker;
}

static void parse_enter(const struct ftrace_event *event) {
    struct slice_event slice;
    struct syscall_tracker *tracker = slice_of_call(event, &slice);
    if (!tracker)
        return;
    struct wire_numbers values = {event->payload, SYS_ENTER_ARGS};
    uint64_t value;
    for (int i = 0; i < SYSCALL_MAX_ARGS && wire_next_number(&values, &value); i++) {
        char key[] = "args[0]";
        key[strlen("args[")] = (char)('0' + i);
        args_add(slice.args,
                 (struct arg_key){trace_intern_text(event->trace, key),
                                  trace_intern_text(event->trace, "args")},
                 ARG_UINT, value);
    }
    /* That call resumes the code that a signal interrupted, and never returns. */
    if (slice.name == tracker->return_from_signal)
        slice_complete(event->importer, &slice, 0);
    else
        slice_begin(event->importer, &slice);
    if (slice.name == tracker->write)
        map_put(&tracker->writers, event->utid, true);
}

static void parse_exit(const struct ftrace_event *event) {
    struct slice_event slice;
    struct syscall_tracker *tracker = slice_of_call(event, &slice);
    if (!tracker)
        return;
    if (slice.name == tracker->write) {
        if (!map_find(&tracker->writers, event->utid))
            return;
        map_remove(&tracker->writers, event->utid);
    }
    if (ftrace_has(event, "ret"))
        args_add_int(slice.args, trace_intern_text(event->trace, "ret"), ftrace_int(event, "ret"));
    slice_end(event->importer, &slice);
}

void syscall_end_write(struct syscall_tracker *tracker, const struct ftrace_event *event) {
    if (LIKELY(!map_find(&tracker->writers, event->utid)))
        return;
    map_remove(&tracker->writers, event->utid);
    stats_count(event->machine, &stat_truncated_sys_write_duration);
    slice_end(event->importer,
              &(struct slice_event){.ts = event->ts,
                                    .track = track_of_thread(event->machine, event->utid),
                                    .name = tracker->write});
}

DEFINE_FTRACE_HANDLER(syscall_enter, .events = "sys_enter", .parse = parse_enter);
DEFINE_FTRACE_HANDLER(syscall_exit, .events = "sys_exit", .parse = parse_exit);
