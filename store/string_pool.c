#include "store/string_pool.h"

#include "base/hash.h"
#include "base/utf8.h"

enum {
    FIRST_SLOT_COUNT = 64,
    SMALLEST_CHUNK = 1 << 10,
    LARGEST_CHUNK = 1 << 20,
    /* A longer string gets a chunk to itself, so that little of a shared one is left unused. */
    LONGEST_SHARING = LARGEST_CHUNK / 8,
    MOST_CHUNKS = 1 << 22,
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
    VEC_FOR_EACH (&pool->chunks, chunk)
        mem_free(*chunk);
    VEC_FREE(&pool->chunks);
    mem_free(pool->slots);
    *pool = (struct string_pool){0};
}

bool string_pool_fetch(const struct string_pool *pool) {
    struct backing *backing = atomic_load_explicit(&pool->backing, memory_order_acquire);
    return LIKELY(!backing) || backing->fetch_strings(backing);
}

void string_pool_adopt(struct string_pool *pool, struct string_pool *fetched) {
    memcpy(&pool->chunks, &fetched->chunks, sizeof pool->chunks);
    memcpy(&pool->strings, &fetched->strings, sizeof pool->strings);
    pool->text_size = fetched->text_size;
    pool->slots = fetched->slots;
    pool->slot_count = fetched->slot_count;
    *fetched = (struct string_pool){0};
    atomic_store_explicit(&pool->backing, NULL, memory_order_release);
}

static string_id find_hashed(const struct string_pool *pool, struct bytes text, uint32_t hash) {
    for (; pool && string_pool_fetch(pool); pool = pool->parent) {
        size_t mask = pool->slot_count - 1;
        for (size_t i = hash & mask; pool->slots && pool->slots[i].id; i = (i + 1) & mask) {
            const struct string_slot *slot = &pool->slots[i];
            if (slot->hash == hash &&
                bytes_equal(
                    string_pool_text_at(pool, pool->strings.items[slot->id - pool->inherited - 1]),
                    text))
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

static bool add_chunk(struct string_pool *pool, size_t size, struct string_place *place) {
    char *chunk = mem_alloc(size, 1);
    if (!chunk || !VEC_PUSH(&pool->chunks, chunk)) {
        mem_free(chunk);
        return false;
    }
    pool->text_size += size;
    *place = (struct string_place){.size = min_size(size, STRING_FILLS_CHUNK),
                                   .chunk = pool->chunks.count - 1};
    return true;
}

/* Finds room for a string of that size and its NUL. */
static bool take_place(struct string_pool *pool, size_t size, struct string_place *place) {
    if (size > LONGEST_SHARING) {
        bool added = add_chunk(pool, size + 1, place);
        place->size = STRING_FILLS_CHUNK;
        return added;
    }
    size_t usual = min_size(max_size(pool->text_size, SMALLEST_CHUNK), LARGEST_CHUNK);
    if (size >= pool->next.size && !add_chunk(pool, max_size(usual, size + 1), &pool->next))
        return false;
    *place = pool->next;
    place->size = size;
    pool->next.offset += size + 1;
    pool->next.size -= size + 1;
    return true;
}

string_id string_pool_add_blob(struct string_pool *pool, struct bytes blob) {
    size_t id = string_pool_end(pool);
    if (id >= UINT32_MAX || pool->chunks.count == MOST_CHUNKS) {
        mem_note_cause("too many strings: the limit is 4,294,967,294 different ones, or 512 GB");
        return NULL_STRING;
    }
    struct string_place place = {0};
    if (!take_place(pool, blob.size, &place) || !VEC_PUSH(&pool->strings, place))
        return NULL_STRING;
    char *copy = pool->chunks.items[place.chunk] + place.offset;
    if (blob.size)
        memcpy(copy, blob.data, blob.size);
    copy[blob.size] = '\0';
    return (string_id)id;
}

static string_id add_text(struct string_pool *pool, struct bytes text, uint32_t hash) {
    if (pool->strings.count >= pool->slot_count / 2 && !grow_slots(pool))
        return NULL_STRING;
    string_id id = string_pool_add_blob(pool, text);
    if (id)
        place(pool->slots, pool->slot_count, (struct string_slot){hash, id});
    return id;
}

/* Only text that is not in the pool gets here, so a string is checked once however often it comes.
 */
static string_id intern_new(struct string_pool *pool, struct bytes text, uint32_t hash) {
    struct buffer scratch = {0};
    struct bytes clean = utf8_mend(bytes_first(text, bytes_find_char(text, '\0')), &scratch);
    string_id id = clean.data == text.data && clean.size == text.size
                       ? add_text(pool, text, hash)
                       : string_pool_intern(pool, clean);
    buffer_free(&scratch);
    return id;
}

string_id string_pool_intern(struct string_pool *pool, struct bytes text) {
    if (!text.data)
        return NULL_STRING;
    uint32_t hash = (uint32_t)hash_bytes(text);
    string_id id = find_hashed(pool, text, hash);
    return LIKELY(id) ? id : intern_new(pool, text, hash);
}

size_t string_pool_memory(const struct string_pool *pool) {
    if (atomic_load(&pool->backing))
        return 0;
    return pool->text_size + mem_size(pool->slots) +
           pool->strings.count * sizeof(struct string_place);
}
