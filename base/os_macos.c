/* The part of base/os.h that is particular to macOS. */
#include "base/os.h"

#include <stdlib.h>
#include <unistd.h>

size_t os_core_count(void) {
    return (size_t)max_int(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

size_t os_memory_size(void) {
    return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
}

static uint64_t seed;

static void draw_seed(void) {
    arc4random_buf(&seed, sizeof seed);
}

uint64_t os_random_seed(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, draw_seed);
    return seed;
}

void *os_remap_pages(void *pages, size_t old_size, size_t size) {
    return size == old_size ? pages : NULL;
}

void os_prefer_huge_pages(void *pages, size_t size) {
    (void)pages, (void)size;
}

uintptr_t os_stack_floor(uintptr_t here) {
    size_t size = pthread_get_stacksize_np(pthread_self());
    uintptr_t floor = (uintptr_t)pthread_get_stackaddr_np(pthread_self()) - size;
    return here - floor < size ? floor : 0;
}
