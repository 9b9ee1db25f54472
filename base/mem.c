#include "base/mem.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/os.h"

/* Large blocks are mapped directly. They then grow without a copy, go back to the system when
 * freed whatever state the host's malloc is in, and may use huge pages, whose fewer faults make
 * a load markedly faster. Sanitizers only watch malloc, so their builds map nothing. */
#ifdef MEM_USE_MALLOC_ONLY
#define MAPPED_FROM SIZE_MAX
#else
#define MAPPED_FROM ((size_t)256 << 10)
#endif
#define PAGE_SIZE ((size_t)4 << 10)
#define HUGE_PAGE_SIZE ((size_t)2 << 20)
#define LARGEST_BLOCK (SIZE_MAX / 4096)
#define DEFAULT_LIMIT_PERCENT 80
/* Under any limit there is room to open a connection, and so to raise the limit. */
#define ALWAYS_ALLOWED ((size_t)4 << 20)
/* Arrays double up to this size. Beyond it they grow by a quarter, since the limit counts room that
 * is not in use yet. */
#define DOUBLED_UP_TO ((size_t)64 << 20)

struct header {
    _Alignas(max_align_t) size_t size;
};

static _Atomic size_t used;
static _Atomic size_t limit; /* 0 until it is first needed */
static atomic_bool limit_was_reached;

/* Not _Thread_local: in a loaded library that is allocated on each thread's first use, and glibc
 * ends the process if it cannot be. A failure that cannot be kept for its thread counts for all. */
static pthread_key_t count_key, cause_key;
static bool has_keys;
static atomic_uint failures_of_all;

__attribute__((constructor)) static void create_keys(void) {
    has_keys = !pthread_key_create(&count_key, NULL) && !pthread_key_create(&cause_key, NULL);
}

static uintptr_t failures_of_thread(void) {
    return LIKELY(has_keys) ? (uintptr_t)pthread_getspecific(count_key) : 0;
}

unsigned mem_failures(void) {
    return (unsigned)failures_of_thread() +
           atomic_load_explicit(&failures_of_all, memory_order_relaxed);
}

void mem_note_cause(const char *cause) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the key holds a number. */
    if (!has_keys || pthread_setspecific(count_key, (void *)(failures_of_thread() + 1)) ||
        pthread_setspecific(cause_key, cause))
        atomic_fetch_add(&failures_of_all, 1);
}

void mem_note_failure(void) {
    mem_note_cause(NULL);
}

const char *mem_failure_cause(void) {
    return has_keys ? pthread_getspecific(cause_key) : NULL;
}

size_t mem_used(void) {
    return atomic_load(&used);
}

size_t mem_limit(void) {
    size_t bytes = atomic_load_explicit(&limit, memory_order_relaxed);
    if (!bytes)
        atomic_store(&limit, bytes = os_memory_size() / 100 * DEFAULT_LIMIT_PERCENT);
    return bytes;
}

void mem_set_limit(size_t bytes) {
    atomic_store(&limit, bytes);
    atomic_store(&limit_was_reached, false);
}

bool mem_limit_was_reached(void) {
    return atomic_load(&limit_was_reached);
}

static void refund(size_t size) {
    atomic_fetch_sub_explicit(&used, size, memory_order_relaxed);
}

static bool charge(size_t size) {
    size_t total = atomic_fetch_add_explicit(&used, size, memory_order_relaxed) + size;
    if (LIKELY(total <= ALWAYS_ALLOWED || total <= mem_limit()))
        return true;
    refund(size);
    atomic_store(&limit_was_reached, true);
    mem_note_failure();
    return false;
}

static bool is_mapped(size_t size) {
    return size >= MAPPED_FROM;
}

static size_t mapped_length(size_t size) {
    size_t unit = size >= HUGE_PAGE_SIZE ? HUGE_PAGE_SIZE : PAGE_SIZE;
    return (size + sizeof(struct header) + unit - 1) / unit * unit;
}

static struct header *finish_mapping(void *mapping, size_t size) {
    if (mapping == MAP_FAILED)
        return NULL;
    if (size >= HUGE_PAGE_SIZE)
        madvise(mapping, mapped_length(size), MADV_HUGEPAGE);
    return mapping;
}

static void *block_of(struct header *header, size_t size) {
    if (!header) {
        refund(size);
        mem_note_failure();
        return NULL;
    }
    header->size = size;
    return header + 1;
}

static bool total_size(size_t count, size_t size, size_t *total) {
    if (!__builtin_mul_overflow(count, size, total) && *total <= LARGEST_BLOCK)
        return true;
    mem_note_failure();
    return false;
}

void *mem_alloc(size_t count, size_t size) {
    size_t total;
    if (!total_size(count, size, &total) || !charge(total))
        return NULL;
    if (!is_mapped(total))
        return block_of(malloc(sizeof(struct header) + total), total);
    void *mapping = mmap(NULL, mapped_length(total), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return block_of(finish_mapping(mapping, total), total);
}

void *mem_zalloc(size_t count, size_t size) {
    void *block = mem_alloc(count, size);
    if (block && !is_mapped(count * size))
        memset(block, 0, count * size);
    return block;
}

static void *resize(struct header *header, size_t size) {
    size_t old = header->size;
    if (size > old && !charge(size - old))
        return NULL;
    header = is_mapped(size) ? finish_mapping(mremap(header, mapped_length(old),
                                                     mapped_length(size), MREMAP_MAYMOVE),
                                              size)
                             : realloc(header, sizeof *header + size);
    if (!header) {
        refund(size > old ? size - old : 0);
        mem_note_failure();
        return NULL;
    }
    refund(size < old ? old - size : 0);
    header->size = size;
    return header + 1;
}

void *mem_realloc(void *block, size_t count, size_t size) {
    size_t total;
    if (!block)
        return mem_alloc(count, size);
    if (!total_size(count, size, &total))
        return NULL;
    struct header *header = (struct header *)block - 1;
    size_t old = header->size;
    if (is_mapped(old) == is_mapped(total))
        return resize(header, total);
    void *moved = mem_alloc(total, 1);
    if (moved) {
        memcpy(moved, block, min_size(old, total));
        mem_free(block);
    }
    return moved;
}

void mem_free(void *block) {
    if (!block)
        return;
    struct header *header = (struct header *)block - 1;
    refund(header->size);
    if (is_mapped(header->size))
        munmap(header, mapped_length(header->size));
    else
        free(header);
}

size_t mem_size(const void *block) {
    return block ? ((const struct header *)block - 1)->size : 0;
}

size_t mem_next_capacity(size_t capacity, size_t size) {
    return capacity + (capacity * size < DOUBLED_UP_TO ? capacity : capacity / 4);
}

bool mem_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t size) {
    enum {
        FIRST_CAPACITY = 8
    };
    if (wanted <= *capacity)
        return true;
    size_t grown = max_size(max_size(wanted, FIRST_CAPACITY), mem_next_capacity(*capacity, size));
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    items = mem_realloc(items, grown, size);
    if (!items)
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = grown;
    return true;
}
