/* For Linux and macOS. Each spill has files of its own, a new one each time it grows, mapped side
 * by side. A mapping keeps its file, so no descriptor stays open; and no room is ever reused, so a
 * process that frees a spill does no harm to a forked child that still reads it. */
#include "base/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#ifdef __APPLE__
#include <mach/mach.h>
#endif

#include "base/os.h"
#include "base/units.h"

enum {
    MOST_FILES = 48,
};

struct spill {
    struct spill *next, **link;
    char *address;
    size_t size;
    size_t file_count;
    size_t file_sizes[MOST_FILES];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of the list and of each address */
static struct spill *spills;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void release_lock(void) {
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void survive_forks(void) {
    os_watch_forks(take_lock, release_lock, release_lock);
}

#ifdef __linux__

static size_t resident_otherwise; /* of files that are not spills, such as the host's code */
static _Atomic int64_t next_look_ns;

/* The bytes of mapped files that are in the process; SIZE_MAX if that cannot be told. */
static size_t resident_in_files(void) {
    char text[128] = {0};
    int descriptor = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return SIZE_MAX;
    bool was_read = read(descriptor, text, sizeof text - 1) > 0;
    close(descriptor);
    char *at = text;
    size_t pages = 0;
    for (int field = 0; field < 3; field++)
        pages = strtoul(at, &at, 10);
    return was_read ? pages * (size_t)sysconf(_SC_PAGESIZE) : SIZE_MAX;
}

void spill_trim(size_t allowed) {
    int64_t now = os_monotonic_ns();
    if (now < atomic_load_explicit(&next_look_ns, memory_order_relaxed))
        return;
    take_lock();
    size_t resident = resident_in_files();
    if (resident == SIZE_MAX || resident > resident_otherwise + allowed) {
        for (const struct spill *spill = spills; spill; spill = spill->next)
            madvise(spill->address, spill->size, MADV_DONTNEED);
        /* Halfway, since other threads have been touching pages meanwhile. */
        resident_otherwise = resident_otherwise / 2 + resident_in_files() / 2;
    }
    atomic_store_explicit(&next_look_ns, os_monotonic_ns() + NS_PER_MS, memory_order_relaxed);
    release_lock();
}

static void note_first_spill(void) {
    resident_otherwise = resident_in_files();
}

static const char *chosen_folder(void) {
    return secure_getenv("TMPDIR");
}

/* Gives an errno, or 0. */
static int claim_room(int descriptor, size_t size) {
    return posix_fallocate(descriptor, 0, (off_t)size);
}

static bool map_twice(char *pages, size_t size, char *at) {
    return mremap(pages, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, at) != MAP_FAILED;
}

#else

void spill_trim(size_t allowed) {
    (void)allowed;
}

static void note_first_spill(void) {
}

static const char *chosen_folder(void) {
    return issetugid() ? NULL : getenv("TMPDIR");
}

static int claim_room(int descriptor, size_t size) {
    fstore_t room = {F_ALLOCATEALL, F_PEOFPOSMODE, .fst_length = (off_t)size};
    return fcntl(descriptor, F_PREALLOCATE, &room) != -1 && ftruncate(descriptor, (off_t)size) == 0
               ? 0
               : errno;
}

static bool map_twice(char *pages, size_t size, char *at) {
    vm_address_t address = (vm_address_t)at;
    vm_prot_t current;
    vm_prot_t most;
    return vm_remap(mach_task_self(), &address, size, 0, VM_FLAGS_FIXED | VM_FLAGS_OVERWRITE,
                    mach_task_self(), (vm_address_t)pages, false, &current, &most,
                    VM_INHERIT_SHARE) == KERN_SUCCESS;
}

#endif

static bool has_room(int descriptor, size_t size) {
    struct rlimit limit; /* past which the host would get a signal */
    struct statvfs disk;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
        return false;
    return fstatvfs(descriptor, &disk) != 0 || !disk.f_blocks ||
           spill_fits(size, (size_t)disk.f_bavail * disk.f_frsize,
                      (size_t)disk.f_blocks * disk.f_frsize);
}

static int create_file(void) {
    const char *folder = chosen_folder();
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/perfetto_ext-XXXXXX",
                   folder && *folder ? folder : "/var/tmp");
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}

static bool map_new_file(char *at, size_t size, const char **cause) {
    int descriptor = create_file();
    int problem = descriptor < 0 ? errno : has_room(descriptor, size) ? EINTR : ENOSPC;
    while (descriptor >= 0 && problem == EINTR)
        problem = claim_room(descriptor, size);
    if (!problem &&
        mmap(at, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor, 0) == MAP_FAILED)
        problem = errno;
    if (descriptor >= 0)
        close(descriptor);
    if (problem == ENOSPC || problem == EDQUOT || problem == EFBIG)
        *cause = SPILL_FOLDER_FULL("TMPDIR");
    else if (problem && problem != ENOMEM)
        *cause = SPILL_FOLDER_UNUSABLE("TMPDIR");
    return !problem;
}

/* Maps the spill's files once more, at another address. */
static bool map_again(const struct spill *spill, char *address) {
    for (size_t i = 0, offset = 0; i < spill->file_count; offset += spill->file_sizes[i++])
        if (!map_twice(spill->address + offset, spill->file_sizes[i], address + offset))
            return false;
    return true;
}

bool spill_grow(struct spill *spill, size_t size, const char **cause) {
    size = spill_round_up(size);
    if (size <= spill->size)
        return true;
    *cause = NULL;
    char *address = spill->file_count == MOST_FILES
                        ? MAP_FAILED
                        : mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address == MAP_FAILED)
        return false;
    if (!map_new_file(address + spill->size, size - spill->size, cause) ||
        !map_again(spill, address)) {
        munmap(address, size);
        return false;
    }
    take_lock();
    if (spill->size)
        munmap(spill->address, spill->size);
    spill->file_sizes[spill->file_count++] = size - spill->size;
    spill->address = address;
    spill->size = size;
    release_lock();
    return true;
}

struct spill *spill_create(size_t size, const char **cause) {
    *cause = NULL;
    struct spill *spill = calloc(1, sizeof *spill);
    if (!spill || !spill_grow(spill, size, cause)) {
        free(spill);
        return NULL;
    }
    take_lock();
    if (spills)
        spills->link = &spill->next;
    else
        note_first_spill();
    spill->next = spills;
    spill->link = &spills;
    spills = spill;
    release_lock();
    return spill;
}

void spill_destroy(struct spill *spill) {
    take_lock();
    *spill->link = spill->next;
    if (spill->next)
        spill->next->link = spill->link;
    release_lock();
    munmap(spill->address, spill->size);
    free(spill);
}

void *spill_address(const struct spill *spill) {
    return spill->address;
}
