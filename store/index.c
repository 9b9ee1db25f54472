#include "store/index.h"

#include "base/sort.h"

/* A table of starts is worth its memory up to this many keys per row, and for any small span. */
enum {
    DENSE_KEYS_PER_ROW = 2,
    SMALL_SPAN = 4096
};

const struct index *index_find(const struct table *table, const struct index_key *key) {
    for (const struct index *index = atomic_load(&table->indexes); index; index = index->next) {
        bool same = index->key.count == key->count;
        for (size_t i = 0; same && i < key->count; i++)
            same = index->key.columns[i] == key->columns[i];
        if (same)
            return index;
    }
    return NULL;
}

static void free_index(struct index *index) {
    if (index) {
        mem_free(index->rows);
        mem_free(index->starts);
    }
    mem_free(index);
}

/* Counts the keys in the table's own order, which is kinder to the cache than the index's. */
static bool add_starts(struct index *index, row_id row_count) {
    const struct column *column = index->key.columns[0];
    size_t null_count = column_search(column, index->rows, 0, row_count, 1);
    if (null_count == row_count)
        return true;
    index->lowest = column_key(column, index->rows[null_count]);
    uint64_t span = column_key(column, index->rows[row_count - 1]) - index->lowest;
    if (span > (uint64_t)row_count * DENSE_KEYS_PER_ROW + SMALL_SPAN)
        return true;
    index->start_count = span + 2;
    index->starts = mem_zalloc(index->start_count, sizeof *index->starts);
    if (!index->starts)
        return false;
    for (row_id row = 0; row < row_count; row++) {
        uint64_t key = column_key(column, row);
        index->starts[key ? key - index->lowest + 1 : 0]++;
    }
    for (size_t k = 1; k < index->start_count; k++)
        index->starts[k] += index->starts[k - 1];
    return true;
}

static struct index *build(const struct index_key *key, row_id row_count) {
    struct order_term terms[INDEX_MAX_COLUMNS];
    for (size_t i = 0; i < key->count; i++) {
        terms[i] = (struct order_term){key->columns[i]};
        if (!column_prepare_keys(key->columns[i]))
            return NULL;
    }
    struct index *index = mem_zalloc(1, sizeof *index);
    if (!index)
        return NULL;
    index->key = *key;
    index->rows = sort_identity(row_count);
    if (index->rows && rows_sort(index->rows, row_count, terms, key->count) &&
        add_starts(index, row_count))
        return index;
    free_index(index);
    return NULL;
}

const struct index *index_get(struct table *table, const struct index_key *key) {
    pthread_mutex_lock(&table->lock);
    const struct index *found = index_find(table, key);
    struct index *built = found ? NULL : build(key, table->row_count);
    if (built) {
        built->next = atomic_load(&table->indexes);
        atomic_store(&table->indexes, built);
    }
    pthread_mutex_unlock(&table->lock);
    return found ? found : built;
}

static size_t dense_start(const struct index *index, wide_key key) {
    if (key <= index->lowest)
        return key ? index->starts[0] : 0;
    key -= index->lowest;
    return index->starts[key < index->start_count ? (size_t)key : index->start_count - 1];
}

void index_narrow(const struct index *index, size_t level, struct key_span span,
                  struct index_range *range) {
    if (level == 0 && index->starts) {
        range->begin = dense_start(index, span.first);
        range->end = max_size(range->begin, dense_start(index, span.end));
        return;
    }
    const struct column *column = index->key.columns[level];
    range->begin = column_search(column, index->rows, range->begin, range->end, span.first);
    range->end = column_search(column, index->rows, range->begin, range->end, span.end);
}

void index_free_all(struct table *table) {
    for (struct index *index = atomic_exchange(&table->indexes, NULL), *next; index; index = next) {
        next = index->next;
        free_index(index);
    }
}

size_t index_memory(const struct table *table) {
    size_t total = 0;
    for (const struct index *index = atomic_load(&table->indexes); index; index = index->next)
        total += mem_size(index->rows) + mem_size(index->starts);
    return total;
}
