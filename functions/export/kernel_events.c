/* Scheduling and the CPUs' frequency and idle state, as the ftrace events that they came from. */
#include "functions/export/export.h"
#include "protos/perfetto/ftrace/bundle.pb.h"
#include "protos/perfetto/ftrace/event.pb.h"
#include "protos/perfetto/ftrace/kernel.pb.h"
#include "protos/perfetto/ftrace/power.pb.h"
#include "protos/perfetto/packet.pb.h"
#include "store/schema/machines.h"
#include "store/schema/sched.h"
#include "store/schema/task_state.h"
#include "store/schema/tasks.h"
#include "store/schema/tracks.h"

struct open_event {
    size_t packet, bundle, event, body;
};

static int64_t tid_of(const struct export *export, row_id utid) {
    return max_int(column_int(&thread_table(export->trace)->tid, utid), 0);
}

static struct bytes name_of(const struct export *export, row_id utid) {
    return column_text(&thread_table(export->trace)->name, utid);
}

/* Each event is a bundle of its own, so that they can be written in the order that they are needed.
 */
static struct open_event begin_event(struct export *export, int64_t ucpu, int64_t ts, row_id utid,
                                     uint32_t kind) {
    struct buffer *out = &export->out;
    ucpu = max_int(ucpu, 0);
    struct open_event open = {
        export_begin_packet(export, (row_id)(ucpu / CPUS_PER_MACHINE), NULL_INT)};
    open.bundle = proto_begin(out, PACKET_FTRACE_EVENTS);
    proto_number(out, BUNDLE_CPU, ucpu % CPUS_PER_MACHINE);
    open.event = proto_begin(out, BUNDLE_EVENT);
    proto_number(out, FTRACE_TIMESTAMP, ts);
    proto_number(out, FTRACE_PID, tid_of(export, utid));
    open.body = proto_begin(out, kind);
    return open;
}

static void end_event(struct export *export, struct open_event open) {
    proto_end(&export->out, open.body);
    proto_end(&export->out, open.event);
    proto_end(&export->out, open.bundle);
    proto_end(&export->out, open.packet);
}

/* Either turn may be NO_ROW, which stands for the idle task. */
static void write_switch(struct export *export, int64_t ucpu, int64_t ts, row_id ending,
                         row_id beginning) {
    const struct sched_table *sched = sched_table(export->trace);
    struct buffer *out = &export->out;
    row_id previous = column_row(&sched->utid, ending);
    row_id next = column_row(&sched->utid, beginning);
    export_describe_thread(export, next);
    struct open_event event = begin_event(export, ucpu, ts, previous, FTRACE_SCHED_SWITCH);
    proto_text(out, SCHED_SWITCH_PREV_COMM, name_of(export, previous));
    proto_number(out, SCHED_SWITCH_PREV_PID, tid_of(export, previous));
    proto_number(out, SCHED_SWITCH_PREV_PRIO,
                 ending == NO_ROW ? 0 : column_int(&sched->priority, ending));
    proto_number(out, SCHED_SWITCH_PREV_STATE,
                 ending == NO_ROW ? 0 : task_state_parse(column_text(&sched->end_state, ending)));
    proto_text(out, SCHED_SWITCH_NEXT_COMM, name_of(export, next));
    proto_number(out, SCHED_SWITCH_NEXT_PID, tid_of(export, next));
    proto_number(out, SCHED_SWITCH_NEXT_PRIO,
                 beginning == NO_ROW ? 0 : column_int(&sched->priority, beginning));
    end_event(export, event);
}

/* The first switch on a CPU does not say who left it: what that thread did next is not exported, so
 * its state would be wrong. For the same reason, the last does not say who came. */
