#include "store/index.h"

void index_free_all(struct table *table) {
    (void)table;
}

size_t index_memory(const struct table *table) {
    return mem_size(table->indexes);
}
