/* Lazy indexes: a table's rows in the order of some of its columns. */
#ifndef STORE_INDEX_H
#define STORE_INDEX_H

#include "store/table.h"

void index_free_all(struct table *table);
size_t index_memory(const struct table *table);

#endif
