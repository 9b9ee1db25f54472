#include "store/scan.h"

#include "store/index.h"

enum {
    FEW_ROWS = 16,          /* fewer than this are simply tested */
    SCANS_PER_INDEX = 2,    /* an index costs about as much as this many more scans of the table */
    FIRST_BATCH = 8,        /* a lookup under EXISTS or LIMIT wants only a row or two */
    TOP_WORTH_SPLITTING = 8 /* times the limit */
};

static void narrow_by_position(struct scan *scan, struct filter *filter) {
    struct column *column = filter->column;
    if (column->storage == STORAGE_ID) {
        wide_key first = filter->span.first - 1;
        wide_key end = filter->span.end - 1;
        scan->end = end < (wide_key)scan->end ? (size_t)(end < 0 ? 0 : end) : scan->end;
        scan->begin = first > (wide_key)scan->end     ? scan->end
                      : first > (wide_key)scan->begin ? (size_t)first
                                                      : scan->begin;
        scan->end = max_size(scan->begin, scan->end);
    } else if (filter->span.first >= filter->span.end) {
        scan->end = scan->begin;
    } else if (scan->end - scan->begin > FEW_ROWS &&
               column_ascends(column, scan->request.table->row_count)) {
        scan->begin = column_search_near(column, scan->begin, scan->end, scan->last_found,
                                         filter->span.first);
        scan->end = scan->last_found =
            column_search_near(column, scan->begin, scan->end, scan->begin, filter->span.end);
    } else {
        return;
    }
    filter->done = true;
}

/* The index, if it exists or has become worth building. */
static const struct index *worthwhile_index(struct scan *scan, const struct index_key *key) {
    struct table *table = scan->request.table;
    const struct index *index = index_find(table, key);
    if (index)
        return index;
    struct column *counted = key->columns[key->kind == INDEX_MAXIMA ? key->count - 1 : 0];
    uint64_t scanned = atomic_fetch_add_explicit(&counted->facts.scanned, scan->end - scan->begin,
                                                 memory_order_relaxed);
    return scanned >= (uint64_t)table->row_count * SCANS_PER_INDEX ? index_get(table, key) : NULL;
}

static bool has_column(const struct index_key *key, const struct column *column) {
    for (size_t i = 0; i < key->count; i++)
        if (key->columns[i] == column)
            return true;
    return false;
}

static bool is_lower_bound(const struct filter *filter) {
    return filter->op == FILTER_GT || filter->op == FILTER_GE;
}

/* A column to follow the equalities in an index: one with a range on it, or the one to order by.
 * An upper bound comes before a lower, which maxima can serve. */
static struct column *trailing_column(const struct scan *scan, const struct index_key *key) {
    const struct scan_request *request = &scan->request;
    struct column *ordered = request->order_count == 1 ? request->order[0].column : NULL;
    struct column *ranged = NULL;
    bool has_upper_bound = false;
    for (size_t i = 0; i < request->filter_count; i++) {
        const struct filter *filter = &request->filters[i];
        if (!filter->done && filter_is_range(filter) && !has_column(key, filter->column) &&
            (!ranged || filter->column == ordered ||
             (ranged != ordered && !is_lower_bound(filter) && !has_upper_bound))) {
            ranged = filter->column;
            has_upper_bound = !is_lower_bound(filter);
        }
    }
    if (ranged || !ordered || !key->count || has_column(key, ordered))
        return ranged;
    return column_ascends(ordered, request->table->row_count) ? NULL : ordered;
}

/* Narrows by every equality or range on the index's column at `level`. */
static void narrow_level(struct scan *scan, const struct index *index, size_t level,
                         struct index_range *range) {
    struct key_span span = {0, KEY_END};
    for (size_t i = 0; i < scan->request.filter_count; i++) {
        struct filter *filter = &scan->request.filters[i];
        if (filter->column != index->key.columns[level] ||
            !(filter_is_equality(filter) || filter_is_range(filter)))
            continue;
        struct key_span keys = filter_keys(filter, filter->span);
        span.first = keys.first > span.first ? keys.first : span.first;
        span.end = keys.end < span.end ? keys.end : span.end;
        filter->done = true;
    }
    index_narrow(index, level, span, range);
}

