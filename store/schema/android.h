/* What only Android records: bug reports, and the events of its input dispatcher. */
#ifndef STORE_SCHEMA_ANDROID_H
#define STORE_SCHEMA_ANDROID_H

#include "store/trace.h"

#define DUMPSTATE_COLUMNS(COLUMN)                                             \
    COLUMN(id, ID, "The line, in the order of the file.")                     \
    COLUMN(section, TEXT, "The title of the section that it is in.")          \
    COLUMN(service, TEXT, "In a DUMPSYS section, the service that wrote it.") \
    COLUMN(line, TEXT, "Its text.")
DECLARE_TABLE(android_dumpstate, DUMPSTATE_COLUMNS);

/* Key events have the columns of motion events, in the same places, and one more. */
#define MOTION_EVENT_COLUMNS(COLUMN)                         \
    COLUMN(id, ID, "The row.")                               \
    COLUMN(event_id, INT, "The platform's id of the event.") \
    COLUMN(ts, INT, "When the dispatcher handled it.")       \
    COLUMN(arg_set_id, ARG_SET, "All its fields.")           \
    COLUMN(source, INT, "The kind of device.")               \
    COLUMN(action, INT, "What happened.")                    \
    COLUMN(device_id, INT, "The device.")                    \
    COLUMN(display_id, INT, "The display that it was for.")
DECLARE_TABLE(_android_motion_events, MOTION_EVENT_COLUMNS);

#define KEY_EVENT_COLUMNS(COLUMN) \
    MOTION_EVENT_COLUMNS(COLUMN)  \
    COLUMN(key_code, INT, "The key.")
DECLARE_TABLE(_android_key_events, KEY_EVENT_COLUMNS);

#define EVENT_DISPATCH_COLUMNS(COLUMN)                                             \
    COLUMN(id, ID, "The row.")                                                     \
    COLUMN(event_id, INT, "The platform's id of the event.")                       \
    COLUMN(arg_set_id, ARG_SET, "All its fields.")                                 \
    COLUMN(vsync_id, INT, "The state of the windows that the dispatcher went by.") \
    COLUMN(window_id, INT, "The window.")
DECLARE_TABLE(_android_input_event_dispatch, EVENT_DISPATCH_COLUMNS);

#endif
