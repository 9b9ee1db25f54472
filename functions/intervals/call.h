/* What the interval table functions share: reading an argument as a timeline, and adding rows. */
#ifndef FUNCTIONS_INTERVALS_CALL_H
#define FUNCTIONS_INTERVALS_CALL_H

#include "functions/function.h"
#include "functions/intervals/timeline.h"

/* Every result starts with these. */
#define INTERVAL_COLUMNS(COLUMN)       \
    COLUMN(ts, INT, "When it begins.") \
    COLUMN(dur, INT, "How long it lasts.")

/* The result of a private function ends with these, which its macro renames. */
enum {
    INTERVAL_MAX_KEYS = 12
};
#define INTERVAL_KEY(COLUMN, name) COLUMN(name, ANY, "A partition column.")
#define INTERVAL_KEY_COLUMNS(COLUMN) \
    INTERVAL_KEY(COLUMN, key_0)      \
    INTERVAL_KEY(COLUMN, key_1)      \
    INTERVAL_KEY(COLUMN, key_2)      \
    INTERVAL_KEY(COLUMN, key_3)      \
    INTERVAL_KEY(COLUMN, key_4)      \
    INTERVAL_KEY(COLUMN, key_5)      \
    INTERVAL_KEY(COLUMN, key_6)      \
    INTERVAL_KEY(COLUMN, key_7)      \
    INTERVAL_KEY(COLUMN, key_8)      \
    INTERVAL_KEY(COLUMN, key_9) INTERVAL_KEY(COLUMN, key_10) INTERVAL_KEY(COLUMN, key_11)

/* Where an argument keeps what. Its columns are ts, dur, any others, then the keys. */
struct interval_layout {
    const char *columns; /* those before the keys: "ts, dur, id" */
    size_t column_count;
    size_t most_keys;
    sqlite3_value *key_name; /* for a table given by name; may be NULL */
};

struct intervals {
    struct table *rows;
    struct timeline timeline;
};

/* The argument's rows with one reference, and a source of all of them; or NULL with the call's
 * error set. */
MUST_CHECK struct table *intervals_read_rows(struct table_call *call, int parameter,
                                             const struct interval_layout *layout,
                                             struct timeline_source *source);

/* False sets the call's error. Either way, `intervals` is for intervals_free. */
MUST_CHECK bool intervals_read(struct table_call *call, int parameter,
                               const struct interval_layout *layout, struct intervals *intervals);
void intervals_free(struct intervals *intervals);

/* Adds a row from `ts` to `end` to the result. */
row_id intervals_add(struct table_call *call, int64_t ts, int64_t end);

/* Sets the key columns, from `first_key` on, in the result's rows from `first_row` on. */
void intervals_set_keys(struct table_call *call, row_id first_row, struct column *first_key,
                        const struct timeline *timeline, const struct lane *lane);

/* The ends of the spans in ascending order, as positions in `run`: for mem_free, or NULL. Those
 * that end together are in the order of their rows. */
MUST_CHECK row_id *intervals_by_end(struct span_run run);

#endif
