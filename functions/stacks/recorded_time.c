#include "functions/stacks/recorded_time.h"

#include "store/schema/sched.h"

enum {
    /* A thread that ran for this many periods without a sample was not being profiled. */
    MAX_UNSAMPLED_PERIODS = 8
};

static const struct time_span no_time = {INT64_MAX, -INT64_MAX};

static void widen(struct time_span *span, int64_t start, int64_t end) {
    span->start = min_int(span->start, start);
    span->end = max_int(span->end, end);
}

static int64_t sched_end(const struct sched_table *sched, row_id row) {
    return saturating_add(column_int(&sched->ts, row), max_int(column_int(&sched->dur, row), 0));
}

/* A profiler takes no samples while its threads are idle. So it is taken to have run from the start
 * of the scheduler's events unless they show work before the first sample; and so for the end. */
static void add_idle_time(const struct trace *trace, const struct measure *measure,
                          struct time_span scheduled, struct time_span *span, struct pace *pace) {
    const struct _sample_table *samples = _sample_table(trace);
    const struct sched_table *sched = sched_table(trace);
    struct map sampled_threads = {0};
    int64_t period = 0;
    VEC_FOR_EACH (&measure->rows, row) {
        map_put(&sampled_threads, column_row(&samples->utid, *row), 1);
        period = saturating_add(period, max_int(column_int(&samples->cpu_dur, *row), 0));
    }
    int64_t allowed = saturating_mul(period / (int64_t)measure->rows.count, MAX_UNSAMPLED_PERIODS);
    int64_t before = 0;
    int64_t after = 0;
    for (row_id row = 0; row < sched->base.row_count && pace_step(pace); row++) {
        int64_t ts = column_int(&sched->ts, row);
        int64_t end = sched_end(sched, row);
        if ((ts >= span->start && end <= span->end) ||
            !map_find(&sampled_threads, column_row(&sched->utid, row)))
            continue;
        before = saturating_add(before, max_int(saturating_sub(min_int(end, span->start), ts), 0));
        after = saturating_add(after, max_int(saturating_sub(end, max_int(ts, span->end)), 0));
    }
    map_free(&sampled_threads);
    /* No more than the first period can lie before the scheduler's events, if both began at once.
     */
    int64_t first_ts = column_int(&samples->ts, measure->rows.items[0]);
    if (before <= allowed && scheduled.start <= first_ts)
        span->start = scheduled.start;
    if (after <= allowed)
        span->end = max_int(span->end, scheduled.end);
}

/* A sample stands for the time that led up to it. */
static struct time_span sampled_span(const struct trace *trace, const struct measure *measure) {
    const struct _sample_table *samples = _sample_table(trace);
    struct time_span span = no_time;
    for (size_t i = 0; !measure->aggregated && i < measure->rows.count; i++) {
        int64_t ts = column_int(&samples->ts, measure->rows.items[i]);
        int64_t dur = column_int(&samples->cpu_dur, measure->rows.items[i]);
        if (dur != NULL_INT)
            widen(&span, saturating_sub(ts, dur), ts);
    }
    return span;
}

static void *build(struct trace *trace, void *context, struct error *error) {
    struct pace *pace = context;
    unsigned failures = mem_failures();
    const struct measures *measures = measures_of(trace, pace->interrupt, error);
    if (!measures)
        return NULL;
    struct recorded_time *recorded =
        mem_zalloc(1, sizeof *recorded + measures->list.count * sizeof(struct time_span));
    if (!recorded) {
        error_set_memory(error);
        return NULL;
    }
    const struct sched_table *sched = sched_table(trace);
    recorded->sched = no_time;
    for (row_id row = 0; row < sched->base.row_count && pace_step(pace); row++)
        widen(&recorded->sched, column_int(&sched->ts, row), sched_end(sched, row));
    for (size_t i = 0; i < measures->list.count && !error->code; i++) {
        struct time_span *span = &recorded->measures[i];
        *span = sampled_span(trace, &measures->list.items[i]);
        if (span->start <= span->end && sched->base.row_count)
            add_idle_time(trace, &measures->list.items[i], recorded->sched, span, pace);
    }
    if (error_check_memory(error, failures))
        return recorded;
    mem_free(recorded);
    return NULL;
}

const struct recorded_time *recorded_time_of(struct trace *trace, struct pace *pace) {
    static const char key;
    return trace_lazy_result(
        trace, &(struct trace_lazy_result){&key, build, mem_free, pace, pace->interrupt},
        pace->error);
}
