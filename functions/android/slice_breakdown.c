/* slice_breakdown: where threads spent a window of time, by slice stack and scheduler state.
 *
 *     SELECT b.stack_name, b.state, b.dur_sum
 *     FROM android_startups s, slice_breakdown(s.ts, s.ts_end, s.package, TRUE) b;
 *
 * Each thread's window is cut into stretches that have one innermost slice, and those are cut again
 * wherever the thread changes state. The pieces are grouped by thread, stack and state. A stack is
 * a node in a tree of standardised names, so its text is put together only once, and only if a row
 * shows it.
 *
 * All the time in a slice is accounted for, whether or not the trace has the thread's state.
 * Between slices only states that ended count. A thread with no slice in the window has no rows. */
#include "base/buffer.h"
#include "base/sort.h"
#include "base/units.h"
#include "functions/sched/slice_timeline.h"
#include "functions/sched/thread_timeline.h"
#include "functions/slices/standard_name.h"
#include "store/schema/sched.h"
#include "store/schema/slices.h"
#include "store/schema/tasks.h"

#define BREAKDOWN_COLUMNS(COLUMN)                                                             \
    COLUMN(process_name, TEXT, "The name of the process.")                                    \
    COLUMN(thread_name, TEXT, "The name of the thread.")                                      \
    COLUMN(state, TEXT, "The thread's state in words, such as Running; or Unknown.")          \
    COLUMN(stack_name, TEXT, "Standardised slice names, outermost first, or [No slice].")     \
    COLUMN(dur_sum, REAL, "Self time of the stack in that state, in milliseconds.")           \
    COLUMN(dur_min, REAL, "The shortest unbroken piece of that time, in milliseconds.")       \
    COLUMN(dur_max, REAL, "The longest piece, in milliseconds.")                              \
    COLUMN(dur_mean, REAL, "The mean length of a piece, in milliseconds.")                    \
    COLUMN(dur_median, REAL, "The median length of a piece, in milliseconds.")                \
    COLUMN(dur_25_percentile, REAL, "The 25th percentile of those lengths, in milliseconds.") \
    COLUMN(dur_75_percentile, REAL, "The 75th percentile, in milliseconds.")                  \
    COLUMN(dur_95_percentile, REAL, "The 95th percentile, in milliseconds.")                  \
    COLUMN(dur_99_percentile, REAL, "The 99th percentile, in milliseconds.")                  \
    COLUMN(count, INT, "The number of pieces.")                                               \
    COLUMN(upid, INT, "The process.")                                                         \
    COLUMN(utid, INT, "The thread.")
TABLE_STRUCT(breakdown, BREAKDOWN_COLUMNS);

enum {
    START_ARGUMENT,
    END_ARGUMENT,
    PROCESS_ARGUMENT,
    MAIN_THREAD_ARGUMENT
};

enum {
    NO_SLICE = 0,          /* the root of the tree of stacks */
    MAX_STACK_NAMES = 512, /* deeper slices count toward their ancestor, to bound the text */
};

enum io_wait {
    IO_UNKNOWN,
    IO_NO,
    IO_YES,
    IO_KINDS
};

/* A state that is not listed keeps its own name. */
static const struct {
    const char *state;
    const char *words[IO_KINDS]; /* only the first, where I/O makes no difference */
} state_words[] = {
    {"R", {"Runnable"}},
    {"R+", {"Runnable (Preempted)"}},
    {"S", {"Interruptible sleep"}},
    {"D",
     {"Uninterruptible sleep", "Uninterruptible sleep (non-IO)", "Uninterruptible sleep (IO)"}},
    {"DK",
     {"Uninterruptible sleep + Wake-kill", "Uninterruptible sleep + Wake-kill (non-IO)",
      "Uninterruptible sleep + Wake-kill (IO)"}},
};

struct stack {
    uint32_t parent;
    uint32_t depth; /* the number of names */
    string_id name;
    string_id text; /* of the whole stack, once a row has needed it */
};

struct group {
    row_id utid;
    uint32_t stack;
    string_id state;
    row_id count;
    row_id first; /* where its pieces begin, once they are sorted */
    int64_t total;
};

struct piece {
    int64_t dur;
    row_id group;
};

struct breakdown {
    struct table_call *call;
    const struct slice_table *slices;
    const struct thread_timeline *timeline;
    const struct slice_timeline *innermost;
    struct string_pool *pool; /* the result's */
    int64_t start, end;
    struct pace pace;

