/* The walk behind gpu_critical_path. It starts from whatever ended last, and asks at each step what
 * that was waiting for:
 *
 *     GPU work     the later of its launch and the work before it on its queue; or, if it began
 *                  long after both and just as another queue finished something, that
 *     the host     the GPU, if a blocking call ended with some work; otherwise its own last task
 */
#include "base/key_map.h"
#include "base/sort.h"
#include "base/units.h"
#include "functions/intervals/call.h"

/* Work that is ready begins within this time. */
#define LONGEST_HANDOVER (30 * NS_PER_US)

enum {
    START_PARAMETER,
    END_PARAMETER,
    WORK_PARAMETER,
    TASKS_PARAMETER,
    WAITS_PARAMETER
};

/* All three inputs have the first four. */
enum {
    ID_COLUMN,
    TS_COLUMN,
    DUR_COLUMN,
    UTID_COLUMN,
    LAUNCH_TS_COLUMN,
    UGPU_COLUMN,
    QUEUE_COLUMN
};

#define PATH_COLUMNS(COLUMN)                                 \
    INTERVAL_COLUMNS(COLUMN)                                 \
    COLUMN(kind, TEXT, "What it is, unless it is GPU work.") \
    COLUMN(slice_id, INT, "The task or the work.")
TABLE_STRUCT(_gpu_walk_path, PATH_COLUMNS);

/* A piece of work, a task of the host's or a blocking call. */
struct piece {
    int64_t id, ts, end, utid;
    int64_t launch_ts, ugpu, queue; /* of work */
    /* Of work, the one before it on its queue. Of a call, the work that it waited for. */
    const struct piece *cause;
};

typedef VEC(struct piece) piece_list;

struct walk {
    struct table_call *call;
    struct pace pace;
    piece_list work;         /* by end */
    piece_list tasks, waits; /* by thread, and then by start */
    int64_t start;
    int64_t now;                 /* the path from here on is known */
    const struct piece *on_work; /* or NULL, on the host */
    int64_t utid;                /* the host thread that the path was last on */
};

