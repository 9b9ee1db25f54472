// Work of known shape for perf to sample: a forked child, a thread, inlined and recursive calls,
// the C library, the vDSO, the kernel, and code made at run time.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

namespace shop {
template <typename Count> APART void spin(Count count) {
    for (volatile Count i = 0; i < count; i++) {
    }
}
} // namespace shop

extern "C" {

APART void recurse(int depth) {
    volatile char ballast[1024];
    ballast[0] = 0;
    if (depth)
        recurse(depth - 1);
    else
        shop::spin(10000000);
    ballast[1] = 0;
}

static inline __attribute__((always_inline)) void inlined_step() {
    shop::spin(10000000L);
}

APART void ask_time() {
    timespec now;
    for (int i = 0; i < 300000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

APART void touch_pages(long count) {
    char *pages = (char *)mmap(0, count * 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < count; i++)
        ((volatile char *)pages)[i * 4096] = 1;
}

APART void *nap(void *) {
    pthread_setname_np(pthread_self(), "nap per");
    for (int i = 0; i < 3; i++) {
        usleep(2000);
        shop::spin(1000000);
    }
    return 0;
}

// Copies a loop to memory that no file backs, and lists it as a JIT compiler does.
APART void run_made_code() {
    void *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, (void *)shop::spin<long>, 128);
    __builtin___clear_cache((char *)code, (char *)code + 128);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx 80 JS:*made code app.js:3\n", (unsigned long)code);
    fclose(map);
    puts(path);
    ((void (*)(long))code)(20000000);
}
}

int main(int count, char **arguments) {
    if (count > 1) {
        *arguments[1] == 'j' ? run_made_code() : recurse(20);
        return 0;
    }
    if (!fork()) {
        recurse(2);
        _exit(0);
    }
    pthread_t thread;
    pthread_create(&thread, 0, nap, 0);
    inlined_step();
    ask_time();
    touch_pages(4000);
    pthread_join(thread, 0);
    wait(0);
}
