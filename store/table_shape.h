/* Table definitions that are put together at run time, from a statement or a column list. */
#ifndef STORE_TABLE_SHAPE_H
#define STORE_TABLE_SHAPE_H

#include "store/table.h"

/* An empty table of `count` untyped columns that owns its definition, with one reference; or NULL.
 * Its columns may be named and typed with table_shape_column before it is given to SQL. */
MUST_CHECK struct table *table_create_untyped(size_t count, const struct string_pool *parent);

void table_shape_column(struct table *table, size_t position, struct bytes name,
                        enum column_type type);

/* Gives the column the type that fits its values. As in a view, a name that an earlier column has
 * becomes name:1, name:2 and so on. */
void table_shape_as_filled(struct table *table, size_t position, const char *name);

#endif
