/* The tracks of Chrome's instant events that belong to no thread, in JSON or as track events. */
#ifndef PARSERS_TRACKERS_INSTANT_TRACKS_H
#define PARSERS_TRACKERS_INSTANT_TRACKS_H

#include "parsers/trackers/track_tracker.h"

row_id track_of_global_instants(struct machine *machine);
row_id track_of_process_instants(struct machine *machine, row_id upid);

#endif
