#include "base/cores.h"

#include <sched.h>
#include <signal.h>

#include "base/mem.h"

bool cores_start_thread(pthread_t *thread, void *(*run)(void *context), void *context) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, run, context) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static void *run_side_job(void *context) {
    struct side_job *job = context;
    job->run(job->context);
    job->lacked_memory = mem_failures();
    atomic_store_explicit(&job->is_done, true, memory_order_relaxed);
    return NULL;
}

bool side_job_start(struct side_job *job, void (*run)(void *context), void *context) {
    *job = (struct side_job){run, context};
    job->has_thread = cores_available() > 1 && cores_start_thread(&job->thread, run_side_job, job);
    return job->has_thread;
}

void side_job_wait(struct side_job *job) {
    if (!job->has_thread)
        return;
    pthread_join(job->thread, NULL);
    job->has_thread = false;
    if (job->lacked_memory)
        mem_note_failure();
}

size_t cores_available(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? max_size((size_t)CPU_COUNT(&cores), 1)
                                                           : 1;
}
