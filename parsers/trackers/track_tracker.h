/* Finds or adds rows of the track table. A track is one of a kind, told from the others by its
 * dimensions:
 *
 *     static const struct track_kind irq_kind = {
 *         .type = "cpu_irq", .dimensions = {{"cpu"}}, .name = "Irq Cpu {cpu}"};
 *     row_id track = track_get(machine, &(struct track_spec){&irq_kind, {cpu}});
 *
 * Each function gives NO_ROW if memory runs out, which the other trackers ignore.
 */
#ifndef PARSERS_TRACKERS_TRACK_TRACKER_H
#define PARSERS_TRACKERS_TRACK_TRACKER_H

#include "parsers/load/importer.h"
#include "store/schema/tracks.h"

enum {
    TRACK_MAX_DIMENSIONS = 6
};

enum track_events {
    TRACK_OF_SLICES,
    TRACK_OF_COUNTERS,
    TRACK_OF_STATES
};

struct track_dimension {
    const char *name; /* "utid", "upid" and "cpu" also put the track in the typed tables */
    bool is_text;     /* its value is a string_id */
};

/* A kind is known by its address: two files that feed the same tracks share one definition. */
struct track_kind {
    const char *type;
    enum track_events events;
    struct track_dimension dimensions[TRACK_MAX_DIMENSIONS];
    const char *name;        /* may be NULL; {x} stands for the value of dimension x */
    const char *unit;        /* may be NULL */
    const char *description; /* may be NULL; {x} as in the name */
};

/* All but `kind` and `dimensions` are optional, and matter only when the track is added. */
struct track_spec {
    const struct track_kind *kind;
    int64_t dimensions[TRACK_MAX_DIMENSIONS];
    string_id name; /* in place of the kind's */
    string_id unit; /* likewise */
    const struct args *source;
};

extern const struct component track_tracker_component;

/* The track with that kind and those dimensions, added if need be. */
row_id track_get(struct machine *machine, const struct track_spec *spec);
/* The same, or NO_ROW: for when its name or source args are costly to make. */
row_id track_find(struct machine *machine, const struct track_spec *spec);
/* Always a new track, which track_get does not find. A `lane` other than NULL_INT is recorded as
 * one more dimension. */
row_id track_add(struct machine *machine, const struct track_spec *spec, int64_t lane);

/* The thread's own track, of type thread_execution. */
row_id track_of_thread(struct machine *machine, row_id utid);

/* A trace may carry the real names of obfuscated process tracks. track_real_name gives that name,
 * or `name` itself. */
void track_translate_name(struct machine *machine, string_id from, string_id to);
string_id track_real_name(struct machine *machine, string_id name);

/* The kind and the dimensions, as a key for a key_map. It points into `spec`. */
struct bytes track_spec_key(const struct track_spec *spec);

#endif