/* Keeps the part of a range, ascending by id, that lies in the scan's bounds. */
static void keep_in_bounds(const struct scan *scan, const row_id *rows, struct index_range *range) {
    static const struct column ids = {.storage = STORAGE_ID};
    if (scan->begin)
        range->begin =
            column_search(&ids, rows, range->begin, range->end, (wide_key)scan->begin + 1);
    if (scan->end < scan->request.table->row_count)
        range->end = column_search(&ids, rows, range->begin, range->end, (wide_key)scan->end + 1);
}

static void gather_in_bounds(struct scan *scan, const row_id *rows, struct index_range range) {
    if (!VEC_RESERVE(&scan->owned, scan->owned.count + (range.end - range.begin)))
        return;
    for (size_t at = range.begin; at < range.end; at++) {
        row_id row = rows ? rows[at] : (row_id)at;
        if (row >= scan->begin && row < scan->end)
            scan->owned.items[scan->owned.count++] = row;
    }
}

static void use_rows(struct scan *scan, const row_id *rows, struct index_range range) {
    scan->rows = rows;
    scan->maxima = NULL;
    scan->begin = range.begin;
    scan->end = range.end;
}

static size_t apply_filters(const struct scan *scan, row_id *rows, size_t count) {
    for (size_t i = 0; count && i < scan->request.filter_count; i++)
        if (!scan->request.filters[i].done)
            count = filter_apply(&scan->request.filters[i], rows, count);
    return count;
}

static ALWAYS_INLINE row_id candidate(const struct scan *scan, size_t at) {
    return scan->rows ? scan->rows[at] : (row_id)at;
}

static void skip(struct scan *scan, bool at_back) {
    struct index_range range = {scan->begin, scan->end};
    (at_back ? index_skip_back : index_skip_front)(scan->maxima, scan->least, &range);
    scan->begin = range.begin;
    scan->end = range.end;
}

/* Takes up to `most` candidates off the front, and returns their number. */
static size_t take_candidates(struct scan *scan, row_id *rows, size_t most) {
    size_t count = 0;
    while (count < most && scan->begin < scan->end) {
        size_t run = most - count;
        if (scan->maxima) {
            skip(scan, false);
            run = min_size(run, INDEX_BLOCK - scan->begin % INDEX_BLOCK);
        }
        run = min_size(run, scan->end - scan->begin);
        if (scan->rows)
            memmove(rows + count, scan->rows + scan->begin, run * sizeof *rows);
        else
            for (size_t i = 0, first = scan->begin; i < run; i++)
                rows[count + i] = (row_id)(first + i);
        count += run;
        scan->begin += run;
    }
    return count;
}

/* Makes `owned` the candidates, with every filter applied. It may be their source too. */
static bool own_passing_rows(struct scan *scan) {
    size_t kept = 0;
    while (scan->begin < scan->end) {
        size_t count = min_size(scan->end - scan->begin, SCAN_BATCH);
        if (!VEC_RESERVE(&scan->owned, kept + count))
            return false;
        count = take_candidates(scan, scan->owned.items + kept, count);
        kept += apply_filters(scan, scan->owned.items + kept, count);
    }
    scan->owned.count = kept;
    scan->request.filter_count = 0;
    use_rows(scan, scan->owned.items, (struct index_range){0, kept});
    return true;
}

static bool use_gathered(struct scan *scan) {
    static struct column ids = {.storage = STORAGE_ID};
    use_rows(scan, scan->owned.items, (struct index_range){0, scan->owned.count});
    return rows_sort(scan->owned.items, scan->owned.count, &(struct order_term){&ids}, 1);
}

static bool look_up_set(struct scan *scan, struct filter *filter) {
    bool by_id = filter->column->storage == STORAGE_ID;
    const struct index *index =
        by_id ? NULL : worthwhile_index(scan, &(struct index_key){{filter->column}, 1});
    if (!by_id && !index)
        return true;
    VEC_FOR_EACH (&filter->set, key) {
        struct index_range range = {0, scan->request.table->row_count};
        if (by_id)
            range = (struct index_range){min_size(*key - 1, range.end), min_size(*key, range.end)};
        else
            index_narrow(index, 0, filter_keys(filter, (struct key_span){*key, (wide_key)*key + 1}),
                         &range);
        gather_in_bounds(scan, by_id ? NULL : index->rows, range);
    }
    filter->done = true;
    return use_gathered(scan);
}

