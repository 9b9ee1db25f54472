#include "store/filter.h"

#include <stdlib.h>

enum verdict {
    VERDICT_UNKNOWN,
    VERDICT_NO,
    VERDICT_YES
};

/* Remembering verdicts costs a byte per string in the pool: too much for a few rows. */
enum {
    STRINGS_PER_ROW_WORTH_REMEMBERING = 16
};

static void reset(struct filter *filter, struct column *column, enum filter_op op) {
    filter->column = column;
    filter->op = op;
    filter->rows_expected = 0;
    filter->done = filter->negated = filter->keeps_null = filter->by_string_id = false;
    if (filter->verdicts) {
        mem_free(filter->verdicts);
        filter->verdicts = NULL;
    }
}

static struct key_span span_of(const struct filter *filter, struct value value, int64_t bias) {
    if (!filter->by_string_id || value.type == VALUE_NULL)
        return column_key_span(filter->column, value, bias);
    string_id id = value.type == VALUE_TEXT ? string_pool_find(filter->column->pool, value.bytes)
                                            : NULL_STRING;
    return id ? (struct key_span){id, (wide_key)id + 1} : (struct key_span){1, 1};
}

bool filter_set(struct filter *filter, struct column *column, enum filter_op op, struct value value,
                int64_t bias) {
    reset(filter, column, op);
    if (value.type == VALUE_NULL && op != FILTER_IS && op != FILTER_IS_NOT) {
        filter->op = FILTER_EQ;
        filter->span = (struct key_span){1, 1};
        return true;
    }
    filter->by_string_id = column->storage == STORAGE_TEXT && !filter_is_range(filter);
    if (!filter->by_string_id && !column_prepare_keys(column))
        return false;
    struct key_span equal = span_of(filter, value, bias);
    filter->span = equal;
    filter->negated = op == FILTER_NE || op == FILTER_IS_NOT;
    filter->keeps_null = op == FILTER_IS_NOT;
    if (op == FILTER_LT || op == FILTER_LE)
        filter->span = (struct key_span){1, op == FILTER_LT ? equal.first : equal.end};
    else if (op == FILTER_GT || op == FILTER_GE)
        filter->span = (struct key_span){op == FILTER_GE ? equal.first : equal.end, KEY_END};
    return true;
}

void filter_set_pattern(struct filter *filter, struct column *column, pattern_matcher match,
                        struct bytes pattern) {
    /* In a join, one pattern comes again for every row of the outer table. */
    if (filter->op == FILTER_MATCH && filter->column == column && filter->match == match &&
        bytes_equal(buffer_bytes(&filter->pattern), pattern))
        return;
    reset(filter, column, FILTER_MATCH);
    filter->match = match;
    filter->pattern.size = 0;
    buffer_append(&filter->pattern, pattern);
    buffer_text(&filter->pattern);
}

bool filter_begin_set(struct filter *filter, struct column *column) {
    reset(filter, column, FILTER_IN);
    filter->set.count = 0;
    filter->by_string_id = column->storage == STORAGE_TEXT;
    return filter->by_string_id || column_prepare_keys(column);
}

void filter_add_to_set(struct filter *filter, struct value value, int64_t bias) {
    struct key_span span = span_of(filter, value, bias);
    if (value.type != VALUE_NULL && span.first < span.end)
        VEC_PUSH(&filter->set, (uint64_t)span.first);
}

