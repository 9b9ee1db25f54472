/* What becomes of an ftrace event when its turn comes: a row of ftrace_event, and a call to each
 * of its handlers. The binary and the text reader both end here.
 *
 * Three events in four repeat a recent one but for their time and thread. The dispatcher remembers
 * what came of recent messages, so that a repeat is hashed and neither stored nor decoded.
 */
#ifndef PARSERS_TRACKERS_FTRACE_DISPATCH_H
#define PARSERS_TRACKERS_FTRACE_DISPATCH_H

#include "base/hash.h"
#include "parsers/load/stats.h"
#include "parsers/trackers/ftrace/event.h"
#include "store/schema/sched.h"

extern const struct stat_def stat_ftrace_cpu_has_data_loss;
/* A line of text, or an atrace mark, that makes no sense. */
extern const struct stat_def stat_systrace_parse_failure;

enum {
    /* A power of two, small enough that they stay in the processor's cache. */
    FTRACE_RECENT_MESSAGES = 1 << 11
};

struct recent_message {
    uint64_t hash;
    row_id arg_set;
    bool has_memo;
    struct ftrace_memo memo;
};

struct ftrace_dispatcher {
    struct trace *trace;
    struct ftrace_event_table *table;
    struct args args; /* of the message being stored */
    struct recent_message recent[FTRACE_RECENT_MESSAGES];
};

/* NULL if memory runs out. It lasts as long as the load. */
MUST_CHECK struct ftrace_dispatcher *ftrace_dispatcher_of(struct machine *machine);

/* The place for a message that `decoder` reads. If `*is_new`, the caller stores its args. */
static ALWAYS_INLINE struct recent_message *ftrace_recall(struct ftrace_dispatcher *dispatcher,
                                                          uint32_t decoder, struct bytes message,
                                                          bool *is_new) {
    uint64_t hash = hash_bytes(message) + decoder;
    struct recent_message *recent = &dispatcher->recent[hash % FTRACE_RECENT_MESSAGES];
    *is_new = recent->hash != hash;
    recent->hash = hash;
    return recent;
}

/* Makes dispatcher->args the args of a new message. */
static inline void ftrace_store_args(struct ftrace_dispatcher *dispatcher,
                                     struct recent_message *recent) {
    recent->arg_set = arg_store_commit_unique(&dispatcher->trace->args, &dispatcher->args);
    recent->has_memo = false;
}

struct ftrace_row {
    int64_t ts;
    string_id name;
    row_id utid;
    int64_t ucpu;
    row_id arg_set;
    uint16_t common_flags;
};

static ALWAYS_INLINE void ftrace_add_row(struct ftrace_event_table *table,
                                         struct ftrace_row values) {
    row_id row = table_add_row(&table->base);
    column_set_int(&table->ts, row, values.ts);
    column_set_string(&table->name, row, values.name);
    column_set_row(&table->utid, row, values.utid);
    column_set_int(&table->ucpu, row, values.ucpu);
    column_set_row(&table->arg_set_id, row, values.arg_set);
    column_set_int(&table->common_flags, row, values.common_flags);
}

/* Points event->fields at `fields`, and fills them from the payload. */
static ALWAYS_INLINE void ftrace_index_fields(struct ftrace_event *event,
                                              struct wire_field fields[FTRACE_MAX_FIELDS + 1]) {
    wire_index(event->payload, fields, event->kind->field_count + 1);
    event->fields = fields;
}

/* Adds the event's row. Unless `row_only`, it then calls each handler that takes the event at the
 * time that it was recorded. Not for sched_switch. */
void ftrace_dispatch(struct ftrace_dispatcher *dispatcher, struct ftrace_event *event, int64_t ucpu,
                     bool row_only);

/* What uname said of the machine, by its name in the metadata table; absent if unknown. */
struct bytes ftrace_system_fact(struct machine *machine, const char *name);

#endif
