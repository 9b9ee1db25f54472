/* A block of a column is each cell's kind, and then the payloads of one kind after another. */
#include "base/map.h"
#include "store/snapshot/parts.h"

enum cell_kind {
    CELL_NULL,
    CELL_INT,
    CELL_REAL,       /* the double's bits */
    CELL_TEXT,       /* a string_id */
    CELL_BLOB,       /* likewise */
    CELL_WHOLE_REAL, /* as an integer, which packs far better: most counters are whole numbers */
    CELL_GAP,        /* an integer with no payload: see gaps_of */
    CELL_KIND_COUNT
};

const char *const storage_names[] = {[STORAGE_INT] = "int",
                                     [STORAGE_REAL] = "real",
                                     [STORAGE_TEXT] = "text",
                                     [STORAGE_MIXED] = "mixed"};

struct cells {
    uint64_t *kinds;
    uint64_t *payloads; /* by row */
    uint64_t *of_kind;
};

static bool cells_init(struct cells *cells, size_t rows) {
    size_t count = min_size(rows, BLOCK_ITEMS);
    uint64_t *all = mem_alloc(3 * count, sizeof *all);
    *cells = all ? (struct cells){all, all + count, all + 2 * count} : (struct cells){0};
    return all;
}

/* Replaces each start by the time from it to that of the next row with the same key. NULL_INT is a
 * NULL, and stands for a row that has no such gap. */
static void gaps_of(uint64_t *starts, const uint64_t *keys, size_t count) {
    struct map later = {0};
    for (size_t i = count; i-- > 0;) {
        uint64_t start = starts[i];
        bool is_last = true;
        struct map_entry *next = (int64_t)start == NULL_INT || (int64_t)keys[i] == NULL_INT
                                     ? NULL
                                     : map_insert(&later, keys[i], &is_last);
        starts[i] = !next || is_last ? (uint64_t)NULL_INT : (uint64_t)next->number - start;
        if (next)
            next->number = (int64_t)start;
    }
    map_free(&later);
}

/* Writing */

static void read_integers(const struct column *column, size_t first, size_t count, uint64_t *to) {
    column_read_codes(column, (row_id)first, count, to);
    for (size_t i = 0; i < count; i++)
        to[i] = (uint64_t)column_int_of_code(column, to[i]);
}

/* Leaves the gaps in `of_kind`, and overwrites `payloads`. */
static void find_gaps(const struct cells *cells, struct gap_columns gaps, size_t first,
                      size_t count) {
    read_integers(gaps.start, first, count, cells->of_kind);
    read_integers(gaps.key, first, count, cells->payloads);
    gaps_of(cells->of_kind, cells->payloads, count);
}

struct gap_columns choose_gap_columns(const struct column *column, const struct column *start,
                                      const struct column *const *keys, size_t key_count) {
    enum {
        SAMPLE_ROWS = 1 << 14
    };
    struct gap_columns best = {0};
    struct cells cells;
    size_t count = min_size(column->filled, SAMPLE_ROWS);
    size_t first = (column->filled - count) / 2;
    if (!cells_init(&cells, count))
        return best;
    read_integers(column, first, count, cells.kinds);
    /* Reading it will take two more columns, so it has to save much. */
    for (size_t key = 0, most = count / 2; key < key_count; key++) {
        struct gap_columns tried = {start, keys[key]};
        size_t hits = 0;
        find_gaps(&cells, tried, first, count);
        for (size_t i = 0; i < count; i++)
            hits += (int64_t)cells.kinds[i] > 0 && cells.kinds[i] == cells.of_kind[i];
        if (hits > most) {
            most = hits;
            best = tried;
        }
    }
    mem_free(cells.kinds);
    return best;
}

static enum cell_kind take_real(double real, uint64_t *payload) {
    int64_t whole = saturating_from_real(real);
    bool is_whole = arg_real_payload((double)whole) == arg_real_payload(real);
    *payload = is_whole ? (uint64_t)whole : arg_real_payload(real);
    return is_whole ? CELL_WHOLE_REAL : CELL_REAL;
}

