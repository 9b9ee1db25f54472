#include "base/pool.h"

#include "base/os.h"
#include "base/units.h"

enum {
    STACK_SIZE = 8 << 20 /* a batch's workers run SQL; musl would give 128 KiB */
};

static atomic_size_t threads_of_all_pools;

static bool start_thread(pthread_t *thread, void *(*run)(void *context), void *context) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    bool started = os_start_thread(thread, &attributes, run, context);
    pthread_attr_destroy(&attributes);
    return started;
}

void pool_init(struct pool *pool, size_t threads) {
    bool shares_cores = threads == POOL_SHARED_CORES;
    *pool = (struct pool){
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER,
        .most_threads = shares_cores ? os_core_count() - 1 : threads, .shares_cores = shares_cores};
}

void pool_free(struct pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->ending = true;
    pthread_cond_broadcast(&pool->job_queued);
    pthread_mutex_unlock(&pool->lock);
    VEC_FOR_EACH (&pool->threads, thread)
        pthread_join(*thread, NULL);
    threads_of_all_pools -= pool->threads.count;
    VEC_FREE(&pool->threads);
    pthread_cond_destroy(&pool->job_done);
    pthread_cond_destroy(&pool->job_queued);
    pthread_mutex_destroy(&pool->lock);
}

size_t pool_width(const struct pool *pool) {
    return pool->most_threads + 1;
}

static void *run_job(void *context) {
    struct job *job = context;
    unsigned failures = mem_failures();
    job->run(job->context, job->index);
    job->has_failure = mem_failures() != failures;
    job->failure_cause = mem_failure_cause();
    return NULL;
}

static void take_over_failure(struct job *job) {
    if (job->has_failure)
        mem_note_cause(job->failure_cause);
    job->has_failure = false;
}

/* Called and returns with the lock held. `job` is in the queue. */
static void run_queued(struct pool *pool, struct job *job) {
    struct job *before = NULL;
    struct job **link = &pool->first;
    for (; *link != job; link = &before->next)
        before = *link;
    *link = job->next;
    if (pool->last == job)
        pool->last = before;
    pool->queued_jobs--;
    job->state = JOB_RUNNING;
    pthread_mutex_unlock(&pool->lock);

    run_job(job);

    pthread_mutex_lock(&pool->lock);
    job->state = JOB_IDLE;
    pthread_cond_broadcast(&pool->job_done);
}

static void *keep_working(void *context) {
    struct pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    while (!pool->ending) {
        if (pool->first) {
            pool->idle_threads--;
            run_queued(pool, pool->first);
            pool->idle_threads++;
        } else {
            pthread_cond_wait(&pool->job_queued, &pool->lock);
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static void add_thread(struct pool *pool) {
    size_t others = threads_of_all_pools++;
    if ((!pool->shares_cores || others < pool->most_threads) &&
        VEC_RESERVE(&pool->threads, pool->threads.count + 1) &&
        start_thread(&pool->threads.items[pool->threads.count], keep_working, pool)) {
        pool->threads.count++;
        pool->idle_threads++;
    } else {
        threads_of_all_pools--;
    }
}

bool pool_submit(struct pool *pool, struct job *job) {
    pthread_mutex_lock(&pool->lock);
    job->state = JOB_QUEUED;
    job->next = NULL;
    *(pool->last ? &pool->last->next : &pool->first) = job;
    pool->last = job;
    if (++pool->queued_jobs > pool->idle_threads && pool->threads.count < pool->most_threads)
        add_thread(pool);
    bool has_threads = pool->threads.count;
    pthread_cond_signal(&pool->job_queued);
    /* A thread that waits for a job like this one may run it. */
    pthread_cond_broadcast(&pool->job_done);
    pthread_mutex_unlock(&pool->lock);
    return has_threads;
}

/* Any other kind of job might wait for one that this thread is in the middle of. */
static struct job *queued_like(const struct pool *pool, const struct job *job) {
    struct job *other = pool->first;
    while (other && (other->run != job->run || other->context != job->context))
        other = other->next;
    return other;
}

static void see_through(struct pool *pool, struct job *job) {
    pthread_mutex_lock(&pool->lock);
    while (!job_is_idle(job)) {
        struct job *chosen = job->state == JOB_QUEUED ? job : queued_like(pool, job);
        if (chosen)
            run_queued(pool, chosen);
        else
            pthread_cond_wait(&pool->job_done, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
}

void pool_wait(struct pool *pool, struct job *job) {
    if (!job_is_idle(job))
        see_through(pool, job);
    take_over_failure(job);
}

struct loop {
    job_function run;
    void *context;
    size_t count;
    atomic_size_t claimed;
};

static void run_loop(void *context, size_t unused) {
    (void)unused;
    struct loop *loop = context;
    for (size_t index; (index = loop->claimed++) < loop->count;)
        loop->run(loop->context, index);
}

void pool_for_each(struct pool *pool, size_t count, job_function run, void *context) {
    enum {
        MOST_HELPERS = 63
    };
    struct loop loop = {run, context, count};
    struct job helpers[MOST_HELPERS];
    size_t helper_count = min_size(min_size(count - !!count, pool->most_threads), MOST_HELPERS);
    for (size_t i = 0; i < helper_count; i++) {
        helpers[i] = (struct job){run_loop, &loop};
        pool_submit(pool, &helpers[i]);
    }
    run_loop(&loop, 0);
    for (size_t i = 0; i < helper_count; i++)
        pool_wait(pool, &helpers[i]);
}

void run_on_large_stack(job_function run, void *context) {
    struct job job = {run, context, .has_failure = true};
    pthread_t thread;
    if (start_thread(&thread, run_job, &job))
        pthread_join(thread, NULL);
    take_over_failure(&job);
}

void wait_briefly(pthread_cond_t *changed, pthread_mutex_t *lock) {
    int64_t end = os_wall_ns() + INTERRUPT_POLL_NS;
    pthread_cond_timedwait(changed, lock,
                           &(struct timespec){end / NS_PER_SECOND, (long)(end % NS_PER_SECOND)});
}

bool wait_interruptibly(pthread_cond_t *changed, pthread_mutex_t *lock,
                        const struct interrupt *interrupt, struct error *error) {
    wait_briefly(changed, lock);
    pthread_mutex_unlock(lock);
    bool wanted = !interrupt || interrupt_poll(interrupt, error);
    pthread_mutex_lock(lock);
    return wanted;
}
