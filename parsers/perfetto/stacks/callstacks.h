/* Turns the call stacks of Perfetto packets into callsites. Each function gives NO_ROW, and counts
 * why, if the sequence never interned something that the stack names. */
#ifndef PARSERS_PERFETTO_STACKS_CALLSTACKS_H
#define PARSERS_PERFETTO_STACKS_CALLSTACKS_H

#include "parsers/perfetto/stacks/interned_frames.h"

struct sample;

extern const struct stat_def stat_stackprofile_invalid_callstack_id;
extern const struct stat_def stat_stackprofile_empty_callstack;

/* An interned Callstack, as process `upid` ran it. `upid` may be NO_ROW. */
row_id callstack_of_iid(struct machine *machine, struct sequence_state *state, row_id upid,
                        uint64_t iid);

/* Adds a sample that has such a stack. Its callsite is filled in when the load ends, which is
 * faster. */
void callstack_add_sample(struct machine *machine, struct sequence_state *state,
                          const struct sample *sample, uint64_t iid);

/* The stack_profile_mapping row of an interned Mapping. */
row_id callstack_mapping_of_iid(struct machine *machine, struct sequence_state *state, row_id upid,
                                uint64_t iid);

/* An InlineCallstack message, whose frames spell out their names. NO_ROW if it is empty. */
row_id callstack_inline(struct machine *machine, struct bytes message);

#endif
