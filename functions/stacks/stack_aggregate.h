/* What the aggregates over (callsite_id, weight, ...) rows share. */
#ifndef FUNCTIONS_STACKS_STACK_AGGREGATE_H
#define FUNCTIONS_STACKS_STACK_AGGREGATE_H

#include "functions/function.h"
#include "functions/stacks/calls.h"

#define CALLSITE_PARAMETER \
    { "callsite_id", "LONG", "A call stack. Rows with NULL are left out." }
#define WEIGHT_PARAMETER \
    { "weight", "DOUBLE", "What the row counts for; 1 if left out.", .optional = true }
#define UNIT_PARAMETER \
    { "unit", "STRING", "The unit of the weights, such as bytes.", .optional = true }
#define SCHEMA_PARAMETER \
    { "schema", "STRING", "The trace that the callsite is in; else the first.", .optional = true }

/* The start of such an aggregate's state. A zeroed one has seen no rows. */
struct stack_aggregate {
    struct trace *trace; /* with a reference */
    const struct stack_calls *calls;
    bool weighted; /* it was given weights */
    bool failed;
};

struct weighted_stack {
    row_id callsite;
    double weight;
};

/* Finds the trace, and its calls. `schema` may be NULL. False sets the function's error. */
MUST_CHECK bool stack_aggregate_open(struct stack_aggregate *aggregate, sqlite3_context *context,
                                     sqlite3_value *schema);

/* Reads the first two arguments; the one at `schema_at` names the trace. False if the row is to be
 * left out, or has set the function's error. */
MUST_CHECK bool stack_aggregate_read(struct stack_aggregate *aggregate, sqlite3_context *context,
                                     int count, sqlite3_value **arguments, int schema_at,
                                     struct weighted_stack *stack);

void stack_aggregate_free(struct stack_aggregate *aggregate);

/* Reads a weight. False for NULL, and for what is not a number, which sets the function's error. */
MUST_CHECK bool weight_read(sqlite3_context *context, sqlite3_value *argument, double *weight);

/* Keeps an optional argument's text, from the first row in which it is not NULL. */
static inline void aggregate_keep_text(struct buffer *kept, int count, sqlite3_value **arguments,
                                       int position) {
    if (position < count && !kept->size)
        buffer_append(kept, host_read_text(arguments[position]));
}

/* Whether a result that is being built may go on growing. If not, it sets the function's error. */
MUST_CHECK bool aggregate_may_grow(sqlite3_context *context, size_t size);

#endif
