#include "ext/sqlite/process_lock.h"

#include "base/os.h"
#include "base/pool.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static unsigned forks;

static void unlock_in_child(void) {
    forks++;
    pthread_cond_init(&changed, NULL); /* its waiters are gone */
    process_unlock();
}

static void lock_before_fork(void) {
    pthread_mutex_lock(&lock);
}

static void watch_forks(void) {
    os_watch_forks(lock_before_fork, process_unlock, unlock_in_child);
}

void process_lock(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
}

void process_unlock(void) {
    pthread_mutex_unlock(&lock);
}

bool process_wait(const struct interrupt *interrupt, struct error *error) {
    return wait_interruptibly(&changed, &lock, interrupt, error);
}

void process_wake(void) {
    pthread_cond_broadcast(&changed);
}

unsigned process_generation(void) {
    return forks;
}
