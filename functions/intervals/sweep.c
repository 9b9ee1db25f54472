/* Pairs each span, as it starts, with the spans still open on the other side. */
#include "functions/intervals/sweep.h"

void sweep_start(struct sweep *sweep, struct span_run left, struct span_run right) {
    for (int side = LEFT; side < SIDES; side++) {
        sweep->sides[side].run = side == LEFT ? left : right;
        sweep->sides[side].next = 0;
        sweep->sides[side].open.count = 0;
    }
    sweep->in_step = false;
    sweep->newest = NULL;
}

/* For a disjoint run, whose reaches ascend. */
static size_t first_reaching(struct span_run run, int64_t ts) {
    size_t low = 0;
    for (size_t high = run.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (span_reach(&run.items[middle]) < ts)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void sweep_start_join(struct sweep *sweep, struct span_run left, struct span_run right,
                      int64_t from) {
    sweep_start(sweep, left, right);
    sweep->in_step = left.disjoint && right.disjoint;
    if (sweep->in_step) {
        sweep->sides[LEFT].next = first_reaching(left, from);
        sweep->sides[RIGHT].next = first_reaching(right, from);
    }
}

static const struct span *upcoming(const struct sweep_side *side) {
    return side->next < side->run.count ? &side->run.items[side->next] : NULL;
}

static bool find_overlap(const struct span *left, const struct span *right,
                         struct overlap *overlap) {
    *overlap = overlap_of(left, right);
    return left->ts == right->ts || overlap->ts < (left->ts < right->ts ? left : right)->end;
}

static bool next_in_step(struct sweep *sweep, struct overlap *overlap) {
    for (;;) {
        const struct span *left = upcoming(&sweep->sides[LEFT]);
        const struct span *right = upcoming(&sweep->sides[RIGHT]);
        if (!left || !right)
            return false;
        bool left_is_done = span_reach(left) == span_reach(right)
                                ? left->row == NO_ROW && right->row != NO_ROW
                                : span_reach(left) < span_reach(right);
        sweep->sides[left_is_done ? LEFT : RIGHT].next++;
        if (find_overlap(left, right, overlap))
            return true;
    }
}

/* An open span that misses the newest has ended, and is dropped. */
static bool pair_newest(struct sweep *sweep, struct overlap *overlap) {
    struct sweep_side *other = &sweep->sides[!sweep->newest_side];
    while (sweep->examined < other->open.count) {
        row_id position = other->open.items[sweep->examined++];
        const struct span *open = &other->run.items[position];
        if (sweep->newest_side == LEFT ? find_overlap(sweep->newest, open, overlap)
                                       : find_overlap(open, sweep->newest, overlap)) {
            other->open.items[sweep->kept++] = position;
            return true;
        }
    }
    other->open.count = sweep->kept;
    sweep->newest = NULL;
    return false;
}

static bool open_next_span(struct sweep *sweep) {
    const struct span *left = upcoming(&sweep->sides[LEFT]);
    const struct span *right = upcoming(&sweep->sides[RIGHT]);
    if ((!left && !right) || (!left && !sweep->sides[LEFT].open.count) ||
        (!right && !sweep->sides[RIGHT].open.count))
        return false;
    sweep->newest_side = left && (!right || left->ts <= right->ts) ? LEFT : RIGHT;
    sweep->newest = sweep->newest_side == LEFT ? left : right;
    sweep->examined = sweep->kept = 0;
    struct sweep_side *side = &sweep->sides[sweep->newest_side];
    row_id position = (row_id)side->next++;
    return VEC_PUSH(&side->open, position);
}

bool sweep_next(struct sweep *sweep, struct overlap *overlap) {
    if (sweep->in_step)
        return next_in_step(sweep, overlap);
    while (!sweep->newest || !pair_newest(sweep, overlap))
        if (!open_next_span(sweep))
            return false;
    return true;
}

void sweep_free(struct sweep *sweep) {
    VEC_FREE(&sweep->sides[LEFT].open);
    VEC_FREE(&sweep->sides[RIGHT].open);
}