/* `*payload` comes in as the cell's code. */
static enum cell_kind take_cell(const struct column *column, row_id row,
                                struct string_pool *strings, uint64_t *payload) {
    if (column->storage != STORAGE_MIXED && !*payload)
        return CELL_NULL;
    if (column->storage == STORAGE_INT) {
        *payload = (uint64_t)column_int_of_code(column, *payload);
        return CELL_INT;
    }
    if (column->storage == STORAGE_TEXT && *payload <= strings->inherited)
        return CELL_TEXT;
    struct value value = column_value(column, row);
    if (value.type == VALUE_NULL || value.type == VALUE_INT)
        return value.type == VALUE_INT ? CELL_INT : CELL_NULL;
    if (value.type == VALUE_REAL)
        return take_real(value.real, payload);
    if (*payload > strings->inherited)
        *payload = value.type == VALUE_TEXT && bytes_find_char(value.bytes, '\0') == NOT_FOUND
                       ? string_pool_intern(strings, value.bytes)
                       : string_pool_add_blob(strings, value.bytes);
    return value.type == VALUE_TEXT ? CELL_TEXT : CELL_BLOB;
}

static void encode_cells(struct encoder *encoder, const struct cells *cells, size_t count) {
    unsigned present = 0;
    for (size_t i = 0; i < count; i++)
        present |= 1U << cells->kinds[i];
    encode_numbers(encoder, cells->kinds, count);
    for (enum cell_kind kind = CELL_INT; kind < CELL_GAP; kind++) {
        size_t found = 0;
        for (size_t i = 0; present >> kind & 1 && i < count; i++) {
            cells->of_kind[found] = cells->payloads[i];
            found += cells->kinds[i] == kind;
        }
        encode_numbers(encoder, cells->of_kind, found);
    }
}

struct block write_column(struct block_writer *writer, const struct column *column,
                          struct gap_columns gaps, struct string_pool *strings) {
    struct cells cells;
    bool healthy = cells_init(&cells, column->filled);
    for (size_t first = 0; healthy && first < column->filled; first += BLOCK_ITEMS) {
        size_t count = min_size(column->filled - first, BLOCK_ITEMS);
        if (gaps.key)
            find_gaps(&cells, gaps, first, count);
        column_read_codes(column, (row_id)first, count, cells.payloads);
        for (size_t i = 0; i < count; i++)
            cells.kinds[i] = take_cell(column, (row_id)(first + i), strings, &cells.payloads[i]);
        for (size_t i = 0; gaps.key && i < count; i++)
            if (cells.kinds[i] == CELL_INT && cells.payloads[i] == cells.of_kind[i])
                cells.kinds[i] = CELL_GAP;
        encode_cells(&writer->encoder, &cells, count);
        healthy = block_writer_add(writer, count);
    }
    mem_free(cells.kinds);
    return block_writer_end_list(writer);
}

/* Reading */

static bool may_hold(const struct column *column, enum cell_kind kind) {
    static const uint8_t plain_storage[CELL_KIND_COUNT] = {[CELL_INT] = STORAGE_INT,
                                                           [CELL_REAL] = STORAGE_REAL,
                                                           [CELL_TEXT] = STORAGE_TEXT,
                                                           [CELL_WHOLE_REAL] = STORAGE_REAL};
    return column->storage == STORAGE_MIXED || column->storage == plain_storage[kind];
}

static void decode_cells(struct decoder *decoder, const struct column *column,
                         const struct cells *cells, size_t count) {
    size_t of_kind[CELL_KIND_COUNT] = {0};
    size_t string_end = string_pool_end(column->pool);
    decode_numbers(decoder, cells->kinds, count);
    for (size_t i = 0; i < count && decoder_require(decoder, cells->kinds[i] < CELL_KIND_COUNT);
         i++)
        of_kind[cells->kinds[i]]++;
    for (enum cell_kind kind = CELL_INT; kind < CELL_GAP; kind++) {
        if (!of_kind[kind] || !decoder_require(decoder, may_hold(column, kind)))
            continue;
        uint64_t *numbers = of_kind[kind] == count ? cells->payloads : cells->of_kind;
        decode_numbers(decoder, numbers, of_kind[kind]);
        for (size_t i = 0; (kind == CELL_TEXT || kind == CELL_BLOB) && i < of_kind[kind]; i++)
            decoder_require(decoder, numbers[i] && numbers[i] < string_end);
        for (size_t i = 0, taken = 0; numbers != cells->payloads && taken < of_kind[kind]; i++)
            if (cells->kinds[i] == kind)
                cells->payloads[i] = numbers[taken++];
    }
}

