/* Scheduling, tasks and CPU frequency from a kernel that is not Linux.
 *
 * Such a kernel has no context switch event. It reports each task's changes of state apart, so a
 * switch is two events, in either order.
 */
#include "parsers/load/machines.h"
#include "parsers/perfetto/packets/field_args.h"
#include "parsers/trackers/ftrace/cpu_power.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/sched_tracker.h"
#include "parsers/trackers/system_tracks.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/system/generic_kernel.pb.h"

enum {
    HZ_PER_KHZ = 1000
};

static const char *const state_names[] = {NULL, "Created", "R", "Running", "S", "D", "T", "Z", "X"};

DEFINE_STAT(generic_task_state_invalid_order, STAT_ERROR,
            "Changes of a task's state that cannot follow the one before, and were skipped.");

struct generic_kernel {
    struct map running;   /* from a ucpu to its open row of sched */
    struct map displaced; /* from a utid to the row of sched that another task's start ended */
};

static void destroy(void *state) {
    struct generic_kernel *kernel = state;
    map_free(&kernel->running);
    map_free(&kernel->displaced);
}

static const struct component component = {sizeof(struct generic_kernel), .destroy = destroy};

struct state_change {
    struct generic_kernel *kernel;
    struct sched_tracker *sched;
    const struct sched_table *rows;
    int64_t ts, ucpu;
    row_id utid;
    string_id state;
};

static bool can_follow(const struct packet *packet, struct sched_tracker *sched, row_id utid,
                       uint64_t state) {
    if (utid == NO_ROW || state == TASK_DESTROYED)
        return true;
    struct bytes before =
        column_text(&thread_state_table(packet->trace)->state, thread_state_latest(sched, utid));
    return state != TASK_CREATED && !bytes_is(before, state_names[TASK_DEAD]) &&
           !(state == TASK_RUNNING && bytes_is(before, state_names[TASK_RUNNING]));
}

static void start_running(const struct state_change *change, int64_t priority) {
    row_id open = map_get_row(&change->kernel->running, (uint64_t)change->ucpu);
    if (open != NO_ROW) {
        /* Why the task before it stopped is not known yet. */
        row_id displaced = column_row(&change->rows->utid, open);
        sched_end(change->sched, open, change->ts, NULL_STRING);
        thread_state_set(change->sched, change->ts, displaced, NULL_STRING, NULL_INT);
        map_put(&change->kernel->displaced, displaced, open);
    }
    map_put(&change->kernel->running, (uint64_t)change->ucpu,
            sched_begin(change->sched, change->ts, change->ucpu, change->utid, priority));
    thread_state_set(change->sched, change->ts, change->utid, change->state, change->ucpu);
}

static void enter_other_state(const struct state_change *change) {
    const struct sched_table *rows = change->rows;
    row_id open = map_get_row(&change->kernel->running, (uint64_t)change->ucpu);
    row_id displaced = map_get_row(&change->kernel->displaced, change->utid);
    if (open != NO_ROW && column_row(&rows->utid, open) == change->utid) {
        sched_end(change->sched, open, change->ts, change->state);
        map_remove(&change->kernel->running, (uint64_t)change->ucpu);
    } else if (displaced != NO_ROW &&
               saturating_add(column_int(&rows->ts, displaced),
                              column_int(&rows->dur, displaced)) == change->ts) {
        sched_end(change->sched, displaced, change->ts, change->state);
        thread_state_correct(change->sched, change->utid, change->state);
        map_remove(&change->kernel->displaced, change->utid);
        return;
    }
    thread_state_set(change->sched, change->ts, change->utid, change->state, NULL_INT);
}

static void parse_state_change(const struct packet *packet) {
    struct machine *machine = packet->machine;
    struct wire_field fields[TASK_CHANGE_FIELD_LIMIT];
    wire_index(packet->payload, fields, TASK_CHANGE_FIELD_LIMIT);
    uint64_t state = fields[TASK_CHANGE_STATE].value;
    int64_t tid = wire_int64(fields[TASK_CHANGE_TID]);
    struct state_change change = {
        .kernel = machine_component(machine, &component),
        .sched = sched_tracker_of(machine),
        .rows = sched_table(packet->trace),
        .ts = packet->ts,
        .ucpu = machine_ucpu(machine, wire_int32(fields[TASK_CHANGE_CPU])),
        .utid = thread_find(machine, tid),
        .state = trace_intern_text(packet->trace, NAME_OR(state_names, state, NULL)),
    };
    if (!change.kernel || !change.sched)
        return;
    bool valid = change.state && (state != TASK_RUNNING || change.ucpu != NULL_INT);
    if (!valid || !can_follow(packet, change.sched, change.utid, state)) {
        stats_count(machine,
                    valid ? &stat_generic_task_state_invalid_order : &stat_task_state_invalid);
        return;
    }
    bool is_new = change.utid == NO_ROW;
    if (is_new)
        change.utid = state == TASK_CREATED ? thread_start(machine, packet->ts, tid)
                                            : thread_get(machine, tid);
    if (is_new || state != TASK_DESTROYED)
        thread_set_name(machine, change.utid,
                        trace_intern(packet->trace, fields[TASK_CHANGE_COMM].bytes),
                        THREAD_NAME_KERNEL_EVENT);
    if (state == TASK_DESTROYED)
        thread_end(machine, packet->ts, tid);
    if (state == TASK_RUNNING)
        start_running(&change, wire_int32(fields[TASK_CHANGE_PRIO]));
    else
        enter_other_state(&change);
}

