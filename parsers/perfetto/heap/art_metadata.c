/* ArtProcessMetadata packets: which app a Java heap dump is of, and the OutOfMemoryError that
 * caused it, if one did. */
#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/heap_dump.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/stack_tracker.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/profiles/java_heap.pb.h"
#include "store/schema/system.h"

struct metadata_reader {
    bool has_mapping;
    row_id mapping;
    struct key_map
        packages; /* the names and uids of the first `packages_seen` rows of package_list */
    row_id packages_seen;
};

static void destroy_reader(void *state) {
    key_map_free(&((struct metadata_reader *)state)->packages);
}

static const struct component reader_component = {.size = sizeof(struct metadata_reader),
                                                  .destroy = destroy_reader};

static void add_package(struct metadata_reader *reader, struct trace *trace, string_id name,
                        int64_t uid) {
    struct package_list_table *packages = package_list_table(trace);
    for (; reader->packages_seen < packages->base.row_count; reader->packages_seen++)
        key_map_put(&reader->packages,
                    KEY(column_string(&packages->package_name, reader->packages_seen),
                        (uint64_t)column_int(&packages->uid, reader->packages_seen)),
                    1);
    if (key_map_find(&reader->packages, KEY(name, (uint64_t)uid)))
        return;
    row_id row = table_add_row(&packages->base);
    column_set_string(&packages->package_name, row, name);
    column_set_int(&packages->uid, row, uid);
    column_set_int(&packages->debuggable, row, 0);
    column_set_int(&packages->profileable_from_shell, row, 0);
    column_set_int(&packages->version_code, row, 0);
}

/* "void a.B.run(int)" gives "a.B.run". */
static struct bytes method_name(struct bytes signature) {
    struct bytes name = bytes_take_until(&signature, '(');
    size_t space = bytes_find_last_char(name, ' ');
    return space == NOT_FOUND ? name : bytes_after(name, space + 1);
}

static row_id read_stack(struct metadata_reader *reader, const struct packet *packet,
                         struct bytes stack) {
    if (!reader->has_mapping)
        reader->mapping = stack_add_named_mapping(
            packet->importer, trace_intern_text(packet->trace, "art_process_metadata"));
    reader->has_mapping = true;
    VEC(struct bytes) innermost_first = {0};
    WIRE_FOR_EACH (field, stack)
        if (field.number == JAVA_STACK_FRAMES)
            VEC_PUSH(&innermost_first, field.bytes);
    row_id callsite = NO_ROW;
    for (size_t i = innermost_first.count; i-- > 0;) {
        struct wire_field frame[JAVA_FRAME_FIELD_LIMIT];
        wire_index(innermost_first.items[i], frame, ARRAY_COUNT(frame));
        if (!frame[JAVA_FRAME_METHOD_NAME].bytes.data)
            continue;
        struct stack_symbol symbol = {
            trace_intern(packet->trace, method_name(frame[JAVA_FRAME_METHOD_NAME].bytes)),
            trace_intern(packet->trace, frame[JAVA_FRAME_SOURCE_FILE].bytes),
            wire_optional(frame[JAVA_FRAME_LINE_NUMBER])};
        callsite = stack_callsite(packet->importer, callsite,
                                  stack_source_frame(packet->importer, reader->mapping, &symbol));
    }
    VEC_FREE(&innermost_first);
    return callsite;
}

static void add_error(struct trace *trace, row_id dump, const struct wire_field *fields) {
    column_set_text(&heap_graph_table(trace)->dump_reason, dump, BYTES("OOME"));
    struct _heap_graph_oome_table *errors = _heap_graph_oome_table(trace);
    row_id row = table_add_row(&errors->base);
    column_set_row(&errors->heap_graph_id, row, dump);
    column_set_int(&errors->allocation_size_bytes, row,
                   wire_int64(fields[ART_PROCESS_OOM_ALLOCATION_SIZE]));
    column_set_int(&errors->total_bytes_free, row,
                   wire_int64(fields[ART_PROCESS_OOM_TOTAL_BYTES_FREE]));
    column_set_int(&errors->free_bytes_until_oom, row,
                   wire_int64(fields[ART_PROCESS_OOM_FREE_BYTES_UNTIL_OOM]));
    column_set_text(&errors->error_msg, row, fields[ART_PROCESS_OOM_ERROR_MSG].bytes);
}

static void parse_metadata(const struct packet *packet) {
    struct machine *machine = packet->machine;
    struct metadata_reader *reader = source_component(machine, &reader_component);
    if (!reader)
        return;
    struct wire_field fields[ART_PROCESS_FIELD_LIMIT];
    wire_index(packet->payload, fields, ARRAY_COUNT(fields));
    uint32_t pid = wire_uint32(fields[ART_PROCESS_PID]);
    row_id utid = thread_get_in_process(machine, pid, pid);
    row_id upid = process_get(machine, pid);
    if (fields[ART_PROCESS_PROCESS_NAME].bytes.data)
        process_set_name(machine, upid,
                         trace_intern(packet->trace, fields[ART_PROCESS_PROCESS_NAME].bytes),
                         PROCESS_NAME_TRACK_DESCRIPTOR);
    if (fields[ART_PROCESS_UID].number)
        process_set_uid(machine, upid, wire_uint32(fields[ART_PROCESS_UID]));
    if (fields[ART_PROCESS_UID].number && fields[ART_PROCESS_PACKAGE_NAME].bytes.data)
        add_package(reader, packet->trace,
                    trace_intern(packet->trace, fields[ART_PROCESS_PACKAGE_NAME].bytes),
                    wire_int32(fields[ART_PROCESS_UID]));

    row_id dump = heap_dump_row(machine, upid, packet->ts);
    if (!fields[ART_PROCESS_OOM_ALLOCATION_SIZE].number)
        return;
    add_error(packet->trace, dump, fields);
    if (!fields[ART_PROCESS_OOM_THREAD_JAVA_STACK].number)
        return;
    struct heap_graph_thread_callsite_table *stacks =
        heap_graph_thread_callsite_table(packet->trace);
    row_id row = table_add_row(&stacks->base);
    column_set_row(&stacks->heap_graph_id, row, dump);
    column_set_row(&stacks->utid, row, utid);
    column_set_row(&stacks->callsite_id, row,
                   read_stack(reader, packet, fields[ART_PROCESS_OOM_THREAD_JAVA_STACK].bytes));
}

DEFINE_PACKET_HANDLER(art_process_metadata, .field = PACKET_ART_PROCESS_METADATA,
                      .parse = parse_metadata);