static int compare_ints(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int by_end(const void *left, const void *right, void *context) {
    (void)context;
    const struct piece *a = left;
    const struct piece *b = right;
    return a->end != b->end ? compare_ints(a->end, b->end) : compare_ints(a->id, b->id);
}

static int by_thread(const void *left, const void *right, void *context) {
    (void)context;
    const struct piece *a = left;
    const struct piece *b = right;
    return a->utid != b->utid ? compare_ints(a->utid, b->utid) : compare_ints(a->ts, b->ts);
}

typedef int (*piece_order)(const void *left, const void *right, void *context);

/* How many pieces precede `key`. */
static size_t count_before(const piece_list *pieces, struct piece key, piece_order order) {
    size_t low = 0;
    for (size_t high = pieces->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (order(&pieces->items[middle], &key, NULL) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t count_ended_by(const struct walk *walk, int64_t ts) {
    return count_before(&walk->work, (struct piece){INT64_MAX, .end = ts}, by_end);
}

/* The thread's last piece to begin before `ts`, or NULL. */
static const struct piece *last_before(const piece_list *pieces, int64_t utid, int64_t ts) {
    size_t count = count_before(pieces, (struct piece){.ts = ts, .utid = utid}, by_thread);
    return count && pieces->items[count - 1].utid == utid ? &pieces->items[count - 1] : NULL;
}

/* The inputs. */

static bool read_pieces(struct table_call *call, int parameter, piece_list *pieces,
                        piece_order order) {
    bool is_work = parameter == WORK_PARAMETER;
    struct table *rows = table_call_rows(call, parameter,
                                         is_work ? "id, ts, dur, utid, launch_ts, ugpu, queue"
                                                 : "id, ts, dur, utid");
    if (!rows)
        return false;
    const struct column *columns = rows->columns;
    struct key_map queues = {0};
    for (row_id row = 0; row < rows->row_count; row++) {
        struct piece piece = {timeline_read_int(&columns[ID_COLUMN], row),
                              timeline_read_int(&columns[TS_COLUMN], row)};
        piece.end = saturating_add(piece.ts, timeline_read_int(&columns[DUR_COLUMN], row));
        piece.utid = timeline_read_int(&columns[UTID_COLUMN], row);
        if (is_work) {
            struct value queue = column_value(&columns[QUEUE_COLUMN], row);
            piece.launch_ts = timeline_read_int(&columns[LAUNCH_TS_COLUMN], row);
            piece.ugpu = timeline_read_int(&columns[UGPU_COLUMN], row);
            piece.queue = queue.type == VALUE_TEXT ? key_map_number(&queues, queue.bytes) : 0;
        }
        if (piece.ts != NULL_INT && piece.end > piece.ts)
            VEC_PUSH(pieces, piece);
    }
    key_map_free(&queues);
    table_release(rows);
    if (pieces->count)
        sort_items(pieces->items, pieces->count, sizeof *pieces->items, order, NULL);
    return true;
}

/* Finds each `cause`, and drops the calls that waited for nothing. */
static void link_causes(struct walk *walk) {
    struct key_map last_on_queue = {0};
    struct map by_id = {0};
    VEC_FOR_EACH (&walk->work, work) {
        work->cause = key_map_get_pointer(&last_on_queue, KEY(work->ugpu, work->queue));
        key_map_put_pointer(&last_on_queue, KEY(work->ugpu, work->queue), work);
        map_put_pointer(&by_id, (uint64_t)work->id, work);
    }
    size_t kept = 0;
    VEC_FOR_EACH (&walk->waits, wait) {
        size_t ended = count_ended_by(walk, wait->end);
        const struct piece *work = wait->id != NULL_INT
                                       ? map_get_pointer(&by_id, (uint64_t)wait->id)
                                   : ended ? &walk->work.items[ended - 1]
                                           : NULL;
        if (!work || work->end <= wait->ts || work->ts >= wait->end)
            continue;
        /* An asynchronous copy may begin before its short call returns. */
        if (work->end > wait->end && saturating_sub(wait->end, wait->ts) < LONGEST_HANDOVER)
            continue;
        wait->ts = min_int(work->end, wait->end); /* from now on, when the host could go on */
        wait->cause = work;
        walk->waits.items[kept++] = *wait;
    }
    walk->waits.count = kept;
    if (kept)
        sort_items(walk->waits.items, kept, sizeof *walk->waits.items, by_thread, NULL);
    key_map_free(&last_on_queue);
    map_free(&by_id);
}

/* The walk. */

/* Adds the part of the path from `ts` to now. */
static void go_back_to(struct walk *walk, int64_t ts, const char *kind, int64_t slice_id) {
    struct _gpu_walk_path_table *path = (struct _gpu_walk_path_table *)walk->call->result;
    ts = max_int(ts, walk->start);
    if (ts >= walk->now)
        return;
    row_id row = intervals_add(walk->call, ts, walk->now);
    column_set_text(&path->kind, row, bytes_of(kind));
    column_set_int(&path->slice_id, row, slice_id);
    walk->now = ts;
}

/* Work that was launched before this, and ended on its GPU just before this began; or NULL. */
static const struct piece *awaited_by(struct walk *walk, const struct piece *work) {
    int64_t earliest = saturating_sub(work->ts, LONGEST_HANDOVER);
    for (size_t i = count_ended_by(walk, work->ts); i-- > 0 && pace_step(&walk->pace);) {
        const struct piece *other = &walk->work.items[i];
        if (other->end < earliest)
            break;
        if (other->ugpu == work->ugpu &&
            (work->launch_ts == NULL_INT || other->launch_ts <= work->launch_ts))
            return other;
    }
    return NULL;
}

static void step_on_gpu(struct walk *walk) {
    const struct piece *work = walk->on_work;
    go_back_to(walk, work->ts, NULL, work->id);
    const struct piece *before = work->cause && work->cause->ts < work->ts ? work->cause : NULL;
    int64_t ready = max_int(work->launch_ts, before ? before->end : NULL_INT);
    const struct piece *other =
        ready < saturating_sub(work->ts, LONGEST_HANDOVER) ? awaited_by(walk, work) : NULL;
    if (other) {
        walk->on_work = other;
        go_back_to(walk, other->end, "queue_wait", work->id);
    } else if (before && before->end == ready) {
        walk->on_work = before;
        go_back_to(walk, ready, "kernel_wait", work->id);
    } else {
        walk->on_work = NULL;
        walk->utid = work->utid;
        go_back_to(walk, ready == NULL_INT ? walk->now : ready, "launch", work->id);
    }
}

/* The task that ran last. PyTorch hands its backward pass to another thread, and takes it back. */
static const struct piece *latest_task(struct walk *walk) {
    const struct piece *best = last_before(&walk->tasks, walk->utid, walk->now);
    for (size_t i = 0;
         i < walk->tasks.count && (!best || best->end < walk->now) && pace_step(&walk->pace);) {
        int64_t utid = walk->tasks.items[i].utid;
        const struct piece *task = last_before(&walk->tasks, utid, walk->now);
        best = task && (!best || task->end > best->end) ? task : best;
        i = count_before(&walk->tasks, (struct piece){.ts = INT64_MAX, .utid = utid}, by_thread);
    }
    return best;
}

static void step_on_host(struct walk *walk) {
    const struct piece *task = latest_task(walk);
    go_back_to(walk, task ? task->end : walk->start, "host", NULL_INT);
    if (!task)
        return;
    const struct piece *wait = last_before(&walk->waits, task->utid, saturating_add(walk->now, 1));
    bool is_blocked = wait && wait->ts > task->ts && wait->cause->ts < wait->ts;
    walk->utid = task->utid;
    walk->on_work = is_blocked ? wait->cause : NULL;
    go_back_to(walk, is_blocked ? wait->ts : task->ts, "host", task->id);
}

static void walk_path(struct walk *walk) {
    for (size_t i = walk->work.count; i-- > 0 && walk->work.items[i].end > walk->now;) {
        const struct piece *work = &walk->work.items[i];
        if ((work->launch_ts == NULL_INT ? work->ts : work->launch_ts) >= walk->start) {
            walk->on_work = work;
            walk->now = work->end;
        }
    }
    while (walk->now > walk->start && pace_step(&walk->pace) && !walk->call->error->code) {
        if (walk->on_work)
            step_on_gpu(walk);
        else
            step_on_host(walk);
    }
}

static void find_path(struct table_call *call) {
    struct walk walk = {call, {&call->host->interrupt, call->error}, .utid = NULL_INT};
    if (sqlite3_value_type(call->arguments[END_PARAMETER]) == SQLITE_NULL)
        return;
    walk.start = sqlite3_value_int64(call->arguments[START_PARAMETER]);
    walk.now = sqlite3_value_int64(call->arguments[END_PARAMETER]);
    if (read_pieces(call, WORK_PARAMETER, &walk.work, by_end) &&
        read_pieces(call, TASKS_PARAMETER, &walk.tasks, by_thread) &&
        read_pieces(call, WAITS_PARAMETER, &walk.waits, by_thread)) {
        link_causes(&walk);
        walk_path(&walk);
    }
    VEC_FREE(&walk.work);
    VEC_FREE(&walk.tasks);
    VEC_FREE(&walk.waits);
}

DEFINE_TABLE_FUNCTION(
    _gpu_walk_path,
    .table = TABLE_DEF(_gpu_walk_path, PATH_COLUMNS, "A critical path, from its end to its start."),
    .parameters = {{"start_ts", "LONG", "When the window begins."},
                   {"end_ts", "LONG", "When it ends."},
                   {"work", "ANY", "id, ts, dur, and the launch's utid and ts, ugpu and queue."},
                   {"tasks", "ANY", "The host's: id, ts, dur and utid."},
                   {"waits", "ANY", "Blocking calls: the id of their own work, ts, dur and utid."}},
    .run = find_path);
