/* Each call becomes a step in a backlog, which the pool carries out with a sched_writer. */
#include "parsers/trackers/sched_tracker.h"

#include "base/backlog.h"
#include "parsers/trackers/sched_writer.h"
#include "store/schema/tasks.h"

DEFINE_STAT(task_state_invalid, STAT_ERROR, "Thread states that no kernel is known to report.");

struct sched_tracker {
    struct backlog steps;
    const struct thread_table *threads;
    row_id next_row; /* of sched; NO_ROW while the table is up to date and can say */
    struct sched_writer *writer;
};

static void init(void *state, struct machine *machine) {
    struct sched_tracker *tracker = state;
    tracker->writer = sched_writer_create(machine->trace);
    tracker->steps = (struct backlog){machine->importer->pool, sched_writer_take, tracker->writer};
    tracker->threads = thread_table(machine->trace);
}

static void catch_up(void *state) {
    struct sched_tracker *tracker = state;
    backlog_catch_up(&tracker->steps);
    tracker->next_row = NO_ROW;
}

static void destroy(void *state) {
    struct sched_tracker *tracker = state;
    backlog_free(&tracker->steps);
    sched_writer_destroy(tracker->writer);
}

struct sched_tracker *sched_tracker_of(struct machine *machine) {
    static const struct component component = {sizeof(struct sched_tracker), init,
                                               .at[PHASE_CLOSE] = catch_up, .destroy = destroy};
    struct sched_tracker *tracker = load_component(machine->importer, &component);
    if (!tracker || !tracker->writer)
        return NULL;
    catch_up(tracker);
    return tracker;
}

static ALWAYS_INLINE void queue(struct sched_tracker *tracker, struct sched_step step) {
    struct sched_step *room = backlog_add(&tracker->steps, sizeof *room);
    if (LIKELY(room))
        *room = step;
}

static ALWAYS_INLINE void queue_for_thread(struct sched_tracker *tracker, struct sched_step step) {
    const struct thread_table *threads = tracker->threads;
    if (step.subject != NO_ROW && (column_int(&threads->is_idle, step.subject) != 1 ||
                                   column_int(&threads->tid, step.subject) != 0))
        queue(tracker, step);
}

static ALWAYS_INLINE row_id ucpu_row(int64_t ucpu) {
    return ucpu == NULL_INT ? NO_ROW : (row_id)ucpu;
}

row_id sched_begin(struct sched_tracker *tracker, int64_t ts, int64_t ucpu, row_id utid,
                   int64_t priority) {
    if (UNLIKELY(tracker->next_row == NO_ROW))
        tracker->next_row = tracker->writer->sched->base.row_count;
    queue(tracker, (struct sched_step){ts, STEP_BEGIN_TURN, utid, .other = ucpu_row(ucpu),
                                       .number = priority});
    return tracker->next_row++;
}

void sched_end(struct sched_tracker *tracker, row_id row, int64_t ts, string_id end_state) {
    queue(tracker, (struct sched_step){ts, STEP_END_TURN, row, end_state});
}

void thread_state_set(struct sched_tracker *tracker, int64_t ts, row_id utid, string_id state,
                      int64_t ucpu) {
    queue_for_thread(tracker, (struct sched_step){ts, STEP_SET_STATE, utid, state, ucpu_row(ucpu)});
}

row_id thread_state_latest(struct sched_tracker *tracker, row_id utid) {
    catch_up(tracker);
    return sched_writer_latest_state(tracker->writer, utid);
}

void thread_state_correct(struct sched_tracker *tracker, row_id utid, string_id state) {
    queue_for_thread(tracker, (struct sched_step){0, STEP_CORRECT_STATE, utid, state});
}

void thread_state_switch(struct sched_tracker *tracker, int64_t ts, int64_t ucpu, row_id from,
                         string_id state, row_id to) {
    queue_for_thread(tracker, (struct sched_step){ts, STEP_LEAVE_CPU, from, state});
    queue_for_thread(tracker, (struct sched_step){ts, STEP_RUN, to, .other = ucpu_row(ucpu)});
}

void thread_state_wake(struct sched_tracker *tracker, const struct wakeup *wakeup) {
    queue_for_thread(tracker, (struct sched_step){wakeup->ts, STEP_WAKE, wakeup->utid, NULL_STRING,
                                                  wakeup->waker_utid, wakeup->irq_context});
}

void thread_state_spawn(struct sched_tracker *tracker, const struct wakeup *wakeup) {
    queue_for_thread(tracker, (struct sched_step){wakeup->ts, STEP_SPAWN, wakeup->utid, NULL_STRING,
                                                  wakeup->waker_utid, wakeup->irq_context});
}

void thread_state_explain(struct sched_tracker *tracker, row_id utid, bool io_wait,
                          string_id function) {
    queue_for_thread(tracker,
                     (struct sched_step){0, STEP_EXPLAIN, utid, function, .number = io_wait});
}
