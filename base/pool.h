/* The worker pool: the only way that the extension starts threads.
 *
 * A pool serves one operation, such as a load or a batch. Its threads start when there is work for
 * them and end with it, so none outlives the SQL call. Pools share the machine: together they start
 * a thread for each core but the caller's. A job that no thread has taken is run by whoever waits
 * for it, so the work gets done with any number of threads, even none.
 *
 * A job may not poll the caller's interrupt, or wait for the thread that waits for it.
 */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/vec.h"

typedef void (*job_function)(void *context, size_t index);

/* Zeroed but for the first three members, it is idle. It must not move until it is idle again. */
struct job {
    job_function run;
    void *context;
    size_t index;

    struct job *next;      /* in the queue */
    _Atomic uint8_t state; /* an enum job_state */
    bool has_failure;      /* in the sense of mem_failures() */
    const char *failure_cause;
};

enum job_state {
    JOB_IDLE,
    JOB_QUEUED,
    JOB_RUNNING
};

/* Its members are private. Any thread may use it, but it must not move. */
struct pool {
    pthread_mutex_t lock;
    pthread_cond_t job_queued, job_done;
    struct job *first, *last;
    VEC(pthread_t) threads;
    size_t most_threads, idle_threads, queued_jobs;
    bool shares_cores, ending;
};

#define POOL_SHARED_CORES SIZE_MAX

/* What to give pool_init for an operation that may use `threads` in all; 0 is for the idle cores.
 */
static inline size_t pool_helpers_for(size_t threads) {
    return threads ? threads - 1 : POOL_SHARED_CORES;
}

/* `threads` is how many it may start whatever other pools do, or POOL_SHARED_CORES. */
void pool_init(struct pool *pool, size_t threads);
/* Every job must be idle. */
void pool_free(struct pool *pool);

/* How many jobs may run at once, the caller's included: for sizing pieces of work. */
size_t pool_width(const struct pool *pool);

/* Queues an idle job. False if the pool has no thread, so that the job waits for pool_wait. */
bool pool_submit(struct pool *pool, struct job *job);

/* Returns once the job is idle. Meanwhile it runs that job, or others with the same function and
 * context. An allocation that failed in the job counts for the caller. */
void pool_wait(struct pool *pool, struct job *job);

static inline bool job_is_idle(const struct job *job) {
    return job->state == JOB_IDLE;
}

/* Calls `run` for each index below `count`, side by side, and returns when all are done. */
void pool_for_each(struct pool *pool, size_t count, job_function run, void *context);

/* Calls `run` on a thread of its own, whose stack is 8 MiB, and waits for it: for a library that
 * needs more stack than a host's thread may have. If the thread cannot start, that counts as a
 * failed allocation, as does any in `run`. */
void run_on_large_stack(job_function run, void *context);

/* pthread_cond_wait, but it gives up after INTERRUPT_POLL_NS. */
void wait_briefly(pthread_cond_t *changed, pthread_mutex_t *lock);

/* One pthread_cond_wait that an interrupt can end. SQLite tells no one of an interrupt, so the wait
 * is cut short now and then to ask, with `lock` released. False sets ERROR_INTERRUPTED. */
MUST_CHECK bool wait_interruptibly(pthread_cond_t *changed, pthread_mutex_t *lock,
                                   const struct interrupt *interrupt, struct error *error);

#endif
