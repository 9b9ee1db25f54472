/* The thread timeline, and the table function that gives the library access to it:
 *
 *     SELECT s.id, t.state, sum(t.dur)
 *     FROM thread_slice s, _thread_states_during(s.utid, s.ts, s.dur) t GROUP BY 1, 2;
 *
 * Unlike a span join it reads only the states that it returns, and the stretches may overlap. */
#include "functions/sched/thread_timeline.h"

#include "base/sort.h"
#include "store/schema/sched.h"
#include "store/schema/tasks.h"

struct thread_timeline {
    const struct thread_state_table *states;
    int64_t trace_end;
    row_id thread_count;
    row_id *first; /* for each utid and one more: where its states begin in `rows` */
    row_id *rows;
};

static void destroy_timeline(void *product) {
    struct thread_timeline *timeline = product;
    mem_free(timeline->first);
    mem_free(timeline->rows);
    mem_free(timeline);
}

static bool sort_by_column(row_id *rows, uint64_t *keys, row_id count,
                           const struct column *column) {
    for (row_id i = 0; i < count; i++)
        keys[i] = sort_key_of_int(column_int(column, rows[i]));
    return sort_rows_by_keys(rows, keys, count);
}

static bool fill_timeline(struct thread_timeline *timeline) {
    const struct thread_state_table *states = timeline->states;
    row_id count = states->base.row_count;
    timeline->first = mem_alloc((size_t)timeline->thread_count + 1, sizeof *timeline->first);
    timeline->rows = sort_identity(count);
    uint64_t *keys = mem_alloc(count, sizeof *keys);
    bool sorted = timeline->first && timeline->rows && keys &&
                  sort_by_column(timeline->rows, keys, count, &states->ts) &&
                  sort_by_column(timeline->rows, keys, count, &states->utid);
    mem_free(keys);
    row_id at = 0;
    for (int64_t utid = 0; sorted && utid <= timeline->thread_count; utid++) {
        while (at < count && column_int(&states->utid, timeline->rows[at]) < utid)
            at++;
        timeline->first[utid] = at;
    }
    return sorted;
}

static void *build_timeline(struct trace *trace, void *context, struct error *error) {
    (void)context;
    struct thread_timeline *timeline = mem_zalloc(1, sizeof *timeline);
    if (timeline) {
        timeline->states = thread_state_table(trace);
        timeline->trace_end = trace->end_ts;
        timeline->thread_count = thread_table(trace)->base.row_count;
        if (fill_timeline(timeline))
            return timeline;
        destroy_timeline(timeline);
    }
    error_set_memory(error);
    return NULL;
}

const struct thread_timeline *thread_timeline_of(struct table_call *call) {
    static const char key;
    struct trace_lazy_result product = {.key = &key,
                                        .build = build_timeline,
                                        .destroy = destroy_timeline,
                                        .interrupt = &call->host->interrupt};
    return trace_lazy_result(call->trace, &product, call->error);
}

struct state_walk thread_timeline_walk(const struct thread_timeline *timeline, int64_t utid,
                                       int64_t start, int64_t end) {
    struct state_walk walk = {
        .states = timeline->states, .start = start, .end = end, .trace_end = timeline->trace_end};
    if (utid < 0 || utid >= timeline->thread_count || start >= end)
        return walk;
    row_id first = timeline->first[utid];
    row_id low = first;
    row_id high = timeline->first[utid + 1];
    walk.last = timeline->rows + high;
    while (low < high) {
        row_id middle = low + (high - low) / 2;
        if (column_int(&walk.states->ts, timeline->rows[middle]) < start)
            low = middle + 1;
        else
            high = middle;
    }
    /* The state before the first that begins in the stretch may reach into it. */
    walk.next = timeline->rows + (low > first ? low - 1 : low);
    return walk;
}

bool state_walk_next(struct state_walk *walk, struct state_piece *piece) {
    while (walk->next != walk->last) {
        row_id row = *walk->next++;
        int64_t ts = column_int(&walk->states->ts, row);
        int64_t dur = column_int(&walk->states->dur, row);
        if (ts >= walk->end)
            return false;
        int64_t end = min_int(saturating_add(ts, dur), walk->end);
        if (dur < 0 || (ts < walk->start && end <= walk->start))
            continue;
        ts = max_int(ts, walk->start);
        *piece = (struct state_piece){row, ts, saturating_sub(end, ts)};
        return true;
    }
    return false;
}

