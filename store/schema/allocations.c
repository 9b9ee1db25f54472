#include "store/schema/allocations.h"

void allocation_derive_alloc_size(struct table *table, struct column *column) {
    const struct column *sizes = &((struct heap_profile_allocation_table *)table)->size;
    for (row_id row = 0; row < table->row_count; row++)
        column_set_int(column, row, max_int(column_int(sizes, row), 0));
}

DEFINE_TABLE(heap_profile, HEAP_PROFILE_COLUMNS, "Each dump of each heap that heapprofd sampled.");
DEFINE_TABLE(heap_profile_allocation, HEAP_PROFILE_ALLOCATION_COLUMNS,
             "What each stack allocated and freed from one dump to the next. Sums of size up to a "
             "time give the bytes that were still allocated.",
             .timed = true);
DEFINE_TABLE(profiler_smaps, PROFILER_SMAPS_COLUMNS, "Snapshots of processes' memory mappings.",
             .timed = true);
