/* Turns a plan's term and SQLite's value for it into a filter of the store. */
#ifndef EXT_TABLE_TERM_FILTER_H
#define EXT_TABLE_TERM_FILTER_H

#include "ext/table/plan.h"

/* False if the store cannot narrow the rows by this value, which only a loose term may find, or if
 * memory runs out. `bias` is what SQL adds to the column's integers. */
bool term_to_filter(const struct plan_term *term, sqlite3_value *value, struct column *column,
                    int64_t bias, struct filter *filter);

#endif
