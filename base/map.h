/* A hash map from any 64-bit key to an integer or a pointer. A zeroed map is empty. For a longer
 * key, see key_map.h. An insertion that finds no memory does nothing. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/hash.h"

struct map_entry {
    uint64_t key;
    union {
        int64_t number;
        void *pointer;
    };
};

struct map {
    /* `capacity` open-addressed slots, where key 0 means unused, then one for key 0 itself. */
    struct map_entry *entries;
    size_t capacity; /* a power of two */
    size_t count;
    uint64_t multiplier; /* from a key to a hash */
    unsigned shift;      /* from a hash to a slot */
    bool has_zero;
};

static inline size_t map_home(const struct map *map, uint64_t key) {
    return (size_t)((key ^ key >> 32) * map->multiplier >> map->shift);
}

/* The entry, which lasts until the next insertion or removal, or NULL. */
static inline struct map_entry *map_find(const struct map *map, uint64_t key) {
    if (UNLIKELY(!map->count || !key))
        return map->has_zero ? &map->entries[map->capacity] : NULL;
    for (size_t slot = map_home(map, key);; slot = (slot + 1) & (map->capacity - 1)) {
        struct map_entry *entry = &map->entries[slot];
        if (entry->key == key)
            return entry;
        if (!entry->key)
            return NULL;
    }
}

/* Starts to fetch the memory that a lookup of `key` will read first. */
static ALWAYS_INLINE void map_prefetch(const struct map *map, uint64_t key) {
    if (map->count)
        __builtin_prefetch(&map->entries[map_home(map, key)]);
}

static inline int64_t map_get(const struct map *map, uint64_t key, int64_t missing) {
    const struct map_entry *entry = map_find(map, key);
    return entry ? entry->number : missing;
}

static inline row_id map_get_row(const struct map *map, uint64_t key) {
    return (row_id)map_get(map, key, NO_ROW);
}

static inline void *map_get_pointer(const struct map *map, uint64_t key) {
    const struct map_entry *entry = map_find(map, key);
    return entry ? entry->pointer : NULL;
}

/* Finds the entry, or adds it with a zero value. NULL if memory runs out. `added` may be NULL. */
MUST_CHECK struct map_entry *map_insert(struct map *map, uint64_t key, bool *added);

bool map_put(struct map *map, uint64_t key, int64_t number);
bool map_put_pointer(struct map *map, uint64_t key, void *pointer);
void map_remove(struct map *map, uint64_t key);
/* Empties it, and keeps its memory. */
void map_clear(struct map *map);
void map_free(struct map *map);

/* The entry after `previous` (NULL for the first), in no useful order. */
struct map_entry *map_next(const struct map *map, const struct map_entry *previous);

/* NOLINTBEGIN(bugprone-macro-parentheses): `entry` is declared here. */
#define MAP_FOR_EACH(map, entry) \
    for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
