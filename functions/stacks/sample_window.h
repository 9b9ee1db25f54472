/* The arguments that choose samples, which the cpu_profile_* table functions share. */
#ifndef FUNCTIONS_STACKS_SAMPLE_WINDOW_H
#define FUNCTIONS_STACKS_SAMPLE_WINDOW_H

#include "functions/function.h"
#include "functions/stacks/calls.h"
#include "functions/stacks/measures.h"

#define WINDOW_PARAMETERS                                                                          \
    {                                                                                              \
        {"ts", "TIMESTAMP", "When the window starts; with the trace if NULL.", .optional = true},  \
            {"dur", "DURATION", "How long it lasts; to the end if NULL or -1.", .optional = true}, \
            {"upid", "LONG", "The only process to count, unless NULL.", .optional = true}, {       \
            "utid", "LONG", "The only thread to count, unless NULL.", .optional = true             \
        }                                                                                          \
    }

struct sample_window {
    struct trace *trace;
    const struct stack_calls *calls;
    const struct measures *measures;
    struct pace pace;
    int64_t start, end; /* the end is outside it */
    int64_t upid, utid; /* NULL_INT for any */
    bool is_whole;      /* no argument narrows it */
    row_list samples;   /* in time order */
};

/* Finds the samples, in a time that follows their number. False sets the call's error. Close the
 * window either way. */
MUST_CHECK bool sample_window_open(struct sample_window *window, struct table_call *call);
void sample_window_close(struct sample_window *window);

/* NULL_INT if it is not known. */
int64_t sample_upid(const struct trace *trace, row_id sample);

/* Some rows of an index. */
struct row_span {
    const row_id *rows;
    size_t count;
};

/* The rows of a table whose `column` is `value`, which may be NULL_INT, in the order of `ts`. */
struct row_span rows_with(struct table *table, struct column *column, int64_t value,
                          struct column *ts);

/* How many of them have a `ts` before `time`. */
size_t rows_before(struct row_span span, const struct column *ts, int64_t time);

#endif
