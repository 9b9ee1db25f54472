#include "store/column.h"

enum {
    FIRST_CAPACITY = 16,
    /* Cells are zeroed this far ahead of use: not all at once, which would touch idle pages. */
    READY_AHEAD = 512,
    /* Room for the overhang of column_try_set's store. */
    SPARE_CELLS = sizeof(uint64_t),
};

static uint8_t width_for(uint64_t code) {
    if (code <= UINT8_MAX)
        return 1;
    if (code <= UINT16_MAX)
        return 2;
    return code <= UINT32_MAX ? 4 : 8;
}

static bool resize(struct column *column, size_t capacity, uint8_t width) {
    if (column->storage == STORAGE_MIXED) {
        uint8_t *tags = mem_realloc(column->tags, capacity, 1);
        if (!tags)
            return false;
        column->tags = tags;
    }
    void *cells = mem_realloc(column->cells, capacity + SPARE_CELLS, width);
    if (!cells)
        return false;
    column->cells = cells;
    column->capacity = (row_id)capacity;
    return true;
}

/* In place, from the last cell down, so that no cell is overwritten before it is read. */
static void widen(struct column *column, uint8_t width) {
    const char *narrow = column->cells;
    uint8_t old_width = column->width;
    bool recode = width == 8 && column->storage == STORAGE_INT;
    column->width = width;
    column->largest_code = UINT64_MAX >> (64 - 8 * width);
    column->int_bias = width == 8 ? COLUMN_SIGN_BIT : COLUMN_INT_BIAS;
    column->ready = column->filled;
    for (row_id row = column->filled; row-- > 0;) {
        if (UNLIKELY(!(uint16_t)row))
            mem_relieve();
        union {
            uint8_t one;
            uint16_t two;
            uint32_t four;
        } cell = {.four = 0};
        memcpy(&cell, narrow + (size_t)row * old_width, min_size(old_width, sizeof cell));
        uint64_t code = old_width == 1 ? cell.one : old_width == 2 ? cell.two : cell.four;
        column_put_code(column, row,
                        recode && code ? (code - COLUMN_INT_BIAS) ^ COLUMN_SIGN_BIT : code);
    }
}

/* Makes `row` writable, in cells that can hold `code`. */
static bool prepare(struct column *column, row_id row, uint64_t code) {
    if (row == NO_ROW)
        return false;
    uint8_t width = (uint8_t)max_size(width_for(code), column->width);
    size_t capacity = column->capacity;
    if (row >= capacity)
        capacity = min_size(
            max_size(max_size((size_t)row + 1, FIRST_CAPACITY), mem_next_capacity(capacity, width)),
            NO_ROW);
    if ((capacity != column->capacity || width != column->width) &&
        !resize(column, capacity, width))
        return false;
    if (width != column->width)
        widen(column, width);
    size_t last = max_size(row, column->filled);
    if (last >= column->ready) {
        size_t ready = min_size(last + min_size(last + 1, READY_AHEAD), capacity);
        memset((char *)column->cells + (size_t)column->ready * width, 0,
               (ready - column->ready + SPARE_CELLS) * width);
        if (column->tags)
            memset(column->tags + column->ready, VALUE_NULL, ready - column->ready);
        column->ready = (row_id)ready;
        mem_relieve();
    }
    column->filled = (row_id)max_size(column->filled, (size_t)row + 1);
    return true;
}

void column_force_code(struct column *column, row_id row, uint64_t code) {
    if (prepare(column, row, column->storage == STORAGE_REAL ? UINT64_MAX : code))
        column_put_code(column, row, code);
}

void column_force_int(struct column *column, row_id row, int64_t value) {
    if (prepare(column, row, value < -1 ? UINT64_MAX : (uint64_t)value + COLUMN_INT_BIAS))
        column_put_code(column, row, (uint64_t)value + column->int_bias);
}

void column_read_codes(const struct column *column, row_id first, size_t count, uint64_t *codes) {
    size_t present = first < column->filled ? min_size(count, column->filled - first) : 0;
    const char *cell = present ? (const char *)column->cells + (size_t)first * column->width : NULL;
    size_t width = column->width;
    uint64_t mask = column->largest_code;
    /* One load serves every width, thanks to the spare cells. */
    for (size_t i = 0; i < present; i++, cell += width) {
        memcpy(&codes[i], cell, sizeof *codes);
        codes[i] &= mask;
    }
    memset(codes + present, 0, (count - present) * sizeof *codes);
    mem_relieve();
}

static struct value mixed_value(const struct column *column, row_id row) {
    if (row >= column->filled)
        return NULL_VALUE;
    struct value value = {.type = (enum value_type)column->tags[row]};
    uint64_t cell = column_code(column, row);
    if (value.type == VALUE_INT)
        value.integer = (int64_t)cell;
    else if (value.type == VALUE_REAL)
        memcpy(&value.real, &cell, sizeof cell);
    else if (value.type != VALUE_NULL)
        value.bytes = string_pool_get(column->pool, (string_id)cell);
    return value;
}

