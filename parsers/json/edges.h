/* Pairs the begins and ends of one thread, or of one async id, and orders them so that they nest.
 *
 * A file need not be in time order, and a coarse clock gives many events one time. So an end alone
 * cannot tell whether it closes a slice of no length, or the one that the next slice touches. */
#ifndef PARSERS_JSON_EDGES_H
#define PARSERS_JSON_EDGES_H

#include "store/string_pool.h"

/* A begin or an end. They lie in one array, in the order of the file. */
struct json_edge {
    int64_t ts;
    string_id name, category;
    row_id partner; /* the edge at the slice's other end; NO_ROW until it is paired */
    bool begins;
    bool straddles; /* a begin whose slice outlasts the one that it begins in */
};

/* `order` lists the edges to pair, ascending, and is left in the order in which to deliver them.
 * If `names_are_optional`, an end that matches no begin by name takes one that is left over. */
void json_pair_edges(struct json_edge *edges, row_id *order, size_t count, bool names_are_optional);

/* How long the edge's slice lasts, or NULL_INT if it has no partner. */
static inline int64_t json_edge_dur(const struct json_edge *edges, const struct json_edge *edge) {
    if (edge->partner == NO_ROW)
        return NULL_INT;
    int64_t other = edges[edge->partner].ts;
    return edge->begins ? saturating_sub(other, edge->ts) : saturating_sub(edge->ts, other);
}

#endif
