/* The machine's own time, for pacing. It has nothing to do with the clocks of a trace. */
#ifndef BASE_MONOTONIC_H
#define BASE_MONOTONIC_H

#include <stdint.h>
#include <time.h>

static inline int64_t timespec_ns(struct timespec time) {
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Good to a few milliseconds, and nearly free. */
static inline int64_t monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return timespec_ns(now);
}

/* For waiting on another thread while still polling for an interrupt. */
static inline void nap(void) {
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
}

#endif
