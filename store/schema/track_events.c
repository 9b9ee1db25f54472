#include "store/schema/track_events.h"

DEFINE_TABLE(state, STATE_COLUMNS, "The named states that state tracks pass through.",
             .timed = true);
DEFINE_TABLE(_track_event_callstacks, SLICE_CALLSTACK_COLUMNS,
             "The call stacks that track events carry.");
DEFINE_TABLE(_chrome_raw, CHROME_RAW_COLUMNS, "Chrome's events that fit no other table.");
DEFINE_TABLE(experimental_missing_chrome_processes, MISSING_PROCESS_COLUMNS,
             "Processes that Chrome listed as running while the trace has nothing from them.");
