/* What track events hold besides slices and counters. */
#ifndef STORE_SCHEMA_TRACK_EVENTS_H
#define STORE_SCHEMA_TRACK_EVENTS_H

#include "store/trace.h"

#define STATE_COLUMNS(COLUMN)                                                   \
    COLUMN(id, ID, "The stretch of time.")                                      \
    COLUMN(ts, INT, "When the track entered the state.")                        \
    COLUMN(dur, INT, "How long it stayed: -1 if the trace ended first.")        \
    COLUMN(track_id, INT, "The track, which is in one state at a time.")        \
    COLUMN(category, TEXT, "The category of the event that entered the state.") \
    COLUMN(value, TEXT, "The state.")                                           \
    COLUMN(arg_set_id, ARG_SET, "Its args.")
DECLARE_TABLE(state, STATE_COLUMNS);

#define SLICE_CALLSTACK_COLUMNS(COLUMN)                                           \
    COLUMN(id, ID, "The stack.")                                                  \
    COLUMN(slice_id, INT, "The slice whose event carried it.")                    \
    COLUMN(track_id, INT, "That slice's track.")                                  \
    COLUMN(callsite_id, INT, "Its innermost frame, if it came with the begin.")   \
    COLUMN(end_callsite_id, INT, "Its innermost frame, if it came with the end.") \
    COLUMN(weight, REAL, "How much it counts for, if the event said.")
DECLARE_TABLE(_track_event_callstacks, SLICE_CALLSTACK_COLUMNS);

#define CHROME_RAW_COLUMNS(COLUMN)                           \
    COLUMN(id, ID, "The event.")                             \
    COLUMN(ts, INT, "When it happened.")                     \
    COLUMN(name, TEXT, "Its kind.")                          \
    COLUMN(utid, INT, "Its thread, or 0 where it has none.") \
    COLUMN(arg_set_id, ARG_SET, "Its contents.")
DECLARE_TABLE(_chrome_raw, CHROME_RAW_COLUMNS);

#define MISSING_PROCESS_COLUMNS(COLUMN) \
    COLUMN(id, ID, "The entry.")        \
    COLUMN(upid, INT, "The process.")   \
    COLUMN(reliable_from, INT, "The time from which its events are all there; NULL for never.")
DECLARE_TABLE(experimental_missing_chrome_processes, MISSING_PROCESS_COLUMNS);

#endif
