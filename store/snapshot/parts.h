/* The three kinds of list in a snapshot: its strings, a column's cells, and its arg sets. Each
 * writer returns its list. Each reader that fails has counted that in mem_failures(). */
#ifndef STORE_SNAPSHOT_PARTS_H
#define STORE_SNAPSHOT_PARTS_H

#include "store/args.h"
#include "store/snapshot/blocks.h"

/* Strings */

/* The strings from id `first` to before `end`. Decoding adds them to a pool. */
void encode_strings(struct encoder *encoder, const struct string_pool *pool, size_t first,
                    size_t end);
void decode_strings(struct decoder *decoder, struct string_pool *pool, size_t count);

/* Those of its parents too. */
struct block write_strings(struct block_writer *writer, const struct string_pool *pool);

/* Into an empty pool. */
MUST_CHECK bool read_strings(const struct block_file *file, struct block list, size_t count,
                             struct string_pool *pool);

/* Columns */

/* What the directory calls each enum column_storage that has cells. */
extern const char *const storage_names[];

/* A duration mostly runs to the start of the next row of its thread, CPU or track, and then it need
 * not be stored. These are the columns that tell; both are NULL if there are none. */
struct gap_columns {
    const struct column *start, *key;
};

/* Whether `column` is worth writing as gaps, and by which of the candidate keys. */
struct gap_columns choose_gap_columns(const struct column *column, const struct column *start,
                                      const struct column *const *keys, size_t key_count);

/* `strings` extends the trace's pool, and gets the text that is only in the column's. */
struct block write_column(struct block_writer *writer, const struct column *column,
                          struct gap_columns gaps, struct string_pool *strings);

struct column_lists {
    struct block cells;
    struct block gap_start, gap_key; /* the cells of its gap_columns, or no blocks */
};

/* Into an empty column, whose storage and pool are set. */
MUST_CHECK bool read_column(const struct block_file *file, struct column_lists lists,
                            row_id row_count, struct column *column);

/* Arg sets */

/* `strings` is the snapshot's whole pool. */
struct block write_arg_sets(struct block_writer *writer, const struct arg_store *store,
                            const struct string_pool *strings);

/* The sets of one block, numbered from 0. */
struct arg_block {
    struct string_pool strings;
    struct arg_store sets;
};

MUST_CHECK struct arg_block *read_arg_block(const struct block_file *file, struct block block,
                                            const struct string_pool *strings);
void arg_block_free(struct arg_block *block);

#endif
