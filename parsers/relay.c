#include "parsers/relay.h"

#include "store/cores.h"

enum {
    RING_SIZE = 8
};

struct relay {
    const struct relay_stages *stages;
    struct buffer ring[RING_SIZE];
    bool filler_lacked_memory;

    pthread_mutex_t lock; /* of the members below */
    pthread_cond_t changed;
    size_t filled, drained; /* batches so far */
    bool all_filled, stopped;
};

static bool fill(struct relay *relay, size_t number) {
    /* A copy, so that the threads do not contend for the ring's cache lines. */
    struct buffer batch = relay->ring[number % RING_SIZE];
    batch.size = 0;
    bool more = relay->stages->fill(relay->stages->filler, &batch);
    relay->ring[number % RING_SIZE] = batch;
    return more;
}

static bool drain(struct relay *relay, size_t number) {
    return relay->stages->drain(relay->stages->drainer,
                                buffer_bytes(&relay->ring[number % RING_SIZE]));
}

static void *keep_filling(void *context) {
    struct relay *relay = context;
    pthread_mutex_lock(&relay->lock);
    while (!relay->all_filled && !relay->stopped) {
        if (relay->filled - relay->drained == RING_SIZE) {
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
    relay->filler_lacked_memory = mem_failures();
    return NULL;
}

static void keep_draining(struct relay *relay) {
    pthread_mutex_lock(&relay->lock);
    while (!relay->stopped) {
        if (relay->drained == relay->filled) {
            pthread_cond_wait(&relay->changed, &relay->lock);
            continue;
        }
        pthread_mutex_unlock(&relay->lock);
        bool wanted = drain(relay, relay->drained);
        pthread_mutex_lock(&relay->lock);
        relay->drained++;
        relay->stopped = !wanted || (relay->all_filled && relay->drained == relay->filled);
        /* Waking the filler is costly, so it is woken for half a ring at a time. */
        if (relay->stopped || relay->filled - relay->drained <= RING_SIZE / 2)
            pthread_cond_signal(&relay->changed);
    }
    pthread_mutex_unlock(&relay->lock);
}

void relay_run(const struct relay_stages *stages) {
    struct relay relay = {.stages = stages,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER,
                          .filled = 1};
    bool more = fill(&relay, 0);
    pthread_t thread;
    if (more && cores_start_thread(&thread, keep_filling, &relay)) {
        keep_draining(&relay);
        pthread_join(thread, NULL);
        if (relay.filler_lacked_memory)
            mem_note_failure();
    } else {
        while (drain(&relay, 0) && more)
            more = fill(&relay, 0);
    }
    for (size_t i = 0; i < RING_SIZE; i++)
        buffer_free(&relay.ring[i]);
    pthread_cond_destroy(&relay.changed);
    pthread_mutex_destroy(&relay.lock);
}
