/* experimental_slice_layout: a depth for each slice of several tracks, so that they can be drawn as
 * one track without overlapping.
 *
 *     SELECT id, layout_depth FROM experimental_slice_layout('3,4,7');
 *
 * An outermost slice and all below it make a box. The tallest boxes are placed first, then the
 * earliest, each at the top of the first levels that have room for it.
 */
#include <stdlib.h>

#include "base/sort.h"
#include "functions/function.h"
#include "functions/intervals/timeline.h"
#include "store/schema/slices.h"

enum {
    STEPS_PER_POLL = 1 << 18
};

#define LAYOUT_COLUMNS(COLUMN)    \
    COLUMN(id, INT, "The slice.") \
    COLUMN(layout_depth, INT, "The level to draw it on.")
TABLE_STRUCT(layout, LAYOUT_COLUMNS);

struct box {
    int64_t ts, end;
    size_t height, top;
};

/* What is taken on one level. Both lists are in time order. */
struct level {
    span_list taller;  /* by boxes taller than those being placed */
    span_list current; /* by boxes of their height */
};

struct layout {
    VEC(struct box) boxes;
    row_list box_of; /* by row of the result */
    VEC(struct level) levels;
    size_t steps; /* since the last poll */
};

static void gather_boxes(struct table_call *call, const struct map *tracks, struct layout *layout) {
    const struct slice_table *slices = slice_table(call->trace);
    struct layout_table *result = (struct layout_table *)call->result;
    struct map box_of_slice = {0};
    for (row_id slice = 0; slice < slices->base.row_count; slice++) {
        if (!map_find(tracks, column_row(&slices->track_id, slice)))
            continue;
        int64_t ts = column_int(&slices->ts, slice);
        int64_t dur = column_int(&slices->dur, slice);
        int64_t depth = max_int(column_int(&slices->depth, slice), 0);
        row_id number = map_get_row(&box_of_slice, column_row(&slices->parent_id, slice));
        if (number >= layout->boxes.count) {
            number = (row_id)layout->boxes.count;
            if (!VEC_PUSH(&layout->boxes, (struct box){ts, ts}))
                break;
        }
        struct box *box = &layout->boxes.items[number];
        box->end = max_int(box->end, dur == OPEN_DURATION ? INT64_MAX : saturating_add(ts, dur));
        box->height = max_size(box->height, (size_t)depth + 1);
        map_put(&box_of_slice, slice, number);
        if (!VEC_PUSH(&layout->box_of, number))
            break;
        row_id row = table_add_row(&result->base);
        column_set_row(&result->id, row, slice);
        column_set_int(&result->layout_depth, row, depth);
    }
    map_free(&box_of_slice);
}

static bool has_room(const span_list *taken, const struct box *box) {
    size_t after = 0;
    for (size_t high = taken->count; after < high;) {
        size_t middle = after + (high - after) / 2;
        if (taken->items[middle].end <= box->ts)
            after = middle + 1;
        else
            high = middle;
    }
    return after == taken->count || taken->items[after].ts >= box->end;
}

static int compare_spans(const void *a, const void *b) {
    const struct span *first = a;
    const struct span *second = b;
    if (first->ts != second->ts)
        return first->ts < second->ts ? -1 : 1;
    return (first->end > second->end) - (first->end < second->end);
}

static void finish_height(struct layout *layout) {
    VEC_FOR_EACH (&layout->levels, level) {
        VEC_FOR_EACH (&level->current, span)
            VEC_PUSH(&level->taller, *span);
        if (level->current.count && level->taller.count)
            qsort(level->taller.items, level->taller.count, sizeof(struct span), compare_spans);
        layout->steps += level->taller.count;
        level->current.count = 0;
    }
}

static bool place(struct layout *layout, struct box *box) {
    for (size_t at = 0; at < layout->levels.count && at < box->top + box->height; at++) {
        const struct level *level = &layout->levels.items[at];
        if (!has_room(&level->current, box) || !has_room(&level->taller, box))
            box->top = at + 1;
    }
    layout->steps += box->top + box->height;
    if (!VEC_EXTEND(&layout->levels, box->top + box->height))
        return false;
    for (size_t at = box->top; at < box->top + box->height; at++)
        VEC_PUSH(&layout->levels.items[at].current, (struct span){box->ts, box->end});
    return true;
}

static void place_boxes(struct table_call *call, struct layout *layout) {
    struct box *boxes = layout->boxes.items;
    size_t count = layout->boxes.count;
    row_id *order = sort_identity(count);
    uint64_t *keys = mem_alloc(count, sizeof *keys);
    bool ok = order && keys;
    for (size_t i = 0; ok && i < count; i++)
        keys[i] = sort_key_of_int(boxes[i].ts);
    ok = ok && sort_rows_by_keys(order, keys, count);
    for (size_t i = 0; ok && i < count; i++)
        keys[i] = ~(uint64_t)boxes[order[i]].height;
    ok = ok && sort_rows_by_keys(order, keys, count);
    for (size_t i = 0; ok && i < count; i++) {
        if (i && boxes[order[i]].height != boxes[order[i - 1]].height)
            finish_height(layout);
        ok = place(layout, &boxes[order[i]]);
        if (ok && layout->steps > STEPS_PER_POLL) {
            layout->steps = 0;
            ok = interrupt_poll(&call->host->interrupt, call->error);
        }
    }
    mem_free(order);
    mem_free(keys);
}

static void lay_out(struct table_call *call) {
    struct map tracks = {0};
    for (struct bytes rest = host_read_text(call->arguments[0]); rest.data;) {
        struct bytes item = bytes_trim(bytes_take_until(&rest, ','));
        int64_t track;
        if (bytes_to_int(item, &track))
            map_put(&tracks, (uint64_t)track, 0);
        else if (item.size)
            error_set(call->error, "'%.*s' is not a track's id", BYTES_FORMAT(item));
    }
    struct layout layout = {0};
    gather_boxes(call, &tracks, &layout);
    place_boxes(call, &layout);
    struct column *depths = &((struct layout_table *)call->result)->layout_depth;
    for (row_id row = 0; row < layout.box_of.count; row++)
        column_set_int(depths, row,
                       column_int(depths, row) +
                           (int64_t)layout.boxes.items[layout.box_of.items[row]].top);
    VEC_FOR_EACH (&layout.levels, level) {
        VEC_FREE(&level->taller);
        VEC_FREE(&level->current);
    }
    VEC_FREE(&layout.levels);
    VEC_FREE(&layout.boxes);
    VEC_FREE(&layout.box_of);
    map_free(&tracks);
}

DEFINE_TABLE_FUNCTION(
    experimental_slice_layout,
    .table = TABLE_DEF(experimental_slice_layout, LAYOUT_COLUMNS,
                       "Depths at which the slices of several tracks can be drawn as one track."),
    .parameters = {{"track_ids", "STRING", "The tracks' ids, with commas between them."}},
    .needs_trace = true, .run = lay_out);
