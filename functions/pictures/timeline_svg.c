/* Any query's rows as a timeline.
 *
 *     SELECT writefile('t.svg', timeline_svg(ts, dur, thread_name, name, depth)) FROM thread_slice;
 *
 * A lane has a row of the picture for each depth. Bars of one depth that overlap get further rows,
 * so that nothing is hidden, and bars with no depth nest by themselves.
 */
#include "base/sort.h"
#include "functions/pictures/flamegraph.h"
#include "functions/pictures/timeline.h"
#include "functions/stacks/stack_aggregate.h"
#include "store/schema/slices.h"

enum {
    TS_ARGUMENT,
    DUR_ARGUMENT,
    LANE_ARGUMENT,
    LABEL_ARGUMENT,
    DEPTH_ARGUMENT,
    TITLE_ARGUMENT,
};

enum {
    MAX_ROWS_OF_A_DEPTH = 64 /* bars that still overlap are left out, and the picture says so */
};

/* NULL_INT for NULL, and for one that was left out. False sets the function's error. */
static bool read_number(sqlite3_context *context, int count, sqlite3_value **arguments,
                        int position, int64_t *number) {
    static const char *const names[] = {
        [TS_ARGUMENT] = "ts", [DUR_ARGUMENT] = "dur", [DEPTH_ARGUMENT] = "depth"};
    struct value value = position < count ? host_read_value(arguments[position]) : NULL_VALUE;
    *number = value.type == VALUE_INT    ? value.integer
              : value.type == VALUE_REAL ? saturating_from_real(value.real)
                                         : NULL_INT;
    if (value.type != VALUE_NULL && !value_is_number(value))
        function_fail(context, "%s must be a number", names[position]);
    else if (position == DUR_ARGUMENT && *number != NULL_INT && *number < OPEN_DURATION)
        function_fail(context, "dur must not be negative, but for -1");
    else
        return true;
    return false;
}

static string_id intern_name(struct string_pool *pool, int count, sqlite3_value **arguments,
                             int position) {
    struct bytes text = position < count ? host_read_text(arguments[position]) : BYTES("");
    return string_pool_intern(pool, text.data ? text : BYTES("[unnamed]"));
}

static void step(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct timeline_picture *picture = sqlite3_aggregate_context(context, sizeof *picture);
    int64_t ts;
    int64_t dur;
    int64_t depth;
    if (!picture) {
        mem_note_failure();
        return;
    }
    aggregate_keep_text(&picture->title, count, arguments, TITLE_ARGUMENT);
    if (!read_number(context, count, arguments, TS_ARGUMENT, &ts) ||
        !read_number(context, count, arguments, DUR_ARGUMENT, &dur) ||
        !read_number(context, count, arguments, DEPTH_ARGUMENT, &depth) || ts == NULL_INT)
        return;
    if (picture->bars.count == NO_ROW - 1) {
        function_fail(context, "too many rows: the limit is 4 billion");
        return;
    }
    struct timeline_bar bar = {ts,
                               saturating_add(ts, max_int(dur, 0)),
                               intern_name(&picture->labels, count, arguments, LABEL_ARGUMENT),
                               intern_name(&picture->lanes, count, arguments, LANE_ARGUMENT),
                               (uint32_t)min_int(max_int(depth, 0), UINT32_MAX),
                               .is_open = dur == OPEN_DURATION};
    picture->start = picture->bars.count ? min_int(picture->start, ts) : ts;
    picture->end = picture->bars.count ? max_int(picture->end, bar.end) : bar.end;
    VEC_PUSH(&picture->bars, bar);
}

enum sort_field {
    LONGEST_FIRST,
    BY_START,
    BY_LANE_AND_DEPTH,
    BY_ROW
};

static bool sort_bars(const struct timeline_picture *picture, row_id *order, uint64_t *keys,
                      enum sort_field field) {
    for (size_t i = 0; i < picture->bars.count; i++) {
        const struct timeline_bar *bar = &picture->bars.items[order[i]];
        const uint64_t choices[] = {(uint64_t)picture->end - (uint64_t)bar->end,
                                    (uint64_t)bar->ts - (uint64_t)picture->start,
                                    (uint64_t)bar->lane << 32 | bar->depth, bar->row};
        keys[i] = choices[field];
    }
    return sort_rows_by_keys(order, keys, picture->bars.count);
}

/* Each bar goes in the first row of its lane and depth that is free by then. */
static void assign_rows(struct timeline_picture *picture, const row_id *order) {
    int64_t free_from[MAX_ROWS_OF_A_DEPTH];
    size_t first_row = 0;
    size_t used = 0;
    const struct timeline_bar *last = NULL;
    for (size_t i = 0; i < picture->bars.count; i++) {
        struct timeline_bar *bar = &picture->bars.items[order[i]];
        if (last && (last->lane != bar->lane || last->depth != bar->depth)) {
            first_row += used;
            used = 0;
        }
        last = bar;
        size_t row = 0;
        while (row < used && free_from[row] > bar->ts)
            row++;
        bar->row = TIMELINE_MAX_ROWS;
        if (row < MAX_ROWS_OF_A_DEPTH && first_row + row < TIMELINE_MAX_ROWS) {
            used = max_size(used, row + 1);
            free_from[row] = bar->end;
            bar->row = (uint16_t)(first_row + row);
        }
    }
}

static bool lay_out(struct timeline_picture *picture, row_id *order) {
    VEC_FOR_EACH (&picture->bars, bar)
        if (bar->is_open)
            bar->end = picture->end;
    uint64_t *keys = mem_alloc(picture->bars.count, sizeof *keys);
    bool ok = keys && sort_bars(picture, order, keys, LONGEST_FIRST) &&
              sort_bars(picture, order, keys, BY_START) &&
              sort_bars(picture, order, keys, BY_LANE_AND_DEPTH);
    if (ok)
        assign_rows(picture, order);
    ok = ok && sort_bars(picture, order, keys, BY_ROW);
    mem_free(keys);
    return ok;
}

static void finish(sqlite3_context *context) {
    struct timeline_picture nothing = {0};
    struct timeline_picture *picture = sqlite3_aggregate_context(context, 0);
    if (!picture)
        picture = &nothing;
    struct error error = {0};
    struct pace pace = {&function_host(context)->interrupt, &error};
    struct buffer svg = {0};
    row_id *order = sort_identity(picture->bars.count);
    if (order && lay_out(picture, order) && timeline_draw(picture, order, &svg, &pace))
        host_return_value(context, value_text(buffer_bytes(&svg)));
    function_check(context, &error);
    mem_free(order);
    buffer_free(&svg);
    buffer_free(&picture->title);
    string_pool_free(&picture->lanes);
    string_pool_free(&picture->labels);
    VEC_FREE(&picture->bars);
}

DEFINE_FUNCTION(
    timeline_svg,
    .description = "An aggregate: the rows as lanes over a time axis, as an SVG document "
                   "of at most 2 MB, with tooltips, search and click to zoom.",
    .parameters = {{"ts", "TIMESTAMP", "When the row begins. Rows with NULL are left out."},
                   {"dur", "DURATION", "How long it lasts; -1 for to the picture's end."},
                   {"lane", "STRING", "Its lane. Lanes are in the order of their first rows."},
                   {"label", "STRING", "Its text, which decides its colour.", .optional = true},
                   {"depth", "LONG", "Its level in the lane. Without one, rows nest by time.",
                    .optional = true},
                   TITLE_PARAMETER},
    .returns = "STRING", .step = step, .final = finish);
