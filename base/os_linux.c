/* The part of base/os.h that is particular to Linux, with glibc or musl. */
#include "base/os.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/bytes.h"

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

void *os_remap_pages(void *pages, size_t old_size, size_t size) {
    pages = mremap(pages, old_size, size, MREMAP_MAYMOVE);
    return pages == MAP_FAILED ? NULL : pages;
}

void os_prefer_huge_pages(void *pages, size_t size) {
    madvise(pages, size, MADV_HUGEPAGE);
}

/* For the first thread musl tells only how far the stack has grown, and glibc reads a file. The
 * kernel puts the program's name at the very top, and lets the stack grow to its limit from there.
 */
static size_t first_stack(uintptr_t *floor) {
    enum {
        LARGEST = 1 << 30
    };
    struct rlimit limit;
    if (getrlimit(RLIMIT_STACK, &limit) != 0)
        return 0;
    size_t size = min_size(limit.rlim_cur, LARGEST);
    *floor = getauxval(AT_EXECFN) + PATH_MAX - size;
    return size;
}

uintptr_t os_stack_floor(uintptr_t here) {
    uintptr_t floor = 0;
    size_t size = syscall(SYS_gettid) == getpid() ? first_stack(&floor) : 0;
    pthread_attr_t attributes;
    if (here - floor >= size && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *address = NULL;
        pthread_attr_getstack(&attributes, &address, &size);
        pthread_attr_destroy(&attributes);
        floor = (uintptr_t)address;
    }
    return here - floor < size ? floor : 0;
}
