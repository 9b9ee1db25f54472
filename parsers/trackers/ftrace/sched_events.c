/* The scheduler's events, and those that begin, rename and end tasks. */
#include "parsers/trackers/ftrace/sched_events.h"

#include "parsers/load/machines.h"
#include "parsers/trackers/ftrace/dispatch.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/sched_tracker.h"
#include "protos/perfetto/ftrace/kernel.pb.h"
#include "store/schema/task_state.h"

DEFINE_STAT(mismatched_sched_switch_tids, STAT_ERROR,
            "Context switches away from a thread that was not the one last switched in.",
            .advice = "Switches were lost, so some rows of sched have no end. Raise the size of "
                      "the kernel's ftrace buffer.");
DEFINE_STAT(compact_sched_switch_skipped, STAT_INFO,
            "First compact context switches on a CPU, which do not say what was running.");
DEFINE_STAT(compact_sched_waking_skipped, STAT_INFO,
            "Compact wakeups before the first context switch on their CPU, so of unknown waker.");

enum {
    FLAG_IN_HARDIRQ = 0x08,
    FLAG_IN_SOFTIRQ = 0x10,
    CLONE_AS_THREAD = 0x10000,
};

_Static_assert(SCHED_SWITCH_FIELD_LIMIT - 1 <= FTRACE_MOST_VALUES, "a switch's fields must fit");

struct packed_kind {
    string_id name;
    uint32_t decoder;
};

struct sched_events {
    struct machine *machine;
    struct trace *trace;
    struct sched_tracker *tracker;
    struct backlog *rows; /* of ftrace_event */
    struct thread_table *threads;
    enum task_state_layout layout;
    struct map state_names; /* from prev_state to a string_id */
    struct map cpus;
    struct packed_kind switches;
    struct packed_kind wakings;
};

struct task {
    int32_t tid;
    row_id utid;
    string_id name;
    int32_t priority;
};

struct sched_cpu {
    struct sched_events *events;
    int64_t ucpu;
    struct task running; /* its utid is NO_ROW until the first switch */
    row_id sched_row;
    bool is_in_gap; /* or has been: a switch from an unknown thread is then not the first */
};

static void init_kind(struct packed_kind *packed, struct importer *importer, uint32_t number,
                      uint32_t absent_field) {
    struct ftrace_kinds *kinds = ftrace_kinds_of(importer);
    const struct ftrace_kind *kind = kinds ? ftrace_kind_by_number(kinds, number) : NULL;
    packed->name = kind ? kind->name_id : NULL_STRING;
    packed->decoder =
        kind ? ftrace_packed_decoder(importer->trace, kind->fields, kind->field_count, absent_field)
             : NO_DECODER;
}

static void init(void *state, struct machine *machine) {
    struct sched_events *events = state;
    events->machine = machine;
    events->trace = machine->trace;
    events->tracker = sched_tracker_of(machine);
    events->rows = ftrace_rows_of(machine->importer);
    events->threads = thread_table(machine->trace);
    events->layout = task_state_layout_of(ftrace_system_fact(machine, "system_name"),
                                          ftrace_system_fact(machine, "system_release"));
    init_kind(&events->switches, machine->importer, FTRACE_SCHED_SWITCH, 0);
    init_kind(&events->wakings, machine->importer, FTRACE_SCHED_WAKING, SCHED_WAKING_SUCCESS);
}

static void destroy(void *state) {
    struct sched_events *events = state;
    map_free(&events->state_names);
    map_free(&events->cpus);
}

static const struct component sched_events_component = {
    .size = sizeof(struct sched_events), .init = init, .destroy = destroy};

static struct sched_tracker *tracker_of(struct machine *machine) {
    struct sched_events *events = machine_component(machine, &sched_events_component);
    return events ? events->tracker : NULL;
}

struct sched_cpu *sched_cpu_of(struct machine *machine, uint32_t number) {
    struct sched_events *events = machine_component(machine, &sched_events_component);
    if (!events || !events->tracker || !events->rows)
        return NULL;
    struct sched_cpu *cpu = map_get_pointer(&events->cpus, number);
    if (cpu)
        return cpu;
    cpu = arena_alloc(&machine->importer->arena, sizeof *cpu);
    if (!cpu)
        return NULL;
    *cpu = (struct sched_cpu){.events = events,
                              .ucpu = machine_ucpu(machine, number),
                              .running.utid = NO_ROW,
                              .sched_row = NO_ROW};
    map_put_pointer(&events->cpus, number, cpu);
    return cpu;
}