static void write_turn(struct export *export, row_id turn, struct row_map *last_turns,
                       struct row_map *ended) {
    const struct sched_table *sched = sched_table(export->trace);
    int64_t ucpu = column_int(&sched->ucpu, turn);
    int64_t ts = column_int(&sched->ts, turn);
    row_id last = row_map_get(last_turns, (uint64_t)ucpu);
    int64_t last_dur = column_int(&sched->dur, last);
    if (last_dur >= 0 && saturating_add(column_int(&sched->ts, last), last_dur) < ts)
        last = NO_ROW; /* a gap, so it ends by itself */
    write_switch(export, ucpu, ts, last, turn);
    if (last != NO_ROW)
        row_map_remember(ended, last, last);
    row_map_remember(last_turns, (uint64_t)ucpu, turn);
}

static void write_wakeup(struct export *export, row_id state) {
    const struct thread_state_table *states = thread_state_table(export->trace);
    row_id utid = column_row(&states->utid, state);
    row_id waker = column_row(&states->waker_utid, state);
    export_describe_thread(export, utid);
    export_describe_thread(export, waker);
    struct open_event event =
        begin_event(export, column_int(&states->ucpu, column_row(&states->waker_id, state)),
                    column_int(&states->ts, state), waker, FTRACE_SCHED_WAKING);
    proto_text(&export->out, SCHED_WAKING_COMM, name_of(export, utid));
    proto_number(&export->out, SCHED_WAKING_PID, tid_of(export, utid));
    end_event(export, event);
}

/* Wakeups come before this time in thread_state, from the row `next` on. */
static void write_wakeups(struct export *export, row_id *next, int64_t until) {
    const struct thread_state_table *states = thread_state_table(export->trace);
    for (; *next < states->base.row_count && column_int(&states->ts, *next) < until &&
           export_running(export);
         ++*next)
        if (column_row(&states->waker_utid, *next) != NO_ROW &&
            export_overlaps(export, column_int(&states->ts, *next),
                            column_int(&states->dur, *next)))
            write_wakeup(export, *next);
}

void export_sched(struct export *export) {
    const struct sched_table *sched = sched_table(export->trace);
    struct row_map last_turns = {0};
    struct row_map ended = {0};
    row_list turns = {0};
    row_id next_state = 0;
    for (row_id turn = 0; turn < sched->base.row_count && export_running(export); turn++) {
        int64_t ts = column_int(&sched->ts, turn);
        if (!export_overlaps(export, ts, column_int(&sched->dur, turn)) || !VEC_PUSH(&turns, turn))
            continue;
        write_wakeups(export, &next_state, saturating_add(ts, 1));
        write_turn(export, turn, &last_turns, &ended);
    }
    write_wakeups(export, &next_state, INT64_MAX);
    VEC_FOR_EACH (&turns, turn) {
        int64_t dur = column_int(&sched->dur, *turn);
        if (dur >= 0 && row_map_get(&ended, *turn) == NO_ROW)
            write_switch(export, column_int(&sched->ucpu, *turn),
                         saturating_add(column_int(&sched->ts, *turn), dur), *turn, NO_ROW);
    }
    VEC_FREE(&turns);
    row_map_free(&ended);
    row_map_free(&last_turns);
}

bool export_kernel_counter(struct export *export, row_id counter) {
    const struct counter_table *counters = counter_table(export->trace);
    const struct track_table *tracks = track_table(export->trace);
    row_id track = column_row(&counters->track_id, counter);
    struct bytes type = column_text(&tracks->type, track);
    bool is_idle_state = bytes_is(type, "cpu_idle");
    row_id cpu = column_row_below(&tracks->_cpu, track, CPUS_PER_MACHINE);
    if (cpu == NO_ROW || !(is_idle_state || bytes_is(type, "cpu_frequency")))
        return false;
    row_id machine = column_row(&tracks->machine_id, track);
    struct open_event event =
        begin_event(export, (machine == NO_ROW ? 0 : (int64_t)machine) * CPUS_PER_MACHINE + cpu,
                    column_int(&counters->ts, counter), NO_ROW,
                    is_idle_state ? FTRACE_CPU_IDLE : FTRACE_CPU_FREQUENCY);
    proto_number(&export->out, CPU_FREQUENCY_STATE,
                 saturating_from_real(column_real(&counters->value, counter)));
    proto_number(&export->out, CPU_FREQUENCY_CPU_ID, cpu);
    end_event(export, event);
    return true;
}
