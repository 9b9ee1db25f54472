/* critical_path: what a thread did during an interval, and for each of its sleeps what the thread
 * that ended that sleep was doing.
 *
 *     SELECT thread_name, state, slice_name, sum(dur)
 *     FROM critical_path(utid, ts, dur) GROUP BY 1, 2, 3;
 *
 * The walk keeps a stack of threads, each waiting for the next. A sleep hands its time to its
 * waker, whose own sleeps in that time are handed on in turn. A sleep stays with its thread if it
 * was for I/O, or was ended by an interrupt or by no known thread.
 *
 * A waker has to be awake, so the wake-ups down the stack are ever earlier. The walk insists on
 * that, which keeps a damaged trace from making it loop. */
#include "functions/sched/slice_timeline.h"
#include "functions/sched/thread_timeline.h"
#include "store/schema/sched.h"
#include "store/schema/slices.h"
#include "store/schema/tasks.h"

#define PATH_COLUMNS(COLUMN)                                                                     \
    COLUMN(ts, INT, "When the piece begins.")                                                    \
    COLUMN(dur, INT, "How long it lasts.")                                                       \
    COLUMN(utid, INT, "The thread that progress depended on.")                                   \
    COLUMN(state, TEXT, "Its state, as thread_state has it; NULL where the trace has none.")     \
    COLUMN(thread_name, TEXT, "Its name.")                                                       \
    COLUMN(process_name, TEXT, "The name of its process.")                                       \
    COLUMN(slice_name, TEXT, "The name of its innermost slice.")                                 \
    COLUMN(blocked_function, TEXT, "The kernel function that it was blocked in.")                \
    COLUMN(io_wait, INT, "1 if it was blocked on I/O.")                                          \
    COLUMN(cpu, INT, "The CPU that it ran on.")                                                  \
    COLUMN(depth, INT, "0 for the thread asked about, 1 for its waker, 2 for that one's waker.") \
    COLUMN(upid, INT, "Its process.")                                                            \
    COLUMN(slice_id, INT, "Its innermost slice.")                                                \
    COLUMN(thread_state_id, INT, "Its row of thread_state.")                                     \
    COLUMN(waiter_utid, INT, "The thread that waited for it directly; NULL at depth 0.")         \
    COLUMN(root_slice_id, INT, "The innermost slice of the thread asked about.")
TABLE_STRUCT(path, PATH_COLUMNS);

enum {
    UTID_ARGUMENT,
    TS_ARGUMENT,
    DUR_ARGUMENT,
    ARGUMENT_COUNT
};

struct link {
    row_id utid;
    row_id wakeup; /* the state with which it woke the thread before it; NO_ROW for the first */
    struct state_walk walk;
};

struct path {
    struct table_call *call;
    const struct thread_timeline *states;
    const struct slice_timeline *slices;
    bool follows_wakers;
    row_id root_slice;
    VEC(struct link) chain;
    struct pace pace;
};

static void add_rows(struct path *path, struct state_piece piece) {
    const struct trace *trace = path->call->trace;
    const struct thread_state_table *states = thread_state_table(trace);
    struct path_table *out = (struct path_table *)path->call->result;
    size_t depth = path->chain.count - 1;
    row_id utid = path->chain.items[depth].utid;
    row_id upid = column_row(&thread_table(trace)->upid, utid);
    struct slice_walk walk =
        slice_timeline_walk(path->slices, utid, piece.ts, saturating_add(piece.ts, piece.dur));
    for (struct slice_piece part; slice_walk_next(&walk, &part);) {
        row_id row = table_add_row(&out->base);
        column_set_int(&out->ts, row, part.ts);
        column_set_int(&out->dur, row, saturating_sub(part.end, part.ts));
        column_set_row(&out->utid, row, utid);
        column_set_string(&out->state, row, column_string(&states->state, piece.row));
        column_set_string(&out->thread_name, row, column_string(&thread_table(trace)->name, utid));
        column_set_string(&out->process_name, row,
                          column_string(&process_table(trace)->name, upid));
        column_set_string(&out->slice_name, row,
                          column_string(&slice_table(trace)->name, part.slice));
        column_set_string(&out->blocked_function, row,
                          column_string(&states->blocked_function, piece.row));
        column_set_int(&out->io_wait, row, column_int(&states->io_wait, piece.row));
        column_set_int(&out->cpu, row, column_int(&states->ucpu, piece.row));
        column_set_int(&out->depth, row, (int64_t)depth);
        column_set_row(&out->upid, row, upid);
        column_set_row(&out->slice_id, row, part.slice);
        column_set_row(&out->thread_state_id, row, piece.row);
        column_set_row(&out->waiter_utid, row, depth ? path->chain.items[depth - 1].utid : NO_ROW);
        column_set_row(&out->root_slice_id, row, path->root_slice);
    }
}

/* The thread that `piece` was a wait for, or NO_ROW. The time before a thread's first state is one
 * too, if another thread woke or created it. */
