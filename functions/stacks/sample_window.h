/* The arguments that choose samples, which the cpu_profile_* table functions share. */
#ifndef FUNCTIONS_STACKS_SAMPLE_WINDOW_H
#define FUNCTIONS_STACKS_SAMPLE_WINDOW_H

#include "functions/function.h"
#include "store/schema/samples.h"

#define WINDOW_PARAMETERS                                                                          \
    {                                                                                              \
        {"ts", "TIMESTAMP", "When the window starts; with the trace if NULL.", .optional = true},  \
            {"dur", "DURATION", "How long it lasts; to the end if NULL or -1.", .optional = true}, \
            {"upid", "LONG", "The only process to count, unless NULL.", .optional = true}, {       \
            "utid", "LONG", "The only thread to count, unless NULL.", .optional = true             \
        }                                                                                          \
    }

struct sample_window {
    const struct trace *trace;
    int64_t start, end; /* the end is outside it */
    int64_t upid, utid; /* NULL_INT for any */
    bool is_whole;      /* no argument narrows it */
};

/* False sets the call's error. */
MUST_CHECK bool sample_window_read(struct table_call *call, struct sample_window *window);

bool sample_window_has(const struct sample_window *window, row_id sample);

/* NULL_INT if it is not known. */
int64_t sample_upid(const struct trace *trace, row_id sample);

/* For the loops of a table function: false once it has failed or been interrupted. */
static inline bool table_call_running(struct table_call *call, size_t step) {
    enum {
        STEPS_PER_POLL = 1 << 14
    };
    return (step + 1) % STEPS_PER_POLL || interrupt_poll(&call->host->interrupt, call->error);
}

#endif
