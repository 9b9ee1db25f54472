/* experimental_slice_layout: a depth for each slice of several tracks, so that they can be drawn as
 * one track without overlapping.
 *
 *     SELECT id, layout_depth FROM experimental_slice_layout('3,4,7');
 *
 * An outermost slice and all below it make a box. The tallest boxes are placed first, then the
 * earliest, each at the top of the first levels that have room for it. A level that was found
 * taken is remembered as busy until then, in a tree of minima, so that later boxes skip it.
 */

#include "base/sort.h"
#include "functions/function.h"
#include "functions/intervals/timeline.h"
#include "store/schema/slices.h"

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
    /* Sort keys of times. Level n is at leaf_count + n, and node n is the least of 2n and 2n + 1.
     */
    uint64_t *busy_until;
    size_t leaf_count;
    int64_t last_noted; /* the start of the box that last found a level busy */
    struct pace pace;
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
        int64_t depth = min_int(max_int(column_int(&slices->depth, slice), 0), slice);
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

static const struct span *find_obstacle(const span_list *taken, const struct box *box) {
    size_t after = 0;
    for (size_t high = taken->count; after < high;) {
        size_t middle = after + (high - after) / 2;
        if (taken->items[middle].end <= box->ts)
            after = middle + 1;
        else
            high = middle;
    }
    return after < taken->count && taken->items[after].ts < box->end ? &taken->items[after] : NULL;
}

static void set_busy_until(struct layout *layout, size_t level, int64_t ts) {
    uint64_t *tree = layout->busy_until;
    size_t node = layout->leaf_count + level;
    tree[node] = sort_key_of_int(ts);
    while (node /= 2)
        tree[node] = tree[2 * node] < tree[2 * node + 1] ? tree[2 * node] : tree[2 * node + 1];
}

/* The first level from `level` on that is not known to be busy at `ts`. The last leaf never is. */
static size_t skip_busy(const struct layout *layout, size_t level, int64_t ts) {
    const uint64_t *tree = layout->busy_until;
    size_t node = layout->leaf_count + level;
    while (tree[node] > sort_key_of_int(ts))
        node = node % 2 ? node / 2 + 1 : node + 1;
    while (node < layout->leaf_count)
        node = 2 * node + (tree[2 * node] > sort_key_of_int(ts));
    return node - layout->leaf_count;
}

static int compare_spans(const void *a, const void *b, void *unused) {
    (void)unused;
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
            sort_items(level->taller.items, level->taller.count, sizeof(struct span), compare_spans,
                       NULL);
        set_busy_until(layout, (size_t)(level - layout->levels.items), INT64_MIN);
        level->current.count = 0;
    }
}

static bool place(struct layout *layout, struct box *box) {
    /* A box of no length fits where another is just beginning. */
    bool may_skip = box->end > box->ts || box->ts != layout->last_noted;
    for (size_t at = 0; at < layout->levels.count && at < box->top + box->height;) {
        if (!pace_step(&layout->pace))
            return false;
        const struct level *level = &layout->levels.items[at];
        const struct span *obstacle = find_obstacle(&level->current, box);
        obstacle = obstacle ? obstacle : find_obstacle(&level->taller, box);
        if (obstacle && obstacle->ts <= box->ts) {
            set_busy_until(layout, at, obstacle->end);
            layout->last_noted = box->ts;
        }
        at++;
        if (obstacle)
            box->top = at = may_skip ? skip_busy(layout, at, box->ts) : at;
    }
    if (!VEC_EXTEND(&layout->levels, box->top + box->height))
        return false;
    for (size_t at = box->top; at < box->top + box->height; at++)
        VEC_PUSH(&layout->levels.items[at].current, (struct span){box->ts, box->end});
    return true;
}

static void place_boxes(struct layout *layout) {
    struct box *boxes = layout->boxes.items;
    size_t count = layout->boxes.count;
    row_id *order = sort_identity(count);
    uint64_t *keys = mem_alloc(count, sizeof *keys);
    size_t most_levels = 0;
    VEC_FOR_EACH (&layout->boxes, box)
        most_levels += box->height;
    for (layout->leaf_count = 1; layout->leaf_count <= most_levels;)
        layout->leaf_count *= 2;
    layout->busy_until = mem_zalloc(2 * layout->leaf_count, sizeof *layout->busy_until);
    bool ok = order && keys && layout->busy_until;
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
    }
    mem_free(order);
    mem_free(keys);
    mem_free(layout->busy_until);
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
    struct layout layout = {.pace = {&call->host->interrupt, call->error}};
    gather_boxes(call, &tracks, &layout);
    place_boxes(&layout);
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
