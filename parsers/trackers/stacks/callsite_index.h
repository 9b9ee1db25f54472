/* Finds rows of stack_profile_callsite, and adds those that are missing. It touches nothing but
 * itself and that table, so any one thread may use it. Memory running out gives NO_ROW. */
#ifndef PARSERS_TRACKERS_STACKS_CALLSITE_INDEX_H
#define PARSERS_TRACKERS_STACKS_CALLSITE_INDEX_H

#include "store/schema/stacks.h"

/* Zeroed but for its table, it is empty. Every row of the table must come from it. */
struct callsite_index {
    struct stack_profile_callsite_table *table; /* borrowed */
    VEC(uint64_t) paths;                        /* each callsite's hash */
    VEC(uint64_t) prefixes;                     /* scratch: the hashes along some stacks */
    uint32_t *slots;                            /* open addressing, by those hashes */
    unsigned slot_bits;                         /* the log of their number */
};

/* The call of `frame` from `parent`, which is NO_ROW for a root. */
row_id callsite_index_call(struct callsite_index *index, row_id parent, row_id frame);

/* The callsite of each of `count` stacks. Their frames follow each other in `frames`, outermost
 * first. No stack may be empty, and no frame NO_ROW. */
void callsite_index_stacks(struct callsite_index *index, const row_id *frames, const size_t *depths,
                           size_t count, row_id *callsites);

void callsite_index_free(struct callsite_index *index);

#endif
