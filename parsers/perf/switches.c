#include "parsers/perf/switches.h"

#include "parsers/load/machines.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/sched_tracker.h"

/* The open rows of sched. */
struct switches {
    struct map by_cpu, by_tid;
};

static void destroy(void *state) {
    struct switches *switches = state;
    map_free(&switches->by_cpu);
    map_free(&switches->by_tid);
}

static row_id thread_of(struct machine *machine, const struct perf_switch *event) {
    return event->pid == NULL_INT ? thread_get(machine, event->tid)
                                  : thread_get_in_process(machine, event->tid, event->pid);
}

void perf_add_switch(struct machine *machine, int64_t ts, const struct perf_switch *event) {
    static const struct component component = {sizeof(struct switches), .destroy = destroy};
    struct switches *switches = machine_component(machine, &component);
    struct sched_tracker *tracker = sched_tracker_of(machine);
    if (!switches || !tracker)
        return;
    bool by_cpu = event->is_cpu_wide && event->cpu != NULL_INT;
    struct map *open = by_cpu ? &switches->by_cpu : &switches->by_tid;
    uint64_t key = (uint64_t)(by_cpu ? event->cpu : event->tid);
    row_id row = map_get_row(open, key);
    if (event->kind == SWITCH_IN || (event->kind == SWITCH_EXEC && row == NO_ROW)) {
        int64_t ucpu = event->cpu == NULL_INT ? NULL_INT : machine_ucpu(machine, event->cpu);
        row_id utid = thread_of(machine, event);
        map_put(open, key, sched_begin(tracker, ts, ucpu, utid, NULL_INT));
        thread_state_set(tracker, ts, utid, trace_intern_text(machine->trace, "Running"), ucpu);
    } else if (event->kind != SWITCH_EXEC && (event->kind != SWITCH_EXIT || row != NO_ROW)) {
        const char *letter = event->kind == SWITCH_OUT    ? "S"
                             : event->kind == SWITCH_EXIT ? "X"
                                                          : "R";
        /* A thread has lost its id by the time that it last leaves a CPU. */
        string_id state = trace_intern_text(machine->trace, event->tid < 0 ? "X" : letter);
        row_id utid = row == NO_ROW ? thread_of(machine, event)
                                    : column_row(&sched_table(machine->trace)->utid, row);
        sched_end(tracker, row, ts, state);
        thread_state_set(tracker, ts, utid, state, NULL_INT);
        map_remove(open, key);
    }
}
