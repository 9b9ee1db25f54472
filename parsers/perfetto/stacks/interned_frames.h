/* Turns the Frame and Mapping messages that a sequence has interned into rows. Each function gives
 * NO_ROW, and counts why, if the sequence never interned something that they name. */
#ifndef PARSERS_PERFETTO_STACKS_INTERNED_FRAMES_H
#define PARSERS_PERFETTO_STACKS_INTERNED_FRAMES_H

#include "base/row_map.h"
#include "parsers/load/stats.h"
#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/stacks/stack_tracker.h"

#define LOST_INTERNING \
    "Stacks are missing. Enlarge the buffer, or set incremental_state_config.clear_period_ms."

extern const struct stat_def stat_stackprofile_invalid_string_id;
extern const struct stat_def stat_stackprofile_invalid_mapping_id;
extern const struct stat_def stat_stackprofile_invalid_frame_id;

/* What a sequence's iids have turned out to be in one process. */
struct process_rows {
    struct row_map mappings, frames;
    struct row_map callstacks; /* to tickets */
};

/* Whose iids are being looked up. */
struct frame_scope {
    struct machine *machine;
    struct sequence_state *state;
    struct resolved *resolved;
    struct process_rows *rows; /* NULL if memory ran out */
    row_id upid;
};

/* Each process has mappings, and so frames and callsites, of its own. `upid` may be NO_ROW. */
struct frame_scope frame_scope_of(struct machine *machine, struct sequence_state *state,
                                  row_id upid);

/* The row of an interned Mapping. */
row_id interned_mapping(const struct frame_scope *scope, uint64_t iid);

/* The row of an interned Frame that is not in the scope's `frames` yet. This puts it there. */
row_id interned_frame(const struct frame_scope *scope, uint64_t iid);

/* Counts a lookup that failed, and returns NO_ROW. */
static inline row_id count_missing(struct machine *machine, const struct stat_def *stat) {
    stats_count(machine, stat);
    return NO_ROW;
}

/* Where a Mapping message's strings are interned. `find` gives absent bytes for an unknown iid;
 * `field` is the field of InternedData that such a string would be in. */
struct mapping_strings {
    struct bytes (*find)(void *context, uint32_t field, uint64_t iid);
    void *context;
};

/* Decodes a Mapping message. False, and counted, if its build id is unknown. */
MUST_CHECK bool mapping_decode(struct machine *machine, struct bytes message,
                               struct mapping_strings strings, struct stack_mapping *mapping);

#endif