static ALWAYS_INLINE string_id state_name(struct sched_events *events, uint16_t state) {
    string_id name = (string_id)map_get(&events->state_names, state, NULL_STRING);
    if (LIKELY(name))
        return name;
    char letters[TASK_STATE_MAX_LETTERS];
    name = trace_intern(events->trace, task_state_format(state, events->layout, letters));
    if (name)
        map_put(&events->state_names, state, name);
    else
        stats_count(events->machine, &stat_task_state_invalid);
    return name;
}

/* Adds a row for the running thread. */
static ALWAYS_INLINE void add_row(const struct sched_cpu *cpu, int64_t ts, string_id name,
                                  struct ftrace_values values, uint16_t common_flags) {
    trace_widen_bounds(cpu->events->trace, ts);
    ftrace_queue_with_values(
        cpu->events->rows,
        (struct ftrace_row){ts, name, cpu->running.utid, cpu->ucpu, NO_ROW, common_flags}, values);
}

/* Of cpu->running, which takes over from thread `from`. */
static ALWAYS_INLINE void begin_turn(struct sched_cpu *cpu, int64_t ts, row_id from,
                                     string_id state) {
    struct sched_tracker *tracker = cpu->events->tracker;
    cpu->sched_row = sched_begin(tracker, ts, cpu->ucpu, cpu->running.utid, cpu->running.priority);
    thread_state_switch(tracker, ts, cpu->ucpu, from, state, cpu->running.utid);
}

static void switch_to(struct sched_cpu *cpu, int64_t ts, int32_t prev_state, struct task next,
                      bool row_only) {
    struct sched_events *events = cpu->events;
    struct task prev = cpu->running;
    struct ftrace_values values = {events->switches.decoder,
                                   {(int32_t)prev.name, prev.tid, prev.priority, prev_state,
                                    (int32_t)next.name, next.tid, next.priority}};
    add_row(cpu, ts, events->switches.name, values, 0);
    cpu->running = next;
    if (row_only)
        return;
    string_id state = state_name(events, (uint16_t)prev_state);
    sched_end(events->tracker, cpu->sched_row, ts, state);
    begin_turn(cpu, ts, prev.utid, state);
}

static ALWAYS_INLINE struct task named_task(struct machine *machine, int32_t tid, string_id name,
                                            int32_t priority) {
    row_id utid = thread_get(machine, (uint32_t)tid);
    thread_set_name(machine, utid, name, THREAD_NAME_KERNEL_EVENT);
    return (struct task){tid, utid, name, priority};
}

void sched_on_compact_switch(struct sched_cpu *cpu, int64_t ts, const struct compact_switch *event,
                             bool row_only) {
    struct machine *machine = cpu->events->machine;
    struct task next = named_task(machine, event->next_tid, event->next_name, event->next_priority);
    if (UNLIKELY(cpu->running.utid == NO_ROW)) {
        stats_count(machine, &stat_compact_sched_switch_skipped);
        cpu->running = next;
        if (cpu->is_in_gap)
            begin_turn(cpu, ts, NO_ROW, NULL_STRING);
        return;
    }
    cpu->running.name = column_string(&cpu->events->threads->name, cpu->running.utid);
    switch_to(cpu, ts, event->prev_state, next, row_only);
}

void sched_on_gap(struct sched_cpu *cpu, int64_t ts) {
    if (cpu->sched_row == NO_ROW)
        return;
    sched_end(cpu->events->tracker, cpu->sched_row, ts, NULL_STRING);
    thread_state_set(cpu->events->tracker, ts, cpu->running.utid, NULL_STRING, NULL_INT);
    cpu->sched_row = cpu->running.utid = NO_ROW;
    cpu->is_in_gap = true;
}

void sched_on_switch(const struct ftrace_event *event, bool row_only) {
    struct machine *machine = event->machine;
    struct sched_cpu *cpu = sched_cpu_of(machine, event->cpu);
    if (!cpu)
        return;
    struct wire_field fields[SCHED_SWITCH_FIELD_LIMIT];
    wire_index(event->payload, fields, ARRAY_COUNT(fields));
    struct task next =
        named_task(machine, wire_int32(fields[SCHED_SWITCH_NEXT_PID]),
                   trace_intern(event->trace, wire_text(fields[SCHED_SWITCH_NEXT_COMM])),
                   wire_int32(fields[SCHED_SWITCH_NEXT_PRIO]));
    struct task prev =
        named_task(machine, wire_int32(fields[SCHED_SWITCH_PREV_PID]),
                   trace_intern(event->trace, wire_text(fields[SCHED_SWITCH_PREV_COMM])),
                   wire_int32(fields[SCHED_SWITCH_PREV_PRIO]));
    if (cpu->sched_row != NO_ROW && prev.tid != cpu->running.tid) {
        stats_count(machine, &stat_mismatched_sched_switch_tids);
        cpu->sched_row = NO_ROW;
    }
    cpu->running = prev;
    switch_to(cpu, event->ts, wire_int32(fields[SCHED_SWITCH_PREV_STATE]), next, row_only);
}

