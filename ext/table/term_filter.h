/* Turns a plan's term and SQLite's value for it into a filter of the store. */
#ifndef EXT_TABLE_TERM_FILTER_H
#define EXT_TABLE_TERM_FILTER_H

#include "ext/table/plan.h"

/* False if the store cannot narrow the rows by this value, which only a loose term may find, or if
 * memory runs out. `bias` is what SQL adds to the column's integers. */
bool term_to_filter(const struct plan_term *term, sqlite3_value *value, struct column *column,
                    int64_t bias, struct filter *filter);

/* Whether the column has text that equals the value as a number, but not by the column's own
 * affinity. */
bool term_loses_text(enum column_type type, sqlite3_value *value, struct column *column);

#endif
