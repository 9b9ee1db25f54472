#include "store/schema/allocations.h"

DEFINE_TABLE(heap_profile, HEAP_PROFILE_COLUMNS, "Each dump of each heap that heapprofd sampled.");
DEFINE_TABLE(heap_profile_allocation, HEAP_PROFILE_ALLOCATION_COLUMNS,
             "What each stack allocated and freed from one dump to the next. Sums of size up to a "
             "time give the bytes that were still allocated.",
             .timed = true);
DEFINE_TABLE(profiler_smaps, PROFILER_SMAPS_COLUMNS, "Snapshots of processes' memory mappings.",
             .timed = true);
