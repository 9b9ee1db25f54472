/* What the extension needs of the system beyond C11 and POSIX.1-2008. Only files named *_linux.c
 * are compiled with more than those in sight. Everything here is thread-safe. */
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

/* Memory */

/* Zeroed pages of the process's own, or NULL. Each size is a whole number of pages. */
void *os_map_pages(size_t size);
/* Keeps the bytes without copying them, and may move them. NULL leaves them as they were. */
void *os_remap_pages(void *pages, size_t old_size, size_t size);
void os_unmap_pages(void *pages, size_t size);
void os_prefer_huge_pages(void *pages, size_t size);

/* The lowest address of the calling thread's stack, or 0 if `here` does not lie in that. */
uintptr_t os_stack_floor(uintptr_t here);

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

/* Calls `visit` for each path that a shell's pattern matches, with {a,b} and ~, in no useful order.
 * A folder's path ends in a slash. False if memory ran out. */
MUST_CHECK bool os_match_paths(const char *pattern, void (*visit)(void *context, const char *path),
                               void *context);

/* A descriptor for writing a file that has no name until it is given one, or -1 where the system or
 * the folder has no such files. */
int os_create_unnamed(const char *folder, unsigned mode);
/* False sets errno. */
MUST_CHECK bool os_give_name(int descriptor, const char *path);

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

/* Sets the error to what an errno means. Returns false. */
bool os_fail(struct error *error, int number);

/* memmem and memrchr. */
const void *os_find_bytes(const void *data, size_t size, const void *wanted, size_t wanted_size);
const void *os_find_last_byte(const void *data, size_t size, char wanted);

/* strtod, whatever locale the host has chosen. */
double os_parse_real(const char *text, char **end);

/* Seconds since 1970 at the start of a day in UTC. Months and days count from 1, and carry over. */
int64_t os_start_of_day(int year, int month, int day);

/* qsort, with a context for the comparison. `items` may be NULL if `count` is 0. */
void os_sort(void *items, size_t count, size_t size,
             int (*compare)(const void *left, const void *right, void *context), void *context);

#endif
