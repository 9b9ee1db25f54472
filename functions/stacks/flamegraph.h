/* Draws a call tree as a flame graph: one SVG document that needs no other file. */
#ifndef FUNCTIONS_STACKS_FLAMEGRAPH_H
#define FUNCTIONS_STACKS_FLAMEGRAPH_H

#include "functions/stacks/call_tree.h"

/* Appends the picture of a finished tree. `unit` follows each weight in the tooltips. Any bytes
 * will do for it, the title and the names: they stay text. */
void flamegraph_draw(const struct call_tree *tree, struct bytes title, struct bytes unit,
                     struct buffer *svg);

/* Appends a weight, with at most six decimals and a point for them whatever the locale. */
void weight_print(struct buffer *text, double weight);

#endif