static int compare_keys(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

void filter_finish_set(struct filter *filter) {
    if (!filter->set.count)
        return;
    qsort(filter->set.items, filter->set.count, sizeof *filter->set.items, compare_keys);
    size_t kept = 1;
    VEC_FOR_EACH (&filter->set, key)
        if (*key != filter->set.items[kept - 1])
            filter->set.items[kept++] = *key;
    filter->set.count = kept;
}

struct key_span filter_keys(const struct filter *filter, struct key_span span) {
    if (!filter->by_string_id || !span.first || span.first >= span.end)
        return span;
    return column_key_span(filter->column,
                           value_text(string_pool_get(filter->column->pool, (string_id)span.first)),
                           0);
}

void filter_expect(struct filter *filter, size_t row_count) {
    if (filter->op != FILTER_MATCH || filter->column->storage != STORAGE_TEXT)
        return;
    size_t strings = string_pool_end(filter->column->pool);
    filter->rows_expected += row_count;
    if (!filter->verdicts && filter->rows_expected > 1 &&
        filter->rows_expected >= strings / STRINGS_PER_ROW_WORTH_REMEMBERING)
        filter->verdicts = mem_zalloc(strings, 1);
}

static bool matches(const struct filter *filter, row_id row) {
    struct value value = column_value(filter->column, row);
    return value.type == VALUE_TEXT &&
           filter->match(buffer_bytes(&filter->pattern).data, value.bytes.data);
}

static size_t apply_verdicts(const struct filter *filter, row_id *rows, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        row_id row = rows[kept] = rows[i];
        uint8_t *verdict = &filter->verdicts[column_string(filter->column, row)];
        if (UNLIKELY(*verdict == VERDICT_UNKNOWN))
            *verdict = matches(filter, row) ? VERDICT_YES : VERDICT_NO;
        kept += *verdict == VERDICT_YES;
    }
    return kept;
}

static ALWAYS_INLINE uint64_t key_for(const struct filter *filter, row_id row) {
    return filter->by_string_id ? column_code(filter->column, row)
                                : column_key(filter->column, row);
}

static bool is_in_set(const struct filter *filter, uint64_t key) {
    const uint64_t *at = filter->set.items;
    for (size_t count = filter->set.count; count > 1; count -= count / 2)
        at += at[count / 2] <= key ? count / 2 : 0;
    return filter->set.count && *at == key;
}

/* The commonest filter. A copy of the column whose width is a constant makes a loop for each. */
static ALWAYS_INLINE size_t keep_codes(const struct filter *filter, uint8_t cell_width,
                                       row_id *rows, size_t count) {
    const struct column cells = {filter->column->cells, filter->column->filled,
                                 .width = cell_width};
    uint64_t first = (uint64_t)filter->span.first;
    uint64_t width = (uint64_t)(filter->span.end - filter->span.first - 1);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        row_id row = rows[kept] = rows[i];
        kept += column_code(&cells, row) - first <= width;
    }
    return kept;
}

static size_t apply_span(const struct filter *filter, row_id *rows, size_t count) {
    bool any = filter->span.first < filter->span.end;
    uint8_t size = filter->column->width;
    if (any && !filter->negated && (filter->by_string_id || filter->column->storage == STORAGE_INT))
        return size == 1   ? keep_codes(filter, 1, rows, count)
               : size == 2 ? keep_codes(filter, 2, rows, count)
               : size == 4 ? keep_codes(filter, 4, rows, count)
                           : keep_codes(filter, 8, rows, count);
    uint64_t first = (uint64_t)filter->span.first;
    uint64_t width = (uint64_t)(filter->span.end - filter->span.first - 1);
    bool negated = filter->negated;
    bool drops_null = negated && !filter->keeps_null;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        row_id row = rows[i];
        uint64_t key = key_for(filter, row);
        rows[kept] = row;
        kept += ((any & (key - first <= width)) != negated) & !(drops_null & !key);
    }
    return kept;
}

size_t filter_apply(const struct filter *filter, row_id *rows, size_t count) {
    if (filter->op != FILTER_IN && filter->op != FILTER_MATCH)
        return apply_span(filter, rows, count);
    if (filter->verdicts)
        return apply_verdicts(filter, rows, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        row_id row = rows[i];
        rows[kept] = row;
        kept += filter->op == FILTER_IN ? is_in_set(filter, key_for(filter, row))
                                        : matches(filter, row);
    }
    return kept;
}

void filter_forget(struct filter *filter) {
    reset(filter, NULL, FILTER_EQ);
}

void filter_free(struct filter *filter) {
    VEC_FREE(&filter->set);
    buffer_free(&filter->pattern);
    mem_free(filter->verdicts);
}