bool state_walk_cover(struct state_walk *walk, struct state_piece *piece) {
    if (walk->start >= walk->end)
        return false;
    row_id row = NO_ROW;
    int64_t end = walk->end;
    while (row == NO_ROW && walk->next != walk->last) {
        int64_t ts = column_int(&walk->states->ts, *walk->next);
        if (ts > walk->start) {
            end = min_int(end, ts);
            break;
        }
        row_id candidate = *walk->next++;
        int64_t dur = column_int(&walk->states->dur, candidate);
        int64_t until = dur < 0 ? walk->trace_end : saturating_add(ts, dur);
        if (walk->next != walk->last)
            until = min_int(until, column_int(&walk->states->ts, *walk->next));
        if (until > walk->start) {
            row = candidate;
            end = min_int(end, until);
        }
    }
    *piece = (struct state_piece){row, walk->start, saturating_sub(end, walk->start)};
    walk->start = end;
    return true;
}

#define STATES_DURING_COLUMNS(COLUMN)                            \
    COLUMN(id, INT, "The row of thread_state.")                  \
    COLUMN(ts, INT, "When its overlap with the stretch begins.") \
    COLUMN(dur, INT, "The length of the overlap.")               \
    COLUMN(state, TEXT, "As in thread_state.")                   \
    COLUMN(io_wait, INT, "As in thread_state.")                  \
    COLUMN(blocked_function, TEXT, "As in thread_state.")        \
    COLUMN(cpu, INT, "As in thread_state.")                      \
    COLUMN(irq_context, INT, "As in thread_state.")
TABLE_STRUCT(states_during, STATES_DURING_COLUMNS);

enum {
    UTID_ARGUMENT,
    TS_ARGUMENT,
    DUR_ARGUMENT,
    ARGUMENT_COUNT
};

static void add_states(struct table_call *call,
                       bool (*next)(struct state_walk *walk, struct state_piece *piece)) {
    int64_t given[ARGUMENT_COUNT];
    for (int i = 0; i < ARGUMENT_COUNT; i++) {
        if (sqlite3_value_type(call->arguments[i]) == SQLITE_NULL)
            return;
        given[i] = sqlite3_value_int64(call->arguments[i]);
    }
    const struct thread_timeline *timeline = thread_timeline_of(call);
    if (!timeline)
        return;
    struct states_during_table *out = (struct states_during_table *)call->result;
    struct state_walk walk =
        thread_timeline_walk(timeline, given[UTID_ARGUMENT], given[TS_ARGUMENT],
                             saturating_add(given[TS_ARGUMENT], given[DUR_ARGUMENT]));
    const struct thread_state_table *states = walk.states;
    for (struct state_piece piece; next(&walk, &piece);) {
        if (piece.row == NO_ROW)
            continue;
        row_id row = table_add_row(call->result);
        column_set_row(&out->id, row, piece.row);
        column_set_int(&out->ts, row, piece.ts);
        column_set_int(&out->dur, row, piece.dur);
        column_set_string(&out->state, row, column_string(&states->state, piece.row));
        column_set_int(&out->io_wait, row, column_int(&states->io_wait, piece.row));
        column_set_string(&out->blocked_function, row,
                          column_string(&states->blocked_function, piece.row));
        column_set_int(&out->cpu, row, column_int(&states->ucpu, piece.row));
        column_set_int(&out->irq_context, row, column_int(&states->irq_context, piece.row));
    }
}

static void run_states_during(struct table_call *call) {
    add_states(call, state_walk_next);
}

static void run_states_throughout(struct table_call *call) {
    add_states(call, state_walk_cover);
}

#define STATES_PARAMETERS                                                                   \
    {                                                                                       \
        {"utid", "LONG", "The thread."}, {"ts", "TIMESTAMP", "When the stretch begins."}, { \
            "dur", "DURATION", "Its length."                                                \
        }                                                                                   \
    }

DEFINE_TABLE_FUNCTION(_thread_states_during,
                      .table = TABLE_DEF(_thread_states_during, STATES_DURING_COLUMNS,
                                         "The states of a thread, cut to a stretch of time."),
                      .parameters = STATES_PARAMETERS, .needs_trace = true, .usual_rows = 8,
                      .run = run_states_during);

DEFINE_TABLE_FUNCTION(_thread_states_throughout,
                      .table = TABLE_DEF(_thread_states_throughout, STATES_DURING_COLUMNS,
                                         "The same, with a last state that never ended."),
                      .parameters = STATES_PARAMETERS, .needs_trace = true, .usual_rows = 8,
                      .run = run_states_throughout);