static void parse_rename(const struct packet *packet) {
    row_id utid =
        thread_get(packet->machine, wire_int64(wire_find(packet->payload, TASK_RENAME_TID)));
    thread_rename(packet->machine, utid,
                  trace_intern(packet->trace, wire_find(packet->payload, TASK_RENAME_COMM).bytes),
                  THREAD_NAME_KERNEL_EVENT);
}

static void parse_process(struct machine *machine, struct bytes process) {
    struct wire_field fields[TASK_PROCESS_FIELD_LIMIT];
    wire_index(process, fields, TASK_PROCESS_FIELD_LIMIT);
    struct bytes command = fields[TASK_PROCESS_CMDLINE].bytes;
    if (!command.data)
        return;
    row_id parent = process_get_without_thread(machine, wire_int64(fields[TASK_PROCESS_PPID]));
    row_id upid = process_get_without_thread(machine, wire_int64(fields[TASK_PROCESS_PID]));
    process_set_parent(machine, upid, parent);
    column_set_text(&process_table(machine->trace)->cmdline, upid, command);
    process_set_name(machine, upid, trace_intern(machine->trace, bytes_take_until(&command, ' ')),
                     PROCESS_NAME_SYSTEM);
}

static void parse_thread(struct machine *machine, struct bytes thread) {
    struct wire_field fields[TASK_THREAD_FIELD_LIMIT];
    wire_index(thread, fields, TASK_THREAD_FIELD_LIMIT);
    struct thread_table *threads = thread_table(machine->trace);
    row_id upid = process_get_without_thread(machine, wire_int64(fields[TASK_THREAD_PID]));
    row_id utid = thread_get_in_upid(machine, wire_int64(fields[TASK_THREAD_TID]), upid);
    column_set_int(&threads->is_main_thread, utid, fields[TASK_THREAD_IS_MAIN_THREAD].value != 0);
    column_set_int(&threads->is_idle, utid, fields[TASK_THREAD_IS_IDLE].value != 0);
    thread_set_name(machine, utid, trace_intern(machine->trace, fields[TASK_THREAD_COMM].bytes),
                    THREAD_NAME_PROCESS_TREE);
}

static void parse_tree(const struct packet *packet) {
    WIRE_FOR_EACH (process, packet->payload)
        if (process.number == TASK_TREE_PROCESSES)
            parse_process(packet->machine, process.bytes);
    WIRE_FOR_EACH (thread, packet->payload)
        if (thread.number == TASK_TREE_THREADS)
            parse_thread(packet->machine, thread.bytes);
}

static void parse_frequency(const struct packet *packet) {
    struct track_spec spec = {&cpu_frequency_kind,
                              {wire_uint32(wire_find(packet->payload, CPU_SPEED_CPU))}};
    counter_record(packet->machine, packet->ts, &spec,
                   (double)wire_int64(wire_find(packet->payload, CPU_SPEED_FREQ_HZ)) / HZ_PER_KHZ);
}

DEFINE_PACKET_HANDLER(generic_task_state, .field = PACKET_GENERIC_KERNEL_TASK_STATE_EVENT,
                      .parse = parse_state_change);
DEFINE_PACKET_HANDLER(generic_task_rename, .field = PACKET_GENERIC_KERNEL_TASK_RENAME_EVENT,
                      .parse = parse_rename);
DEFINE_PACKET_HANDLER(generic_task_tree, .field = PACKET_GENERIC_KERNEL_PROCESS_TREE,
                      .parse = parse_tree);
DEFINE_PACKET_HANDLER(generic_cpu_frequency, .field = PACKET_GENERIC_KERNEL_CPU_FREQ_EVENT,
                      .parse = parse_frequency);
