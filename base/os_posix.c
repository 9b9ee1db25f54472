/* The part of base/os.h that Linux and macOS share. */
#include "base/os.h"

#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef __APPLE__
#include <xlocale.h>
#define CLOCK_MONOTONIC_COARSE CLOCK_MONOTONIC_RAW_APPROX
#endif

#include "base/buffer.h"
#include "base/units.h"

bool os_read_variable(const char *name, struct buffer *to) {
    const char *value = getenv(name);
    buffer_append_text(to, value);
    return value;
}

bool os_is_terminal(enum os_stream stream) {
    return isatty((int)stream);
}

void *os_map_pages(size_t size) {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void os_unmap_pages(void *pages, size_t size) {
    munmap(pages, size);
}

static int64_t read_clock(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int64_t os_monotonic_ns(void) {
    return read_clock(CLOCK_MONOTONIC);
}

int64_t os_coarse_monotonic_ns(void) {
    return read_clock(CLOCK_MONOTONIC_COARSE);
}

int64_t os_wall_ns(void) {
    return read_clock(CLOCK_REALTIME);
}

void os_sleep_ns(int64_t ns) {
    struct timespec left = {ns / NS_PER_SECOND, ns % NS_PER_SECOND};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

bool os_start_thread(pthread_t *thread, const pthread_attr_t *attributes,
                     void *(*run)(void *context), void *context) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, attributes, run, context) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void os_watch_forks(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    pthread_atfork(before, in_parent, in_child);
}

bool os_find_functions(const char *library, const char *names, void *table) {
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    for (char *to = table; handle && *names; names += strlen(names) + 1) {
        void *function = dlsym(handle, names);
        if (!function)
            return false;
        to = copy_past(to, (const void *)&function, sizeof function);
    }
    return handle;
}

static locale_t c_locale;

void os_stay_loaded(void) {
    Dl_info own;
    if (dladdr((const void *)&c_locale, &own))
        (void)dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

const void *os_find_bytes(const void *data, size_t size, const void *wanted, size_t wanted_size) {
    return memmem(data, size, wanted, wanted_size);
}

/* glibc and musl allocate nothing for this one, and macOS takes a failure's NULL to mean it. */
static void create_c_locale(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

double os_parse_real(const char *text, char **end) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_c_locale);
    return strtod_l(text, end, c_locale);
}