void sched_on_compact_waking(struct sched_cpu *cpu, int64_t ts, const struct compact_waking *event,
                             bool row_only) {
    struct sched_events *events = cpu->events;
    if (UNLIKELY(cpu->running.utid == NO_ROW)) {
        stats_count(events->machine, &stat_compact_sched_waking_skipped);
        return;
    }
    struct ftrace_values values = {
        events->wakings.decoder,
        {(int32_t)event->name, event->tid, event->priority, 0, event->target_cpu}};
    add_row(cpu, ts, events->wakings.name, values, event->common_flags);
    if (row_only)
        return;
    struct wakeup wakeup = {
        .ts = ts,
        .utid = thread_get(events->machine, (uint32_t)event->tid),
        .waker_utid = cpu->running.utid,
        .irq_context = (event->common_flags & (FLAG_IN_HARDIRQ | FLAG_IN_SOFTIRQ)) != 0,
    };
    thread_state_wake(events->tracker, &wakeup);
}

/* The thread that an event is about, as opposed to the one that was running. */
static uint32_t subject_tid(const struct ftrace_event *event) {
    return wire_uint32(ftrace_field(event, "pid"));
}

static void parse_waking(const struct ftrace_event *event) {
    struct sched_tracker *tracker = tracker_of(event->machine);
    if (event->fields)
        *event->memo =
            (struct ftrace_memo){.id = subject_tid(event), .texts = {ftrace_string(event, "comm")}};
    row_id utid = thread_get(event->machine, event->memo->id);
    thread_set_name(event->machine, utid, event->memo->texts[0], THREAD_NAME_KERNEL_EVENT);
    if (tracker)
        thread_state_wake(tracker, &(struct wakeup){event->ts, utid, event->utid, NULL_INT});
}

static void parse_blocked_reason(const struct ftrace_event *event) {
    struct sched_tracker *tracker = tracker_of(event->machine);
    row_id utid = thread_get(event->machine, subject_tid(event));
    if (tracker)
        thread_state_explain(tracker, utid, ftrace_uint(event, "io_wait"),
                             ftrace_symbol(event, "caller"));
}

static void parse_new_task(const struct ftrace_event *event) {
    struct machine *machine = event->machine;
    struct sched_tracker *tracker = tracker_of(machine);
    uint32_t tid = subject_tid(event);
    /* While booting, init forks an idle task for each CPU. They are all one thread here. */
    if (!tid || !tracker)
        return;
    string_id name = ftrace_string(event, "comm");
    row_id utid;
    if (ftrace_uint(event, "clone_flags") & CLONE_AS_THREAD) {
        utid = thread_start(machine, event->ts, tid);
        thread_set_name(machine, utid, name, THREAD_NAME_KERNEL_EVENT);
        thread_link_siblings(machine, event->utid, utid);
    } else {
        struct process_start start = {.ts = event->ts,
                                      .pid = tid,
                                      .parent_upid = NO_ROW,
                                      .name = name,
                                      .name_source = THREAD_NAME_KERNEL_EVENT};
        process_set_parent_thread(machine, process_start(machine, &start), event->utid);
        utid = thread_get(machine, tid);
    }
    thread_state_spawn(tracker, &(struct wakeup){event->ts, utid, event->utid, 0});
}

static void parse_rename(const struct ftrace_event *event) {
    /* Some kernels leave the pid out of the event: the task then renamed itself. */
    row_id utid =
        ftrace_has(event, "pid") ? thread_get(event->machine, subject_tid(event)) : event->utid;
    thread_rename(event->machine, utid, ftrace_string(event, "newcomm"), THREAD_NAME_KERNEL_EVENT);
}

static void parse_free(const struct ftrace_event *event) {
    thread_end(event->machine, event->ts, subject_tid(event));
}

DEFINE_FTRACE_HANDLER(waking, .events = "sched_waking", .parse = parse_waking, .keeps_memo = true);
DEFINE_FTRACE_HANDLER(blocked, .events = "sched_blocked_reason", .parse = parse_blocked_reason);
DEFINE_FTRACE_HANDLER(new_task, .events = "task_newtask", .parse = parse_new_task);
DEFINE_FTRACE_HANDLER(rename, .events = "task_rename", .parse = parse_rename);
DEFINE_FTRACE_HANDLER(free, .events = "sched_process_free", .parse = parse_free);
