/* All that the extension needs of the system beyond C11 and POSIX threads. Each system has one file
 * that implements it, such as os_linux.c. Everything here is thread-safe. */
#ifndef BASE_OS_H
#define BASE_OS_H

#include <pthread.h>

#include "base/base.h"

struct error;
struct interrupt;

/* The machine */

/* How many cores this thread may run on; at least 1. */
size_t os_core_count(void);

/* The bytes that this process could have before it is killed: the machine's, or its control
 * group's if that is less. */
size_t os_memory_size(void);

/* A number that no trace can have been written to suit. It is the same throughout the process. */
uint64_t os_random_seed(void);

/* Time, in nanoseconds. It has nothing to do with the clocks of a trace. */

int64_t os_monotonic_ns(void);
/* Good to a few milliseconds, and nearly free. */
int64_t os_coarse_monotonic_ns(void);
/* Since 1970. */
int64_t os_wall_ns(void);
void os_sleep_ns(int64_t ns);

/* Threads */

/* The thread blocks every signal: the host's signals must go to the host's threads. */
MUST_CHECK bool os_start_thread(pthread_t *thread, void *(*run)(void *context), void *context);

/* Like pthread_cond_wait, but it gives up after `ns`. */
void os_wait_at_most(pthread_cond_t *changed, pthread_mutex_t *lock, int64_t ns);

/* Files */

/* Tells one state of a regular file from every other. All 0 for anything else, such as a pipe. */
struct os_file_version {
    uint64_t device, inode;
    int64_t size, modified_ns, changed_ns;
};

struct os_file_version os_file_version(const char *path);

bool os_is_folder(const char *path);

enum os_entry_kind {
    OS_FILE,   /* a regular one, or a link to one */
    OS_FOLDER, /* not a link to one */
    OS_OTHER
};

/* Calls `visit` for each entry but . and .., in no useful order. */
MUST_CHECK bool os_list_folder(const char *path,
                               void (*visit)(void *context, const char *name,
                                             enum os_entry_kind kind),
                               void *context, struct error *error);

/* A file open for reading. */
struct os_file {
    intptr_t handle;
    bool may_stall; /* a pipe, a socket or a device: a read may wait for ever */
};

/* Never waits, not even for a pipe's writer. */
MUST_CHECK bool os_open(struct os_file *file, const char *path, struct error *error);
void os_close(struct os_file *file);

/* Reads up to `size` bytes and returns how many: 0 at the end, or with `error` set. While a file
 * stalls it polls `interrupt`. */
size_t os_read(struct os_file *file, void *to, size_t size, const struct interrupt *interrupt,
               struct error *error);

/* Libraries */

/* A shared library, which stays open as long as the process; or NULL. */
void *os_open_library(const char *name);
/* Sets the function pointer at `to`. False if the library lacks it. */
MUST_CHECK bool os_find_function(void *library, const char *name, void *to);

/* The C library */

/* qsort, with a context for the comparison. `items` may be NULL if `count` is 0. */
void os_sort(void *items, size_t count, size_t size,
             int (*compare)(const void *left, const void *right, void *context), void *context);

#endif
