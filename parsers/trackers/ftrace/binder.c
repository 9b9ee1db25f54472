/* Binder, Android's calls between processes, as slices joined by flows.
 *
 * A call is a "binder transaction" on the caller's thread until its reply arrives, and a "binder
 * reply" on the server's. A one-way call is an instant at each end. A call that fails gets no
 * reply, and only binder_command and binder_return tell of that, so each thread also has a stack
 * of the calls that it is part of, and how far each has come.
 */
#include "parsers/trackers/flow_tracker.h"
#include "parsers/trackers/ftrace/event.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_tracker.h"

#define BINDER_STRINGS(STRING)                       \
    STRING(category, "binder")                       \
    STRING(call, "binder transaction")               \
    STRING(reply, "binder reply")                    \
    STRING(one_way_call, "binder transaction async") \
    STRING(one_way_receipt, "binder async rcv")      \
    STRING(lock_waiting, "binder lock waiting")      \
    STRING(lock_held, "binder lock held")            \
    STRING(id, "transaction id")                     \
    STRING(node, "destination node")                 \
    STRING(process, "destination process")           \
    STRING(thread, "destination thread")             \
    STRING(thread_name, "destination name")          \
    STRING(is_reply, "reply transaction?")           \
    STRING(flags, "flags")                           \
    STRING(code, "code")                             \
    STRING(caller, "calling tid")                    \
    STRING(data_size, "data size")                   \
    STRING(offsets_size, "offsets size")

enum {
    FLAG_ONE_WAY = 0x01,
    FLAG_ROOT_OBJECT = 0x04,
    FLAG_STATUS_CODE = 0x08,
    FLAG_ACCEPT_FDS = 0x10,
};

enum stage {
    STAGE_UNCHANGED,
    /* The caller's. */
    CALL_COMMANDED,
    CALL_SENT,
    CALL_ACCEPTED,
    REPLY_ARRIVED,
    /* The server's. */
    CALL_ARRIVED,
    CALL_DELIVERED,
    REPLY_COMMANDED,
    REPLY_SENT,
    STAGE_DONE,
};

enum step {
    COMMAND_CALL,
    COMMAND_REPLY,
    SEND,
    RECEIVE_REPLY,
    RETURN_COMPLETE,
    RETURN_CALL,
    RETURN_REPLY,
    RETURN_FAILURE,
    STEP_COUNT
};

static const uint8_t next_stages[STAGE_DONE][STEP_COUNT] = {
    [CALL_COMMANDED] =
        {[SEND] = CALL_SENT, [RETURN_COMPLETE] = STAGE_DONE, [RETURN_FAILURE] = STAGE_DONE},
    [CALL_SENT] = {[RETURN_COMPLETE] = CALL_ACCEPTED, [RETURN_FAILURE] = STAGE_DONE},
    [CALL_ACCEPTED] = {[RECEIVE_REPLY] = REPLY_ARRIVED, [RETURN_FAILURE] = STAGE_DONE},
    [REPLY_ARRIVED] = {[RETURN_REPLY] = STAGE_DONE},
    /* Sending straight after receiving means that commands and returns are not being recorded. */
    [CALL_ARRIVED] = {[RETURN_CALL] = CALL_DELIVERED, [SEND] = STAGE_DONE},
    [CALL_DELIVERED] = {[COMMAND_REPLY] = REPLY_COMMANDED},
    [REPLY_COMMANDED] = {[SEND] = REPLY_SENT, [RETURN_FAILURE] = STAGE_DONE},
    [REPLY_SENT] = {[RETURN_COMPLETE] = STAGE_DONE, [RETURN_FAILURE] = STAGE_DONE},
};

