/* What Android's activity manager says in its track events about the processes that it starts. */
#include "parsers/input/wire.h"
#include "parsers/perfetto/track_event/extension.h"
#include "parsers/trackers/process_tracker.h"
#include "store/schema/slices.h"

enum {
    EVENT_PROCESS_START = 2010,
    EVENT_BINDER_DIED = 2013,
};

/* The two messages begin alike. */
enum app_field {
    APP_UID = 1,
    APP_PID = 2,
    APP_NAME = 3,
    APP_FIELD_COUNT
};

static void on_start(struct machine *machine, row_id slice, struct bytes message) {
    (void)slice;
    struct wire_field fields[APP_FIELD_COUNT];
    wire_index(message, fields, APP_FIELD_COUNT);
    if (!fields[APP_PID].number)
        return;
    row_id upid = process_get(machine, wire_uint32(fields[APP_PID]));
    if (fields[APP_UID].number)
        process_set_uid(machine, upid, wire_uint32(fields[APP_UID]));
    if (fields[APP_NAME].bytes.data)
        process_set_name(machine, upid, trace_intern(machine->trace, fields[APP_NAME].bytes),
                         PROCESS_NAME_OTHER);
}

static void on_death(struct machine *machine, row_id slice, struct bytes message) {
    struct wire_field pid = wire_find(message, APP_PID);
    row_id utid = pid.number ? thread_find(machine, wire_uint32(pid)) : NO_ROW;
    if (column_row(&thread_table(machine->trace)->upid, utid) != NO_ROW)
        thread_end(machine, column_int(&slice_table(machine->trace)->ts, slice), wire_uint32(pid));
}

DEFINE_EVENT_EXTENSION(android_process_start, .field = EVENT_PROCESS_START, .on_slice = on_start);
DEFINE_EVENT_EXTENSION(android_binder_died, .field = EVENT_BINDER_DIED, .on_slice = on_death);
