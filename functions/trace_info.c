/* Functions that read a trace's bounds and args.
 *
 *     SELECT extract_arg(arg_set_id, 'debug.url'), ts - trace_start() FROM slice;
 *     SELECT trace_dur('b');
 */
#include "functions/function.h"

static const struct trace *named_trace(sqlite3_context *context, int count,
                                       sqlite3_value **arguments) {
    return function_trace(context, count ? host_read_text(arguments[0]).data : NULL);
}

static void trace_start(sqlite3_context *context, int count, sqlite3_value **arguments) {
    const struct trace *trace = named_trace(context, count, arguments);
    if (trace)
        sqlite3_result_int64(context, trace->start_ts);
}

static void trace_end(sqlite3_context *context, int count, sqlite3_value **arguments) {
    const struct trace *trace = named_trace(context, count, arguments);
    if (trace)
        sqlite3_result_int64(context, trace->end_ts);
}

static void trace_dur(sqlite3_context *context, int count, sqlite3_value **arguments) {
    const struct trace *trace = named_trace(context, count, arguments);
    if (trace)
        sqlite3_result_int64(context, saturating_sub(trace->end_ts, trace->start_ts));
}

#define SCHEMA_PARAMETER                                                               \
    {                                                                                  \
        "schema", "STRING", "The trace; by default the one that the statement reads.", \
            .optional = true                                                           \
    }

DEFINE_FUNCTION(trace_start, .description = "The time of the trace's first event.",
                .parameters = {SCHEMA_PARAMETER}, .returns = "TIMESTAMP", .call = trace_start);
DEFINE_FUNCTION(trace_end, .description = "The time at which the trace's last event ends.",
                .parameters = {SCHEMA_PARAMETER}, .returns = "TIMESTAMP", .call = trace_end);
DEFINE_FUNCTION(trace_dur, .description = "The length of the trace, in nanoseconds.",
                .parameters = {SCHEMA_PARAMETER}, .returns = "DURATION", .call = trace_dur);

/* Where a key repeats, the last value replaces the others. */
static void return_arg(void *context, const struct arg *arg) {
    host_return_value(context, arg->value);
}

static void extract_arg(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    struct bytes key = host_read_text(arguments[1]);
    int type = sqlite3_value_type(arguments[0]);
    if (type == SQLITE_NULL || !key.data)
        return;
    if (type != SQLITE_INTEGER) {
        function_fail(context, "the first argument must be an arg_set_id");
        return;
    }
    int64_t id = sqlite3_value_int64(arguments[0]);
    struct host *host = function_host(context);
    const struct trace *trace =
        id < 0 ? NULL : host->trace_in_slot(host, context, id >> ARG_SET_SLOT_SHIFT);
    if (trace)
        arg_store_visit(&trace->args, (row_id)id, &(struct arg_visitor){return_arg, context, key});
}

DEFINE_FUNCTION(
    extract_arg,
    .description =
        "The value of one arg, or NULL. The id itself tells which attached trace is meant.",
    .parameters = {{"arg_set_id", "ARGSETID", "The set, from any table's arg_set_id column."},
                   {"key", "STRING", "The arg's key."}},
    .returns = "ANY", .call = extract_arg);