    VEC(struct stack) stacks;
    VEC(struct group) groups;
    VEC(struct piece) pieces;

    struct map standard_names; /* from a slice's name */
    struct map state_names;    /* from a state and an enum io_wait */
    struct map slice_stacks;   /* from a slice */
    struct map children;       /* from a stack and a name to a stack */
    struct map thread_groups;  /* from a stack and a state to a group of the current thread */
    struct buffer text;
    row_list unstacked; /* scratch: a slice and its ancestors, until one whose stack is known */
};

static uint64_t pair_key(uint32_t first, uint32_t second) {
    return (uint64_t)first << 32 | second;
}

static bool keep_going(struct breakdown *b) {
    return !b->call->error->code && pace_step(&b->pace);
}

static string_id standard_name(struct breakdown *b, row_id slice) {
    string_id raw = column_string(&b->slices->name, slice);
    string_id name = (string_id)map_get(&b->standard_names, raw, NULL_STRING);
    if (!name) {
        struct bytes text =
            raw ? android_standard_slice_name(string_pool_get(b->pool, raw), &b->text)
                : BYTES("[Unnamed]");
        name = string_pool_intern(b->pool, text);
        map_put(&b->standard_names, raw, name);
    }
    return name;
}

static uint32_t child_stack(struct breakdown *b, uint32_t parent, string_id name) {
    uint32_t depth = b->stacks.items[parent].depth;
    if (depth == MAX_STACK_NAMES)
        return parent;
    uint32_t stack = (uint32_t)map_get(&b->children, pair_key(parent, name), NO_SLICE);
    if (stack == NO_SLICE && VEC_PUSH(&b->stacks, (struct stack){parent, depth + 1, name})) {
        stack = (uint32_t)b->stacks.count - 1;
        map_put(&b->children, pair_key(parent, name), stack);
    }
    return stack;
}

static uint32_t stack_of(struct breakdown *b, row_id slice) {
    uint32_t stack = NO_SLICE;
    while (slice != NO_ROW && !(stack = (uint32_t)map_get(&b->slice_stacks, slice, NO_SLICE))) {
        VEC_PUSH(&b->unstacked, slice);
        row_id parent = column_row(&b->slices->parent_id, slice);
        slice = parent < slice ? parent : NO_ROW;
    }
    for (; b->unstacked.count; b->unstacked.count--) {
        stack = child_stack(b, stack, standard_name(b, *VEC_LAST(&b->unstacked)));
        map_put(&b->slice_stacks, *VEC_LAST(&b->unstacked), stack);
    }
    return stack;
}

static string_id stack_text(struct breakdown *b, uint32_t id) {
    struct stack *stack = &b->stacks.items[id];
    if (!stack->text) {
        string_id names[MAX_STACK_NAMES];
        size_t count = 0;
        for (; id != NO_SLICE; id = b->stacks.items[id].parent)
            names[count++] = b->stacks.items[id].name;
        b->text.size = 0;
        while (count--) {
            buffer_append(&b->text, string_pool_get(b->pool, names[count]));
            buffer_append_text(&b->text, count ? " > " : "");
        }
        stack->text = string_pool_intern(b->pool, buffer_bytes(&b->text));
    }
    return stack->text;
}

static string_id state_name(struct breakdown *b, const struct thread_state_table *states,
                            row_id row) {
    string_id state = column_string(&states->state, row);
    int64_t io_wait = column_int(&states->io_wait, row);
    enum io_wait io = io_wait == NULL_INT ? IO_UNKNOWN : (io_wait ? IO_YES : IO_NO);
    string_id name = (string_id)map_get(&b->state_names, pair_key(state, io), NULL_STRING);
    if (name)
        return name;
    name = state ? state : string_pool_intern(b->pool, BYTES("Unknown"));
    for (size_t i = 0; i < ARRAY_COUNT(state_words); i++) {
        const char *const *words = state_words[i].words;
        if (bytes_is(string_pool_get(b->pool, state), state_words[i].state))
            name = string_pool_intern(b->pool, bytes_of(words[io] ? words[io] : words[IO_UNKNOWN]));
    }
    map_put(&b->state_names, pair_key(state, io), name);
    return name;
}

