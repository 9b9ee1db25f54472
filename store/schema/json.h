/* What a JSON trace holds besides slices, counters and flows. */
#ifndef STORE_SCHEMA_JSON_H
#define STORE_SCHEMA_JSON_H

#include "store/trace.h"

#define JSON_OTHER_EVENT_COLUMNS(COLUMN)                                           \
    COLUMN(id, ID, "The event.")                                                   \
    COLUMN(ts, INT, "When it happened, if it says; 0 for metadata that does not.") \
    COLUMN(phase, TEXT, "Its ph, such as O for the snapshot of an object.")        \
    COLUMN(category, TEXT, "Its category.")                                        \
    COLUMN(name, TEXT, "Its name.")                                                \
    COLUMN(source_id, TEXT, "Its id or id2, which ties related events together.")  \
    COLUMN(utid, INT, "The thread that it names.")                                 \
    COLUMN(arg_set_id, ARG_SET, "Its args.")
DECLARE_TABLE(json_other_event, JSON_OTHER_EVENT_COLUMNS);

#define KINETO_DEVICE_COLUMNS(COLUMN)                                 \
    COLUMN(id, ID, "The entry.")                                      \
    COLUMN(gpu, INT, "The number that events know it by.")            \
    COLUMN(name, TEXT, "Its product name.")                           \
    COLUMN(compute_major, INT, "The major part of its architecture.") \
    COLUMN(compute_minor, INT, "The minor part.")                     \
    COLUMN(architecture, TEXT, "Its architecture's name, from ROCm.") \
    COLUMN(memory_bytes, INT, "How much memory it has.")
DECLARE_TABLE(_kineto_device, KINETO_DEVICE_COLUMNS);

#endif
