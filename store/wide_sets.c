#include "store/wide_sets.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"

enum {
    FEWEST_KEYS = 128,
    /* One search in 2^8 counts its set's keys. */
    SAMPLE_BITS = 8,
};

struct set_index {
    struct string_pool keys;
    VEC(struct arg) args; /* by the key's id */
    struct arena texts;
};

struct wide_sets {
    arg_set_reader *read;
    const void *context;
    _Atomic uint64_t searches; /* threads may lose each other's counts */
    atomic_bool has_indexes;
    pthread_mutex_t lock;
    struct map indexes; /* from a set to its struct set_index, which never changes */
};

struct wide_sets *wide_sets_create(arg_set_reader *read, const void *context) {
    struct wide_sets *sets = mem_zalloc(1, sizeof *sets);
    if (sets) {
        sets->read = read;
        sets->context = context;
        pthread_mutex_init(&sets->lock, NULL);
    }
    return sets;
}

static void destroy_index(struct set_index *index) {
    if (!index)
        return;
    string_pool_free(&index->keys);
    VEC_FREE(&index->args);
    arena_free(&index->texts);
    mem_free(index);
}

void wide_sets_destroy(struct wide_sets *sets) {
    if (!sets)
        return;
    MAP_FOR_EACH (&sets->indexes, entry)
        destroy_index(entry->pointer);
    map_free(&sets->indexes);
    pthread_mutex_destroy(&sets->lock);
    mem_free(sets);
}

static void count_arg(void *count, const struct arg *arg) {
    (void)arg;
    ++*(size_t *)count;
}

static void keep_arg(void *context, const struct arg *arg) {
    struct set_index *index = context;
    string_id key = string_pool_intern(&index->keys, arg->key);
    if (!key || !VEC_EXTEND(&index->args, (size_t)key + 1))
        return;
    struct arg *kept = &index->args.items[key];
    *kept = *arg;
    kept->key = string_pool_get(&index->keys, key);
    if (arg->flat_key.data)
        kept->flat_key = arena_copy(&index->texts, arg->flat_key);
    if (arg->value.type == VALUE_TEXT)
        kept->value.bytes = arena_copy(&index->texts, arg->value.bytes);
}

static void index_if_wide(struct wide_sets *sets, row_id set) {
    unsigned failures = mem_failures();
    size_t count = 0;
    sets->read(sets->context, set, &(struct arg_visitor){count_arg, &count});
    struct set_index *index = count < FEWEST_KEYS ? NULL : mem_zalloc(1, sizeof *index);
    if (!index)
        return;
    sets->read(sets->context, set, &(struct arg_visitor){keep_arg, index});
    pthread_mutex_lock(&sets->lock);
    if (mem_failures() == failures && !map_find(&sets->indexes, set) &&
        map_put_pointer(&sets->indexes, set, index)) {
        atomic_store(&sets->has_indexes, true);
        index = NULL;
    }
    pthread_mutex_unlock(&sets->lock);
    destroy_index(index);
}

static const struct set_index *index_of(struct wide_sets *sets, row_id set) {
    if (LIKELY(!atomic_load_explicit(&sets->has_indexes, memory_order_relaxed)))
        return NULL;
    pthread_mutex_lock(&sets->lock);
    const struct set_index *index = map_get_pointer(&sets->indexes, set);
    pthread_mutex_unlock(&sets->lock);
    return index;
}

bool wide_sets_visit(struct wide_sets *sets, row_id set, const struct arg_visitor *visitor) {
    const struct set_index *index = index_of(sets, set);
    if (index) {
        string_id key = string_pool_find(&index->keys, visitor->only_key);
        if (key)
            visitor->visit(visitor->context, &index->args.items[key]);
        return true;
    }
    /* Steps of the golden ratio sample evenly, and fall in with no period of the query's. */
    uint64_t searches = atomic_load_explicit(&sets->searches, memory_order_relaxed) + 1;
    atomic_store_explicit(&sets->searches, searches, memory_order_relaxed);
    if (UNLIKELY(searches * HASH_GOLDEN >> (64 - SAMPLE_BITS) == 0))
        index_if_wide(sets, set);
    return false;
}
