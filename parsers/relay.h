/* Runs two stages of a load side by side: one fills batches of bytes on a thread of its own, and
 * the calling thread works through them in order. */
#ifndef PARSERS_RELAY_H
#define PARSERS_RELAY_H

#include "store/buffer.h"

enum {
    /* A batch should hold about this much: enough to make a handover rare, yet stay in cache. */
    RELAY_BATCH_SIZE = 128 << 10
};

struct relay_stages {
    /* Appends to an empty batch, and returns whether another follows. It may run on either
     * thread, so it shares nothing that changes with `drain`. */
    bool (*fill)(void *filler, struct buffer *batch);
    void *filler;
    /* False stops both stages. */
    bool (*drain)(void *drainer, struct bytes batch);
    void *drainer;
};

/* Returns when both stages have stopped. A failed allocation in either counts for the caller.
 * Work that fits one batch takes no thread, and where none can be had the stages take turns. */
void relay_run(const struct relay_stages *stages);

#endif
