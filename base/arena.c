#include "base/arena.h"

#include "base/mem.h"

enum {
    ALIGNMENT = 8,
    SMALLEST_BLOCK = 1 << 10,
    LARGEST_BLOCK = 1 << 20
};

struct arena_block {
    struct arena_block *older;
    _Alignas(ALIGNMENT) char bytes[];
};

static char *take(struct arena *arena, size_t size) {
    size = (min_size(max_size(size, 1), SIZE_MAX / 2) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (size > arena->left) {
        size_t usual = min_size(max_size(arena->size, SMALLEST_BLOCK), LARGEST_BLOCK);
        size_t capacity = max_size(size, usual);
        struct arena_block *block = mem_alloc(sizeof *block + capacity, 1);
        if (!block)
            return NULL;
        block->older = arena->newest;
        *arena = (struct arena){block, block->bytes, capacity, arena->size + capacity};
    }
    char *taken = arena->next;
    arena->next += size;
    arena->left -= size;
    return taken;
}

void *arena_alloc(struct arena *arena, size_t size) {
    char *taken = take(arena, size);
    return taken ? memset(taken, 0, size) : NULL;
}

struct bytes arena_copy(struct arena *arena, struct bytes bytes) {
    char *copy = take(arena, bytes.size + 1);
    if (!copy)
        return NO_BYTES;
    if (bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return (struct bytes){copy, bytes.size};
}

void arena_free(struct arena *arena) {
    for (struct arena_block *block = arena->newest, *older; block; block = older) {
        older = block->older;
        mem_free(block);
    }
    *arena = (struct arena){0};
}
