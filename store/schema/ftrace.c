/* Packed rows are a list of 64-bit words, in blocks. A block is its number of rows, and then for
 * each field its least value, a width in bits, and every value's distance from the least in that
 * width. Times are steps from the row before. */
#include "store/schema/ftrace.h"

#include "store/backing.h"

enum {
    BLOCK_ROWS = 512,
    WORD_BITS = 64
};

enum field {
    FIELD_TS,
    FIELD_NAME,
    FIELD_UTID,
    FIELD_UCPU,
    FIELD_ARG_SET,
    FIELD_FLAGS,
    FIELD_COUNT
};

#define PACKED_COLUMNS(COLUMN)                                \
    COLUMN(word, INT, "64 bits of the rows of ftrace_event.") \
    COLUMN(first_late_set, INT, "In the first row: what the ids of late arg sets count from.")
DECLARE_TABLE(_packed_ftrace, PACKED_COLUMNS);
DEFINE_TABLE(_packed_ftrace, PACKED_COLUMNS, "What ftrace_event is made from.", .unsaved = true);

/* The one word that equals NULL_INT is stored as NULL, and so reads back as itself. */
static ALWAYS_INLINE void put_word(struct _packed_ftrace_table *packed, uint64_t word) {
    column_set_int(&packed->word, table_add_row(&packed->base), (int64_t)word);
}

static ALWAYS_INLINE uint64_t take_word(const struct _packed_ftrace_table *packed, row_id *at) {
    return (uint64_t)column_int(&packed->word, (*at)++);
}

static void pack_values(struct _packed_ftrace_table *packed, const uint64_t *values, size_t count) {
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++) {
        least = min_size(least, values[i]);
        most = max_size(most, values[i]);
    }
    unsigned width = most > least ? WORD_BITS - (unsigned)__builtin_clzll(most - least) : 0;
    put_word(packed, least);
    put_word(packed, width);
    uint64_t word = 0;
    unsigned used = 0;
    for (size_t i = 0; width && i < count; i++) {
        uint64_t distance = values[i] - least;
        word |= distance << used;
        used += width;
        if (used >= WORD_BITS) {
            put_word(packed, word);
            used -= WORD_BITS;
            word = used ? distance >> (width - used) : 0;
        }
    }
    if (used)
        put_word(packed, word);
}

/* Steps over the values, after reading them unless `values` is NULL. */
static void unpack_values(const struct _packed_ftrace_table *packed, row_id *at, uint64_t *values,
                          size_t count) {
    uint64_t least = take_word(packed, at);
    size_t width = take_word(packed, at);
    INVARIANT(width <= WORD_BITS);
    size_t word_count = (count * width + WORD_BITS - 1) / WORD_BITS;
    row_id first = *at;
    *at += (row_id)word_count;
    if (!values)
        return;
    uint64_t words[BLOCK_ROWS + 2];
    for (size_t i = 0; i < word_count; i++)
        words[i] = take_word(packed, &first);
    words[word_count] = words[word_count + 1] = 0;
    uint64_t mask = width ? UINT64_MAX >> (WORD_BITS - width) : 0;
    for (size_t i = 0, bit = 0; i < count; i++, bit += width) {
        const uint64_t *pair = &words[bit / WORD_BITS];
        unsigned __int128 bits = (unsigned __int128)pair[1] << WORD_BITS | pair[0];
        values[i] = least + ((uint64_t)(bits >> bit % WORD_BITS) & mask);
    }
}

/* One is added to references, so that the lack of one is 0 and keeps the width small. An arg set's
 * lowest bit says whether it is a late one. */
static void pack_block(struct _packed_ftrace_table *packed, const struct ftrace_row *rows,
                       size_t count) {
    uint64_t values[FIELD_COUNT][BLOCK_ROWS];
    for (size_t i = 0; i < count; i++) {
        values[FIELD_TS][i] = (uint64_t)rows[i].ts - (uint64_t)rows[i - !!i].ts;
        values[FIELD_NAME][i] = rows[i].name;
        values[FIELD_UTID][i] = (row_id)(rows[i].utid + 1);
        values[FIELD_UCPU][i] = (uint64_t)rows[i].ucpu;
        values[FIELD_ARG_SET][i] =
            (uint64_t)(row_id)(rows[i].arg_set + 1) << 1 | rows[i].has_late_set;
        values[FIELD_FLAGS][i] = rows[i].common_flags;
    }
    put_word(packed, count);
    put_word(packed, (uint64_t)rows->ts);
    for (size_t field = 0; field < FIELD_COUNT; field++)
        pack_values(packed, values[field], count);
}

void ftrace_pack_rows(struct trace *trace, const struct ftrace_row *rows, size_t count) {
    for (size_t done = 0; done < count; done += BLOCK_ROWS)
        pack_block(_packed_ftrace_table(trace), rows + done, min_size(count - done, BLOCK_ROWS));
}

