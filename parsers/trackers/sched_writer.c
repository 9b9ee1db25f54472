/* Keeps each thread's latest rows of thread_state, so that a step costs no search. */
#include "parsers/trackers/sched_writer.h"

#include "store/schema/slices.h"

struct thread_rows {
    int64_t since; /* when `state` began */
    string_id state;
    row_id latest;
    row_id blocked; /* the latest blocked row, until the thread runs again */
};

struct sched_writer *sched_writer_create(struct trace *trace) {
    struct sched_writer *writer = mem_alloc(1, sizeof *writer);
    if (writer)
        *writer = (struct sched_writer){
            sched_table(trace), thread_state_table(trace), spurious_sched_wakeup_table(trace),
            trace_intern_text(trace, "Running"), trace_intern_text(trace, "R")};
    return writer;
}

void sched_writer_destroy(struct sched_writer *writer) {
    if (writer)
        VEC_FREE(&writer->threads);
    mem_free(writer);
}

row_id sched_writer_latest_state(const struct sched_writer *writer, row_id utid) {
    return utid < writer->threads.count ? writer->threads.items[utid].latest : NO_ROW;
}

static ALWAYS_INLINE void begin_turn(struct sched_table *sched, const struct sched_step *step) {
    row_id row = table_add_row(&sched->base);
    column_set_int(&sched->ts, row, step->ts);
    column_set_int(&sched->dur, row, OPEN_DURATION);
    column_set_row(&sched->utid, row, step->subject);
    column_set_int(&sched->priority, row, step->number);
    column_set_row(&sched->ucpu, row, step->other);
}

static ALWAYS_INLINE void end_turn(struct sched_table *sched, const struct sched_step *step) {
    row_id row = step->subject;
    column_set_int(&sched->dur, row, saturating_sub(step->ts, column_int(&sched->ts, row)));
    column_set_string(&sched->end_state, row, step->text);
}

static ALWAYS_INLINE void end_state(struct sched_writer *writer, const struct thread_rows *rows,
                                    int64_t ts) {
    if (rows->latest != NO_ROW)
        column_set_int(&writer->states->dur, rows->latest, saturating_sub(ts, rows->since));
}

static ALWAYS_INLINE row_id begin_state(struct sched_writer *writer, struct thread_rows *rows,
                                        const struct sched_step *step, string_id state) {
    struct thread_state_table *states = writer->states;
    row_id row = table_add_row(&states->base);
    column_set_int(&states->ts, row, step->ts);
    column_set_int(&states->dur, row, OPEN_DURATION);
    column_set_int(&states->utid, row, step->subject);
    column_set_string(&states->state, row, state);
    rows->since = step->ts;
    rows->state = state;
    rows->latest = row;
    if (state != writer->runnable)
        rows->blocked = state == writer->running ? NO_ROW : row;
    return row;
}

static void begin_runnable(struct sched_writer *writer, struct thread_rows *rows,
                           const struct sched_step *step) {
    struct thread_state_table *states = writer->states;
    row_id waker_row = sched_writer_latest_state(writer, step->other);
    bool waker_runs =
        waker_row != NO_ROW && writer->threads.items[step->other].state == writer->running;
    row_id row = begin_state(writer, rows, step, writer->runnable);
    column_set_row(&states->waker_utid, row, step->other);
    column_set_row(&states->waker_id, row, waker_runs ? waker_row : NO_ROW);
    column_set_int(&states->irq_context, row, step->number);
}

static void wake(struct sched_writer *writer, struct thread_rows *rows,
                 const struct sched_step *step) {
    if (rows->state != writer->running && rows->state != writer->runnable) {
        end_state(writer, rows, step->ts);
        begin_runnable(writer, rows, step);
        return;
    }
    struct spurious_sched_wakeup_table *spurious = writer->spurious;
    row_id row = table_add_row(&spurious->base);
    column_set_int(&spurious->ts, row, step->ts);
    column_set_row(&spurious->thread_state_id, row, rows->latest);
    column_set_int(&spurious->irq_context, row, step->number);
    column_set_row(&spurious->utid, row, step->subject);
    column_set_row(&spurious->waker_utid, row, step->other);
}

static ALWAYS_INLINE void change_state(struct sched_writer *writer, struct thread_rows *rows,
                                       const struct sched_step *step) {
    struct thread_state_table *states = writer->states;
    switch (step->action) {
    case STEP_RUN:
    case STEP_SET_STATE:
        end_state(writer, rows, step->ts);
        begin_state(writer, rows, step, step->action == STEP_RUN ? writer->running : step->text);
        column_set_row(&states->ucpu, rows->latest, step->other);
        break;
    case STEP_LEAVE_CPU:
        if (rows->state == writer->running)
            end_state(writer, rows, step->ts);
        begin_state(writer, rows, step, step->text);
        break;
    case STEP_CORRECT_STATE:
        rows->state = rows->latest == NO_ROW ? rows->state : step->text;
        column_set_string(&states->state, rows->latest, step->text);
        break;
    case STEP_WAKE:
        wake(writer, rows, step);
        break;
    case STEP_SPAWN:
        begin_runnable(writer, rows, step);
        break;
    default:
        column_set_int(&states->io_wait, rows->blocked, step->number);
        if (step->text)
            column_set_string(&states->blocked_function, rows->blocked, step->text);
    }
}

static bool reach_thread(struct sched_writer *writer, row_id utid) {
    while (writer->threads.count <= utid)
        if (!VEC_PUSH(&writer->threads, (struct thread_rows){.latest = NO_ROW, .blocked = NO_ROW}))
            return false;
    return true;
}

void sched_writer_take(void *context, const void *steps, size_t size) {
    struct sched_writer *writer = context;
    const struct sched_step *step = steps;
    for (const struct sched_step *end = step + size / sizeof *step; step < end; step++) {
        if (step->action == STEP_BEGIN_TURN)
            begin_turn(writer->sched, step);
        else if (step->action == STEP_END_TURN)
            end_turn(writer->sched, step);
        else if (reach_thread(writer, step->subject))
            change_state(writer, &writer->threads.items[step->subject], step);
    }
}