/* For a lower bound that the order of the candidates, which is `key`, has not served. */
static void use_maxima(struct scan *scan, struct index_key key) {
    const struct filter *bound = NULL;
    for (size_t i = 0; i < scan->request.filter_count; i++) {
        const struct filter *filter = &scan->request.filters[i];
        /* Of several, the highest is likeliest to be a time, rather than a length or a depth. */
        if (!filter->done && is_lower_bound(filter) && filter->span.first < KEY_END &&
            (!bound || filter->span.first > bound->span.first))
            bound = filter;
    }
    if (!bound || scan->end - scan->begin <= FEW_ROWS)
        return;
    key.columns[key.count++] = bound->column;
    key.kind = INDEX_MAXIMA;
    scan->maxima = worthwhile_index(scan, &key);
    scan->least = (uint64_t)bound->span.first;
}

/* An index that ends in a range or an order has no use for bounds on the ids. Where those came from
 * equalities alone, as in a table sorted by its partition, it takes their columns instead. */
static struct column *add_trailing_column(const struct scan *scan, struct index_key *key) {
    const struct scan_request *request = &scan->request;
    bool is_bounded = scan->end - scan->begin < request->table->row_count;
    struct index_key whole = *key;
    for (size_t i = 0; is_bounded && i < request->filter_count; i++) {
        const struct filter *filter = &request->filters[i];
        if (!filter->done || has_column(&whole, filter->column))
            continue;
        if (!filter_is_equality(filter) || whole.count == INDEX_MAX_COLUMNS - 1)
            return NULL;
        whole.columns[whole.count++] = filter->column;
    }
    struct column *trailing = trailing_column(scan, &whole);
    if (trailing) {
        *key = whole;
        key->columns[key->count++] = trailing;
    }
    return trailing;
}

/* Sets *ordered_by if the candidates come in the order of that column, not of their ids. */
static bool use_index(struct scan *scan, struct column **ordered_by) {
    const struct scan_request *request = &scan->request;
    struct index_key key = {0};
    struct filter *set = NULL;
    for (size_t i = 0; i < request->filter_count; i++) {
        struct filter *filter = &request->filters[i];
        if (!filter->done && filter_is_equality(filter) && key.count < INDEX_MAX_COLUMNS - 1 &&
            !has_column(&key, filter->column))
            key.columns[key.count++] = filter->column;
        else if (filter->op == FILTER_IN && (!set || filter->column->storage == STORAGE_ID))
            set = filter;
    }
    if (set && (!key.count || set->column->storage == STORAGE_ID) &&
        set->set.count < scan->end - scan->begin)
        return look_up_set(scan, set);
    struct column *trailing = add_trailing_column(scan, &key);
    const struct index *index = key.count ? worthwhile_index(scan, &key) : NULL;
    if (!index) {
        if (!key.count)
            use_maxima(scan, key);
        return true;
    }
    struct index_range range = {0, request->table->row_count};
    for (size_t level = 0; level < key.count; level++)
        narrow_level(scan, index, level, &range);
    if (!trailing)
        keep_in_bounds(scan, index->rows, &range);
    use_rows(scan, index->rows, range);
    use_maxima(scan, key);
    if (trailing && request->order_count == 1 && request->order[0].column == trailing)
        *ordered_by = trailing;
    else if (trailing && !index->keeps_id_order)
        scan->needs_id_order = true;
    return true;
}

static uint64_t leading_key(const struct scan *scan, row_id row) {
    const struct order_term *term = &scan->request.order[0];
    return column_key(term->column, row) ^ (term->descending ? UINT64_MAX : 0);
}

/* Moves to the front enough of the first rows in the order to satisfy a LIMIT, and returns their
 * number. The threshold comes from a sample, so it may admit more, or rarely fewer. */
static size_t split_off_top(struct scan *scan) {
    enum {
        SAMPLE = 512,
        MARGIN = 4
    };
    row_id *rows = scan->owned.items;
    size_t count = scan->owned.count;
    size_t limit = scan->request.likely_limit;
    if (!limit || count < (size_t)SAMPLE * MARGIN || limit > count / TOP_WORTH_SPLITTING)
        return count;
    row_id sample[SAMPLE];
    for (size_t i = 0; i < SAMPLE; i++)
        sample[i] = rows[i * (count / SAMPLE)];
    row_id *rest = mem_alloc(count, sizeof *rest);
    size_t top = count;
    if (rest && rows_sort(sample, SAMPLE, scan->request.order, 1)) {
        uint64_t threshold = leading_key(scan, sample[2 * limit * SAMPLE / count + MARGIN]);
        size_t others = top = 0;
        for (size_t i = 0; i < count; i++) {
            if (leading_key(scan, rows[i]) <= threshold)
                rows[top++] = rows[i];
            else
                rest[others++] = rows[i];
        }
        memcpy(rows + top, rest, others * sizeof *rest);
    }
    mem_free(rest);
    return top;
}

