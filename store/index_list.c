#include "store/index_list.h"

void index_list_free(struct index *index) {
    for (struct index *next; index; index = next) {
        next = index->next;
        mem_free(index->rows);
        mem_free(index->starts);
        mem_free(index->maxima);
        column_free(&index->ends);
        mem_free(index);
    }
}

size_t index_list_memory(const struct index *index) {
    size_t total = 0;
    for (; index; index = index->next)
        total += mem_size(index->rows) + mem_size(index->starts) + mem_size(index->maxima) +
                 (size_t)index->ends.filled * index->ends.width;
    return total;
}