/* The driver's protocol, from linux/android/binder.h. */
static const struct {
    uint32_t code;
    enum step step;
} protocol[] = {
    {0x40406300, COMMAND_CALL},  /* BC_TRANSACTION */
    {0x40486311, COMMAND_CALL},  /* BC_TRANSACTION_SG */
    {0x40406301, COMMAND_REPLY}, /* BC_REPLY */
    {0x40486312, COMMAND_REPLY}, /* BC_REPLY_SG */
    {0x80407202, RETURN_CALL},   /* BR_TRANSACTION */
    {0x80487202, RETURN_CALL},   /* BR_TRANSACTION_SEC_CTX */
    {0x80407203, RETURN_REPLY},  /* BR_REPLY */
    {0x7206, RETURN_COMPLETE},   /* BR_TRANSACTION_COMPLETE */
    {0x7213, RETURN_COMPLETE},   /* BR_ONEWAY_SPAM_SUSPECT */
    {0x7205, RETURN_FAILURE},    /* BR_DEAD_REPLY */
    {0x7211, RETURN_FAILURE},    /* BR_FAILED_REPLY */
    {0x7212, RETURN_FAILURE},    /* BR_FROZEN_REPLY */
    {0x7214, RETURN_FAILURE},    /* BR_TRANSACTION_PENDING_FROZEN */
};

struct frame {
    uint8_t stage;
    bool has_open_slice;
};

struct binder_thread {
    VEC(struct frame) frames;
    bool wants_lock, holds_lock;
};

struct transaction {
    int32_t id, node;
    uint32_t pid, caller, flags;
    string_id code;
    bool is_reply;
    row_id slice, track; /* the sender's */
    size_t next_unused;  /* counted from 1 */
};

#define STRING_MEMBER(member, text) string_id member;

struct binder {
    struct {
        BINDER_STRINGS(STRING_MEMBER)
    } strings;
    VEC(struct binder_thread) threads; /* by utid */
    VEC(struct transaction) transactions;
    size_t first_unused;  /* counted from 1 */
    struct map in_flight; /* from an id to a place in `transactions` */
    struct map flag_texts;
    struct map code_texts;
    struct args args;
};

static void init(void *state, struct machine *machine) {
    struct binder *binder = state;
#define INTERN_STRING(member, text) \
    binder->strings.member = trace_intern_text(machine->trace, text);
    BINDER_STRINGS(INTERN_STRING)
}

static void destroy(void *state) {
    struct binder *binder = state;
    VEC_FOR_EACH (&binder->threads, thread)
        VEC_FREE(&thread->frames);
    VEC_FREE(&binder->threads);
    VEC_FREE(&binder->transactions);
    map_free(&binder->in_flight);
    map_free(&binder->flag_texts);
    map_free(&binder->code_texts);
    args_free(&binder->args);
}

static const struct component binder_component = {
    .size = sizeof(struct binder), .init = init, .destroy = destroy};

/* An event, with the state that it acts on. */
struct action {
    const struct ftrace_event *event;
    struct binder *binder;
    struct binder_thread *thread;
};

/* On the running thread's track, with the args gathered so far. A NULL_STRING ends any slice. */
static struct slice_event own_slice(const struct action *action, string_id name) {
    const struct ftrace_event *event = action->event;
    return (struct slice_event){event->ts, track_of_thread(event->machine, event->utid),
                                name ? action->binder->strings.category : NULL_STRING, name,
                                &action->binder->args};
}

static row_id begin_slice(const struct action *action, string_id name) {
    struct slice_event slice = own_slice(action, name);
    return slice_begin(action->event->importer, &slice);
}

static row_id end_slice(const struct action *action, string_id name) {
    struct slice_event slice = own_slice(action, name);
    return slice_end(action->event->importer, &slice);
}

static row_id add_instant(const struct action *action, string_id name) {
    struct slice_event slice = own_slice(action, name);
    return slice_complete(action->event->importer, &slice, 0);
}

/* Returns the innermost call if the step moved it on to another stage. */
static struct frame *take_step(const struct action *action, enum step step) {
    struct binder_thread *thread = action->thread;
    if (!thread->frames.count)
        return NULL;
    struct frame *frame = VEC_LAST(&thread->frames);
    enum stage next = next_stages[frame->stage][step];
    if (next == STAGE_UNCHANGED)
        return NULL;
    bool expects_no_reply = next == CALL_ACCEPTED && !frame->has_open_slice;
    if (next != STAGE_DONE && !expects_no_reply) {
        frame->stage = next;
        return frame;
    }
    if (step == RETURN_FAILURE && frame->has_open_slice)
        end_slice(action, NULL_STRING);
    thread->frames.count--;
    return NULL;
}