static bool sort_up_to(struct scan *scan, size_t end) {
    scan->sorted_end = end;
    return scan->begin == end || rows_sort(scan->owned.items + scan->begin, end - scan->begin,
                                           scan->request.order, scan->request.order_count);
}

static bool arrange(struct scan *scan, const struct column *ordered_by) {
    const struct scan_request *request = &scan->request;
    if (!request->order_count || scan->end - scan->begin < 2)
        return true;
    struct column *first = request->order[0].column;
    bool decides_alone = request->order_count == 1 || first->storage == STORAGE_ID;
    if (ordered_by ||
        (!request->among && decides_alone && column_ascends(first, request->table->row_count))) {
        scan->backward = request->order[0].descending;
        return true;
    }
    for (size_t i = 0; i < request->order_count; i++)
        if (!column_prepare_keys(request->order[i].column))
            return false;
    return own_passing_rows(scan) && sort_up_to(scan, split_off_top(scan));
}

bool scan_start(struct scan *scan, const struct scan_request *request) {
    scan->request = *request;
    scan->backward = scan->needs_id_order = false;
    scan->owned.count = scan->group_at = scan->group_end = scan->batch_count = 0;
    scan->sorted_end = SIZE_MAX;
    scan->batch_limit = request->wants_full_batches ? SCAN_BATCH : FIRST_BATCH;
    struct column *ordered_by = NULL;
    if (request->among) {
        use_rows(scan, request->among->items, (struct index_range){0, request->among->count});
    } else {
        use_rows(scan, NULL, (struct index_range){0, request->table->row_count});
        for (struct filter *filter = request->filters;
             filter < request->filters + request->filter_count; filter++)
            if (filter_is_equality(filter) || filter_is_range(filter))
                narrow_by_position(scan, filter);
        if (scan->end - scan->begin > FEW_ROWS && !use_index(scan, &ordered_by))
            return false;
    }
    for (size_t i = 0; i < scan->request.filter_count; i++)
        filter_expect(&request->filters[i], scan->end - scan->begin);
    if (scan->needs_id_order && !(own_passing_rows(scan) && use_gathered(scan)))
        return false;
    return arrange(scan, ordered_by) && scan_next_batch(scan);
}

static size_t take_backward(struct scan *scan) {
    const struct column *column = scan->request.order[0].column;
    size_t count = 0;
    while (count < scan->batch_limit &&
           (scan->group_at < scan->group_end || scan->begin < scan->end)) {
        if (scan->group_at == scan->group_end) {
            if (scan->maxima)
                skip(scan, true);
            if (scan->begin == scan->end)
                break;
            scan->group_end = scan->end;
            uint64_t key = column_key(column, candidate(scan, --scan->end));
            while (scan->end > scan->begin &&
                   column_key(column, candidate(scan, scan->end - 1)) == key)
                scan->end--;
            scan->group_at = scan->end;
        }
        scan->batch[count++] = candidate(scan, scan->group_at++);
    }
    return count;
}

static size_t take_forward(struct scan *scan) {
    return take_candidates(scan, scan->batch,
                           min_size(scan->sorted_end - scan->begin, scan->batch_limit));
}

bool scan_next_batch(struct scan *scan) {
    scan->batch_count = 0;
    for (size_t taken = 1; taken && !scan->batch_count;) {
        if (scan->begin == scan->sorted_end && !sort_up_to(scan, scan->end))
            return false;
        taken = scan->backward ? take_backward(scan) : take_forward(scan);
        scan->batch_count = apply_filters(scan, scan->batch, taken);
        scan->batch_limit = min_size(2 * scan->batch_limit, SCAN_BATCH);
    }
    return true;
}

void scan_free(struct scan *scan) {
    VEC_FREE(&scan->owned);
}
