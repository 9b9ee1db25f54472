/* experimental_flat_slice: each track as a run of pieces, each of its deepest open slice or of
 * none.
 *
 *     SELECT name, sum(dur) FROM experimental_flat_slice(trace_start(), trace_end()) GROUP BY name;
 *
 * One pass over the slices keeps a stack for each track. Whenever the top changes, the piece being
 * written ends and another begins, even if that leaves one with no duration.
 */
#include "functions/function.h"
#include "store/schema/slices.h"
#include "store/schema/tracks.h"

#define FLAT_SLICE_COLUMNS(COLUMN)                                        \
    COLUMN(id, ID, "The piece.")                                          \
    COLUMN(ts, INT, "When it begins.")                                    \
    COLUMN(dur, INT, "How long it lasts.")                                \
    COLUMN(track_id, INT, "The track.")                                   \
    COLUMN(category, TEXT, "The slice's category.")                       \
    COLUMN(name, TEXT, "The slice's name.")                               \
    COLUMN(arg_set_id, ARG_SET, "The slice's args.")                      \
    COLUMN(source_id, INT, "The deepest open slice, or NULL if none is.") \
    COLUMN(start_bound, INT, "The first argument.")                       \
    COLUMN(end_bound, INT, "The second argument.")
TABLE_STRUCT(flat_slice, FLAT_SLICE_COLUMNS);

struct flat_track {
    bool begun;
    row_id piece; /* the one with no dur yet */
    row_list stack;
};

struct flattener {
    const struct slice_table *slices;
    struct flat_slice_table *pieces;
    struct flat_track *tracks; /* by id */
};

static void end_piece(struct flattener *flat, row_id track_id, int64_t ts) {
    row_id piece = flat->tracks[track_id].piece;
    column_set_int(&flat->pieces->dur, piece,
                   saturating_sub(ts, column_int(&flat->pieces->ts, piece)));
}

/* Begins a piece of whatever is now on top of the track's stack. */
static void cut(struct flattener *flat, row_id track_id, int64_t ts) {
    struct flat_track *track = &flat->tracks[track_id];
    const struct slice_table *slices = flat->slices;
    struct flat_slice_table *pieces = flat->pieces;
    if (track->begun)
        end_piece(flat, track_id, ts);
    track->begun = true;
    row_id piece = track->piece = table_add_row(&pieces->base);
    row_id slice = track->stack.count ? *VEC_LAST(&track->stack) : NO_ROW;
    column_set_int(&pieces->ts, piece, ts);
    column_set_int(&pieces->dur, piece, 0);
    column_set_row(&pieces->track_id, piece, track_id);
    column_set_string(&pieces->category, piece, column_string(&slices->category, slice));
    column_set_string(&pieces->name, piece, column_string(&slices->name, slice));
    column_set_int(&pieces->arg_set_id, piece, column_int(&slices->arg_set_id, slice));
    column_set_row(&pieces->source_id, piece, slice);
}

static void end_slices_until(struct flattener *flat, row_id track_id, int64_t ts) {
    row_list *stack = &flat->tracks[track_id].stack;
    while (stack->count) {
        int64_t dur = column_int(&flat->slices->dur, *VEC_LAST(stack));
        int64_t end = saturating_add(column_int(&flat->slices->ts, *VEC_LAST(stack)), dur);
        if (dur == OPEN_DURATION || end > ts)
            return;
        stack->count--;
        cut(flat, track_id, end);
    }
}

/* A track joins in at its first outermost slice within the bounds. */
static void add_slice(struct flattener *flat, row_id slice, row_id track_id, int64_t start) {
    struct flat_track *track = &flat->tracks[track_id];
    bool is_root = column_int(&flat->slices->depth, slice) == 0;
    if (!track->begun && !is_root)
        return;
    if (!track->begun)
        cut(flat, track_id, start);
    int64_t ts = column_int(&flat->slices->ts, slice);
    end_slices_until(flat, track_id, ts);
    if (is_root)
        track->stack.count = 0;
    VEC_PUSH(&track->stack, slice);
    cut(flat, track_id, ts);
}

static void flatten(struct table_call *call) {
    for (int i = 0; i < 2; i++) {
        int type = sqlite3_value_type(call->arguments[i]);
        if (type != SQLITE_INTEGER && type != SQLITE_NULL)
            error_set(call->error, "the bounds must be integers");
        if (type != SQLITE_INTEGER)
            return;
    }
    int64_t start = sqlite3_value_int64(call->arguments[0]);
    int64_t end = sqlite3_value_int64(call->arguments[1]);
    const struct slice_table *slices = slice_table(call->trace);
    row_id track_count = track_table(call->trace)->base.row_count;
    struct flattener flat = {slices, (struct flat_slice_table *)call->result,
                             mem_zalloc(track_count, sizeof *flat.tracks)};
    if (!flat.tracks)
        return;
    for (row_id slice = 0; slice < slices->base.row_count; slice++) {
        int64_t ts = column_int(&slices->ts, slice);
        row_id track_id = column_row(&slices->track_id, slice);
        if (ts >= start && ts < end && column_int(&slices->dur, slice) && track_id < track_count)
            add_slice(&flat, slice, track_id, start);
    }
    for (row_id track_id = 0; track_id < track_count; track_id++) {
        end_slices_until(&flat, track_id, end);
        if (flat.tracks[track_id].begun)
            end_piece(&flat, track_id, end);
        VEC_FREE(&flat.tracks[track_id].stack);
    }
    mem_free(flat.tracks);
    for (row_id piece = 0; piece < call->result->row_count; piece++) {
        column_set_int(&flat.pieces->start_bound, piece, start);
        column_set_int(&flat.pieces->end_bound, piece, end);
    }
}

DEFINE_TABLE_FUNCTION(
    experimental_flat_slice,
    .table = TABLE_DEF(experimental_flat_slice, FLAT_SLICE_COLUMNS,
                       "Each track cut into pieces, each of its deepest open slice or of none."),
    .parameters = {{"start_bound", "LONG", "Slices that begin before this are left out."},
                   {"end_bound", "LONG", "Where every track is cut off."}},
    .needs_trace = true, .run = flatten);
