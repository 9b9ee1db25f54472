#include "parsers/json/edges.h"

#include "base/sort.h"

/* How many open slices an end is compared with. Slices lie no deeper. */
enum {
    LONGEST_SEARCH = 512
};

struct pairing {
    struct json_edge *edges;
    row_id *order;
    size_t count;
    row_list open; /* begins, outermost first */
};

static struct json_edge *edge_at(const struct pairing *pairing, size_t position) {
    return &pairing->edges[pairing->order[position]];
}

static bool names_match(const struct json_edge *begin, const struct json_edge *end) {
    return (!begin->name || !end->name || begin->name == end->name) &&
           (!begin->category || !end->category || begin->category == end->category);
}

static void join(struct pairing *pairing, size_t depth, row_id end) {
    row_id *begin = &pairing->open.items[depth];
    pairing->edges[*begin].partner = end;
    pairing->edges[end].partner = *begin;
    memmove(begin, begin + 1, (--pairing->open.count - depth) * sizeof *begin);
}

/* For a writer that prints each slice whole, in any order: time goes back only between slices.
 * Unless that accounts for every edge, it pairs none. */
static void pair_as_written(struct pairing *pairing) {
    row_list *open = &pairing->open;
    bool holds = true;
    for (size_t i = 0; holds && i < pairing->count; i++) {
        const struct json_edge *edge = edge_at(pairing, i);
        holds = !open->count || edge->ts >= edge_at(pairing, i - 1)->ts;
        if (edge->begins)
            VEC_PUSH(open, pairing->order[i]);
        else if (open->count && names_match(&pairing->edges[*VEC_LAST(open)], edge))
            join(pairing, open->count - 1, pairing->order[i]);
        else
            holds = false;
    }
    for (size_t i = 0; (!holds || open->count) && i < pairing->count; i++)
        edge_at(pairing, i)->partner = NO_ROW;
}

/* Gives each end that has no partner the innermost open begin. Returns how many found none. */
static size_t pair_in_time_order(struct pairing *pairing, bool by_name) {
    row_list *open = &pairing->open;
    size_t unpaired = open->count = 0;
    for (size_t i = 0; i < pairing->count; i++) {
        const struct json_edge *edge = edge_at(pairing, i);
        if (edge->partner != NO_ROW)
            continue;
        if (edge->begins) {
            VEC_PUSH(open, pairing->order[i]);
            continue;
        }
        size_t lowest = open->count - min_size(open->count, LONGEST_SEARCH);
        size_t depth = open->count;
        while (depth > lowest && by_name &&
               !names_match(&pairing->edges[open->items[depth - 1]], edge))
            depth--;
        if (depth > lowest)
            join(pairing, depth - 1, pairing->order[i]);
        else
            unpaired++;
    }
    return unpaired;
}

static void sort_by(struct pairing *pairing, size_t first, size_t count,
                    int64_t (*key_of)(const struct json_edge *edges,
                                      const struct json_edge *edge)) {
    uint64_t *keys = mem_alloc(count, sizeof *keys);
    for (size_t i = 0; keys && i < count; i++)
        keys[i] = sort_key_of_int(key_of(pairing->edges, edge_at(pairing, first + i)));
    if (keys && !sort_rows_by_keys(pairing->order + first, keys, count))
        mem_note_failure();
    mem_free(keys);
}

static int64_t time_of(const struct json_edge *edges, const struct json_edge *edge) {
    (void)edges;
    return edge->ts;
}

/* At one time: ends, inner ones first; then begins, outer ones first; then slices of no length. */
static int64_t turn_of(const struct json_edge *edges, const struct json_edge *edge) {
    int64_t dur = min_int(json_edge_dur(edges, edge), INT64_MAX - 1);
    if (dur == NULL_INT)
        return edge->begins ? 0 : INT64_MAX;
    if (dur == 0)
        return INT64_MAX;
    return edge->begins ? INT64_MAX - dur : -INT64_MAX + dur;
}

/* The file's own order stands wherever it nests: only that says where slices of no length lie. */
static bool nests_as_it_is(const struct pairing *pairing, size_t first, size_t count) {
    int64_t last_turn = -INT64_MAX;
    size_t open_instants = 0;
    for (size_t i = first; i < first + count; i++) {
        const struct json_edge *edge = edge_at(pairing, i);
        int64_t turn = turn_of(pairing->edges, edge);
        if (edge->partner == NO_ROW)
            continue;
        if (turn == INT64_MAX)
            open_instants += edge->begins ? 1 : SIZE_MAX;
        else if (turn < last_turn || open_instants)
            return false;
        else
            last_turn = turn;
    }
    return true;
}

static void order_ties(struct pairing *pairing) {
    for (size_t first = 0, count; first < pairing->count; first += count) {
        for (count = 1; first + count < pairing->count &&
                        edge_at(pairing, first + count)->ts == edge_at(pairing, first)->ts;)
            count++;
        if (count > 1 && !nests_as_it_is(pairing, first, count))
            sort_by(pairing, first, count, turn_of);
    }
}

static void mark_straddlers(struct pairing *pairing) {
    row_list *ends = &pairing->open;
    ends->count = 0;
    for (size_t i = 0; i < pairing->count; i++) {
        struct json_edge *edge = edge_at(pairing, i);
        if (!edge->begins || edge->partner == NO_ROW)
            continue;
        while (ends->count && pairing->edges[*VEC_LAST(ends)].ts <= edge->ts)
            ends->count--;
        edge->straddles =
            ends->count && pairing->edges[*VEC_LAST(ends)].ts < pairing->edges[edge->partner].ts;
        if (!edge->straddles)
            VEC_PUSH(ends, edge->partner);
    }
}

void json_pair_edges(struct json_edge *edges, row_id *order, size_t count,
                     bool names_are_optional) {
    struct pairing pairing = {edges, NULL, count};
    pairing.order = order;
    size_t ascending = 1;
    while (ascending < count && edges[order[ascending - 1]].ts <= edges[order[ascending]].ts)
        ascending++;
    if (ascending < count) {
        pair_as_written(&pairing);
        sort_by(&pairing, 0, count, time_of);
    }
    if (pair_in_time_order(&pairing, true) && names_are_optional)
        pair_in_time_order(&pairing, false);
    order_ties(&pairing);
    mark_straddlers(&pairing);
    VEC_FREE(&pairing.open);
}
