/* Also callsite_text(), which reads its arguments as one row of such an aggregate. */
#include "functions/stacks/stack_aggregate.h"

bool function_check(sqlite3_context *context, const struct error *error) {
    if (error->code == ERROR_INVALID)
        function_fail(context, "%s", error->message);
    else if (error->code)
        host_return_error(context, error);
    return !error->code;
}

bool stack_aggregate_open(struct stack_aggregate *aggregate, sqlite3_context *context,
                          const char *schema) {
    if (aggregate->calls && !schema)
        return true;
    struct trace *trace = function_trace(context, schema);
    if (trace && aggregate->trace && trace != aggregate->trace)
        function_fail(context,
                      "the rows are of several traces: to compare two, use flamegraph_diff_svg");
    if (!trace || aggregate->trace)
        return trace == aggregate->trace && aggregate->calls;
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
    if (!stack_aggregate_open(aggregate, context, host_read_text(schema).data))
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

void real_print(struct buffer *text, int decimals, double real) {
    enum {
        NUMBER_SIZE = 400 /* holds the largest double */
    };
    char digits[NUMBER_SIZE];
    struct bytes number = bytes_of(sqlite3_snprintf(sizeof digits, digits, "%.*f", decimals, real));
    while (decimals && bytes_ends_with(number, "0"))
        number.size--;
    buffer_append(text, bytes_first(number, number.size - bytes_ends_with(number, ".")));
}

void stack_aggregate_step(struct stack_aggregate *aggregate, sqlite3_context *context, int count,
                          sqlite3_value **arguments, struct stack_arguments positions) {
    struct weighted_stack row = {.weight = 1};
    aggregate->weighted = count > 1;
    if (positions.unit)
        aggregate_keep_text(&aggregate->unit, count, arguments, positions.unit);
    if (!read_callsite(aggregate, context, arguments[0],
                       positions.schema < count ? arguments[positions.schema] : NULL,
                       &row.callsite) ||
        (count > 1 && !weight_read(context, arguments[1], &row.weight)) ||
        !VEC_EXTEND(&aggregate->groups.list, 1))
        return;
    struct stack_group *group = aggregate->groups.list.items;
    row_id *place = row_map_place(&aggregate->places, row.callsite);
    if (place && *place != NO_ROW)
        group->stacks.items[*place].weight += row.weight;
    else if (place && VEC_PUSH(&group->stacks, row))
        *place = (row_id)group->stacks.count - 1;
}

bool stack_aggregate_weigh(struct stack_aggregate *aggregate, sqlite3_context *context) {
    row_map_free(&aggregate->places);
    aggregate->groups.unit = buffer_bytes(&aggregate->unit);
    if (aggregate->failed || aggregate->weighted || !aggregate->groups.list.count)
        return !aggregate->failed;
    struct error error = {0};
    struct pace pace = {&function_host(context)->interrupt, &error};
    return stack_groups_take_own_weights(&aggregate->groups, aggregate->trace, &pace) ||
           function_check(context, &error);
}

bool stack_aggregate_merge(struct stack_aggregate *aggregate, sqlite3_context *context,
                           struct flame_tree *tree) {
    *tree = (struct flame_tree){aggregate->calls ? &aggregate->calls->strings : NULL, 1};
    if (!stack_aggregate_weigh(aggregate, context))
        return false;
    struct error error = {0};
    struct pace pace = {&function_host(context)->interrupt, &error};
    VEC_FOR_EACH (&aggregate->groups.list, group) {
        struct stack_merger merger = stack_merger_of(tree, aggregate->calls, MERGE_FUNCTIONS);
        if (group->event)
            merger.root =
                flame_tree_add(tree, (struct flame_node){NO_ROW, ~group->event, group->event});
        for (size_t i = 0; i < group->stacks.count && !error.code && pace_step(&pace); i++)
            flame_tree_weigh(tree, stack_merge(&merger, group->stacks.items[i].callsite), 0,
                             group->stacks.items[i].weight);
        stack_merger_free(&merger);
    }
    return function_check(context, &error);
}

void stack_aggregate_free(struct stack_aggregate *aggregate) {
    stack_groups_free(&aggregate->groups);
    row_map_free(&aggregate->places);
    buffer_free(&aggregate->unit);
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
        struct buffer text = {0};
        stack_calls_print(row.calls, callsite, separator.data ? separator : BYTES(STACK_SEPARATOR),
                          &text);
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
