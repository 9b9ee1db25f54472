#include "functions/stacks/sample_window.h"

#include "store/schema/slices.h"
#include "store/schema/tasks.h"

enum window_argument {
    WINDOW_TS,
    WINDOW_DUR,
    WINDOW_UPID,
    WINDOW_UTID,
    WINDOW_ARGUMENTS
};

bool sample_window_read(struct table_call *call, struct sample_window *window) {
    static const struct parameter parameters[] = WINDOW_PARAMETERS;
    int64_t given[WINDOW_ARGUMENTS];
    bool is_whole = true;
    for (int i = 0; i < WINDOW_ARGUMENTS; i++) {
        struct value value = call->arguments[i] ? host_read_value(call->arguments[i]) : NULL_VALUE;
        if (value.type != VALUE_NULL && !value_is_number(value))
            return error_set(call->error, "%s must be a number", parameters[i].name);
        given[i] = value.type == VALUE_INT ? value.integer : NULL_INT;
        if (value.type == VALUE_REAL)
            given[i] = saturating_from_real(value.real);
        is_whole &= given[i] == NULL_INT;
    }
    int64_t dur = given[WINDOW_DUR] == NULL_INT ? OPEN_DURATION : given[WINDOW_DUR];
    if (dur < OPEN_DURATION)
        return error_set(call->error, "dur must not be negative");
    int64_t start = given[WINDOW_TS] == NULL_INT ? call->trace->start_ts : given[WINDOW_TS];
    *window = (struct sample_window){call->trace,
                                     start,
                                     dur == OPEN_DURATION ? INT64_MAX : saturating_add(start, dur),
                                     given[WINDOW_UPID],
                                     given[WINDOW_UTID],
                                     is_whole};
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

bool sample_window_has(const struct sample_window *window, row_id sample) {
    const struct _sample_table *samples = _sample_table(window->trace);
    int64_t ts = column_int(&samples->ts, sample);
    return ts >= window->start && ts < window->end &&
           (window->utid == NULL_INT || window->utid == column_int(&samples->utid, sample)) &&
           (window->upid == NULL_INT || window->upid == sample_upid(window->trace, sample));
}