static bool is_asked_for(const struct table_call *call, row_id utid) {
    const struct thread_table *threads = thread_table(call->trace);
    sqlite3_value *pattern = call->arguments[PROCESS_ARGUMENT];
    sqlite3_value *main_only = call->arguments[MAIN_THREAD_ARGUMENT];
    if (main_only && sqlite3_value_int64(main_only) &&
        column_int(&threads->is_main_thread, utid) != 1)
        return false;
    struct bytes glob = pattern ? host_read_text(pattern) : NO_BYTES;
    const char *name =
        column_text(&process_table(call->trace)->name, column_row(&threads->upid, utid)).data;
    return !glob.size || sqlite3_strglob(glob.data, name ? name : "") == 0;
}

static uint64_t piece_length_key(const struct breakdown *b, row_id piece) {
    return (uint64_t)b->pieces.items[piece].dur;
}
static uint64_t piece_group_key(const struct breakdown *b, row_id piece) {
    return b->pieces.items[piece].group;
}
static uint64_t largest_group_key(const struct breakdown *b, row_id group) {
    return (uint64_t)(INT64_MAX - b->groups.items[group].total);
}

/* Stable, so for two keys sort by the lesser first. */
static bool sort_by(const struct breakdown *b, row_id *rows, size_t count,
                    uint64_t (*key)(const struct breakdown *b, row_id row)) {
    uint64_t *keys = mem_alloc(count, sizeof *keys);
    for (size_t i = 0; keys && i < count; i++)
        keys[i] = key(b, rows[i]);
    bool sorted = keys && sort_rows_by_keys(rows, keys, count);
    mem_free(keys);
    return sorted;
}

static void add_piece(struct breakdown *b, row_id utid, uint32_t stack, string_id state,
                      int64_t dur) {
    row_id group = map_get_row(&b->thread_groups, pair_key(stack, state));
    if (group == NO_ROW) {
        group = (row_id)b->groups.count;
        if (!VEC_PUSH(&b->groups, (struct group){utid, stack, state}))
            return;
        map_put(&b->thread_groups, pair_key(stack, state), group);
    }
    if (VEC_PUSH(&b->pieces, (struct piece){dur, group})) {
        b->groups.items[group].count++;
        b->groups.items[group].total = saturating_add(b->groups.items[group].total, dur);
    }
}

static void add_stretch(struct breakdown *b, row_id utid, struct slice_piece stretch) {
    uint32_t stack = stack_of(b, stretch.slice);
    struct state_walk walk = thread_timeline_walk(b->timeline, utid, stretch.ts, stretch.end);
    bool (*next)(struct state_walk *, struct state_piece *) =
        stack == NO_SLICE ? state_walk_next : state_walk_cover;
    for (struct state_piece piece; keep_going(b) && next(&walk, &piece);) {
        if (piece.dur)
            add_piece(b, utid, stack, state_name(b, walk.states, piece.row), piece.dur);
    }
}

static bool has_slice(struct slice_walk walk) {
    for (struct slice_piece stretch; slice_walk_next(&walk, &stretch);)
        if (stretch.slice != NO_ROW)
            return true;
    return false;
}

static void add_thread(struct breakdown *b, row_id utid) {
    struct slice_walk walk = slice_timeline_walk(b->innermost, utid, b->start, b->end);
    if (!has_slice(walk) || !is_asked_for(b->call, utid))
        return;
    map_free(&b->thread_groups);
    map_free(&b->slice_stacks);
    for (struct slice_piece stretch; keep_going(b) && slice_walk_next(&walk, &stretch);)
        add_stretch(b, utid, stretch);
}

/* In milliseconds, interpolated between the two nearest of the pieces, which ascend. */
static double quantile(const struct breakdown *b, const row_id *pieces, row_id count,
                       double fraction) {
    double rank = fraction * (count - 1);
    row_id below = (row_id)rank;
    double low = (double)b->pieces.items[pieces[below]].dur;
    double high = (double)b->pieces.items[pieces[min_size(below + 1, count - 1)]].dur;
    return (low + (high - low) * (rank - below)) / NS_PER_MS;
}

