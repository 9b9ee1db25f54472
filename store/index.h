/* Lazy indexes: a table's rows in the order of some of its columns, and then of their ids. SQLite
 * builds no automatic index on a virtual table, so without these a join would be quadratic.
 *
 * An overlap, `ts < x AND ts_end > y`, takes two. The order of ts leaves the rows that start early
 * enough, and the maxima of ts_end in that order skip the stretches that all end too early.
 *
 * Thread-safe. An index lasts until its table is cleared or freed. */
#ifndef STORE_INDEX_H
#define STORE_INDEX_H

#include "store/column_order.h"
#include "store/index_list.h"
#include "store/table.h"

/* A stretch of an index's `rows`. */
struct index_range {
    size_t begin, end;
};

/* NULL if it has not been built. */
const struct index *index_find(const struct table *table, const struct index_key *key);

/* Built if need be. NULL if memory runs out. For maxima, the order must have been built. */
const struct index *index_get(struct table *table, const struct index_key *key);

/* Narrows `range` to the rows whose key in the column at `level` lies in `span`. For level 0 pass
 * the whole index; for a later one, a range in which the earlier columns are constant. */
void index_narrow(const struct index *index, size_t level, struct key_span span,
                  struct index_range *range);

/* Each drops the blocks at one end of the range in which the maxima have no key of `least` or more.
 */
void index_skip_front(const struct index *maxima, uint64_t least, struct index_range *range);
void index_skip_back(const struct index *maxima, uint64_t least, struct index_range *range);

/* The column ts + dur, in which a row that never ended has `trace_end`, or its ts if that is later.
 * It is never below the sum. NULL if memory runs out. */
MUST_CHECK struct column *index_ends(struct table *table, struct column *ts, struct column *dur,
                                     int64_t trace_end);

#endif
