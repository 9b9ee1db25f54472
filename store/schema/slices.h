/* Events on tracks: slices, counter values and flows. */
#ifndef STORE_SCHEMA_SLICES_H
#define STORE_SCHEMA_SLICES_H

#include "store/trace.h"

/* The `dur` of whatever had not ended when the trace did. */
#define OPEN_DURATION (-1)

#define SLICE_RECORDED_COLUMNS(COLUMN)                                                     \
    COLUMN(id, ID, "The slice.")                                                           \
    COLUMN(ts, INT, "When it began, in nanoseconds.")                                      \
    COLUMN(dur, INT, "How long it lasted: 0 for an instant, -1 if it never ended.")        \
    COLUMN(track_id, INT, "The track that it lies on.")                                    \
    COLUMN(category, TEXT, "Its category, where the source has them.")                     \
    COLUMN(name, TEXT, "What was happening.")                                              \
    COLUMN(depth, INT, "How many slices enclose it on its track.")                         \
    COLUMN(parent_id, INT, "The slice that directly encloses it.")                         \
    COLUMN(arg_set_id, ARG_SET, "Its args.")                                               \
    COLUMN(thread_ts, INT, "The thread's CPU time when it began.")                         \
    COLUMN(thread_dur, INT, "The CPU time that the thread spent in it.")                   \
    COLUMN(thread_instruction_count, INT, "The thread's instruction count when it began.") \
    COLUMN(thread_instruction_delta, INT, "The instructions that the thread ran in it.")
#define SLICE_COLUMNS(COLUMN)                                                               \
    SLICE_RECORDED_COLUMNS(COLUMN)                                                          \
    COLUMN(cat, TEXT, "The same as category.", .alias_of = "category")                      \
    COLUMN(slice_id, ID, "The same as id.", .alias_of = "id")                               \
    COLUMN(stack_id, INT, "A hash of the categories and names from the root down to it.",   \
           .hidden = true, .derive = derive_stack_id)                                       \
    COLUMN(parent_stack_id, INT, "Its parent's stack_id, or 0 at depth 0.", .hidden = true, \
           .derive = derive_parent_stack_id)
DECLARE_TABLE(slice, SLICE_COLUMNS);

#define COUNTER_COLUMNS(COLUMN)                                               \
    COLUMN(id, ID, "The reading.")                                            \
    COLUMN(ts, INT, "When the counter took this value.")                      \
    COLUMN(track_id, INT, "The counter, in counter_track.")                   \
    COLUMN(value, REAL, "The value, which holds until the track's next row.") \
    COLUMN(arg_set_id, ARG_SET, "Its args.")
DECLARE_TABLE(counter, COUNTER_COLUMNS);

#define FLOW_COLUMNS(COLUMN)                                                               \
    COLUMN(id, ID, "The link.")                                                            \
    COLUMN(slice_out, INT, "The slice that it leaves.")                                    \
    COLUMN(slice_in, INT, "The slice that it enters.")                                     \
    COLUMN(trace_id, INT, "The flow's id in the trace, shared by the links of one chain.") \
    COLUMN(arg_set_id, ARG_SET, "Its args.")
DECLARE_TABLE(flow, FLOW_COLUMNS);

#endif
