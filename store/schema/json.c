#include "store/schema/json.h"

DEFINE_TABLE(
    json_other_event, JSON_OTHER_EVENT_COLUMNS,
    "Events of a Chrome JSON trace that are not slices, counters or flows: objects, memory "
    "dumps, clock syncs, the oldest async events (S, T, p and F), metadata other than "
    "names and sort indexes, and events that lack what their phase needs.");
DEFINE_TABLE(_kineto_device, KINETO_DEVICE_COLUMNS, "The deviceProperties of a PyTorch trace.");