static string_id flags_text(const struct action *action, uint32_t flags) {
    string_id text = (string_id)map_get(&action->binder->flag_texts, flags, NULL_STRING);
    if (text)
        return text;
    text = trace_intern_printf(
        action->event->trace, "0x%02x %s%s%s%s%s", flags,
        flags & FLAG_ONE_WAY ? "this is a one-way call: async, no return; " : "",
        flags & FLAG_ROOT_OBJECT ? "contents are the components root object; " : "",
        flags & FLAG_STATUS_CODE ? "contents are a 32-bit status code; " : "",
        flags & FLAG_ACCEPT_FDS ? "allow replies with file descriptors; " : "",
        flags ? "" : "No Flags Set");
    map_put(&action->binder->flag_texts, flags, text);
    return text;
}

static string_id code_text(const struct action *action, uint32_t code) {
    string_id text = (string_id)map_get(&action->binder->code_texts, code, NULL_STRING);
    if (text)
        return text;
    /* From text, the code stays as the kernel printed it. */
    int digits = action->event->symbols ? 2 : 1;
    text = trace_intern_printf(action->event->trace, "0x%0*x Java Layer Dependent", digits, code);
    map_put(&action->binder->code_texts, code, text);
    return text;
}

static void add_transaction_args(const struct action *action, const struct transaction *sent) {
    struct binder *binder = action->binder;
    args_add_int(&binder->args, binder->strings.id, sent->id);
    args_add_int(&binder->args, binder->strings.node, sent->node);
    args_add_int(&binder->args, binder->strings.process, sent->pid);
    args_add_bool(&binder->args, binder->strings.is_reply, sent->is_reply);
    args_add_string(&binder->args, binder->strings.flags, flags_text(action, sent->flags));
    args_add_string(&binder->args, binder->strings.code, sent->code);
    args_add_uint(&binder->args, binder->strings.caller, sent->caller);
}

/* Adds the args gathered so far, and the name of thread `utid`, to an open slice. */
static void name_destination(const struct action *action, row_id track, string_id slice_name,
                             row_id utid) {
    struct binder *binder = action->binder;
    string_id name = column_string(&thread_table(action->event->trace)->name, utid);
    if (name)
        args_add_string(&binder->args, binder->strings.thread_name, name);
    slice_add_args(action->event->importer,
                   &(struct slice_event){action->event->ts, track, binder->strings.category,
                                         slice_name, &binder->args});
}

static void keep_in_flight(struct binder *binder, const struct transaction *sent) {
    size_t place = binder->first_unused - 1;
    if (binder->first_unused) {
        binder->first_unused = binder->transactions.items[place].next_unused;
        binder->transactions.items[place] = *sent;
    } else if (VEC_PUSH(&binder->transactions, *sent)) {
        place = binder->transactions.count - 1;
    } else {
        return;
    }
    map_put(&binder->in_flight, (uint32_t)sent->id, (int64_t)place);
}

static bool take_in_flight(struct binder *binder, uint32_t id, struct transaction *sent) {
    const struct map_entry *entry = map_find(&binder->in_flight, id);
    if (!entry)
        return false;
    size_t place = (size_t)entry->number;
    map_remove(&binder->in_flight, id);
    *sent = binder->transactions.items[place];
    binder->transactions.items[place].next_unused = binder->first_unused;
    binder->first_unused = place + 1;
    return true;
}

static void on_send(const struct action *action) {
    const struct ftrace_event *event = action->event;
    struct binder *binder = action->binder;
    struct transaction sent = {
        .id = wire_int32(ftrace_field(event, "debug_id")),
        .node = wire_int32(ftrace_field(event, "target_node")),
        .pid = wire_uint32(ftrace_field(event, "to_proc")),
        .caller = (uint32_t)event->tid,
        .flags = wire_uint32(ftrace_field(event, "flags")),
        .code = code_text(action, wire_uint32(ftrace_field(event, "code"))),
        .is_reply = ftrace_int(event, "reply") == 1,
        .track = track_of_thread(event->machine, event->utid),
    };
    if (sent.is_reply) {
        uint32_t tid = wire_uint32(ftrace_field(event, "to_thread"));
        args_add_int(&binder->args, binder->strings.thread, tid);
        name_destination(action, sent.track, binder->strings.reply,
                         thread_get(event->machine, tid));
    }
    add_transaction_args(action, &sent);
    if (sent.is_reply)
        sent.slice = end_slice(action, NULL_STRING);
    else if (sent.flags & FLAG_ONE_WAY)
        sent.slice = add_instant(action, binder->strings.one_way_call);
    else
        sent.slice = begin_slice(action, binder->strings.call);
    keep_in_flight(binder, &sent);
    struct frame *frame = take_step(action, SEND);
    if (frame)
        frame->has_open_slice = !sent.is_reply && !(sent.flags & FLAG_ONE_WAY);
}