static void add_row(struct breakdown *b, const struct group *group, const row_id *pieces) {
    struct breakdown_table *out = (struct breakdown_table *)b->call->result;
    const struct thread_table *threads = thread_table(b->call->trace);
    const struct process_table *processes = process_table(b->call->trace);
    const struct {
        struct column *column;
        double fraction;
    } quantiles[] = {
        {&out->dur_min, 0},
        {&out->dur_25_percentile, 0.25},
        {&out->dur_median, 0.5},
        {&out->dur_75_percentile, 0.75},
        {&out->dur_95_percentile, 0.95},
        {&out->dur_99_percentile, 0.99},
        {&out->dur_max, 1},
    };
    row_id row = table_add_row(&out->base);
    row_id upid = column_row(&threads->upid, group->utid);
    column_set_string(&out->process_name, row, column_string(&processes->name, upid));
    column_set_string(&out->thread_name, row, column_string(&threads->name, group->utid));
    column_set_string(&out->state, row, group->state);
    column_set_string(&out->stack_name, row, stack_text(b, group->stack));
    column_set_real(&out->dur_sum, row, (double)group->total / NS_PER_MS);
    column_set_real(&out->dur_mean, row, (double)group->total / NS_PER_MS / group->count);
    for (size_t i = 0; i < ARRAY_COUNT(quantiles); i++)
        column_set_real(quantiles[i].column, row,
                        quantile(b, pieces, group->count, quantiles[i].fraction));
    column_set_int(&out->count, row, group->count);
    column_set_row(&out->upid, row, upid);
    column_set_row(&out->utid, row, group->utid);
}

static void add_rows(struct breakdown *b) {
    row_id *pieces = sort_identity(b->pieces.count);
    row_id *order = sort_identity(b->groups.count);
    if (pieces && order && sort_by(b, pieces, b->pieces.count, piece_length_key) &&
        sort_by(b, pieces, b->pieces.count, piece_group_key) &&
        sort_by(b, order, b->groups.count, largest_group_key)) {
        row_id first = 0;
        VEC_FOR_EACH (&b->groups, group) {
            group->first = first;
            first += group->count;
        }
        for (size_t i = 0; i < b->groups.count && keep_going(b); i++) {
            const struct group *group = &b->groups.items[order[i]];
            if (group->count)
                add_row(b, group, pieces + group->first);
        }
    }
    mem_free(pieces);
    mem_free(order);
}

static int64_t read_bound(struct table_call *call, int argument, int64_t if_null) {
    sqlite3_value *value = call->arguments[argument];
    int type = sqlite3_value_numeric_type(value);
    if (type == SQLITE_TEXT || type == SQLITE_BLOB)
        error_set(call->error, "the %s must be a timestamp in nanoseconds, or NULL",
                  argument == START_ARGUMENT ? "start" : "end");
    return type == SQLITE_NULL ? if_null : sqlite3_value_int64(value);
}

static void free_breakdown(struct breakdown *b) {
    map_free(&b->slice_stacks);
    VEC_FREE(&b->stacks);
    VEC_FREE(&b->groups);
    VEC_FREE(&b->pieces);
    VEC_FREE(&b->unstacked);
    map_free(&b->standard_names);
    map_free(&b->state_names);
    map_free(&b->children);
    map_free(&b->thread_groups);
    buffer_free(&b->text);
}

static void run_breakdown(struct table_call *call) {
    struct breakdown b = {
        .call = call,
        .slices = slice_table(call->trace),
        .timeline = thread_timeline_of(call),
        .innermost = slice_timeline_of(call),
        .pace = {&call->host->interrupt, call->error},
        .pool = call->result->pool,
        .start = read_bound(call, START_ARGUMENT, call->trace->start_ts),
        .end = read_bound(call, END_ARGUMENT, call->trace->end_ts),
    };
    struct stack root = {.text = string_pool_intern(b.pool, BYTES("[No slice]"))};
    if (b.timeline && b.innermost && VEC_PUSH(&b.stacks, root)) {
        for (row_id utid = 0; utid < thread_table(call->trace)->base.row_count; utid++)
            add_thread(&b, utid);
        add_rows(&b);
    }
    free_breakdown(&b);
}

DEFINE_TABLE_FUNCTION(
    slice_breakdown,
    .table = TABLE_DEF(slice_breakdown, BREAKDOWN_COLUMNS,
                       "Self time in a window by process, thread, slice stack and thread state, "
                       "largest first."),
    .parameters = {{"start", "TIMESTAMP", "When the window begins; NULL for the trace's start."},
                   {"end", "TIMESTAMP", "When it ends; NULL for the trace's end."},
                   {"process_glob", "STRING", "Only processes whose name matches; NULL for all.",
                    .optional = true},
                   {"main_thread_only", "BOOL", "Only the main thread of each process.",
                    .optional = true}},
    .needs_trace = true, .run = run_breakdown);
