/* What becomes of an ftrace event when its turn comes: a row of ftrace_event, and a call to each
 * of its handlers. The binary and the text reader both end here. */
#ifndef PARSERS_FTRACE_DISPATCH_H
#define PARSERS_FTRACE_DISPATCH_H

#include "parsers/common/stats.h"
#include "parsers/ftrace/event.h"
#include "store/schema/sched.h"

extern const struct stat_def stat_ftrace_cpu_has_data_loss;
/* An event of a kind that cannot be read. Count it with stats_count_kind. */
extern const struct stat_def stat_ftrace_event_skipped;
/* A line of text, or an atrace mark, that makes no sense. */
extern const struct stat_def stat_systrace_parse_failure;

struct ftrace_row {
    int64_t ts;
    string_id name;
    row_id utid;
    int64_t ucpu;
    struct args *args; /* it is left empty */
};

static ALWAYS_INLINE row_id ftrace_add_row(struct trace *trace, const struct ftrace_row *values) {
    struct ftrace_event_table *events = ftrace_event_table(trace);
    row_id row = table_add_row(&events->base);
    column_set_int(&events->ts, row, values->ts);
    column_set_string(&events->name, row, values->name);
    column_set_row(&events->utid, row, values->utid);
    column_set_int(&events->ucpu, row, values->ucpu);
    column_set_row(&events->arg_set_id, row, arg_store_commit(&trace->args, values->args));
    return row;
}

/* Points event->fields at `fields`, and fills them from the payload. */
static ALWAYS_INLINE void ftrace_index_fields(struct ftrace_event *event,
                                              struct wire_field fields[FTRACE_MAX_FIELDS + 1]) {
    wire_index(event->payload, fields, event->kind->field_count + 1);
    event->fields = fields;
}

/* Adds the event's fields to `args`, undecoded but for a kernel symbol. */
void ftrace_add_args(const struct ftrace_event *event, struct args *args);

/* Calls each handler that takes the event at the time that it was recorded. */
void ftrace_run_handlers(struct ftrace_event *event);

/* What uname said of the machine, by its name in the metadata table; absent if unknown. */
struct bytes ftrace_system_fact(struct machine *machine, const char *name);

#endif
