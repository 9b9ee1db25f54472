#include "store/mem.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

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
#define LARGEST_BLOCK (SIZE_MAX / 4)

struct header {
    _Alignas(max_align_t) size_t size;
};

static _Thread_local unsigned failures;

unsigned mem_failures(void) {
    return failures;
}

void mem_note_failure(void) {
    failures++;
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
        failures++;
        return NULL;
    }
    header->size = size;
    return header + 1;
}

static bool total_size(size_t count, size_t size, size_t *total) {
    if (!__builtin_mul_overflow(count, size, total) && *total <= LARGEST_BLOCK)
        return true;
    failures++;
    return false;
}

void *mem_alloc(size_t count, size_t size) {
    size_t total;
    if (!total_size(count, size, &total))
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

void *mem_realloc(void *block, size_t count, size_t size) {
    size_t total;
    if (!block)
        return mem_alloc(count, size);
    if (!total_size(count, size, &total))
        return NULL;
    struct header *header = (struct header *)block - 1;
    size_t old = header->size;
    if (!is_mapped(old) && !is_mapped(total))
        return block_of(realloc(header, sizeof *header + total), total);
    if (is_mapped(old) && is_mapped(total)) {
        void *mapping = mremap(header, mapped_length(old), mapped_length(total), MREMAP_MAYMOVE);
        return block_of(finish_mapping(mapping, total), total);
    }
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
    if (is_mapped(header->size))
        munmap(header, mapped_length(header->size));
    else
        free(header);
}

size_t mem_size(const void *block) {
    return block ? ((const struct header *)block - 1)->size : 0;
}

bool mem_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t size) {
    enum {
        FIRST_CAPACITY = 8
    };
    if (wanted <= *capacity)
        return true;
    size_t grown = max_size(max_size(wanted, FIRST_CAPACITY), *capacity * 2);
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    items = mem_realloc(items, grown, size);
    if (!items)
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = grown;
    return true;
}
