#include "store/column_order.h"

#include <math.h>

#include "base/map.h"
#include "base/sort.h"

enum column_order {
    ORDER_UNKNOWN,
    ORDER_ASCENDING,
    ORDER_NONE
};
enum {
    SAMPLE_SIZE = 256
};

static int compare_cells(const void *a, const void *b, void *column) {
    return value_compare(column_value(column, *(const row_id *)a),
                         column_value(column, *(const row_id *)b));
}

/* One row for each distinct string, or every non-NULL row of a mixed column. */
static bool gather_examples(const struct column *column, uint32_t *seen, row_list *examples) {
    for (row_id row = 0; row < column->filled; row++) {
        bool is_new;
        if (column->storage == STORAGE_TEXT) {
            string_id id = column_string(column, row);
            is_new = id && !seen[id];
            seen[id] = id != 0;
        } else {
            is_new = column->tags[row] != VALUE_NULL;
        }
        if (is_new && !VEC_PUSH(examples, row))
            return false;
    }
    return true;
}

static struct column_ranks *rank_values(struct column *column) {
    bool is_text = column->storage == STORAGE_TEXT;
    size_t slots = is_text ? string_pool_end(column->pool) : column->filled;
    size_t most_examples = min_size(slots, column->filled);
    struct column_ranks *ranks =
        mem_zalloc(sizeof *ranks + (slots + most_examples) * sizeof(uint32_t), 1);
    row_list rows = {0};
    if (!ranks || !gather_examples(column, ranks->rank, &rows)) {
        VEC_FREE(&rows);
        mem_free(ranks);
        return NULL;
    }
    ranks->examples = ranks->rank + slots;
    if (rows.count)
        sort_items(rows.items, rows.count, sizeof *rows.items, compare_cells, column);
    VEC_FOR_EACH (&rows, row) {
        if (is_text || !ranks->count || compare_cells(row, row - 1, column) != 0)
            ranks->examples[ranks->count++] = *row;
        ranks->rank[is_text ? column_string(column, *row) : *row] = (uint32_t)ranks->count;
    }
    VEC_FREE(&rows);
    return ranks;
}

static bool is_ranked(const struct column *column) {
    return column->storage == STORAGE_TEXT || column->storage == STORAGE_MIXED;
}

bool column_prepare_keys(struct column *column) {
    if (!is_ranked(column) || atomic_load(&column->facts.ranks))
        return true;
    struct column_ranks *ranks = rank_values(column);
    struct column_ranks *none = NULL;
    if (ranks && !atomic_compare_exchange_strong(&column->facts.ranks, &none, ranks)) {
        mem_free(ranks); /* another thread was first */
        return true;
    }
    return ranks;
}

