/* A sticky error: the first one set stays. A zeroed one means "no error". */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/base.h"

enum error_code {
    ERROR_NONE,
    ERROR_INVALID, /* bad input or a bad request; the message says which */
    ERROR_MEMORY,
    ERROR_INTERRUPTED,
};

enum {
    ERROR_MESSAGE_SIZE = 1024
};

struct error {
    enum error_code code;
    char message[ERROR_MESSAGE_SIZE];
};

/* These return false, so that a failing function can end with `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* To what an errno means. */
bool error_set_errno(struct error *error, int number);
bool error_set_memory(struct error *error);
bool error_set_interrupted(struct error *error);

/* Puts context in front of the message, if there is an error. */
bool error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Ends an operation that began when mem_failures() was `failures_before`. A failed allocation
 * since then replaces any other error, which it may have caused. True if all is well. */
bool error_check_memory(struct error *error, unsigned failures_before);

/* How long work asks whether its caller still wants the result. `requested` may be NULL. It may
 * only be called on the thread that started the work, and takes a few microseconds. */
struct interrupt {
    bool (*requested)(void *context);
    void *context;
};

/* How often a thread that has nothing else to do asks. */
#define INTERRUPT_POLL_NS INT64_C(10000000)

/* True if the work may go on; otherwise sets ERROR_INTERRUPTED. */
bool interrupt_poll(const struct interrupt *interrupt, struct error *error);

/* Lets a tight loop notice an interrupt for the price of an increment. */
struct pace {
    const struct interrupt *interrupt;
    struct error *error;
    uint16_t steps; /* it polls when this wraps */
};

static inline bool pace_step(struct pace *pace) {
    return LIKELY(++pace->steps) || interrupt_poll(pace->interrupt, pace->error);
}

#endif
