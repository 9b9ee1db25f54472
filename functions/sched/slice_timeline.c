/* One sweep over each thread's slices notes the moments at which the innermost one changes. */
#include "functions/sched/slice_timeline.h"

#include "base/sort.h"
#include "store/schema/slices.h"
#include "store/schema/tasks.h"
#include "store/schema/tracks.h"

struct slice_change {
    int64_t ts;
    row_id slice; /* the innermost from then on */
};

struct slice_timeline {
    row_id thread_count;
    size_t *first; /* for each utid and one more: where its changes begin */
    VEC(struct slice_change) changes;
};

static void destroy_timeline(void *product) {
    struct slice_timeline *timeline = product;
    mem_free(timeline->first);
    VEC_FREE(&timeline->changes);
    mem_free(timeline);
}

static row_id thread_of(const struct trace *trace, row_id slice) {
    return column_row(&track_table(trace)->_utid, column_row(&slice_table(trace)->track_id, slice));
}

static int64_t end_of(const struct trace *trace, row_id slice) {
    const struct slice_table *slices = slice_table(trace);
    int64_t dur = column_int(&slices->dur, slice);
    return dur < 0 ? trace->end_ts : saturating_add(column_int(&slices->ts, slice), dur);
}

/* The slices of threads that take any time, by thread and then by time. */
static bool list_slices(const struct trace *trace, row_list *rows) {
    const struct slice_table *slices = slice_table(trace);
    for (row_id slice = 0; slice < slices->base.row_count; slice++)
        if (thread_of(trace, slice) != NO_ROW && column_int(&slices->dur, slice))
            VEC_PUSH(rows, slice);
    uint64_t *keys = mem_alloc(rows->count, sizeof *keys);
    for (size_t i = 0; keys && i < rows->count; i++)
        keys[i] = sort_key_of_int(column_int(&slices->ts, rows->items[i]));
    bool sorted = keys && sort_rows_by_keys(rows->items, keys, rows->count);
    for (size_t i = 0; sorted && i < rows->count; i++)
        keys[i] = thread_of(trace, rows->items[i]);
    sorted = sorted && sort_rows_by_keys(rows->items, keys, rows->count);
    mem_free(keys);
    return sorted;
}

static void close_slices(struct slice_timeline *timeline, const struct trace *trace, row_list *open,
                         int64_t until) {
    while (open->count && end_of(trace, *VEC_LAST(open)) <= until) {
        /* A slice of another track may have ended while this one hid it. */
        int64_t ts = max_int(end_of(trace, *VEC_LAST(open)), VEC_LAST(&timeline->changes)->ts);
        open->count--;
        VEC_PUSH(&timeline->changes,
                 (struct slice_change){ts, open->count ? *VEC_LAST(open) : NO_ROW});
    }
}

static void sweep_threads(struct slice_timeline *timeline, const struct trace *trace,
                          const row_list *rows) {
    row_list open = {0};
    size_t at = 0;
    for (int64_t utid = 0; utid <= timeline->thread_count; utid++) {
        timeline->first[utid] = timeline->changes.count;
        for (; at < rows->count && thread_of(trace, rows->items[at]) == utid; at++) {
            row_id slice = rows->items[at];
            int64_t ts = column_int(&slice_table(trace)->ts, slice);
            close_slices(timeline, trace, &open, ts);
            if (VEC_PUSH(&timeline->changes, (struct slice_change){ts, slice}))
                VEC_PUSH(&open, slice);
        }
        close_slices(timeline, trace, &open, INT64_MAX);
    }
    VEC_FREE(&open);
}

static void *build_timeline(struct trace *trace, void *context, struct error *error) {
    (void)context;
    unsigned failures = mem_failures();
    struct slice_timeline *timeline = mem_zalloc(1, sizeof *timeline);
    if (!timeline) {
        error_set_memory(error);
        return NULL;
    }
    timeline->thread_count = thread_table(trace)->base.row_count;
    timeline->first = mem_alloc((size_t)timeline->thread_count + 1, sizeof *timeline->first);
    row_list rows = {0};
    if (timeline->first && list_slices(trace, &rows))
        sweep_threads(timeline, trace, &rows);
    VEC_FREE(&rows);
    if (error_check_memory(error, failures))
        return timeline;
    destroy_timeline(timeline);
    return NULL;
}

const struct slice_timeline *slice_timeline_of(struct table_call *call) {
    static const char key;
    struct trace_lazy_result product = {.key = &key,
                                        .build = build_timeline,
                                        .destroy = destroy_timeline,
                                        .interrupt = &call->host->interrupt};
    return trace_lazy_result(call->trace, &product, call->error);
}

struct slice_walk slice_timeline_walk(const struct slice_timeline *timeline, int64_t utid,
                                      int64_t start, int64_t end) {
    struct slice_walk walk = {.slice = NO_ROW, .now = start, .end = end};
    if (utid < 0 || utid >= timeline->thread_count || !timeline->changes.count)
        return walk;
    walk.next = timeline->changes.items + timeline->first[utid];
    walk.last = timeline->changes.items + timeline->first[utid + 1];
    for (const struct slice_change *high = walk.last; walk.next < high;) {
        const struct slice_change *middle = walk.next + (high - walk.next) / 2;
        if (middle->ts <= start) {
            walk.slice = middle->slice;
            walk.next = middle + 1;
        } else {
            high = middle;
        }
    }
    return walk;
}

bool slice_walk_next(struct slice_walk *walk, struct slice_piece *piece) {
    if (walk->now >= walk->end)
        return false;
    for (; walk->next != walk->last && walk->next->ts <= walk->now; walk->next++)
        walk->slice = walk->next->slice;
    int64_t end = walk->next == walk->last ? walk->end : min_int(walk->next->ts, walk->end);
    *piece = (struct slice_piece){walk->slice, walk->now, end};
    walk->now = end;
    return true;
}
