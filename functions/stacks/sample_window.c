#include "functions/stacks/sample_window.h"

#include "store/index.h"
#include "store/schema/slices.h"
#include "store/schema/tasks.h"

enum window_argument {
    WINDOW_TS,
    WINDOW_DUR,
    WINDOW_UPID,
    WINDOW_UTID,
    WINDOW_ARGUMENTS
};

static bool read_arguments(struct sample_window *window, struct table_call *call) {
    static const struct parameter parameters[] = WINDOW_PARAMETERS;
    int64_t given[WINDOW_ARGUMENTS];
    window->is_whole = true;
    for (int i = 0; i < WINDOW_ARGUMENTS; i++) {
        struct value value = call->arguments[i] ? host_read_value(call->arguments[i]) : NULL_VALUE;
        if (value.type != VALUE_NULL && !value_is_number(value))
            return error_set(call->error, "%s must be a number", parameters[i].name);
        given[i] = value.type == VALUE_INT ? value.integer : NULL_INT;
        if (value.type == VALUE_REAL)
            given[i] = saturating_from_real(value.real);
        window->is_whole &= given[i] == NULL_INT;
    }
    int64_t dur = given[WINDOW_DUR] == NULL_INT ? OPEN_DURATION : given[WINDOW_DUR];
    if (dur < OPEN_DURATION)
        return error_set(call->error, "dur must not be negative");
    window->start = given[WINDOW_TS] == NULL_INT ? call->trace->start_ts : given[WINDOW_TS];
    window->end = dur == OPEN_DURATION ? INT64_MAX : saturating_add(window->start, dur);
    window->upid = given[WINDOW_UPID];
    window->utid = given[WINDOW_UTID];
    return true;
}

int64_t sample_upid(const struct trace *trace, row_id sample) {
    const struct _sample_table *samples = _sample_table(trace);
    row_id utid = column_row(&samples->utid, sample);
    if (utid != NO_ROW)
        return column_int(&thread_table(trace)->upid, utid);
    return column_int(&stack_sample_task_context_table(trace)->upid,
                      column_row(&samples->task_context_id, sample));
}

size_t rows_before(struct row_span span, const struct column *ts, int64_t time) {
    size_t low = 0;
    for (size_t high = span.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (column_int(ts, span.rows[middle]) < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct row_span rows_with(struct table *table, struct column *column, int64_t value,
                          struct column *ts) {
    const struct index *index =
        table->row_count ? index_get(table, &(struct index_key){{column, ts}, ts ? 2 : 1}) : NULL;
    if (!index || value == INT64_MAX)
        return (struct row_span){0};
    struct row_span all = {index->rows, table->row_count};
    size_t first = rows_before(all, column, value);
    return (struct row_span){all.rows + first, rows_before(all, column, value + 1) - first};
}

/* `span` is in time order. */
static void take_samples(struct sample_window *window, struct row_span span) {
    const struct column *ts = &_sample_table(window->trace)->ts;
    size_t end = rows_before(span, ts, window->end);
    for (size_t i = rows_before(span, ts, window->start); i < end; i++)
        if (window->upid == NULL_INT || window->upid == sample_upid(window->trace, span.rows[i]))
            VEC_PUSH(&window->samples, span.rows[i]);
}

static void take_thread(struct sample_window *window, int64_t utid) {
    struct _sample_table *samples = _sample_table(window->trace);
    take_samples(window, rows_with(&samples->base, &samples->utid, utid, &samples->ts));
}

static void find_samples(struct sample_window *window) {
    struct _sample_table *samples = _sample_table(window->trace);
    struct thread_table *threads = thread_table(window->trace);
    if (window->utid != NULL_INT) {
        take_thread(window, window->utid);
    } else if (window->upid != NULL_INT) {
        struct row_span own = rows_with(&threads->base, &threads->upid, window->upid, NULL);
        for (size_t i = 0; i < own.count; i++)
            take_thread(window, own.rows[i]);
        take_thread(window, NULL_INT);
        if (!rows_sort(window->samples.items, window->samples.count,
                       &(struct order_term){&samples->ts}, 1))
            window->samples.count = 0;
    } else if (samples->base.row_count) {
        const struct index *index =
            index_get(&samples->base, &(struct index_key){{&samples->ts}, 1});
        if (index)
            take_samples(window, (struct row_span){index->rows, samples->base.row_count});
    }
}

bool sample_window_open(struct sample_window *window, struct table_call *call) {
    const struct interrupt *interrupt = &call->host->interrupt;
    unsigned failures = mem_failures();
    *window = (struct sample_window){call->trace, .pace = {interrupt, call->error}};
    if (!read_arguments(window, call))
        return false;
    window->calls = stack_calls_of(call->trace, interrupt, call->error);
    window->measures = window->calls ? measures_of(call->trace, interrupt, call->error) : NULL;
    if (!window->measures)
        return false;
    find_samples(window);
    return error_check_memory(call->error, failures);
}

void sample_window_close(struct sample_window *window) {
    VEC_FREE(&window->samples);
}
