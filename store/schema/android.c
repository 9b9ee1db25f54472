#include "store/schema/android.h"

DEFINE_TABLE(android_dumpstate, DUMPSTATE_COLUMNS, "The lines of an Android bug report.");
DEFINE_TABLE(_android_motion_events, MOTION_EVENT_COLUMNS, "Touches and other motions.",
             .timed = true);
DEFINE_TABLE(_android_key_events, KEY_EVENT_COLUMNS, "Presses and releases of keys.",
             .timed = true);
DEFINE_TABLE(_android_input_event_dispatch, EVENT_DISPATCH_COLUMNS,
             "The windows that input events were sent to.");
