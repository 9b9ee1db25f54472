/* The descriptors of the processes, threads and tracks that the exported events are on. */
#include "functions/export/export.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/track_event/descriptors.pb.h"
#include "store/schema/tasks.h"
#include "store/schema/tracks.h"

/* The high half of a uuid. The low half is the row. */
enum uuid_kind {
    UUID_OF_TRACK = 1,
    UUID_OF_THREAD,
    UUID_OF_PROCESS
};

enum {
    MAX_TRACK_NESTING = 16 /* a track that lies deeper loses its outer groups */
};

static int64_t uuid_of(enum uuid_kind kind, row_id row) {
    return (int64_t)kind << 32 | row;
}

size_t export_begin_packet(struct export *export, row_id machine, int64_t ts) {
    int64_t machine_id = machine == NO_ROW ? 0 : machine;
    size_t packet = proto_begin(&export->out, TRACE_PACKET);
    if (ts != NULL_INT)
        proto_number(&export->out, PACKET_TIMESTAMP, ts);
    if (ts != NULL_INT && ts < 0)
        error_set(export->pace.error,
                  "a Perfetto trace cannot hold the times before 0 that this window has");
    proto_number(&export->out, PACKET_TRUSTED_PACKET_SEQUENCE_ID, machine_id + 1);
    if (machine_id)
        proto_number(&export->out, PACKET_MACHINE_ID, machine_id);
    return packet;
}

/* False if it has been marked before. */
static bool mark(struct row_map *described, row_id row) {
    return row != NO_ROW && row_map_get(described, row) == NO_ROW &&
           row_map_remember(described, row, row) == row;
}

static void describe_process(struct export *export, row_id upid) {
    const struct process_table *processes = process_table(export->trace);
    struct buffer *out = &export->out;
    if (!mark(&export->processes, upid))
        return;
    size_t packet = export_begin_packet(export, column_row(&processes->machine_id, upid), NULL_INT);
    size_t track = proto_begin(out, PACKET_TRACK_DESCRIPTOR);
    proto_number(out, TRACK_DESCRIPTOR_UUID, uuid_of(UUID_OF_PROCESS, upid));
    size_t process = proto_begin(out, TRACK_DESCRIPTOR_PROCESS);
    proto_number(out, PROCESS_DESCRIPTOR_PID, column_int(&processes->pid, upid));
    proto_text(out, PROCESS_DESCRIPTOR_PROCESS_NAME, column_text(&processes->name, upid));
    proto_end(out, process);
    proto_end(out, track);
    proto_end(out, packet);
}

/* A descriptor must name a process, so a thread in none that is known gets one of its own. */
static void describe_thread(struct export *export, row_id utid) {
    const struct thread_table *threads = thread_table(export->trace);
    struct buffer *out = &export->out;
    if (!mark(&export->threads, utid))
        return;
    row_id upid = column_row(&threads->upid, utid);
    int64_t tid = column_int(&threads->tid, utid);
    describe_process(export, upid);
    size_t packet = export_begin_packet(export, column_row(&threads->machine_id, utid), NULL_INT);
    size_t track = proto_begin(out, PACKET_TRACK_DESCRIPTOR);
    proto_number(out, TRACK_DESCRIPTOR_UUID, uuid_of(UUID_OF_THREAD, utid));
    size_t thread = proto_begin(out, TRACK_DESCRIPTOR_THREAD);
    proto_number(out, THREAD_DESCRIPTOR_PID,
                 upid == NO_ROW ? tid : column_int(&process_table(export->trace)->pid, upid));
    proto_number(out, THREAD_DESCRIPTOR_TID, tid);
    proto_text(out, THREAD_DESCRIPTOR_THREAD_NAME, column_text(&threads->name, utid));
    proto_end(out, thread);
    proto_end(out, track);
    proto_end(out, packet);
}

void export_describe_thread(struct export *export, row_id utid) {
    const struct thread_table *threads = thread_table(export->trace);
    if (column_int(&threads->tid, utid) > 0 && column_row(&threads->upid, utid) != NO_ROW)
        describe_thread(export, utid);
}

/* Whether the track is its thread's own. A thread has only one. */
static bool is_thread_itself(struct export *export, row_id track) {
    const struct track_table *tracks = track_table(export->trace);
    row_id utid = column_row(&tracks->_utid, track);
    if (utid == NO_ROW || !bytes_is(column_text(&tracks->type, track), "thread_execution"))
        return false;
    row_id own = row_map_get(&export->thread_tracks, utid);
    return (own == NO_ROW ? row_map_remember(&export->thread_tracks, utid, track) : own) == track;
}

static void describe_track(struct export *export, row_id track, int64_t parent) {
    const struct track_table *tracks = track_table(export->trace);
    struct buffer *out = &export->out;
    size_t packet = export_begin_packet(export, column_row(&tracks->machine_id, track), NULL_INT);
    size_t descriptor = proto_begin(out, PACKET_TRACK_DESCRIPTOR);
    proto_number(out, TRACK_DESCRIPTOR_UUID, uuid_of(UUID_OF_TRACK, track));
    proto_text(out, TRACK_DESCRIPTOR_NAME, column_text(&tracks->name, track));
    if (parent)
        proto_number(out, TRACK_DESCRIPTOR_PARENT_UUID, parent);
    if (bytes_is(column_text(&tracks->_events, track), "counter")) {
        size_t counter = proto_begin(out, TRACK_DESCRIPTOR_COUNTER);
        proto_text(out, COUNTER_DESCRIPTOR_UNIT_NAME, column_text(&tracks->_unit, track));
        proto_end(out, counter);
    }
    proto_end(out, descriptor);
    proto_end(out, packet);
}

/* Recursive: MAX_TRACK_NESTING bounds it. */
static int64_t track_uuid(struct export *export, row_id track, unsigned nesting) {
    const struct track_table *tracks = track_table(export->trace);
    if (is_thread_itself(export, track)) {
        describe_thread(export, column_row(&tracks->_utid, track));
        return uuid_of(UUID_OF_THREAD, column_row(&tracks->_utid, track));
    }
    if (!mark(&export->tracks, track))
        return uuid_of(UUID_OF_TRACK, track);
    row_id group = column_row_below(&tracks->parent_id, track, track);
    row_id utid = column_row(&tracks->_utid, track);
    row_id upid = column_row(&tracks->_upid, track);
    int64_t parent = 0;
    if (column_string(&tracks->name, group) && nesting < MAX_TRACK_NESTING) {
        parent = track_uuid(export, group, nesting + 1);
    } else if (utid != NO_ROW) {
        describe_thread(export, utid);
        parent = uuid_of(UUID_OF_THREAD, utid);
    } else if (upid != NO_ROW) {
        describe_process(export, upid);
        parent = uuid_of(UUID_OF_PROCESS, upid);
    }
    describe_track(export, track, parent);
    return uuid_of(UUID_OF_TRACK, track);
}

int64_t export_track_uuid(struct export *export, row_id track) {
    return track_uuid(export, track, 0);
}
