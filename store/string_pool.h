/* Interned strings. Equal text has equal ids, and the text never moves, so SQLite can be handed
 * it without a copy.
 *
 * A pool may extend a parent that no longer changes: the parent's ids are then valid in it. That
 * is how a table computed from a trace adds strings while other threads read the trace. A pool is
 * not thread-safe while it is being added to. A zeroed pool is empty and has no parent.
 */
#ifndef STORE_STRING_POOL_H
#define STORE_STRING_POOL_H

#include "base/arena.h"
#include "base/vec.h"

typedef uint32_t string_id;
#define NULL_STRING ((string_id)0)

struct string_pool {
    const struct string_pool *parent;
    string_id inherited;       /* ids up to this one are the parent's */
    VEC(struct bytes) strings; /* the text of id `inherited + 1 + i` */
    struct string_slot *slots; /* open-addressed, from text to id */
    size_t slot_count;
    struct arena arena;
};

void string_pool_init(struct string_pool *pool, const struct string_pool *parent);
void string_pool_free(struct string_pool *pool);

/* Text ends at its first NUL. Absent text, or no memory, gives NULL_STRING. */
string_id string_pool_intern(struct string_pool *pool, struct bytes text);

/* Stores any bytes, NULs too, under a new id that string_pool_find never returns. */
string_id string_pool_add_blob(struct string_pool *pool, struct bytes blob);

/* NULL_STRING if the text was never interned. */
string_id string_pool_find(const struct string_pool *pool, struct bytes text);

/* One more than the largest id. */
static inline size_t string_pool_end(const struct string_pool *pool) {
    return (size_t)pool->inherited + pool->strings.count + 1;
}

/* NUL-terminated; absent for NULL_STRING. */
static inline struct bytes string_pool_get(const struct string_pool *pool, string_id id) {
    if (!id)
        return NO_BYTES;
    while (id <= pool->inherited)
        pool = pool->parent;
    return pool->strings.items[id - pool->inherited - 1];
}

size_t string_pool_memory(const struct string_pool *pool);

#endif
