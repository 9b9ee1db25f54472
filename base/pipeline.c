/* An item is one job. It queues the next once it has been produced, if a slot is free; otherwise
 * the taker does, later. So no job ever waits for its turn. */
#include "base/pipeline.h"

static void run_item(void *context, size_t slot);

/* Called with the lock held. The item that was taken last is still in use. */
static void start_next(struct pipeline *pipeline) {
    if (pipeline->producing || pipeline->ended ||
        pipeline->started - pipeline->taken + 1 >= pipeline->depth)
        return;
    size_t slot = pipeline->started++ % pipeline->depth;
    pipeline->producing = true;
    pipeline->jobs[slot] = (struct job){run_item, pipeline, slot};
    pool_submit(pipeline->pool, &pipeline->jobs[slot]);
}

static void run_item(void *context, size_t slot) {
    struct pipeline *pipeline = context;
    bool more = pipeline->produce(pipeline->context, slot);
    pthread_mutex_lock(&pipeline->lock);
    pipeline->producing = false;
    pipeline->ended |= !more;
    start_next(pipeline);
    pthread_mutex_unlock(&pipeline->lock);
    if (pipeline->process)
        pipeline->process(pipeline->context, slot);
}

bool pipeline_take(struct pipeline *pipeline, size_t *slot) {
    *slot = pipeline->taken % pipeline->depth;
    if (!pipeline->taken) {
        pipeline->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        pipeline->started = pipeline->taken = 1;
        run_item(pipeline, 0);
        return true;
    }
    pthread_mutex_lock(&pipeline->lock);
    /* Waking a thread is costly, so one that has caught up is woken for half of the slots. */
    if (pipeline->started - pipeline->taken <= pipeline->depth / 2)
        start_next(pipeline);
    bool found = pipeline->taken < pipeline->started;
    pipeline->taken += found;
    pthread_mutex_unlock(&pipeline->lock);
    if (found)
        pool_wait(pipeline->pool, &pipeline->jobs[*slot]);
    return found;
}

void pipeline_end(struct pipeline *pipeline) {
    if (!pipeline->taken)
        return;
    pthread_mutex_lock(&pipeline->lock);
    pipeline->ended = true;
    pthread_mutex_unlock(&pipeline->lock);
    for (size_t slot = 0; slot < pipeline->depth; slot++)
        pool_wait(pipeline->pool, &pipeline->jobs[slot]);
    pthread_mutex_destroy(&pipeline->lock);
}
