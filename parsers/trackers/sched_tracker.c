/* Keeps each thread's latest rows of thread_state, so that an event costs no search. */
#include "parsers/trackers/sched_tracker.h"

#include "store/schema/slices.h"
#include "store/schema/tasks.h"

DEFINE_STAT(task_state_invalid, STAT_ERROR, "Thread states that no kernel is known to report.");

struct thread_rows {
    int64_t since; /* when `state` began */
    string_id state;
    row_id latest;
    row_id blocked; /* the latest blocked row, until the thread runs again */
    bool seen;      /* the members above are set */
    bool is_idle;
};

struct sched_tracker {
    struct trace *trace;
    struct sched_table *sched;
    struct thread_state_table *states;
    string_id running;
    string_id runnable;
    VEC(struct thread_rows) threads; /* by utid */
};

static void init(void *state, struct machine *machine) {
    struct sched_tracker *tracker = state;
    tracker->trace = machine->trace;
    tracker->sched = sched_table(machine->trace);
    tracker->states = thread_state_table(machine->trace);
    tracker->running = trace_intern_text(machine->trace, "Running");
    tracker->runnable = trace_intern_text(machine->trace, "R");
}

static void destroy(void *state) {
    struct sched_tracker *tracker = state;
    VEC_FREE(&tracker->threads);
}

const struct component sched_tracker_component = {
    .size = sizeof(struct sched_tracker), .init = init, .destroy = destroy};

row_id sched_begin(struct sched_tracker *tracker, int64_t ts, int64_t ucpu, row_id utid,
                   int64_t priority) {
    struct sched_table *sched = tracker->sched;
    row_id row = table_add_row(&sched->base);
    column_set_int(&sched->ts, row, ts);
    column_set_int(&sched->dur, row, OPEN_DURATION);
    column_set_row(&sched->utid, row, utid);
    column_set_int(&sched->priority, row, priority);
    column_set_int(&sched->ucpu, row, ucpu);
    return row;
}

void sched_end(struct sched_tracker *tracker, row_id row, int64_t ts, string_id end_state) {
    struct sched_table *sched = tracker->sched;
    column_set_int(&sched->dur, row, saturating_sub(ts, column_int(&sched->ts, row)));
    column_set_string(&sched->end_state, row, end_state);
}

static struct thread_rows *first_rows_of(struct sched_tracker *tracker, row_id utid) {
    if (utid == NO_ROW || !VEC_EXTEND(&tracker->threads, (size_t)utid + 1))
        return NULL;
    const struct thread_table *threads = thread_table(tracker->trace);
    struct thread_rows *rows = &tracker->threads.items[utid];
    *rows = (struct thread_rows){
        .latest = NO_ROW,
        .blocked = NO_ROW,
        .seen = true,
        .is_idle = column_int(&threads->tid, utid) == 0 && column_int(&threads->is_idle, utid) == 1,
    };
    return rows;
}

/* NULL for a thread that has no states. The result lasts until the next call. */
static ALWAYS_INLINE struct thread_rows *rows_of(struct sched_tracker *tracker, row_id utid) {
    bool seen = utid < tracker->threads.count && tracker->threads.items[utid].seen;
    struct thread_rows *rows =
        LIKELY(seen) ? &tracker->threads.items[utid] : first_rows_of(tracker, utid);
    return rows && !rows->is_idle ? rows : NULL;
}

static bool is_blocked(const struct sched_tracker *tracker, string_id state) {
    return state != tracker->running && state != tracker->runnable;
}

static ALWAYS_INLINE void end_state(struct sched_tracker *tracker, const struct thread_rows *rows,
                                    int64_t ts) {
    if (rows->latest != NO_ROW)
        column_set_int(&tracker->states->dur, rows->latest, saturating_sub(ts, rows->since));
}

static ALWAYS_INLINE row_id begin_state(struct sched_tracker *tracker, struct thread_rows *rows,
                                        int64_t ts, row_id utid, string_id state) {
    struct thread_state_table *states = tracker->states;
    row_id row = table_add_row(&states->base);
    column_set_int(&states->ts, row, ts);
    column_set_int(&states->dur, row, OPEN_DURATION);
    column_set_int(&states->utid, row, utid);
    column_set_string(&states->state, row, state);
    rows->since = ts;
    rows->state = state;
    rows->latest = row;
    if (state != tracker->runnable)
        rows->blocked = state == tracker->running ? NO_ROW : row;
    return row;
}

