/* What Android's activity manager says in its track events about the processes that it starts. */
#include "parsers/input/wire.h"
#include "parsers/perfetto/track_event/extension.h"
#include "parsers/trackers/process_tracker.h"
#include "protos/perfetto/track_event/android_args.pb.h"
#include "store/schema/slices.h"

static void on_start(struct machine *machine, row_id slice, struct bytes message) {
    (void)slice;
    struct wire_field fields[ANDROID_PROCESS_START_EVENT_FIELD_LIMIT];
    wire_index(message, fields, ANDROID_PROCESS_START_EVENT_FIELD_LIMIT);
    if (!fields[ANDROID_PROCESS_START_EVENT_PID].number)
        return;
    row_id upid = process_get(machine, wire_uint32(fields[ANDROID_PROCESS_START_EVENT_PID]));
    if (fields[ANDROID_PROCESS_START_EVENT_UID].number)
        process_set_uid(machine, upid, wire_uint32(fields[ANDROID_PROCESS_START_EVENT_UID]));
    if (fields[ANDROID_PROCESS_START_EVENT_PROCESS_NAME].bytes.data)
        process_set_name(
            machine, upid,
            trace_intern(machine->trace, fields[ANDROID_PROCESS_START_EVENT_PROCESS_NAME].bytes),
            PROCESS_NAME_OTHER);
}

static void on_death(struct machine *machine, row_id slice, struct bytes message) {
    struct wire_field pid = wire_find(message, ANDROID_BINDER_DIED_EVENT_PID);
    row_id utid = pid.number ? thread_find(machine, wire_uint32(pid)) : NO_ROW;
    if (column_row(&thread_table(machine->trace)->upid, utid) != NO_ROW)
        thread_end(machine, column_int(&slice_table(machine->trace)->ts, slice), wire_uint32(pid));
}

DEFINE_EVENT_EXTENSION(android_process_start, .field = TRACK_EVENT_PROCESS_START_EVENT,
                       .on_slice = on_start);
DEFINE_EVENT_EXTENSION(android_binder_died, .field = TRACK_EVENT_BINDER_DIED_EVENT,
                       .on_slice = on_death);
