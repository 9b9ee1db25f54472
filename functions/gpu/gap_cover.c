/* For each idle gap of a GPU, the host slice that best accounts for it: see gpu_idle_gaps.
 *
 * A gap overlaps every slice of every thread's stack, which under Python is hundreds. The sweep
 * visits those pairs without storing them.
 */
#include "functions/intervals/call.h"
#include "functions/intervals/sweep.h"

/* Of both arguments. A gap's thread and process are those of the work that ends it. */
enum {
    ID_COLUMN = 2,
    UTID_COLUMN,
    UPID_COLUMN,
    COLUMN_COUNT
};
enum {
    GAPS = LEFT,
    SLICES = RIGHT
};
enum {
    OVERLAPS_PER_POLL = 1 << 18
};

#define COVER_COLUMNS(COLUMN)                               \
    COLUMN(gap_id, INT, "The gap.")                         \
    COLUMN(slice_id, INT, "The slice, if any overlaps it.") \
    COLUMN(overlap, INT, "How much of the gap it covers.")  \
    COLUMN(utid, INT, "Its thread.")
TABLE_STRUCT(_gpu_gap_cover, COVER_COLUMNS);

/* How well a slice accounts for a gap. All but the first two cover more than half of it. */
enum standing {
    UNCOVERED,
    MINORITY,
    SAME_MACHINE,
    SAME_PROCESS,
    SAME_THREAD
};

struct cover {
    enum standing standing;
    row_id slice;
    int64_t overlap, dur;
};

static int64_t cell(const struct intervals *input, int column, row_id row) {
    return timeline_read_int(&input->rows->columns[column], row);
}

static bool agree(const struct intervals *inputs, const struct overlap *pair, int column) {
    int64_t wanted = cell(&inputs[GAPS], column, pair->spans[GAPS]->row);
    return wanted != NULL_INT && wanted == cell(&inputs[SLICES], column, pair->spans[SLICES]->row);
}

static struct cover judge(const struct intervals *inputs, const struct overlap *pair) {
    const struct span *gap = pair->spans[GAPS];
    const struct span *slice = pair->spans[SLICES];
    struct cover cover = {MINORITY, slice->row, saturating_sub(pair->end, pair->ts),
                          saturating_sub(slice->end, slice->ts)};
    if (cover.overlap <= 0)
        cover.standing = UNCOVERED;
    else if (cover.overlap > saturating_sub(gap->end, gap->ts) / 2)
        cover.standing = agree(inputs, pair, UTID_COLUMN)   ? SAME_THREAD
                         : agree(inputs, pair, UPID_COLUMN) ? SAME_PROCESS
                                                            : SAME_MACHINE;
    return cover;
}

/* Of two slices with the same extent, the later row is the inner one. */
static bool is_better(struct cover cover, struct cover best) {
    if (cover.standing != best.standing)
        return cover.standing > best.standing;
    if (cover.standing == MINORITY && cover.overlap != best.overlap)
        return cover.overlap > best.overlap;
    return cover.dur != best.dur ? cover.dur < best.dur : cover.slice > best.slice;
}

static void find_covers(struct table_call *call, const struct intervals *inputs,
                        struct cover *best) {
    const struct timeline *gaps = &inputs[GAPS].timeline;
    const struct timeline *slices = &inputs[SLICES].timeline;
    struct sweep sweep = {0};
    size_t pairs = 0;
    for (size_t i = 0; i < gaps->lanes.count; i++) {
        const struct lane *lane = &gaps->lanes.items[i];
        struct value machine = gaps->key_count ? timeline_key(gaps, lane, 0) : NULL_VALUE;
        const struct lane *host = timeline_find(slices, &machine);
        if (!host)
            continue;
        sweep_start(&sweep, timeline_run(gaps, lane), timeline_run(slices, host));
        for (struct overlap pair; !call->error->code && sweep_next(&sweep, &pair);) {
            struct cover cover = judge(inputs, &pair);
            if (is_better(cover, best[pair.spans[GAPS]->row]))
                best[pair.spans[GAPS]->row] = cover;
            if (++pairs % OVERLAPS_PER_POLL == 0)
                interrupt_poll(&call->host->interrupt, call->error);
        }
    }
    sweep_free(&sweep);
}

static void add_rows(struct table_call *call, const struct intervals *inputs) {
    struct _gpu_gap_cover_table *result = (struct _gpu_gap_cover_table *)call->result;
    row_id count = inputs[GAPS].rows->row_count;
    struct cover *best = mem_zalloc(count, sizeof *best);
    if (!best)
        return;
    find_covers(call, inputs, best);
    for (row_id gap = 0; gap < count; gap++) {
        row_id row = table_add_row(call->result);
        column_set_int(&result->gap_id, row, cell(&inputs[GAPS], ID_COLUMN, gap));
        if (best[gap].standing == UNCOVERED)
            continue;
        column_set_int(&result->slice_id, row, cell(&inputs[SLICES], ID_COLUMN, best[gap].slice));
        column_set_int(&result->overlap, row, best[gap].overlap);
        column_set_int(&result->utid, row, cell(&inputs[SLICES], UTID_COLUMN, best[gap].slice));
    }
    mem_free(best);
}

static void cover_gaps(struct table_call *call) {
    static const struct interval_layout layout = {"ts, dur, id, utid, upid", COLUMN_COUNT, 1};
    struct intervals inputs[SIDES] = {0};
    if (intervals_read(call, GAPS, &layout, &inputs[GAPS]) &&
        intervals_read(call, SLICES, &layout, &inputs[SLICES]))
        add_rows(call, inputs);
    intervals_free(&inputs[GAPS]);
    intervals_free(&inputs[SLICES]);
}

DEFINE_TABLE_FUNCTION(_gpu_gap_cover,
                      .table = TABLE_DEF(_gpu_gap_cover, COVER_COLUMNS,
                                         "The host slice that accounts for each gap."),
                      .parameters = {{"gaps", "ANY", "ts, dur, id, utid, upid and machine_id."},
                                     {"slices", "ANY", "The same of the host's slices."}},
                      .run = cover_gaps);
