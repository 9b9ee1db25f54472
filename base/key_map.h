/* A hash map from a key of any size, such as text or several numbers, to an integer or a pointer.
 * It keeps and compares whole keys. A zeroed one is empty. An insertion that finds no memory does
 * nothing.
 *
 *     key_map_put(&threads, KEY(pid, tid), utid);
 *     row_id row = key_map_get_row(&by_name, name);
 */
#ifndef BASE_KEY_MAP_H
#define BASE_KEY_MAP_H

#include "base/bytes.h"
#include "base/vec.h"

/* A key of integers. It lasts until the end of the enclosing block. */
#define KEY(...)                                                   \
    ((struct bytes){(const char *)(const uint64_t[]){__VA_ARGS__}, \
                    sizeof((const uint64_t[]){__VA_ARGS__})})

enum {
    KEY_MAP_INLINE_SIZE = 24
};

struct key_map_entry {
    union {
        int64_t number;
        void *pointer;
    };
    uint32_t hash, key_size;
    union {
        char inline_key[KEY_MAP_INLINE_SIZE];
        char *long_key;
    };
};

struct key_map {
    /* In the order added, but that a removal moves the last into the gap. Use VEC_FOR_EACH. */
    VEC(struct key_map_entry) entries;
    uint32_t *slots; /* open-addressed; an entry's position plus 1, or 0 */
    size_t slot_count;
};

static inline struct bytes key_map_key(const struct key_map_entry *entry) {
    return (struct bytes){entry->key_size <= KEY_MAP_INLINE_SIZE ? entry->inline_key
                                                                 : entry->long_key,
                          entry->key_size};
}

/* The entry, which lasts until the next insertion or removal, or NULL. */
struct key_map_entry *key_map_find(const struct key_map *map, struct bytes key);

static inline int64_t key_map_get(const struct key_map *map, struct bytes key, int64_t missing) {
    const struct key_map_entry *entry = key_map_find(map, key);
    return entry ? entry->number : missing;
}

static inline row_id key_map_get_row(const struct key_map *map, struct bytes key) {
    return (row_id)key_map_get(map, key, NO_ROW);
}

static inline void *key_map_get_pointer(const struct key_map *map, struct bytes key) {
    const struct key_map_entry *entry = key_map_find(map, key);
    return entry ? entry->pointer : NULL;
}

/* Finds the entry, or adds it with a zero value. NULL if memory runs out. `added` may be NULL. */
MUST_CHECK struct key_map_entry *key_map_insert(struct key_map *map, struct bytes key, bool *added);

bool key_map_put(struct key_map *map, struct bytes key, int64_t number);
bool key_map_put_pointer(struct key_map *map, struct bytes key, void *pointer);
void key_map_remove(struct key_map *map, struct bytes key);
void key_map_free(struct key_map *map);

/* For a map that does nothing else and has no removals: 1 for the first key that it is given, 2 for
 * the next that differs, and so on. It turns a long key into a number that stands for it exactly.
 * 0 if memory runs out. */
uint32_t key_map_number(struct key_map *map, struct bytes key);

#endif
