/* Interned strings. Equal text has equal ids, and the text never moves, so SQLite can be handed
 * it without a copy.
 *
 * A pool may extend a parent that no longer changes: the parent's ids are then valid in it. That
 * is how a table computed from a trace adds strings while other threads read the trace. A pool is
 * not thread-safe while it is being added to. A zeroed pool is empty and has no parent.
 */
#ifndef STORE_STRING_POOL_H
#define STORE_STRING_POOL_H

#include <stdatomic.h>

#include "base/arena.h"
#include "base/vec.h"
#include "store/backing.h"

typedef uint32_t string_id;
#define NULL_STRING ((string_id)0)

/* Where a string is, in eight bytes. */
struct string_place {
    uint64_t size : 21; /* STRING_FILLS_CHUNK for a string that has a chunk to itself */
    uint64_t offset : 21;
    uint64_t chunk : 22;
};

enum {
    STRING_FILLS_CHUNK = (1 << 21) - 1
};

struct string_pool {
    const struct string_pool *parent;
    string_id inherited;              /* ids up to this one are the parent's */
    VEC(struct string_place) strings; /* of id `inherited + 1 + i` */
    VEC(char *) chunks;               /* the text, with a NUL after each string */
    struct string_place next;         /* where the next string goes, and how much room is there */
    size_t text_size;                 /* of all chunks */
    struct string_slot *slots;        /* open-addressed, from text to id */
    size_t slot_count;
    struct backing *_Atomic backing; /* NULL unless the strings have yet to be fetched */
    string_id backed_count;          /* how many strings that gives, or gave */
};

void string_pool_init(struct string_pool *pool, const struct string_pool *parent);
void string_pool_free(struct string_pool *pool);

/* Text ends at its first NUL, and is mended if it is not UTF-8. Absent text, or no memory, gives
 * NULL_STRING. */
string_id string_pool_intern(struct string_pool *pool, struct bytes text);

/* Stores any bytes, NULs too, under a new id that string_pool_find never returns. */
string_id string_pool_add_blob(struct string_pool *pool, struct bytes blob);

/* NULL_STRING if no interned string has exactly that text. */
string_id string_pool_find(const struct string_pool *pool, struct bytes text);

/* Fetches the strings if need be. Only code that makes up ids has to call it: a column or an arg
 * that gives an id has fetched them. */
MUST_CHECK bool string_pool_fetch(const struct string_pool *pool);

/* Ends a fetch: moves the strings of `fetched`, which has no parent, into the empty pool. */
void string_pool_adopt(struct string_pool *pool, struct string_pool *fetched);

/* One more than the largest id. */
static inline size_t string_pool_end(const struct string_pool *pool) {
    return (size_t)pool->inherited +
           (pool->backed_count ? pool->backed_count : pool->strings.count) + 1;
}

static ALWAYS_INLINE struct bytes string_pool_text_at(const struct string_pool *pool,
                                                      struct string_place place) {
    const char *chunk = pool->chunks.items[place.chunk];
    return (struct bytes){chunk + place.offset, UNLIKELY(place.size == STRING_FILLS_CHUNK)
                                                    ? mem_size(chunk) - 1
                                                    : place.size};
}

/* NUL-terminated; absent for NULL_STRING, and for an id that the pool never gave. */
static inline struct bytes string_pool_get(const struct string_pool *pool, string_id id) {
    if (!id)
        return NO_BYTES;
    while (id <= pool->inherited) {
        INVARIANT(pool->parent);
        pool = pool->parent;
    }
    size_t index = id - pool->inherited - 1;
    return LIKELY(index < pool->strings.count)
               ? string_pool_text_at(pool, pool->strings.items[index])
               : NO_BYTES;
}

size_t string_pool_memory(const struct string_pool *pool);

#endif
