/* Work that one thread puts off, for the pool to do in the same order: the reverse of a pipeline.
 * Items pile up in one buffer while a job works through another. */
#ifndef BASE_BACKLOG_H
#define BASE_BACKLOG_H

#include "base/buffer.h"
#include "base/pool.h"

/* Zeroed but for the first three members, it is empty. It must not move once it is in use. */
struct backlog {
    struct pool *pool;
    /* Takes the items of one buffer, on any thread. Calls never overlap. */
    void (*work_off)(void *context, const void *items, size_t size);
    void *context;

    struct buffer filling, sent;
    struct job job;
};

void *backlog_add_slowly(struct backlog *backlog, size_t size);

/* Room for an item, to fill at once; or NULL. Its size is a multiple of 8. */
MUST_CHECK static inline void *backlog_add(struct backlog *backlog, size_t size) {
    struct buffer *filling = &backlog->filling;
    if (UNLIKELY(filling->capacity - filling->size < size))
        return backlog_add_slowly(backlog, size);
    filling->size += size;
    return filling->data + filling->size - size;
}

/* Returns once every item has been worked off. */
void backlog_catch_up(struct backlog *backlog);

/* Drops the items that no job has. */
void backlog_free(struct backlog *backlog);

#endif
