/* Also callsite_text(), which reads its arguments as one row of such an aggregate. */
#include "functions/stacks/stack_aggregate.h"

bool stack_aggregate_open(struct stack_aggregate *aggregate, sqlite3_context *context,
                          sqlite3_value *schema) {
    struct trace *trace = function_trace(context, host_read_text(schema).data);
    if (!trace)
        return false;
    struct error error = {0};
    aggregate->trace = trace_retain(trace);
    aggregate->calls = stack_calls_of(trace, &function_host(context)->interrupt, &error);
    if (!aggregate->calls)
        host_return_error(context, &error);
    return aggregate->calls;
}

static bool read_callsite(struct stack_aggregate *aggregate, sqlite3_context *context,
                          sqlite3_value *argument, sqlite3_value *schema, row_id *callsite) {
    if (aggregate->failed || sqlite3_value_type(argument) == SQLITE_NULL)
        return false;
    aggregate->failed = true;
    if (!aggregate->calls && !stack_aggregate_open(aggregate, context, schema))
        return false;
    bool is_integer = sqlite3_value_numeric_type(argument) == SQLITE_INTEGER;
    int64_t id = sqlite3_value_int64(argument);
    if (!is_integer || id < 0 || id >= aggregate->calls->callsites->base.row_count) {
        struct bytes given = host_read_text(argument);
        function_fail(context, "%.*s is not an id in stack_profile_callsite", BYTES_FORMAT(given));
        return false;
    }
    aggregate->failed = false;
    *callsite = (row_id)id;
    return true;
}

bool weight_read(sqlite3_context *context, sqlite3_value *argument, double *weight) {
    int type = sqlite3_value_numeric_type(argument);
    if (type == SQLITE_TEXT || type == SQLITE_BLOB)
        function_fail(context, "the weight must be a number");
    *weight = sqlite3_value_double(argument);
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

bool stack_aggregate_read(struct stack_aggregate *aggregate, sqlite3_context *context, int count,
                          sqlite3_value **arguments, int schema_at, struct weighted_stack *stack) {
    stack->weight = 1;
    aggregate->weighted = count > 1;
    return read_callsite(aggregate, context, arguments[0],
                         schema_at < count ? arguments[schema_at] : NULL, &stack->callsite) &&
           (count < 2 || weight_read(context, arguments[1], &stack->weight));
}

void stack_aggregate_free(struct stack_aggregate *aggregate) {
    if (aggregate->trace)
        trace_release(aggregate->trace);
}

bool aggregate_may_grow(sqlite3_context *context, size_t size) {
    if (size <= (size_t)sqlite3_limit(sqlite3_context_db_handle(context), SQLITE_LIMIT_LENGTH, -1))
        return true;
    sqlite3_result_error_toobig(context);
    return false;
}

static void callsite_text(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct stack_aggregate row = {0};
    row_id callsite;
    if (read_callsite(&row, context, arguments[0], count > 2 ? arguments[2] : NULL, &callsite)) {
        struct bytes separator = count > 1 ? host_read_text(arguments[1]) : NO_BYTES;
        struct stack_style style = {separator.data ? separator : BYTES(STACK_SEPARATOR)};
        struct buffer text = {0};
        stack_calls_print(row.calls, callsite, style, &text);
        host_return_value(context, value_text(buffer_bytes(&text)));
        buffer_free(&text);
    }
    stack_aggregate_free(&row);
}

DEFINE_FUNCTION(callsite_text,
                .description = "A call stack as text, from the outermost call to the innermost.",
                .parameters = {{"callsite_id", "LONG", "The call stack."},
                               {"separator", "STRING",
                                "What goes between calls; ' > ' if left out.", .optional = true},
                               SCHEMA_PARAMETER},
                .returns = "STRING", .call = callsite_text);
