/* Cuts trees of nested intervals into pieces, each belonging to the innermost interval then open.
 * It serves the _intervals_flatten macro. */
#include "functions/intervals/call.h"

/* The argument's columns after ts and dur. The root's id is the key. */
enum {
    ID = 2,
    PARENT_ID,
    ROOT_TS,
    ROOT_DUR,
    ROOT_ID
};

#define PIECE_COLUMNS(COLUMN)                  \
    INTERVAL_COLUMNS(COLUMN)                   \
    COLUMN(id, INT, "The innermost interval.") \
    COLUMN(root_id, ANY, "The root of its tree.")
TABLE_STRUCT(pieces, PIECE_COLUMNS);

static void add_piece(struct table_call *call, int64_t ts, int64_t end, int64_t id) {
    if (ts < end)
        column_set_int(&((struct pieces_table *)call->result)->id, intervals_add(call, ts, end),
                       id);
}

/* At each moment the first interval to start takes over, or else the parent of the first to end.
 * A row with no id stands for the whole root. */
static void flatten_tree(struct table_call *call, const struct column *columns,
                         struct span_run run) {
    row_id *by_end = intervals_by_end(run);
    if (!by_end)
        return;
    int64_t root = timeline_read_int(&columns[ROOT_ID], run.items[0].row);
    int64_t root_ts = timeline_read_int(&columns[ROOT_TS], run.items[0].row);
    int64_t root_dur = timeline_read_int(&columns[ROOT_DUR], run.items[0].row);
    int64_t since = root_ts;
    int64_t owner = root;
    bool has_children = false;
    bool has_whole = false;
    for (size_t started = 0, ended = 0; ended < run.count;) {
        bool starts = started < run.count && run.items[started].ts <= run.items[by_end[ended]].end;
        const struct span *span = &run.items[starts ? started++ : by_end[ended++]];
        int64_t ts = starts ? span->ts : span->end;
        int64_t id = timeline_read_int(&columns[ID], span->row);
        has_whole |= id == NULL_INT;
        if (id == NULL_INT || (has_children && ts == since))
            continue;
        add_piece(call, since, ts, owner);
        int64_t parent = timeline_read_int(&columns[PARENT_ID], span->row);
        owner = starts ? id : parent == NULL_INT ? root : parent;
        since = ts;
        has_children = true;
    }
    if (has_children)
        add_piece(call, since, saturating_add(root_ts, root_dur), root);
    if (has_whole)
        add_piece(call, root_ts, saturating_add(root_ts, root_dur), root);
    mem_free(by_end);
}

static void flatten(struct table_call *call) {
    static const struct interval_layout layout = {"ts, dur, id, parent_id, root_ts, root_dur",
                                                  ROOT_ID, 1};
    struct intervals input;
    if (intervals_read(call, 0, &layout, &input) && input.timeline.key_count) {
        VEC_FOR_EACH (&input.timeline.lanes, lane) {
            row_id first = call->result->row_count;
            if (lane->count)
                flatten_tree(call, input.rows->columns, timeline_run(&input.timeline, lane));
            intervals_set_keys(call, first, &((struct pieces_table *)call->result)->root_id,
                               &input.timeline, lane);
        }
    }
    intervals_free(&input);
}

DEFINE_TABLE_FUNCTION(
    _flatten_intervals,
    .table = TABLE_DEF(_flatten_intervals, PIECE_COLUMNS, "The self time of nested intervals."),
    .parameters = {{"rows", "ANY", "ts, dur, id, parent_id, root_ts, root_dur and root_id."}},
    .run = flatten);