static struct key_span ranked_span(const struct column *column, struct value value) {
    const struct column_ranks *ranks = atomic_load(&column->facts.ranks);
    if (column->storage == STORAGE_TEXT && value.type == VALUE_TEXT) {
        string_id id = string_pool_find(column->pool, value.bytes);
        uint32_t rank = &ranks->rank[id] < ranks->examples ? ranks->rank[id] : 0;
        if (rank)
            return (struct key_span){rank, (wide_key)rank + 1};
    }
    size_t low = 0;
    for (size_t high = ranks->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = value_compare(column_value(column, ranks->examples[middle]), value);
        if (order == 0)
            return (struct key_span){middle + 1, middle + 2};
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return (struct key_span){low + 1, low + 1};
}

static struct key_span real_span(struct value value) {
    double nearest = value.type == VALUE_REAL ? value.real : (double)value.integer;
    int order = value_compare(value_real(nearest), value);
    wide_key key = key_of_real(nearest);
    return (struct key_span){key + (order < 0), key + (order <= 0)};
}

static wide_key clamp_key(wide_key key) {
    return key < 1 ? 1 : key > KEY_END ? KEY_END : key;
}

static struct key_span integer_span(const struct column *column, struct value value, int64_t bias) {
    wide_key offset = column->storage == STORAGE_ID ? 1
                      : column->width == 8          ? COLUMN_SIGN_BIT
                                                    : COLUMN_INT_BIAS;
    offset -= bias;
    if (LIKELY(value.type == VALUE_INT))
        return (struct key_span){clamp_key(value.integer + offset),
                                 clamp_key(value.integer + offset + 1)};
    double real = fmin(fmax(value.real, -0x1p65), 0x1p65);
    return (struct key_span){clamp_key((wide_key)ceil(real) + offset),
                             clamp_key((wide_key)floor(real) + offset + 1)};
}

struct key_span column_key_span(const struct column *column, struct value value, int64_t bias) {
    if (value.type == VALUE_NULL)
        return (struct key_span){0, 1};
    if (is_ranked(column))
        return ranked_span(column, value);
    if (!value_is_number(value))
        return (struct key_span){KEY_END, KEY_END};
    return column->storage == STORAGE_REAL ? real_span(value) : integer_span(column, value, bias);
}

/* All such text sorts before a colon. */
bool column_spells_number(struct column *column, struct value number, struct bytes except) {
    if (!is_ranked(column) || !column_prepare_keys(column))
        return is_ranked(column);
    const struct column_ranks *ranks = atomic_load(&column->facts.ranks);
    size_t end = (size_t)ranked_span(column, value_text(BYTES(":"))).first;
    double wanted = number.type == VALUE_INT ? (double)number.integer : number.real;
    for (size_t rank = (size_t)ranked_span(column, value_text(BYTES(""))).first; rank < end;
         rank++) {
        struct bytes text = column_value(column, ranks->examples[rank - 1]).bytes;
        struct bytes digits = bytes_trim(text);
        double spelt;
        bytes_take_prefix(&digits, "+");
        if (bytes_to_real(digits, &spelt) && (number.type == VALUE_NULL || spelt == wanted) &&
            !bytes_equal(text, except))
            return true;
    }
    return false;
}

bool column_ascends(struct column *column, row_id row_count) {
    if (column->storage == STORAGE_ID)
        return true;
    uint8_t order = atomic_load_explicit(&column->facts.order, memory_order_relaxed);
    if (order == ORDER_UNKNOWN) {
        order = is_ranked(column) ? ORDER_NONE : ORDER_ASCENDING;
        uint64_t last = 0;
        for (row_id row = 0; order == ORDER_ASCENDING && row < row_count; row++) {
            uint64_t key = column_key(column, row);
            order = key < last ? ORDER_NONE : order;
            last = key;
        }
        atomic_store_explicit(&column->facts.order, order, memory_order_relaxed);
    }
    return order == ORDER_ASCENDING;
}

row_id column_distinct(struct column *column, row_id row_count) {
    row_id distinct =
        column->storage == STORAGE_ID ? row_count : atomic_load(&column->facts.distinct);
    if (distinct)
        return distinct;
    struct map seen = {0};
    size_t taken = 0;
    size_t step = max_size(row_count / SAMPLE_SIZE, 1);
    uint64_t largest = 0;
    for (size_t row = 0; row < row_count; row += step) {
        uint64_t code = column_code(column, (row_id)row);
        taken += code && map_put(&seen, code, 0);
        largest = code > largest ? code : largest;
    }
    /* As with birthdays: s draws from d values repeat about s * s / 2d times. */
    size_t repeats = taken - seen.count;
    size_t guess = step == 1 ? seen.count
                   : repeats ? max_size(seen.count, seen.count * seen.count / (2 * repeats))
                             : row_count;
    /* Small integers are mostly ids of another table. A sample misses the rare ones, but a join
     * looks those up as often as the common ones. */
    if (column->storage == STORAGE_INT && largest < min_size(row_count, guess * SAMPLE_SIZE))
        guess = max_size(guess, largest);
    map_free(&seen);
    distinct = (row_id)max_size(min_size(guess, row_count), 1);
    atomic_store(&column->facts.distinct, distinct);
    return distinct;
}

static ALWAYS_INLINE uint64_t key_at(const struct column *column, const row_id *rows,
                                     size_t position) {
    return column_key(column, rows ? rows[position] : (row_id)position);
}

/* Guesses the position as if the keys were evenly spread, and gallops from there. That finds a
 * dense id at once, and anything else in logarithmic time. */
size_t column_search(const struct column *column, const row_id *rows, size_t begin, size_t end,
                     wide_key key) {
    if (begin >= end)
        return begin;
    uint64_t lowest = key_at(column, rows, begin);
    uint64_t highest = key_at(column, rows, end - 1);
    if (key <= lowest || key > highest)
        return key <= lowest ? begin : end;
    uint64_t wanted = (uint64_t)key;
    size_t below = begin;   /* its key is too small */
    size_t above = end - 1; /* its key is large enough */
    double share = (double)(wanted - lowest) / (double)(highest - lowest);
    size_t probe = below + (size_t)(share * (double)(above - below));
    probe = min_size(max_size(probe, below + 1), above - 1);
    for (size_t step = 1; probe > below && probe < above; step *= 2) {
        if (key_at(column, rows, probe) < wanted) {
            below = probe;
            probe += step;
        } else {
            above = probe;
            probe -= min_size(step, probe);
        }
    }
    while (above - below > 1) {
        size_t middle = below + (above - below) / 2;
        if (key_at(column, rows, middle) < wanted)
            below = middle;
        else
            above = middle;
    }
    return above;
}

size_t column_search_near(const struct column *column, size_t begin, size_t end, size_t guess,
                          wide_key key) {
    enum {
        NEAR = 32
    };
    if (guess >= begin && guess + NEAR < end &&
        (guess == begin || column_key(column, (row_id)guess - 1) < key) &&
        column_key(column, (row_id)(guess + NEAR)) >= key) {
        for (size_t step = NEAR / 2; step; step /= 2)
            guess += column_key(column, (row_id)(guess + step - 1)) < key ? step : 0;
        return guess + (column_key(column, (row_id)guess) < key);
    }
    return column_search(column, NULL, begin, end, key);
}

struct key_bounds {
    uint64_t lowest, highest;
};

/* No key of the rows lies outside them. Where rows outnumber ranks, those are close enough. */
static struct key_bounds bounds_of_keys(const struct column *column, const row_id *rows,
                                        size_t count) {
    const struct column_ranks *ranks = atomic_load(&column->facts.ranks);
    if (ranks && ranks->count < count)
        return (struct key_bounds){0, ranks->count};
    struct key_bounds bounds = {UINT64_MAX, 0};
    for (size_t i = 0; i < count; i++) {
        uint64_t key = column_key(column, rows[i]);
        bounds.lowest = key < bounds.lowest ? key : bounds.lowest;
        bounds.highest = key > bounds.highest ? key : bounds.highest;
    }
    return bounds;
}

/* Each key, less the smallest, takes only so many bits, so several terms share one sort. */
bool rows_sort(row_id *rows, size_t count, const struct order_term *terms, size_t term_count) {
    enum {
        FEW = 32
    };
    uint64_t few_keys[FEW];
    uint64_t *keys = count <= FEW ? few_keys : mem_alloc(count, sizeof *keys);
    bool sorted = keys;
    unsigned used = 0;
    for (size_t t = term_count; sorted && count > 1 && t-- > 0;) {
        const struct column *column = terms[t].column;
        uint64_t flip = terms[t].descending ? UINT64_MAX : 0;
        struct key_bounds bounds = bounds_of_keys(column, rows, count);
        uint64_t lowest = (flip ? bounds.highest : bounds.lowest) ^ flip;
        uint64_t highest = (flip ? bounds.lowest : bounds.highest) ^ flip;
        if (lowest == highest)
            continue;
        unsigned bits = 64 - (unsigned)__builtin_clzll(highest - lowest);
        if (used + bits > 64) {
            sorted = sort_rows_by_keys(rows, keys, count);
            used = 0;
        }
        for (size_t i = 0; i < count; i++)
            keys[i] =
                ((column_key(column, rows[i]) ^ flip) - lowest) << used | (used ? keys[i] : 0);
        used += bits;
    }
    sorted = sorted && (!used || sort_rows_by_keys(rows, keys, count));
    if (keys != few_keys)
        mem_free(keys);
    return sorted;
}
