/* What becomes of an ftrace event: its message is stored as an arg set, and when its turn comes it
 * gets a row of ftrace_event and a call to each of its handlers. Every reader of ftrace ends here.
 *
 * Three events in four repeat a recent one but for their time and thread. Such a repeat shares the
 * earlier one's arg set, and whatever a handler made of it, so it is neither stored nor decoded.
 */
#ifndef PARSERS_TRACKERS_FTRACE_DISPATCH_H
#define PARSERS_TRACKERS_FTRACE_DISPATCH_H

#include "parsers/load/stats.h"
#include "parsers/trackers/ftrace/event.h"
#include "parsers/trackers/ftrace/row_writer.h"

extern const struct stat_def stat_ftrace_cpu_has_data_loss;
/* A line of text, or an atrace mark, that makes no sense. */
extern const struct stat_def stat_systrace_parse_failure;

/* Powers of two, small enough that they stay in the processor's cache. */
enum {
    FTRACE_RECENT_MESSAGES = 1 << 12,
    FTRACE_RECENT_MEMOS = 1 << 12
};

struct recent_message {
    size_t end; /* of its bytes in the store's records; 0 if the place is unused */
    uint32_t hash, size, decoder;
    row_id arg_set;
};

struct recent_memo {
    row_id arg_set; /* whose message it was made from; NO_ROW if it cannot be used again */
    struct ftrace_memo memo;
};

struct ftrace_dispatcher {
    struct trace *trace;
    struct backlog *rows; /* of the whole load */
    struct args args;     /* scratch */
    struct buffer message;
    struct recent_message messages[FTRACE_RECENT_MESSAGES];
    struct recent_memo memos[FTRACE_RECENT_MEMOS];
};

/* NULL if memory runs out. It lasts as long as the load. */
MUST_CHECK struct ftrace_dispatcher *ftrace_dispatcher_of(struct machine *machine);

/* Stores the event's message, and adds its row. Unless `row_only`, it then calls each handler that
 * takes the event at the time that it was recorded. Not for sched_switch. */
void ftrace_dispatch(struct ftrace_dispatcher *dispatcher, struct ftrace_event *event, int64_t ucpu,
                     bool row_only);

/* The same in two steps, so that only an arg set's id need wait in the sorter. They are for a kind
 * whose message means the same at any time and in any sequence. */
static inline bool ftrace_kind_stands_alone(const struct ftrace_kind *kind) {
    return !kind->symbol_field && kind->number != FTRACE_GENERIC;
}

static ALWAYS_INLINE struct recent_message *ftrace_recent(struct ftrace_dispatcher *dispatcher,
                                                          uint32_t number, uint32_t hash) {
    return &dispatcher->messages[(hash + number) % FTRACE_RECENT_MESSAGES];
}

/* What ftrace_store_message will read is seldom in cache. The first of these asks for its place
 * among the recent messages, and the second, some time later, for the bytes that lie there. */
static ALWAYS_INLINE void ftrace_prefetch_place(struct ftrace_dispatcher *dispatcher,
                                                uint32_t number, uint32_t hash) {
    __builtin_prefetch(ftrace_recent(dispatcher, number, hash));
}
static ALWAYS_INLINE void ftrace_prefetch_bytes(struct ftrace_dispatcher *dispatcher,
                                                uint32_t number, uint32_t hash) {
    const struct recent_message *recent = ftrace_recent(dispatcher, number, hash);
    if (recent->end)
        __builtin_prefetch(dispatcher->trace->args.records.data + recent->end - recent->size);
}

/* `hash` is the message's hash_bytes. An empty message gives NO_ROW. */
static ALWAYS_INLINE row_id ftrace_store_message(struct ftrace_dispatcher *dispatcher,
                                                 const struct ftrace_kind *kind,
                                                 struct bytes message, uint32_t hash) {
    struct arg_store *store = &dispatcher->trace->args;
    struct recent_message *recent = ftrace_recent(dispatcher, kind->number, hash);
    if (recent->hash == hash && recent->end && recent->decoder == kind->decoder &&
        bytes_equal((struct bytes){store->records.data + recent->end - recent->size, recent->size},
                    message))
        return recent->arg_set;
    row_id set = arg_store_commit_deferred(store, kind->decoder, message);
    *recent = (struct recent_message){set == NO_ROW ? 0 : store->records.size, hash,
                                      (uint32_t)message.size, kind->decoder, set};
    return set;
}

void ftrace_decode_for_handlers(struct ftrace_dispatcher *dispatcher, struct ftrace_event *event,
                                row_id arg_set);

/* event->payload may be absent: it is then taken from the arg set, if a handler needs it. */
static ALWAYS_INLINE void ftrace_dispatch_stored(struct ftrace_dispatcher *dispatcher,
                                                 struct ftrace_event *event, int64_t ucpu,
                                                 row_id arg_set, bool row_only) {
    const struct ftrace_kind *kind = event->kind;
    ftrace_queue_row(dispatcher->rows,
                     (struct ftrace_row){event->ts, kind->name_id, event->utid, ucpu, arg_set});
    if (row_only || !kind->bindings.count)
        return;
    struct recent_memo *recent = &dispatcher->memos[arg_set % FTRACE_RECENT_MEMOS];
    if (recent->arg_set != arg_set || arg_set == NO_ROW) {
        ftrace_decode_for_handlers(dispatcher, event, arg_set);
        return;
    }
    event->memo = &recent->memo;
    event->handler = kind->bindings.items->handler;
    event->data = kind->bindings.items->data;
    event->handler->parse(event);
}

/* Points event->fields at `fields`, and fills them from the payload. */
static ALWAYS_INLINE void ftrace_index_fields(struct ftrace_event *event,
                                              struct wire_field fields[FTRACE_MAX_FIELDS + 1]) {
    wire_index(event->payload, fields, event->kind->field_count + 1);
    event->fields = fields;
}

/* What uname said of the machine, by its name in the metadata table; absent if unknown. */
struct bytes ftrace_system_fact(struct machine *machine, const char *name);

#endif
