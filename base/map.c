#include "base/map.h"

#include "base/mem.h"

enum {
    FIRST_CAPACITY_LOG2 = 3,
    LONGEST_LIKELY_PROBE = 256
};

static struct map_entry *free_slot(const struct map *map, uint64_t key) {
    size_t slot = map_home(map, key);
    while (map->entries[slot].key)
        slot = (slot + 1) & (map->capacity - 1);
    return &map->entries[slot];
}

static bool rebuild(struct map *map, unsigned shift, uint64_t multiplier) {
    struct map grown = *map;
    grown.shift = shift;
    grown.multiplier = multiplier;
    grown.capacity = (size_t)1 << (64 - grown.shift);
    grown.entries = mem_zalloc(grown.capacity + 1, sizeof *grown.entries);
    if (!grown.entries)
        return false;
    size_t moved = 0;
    MAP_FOR_EACH (map, entry) {
        mem_relieve_at(moved++);
        *(entry->key ? free_slot(&grown, entry->key) : &grown.entries[grown.capacity]) = *entry;
    }
    mem_free(map->entries);
    *map = grown;
    return true;
}

static bool grow(struct map *map) {
    return map->entries ? rebuild(map, map->shift - 1, map->multiplier)
                        : rebuild(map, 64 - FIRST_CAPACITY_LOG2, HASH_GOLDEN);
}

/* The golden ratio spreads the usual keys best, but a trace can be written against it. A map that
 * meets such keys moves to a multiplier that nobody knows. */
static struct map_entry *uncrowded_slot(struct map *map, uint64_t key) {
    struct map_entry *slot = free_slot(map, key);
    size_t probes = ((size_t)(slot - map->entries) - map_home(map, key)) & (map->capacity - 1);
    if (LIKELY(probes <= LONGEST_LIKELY_PROBE))
        return slot;
    uint64_t multiplier = hash_pair(hash_seed(), map->multiplier) | 1;
    return rebuild(map, map->shift, multiplier) ? free_slot(map, key) : slot;
}

struct map_entry *map_insert(struct map *map, uint64_t key, bool *added) {
    struct map_entry *entry = map_find(map, key);
    if (added)
        *added = false;
    if (entry)
        return entry;
    if (map->count >= map->capacity / 8 * 5 && !grow(map))
        return NULL;
    entry = key ? uncrowded_slot(map, key) : &map->entries[map->capacity];
    *entry = (struct map_entry){.key = key};
    map->has_zero |= !key;
    map->count++;
    if (added)
        *added = true;
    return entry;
}

bool map_put(struct map *map, uint64_t key, int64_t number) {
    struct map_entry *entry = map_insert(map, key, NULL);
    if (entry)
        entry->number = number;
    return entry;
}

bool map_put_pointer(struct map *map, uint64_t key, void *pointer) {
    struct map_entry *entry = map_insert(map, key, NULL);
    if (entry)
        entry->pointer = pointer;
    return entry;
}

void map_remove(struct map *map, uint64_t key) {
    const struct map_entry *entry = map_find(map, key);
    if (!entry)
        return;
    map->count--;
    if (!key) {
        map->has_zero = false;
        return;
    }
    /* Pull later entries back over the hole, so that no probe stops short of them. */
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(entry - map->entries);
    for (size_t slot = (hole + 1) & mask; map->entries[slot].key; slot = (slot + 1) & mask) {
        size_t displacement = (slot - map_home(map, map->entries[slot].key)) & mask;
        if (displacement >= ((slot - hole) & mask)) {
            map->entries[hole] = map->entries[slot];
            hole = slot;
        }
    }
    map->entries[hole].key = 0;
}

void map_clear(struct map *map) {
    if (map->count)
        memset(map->entries, 0, (map->capacity + 1) * sizeof *map->entries);
    map->count = 0;
    map->has_zero = false;
}

void map_free(struct map *map) {
    mem_free(map->entries);
    *map = (struct map){0};
}

struct map_entry *map_next(const struct map *map, const struct map_entry *previous) {
    INVARIANT(map->entries || !map->capacity);
    size_t slot = previous ? (size_t)(previous - map->entries) + 1 : 0;
    for (; slot < map->capacity; slot++)
        if (map->entries[slot].key)
            return &map->entries[slot];
    return slot == map->capacity && map->has_zero ? &map->entries[slot] : NULL;
}
