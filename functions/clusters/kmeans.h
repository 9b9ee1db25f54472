/* Groups sparse vectors by direction: spherical k-means, with k chosen by silhouette. There is no
 * randomness, so the same points in the same order give the same groups. Nothing here needs SQLite.
 */
#ifndef FUNCTIONS_CLUSTERS_KMEANS_H
#define FUNCTIONS_CLUSTERS_KMEANS_H

#include "functions/graph/graph.h"

enum {
    KMEANS_MAX_GROUPS = 48
};

struct kmeans_term {
    row_id dimension;
    double value;
};

/* A vector of length 1, whose values are positive. */
struct kmeans_point {
    const struct kmeans_term *terms;
    size_t term_count;
    double weight; /* how many times it occurs */
    row_id group;  /* the result: below the number of points plus KMEANS_MAX_GROUPS */
};

/* Sets each point's group. A point that resembles none of the best k groups gets one of its own.
 * False if memory runs out or the work is interrupted. */
MUST_CHECK bool kmeans_group(struct kmeans_point *points, size_t count, size_t dimensions,
                             struct pace *pace);

#endif
