/* Links slices into flows. A `slice` of NO_ROW counts as a flow event outside any slice. */
#ifndef PARSERS_TRACKERS_FLOW_TRACKER_H
#define PARSERS_TRACKERS_FLOW_TRACKER_H

#include "parsers/load/stats.h"

extern const struct component flow_tracker_component;

/* Counted by the formats that have Chrome's flow events. */
extern const struct stat_def stat_flow_invalid_id, stat_flow_without_direction;

void flow_begin(struct importer *importer, row_id slice, uint64_t flow);
/* Links the flow's last slice to this one, which becomes its last. */
void flow_step(struct importer *importer, row_id slice, uint64_t flow);
/* Links it likewise. Unless `close`, more slices may end the same flow, until its id begins
 * another. */
void flow_end(struct importer *importer, row_id slice, uint64_t flow, bool close);
/* Ends the flow at whichever slice next begins on the track. */
void flow_end_at_next_slice(struct importer *importer, row_id track, uint64_t flow);
bool flow_is_active(struct importer *importer, uint64_t flow);
/* Where the flow has got to, or NO_ROW. */
row_id flow_last_slice(struct importer *importer, uint64_t flow);

/* The flow for Chrome's first kind of flow event, whose id counts per category and name. Its
 * links carry both as args. */
uint64_t flow_for_legacy_id(struct importer *importer, uint64_t id, string_id category,
                            string_id name);

/* The same for an id that also counts within something else, which `space` numbers from 1. */
uint64_t flow_for_scoped_id(struct importer *importer, uint64_t id, uint64_t space,
                            string_id category, string_id name);

/* A link that belongs to no flow id. */
void flow_link(struct importer *importer, row_id slice_out, row_id slice_in);

/* For the slice tracker. */
void flow_slice_began(struct importer *importer, row_id track, row_id slice);

#endif
