/* A window of any trace as a Perfetto trace, to open in Perfetto's UI.
 *
 *     SELECT writefile('cut.pftrace', trace_export(ts, dur)) FROM android_startups;
 */
#include "functions/export/export.h"
#include "functions/stacks/stack_aggregate.h"

enum {
    SCHEMA_ARGUMENT = 2
};

/* False sets the function's error. */
static bool read_window(struct export *export, sqlite3_context *context,
                        sqlite3_value **arguments) {
    struct value ts = host_read_value(arguments[0]);
    struct value dur = host_read_value(arguments[1]);
    if (!value_is_number(ts) || !value_is_number(dur)) {
        function_fail(context, "ts and dur must be numbers");
        return false;
    }
    int64_t length = dur.type == VALUE_INT ? dur.integer : saturating_from_real(dur.real);
    if (length < OPEN_DURATION) {
        function_fail(context, "dur must not be negative, but for -1");
        return false;
    }
    export->start = ts.type == VALUE_INT ? ts.integer : saturating_from_real(ts.real);
    export->end =
        length == OPEN_DURATION ? INT64_MAX : saturating_add(export->start, max_int(length, 1));
    return true;
}

static void call(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct error error = {0};
    struct export export = {
        .size_limit =
            (size_t)sqlite3_limit(sqlite3_context_db_handle(context), SQLITE_LIMIT_LENGTH, -1),
        .pace = {&function_host(context)->interrupt, &error},
    };
    if (!read_window(&export, context, arguments))
        return;
    struct trace *trace = function_trace(
        context, count > SCHEMA_ARGUMENT ? host_read_text(arguments[SCHEMA_ARGUMENT]).data : NULL);
    if (!trace)
        return;
    export.trace = trace_retain(trace);
    export_sched(&export);
    export_slices(&export);
    export_counters(&export);
    if (export.out.size > export.size_limit)
        error_set(
            &error,
            "the window is more than SQLite's limit of %zu bytes for a value: export a shorter one",
            export.size_limit);
    else if (!export.out.size)
        error_set(&error, "the window holds no slices, scheduling or counters");
    if (function_check(context, &error))
        host_return_value(context, value_blob(buffer_bytes(&export.out)));
    buffer_free(&export.out);
    row_map_free(&export.processes);
    row_map_free(&export.threads);
    row_map_free(&export.thread_tracks);
    row_map_free(&export.tracks);
    trace_release(trace);
}

DEFINE_FUNCTION(
    trace_export,
    .description = "A window of the trace as a Perfetto trace, with its threads, slices, "
                   "scheduling, counters and flows.",
    .parameters = {{"ts", "TIMESTAMP", "When the window starts."},
                   {"dur", "DURATION", "How long it lasts; -1 for to the end."},
                   {"schema", "STRING", "The trace; by default the one that the statement reads.",
                    .optional = true}},
    .returns = "BYTES", .call = call);
