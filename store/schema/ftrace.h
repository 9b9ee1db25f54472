/* The kernel's events, as they were recorded. They are most of a system trace's rows, and few
 * queries read them, so the load packs them and each column is made when it is first read. */
#ifndef STORE_SCHEMA_FTRACE_H
#define STORE_SCHEMA_FTRACE_H

#include "store/trace.h"

#define FTRACE_EVENT_COLUMNS(COLUMN)                                                        \
    COLUMN(id, ID, "The event.")                                                            \
    COLUMN(ts, INT, "When it happened.")                                                    \
    COLUMN(name, TEXT, "Its kind, such as sched_switch.")                                   \
    COLUMN(cpu, INT, "The same as ucpu.", .alias_of = "ucpu")                               \
    COLUMN(utid, INT, "The thread that was running.")                                       \
    COLUMN(arg_set_id, ARG_SET, "Its fields.")                                              \
    COLUMN(common_flags, INT, "The kernel's interrupt flags. 0 except on compact wakeups.") \
    COLUMN(ucpu, INT, "The CPU that it happened on.")
TABLE_STRUCT(ftrace_event, FTRACE_EVENT_COLUMNS);

/* NULL sets `error`. */
MUST_CHECK struct ftrace_event_table *ftrace_events_of(struct trace *trace, struct error *error);

struct ftrace_row {
    int64_t ts;
    string_id name;
    row_id utid;
    int64_t ucpu;
    row_id arg_set;
    uint16_t common_flags;
    bool has_late_set; /* `arg_set` counts from where ftrace_place_late_sets will say */
};

/* Adds rows while the trace loads. One thread at a time may, and it need not be the loading one. */
void ftrace_pack_rows(struct trace *trace, const struct ftrace_row *rows, size_t count);
void ftrace_place_late_sets(struct trace *trace, row_id first);

/* The arg that holds what a line of ftrace text says other than as key=value. */
#define FTRACE_DETAILS_KEY "details"

/* What the kernel calls the `vec` of a softirq event; NULL if it has no such vector. */
const char *softirq_name(uint64_t vector);

#endif
