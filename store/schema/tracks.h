/* Tracks: the timelines that slices and counter values lie on. The typed tables (thread_track,
 * counter_track and their kin) are library SQL over the hidden columns of this one. */
#ifndef STORE_SCHEMA_TRACKS_H
#define STORE_SCHEMA_TRACKS_H

#include "store/trace.h"

#define TRACK_COLUMNS(COLUMN)                                                                \
    COLUMN(id, ID, "The track.")                                                             \
    COLUMN(name, TEXT, "Its name, if it has one.")                                           \
    COLUMN(type, TEXT, "The kind of data on it, such as thread_execution or cpu_frequency.") \
    COLUMN(dimension_arg_set_id, ARG_SET, "The args that tell it from others of its type.")  \
    COLUMN(parent_id, INT, "The track that it is grouped under.")                            \
    COLUMN(source_arg_set_id, ARG_SET, "Args about where it came from.")                     \
    COLUMN(machine_id, INT, "The machine that recorded it.")                                 \
    COLUMN(track_group_id, INT, "Shared by tracks that are lanes of one timeline.")          \
    COLUMN(_events, TEXT, "What lies on it: slice, counter or state.", .hidden = true)       \
    COLUMN(_unit, TEXT, "A counter's unit.", .hidden = true)                                 \
    COLUMN(_utid, INT, "Its utid dimension.", .hidden = true)                                \
    COLUMN(_upid, INT, "Its upid dimension.", .hidden = true)                                \
    COLUMN(_cpu, INT, "Its cpu dimension.", .hidden = true)
DECLARE_TABLE(track, TRACK_COLUMNS);

#endif
