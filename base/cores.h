/* The extension's own threads. */
#ifndef BASE_CORES_H
#define BASE_CORES_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/base.h"

/* The thread blocks every signal: the host's signals must go to the host's threads. */
MUST_CHECK bool cores_start_thread(pthread_t *thread, void *(*run)(void *context), void *context);

/* Work that goes on beside the thread that started it. A zeroed one is idle. */
struct side_job {
    void (*run)(void *context);
    void *context;
    pthread_t thread;
    bool has_thread, lacked_memory;
    atomic_bool is_done;
};

/* The job must be idle. False if no second thread can be had: the work is then the caller's. */
bool side_job_start(struct side_job *job, void (*run)(void *context), void *context);

/* Whether side_job_wait would have to wait. */
static inline bool side_job_is_busy(const struct side_job *job) {
    return job->has_thread && !atomic_load_explicit(&job->is_done, memory_order_relaxed);
}

/* Returns once the job is idle. An allocation that failed in it counts for the caller. */
void side_job_wait(struct side_job *job);

/* How many cores this thread may run on; at least 1. */
size_t cores_available(void);

#endif