void thread_state_set(struct sched_tracker *tracker, int64_t ts, row_id utid, string_id state,
                      int64_t ucpu) {
    struct thread_rows *rows = rows_of(tracker, utid);
    if (!rows)
        return;
    end_state(tracker, rows, ts);
    column_set_int(&tracker->states->ucpu, begin_state(tracker, rows, ts, utid, state), ucpu);
}

row_id thread_state_latest(const struct sched_tracker *tracker, row_id utid) {
    bool seen = utid < tracker->threads.count && tracker->threads.items[utid].seen;
    return seen ? tracker->threads.items[utid].latest : NO_ROW;
}

void thread_state_correct(struct sched_tracker *tracker, row_id utid, string_id state) {
    struct thread_rows *rows = rows_of(tracker, utid);
    if (rows && rows->latest != NO_ROW) {
        rows->state = state;
        column_set_string(&tracker->states->state, rows->latest, state);
    }
}

void thread_state_switch(struct sched_tracker *tracker, int64_t ts, int64_t ucpu, row_id from,
                         string_id state, row_id to) {
    struct thread_rows *rows = rows_of(tracker, from);
    if (rows) {
        if (rows->state == tracker->running)
            end_state(tracker, rows, ts);
        begin_state(tracker, rows, ts, from, state);
    }
    thread_state_set(tracker, ts, to, tracker->running, ucpu);
}

static void begin_runnable(struct sched_tracker *tracker, struct thread_rows *rows,
                           const struct wakeup *wakeup) {
    struct thread_state_table *states = tracker->states;
    row_id waker_row = thread_state_latest(tracker, wakeup->waker_utid);
    bool waker_runs =
        waker_row != NO_ROW && tracker->threads.items[wakeup->waker_utid].state == tracker->running;
    row_id row = begin_state(tracker, rows, wakeup->ts, wakeup->utid, tracker->runnable);
    column_set_row(&states->waker_utid, row, wakeup->waker_utid);
    column_set_row(&states->waker_id, row, waker_runs ? waker_row : NO_ROW);
    column_set_int(&states->irq_context, row, wakeup->irq_context);
}

static void add_spurious(struct sched_tracker *tracker, const struct wakeup *wakeup, row_id state) {
    struct spurious_sched_wakeup_table *spurious = spurious_sched_wakeup_table(tracker->trace);
    row_id row = table_add_row(&spurious->base);
    column_set_int(&spurious->ts, row, wakeup->ts);
    column_set_row(&spurious->thread_state_id, row, state);
    column_set_int(&spurious->irq_context, row, wakeup->irq_context);
    column_set_row(&spurious->utid, row, wakeup->utid);
    column_set_row(&spurious->waker_utid, row, wakeup->waker_utid);
}

void thread_state_wake(struct sched_tracker *tracker, const struct wakeup *wakeup) {
    struct thread_rows *rows = rows_of(tracker, wakeup->utid);
    if (!rows)
        return;
    if (is_blocked(tracker, rows->state)) {
        end_state(tracker, rows, wakeup->ts);
        begin_runnable(tracker, rows, wakeup);
    } else {
        add_spurious(tracker, wakeup, rows->latest);
    }
}

void thread_state_spawn(struct sched_tracker *tracker, const struct wakeup *wakeup) {
    struct thread_rows *rows = rows_of(tracker, wakeup->utid);
    if (rows)
        begin_runnable(tracker, rows, wakeup);
}

void thread_state_explain(struct sched_tracker *tracker, row_id utid, bool io_wait,
                          string_id function) {
    const struct thread_rows *rows = rows_of(tracker, utid);
    if (!rows || rows->blocked == NO_ROW)
        return;
    column_set_int(&tracker->states->io_wait, rows->blocked, io_wait);
    if (function)
        column_set_string(&tracker->states->blocked_function, rows->blocked, function);
}