struct value column_value(const struct column *column, row_id row) {
    switch ((enum column_storage)column->storage) {
    case STORAGE_ID:
        return row == NO_ROW ? NULL_VALUE : value_int(row);
    case STORAGE_INT: {
        int64_t integer = column_int(column, row);
        return integer == NULL_INT ? NULL_VALUE : value_int(integer);
    }
    case STORAGE_REAL:
        return value_real(column_real(column, row));
    case STORAGE_TEXT:
        return value_text(column_text(column, row));
    case STORAGE_MIXED:
        return mixed_value(column, row);
    default:
        return NULL_VALUE;
    }
}

/* The plain storage that holds `value` faithfully, if one does. */
static enum column_storage storage_for(struct value value) {
    if (value.type == VALUE_INT && value.integer != NULL_INT)
        return STORAGE_INT;
    if (value.type == VALUE_REAL)
        return STORAGE_REAL;
    if (value.type == VALUE_TEXT && bytes_find_char(value.bytes, '\0') == NOT_FOUND)
        return STORAGE_TEXT;
    return STORAGE_MIXED;
}

void column_set_mixed(struct column *column, row_id row, enum value_type type, uint64_t cell) {
    if (prepare(column, row, UINT64_MAX)) {
        column_put_code(column, row, cell);
        column->tags[row] = (uint8_t)type;
    }
}

static void set_mixed(struct column *column, row_id row, struct value value) {
    uint64_t cell;
    if (value.type == VALUE_INT) {
        cell = (uint64_t)value.integer;
    } else if (value.type == VALUE_REAL) {
        memcpy(&cell, &value.real, sizeof cell);
    } else {
        cell = storage_for(value) == STORAGE_TEXT ? string_pool_intern(column->pool, value.bytes)
                                                  : string_pool_add_blob(column->pool, value.bytes);
        if (!cell)
            return;
    }
    column_set_mixed(column, row, value.type, cell);
}

static void convert(struct column *column, enum column_storage storage) {
    struct column converted = {.storage = (uint8_t)storage, .pool = column->pool};
    for (row_id row = 0; row < column->filled; row++) {
        struct value value = column_value(column, row);
        if (storage == STORAGE_REAL && value.type == VALUE_INT)
            value = value_real((double)value.integer);
        column_set_value(&converted, row, value);
    }
    column_free(column);
    memcpy(column, &converted, sizeof converted);
}

void column_set_value(struct column *column, row_id row, struct value value) {
    if (value.type == VALUE_NULL) {
        column_set_null(column, row);
        return;
    }
    enum column_storage storage = storage_for(value);
    if (column->storage == STORAGE_NULL)
        column->storage = (uint8_t)storage;
    else if (column->storage != storage && column->storage != STORAGE_MIXED)
        convert(column, STORAGE_MIXED);

    if (column->storage == STORAGE_INT)
        column_set_int(column, row, value.integer);
    else if (column->storage == STORAGE_REAL)
        column_set_real(column, row, value.real);
    else if (column->storage == STORAGE_TEXT)
        column_set_text(column, row, value.bytes);
    else
        set_mixed(column, row, value);
}

void column_unify_numbers(struct column *column) {
    if (column->storage != STORAGE_MIXED)
        return;
    bool has_real = false;
    for (row_id row = 0; row < column->filled; row++) {
        struct value value = mixed_value(column, row);
        has_real |= value.type == VALUE_REAL;
        if (value.type == VALUE_TEXT || value.type == VALUE_BLOB ||
            (value.type == VALUE_INT &&
             value_compare(value, value_real((double)value.integer)) != 0))
            return;
    }
    if (has_real)
        convert(column, STORAGE_REAL);
}

void column_adopt(struct column *column, struct column *filled) {
    column->cells = filled->cells;
    column->tags = filled->tags;
    column->ready = filled->ready;
    column->capacity = filled->capacity;
    column->largest_code = filled->largest_code;
    column->int_bias = filled->int_bias;
    column->width = filled->width;
    /* Last, since a reader whose own fetch failed may be reading the column as an empty one. */
    __atomic_store_n(&column->filled, filled->filled, __ATOMIC_RELEASE);
    *filled = (struct column){.storage = filled->storage, .pool = filled->pool};
}

void column_clear(struct column *column, enum column_storage storage) {
    if (column->storage != storage)
        column_free(column);
    mem_free(column->facts.ranks);
    memset(&column->facts, 0, sizeof column->facts);
    column->filled = column->ready = 0;
    column->storage = (uint8_t)storage;
}

void column_free(struct column *column) {
    struct string_pool *pool = column->pool;
    mem_free(column->cells);
    mem_free(column->tags);
    mem_free(column->facts.ranks);
    memset(column, 0, sizeof *column);
    column->pool = pool;
}
