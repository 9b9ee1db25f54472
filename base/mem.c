#include "base/mem.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"
#include "base/spill.h"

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
#define HUGE_PAGES_FROM_LIMIT ((size_t)256 << 20)
/* A block that grows leaves half of its last huge page unused, so it has to be larger to get any.
 */
#define GROWING_HUGE_FROM ((size_t)6 << 20)
#define LARGEST_BLOCK (SIZE_MAX / 4096)
#define DEFAULT_LIMIT_PERCENT 80
/* Under any limit there is room to open a connection, and so to raise the limit. */
#define ALWAYS_ALLOWED ((size_t)4 << 20)
/* Arrays double up to this size. Beyond it they grow by a quarter, since the limit counts room that
 * is not in use yet. */
#define DOUBLED_UP_TO ((size_t)64 << 20)

/* A smaller block is not worth a file. */
#define SPILLED_FROM ((size_t)64 << 10)
/* Once traces are loaded, the files may come to this many times their size. That is room for the
 * indexes and results of queries, but a runaway query meets the limit and does not fill the disk.
 */
#define SPILLED_PER_TRACE_BYTE 5

struct header {
    _Alignas(max_align_t) struct spill *spill; /* NULL if it is in memory */
    uint64_t size : 63;
    uint64_t is_of_trace : 1;
};

static _Atomic size_t used, spilled;
static _Atomic size_t of_traces; /* in blocks of SPILLED_FROM or more, wherever they are */
static atomic_uint traces_being_built;
static const char *_Atomic file_problem; /* why the latest file could not be made; NULL if it was */
static _Atomic size_t limit;             /* 0 until it is first needed */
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

void mem_forget_failures(unsigned failures_before) {
    unsigned own = failures_before - atomic_load(&failures_of_all);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the key holds a number. */
    if (has_keys && !pthread_setspecific(count_key, (void *)(uintptr_t)own))
        pthread_setspecific(cause_key, NULL);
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
    file_problem = NULL;
}

bool mem_limit_was_reached(void) {
    return atomic_load(&limit_was_reached);
}

void mem_begin_trace(void) {
    atomic_fetch_add(&traces_being_built, 1);
}

void mem_end_trace(void) {
    atomic_fetch_sub(&traces_being_built, 1);
}

void mem_relieve(void) {
    if (LIKELY(!atomic_load_explicit(&spilled, memory_order_relaxed)))
        return;
    size_t most = mem_limit();
    spill_trim(max_size((most - min_size(mem_used(), most)) / 2, most / 8));
}

/* Blocks in memory */

static void refund(size_t size) {
    atomic_fetch_sub_explicit(&used, size, memory_order_relaxed);
}

static bool charge(size_t size) {
    size_t total = atomic_fetch_add_explicit(&used, size, memory_order_relaxed) + size;
    if (LIKELY(total <= ALWAYS_ALLOWED || total <= mem_limit()))
        return true;
    refund(size);
    atomic_store(&limit_was_reached, true);
    return false;
}

static bool is_mapped(size_t size) {
    return size >= MAPPED_FROM;
}

static size_t mapped_length(size_t size) {
    size_t unit = size >= HUGE_PAGE_SIZE ? HUGE_PAGE_SIZE : PAGE_SIZE;
    return (size + sizeof(struct header) + unit - 1) / unit * unit;
}

static struct header *finish_mapping(void *mapping, size_t size, size_t huge_from) {
    /* Huge pages round each block up, which a tight limit cannot afford. */
    if (mapping && size >= huge_from && mem_limit() >= HUGE_PAGES_FROM_LIMIT)
        os_prefer_huge_pages(mapping, mapped_length(size));
    return mapping;
}

static struct header *create_in_memory(size_t size) {
    if (!charge(size))
        return NULL;
    struct header *header =
        is_mapped(size) ? finish_mapping(os_map_pages(mapped_length(size)), size, HUGE_PAGE_SIZE)
                        : malloc(sizeof *header + size);
    if (header)
        *header = (struct header){.size = size};
    else
        refund(size);
    return header;
}

/* Both sizes are mapped, or neither. */
static struct header *resize_in_memory(struct header *header, size_t size) {
    size_t old = header->size;
    if (size > old && !charge(size - old))
        return NULL;
    header = is_mapped(size)
                 ? finish_mapping(os_remap_pages(header, mapped_length(old), mapped_length(size)),
                                  size, GROWING_HUGE_FROM)
                 : realloc(header, sizeof *header + size);
    if (!header) {
        refund(size > old ? size - old : 0);
        return NULL;
    }
    refund(size < old ? old - size : 0);
    header->size = size;
    return header;
}

