/* Writes the state table: tracks that are in at most one named state at a time. Events come in
 * time order. */
#ifndef PARSERS_TRACKERS_STATE_TRACKER_H
#define PARSERS_TRACKERS_STATE_TRACKER_H

#include "parsers/trackers/slice_tracker.h"

/* Puts the track in the state that the event names, or in none if it has no name. An event that
 * names the current state only adds its args. */
void state_enter(struct importer *importer, const struct slice_event *event);

#endif
