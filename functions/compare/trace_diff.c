/* What changed between two traces: their trace_totals, matched by name.
 *
 *     SELECT * FROM trace_diff('before', 'after') WHERE kind = 'slice_self' LIMIT 10;
 */
#include "functions/function.h"

#define DIFF_COLUMNS(COLUMN)                                                                    \
    COLUMN(kind, TEXT, "What is compared: see trace_totals.")                                   \
    COLUMN(name, TEXT, "The slice, process, thread, package, function, class or kernel.")       \
    COLUMN(before, ANY, "Its total in the first trace; NULL if it is not there.")               \
    COLUMN(after, ANY, "The same in the second.")                                               \
    COLUMN(delta, ANY, "after - before, in which NULL counts as 0.")                            \
    COLUMN(delta_pct, REAL, "delta as a share of before.")                                      \
    COLUMN(change, TEXT, "new, gone, more, less or same.")                                      \
    COLUMN(unit, TEXT, "That of before, after and delta, such as ns or bytes.")                 \
    COLUMN(measure, TEXT, "The event of a function's samples, a heap, or a startup's type.")    \
    COLUMN(before_count, INT, "How many slices, startups, objects or kernels `before` covers.") \
    COLUMN(after_count, INT, "The same for `after`.")

static const char pair_totals[] =
    "SELECT kind, name, b, a, ifnull(a, 0) - ifnull(b, 0) AS delta, 100.0 * (ifnull(a, 0) - b) / "
    "abs(1.0 * b),"
    " CASE WHEN b IS NULL THEN 'new' WHEN a IS NULL THEN 'gone' WHEN a > b THEN 'more'"
    " WHEN a < b THEN 'less' ELSE 'same' END, unit, measure, b_count, a_count"
    " FROM (SELECT kind, name, unit, measure, max(b) AS b, max(a) AS a,"
    " max(b_count) AS b_count, max(a_count) AS a_count"
    " FROM (SELECT kind, name, unit, measure, value AS b, NULL AS a, count AS b_count, NULL AS "
    "a_count"
    " FROM \"%w\".trace_totals UNION ALL"
    " SELECT kind, name, unit, measure, NULL, value, NULL, count FROM \"%w\".trace_totals)"
    " GROUP BY kind, name, unit, measure)"
    " ORDER BY kind, CASE WHEN kind != 'startup' THEN measure END, unit, abs(1.0 * delta) DESC, "
    "name";

/* NULL sets the call's error. */
static const char *attached_name(struct table_call *call, int argument) {
    const char *name = host_read_text(call->arguments[argument]).data;
    if (!name)
        error_set(call->error, "it takes the names of two traces, as perfetto_load was given them");
    return name && call->host->trace(call->host, name, call->error) ? name : NULL;
}

static void run(struct table_call *call) {
    const char *before = attached_name(call, 0);
    const char *after = before ? attached_name(call, 1) : NULL;
    if (!after)
        return;
    char *sql = sqlite3_mprintf(pair_totals, before, after);
    if (!sql) {
        error_set_memory(call->error);
        return;
    }
    sqlite3_stmt *statement = host_prepare(call->host->db, bytes_of(sql), call->error);
    if (statement && !host_collect(statement, call->result, call->error))
        table_clear(call->result);
    sqlite3_finalize(statement);
    sqlite3_free(sql);
}

DEFINE_TABLE_FUNCTION(
    trace_diff,
    .table = TABLE_DEF(trace_diff, DIFF_COLUMNS,
                       "What changed between two traces, matched by name: within each kind, the "
                       "largest change first."),
    .parameters = {{"before", "STRING", "The name of an attached trace."},
                   {"after", "STRING", "That of the trace to compare with it."}},
    .run = run);
