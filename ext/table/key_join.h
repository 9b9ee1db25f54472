/* Joins the tables of a view without SQLite, where each row of one of them leads by integer keys to
 * at most one row of every other, as a slice does to its track and its thread. That is thirty times
 * as fast. */
#ifndef EXT_TABLE_KEY_JOIN_H
#define EXT_TABLE_KEY_JOIN_H

#include "ext/table/view_outline.h"

/* `tables` has the rows of each source. The result, with one reference, has a column of rowids for
 * each, in the order of the `leading` one's. NULL if the view is no such join, or memory runs out.
 */
MUST_CHECK struct table *key_join(const struct view_outline *outline, struct table *const *tables,
                                  size_t leading);

#endif
