#include "base/key_map.h"

#include "base/hash.h"

enum {
    FIRST_SLOT_COUNT = 16
};

static size_t next_slot(const struct key_map *map, size_t slot) {
    return (slot + 1) & (map->slot_count - 1);
}

/* The slot that holds the key, or the free one where it would go. The map has slots. */
static size_t slot_of(const struct key_map *map, struct bytes key, uint32_t hash) {
    size_t slot = hash & (map->slot_count - 1);
    for (; map->slots[slot]; slot = next_slot(map, slot)) {
        const struct key_map_entry *entry = &map->entries.items[map->slots[slot] - 1];
        if (entry->hash == hash && bytes_equal(key_map_key(entry), key))
            break;
    }
    return slot;
}

struct key_map_entry *key_map_find(const struct key_map *map, struct bytes key) {
    if (!map->entries.count)
        return NULL;
    uint32_t place = map->slots[slot_of(map, key, (uint32_t)hash_for_table(key))];
    return place ? &map->entries.items[place - 1] : NULL;
}

static bool grow(struct key_map *map) {
    size_t count = max_size(2 * map->slot_count, FIRST_SLOT_COUNT);
    uint32_t *slots = mem_zalloc(count, sizeof *slots);
    if (!slots)
        return false;
    mem_free(map->slots);
    map->slots = slots;
    map->slot_count = count;
    for (size_t i = 0; i < map->entries.count; i++) {
        mem_relieve_at(i);
        size_t slot = map->entries.items[i].hash & (count - 1);
        while (slots[slot])
            slot = next_slot(map, slot);
        slots[slot] = (uint32_t)i + 1;
    }
    return true;
}

static struct key_map_entry *add_entry(struct key_map *map, struct bytes key, uint32_t hash) {
    if (key.size > UINT32_MAX || map->entries.count >= INT32_MAX) {
        mem_note_cause("too many distinct values: the limit is 2 billion, each under 4 GiB");
        return NULL;
    }
    struct key_map_entry entry = {.hash = hash, .key_size = (uint32_t)key.size};
    if (!VEC_RESERVE(&map->entries, map->entries.count + 1) ||
        (key.size > KEY_MAP_INLINE_SIZE && !(entry.long_key = bytes_copy(key))))
        return NULL;
    if (key.size && key.size <= KEY_MAP_INLINE_SIZE)
        memcpy(entry.inline_key, key.data, key.size);
    map->entries.items[map->entries.count++] = entry;
    return VEC_LAST(&map->entries);
}

struct key_map_entry *key_map_insert(struct key_map *map, struct bytes key, bool *added) {
    if (added)
        *added = false;
    if (map->entries.count >= map->slot_count / 2 && !grow(map))
        return NULL;
    uint32_t hash = (uint32_t)hash_for_table(key);
    uint32_t *place = &map->slots[slot_of(map, key, hash)];
    if (*place)
        return &map->entries.items[*place - 1];
    struct key_map_entry *entry = add_entry(map, key, hash);
    if (entry)
        *place = (uint32_t)map->entries.count;
    if (added)
        *added = entry;
    return entry;
}

bool key_map_put(struct key_map *map, struct bytes key, int64_t number) {
    struct key_map_entry *entry = key_map_insert(map, key, NULL);
    if (entry)
        entry->number = number;
    return entry;
}

bool key_map_put_pointer(struct key_map *map, struct bytes key, void *pointer) {
    struct key_map_entry *entry = key_map_insert(map, key, NULL);
    if (entry)
        entry->pointer = pointer;
    return entry;
}

uint32_t key_map_number(struct key_map *map, struct bytes key) {
    const struct key_map_entry *entry = key_map_insert(map, key, NULL);
    return entry ? (uint32_t)(entry - map->entries.items) + 1 : 0;
}

static void free_key(struct key_map_entry *entry) {
    if (entry->key_size > KEY_MAP_INLINE_SIZE)
        mem_free(entry->long_key);
}

/* Pulls later slots back over the hole, so that no probe stops short of them. */
static void clear_slot(struct key_map *map, size_t hole) {
    size_t mask = map->slot_count - 1;
    for (size_t slot = next_slot(map, hole); map->slots[slot]; slot = next_slot(map, slot)) {
        size_t displacement = (slot - map->entries.items[map->slots[slot] - 1].hash) & mask;
        if (displacement >= ((slot - hole) & mask)) {
            map->slots[hole] = map->slots[slot];
            hole = slot;
        }
    }
    map->slots[hole] = 0;
}

void key_map_remove(struct key_map *map, struct bytes key) {
    struct key_map_entry *entry = key_map_find(map, key);
    if (!entry)
        return;
    const struct key_map_entry *last = VEC_LAST(&map->entries);
    clear_slot(map, slot_of(map, key, entry->hash));
    if (entry != last)
        map->slots[slot_of(map, key_map_key(last), last->hash)] =
            (uint32_t)(entry - map->entries.items) + 1;
    free_key(entry);
    *entry = *last;
    map->entries.count--;
}

void key_map_free(struct key_map *map) {
    VEC_FOR_EACH (&map->entries, entry)
        free_key(entry);
    VEC_FREE(&map->entries);
    mem_free(map->slots);
    *map = (struct key_map){0};
}
