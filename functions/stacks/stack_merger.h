/* Adds a trace's call stacks to a flame tree. A node's `origin` is a place in stack_calls.all, and
 * its `example` the first callsite that was found to end there.
 *
 *     struct stack_merger merger = stack_merger_of(&tree, calls, MERGE_FUNCTIONS);
 *     flame_tree_weigh(&tree, stack_merge(&merger, callsite), 0, weight);
 *     stack_merger_free(&merger);
 */
#ifndef FUNCTIONS_STACKS_STACK_MERGER_H
#define FUNCTIONS_STACKS_STACK_MERGER_H

#include "base/row_map.h"
#include "functions/stacks/calls.h"
#include "functions/stacks/flame_tree.h"

/* Which sibling calls are one node. */
enum stack_merging {
    MERGE_FUNCTIONS,
    MERGE_WITHIN_BINARIES, /* functions of one name in different binaries stay apart */
    MERGE_NAMES,           /* only the names count, as when two traces are compared */
};

struct stack_merger {
    struct flame_tree *tree;
    const struct stack_calls *calls;
    enum stack_merging merging;
    row_id root;               /* the node that the stacks go under, or NO_ROW */
    struct string_pool *names; /* if set, MERGE_NAMES copies to these strings of the tree's */
    struct row_map nodes;      /* by callsite */
    row_list path;             /* scratch */
};

static inline struct stack_merger stack_merger_of(struct flame_tree *tree,
                                                  const struct stack_calls *calls,
                                                  enum stack_merging merging) {
    return (struct stack_merger){tree, calls, merging, NO_ROW};
}

/* The stack's innermost node. NO_ROW if the callsite is, or if memory runs out. */
row_id stack_merge(struct stack_merger *merger, row_id callsite);

void stack_merger_free(struct stack_merger *merger);

#endif
