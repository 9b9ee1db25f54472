/* base/os.h for Linux. */
#include "base/error.h"
#include "base/os.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <locale.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/units.h"

enum {
    THREAD_STACK_SIZE = 8 << 20, /* a batch's workers run SQL; musl would give 128 KiB */
    TM_FIRST_YEAR = 1900
};

size_t os_core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? max_size((size_t)CPU_COUNT(&cores), 1)
                                                           : 1;
}

/* As much of the file as fits; empty if it cannot be read. */
static struct bytes read_small_file(const char *path, char *to, size_t size) {
    FILE *file = fopen(path, "re");
    struct bytes text = {to, file ? fread(to, 1, size, file) : 0};
    if (file)
        (void)fclose(file);
    return text;
}

/* A group is bound by the limits of all those above it too. */
static size_t least_limit(size_t least, const char *root, struct bytes group, const char *file) {
    for (size_t size = group.size; size != NOT_FOUND;
         size = bytes_find_last_char(bytes_first(group, size), '/')) {
        char path[PATH_MAX];
        char text[sizeof "18446744073709551615\n"];
        int64_t limit;
        (void)snprintf(path, sizeof path, "%s%.*s/%s", root, BYTES_FORMAT(bytes_first(group, size)),
                       file);
        if (bytes_to_int(bytes_trim(read_small_file(path, text, sizeof text)), &limit) && limit > 0)
            least = min_size(least, (size_t)limit);
    }
    return least;
}

