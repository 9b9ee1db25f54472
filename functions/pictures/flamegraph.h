/* Draws a flame tree. */
#ifndef FUNCTIONS_PICTURES_FLAMEGRAPH_H
#define FUNCTIONS_PICTURES_FLAMEGRAPH_H

#include "functions/host.h"
#include "functions/stacks/flame_tree.h"

#define TITLE_PARAMETER \
    { "title", "STRING", "The picture's heading.", .optional = true }

/* The measures of a tree that compares two profiles. */
enum {
    FLAME_BEFORE,
    FLAME_AFTER,
    FLAME_SIDES
};

/* Adds the tree up, and makes its picture the function's result. With two measures, the picture is
 * of their difference. `unit` follows each weight in the tooltips. Any bytes will do for it, the
 * title and the names: they stay text. */
void flamegraph_return(sqlite3_context *context, struct flame_tree *tree, struct bytes title,
                       struct bytes unit);

#endif