static row_id find_waker(const struct trace *trace, const struct link *link,
                         struct state_piece piece) {
    const struct thread_state_table *states = thread_state_table(trace);
    const struct thread_table *threads = thread_table(trace);
    struct bytes state = column_text(&states->state, piece.row);
    bool is_awake = state.size && state.data[0] == 'R';
    row_id wakeup = state_walk_following(&link->walk);
    row_id waker = column_row(&states->waker_utid, wakeup);
    if (is_awake || wakeup >= link->wakeup || waker >= threads->base.row_count ||
        waker == link->utid)
        return NO_ROW;
    /* An interrupt is put down to whichever thread happened to have the CPU. */
    bool by_interrupt =
        column_int(&states->irq_context, wakeup) == 1 || column_int(&threads->is_idle, waker) == 1;
    return by_interrupt || column_int(&states->io_wait, piece.row) == 1 ? NO_ROW : waker;
}

static void extend_chain(struct path *path, row_id utid, row_id wakeup, int64_t ts, int64_t end) {
    VEC_PUSH(&path->chain,
             (struct link){utid, wakeup, thread_timeline_walk(path->states, utid, ts, end)});
}

static void follow_chain(struct path *path) {
    while (path->chain.count && pace_step(&path->pace)) {
        struct link *link = VEC_LAST(&path->chain);
        struct state_piece piece;
        if (!state_walk_cover(&link->walk, &piece)) {
            path->chain.count--;
            continue;
        }
        row_id waker = path->follows_wakers ? find_waker(path->call->trace, link, piece) : NO_ROW;
        if (waker == NO_ROW)
            add_rows(path, piece);
        else
            extend_chain(path, waker, state_walk_following(&link->walk), piece.ts,
                         saturating_add(piece.ts, piece.dur));
    }
}

/* False if one is NULL, or with the call's error set. */
static bool read_arguments(struct table_call *call, int64_t given[ARGUMENT_COUNT]) {
    for (int i = 0; i < ARGUMENT_COUNT; i++) {
        int type = sqlite3_value_numeric_type(call->arguments[i]);
        if (type == SQLITE_NULL)
            return false;
        if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
            return error_set(call->error, "utid, ts and dur must be numbers");
        given[i] = sqlite3_value_int64(call->arguments[i]);
    }
    if ((uint64_t)given[UTID_ARGUMENT] >= thread_table(call->trace)->base.row_count)
        return error_set(call->error, "no thread has the utid %lld; look its tid up in thread",
                         (long long)given[UTID_ARGUMENT]);
    return given[DUR_ARGUMENT] >= OPEN_DURATION ||
           error_set(call->error, "dur must not be negative, but for -1: until the trace ends");
}

static void walk_path(struct table_call *call, bool follows_wakers) {
    int64_t given[ARGUMENT_COUNT] = {0};
    if (!read_arguments(call, given))
        return;
    struct path path = {.call = call,
                        .states = thread_timeline_of(call),
                        .slices = slice_timeline_of(call),
                        .follows_wakers = follows_wakers,
                        .pace = {&call->host->interrupt, call->error}};
    if (!path.states || !path.slices)
        return;
    row_id utid = (row_id)given[UTID_ARGUMENT];
    int64_t end = given[DUR_ARGUMENT] == OPEN_DURATION
                      ? call->trace->end_ts
                      : saturating_add(given[TS_ARGUMENT], given[DUR_ARGUMENT]);
    struct slice_walk walk = slice_timeline_walk(path.slices, utid, given[TS_ARGUMENT], end);
    for (struct slice_piece part; !call->error->code && slice_walk_next(&walk, &part);) {
        path.root_slice = part.slice;
        extend_chain(&path, utid, NO_ROW, part.ts, part.end);
        follow_chain(&path);
    }
    VEC_FREE(&path.chain);
}

static void run_critical_path(struct table_call *call) {
    walk_path(call, true);
}

static void run_thread_activity(struct table_call *call) {
    walk_path(call, false);
}

#define PATH_PARAMETERS                                                                      \
    {                                                                                        \
        {"utid", "LONG", "The thread."}, {"ts", "TIMESTAMP", "When the interval begins."}, { \
            "dur", "DURATION", "Its length; -1 for the rest of the trace."                   \
        }                                                                                    \
    }

DEFINE_TABLE_FUNCTION(_thread_activity,
                      .table = TABLE_DEF(_thread_activity, PATH_COLUMNS,
                                         "The same rows of one thread alone."),
                      .parameters = PATH_PARAMETERS, .needs_trace = true, .usual_rows = 8,
                      .run = run_thread_activity);

DEFINE_TABLE_FUNCTION(
    critical_path,
    .table =
        TABLE_DEF(critical_path, PATH_COLUMNS,
                  "What a thread was waiting for: its sleeps are replaced by what their wakers "
                  "did, across threads and processes. The rows cover the interval exactly, in "
                  "order of time."),
    .parameters = PATH_PARAMETERS, .needs_trace = true, .usual_rows = 64, .run = run_critical_path);
