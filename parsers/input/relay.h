/* Runs two stages of a load side by side: one fills batches of bytes on a thread of its own, and
 * the calling thread takes them in order. Work that fits one batch takes no thread, and where none
 * can be had the stages take turns. */
#ifndef PARSERS_INPUT_RELAY_H
#define PARSERS_INPUT_RELAY_H

#include <pthread.h>

#include "base/buffer.h"
#include "base/cores.h"

enum {
    /* A batch should hold about this much: enough to make a handover rare, yet stay in cache. */
    RELAY_BATCH_SIZE = 128 << 10,
    RELAY_RING_SIZE = 8
};

/* Zeroed but for the first two members, it is ready. It must not move once it is in use. */
struct relay {
    /* Appends to an empty batch, and returns whether another follows. It may run on either
     * thread, so it shares nothing that changes with the caller. */
    bool (*fill)(void *filler, struct buffer *batch);
    void *filler;

    struct buffer ring[RELAY_RING_SIZE];
    struct side_job filling;

    pthread_mutex_t lock; /* of the members below, while there is a thread */
    pthread_cond_t changed;
    size_t filled, taken; /* batches so far */
    bool all_filled, stopped;
};

/* The next batch, which lasts until the next call. False after the last. */
MUST_CHECK bool relay_take(struct relay *relay, struct bytes *batch);

/* Stops the filling, and frees the batches. An allocation that failed in it counts for the caller.
 */
void relay_end(struct relay *relay);

#endif
