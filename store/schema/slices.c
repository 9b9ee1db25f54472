#include "store/schema/slices.h"

#include "base/hash.h"

/* Ids keep to 53 bits, so that they survive tools that read every number as a double. They hash
 * the text, not its string id, so that they can be compared across traces. */
#define STACK_ID_MASK (((uint64_t)1 << 53) - 1)

static void derive_stack_id(struct table *table, struct column *column) {
    const struct slice_table *slices = (const struct slice_table *)table;
    for (row_id row = 0; row < table->row_count; row++) {
        uint64_t parent =
            (uint64_t)max_int(column_int(column, column_row(&slices->parent_id, row)), 0);
        uint64_t own = hash_pair(hash_bytes(column_text(&slices->category, row)),
                                 hash_bytes(column_text(&slices->name, row)));
        column_set_int(column, row, (int64_t)(hash_pair(parent, own) & STACK_ID_MASK));
    }
}

static void derive_parent_stack_id(struct table *table, struct column *column) {
    const struct slice_table *slices = (const struct slice_table *)table;
    struct column stack_ids = {.storage = STORAGE_INT};
    derive_stack_id(table, &stack_ids);
    for (row_id row = 0; row < table->row_count; row++)
        column_set_int(column, row,
                       max_int(column_int(&stack_ids, column_row(&slices->parent_id, row)), 0));
    column_free(&stack_ids);
}

DEFINE_TABLE(slice, SLICE_COLUMNS, "Named spans of time, nested on their tracks.", .timed = true);
DEFINE_TABLE(counter, COUNTER_COLUMNS, "The values of every counter over time.", .timed = true);
DEFINE_TABLE(flow, FLOW_COLUMNS, "Causal links from one slice to another.");
