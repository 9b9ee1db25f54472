/* internal_layout: the lowest level on which each interval overlaps no earlier one.
 *
 *     SELECT internal_layout(ts, dur)
 *       OVER (ORDER BY ts ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) FROM slice;
 *
 * The levels are the leaves of a binary tree in which each node holds the earliest time that a
 * level below it comes free, so a row costs the logarithm of the number of levels.
 */
#include "functions/function.h"

#define FRAME_ADVICE "use OVER (ORDER BY ts ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)"

struct levels {
    int64_t *free_at; /* the root is node 1, and node i has children 2i and 2i + 1 */
    size_t leaves;    /* a power of two: level i is node `leaves` + i */
    int64_t last_ts;
    size_t last_level;
    bool unread; /* nobody has asked for `last_level` */
};

static void update_node(int64_t *free_at, size_t node) {
    free_at[node] = min_int(free_at[2 * node], free_at[2 * node + 1]);
}

static bool double_levels(struct levels *levels) {
    size_t leaves = max_size(2 * levels->leaves, 1);
    int64_t *free_at = mem_alloc(2 * leaves, sizeof *free_at);
    if (!free_at)
        return false;
    for (size_t i = 0; i < leaves; i++)
        free_at[leaves + i] = i < levels->leaves ? levels->free_at[levels->leaves + i] : INT64_MIN;
    for (size_t node = leaves - 1; node; node--)
        update_node(free_at, node);
    mem_free(levels->free_at);
    levels->free_at = free_at;
    levels->leaves = leaves;
    return true;
}

static void place(struct levels *levels, int64_t ts, int64_t end) {
    if ((!levels->leaves || levels->free_at[1] > ts) && !double_levels(levels))
        return;
    size_t node = 1;
    while (node < levels->leaves)
        node = 2 * node + (levels->free_at[2 * node] > ts);
    levels->last_level = node - levels->leaves;
    levels->last_ts = ts;
    levels->unread = true;
    levels->free_at[node] = end;
    for (node /= 2; node; node /= 2)
        update_node(levels->free_at, node);
}

static void add_interval(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct levels *levels = sqlite3_aggregate_context(context, sizeof *levels);
    struct value ts = host_read_value(arguments[0]);
    struct value dur = host_read_value(arguments[1]);
    if (!levels)
        mem_note_failure();
    else if (ts.type != VALUE_INT || dur.type != VALUE_INT || dur.integer < -1)
        function_fail(context, "ts and dur must be integers, and dur at least -1");
    else if (levels->unread || (levels->leaves && ts.integer < levels->last_ts))
        function_fail(context, FRAME_ADVICE);
    else
        place(levels, ts.integer,
              dur.integer < 0 ? INT64_MAX : saturating_add(ts.integer, dur.integer));
}

static void refuse_removal(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    (void)arguments;
    function_fail(context, FRAME_ADVICE);
}

static void give_level(sqlite3_context *context) {
    struct levels *levels = sqlite3_aggregate_context(context, 0);
    if (!levels)
        return;
    levels->unread = false;
    sqlite3_result_int64(context, (int64_t)levels->last_level);
}

static void finish(sqlite3_context *context) {
    give_level(context);
    struct levels *levels = sqlite3_aggregate_context(context, 0);
    if (levels)
        mem_free(levels->free_at);
}

DEFINE_FUNCTION(internal_layout,
                .description = "Window function, over rows in order of ts: the lowest level on "
                               "which the interval overlaps no earlier one.",
                .parameters = {{"ts", "LONG", "When it begins."},
                               {"dur", "LONG", "How long it lasts; -1 if it never ends."}},
                .returns = "LONG", .pure = true, .step = add_interval, .inverse = refuse_removal,
                .value = give_level, .final = finish);
