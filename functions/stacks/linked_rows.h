/* Trees that SQL gives as (id, parent_id, ...) rows, in any order. A row whose parent is not among
 * the rows is a root. */
#ifndef FUNCTIONS_STACKS_LINKED_ROWS_H
#define FUNCTIONS_STACKS_LINKED_ROWS_H

#include "base/error.h"
#include "functions/stacks/flame_tree.h"

struct linked_row {
    int64_t id, parent_id; /* either may be NULL_INT */
    double weight;
    uint32_t key;
    string_id name;
    row_id node; /* set by linked_rows_merge */
};

typedef VEC(struct linked_row) linked_rows;

static inline int64_t linked_id(struct value value) {
    return value.type == VALUE_INT ? value.integer : NULL_INT;
}

/* Adds the rows to a tree. False if some lie on a cycle, or memory runs out. */
MUST_CHECK bool linked_rows_merge(linked_rows *rows, struct flame_tree *tree, struct error *error);

#endif
