/* Nests slices on their tracks, and writes the slice table. Events come in time order. */
#ifndef PARSERS_TRACKERS_SLICE_TRACKER_H
#define PARSERS_TRACKERS_SLICE_TRACKER_H

#include "parsers/load/stats.h"
#include "store/schema/slices.h"

struct slice_event {
    int64_t ts;
    row_id track;
    string_id category;
    string_id name;
    struct args *args; /* may be NULL; it is left empty */
};

extern const struct component slice_tracker_component;

/* Each returns the slice, or NO_ROW if the event was dropped or matched nothing. */
row_id slice_begin(struct importer *importer, const struct slice_event *event);
/* Ends the innermost open slice with the event's name and category, where it gives them. */
row_id slice_end(struct importer *importer, const struct slice_event *event);
/* A slice of known duration; 0 for an instant. One that would straddle the end of another is
 * dropped and counted: ask slice_fits first if there is somewhere else to put it. */
row_id slice_complete(struct importer *importer, const struct slice_event *event, int64_t dur);
/* Adds the event's args to the slice that slice_end would end. */
row_id slice_add_args(struct importer *importer, const struct slice_event *event);

bool slice_fits(struct importer *importer, row_id track, int64_t ts, int64_t dur);
/* After slice_fits has refused a slice at `ts`: counts it, with the slice that it straddles. */
void slice_log_overlap(struct importer *importer, const struct stat_def *stat, row_id track,
                       int64_t ts);

/* The innermost slice at the time of the track's last event, or NO_ROW. */
row_id slice_innermost(struct importer *importer, row_id track);

/* The innermost slice that has not ended before `ts`, or NO_ROW. */
row_id slice_enclosing(struct importer *importer, row_id track, int64_t ts);

/* The outermost slice on the stack that began at `ts`, or NO_ROW. */
row_id slice_begun_at(struct importer *importer, row_id track, int64_t ts);

/* The args so far of the slice that slice_end would end, or NULL. */
const struct args *slice_open_args(struct importer *importer, const struct slice_event *event);

/* From now on, slices that are given the one name get the other. */
void slice_translate_name(struct importer *importer, string_id from, string_id to);

/* On this track a begin is ignored while a slice is open, as old async events expect. */
void slice_forbid_nesting(struct importer *importer, row_id track);

#endif