void ftrace_place_late_sets(struct trace *trace, row_id first) {
    column_set_row(&_packed_ftrace_table(trace)->first_late_set, 0, first);
}

/* The table's backing: each column is unpacked when it is first read. */
struct unpacker {
    struct backing backing; /* it must come first */
    const struct _packed_ftrace_table *packed;
};

static struct column *column_of(struct table *table, enum field field) {
    struct ftrace_event_table *events = (struct ftrace_event_table *)table;
    struct column *columns[FIELD_COUNT] = {&events->ts,         &events->name,
                                           &events->utid,       &events->ucpu,
                                           &events->arg_set_id, &events->common_flags};
    return columns[field];
}

/* Gives the block's number of rows. `values` may be NULL. */
static size_t unpack_block(const struct _packed_ftrace_table *packed, row_id *at, enum field wanted,
                           uint64_t *values) {
    size_t count = take_word(packed, at);
    uint64_t ts = take_word(packed, at);
    for (size_t field = 0; field < FIELD_COUNT; field++)
        unpack_values(packed, at, field == wanted ? values : NULL, count);
    for (size_t i = 0; wanted == FIELD_TS && values && i < count; i++)
        values[i] = ts += values[i];
    row_id first_late_set = column_row(&packed->first_late_set, 0);
    for (size_t i = 0; wanted == FIELD_ARG_SET && values && i < count; i++)
        values[i] = (values[i] >> 1) + (values[i] & 1) * first_late_set;
    return count;
}

static void set_cells(struct column *column, enum field field, row_id first, const uint64_t *values,
                      row_id count) {
    if (field == FIELD_NAME)
        for (row_id i = 0; i < count; i++)
            column_set_string(column, first + i, (string_id)values[i]);
    else if (field == FIELD_UTID || field == FIELD_ARG_SET)
        for (row_id i = 0; i < count; i++)
            column_set_row(column, first + i, (row_id)(values[i] - 1));
    else
        for (row_id i = 0; i < count; i++)
            column_set_int(column, first + i, (int64_t)values[i]);
}

static bool unpack_column(struct backing *backing, struct table *table, size_t position) {
    const struct _packed_ftrace_table *packed = ((struct unpacker *)backing)->packed;
    enum field field = FIELD_TS;
    while (column_of(table, field) != &table->columns[position])
        field++;
    unsigned failures = mem_failures();
    struct column cells = {.storage = table->columns[position].storage, .pool = table->pool};
    uint64_t values[BLOCK_ROWS];
    for (row_id at = 0, row = 0, count; row < table->row_count; row += count) {
        count = (row_id)unpack_block(packed, &at, field, values);
        set_cells(&cells, field, row, values, count);
    }
    if (mem_failures() == failures)
        column_adopt(&table->columns[position], &cells);
    column_free(&cells);
    return mem_failures() == failures;
}

static void *create_unpacker(struct trace *trace, void *context, struct error *error) {
    (void)context, (void)error;
    struct unpacker *unpacker = mem_alloc(1, sizeof *unpacker);
    if (unpacker)
        *unpacker = (struct unpacker){{.fetch_column = unpack_column}, _packed_ftrace_table(trace)};
    return unpacker;
}

static void derive_events(struct trace *trace, struct table *table) {
    static const struct trace_lazy_result unpacker = {&unpacker, create_unpacker, mem_free};
    const struct _packed_ftrace_table *packed = _packed_ftrace_table(trace);
    size_t rows = 0;
    for (row_id at = 0; at < packed->base.row_count;)
        rows += unpack_block(packed, &at, FIELD_TS, NULL);
    if (rows >= NO_ROW)
        mem_note_cause("too many ftrace events: the limit is 4 billion");
    table->row_count = (row_id)rows;
    table->backing = trace_lazy_result(trace, &unpacker, &(struct error){0});
    table->lacks_columns = true;
    for (enum field field = FIELD_TS; field < FIELD_COUNT; field++)
        column_of(table, field)->pending = true;
}

DEFINE_TABLE(ftrace_event, FTRACE_EVENT_COLUMNS,
             "Every ftrace event as it was recorded, whether or not other tables draw on it.",
             .derive = derive_events);

struct ftrace_event_table *ftrace_events_of(struct trace *trace, struct error *error) {
    extern const size_t ftrace_event_def_position;
    return (struct ftrace_event_table *)trace_table(
        trace, &trace_tables_first[ftrace_event_def_position], error);
}

const char *softirq_name(uint64_t vector) {
    static const char names[][sizeof "BLOCK_IOPOLL"] = {
        "HI",           "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
        "BLOCK_IOPOLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
    return vector < ARRAY_COUNT(names) ? names[vector] : NULL;
}
