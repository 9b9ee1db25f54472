/* The overlapping pairs of two runs of spans, in order of when they begin to overlap, in time
 * linear in the spans and the pairs. No SQLite.
 *
 * Two spans overlap if they start together, or if one starts before the other's end and after its
 * start. So an instant overlaps a span that starts at it, and not one that ends at it.
 */
#ifndef FUNCTIONS_INTERVALS_SWEEP_H
#define FUNCTIONS_INTERVALS_SWEEP_H

#include "functions/intervals/timeline.h"

enum {
    LEFT,
    RIGHT,
    SIDES
};

struct overlap {
    int64_t ts, end;
    const struct span *spans[SIDES];
};

static inline struct overlap overlap_of(const struct span *left, const struct span *right) {
    return (struct overlap){
        max_int(left->ts, right->ts), min_int(left->end, right->end), {left, right}};
}

struct sweep_side {
    struct span_run run;
    size_t next;   /* the first span that the sweep has not passed */
    row_list open; /* positions of passed spans that may not have ended */
};

/* A zeroed one has no pairs. Starting it again reuses its memory. */
struct sweep {
    struct sweep_side sides[SIDES];
    bool in_step;
    const struct span *newest; /* being paired with the other side's open spans */
    int newest_side;
    size_t examined, kept; /* of those open spans */
};

void sweep_start(struct sweep *sweep, struct span_run left, struct span_run right);

/* Starts a span join, which may leave out the pairs that begin before `from`.
 *
 * Two disjoint runs are walked in step, as Perfetto walks them: whichever span ends first is done,
 * and at a tie a gap before a row and the right before the left. That differs from sweep_start only
 * in that an instant on the right meets nothing but the first left span that reaches it. */
void sweep_start_join(struct sweep *sweep, struct span_run left, struct span_run right,
                      int64_t from);

/* False at the end, or if memory runs out. */
bool sweep_next(struct sweep *sweep, struct overlap *overlap);

void sweep_free(struct sweep *sweep);

#endif
