/* Lazy indexes: a table's rows in the order of some of its columns, and then of their ids. SQLite
 * builds no automatic index on a virtual table, so without these a join would be quadratic.
 * Thread-safe. An index lasts until its table is cleared or freed. */
#ifndef STORE_INDEX_H
#define STORE_INDEX_H

#include "store/column_order.h"
#include "store/table.h"

enum {
    INDEX_MAX_COLUMNS = 4
};

struct index_key {
    struct column *columns[INDEX_MAX_COLUMNS];
    size_t count;
};

struct index {
    struct index *next;
    struct index_key key;
    row_id *rows;
    /* Where the first column's keys are dense: starts[k] is the first position whose key is at
     * least lowest + k. */
    row_id *starts;
    size_t start_count;
    uint64_t lowest;
};

/* A stretch of an index's `rows`. */
struct index_range {
    size_t begin, end;
};

/* NULL if it has not been built. */
const struct index *index_find(const struct table *table, const struct index_key *key);

/* Built if need be. NULL if memory runs out. */
const struct index *index_get(struct table *table, const struct index_key *key);

/* Narrows `range` to the rows whose key in the column at `level` lies in `span`. For level 0 pass
 * the whole index; for a later one, a range in which the earlier columns are constant. */
void index_narrow(const struct index *index, size_t level, struct key_span span,
                  struct index_range *range);

void index_free_all(struct table *table);
size_t index_memory(const struct table *table);

#endif
