#include "store/index.h"

#include "base/sort.h"

/* A table of starts is worth its memory up to this many keys per row, and for any small span. */
enum {
    DENSE_KEYS_PER_ROW = 2,
    SMALL_SPAN = 4096
};

static struct index *find(const struct table *table, const struct index_key *key) {
    for (struct index *index = atomic_load(&table->indexes); index; index = index->next) {
        bool same = index->key.count == key->count && index->key.kind == key->kind;
        for (size_t i = 0; same && i < key->count; i++)
            same = index->key.columns[i] == key->columns[i];
        if (same)
            return index;
    }
    return NULL;
}

const struct index *index_find(const struct table *table, const struct index_key *key) {
    return find(table, key);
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

static bool keeps_id_order(const struct index *index, row_id row_count) {
    const row_id *rows = index->rows;
    for (row_id at = 1; at < row_count; at++) {
        bool goes_back = rows[at] < rows[at - 1];
        for (size_t i = 0; goes_back && i + 1 < index->key.count; i++)
            goes_back = column_key(index->key.columns[i], rows[at]) ==
                        column_key(index->key.columns[i], rows[at - 1]);
        if (goes_back)
            return false;
    }
    return true;
}

static bool build_order(struct index *index, row_id row_count) {
    struct order_term terms[INDEX_MAX_COLUMNS];
    for (size_t i = 0; i < index->key.count; i++) {
        terms[i] = (struct order_term){index->key.columns[i]};
        if (!column_prepare_keys(terms[i].column))
            return false;
    }
    index->rows = sort_identity(row_count);
    if (!index->rows || !rows_sort(index->rows, row_count, terms, index->key.count))
        return false;
    index->keeps_id_order = keeps_id_order(index, row_count);
    return add_starts(index, row_count);
}

static void raise_to(uint64_t *maximum, uint64_t key) {
    *maximum = key > *maximum ? key : *maximum;
}

static bool build_maxima(struct index *index, const struct table *table) {
    struct index_key order_key = index->key;
    order_key.kind = INDEX_ORDER;
    const struct column *column = order_key.columns[--order_key.count];
    const row_id *rows = order_key.count ? index_find(table, &order_key)->rows : NULL;
    size_t total = 0;
    for (size_t count = table->row_count; count > 1; total += count) {
        count = (count + INDEX_BLOCK - 1) / INDEX_BLOCK;
        index->level_starts[index->level_count++] = total;
    }
    uint64_t *maxima = index->maxima = mem_zalloc(total + 1, sizeof *maxima);
    if (!maxima)
        return false;
    for (row_id at = 0; at < table->row_count; at++)
        raise_to(&maxima[at / INDEX_BLOCK], column_key(column, rows ? rows[at] : at));
    for (size_t level = 1; level < index->level_count; level++) {
        size_t below = index->level_starts[level - 1];
        size_t start = index->level_starts[level];
        for (size_t at = below; at < start; at++)
            raise_to(&maxima[start + (at - below) / INDEX_BLOCK], maxima[at]);
    }
    return true;
}

static double real_of(struct value number) {
    return number.type == VALUE_INT ? (double)number.integer : number.real;
}

/* As SQLite adds: integers that overflow give a real. */
static struct value end_of(struct value ts, struct value dur, int64_t trace_end) {
    int64_t sum;
    if (!value_is_number(ts) || !value_is_number(dur))
        return NULL_VALUE;
    if (real_of(dur) == -1)
        return value_compare(ts, value_int(trace_end)) > 0 ? ts : value_int(trace_end);
    if (ts.type == VALUE_INT && dur.type == VALUE_INT &&
        !__builtin_add_overflow(ts.integer, dur.integer, &sum))
        return value_int(sum);
    return value_real(real_of(ts) + real_of(dur));
}

static bool build_ends(struct index *index, const struct table *table, int64_t trace_end) {
    unsigned failures = mem_failures();
    const struct column *ts = index->key.columns[0];
    const struct column *dur = index->key.columns[1];
    struct column *ends = &index->ends;
    bool are_integers = ts->storage == STORAGE_INT && dur->storage == STORAGE_INT;
    ends->pool = table->pool;
    column_clear(ends, STORAGE_INT);
    for (row_id row = 0; row < table->row_count; row++) {
        int64_t start = are_integers ? column_int(ts, row) : NULL_INT;
        int64_t length = are_integers ? column_int(dur, row) : NULL_INT;
        if (start >= 0 && length >= 0 && length <= INT64_MAX - start &&
            ends->storage == STORAGE_INT)
            column_set_int(ends, row, start + length);
        else
            column_set_value(ends, row,
                             end_of(column_value(ts, row), column_value(dur, row), trace_end));
    }
    return mem_failures() == failures;
}

static struct index *build(const struct table *table, const struct index_key *key,
                           int64_t trace_end) {
    struct index *index = mem_zalloc(1, sizeof *index);
    if (!index)
        return NULL;
    index->key = *key;
    if (key->kind == INDEX_ORDER    ? build_order(index, table->row_count)
        : key->kind == INDEX_MAXIMA ? build_maxima(index, table)
                                    : build_ends(index, table, trace_end))
        return index;
    index_list_free(index);
    return NULL;
}

static struct index *obtain(struct table *table, const struct index_key *key, int64_t trace_end) {
    struct index *found = find(table, key);
    if (found)
        return found;
    pthread_mutex_lock(&table->lock);
    found = find(table, key);
    if (!found && (found = build(table, key, trace_end))) {
        found->next = atomic_load(&table->indexes);
        atomic_store(&table->indexes, found);
    }
    pthread_mutex_unlock(&table->lock);
    return found;
}

const struct index *index_get(struct table *table, const struct index_key *key) {
    return obtain(table, key, 0);
}

struct column *index_ends(struct table *table, struct column *ts, struct column *dur,
                          int64_t trace_end) {
    struct index *index = obtain(table, &(struct index_key){{ts, dur}, 2, INDEX_ENDS}, trace_end);
    return index ? &index->ends : NULL;
}

/* The log of the size of the largest block round the position that has no such key; 0 if none. */
static unsigned barren_bits(const struct index *index, size_t position, uint64_t least) {
    size_t level = 0;
    while (level < index->level_count &&
           index->maxima[index->level_starts[level] + (position >>= INDEX_BLOCK_BITS)] < least)
        level++;
    return (unsigned)level * INDEX_BLOCK_BITS;
}

void index_skip_front(const struct index *maxima, uint64_t least, struct index_range *range) {
    for (unsigned bits;
         range->begin < range->end && (bits = barren_bits(maxima, range->begin, least));)
        range->begin = min_size(((range->begin >> bits) + 1) << bits, range->end);
}

void index_skip_back(const struct index *maxima, uint64_t least, struct index_range *range) {
    for (unsigned bits;
         range->begin < range->end && (bits = barren_bits(maxima, range->end - 1, least));)
        range->end = max_size((range->end - 1) >> bits << bits, range->begin);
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
