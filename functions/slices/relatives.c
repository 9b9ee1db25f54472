/* ancestor_slice, descendant_slice and slice_is_ancestor.
 *
 *     SELECT s.name, a.name FROM slice AS s, ancestor_slice(s.id) AS a;
 *
 * Each takes time in proportion to its result. Ancestors are found by parent_id. Descendants are
 * the deeper slices that directly follow on the track, and a link from each slice to the next on
 * its track is built once per trace.
 */
#include "functions/slices/relatives.h"

#include "store/schema/slices.h"

row_id slice_argument(struct table_call *call) {
    struct value id = host_read_value(call->arguments[0]);
    if (id.type == VALUE_INT && (uint64_t)id.integer < slice_table(call->trace)->base.row_count)
        return (row_id)id.integer;
    if (id.type == VALUE_INT)
        error_set(call->error, "no slice has the id %lld", (long long)id.integer);
    else if (id.type != VALUE_NULL)
        error_set(call->error, "a slice's id must be an integer");
    return NO_ROW;
}

void slice_add_ancestors(const struct trace *trace, row_id slice, row_list *rows) {
    const struct column *parents = &slice_table(trace)->parent_id;
    size_t first = rows->count;
    /* A parent comes before its child, which also rules out a cycle. */
    for (row_id parent; (parent = column_row(parents, slice)) < slice; slice = parent)
        VEC_PUSH(rows, parent);
    for (size_t last = rows->count; first + 1 < last; first++, last--) {
        row_id inner = rows->items[first];
        rows->items[first] = rows->items[last - 1];
        rows->items[last - 1] = inner;
    }
}

static void *link_along_tracks(struct trace *trace, void *context, struct error *error) {
    (void)context;
    const struct slice_table *slices = slice_table(trace);
    unsigned failures = mem_failures();
    struct map following = {0};
    row_id *next = mem_alloc(slices->base.row_count, sizeof *next);
    for (row_id row = slices->base.row_count; next && row-- > 0;) {
        row_id track = column_row(&slices->track_id, row);
        next[row] = map_get_row(&following, track);
        map_put(&following, track, row);
    }
    map_free(&following);
    if (error_check_memory(error, failures))
        return next;
    mem_free(next);
    return NULL;
}

static int64_t slice_end(const struct slice_table *slices, row_id slice) {
    int64_t dur = column_int(&slices->dur, slice);
    return dur < 0 ? INT64_MAX : saturating_add(column_int(&slices->ts, slice), dur);
}

bool slice_add_descendants(struct trace *trace, row_id slice, row_list *rows, struct error *error) {
    static const struct trace_lazy_result links = {&links, link_along_tracks, mem_free};
    const row_id *next = trace_lazy_result(trace, &links, error);
    if (!next)
        return false;
    const struct slice_table *slices = slice_table(trace);
    int64_t depth = column_int(&slices->depth, slice);
    int64_t end = slice_end(slices, slice);
    for (row_id row = next[slice];
         column_int(&slices->depth, row) > depth && column_int(&slices->ts, row) <= end;
         row = next[row])
        VEC_PUSH(rows, row);
    return true;
}

static void select_ancestors(struct table_call *call) {
    row_id slice = slice_argument(call);
    if (slice != NO_ROW)
        slice_add_ancestors(call->trace, slice, call->selected);
}

static void select_descendants(struct table_call *call) {
    row_id slice = slice_argument(call);
    if (slice != NO_ROW && !slice_add_descendants(call->trace, slice, call->selected, call->error))
        call->selected->count = 0;
}

DEFINE_TABLE_FUNCTION(ancestor_slice,
                      .table = TABLE_DEF(ancestor_slice, SLICE_RECORDED_COLUMNS,
                                         "The slices that enclose a slice, outermost first."),
                      .parameters = {{"slice_id", "LONG", "The slice."}}, .needs_trace = true,
                      .selects_from = &slice_def_position, .usual_rows = 4,
                      .run = select_ancestors);

DEFINE_TABLE_FUNCTION(descendant_slice,
                      .table = TABLE_DEF(descendant_slice, SLICE_RECORDED_COLUMNS,
                                         "The slices nested in a slice, at any depth."),
                      .parameters = {{"slice_id", "LONG", "The slice."}}, .needs_trace = true,
                      .selects_from = &slice_def_position, .usual_rows = 8,
                      .run = select_descendants);

static void is_ancestor(sqlite3_context *context, int count, sqlite3_value **arguments) {
    const struct trace *trace =
        function_trace(context, count > 2 ? host_read_text(arguments[2]).data : NULL);
    if (!trace)
        return;
    const struct slice_table *slices = slice_table(trace);
    for (int i = 0; i < 2; i++)
        if (sqlite3_value_numeric_type(arguments[i]) != SQLITE_INTEGER ||
            (uint64_t)sqlite3_value_int64(arguments[i]) >= slices->base.row_count)
            return;
    row_id outer = (row_id)sqlite3_value_int64(arguments[0]);
    row_id inner = (row_id)sqlite3_value_int64(arguments[1]);
    int64_t inner_ts = column_int(&slices->ts, inner);
    sqlite3_result_int(
        context,
        column_int(&slices->track_id, outer) == column_int(&slices->track_id, inner) &&
            column_int(&slices->depth, outer) < column_int(&slices->depth, inner) &&
            column_int(&slices->ts, outer) <= inner_ts &&
            slice_end(slices, outer) >= saturating_add(inner_ts, column_int(&slices->dur, inner)));
}

DEFINE_FUNCTION(slice_is_ancestor,
                .description = "Whether one slice encloses another on its track; NULL if either "
                               "does not exist.",
                .parameters = {{"ancestor_id", "LONG", "The outer slice."},
                               {"descendant_id", "LONG", "The inner slice."},
                               {"schema", "STRING", "The trace to use, if not the statement's.",
                                .optional = true}},
                .returns = "BOOL", .call = is_ancestor);