static void set_real(struct column *column, row_id row, enum cell_kind kind, uint64_t payload) {
    double real = (double)(int64_t)payload;
    if (kind == CELL_REAL)
        memcpy(&real, &payload, sizeof real);
    if (column->storage == STORAGE_REAL)
        column_set_real(column, row, real);
    else if (!__builtin_isnan(real))
        column_set_mixed(column, row, VALUE_REAL, arg_real_payload(real));
}

static ALWAYS_INLINE void set_cell(struct column *column, row_id row, enum cell_kind kind,
                                   uint64_t payload) {
    if (kind == CELL_NULL)
        return;
    if (column->storage == STORAGE_INT)
        column_set_int(column, row, (int64_t)payload);
    else if (column->storage == STORAGE_TEXT)
        column_set_string(column, row, (string_id)payload);
    else if (kind == CELL_REAL || kind == CELL_WHOLE_REAL)
        set_real(column, row, kind, payload);
    else
        column_set_mixed(column, row,
                         kind == CELL_INT    ? VALUE_INT
                         : kind == CELL_TEXT ? VALUE_TEXT
                                             : VALUE_BLOB,
                         payload);
}

/* One list of a column_lists, and its block at hand. */
struct cell_reader {
    block_list blocks;
    struct cells cells;
};

struct column_reader {
    const struct block_file *file;
    struct column *column;
    unsigned failures_before;
    struct buffer scratch;
    struct cell_reader own, start, key;
};

static bool open_list(struct column_reader *reader, struct cell_reader *of, struct block list,
                      row_id row_count) {
    return !list.size || (block_read_list(reader->file, list, row_count, &of->blocks) &&
                          cells_init(&of->cells, row_count));
}

static bool read_block(struct column_reader *reader, const struct cell_reader *of, size_t number) {
    struct block block = of->blocks.items[number];
    struct decoder decoder = block_read(reader->file, block, &reader->scratch);
    decode_cells(&decoder, reader->column, &of->cells, block.item_count);
    return block_was_read(&decoder, reader->failures_before);
}

/* Leaves in `payloads` the integers of the rows that the column's own block has. */
static bool read_beside(struct column_reader *reader, const struct cell_reader *of, size_t number) {
    struct block own = reader->own.blocks.items[number];
    if (number >= of->blocks.count || of->blocks.items[number].first_item != own.first_item)
        return block_note_damage();
    if (!read_block(reader, of, number))
        return false;
    for (size_t i = 0; i < own.item_count; i++)
        if (i >= of->blocks.items[number].item_count || of->cells.kinds[i] != CELL_INT)
            of->cells.payloads[i] = (uint64_t)NULL_INT;
    return true;
}

static bool fill_gaps(struct column_reader *reader, size_t number) {
    const struct cells *cells = &reader->own.cells;
    size_t count = reader->own.blocks.items[number].item_count;
    size_t i = 0;
    while (i < count && cells->kinds[i] != CELL_GAP)
        i++;
    if (i == count)
        return true;
    if (reader->column->storage != STORAGE_INT)
        return block_note_damage();
    if (!read_beside(reader, &reader->start, number) || !read_beside(reader, &reader->key, number))
        return false;
    gaps_of(reader->start.cells.payloads, reader->key.cells.payloads, count);
    for (; i < count; i++)
        if (cells->kinds[i] == CELL_GAP)
            cells->payloads[i] = reader->start.cells.payloads[i];
    return true;
}

static void close_list(struct cell_reader *of) {
    mem_free(of->cells.kinds);
    VEC_FREE(&of->blocks);
}

bool read_column(const struct block_file *file, struct column_lists lists, row_id row_count,
                 struct column *column) {
    struct column_reader reader = {file, column, mem_failures()};
    const struct cells *cells = &reader.own.cells;
    bool sound = open_list(&reader, &reader.own, lists.cells, row_count) &&
                 open_list(&reader, &reader.start, lists.gap_start, row_count) &&
                 open_list(&reader, &reader.key, lists.gap_key, row_count);
    for (size_t i = 0; sound && i < reader.own.blocks.count; i++) {
        struct block block = reader.own.blocks.items[i];
        sound = read_block(&reader, &reader.own, i) && fill_gaps(&reader, i);
        for (size_t at = 0; sound && at < block.item_count; at++)
            set_cell(column, (row_id)(block.first_item + at), (enum cell_kind)cells->kinds[at],
                     cells->payloads[at]);
    }
    close_list(&reader.own);
    close_list(&reader.start);
    close_list(&reader.key);
    buffer_free(&reader.scratch);
    return sound && mem_failures() == reader.failures_before;
}
