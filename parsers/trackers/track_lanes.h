/* Spreads slices that may overlap over as few tracks as it can. The tracks, or lanes, share a spec
 * and a track_group_id. Each function returns the lane to put the slice on. */
#ifndef PARSERS_TRACKERS_TRACK_LANES_H
#define PARSERS_TRACKERS_TRACK_LANES_H

#include "parsers/trackers/track_tracker.h"

/* For slices whose ends are matched by a cookie. A lane is free again once each begin has had its
 * end; unless they `nest`, one end is enough for any number of begins. */
row_id lane_begin(struct machine *machine, const struct track_spec *spec, int64_t cookie,
                  bool nest);
row_id lane_end(struct machine *machine, const struct track_spec *spec, int64_t cookie);

/* The first lane, which stands for the group as a parent of other tracks. */
row_id lane_first(struct machine *machine, const struct track_spec *spec);

/* For slices of known duration: the first lane that is empty from `ts` on. */
row_id lane_for_span(struct machine *machine, const struct track_spec *spec, int64_t ts,
                     int64_t dur);

/* Likewise, but a lane also does if the slice nests in what is open on it. */
row_id lane_for_nested_span(struct machine *machine, const struct track_spec *spec, int64_t ts,
                            int64_t dur);

/* Chrome's async events, in JSON or as legacy track events. */
struct legacy_async_event {
    enum {
        LEGACY_ASYNC_BEGIN,
        LEGACY_ASYNC_END,
        LEGACY_ASYNC_INSTANT
    } phase;
    string_id name;
    string_id scope;
    row_id upid;
    int64_t id;
    bool id_is_per_process;
};

row_id lane_for_legacy_async(struct machine *machine, const struct legacy_async_event *event);

#endif
