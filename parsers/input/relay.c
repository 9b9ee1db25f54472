#include "parsers/input/relay.h"

static bool fill(struct relay *relay, size_t number) {
    /* A copy, so that the threads do not contend for the ring's cache lines. */
    struct buffer batch = relay->ring[number % RELAY_RING_SIZE];
    batch.size = 0;
    bool more = relay->fill(relay->filler, &batch);
    relay->ring[number % RELAY_RING_SIZE] = batch;
    return more;
}

/* The batch that was taken last is still in use. */
static void keep_filling(void *context) {
    struct relay *relay = context;
    pthread_mutex_lock(&relay->lock);
    while (!relay->all_filled && !relay->stopped) {
        if (relay->filled - relay->taken == RELAY_RING_SIZE - 1) {
            pthread_cond_wait(&relay->changed, &relay->lock);
            continue;
        }
        pthread_mutex_unlock(&relay->lock);
        bool more = fill(relay, relay->filled);
        pthread_mutex_lock(&relay->lock);
        relay->filled++;
        relay->all_filled = !more;
        pthread_cond_signal(&relay->changed);
    }
    pthread_mutex_unlock(&relay->lock);
}

static void start_thread(struct relay *relay) {
    relay->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    relay->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    side_job_start(&relay->filling, keep_filling, relay);
}

static bool wait_for_batch(struct relay *relay) {
    pthread_mutex_lock(&relay->lock);
    while (relay->taken == relay->filled && !relay->all_filled)
        pthread_cond_wait(&relay->changed, &relay->lock);
    bool found = relay->taken < relay->filled;
    relay->taken += found;
    /* Waking the filler is costly, so it is woken for half a ring at a time. */
    if (relay->filled - relay->taken < RELAY_RING_SIZE / 2)
        pthread_cond_signal(&relay->changed);
    pthread_mutex_unlock(&relay->lock);
    return found;
}

static bool fill_in_turn(struct relay *relay) {
    if (relay->all_filled)
        return false;
    relay->all_filled = !fill(relay, relay->filled);
    relay->taken = ++relay->filled;
    if (relay->taken == 1 && !relay->all_filled)
        start_thread(relay);
    return true;
}

bool relay_take(struct relay *relay, struct bytes *batch) {
    if (!(relay->filling.has_thread ? wait_for_batch(relay) : fill_in_turn(relay)))
        return false;
    *batch = buffer_bytes(&relay->ring[(relay->taken - 1) % RELAY_RING_SIZE]);
    return true;
}

void relay_end(struct relay *relay) {
    if (relay->filling.has_thread) {
        pthread_mutex_lock(&relay->lock);
        relay->stopped = true;
        pthread_cond_signal(&relay->changed);
        pthread_mutex_unlock(&relay->lock);
        side_job_wait(&relay->filling);
        pthread_cond_destroy(&relay->changed);
        pthread_mutex_destroy(&relay->lock);
    }
    for (size_t i = 0; i < RELAY_RING_SIZE; i++)
        buffer_free(&relay->ring[i]);
}
