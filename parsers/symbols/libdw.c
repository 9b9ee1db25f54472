#include "parsers/symbols/libdw.h"

#include <setjmp.h>

#include "base/mem.h"
#include "base/os.h"
#include "base/pool.h"

struct libdw libdw;

static bool is_open;
static pthread_key_t way_out; /* the jmp_buf of this thread's libdw_run */

static void open_once(void) {
#define LIBDW_NAME(name) #name "\0"
    is_open = os_find_functions("libdw.so.1", LIBDW_FUNCTIONS(LIBDW_NAME), &libdw) &&
              libdw.elf_version(EV_CURRENT) != EV_NONE && pthread_key_create(&way_out, NULL) == 0;
}

bool libdw_open(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return pthread_once(&once, open_once) == 0 && is_open;
}

struct guarded_work {
    void (*work)(void *context);
    void *context;
};

static void run_guarded(void *context, size_t unused) {
    (void)unused;
    const struct guarded_work *job = context;
    jmp_buf out;
    if (setjmp(out) || pthread_setspecific(way_out, &out) != 0)
        mem_note_failure();
    else
        job->work(job->context);
}

void libdw_run(void (*work)(void *context), void *context) {
    run_on_large_stack(run_guarded, &(struct guarded_work){work, context});
}

__attribute__((noreturn)) static void leave(void) {
    longjmp(*(jmp_buf *)pthread_getspecific(way_out), 1);
}

Dwarf *libdw_begin(Elf *elf) {
    Dwarf *dwarf = libdw.dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (dwarf)
        libdw.dwarf_new_oom_handler(dwarf, leave);
    return dwarf;
}
