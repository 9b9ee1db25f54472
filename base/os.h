/* What the extension needs of the system, apart from files (file.h). Code for one system is in
 * files named *_linux.c, *_macos.c or *_windows.c, and *_posix.c serves the first two. All other
 * files keep to C11 and pthreads. Everything here is thread-safe. */
#ifndef BASE_OS_H
#define BASE_OS_H

#include <pthread.h>

#include "base/base.h"

struct buffer;

/* The machine */

/* How many cores this thread may run on; at least 1. */
size_t os_core_count(void);

/* The bytes that this process could have before it is killed: the machine's, or its control
 * group's if that is less. */
size_t os_memory_size(void);

/* A number that no trace can have been written to suit. It is the same throughout the process. */
uint64_t os_random_seed(void);

/* Appends an environment variable's value. False if it is not set. */
bool os_read_variable(const char *name, struct buffer *to);

/* They are descriptors too. */
enum os_stream {
    OS_STDIN,
    OS_STDOUT,
    OS_STDERR
};

bool os_is_terminal(enum os_stream stream);

/* Memory */

/* Zeroed pages of the process's own, or NULL. */
void *os_map_pages(size_t size);
/* Keeps the bytes without copying them, and may move them. NULL leaves them as they were, and is
 * all that some systems can do. */
void *os_remap_pages(void *pages, size_t old_size, size_t size);
void os_unmap_pages(void *pages, size_t size);
void os_prefer_huge_pages(void *pages, size_t size);

/* The lowest address of the calling thread's stack, or 0 if `here` does not lie in that. */
uintptr_t os_stack_floor(uintptr_t here);

/* Time, in nanoseconds. It has nothing to do with the clocks of a trace. */

int64_t os_monotonic_ns(void);
/* Good to some milliseconds, and nearly free. */
int64_t os_coarse_monotonic_ns(void);
/* Since 1970. */
int64_t os_wall_ns(void);
void os_sleep_ns(int64_t ns);

/* Threads */

/* The thread blocks every signal: the host's signals must go to the host's threads. */
MUST_CHECK bool os_start_thread(pthread_t *thread, const pthread_attr_t *attributes,
                                void *(*run)(void *context), void *context);

/* pthread_atfork, where there is a fork. */
void os_watch_forks(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

/* Libraries */

/* Opens a shared library of the system's, for as long as the process lasts, and sets a pointer in
 * `table` for each of `names`. Those each end in a NUL. False if the library or any is missing. */
MUST_CHECK bool os_find_functions(const char *library, const char *names, void *table);

/* Keeps this code in the process, even after the host has unloaded it. */
void os_stay_loaded(void);

/* The C library */

/* memmem. */
const void *os_find_bytes(const void *data, size_t size, const void *wanted, size_t wanted_size);

/* strtod, whatever locale the host has chosen. */
double os_parse_real(const char *text, char **end);

#endif
