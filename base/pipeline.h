/* Has the pool prepare a sequence of items ahead of the thread that takes them, in order.
 *
 * Each item is produced, one after the other, and then processed, beside other items. Both steps
 * may run on any thread. The items lie in an array of the caller's, whose slots are reused:
 *
 *     struct chunk chunks[PIPELINE_MAX_DEPTH];
 *     struct pipeline pipeline = {pool, read_chunk, parse_chunk, chunks, pipeline_depth(pool)};
 *     for (size_t slot; pipeline_take(&pipeline, &slot);) use(&chunks[slot]);
 *     pipeline_end(&pipeline);
 *
 * A sequence of one item takes no thread.
 */
#ifndef BASE_PIPELINE_H
#define BASE_PIPELINE_H

#include "base/pool.h"

enum {
    PIPELINE_MIN_DEPTH = 8,
    PIPELINE_MAX_DEPTH = 64
};

/* Zeroed but for the first five members, it is ready. It must not move once it is in use. */
struct pipeline {
    struct pool *pool;
    bool (*produce)(void *context, size_t slot); /* returns whether another item follows */
    job_function process;                        /* may be NULL */
    void *context;
    size_t depth; /* how many slots there are: from 2 to PIPELINE_MAX_DEPTH */

    pthread_mutex_t lock;  /* of the members below, from the first take on */
    size_t started, taken; /* items so far */
    bool producing, ended;
    struct job jobs[PIPELINE_MAX_DEPTH];
};

/* Enough slots to keep all of the pool's threads processing. */
static inline size_t pipeline_depth(const struct pool *pool) {
    return min_size(max_size(3 * pool_width(pool), PIPELINE_MIN_DEPTH), PIPELINE_MAX_DEPTH);
}

/* The slot of the next item, which is the caller's until the next call. False after the last. */
MUST_CHECK bool pipeline_take(struct pipeline *pipeline, size_t *slot);

/* Starts no more items, and waits for those under way. */
void pipeline_end(struct pipeline *pipeline);

#endif