/* Blocks in files */

enum access {
    ACCESS_IN_ORDER,
    ACCESS_AT_RANDOM, /* zeroed blocks are mostly hash tables */
};

static bool may_spill(size_t size, size_t growth) {
    return size >= SPILLED_FROM &&
           (traces_being_built || spilled + growth <= of_traces * SPILLED_PER_TRACE_BYTE);
}

/* Large arrays leave memory at half of the limit. The next quarter is kept for what files serve
 * badly, and the last for small blocks and for the files' pages. */
static bool should_spill(size_t size, size_t growth, enum access access) {
    if (LIKELY(size < SPILLED_FROM))
        return false;
    size_t quarters = size < HUGE_PAGE_SIZE || access == ACCESS_AT_RANDOM ? 3 : 2;
    return mem_used() + growth > mem_limit() / 4 * quarters && may_spill(size, growth);
}

static struct header *create_in_file(size_t size) {
    const char *cause;
    struct spill *spill = spill_create(sizeof(struct header) + size, &cause);
    file_problem = cause;
    if (!spill)
        return NULL;
    struct header *header = spill_address(spill);
    *header = (struct header){.size = size, .spill = spill};
    spilled += size;
    return header;
}

static struct header *resize_in_file(struct header *header, size_t size, const char **cause) {
    struct spill *spill = header->spill;
    if (!spill_grow(spill, sizeof *header + size, cause))
        return NULL;
    header = spill_address(spill);
    spilled += size - header->size;
    header->size = size;
    return header;
}

/* Blocks of either kind */

static void count_in(struct header *header) {
    if (LIKELY(header->size < SPILLED_FROM))
        return;
    header->is_of_trace = traces_being_built > 0;
    if (header->is_of_trace)
        of_traces += header->size;
    mem_relieve();
}

static void count_out(struct header *header) {
    if (header->is_of_trace)
        of_traces -= header->size;
    header->is_of_trace = false;
}

static void *create(size_t size, enum access access) {
    bool wants_file = should_spill(size, size, access);
    struct header *header = wants_file ? create_in_file(size) : NULL;
    if (LIKELY(!header) && !(header = create_in_memory(size))) {
        /* Blocks that found no file have filled memory, so they are to blame for a small one too.
         */
        mem_note_cause(wants_file || (traces_being_built && mem_used() + size > mem_limit())
                           ? file_problem
                           : NULL);
        return NULL;
    }
    count_in(header);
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
    return total_size(count, size, &total) ? create(total, ACCESS_IN_ORDER) : NULL;
}

void *mem_zalloc(size_t count, size_t size) {
    size_t total;
    void *block = total_size(count, size, &total) ? create(total, ACCESS_AT_RANDOM) : NULL;
    if (block && !is_mapped(total) && !((struct header *)block - 1)->spill)
        memset(block, 0, total);
    return block;
}

static void *move(void *block, size_t size) {
    char *moved = create(size, ACCESS_IN_ORDER);
    if (!moved)
        return NULL;
    size_t kept = min_size(mem_size(block), size);
    for (size_t at = 0; at < kept; at += HUGE_PAGE_SIZE) {
        memcpy(moved + at, (char *)block + at, min_size(kept - at, HUGE_PAGE_SIZE));
        mem_relieve();
    }
    mem_free(block);
    return moved;
}

/* NULL if it cannot stay the kind of block that it is. */
static struct header *resize(struct header *header, size_t size) {
    const char *cause;
    size_t old = header->size;
    if (header->spill)
        return size >= old && may_spill(size, size - old) ? resize_in_file(header, size, &cause)
                                                          : NULL;
    return is_mapped(old) == is_mapped(size) &&
                   (size <= old || !should_spill(size, size - old, ACCESS_IN_ORDER))
               ? resize_in_memory(header, size)
               : NULL;
}

void *mem_realloc(void *block, size_t count, size_t size) {
    size_t total;
    if (!block)
        return mem_alloc(count, size);
    if (!total_size(count, size, &total))
        return NULL;
    struct header before = ((struct header *)block)[-1];
    struct header *header = resize((struct header *)block - 1, total);
    if (!header)
        return move(block, total);
    count_out(&before);
    header->is_of_trace = false;
    count_in(header);
    return header + 1;
}

void mem_free(void *block) {
    if (!block)
        return;
    struct header *header = (struct header *)block - 1;
    size_t size = header->size;
    count_out(header);
    if (UNLIKELY(header->spill)) {
        spill_destroy(header->spill);
        spilled -= size;
        mem_relieve();
        return;
    }
    refund(size);
    if (is_mapped(size))
        os_unmap_pages(header, mapped_length(size));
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
