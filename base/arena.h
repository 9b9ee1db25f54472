/* Many small allocations that never move and are freed together. A zeroed arena is empty. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/bytes.h"

struct arena {
    struct arena_block *newest;
    char *next; /* the unused part of the newest block */
    size_t left;
    size_t size; /* of all blocks */
};

/* Zeroed and 8-byte aligned, or NULL. */
MUST_CHECK void *arena_alloc(struct arena *arena, size_t size);

/* A copy, followed by a NUL that its size does not count. Absent if memory runs out. */
struct bytes arena_copy(struct arena *arena, struct bytes bytes);

void arena_free(struct arena *arena);

#endif
