#include "store/string_pool.h"

#include "base/hash.h"

enum {
    FIRST_SLOT_COUNT = 64
};

struct string_slot {
    uint32_t hash;
    string_id id;
};

void string_pool_init(struct string_pool *pool, const struct string_pool *parent) {
    *pool = (struct string_pool){.parent = parent};
    if (parent)
        pool->inherited = (string_id)(string_pool_end(parent) - 1);
}

void string_pool_free(struct string_pool *pool) {
    VEC_FREE(&pool->strings);
    mem_free(pool->slots);
    arena_free(&pool->arena);
    *pool = (struct string_pool){0};
}

static string_id find_hashed(const struct string_pool *pool, struct bytes text, uint32_t hash) {
    for (; pool; pool = pool->parent) {
        size_t mask = pool->slot_count - 1;
        for (size_t i = hash & mask; pool->slots && pool->slots[i].id; i = (i + 1) & mask) {
            const struct string_slot *slot = &pool->slots[i];
            if (slot->hash == hash &&
                bytes_equal(pool->strings.items[slot->id - pool->inherited - 1], text))
                return slot->id;
        }
    }
    return NULL_STRING;
}

string_id string_pool_find(const struct string_pool *pool, struct bytes text) {
    return text.data ? find_hashed(pool, text, (uint32_t)hash_bytes(text)) : NULL_STRING;
}

static void place(struct string_slot *slots, size_t count, struct string_slot slot) {
    size_t i = slot.hash & (count - 1);
    while (slots[i].id)
        i = (i + 1) & (count - 1);
    slots[i] = slot;
}

static bool grow_slots(struct string_pool *pool) {
    size_t count = max_size(FIRST_SLOT_COUNT, pool->slot_count * 2);
    struct string_slot *slots = mem_zalloc(count, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < pool->slot_count; i++)
        if (pool->slots[i].id)
            place(slots, count, pool->slots[i]);
    mem_free(pool->slots);
    pool->slots = slots;
    pool->slot_count = count;
    return true;
}

string_id string_pool_add_blob(struct string_pool *pool, struct bytes blob) {
    size_t id = string_pool_end(pool);
    if (id >= UINT32_MAX) {
        mem_note_failure();
        return NULL_STRING;
    }
    struct bytes copy = arena_copy(&pool->arena, blob);
    return copy.data && VEC_PUSH(&pool->strings, copy) ? (string_id)id : NULL_STRING;
}

string_id string_pool_intern(struct string_pool *pool, struct bytes text) {
    if (!text.data)
        return NULL_STRING;
    uint32_t hash = (uint32_t)hash_bytes(text);
    string_id id = find_hashed(pool, text, hash);
    if (id)
        return id;
    size_t nul = bytes_find_char(text, '\0');
    if (nul != NOT_FOUND)
        return string_pool_intern(pool, bytes_first(text, nul));
    if (pool->strings.count >= pool->slot_count / 2 && !grow_slots(pool))
        return NULL_STRING;
    id = string_pool_add_blob(pool, text);
    if (id)
        place(pool->slots, pool->slot_count, (struct string_slot){hash, id});
    return id;
}

size_t string_pool_memory(const struct string_pool *pool) {
    return pool->arena.size + mem_size(pool->slots) + pool->strings.count * sizeof(struct bytes);
}
