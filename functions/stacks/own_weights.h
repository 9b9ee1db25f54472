/* Weights for rows that name only a call stack, as in flamegraph_svg(callsite_id). If the stacks
 * are those of samples, each row counts for the mean weight of the samples with its stack. That is
 * exact when the rows are all of those samples, or when those weigh alike. */
#ifndef FUNCTIONS_STACKS_OWN_WEIGHTS_H
#define FUNCTIONS_STACKS_OWN_WEIGHTS_H

#include "functions/stacks/measures.h"

/* Stacks, each with a different callsite, and what they weigh. */
struct stack_group {
    /* NULL_STRING unless the rows mix events. Each event is then a group, in which the weights are
     * scaled to add up to its number of samples. */
    string_id event;
    VEC(struct weighted_stack) stacks;
};

struct stack_groups {
    VEC(struct stack_group) list;
    struct bytes unit; /* lasts as long as the trace */
};

/* `groups` is one group, whose weights are counts of rows. False sets the pace's error. */
MUST_CHECK bool stack_groups_take_own_weights(struct stack_groups *groups, struct trace *trace,
                                              struct pace *pace);

void stack_groups_free(struct stack_groups *groups);

#endif
