/* The tracks that a machine's track descriptors announce. A descriptor is recorded when it is read.
 * Its thread or process is looked up in time order, and it gets a row of the track table only when
 * an event needs one. */
#ifndef PARSERS_PERFETTO_TRACK_EVENT_TRACKS_H
#define PARSERS_PERFETTO_TRACK_EVENT_TRACKS_H

#include "parsers/perfetto/packets/sequence.h"
#include "parsers/trackers/track_tracker.h"
#include "protos/perfetto/track_event/descriptors.pb.h"

/* Which siblings share rows of the track table. The values are the merge_key_type dimension's. */
enum track_merging {
    MERGE_BY_NAME,
    MERGE_NEVER,
    MERGE_BY_KEY
};

struct counter_description {
    string_id category, unit, builtin_type, axis_key;
    int64_t multiplier;
    bool incremental;
};

struct track_description {
    uint64_t uuid, parent_uuid;
    int64_t pid, tid, rank; /* NULL_INT if absent */
    int64_t trusted_pid;    /* the writer's pid outside any namespace; 0 if unknown */
    string_id name, description, merge_key;
    enum track_events events;
    enum track_merging merging;
    enum child_ordering ordering;
    bool apart_from_system; /* a thread's track that atrace's slices must not share */
    bool sandboxed;
    bool ranks_processes, ranks_threads; /* on track 0 */
    struct counter_description counter;
};

struct described_track {
    struct track_description about;
    struct described_track *parent;
    row_id utid, upid; /* at most one is set */
    row_id row;        /* NO_ROW if it takes whichever lane is free */
    row_id parent_row;
    bool resolved, placed;
    bool from_first_packet; /* the start of its writer's sequence is in the trace */
};

struct described_tracks;

/* One per machine. NULL if memory runs out. */
MUST_CHECK struct described_tracks *described_tracks_of(struct machine *machine);

void tracks_describe(struct described_tracks *tracks, const struct track_description *about);

/* NULL if there has been no descriptor with that uuid. */
struct described_track *tracks_find(const struct described_tracks *tracks, uint64_t uuid);

/* The track, with its thread or process. An unknown uuid makes a global track. NULL, and counted,
 * if its ancestors form a loop, or are too many. */
struct described_track *tracks_resolve(struct described_tracks *tracks, uint64_t uuid);

enum track_use {
    TRACK_USE_BEGIN,
    TRACK_USE_END,
    TRACK_USE_INSTANT,
    TRACK_USE_WHOLE, /* only a track that has a row to itself will do */
};

/* The row for an event on a resolved track. A track without a name takes its first event's. */
row_id tracks_row(struct described_tracks *tracks, struct described_track *track,
                  enum track_use use, string_id event_name, const struct sequence *writer);

static inline void log_track_fault(struct machine *machine, const struct stat_def *stat,
                                   uint64_t uuid) {
    log_numbered_fault(machine, stat, "track_uuid", uuid);
}

/* Events and descriptors that could not be used for a reason that has no count of its own. */
extern const struct stat_def stat_track_event_parser_errors;

#endif