static void on_receive(const struct action *action) {
    const struct ftrace_event *event = action->event;
    struct binder *binder = action->binder;
    struct transaction sent;
    if (!take_in_flight(binder, wire_uint32(ftrace_field(event, "debug_id")), &sent))
        return;
    if (sent.is_reply) {
        take_step(action, RECEIVE_REPLY);
        end_slice(action, NULL_STRING);
        return;
    }
    row_id slice;
    if (sent.flags & FLAG_ONE_WAY) {
        add_transaction_args(action, &sent);
        slice = add_instant(action, binder->strings.one_way_receipt);
    } else {
        VEC_PUSH(&action->thread->frames, (struct frame){CALL_ARRIVED, true});
        args_add_uint(&binder->args, binder->strings.thread, (uint64_t)event->tid);
        name_destination(action, sent.track, binder->strings.call, event->utid);
        slice = begin_slice(action, binder->strings.reply);
    }
    if (sent.slice != NO_ROW && slice != NO_ROW)
        flow_link(event->importer, sent.slice, slice);
}

static void on_protocol(const struct action *action) {
    uint32_t code = wire_uint32(ftrace_field(action->event, "cmd"));
    for (size_t i = 0; i < ARRAY_COUNT(protocol); i++) {
        if (protocol[i].code != code)
            continue;
        if (protocol[i].step == COMMAND_CALL)
            VEC_PUSH(&action->thread->frames, (struct frame){CALL_COMMANDED});
        else
            take_step(action, protocol[i].step);
    }
}

static void on_allocate(const struct action *action) {
    const struct ftrace_event *event = action->event;
    struct binder *binder = action->binder;
    args_add_uint(&binder->args, binder->strings.data_size, ftrace_uint(event, "data_size"));
    args_add_uint(&binder->args, binder->strings.offsets_size, ftrace_uint(event, "offsets_size"));
    struct slice_event slice = own_slice(action, binder->strings.call);
    slice_add_args(event->importer, &slice);
}

/* Old kernels have one lock for the whole driver. */
static void on_lock(const struct action *action) {
    action->thread->wants_lock = true;
    begin_slice(action, action->binder->strings.lock_waiting);
}

static void on_locked(const struct action *action) {
    if (!action->thread->wants_lock)
        return;
    end_slice(action, NULL_STRING);
    begin_slice(action, action->binder->strings.lock_held);
    action->thread->wants_lock = false;
    action->thread->holds_lock = true;
}

static void on_unlock(const struct action *action) {
    if (action->thread->holds_lock)
        end_slice(action, action->binder->strings.lock_held);
    action->thread->holds_lock = false;
}

static const struct binder_event {
    const char *events;
    void (*act)(const struct action *action);
} binder_events[] = {
    {"binder_transaction", on_send},
    {"binder_transaction_received", on_receive},
    {"binder_command binder_return", on_protocol},
    {"binder_transaction_alloc_buf", on_allocate},
    {"binder_lock", on_lock},
    {"binder_locked", on_locked},
    {"binder_unlock", on_unlock},
};

static void parse_binder_event(const struct ftrace_event *event) {
    struct binder *binder = machine_component(event->machine, &binder_component);
    if (!binder || event->utid == NO_ROW || !VEC_EXTEND(&binder->threads, (size_t)event->utid + 1))
        return;
    const struct binder_event *row = event->data;
    row->act(&(struct action){event, binder, &binder->threads.items[event->utid]});
}

DEFINE_FTRACE_HANDLER(binder, FTRACE_ROWS(binder_events), .parse = parse_binder_event);
