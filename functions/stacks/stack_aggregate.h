/* What the aggregates over (callsite_id, weight, ...) rows share. */
#ifndef FUNCTIONS_STACKS_STACK_AGGREGATE_H
#define FUNCTIONS_STACKS_STACK_AGGREGATE_H

#include "functions/function.h"
#include "functions/stacks/own_weights.h"
#include "functions/stacks/stack_merger.h"

#define CALLSITE_PARAMETER \
    { "callsite_id", "LONG", "A call stack. Rows with NULL are left out." }
#define WEIGHT_PARAMETER                                                                        \
    {                                                                                           \
        "weight", "DOUBLE", "What the row counts for; if left out, what its samples do, or 1.", \
            .optional = true                                                                    \
    }
#define UNIT_PARAMETER \
    { "unit", "STRING", "The unit of the weights, such as bytes.", .optional = true }
#define SCHEMA_PARAMETER                                                               \
    {                                                                                  \
        "schema", "STRING", "Its trace; by default the one that the statement reads.", \
            .optional = true                                                           \
    }

/* The start of such an aggregate's state. A zeroed one has seen no rows. */
struct stack_aggregate {
    struct trace *trace; /* with a reference */
    const struct stack_calls *calls;
    struct stack_groups groups; /* one, until the rows end */
    struct row_map places;      /* of each callsite in that group */
    struct buffer unit;
    bool weighted; /* it was given weights */
    bool failed;
};

/* True if there is no error; otherwise it becomes the function's. */
bool function_check(sqlite3_context *context, const struct error *error);

/* Finds the trace and its calls, or checks that it is the same. `schema` may be NULL. False sets
 * the function's error. */
MUST_CHECK bool stack_aggregate_open(struct stack_aggregate *aggregate, sqlite3_context *context,
                                     const char *schema);

/* Where such an aggregate has its other arguments; 0 for one that it lacks. */
struct stack_arguments {
    int unit, schema;
};

/* Adds a row. It may set the function's error. */
void stack_aggregate_step(struct stack_aggregate *aggregate, sqlite3_context *context, int count,
                          sqlite3_value **arguments, struct stack_arguments positions);

/* Settles the weights and their unit, in `groups`. False if the function has failed. */
MUST_CHECK bool stack_aggregate_weigh(struct stack_aggregate *aggregate, sqlite3_context *context);

/* The same, and then merges the stacks into an empty tree, in which each event that is kept apart
 * is a root. */
MUST_CHECK bool stack_aggregate_merge(struct stack_aggregate *aggregate, sqlite3_context *context,
                                      struct flame_tree *tree);

void stack_aggregate_free(struct stack_aggregate *aggregate);

/* Reads a weight. False for NULL, and for what is not a number, which sets the function's error. */
MUST_CHECK bool weight_read(sqlite3_context *context, sqlite3_value *argument, double *weight);

/* Appends a number with at most so many decimals, and a point for them whatever the locale. */
void real_print(struct buffer *text, int decimals, double real);

static inline void weight_print(struct buffer *text, double weight) {
    real_print(text, 6, weight);
}

/* Keeps an optional argument's text, from the first row in which it is not NULL. */
static inline void aggregate_keep_text(struct buffer *kept, int count, sqlite3_value **arguments,
                                       int position) {
    if (position < count && !kept->size)
        buffer_append(kept, host_read_text(arguments[position]));
}

/* Whether a result that is being built may go on growing. If not, it sets the function's error. */
MUST_CHECK bool aggregate_may_grow(sqlite3_context *context, size_t size);

#endif