size_t os_memory_size(void) {
    size_t least = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    char text[PATH_MAX];
    for (struct bytes rest = read_small_file("/proc/self/cgroup", text, sizeof text); rest.size;) {
        struct bytes group = bytes_take_until(&rest, '\n');
        bytes_take_until(&group, ':');
        struct bytes controllers = bytes_take_until(&group, ':');
        if (!controllers.size)
            least = least_limit(least, "/sys/fs/cgroup", group, "memory.max");
        else if (bytes_is(controllers, "memory"))
            least = least_limit(least, "/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
    }
    return least;
}

/* The kernel gives each process sixteen random bytes. The C library keeps secrets in them, so they
 * are mixed beyond recovery. */
uint64_t os_random_seed(void) {
    uint64_t halves[2];
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the address comes. */
    memcpy(halves, (const void *)getauxval(AT_RANDOM), sizeof halves);
    return halves[0] * (halves[1] | 1) + halves[1];
}

static void *pages_or_null(void *pages) {
    return pages == MAP_FAILED ? NULL : pages;
}

void *os_map_pages(size_t size) {
    return pages_or_null(
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

void *os_remap_pages(void *pages, size_t old_size, size_t size) {
    return pages_or_null(mremap(pages, old_size, size, MREMAP_MAYMOVE));
}

void os_unmap_pages(void *pages, size_t size) {
    munmap(pages, size);
}

void os_prefer_huge_pages(void *pages, size_t size) {
    madvise(pages, size, MADV_HUGEPAGE);
}

uintptr_t os_stack_floor(uintptr_t here) {
    pthread_attr_t attributes;
    void *floor = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &floor, &size);
        pthread_attr_destroy(&attributes);
    }
    return here - (uintptr_t)floor < size ? (uintptr_t)floor : 0;
}

static int64_t ns_of(struct timespec time) {
    return saturating_add(saturating_mul(time.tv_sec, NS_PER_SECOND), time.tv_nsec);
}

static struct timespec timespec_of(int64_t ns) {
    return (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
}

static int64_t read_clock(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return ns_of(now);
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
    struct timespec left = timespec_of(ns);
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

bool os_start_thread(pthread_t *thread, void *(*run)(void *context), void *context) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, &attributes, run, context) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

void os_wait_at_most(pthread_cond_t *changed, pthread_mutex_t *lock, int64_t ns) {
    struct timespec deadline = timespec_of(os_wall_ns() + ns);
    pthread_cond_timedwait(changed, lock, &deadline);
}

struct os_file_version os_file_version(const char *path) {
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return (struct os_file_version){0};
    return (struct os_file_version){file.st_dev, file.st_ino, file.st_size, ns_of(file.st_mtim),
                                    ns_of(file.st_ctim)};
}

bool os_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static enum os_entry_kind kind_of(DIR *folder, const char *name) {
    struct stat status;
    if (fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode))
        return OS_FOLDER;
    return fstatat(dirfd(folder), name, &status, 0) == 0 && S_ISREG(status.st_mode) ? OS_FILE
                                                                                    : OS_OTHER;
}

bool os_list_folder(const char *path,
                    void (*visit)(void *context, const char *name, enum os_entry_kind kind),
                    void *context, struct error *error) {
    DIR *folder = opendir(path);
    if (!folder)
        return os_fail(error, errno);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            visit(context, entry->d_name, kind_of(folder, entry->d_name));
    closedir(folder);
    return true;
}

bool os_match_paths(const char *pattern, void (*visit)(void *context, const char *path),
                    void *context) {
    glob_t found = {0};
    int result = glob(pattern, GLOB_NOSORT | GLOB_MARK | GLOB_BRACE | GLOB_TILDE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        visit(context, found.gl_pathv[i]);
    globfree(&found);
    return result != GLOB_NOSPACE;
}

int os_create_unnamed(const char *folder, unsigned mode) {
    return access("/proc/self/fd", X_OK) == 0 ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)
                                              : -1;
}

bool os_give_name(int descriptor, const char *path) {
    char own_path[sizeof "/proc/self/fd/-2147483648"];
    (void)snprintf(own_path, sizeof own_path, "/proc/self/fd/%d", descriptor);
    return linkat(AT_FDCWD, own_path, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

bool os_open(struct os_file *file, const char *path, struct error *error) {
    struct stat status;
    *file = (struct os_file){open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)};
    if (file->handle >= 0 && fstat((int)file->handle, &status) == 0) {
        file->may_stall = !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
        return true;
    }
    os_fail(error, errno);
    os_close(file);
    return false;
}

void os_close(struct os_file *file) {
    if (file->handle >= 0)
        close((int)file->handle);
    file->handle = -1;
}

/* A pipe that no writer has opened yet would read as ended, but it does not poll as ready. */
static bool wait_until_readable(int descriptor, const struct interrupt *interrupt,
                                struct error *error) {
    struct pollfd wanted = {descriptor, POLLIN};
    while (interrupt_poll(interrupt, error)) {
        int ready = poll(&wanted, 1, INTERRUPT_POLL_NS / NS_PER_MS);
        if (ready > 0)
            return true;
        if (ready < 0 && errno != EINTR)
            return os_fail(error, errno);
    }
    return false;
}

size_t os_read(struct os_file *file, void *to, size_t size, const struct interrupt *interrupt,
               struct error *error) {
    while (!file->may_stall || wait_until_readable((int)file->handle, interrupt, error)) {
        ssize_t count = read((int)file->handle, to, size);
        if (count >= 0)
            return (size_t)count;
        if (errno != EINTR && !(errno == EAGAIN && file->may_stall))
            return os_fail(error, errno);
    }
    return 0;
}

void *os_open_library(const char *name) {
    return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

bool os_find_function(void *library, const char *name, void *to) {
    void *function = dlsym(library, name);
    memcpy(to, (const void *)&function, sizeof function);
    return function;
}

bool os_fail(struct error *error, int number) {
    char text[ERROR_MESSAGE_SIZE / 4];
    return error_set(error, "%s", strerror_r(number, text, sizeof text));
}

const void *os_find_bytes(const void *data, size_t size, const void *wanted, size_t wanted_size) {
    return memmem(data, size, wanted, wanted_size);
}

const void *os_find_last_byte(const void *data, size_t size, char wanted) {
    return memrchr(data, wanted, size);
}

static locale_t c_locale;

/* glibc and musl allocate nothing for this one, so it cannot fail. */
static void create_c_locale(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

double os_parse_real(const char *text, char **end) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_c_locale);
    return strtod_l(text, end, c_locale);
}

int64_t os_start_of_day(int year, int month, int day) {
    return timegm(
        &(struct tm){.tm_year = year - TM_FIRST_YEAR, .tm_mon = month - 1, .tm_mday = day});
}

void os_sort(void *items, size_t count, size_t size,
             int (*compare)(const void *left, const void *right, void *context), void *context) {
    if (count)
        qsort_r(items, count, size, compare, context);
}
