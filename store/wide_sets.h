/* Indexes by key for the arg sets that have many keys and are searched often, so that looking up
 * each key of a set is not quadratic. Thread-safe.
 *
 * A deferred set's size says nothing of how many keys it has. So now and then a search counts the
 * keys of its set, which soon finds the sets that searches spend their time in.
 */
#ifndef STORE_WIDE_SETS_H
#define STORE_WIDE_SETS_H

#include "store/arg.h"

struct wide_sets;

/* Visits every arg of a set. */
typedef void arg_set_reader(const void *context, row_id set, const struct arg_visitor *visitor);

MUST_CHECK struct wide_sets *wide_sets_create(arg_set_reader *read, const void *context);
void wide_sets_destroy(struct wide_sets *sets);

/* If the set has an index, visits the last arg with the visitor's `only_key` and returns true.
 * Otherwise the caller has to search the set itself. */
MUST_CHECK bool wide_sets_visit(struct wide_sets *sets, row_id set,
                                const struct arg_visitor *visitor);

#endif
