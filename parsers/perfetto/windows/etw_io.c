#include "parsers/perfetto/windows/etw_io.h"

#include "parsers/perfetto/packets/field_args.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/track_lanes.h"

static const struct track_kind file_kind = {"etw_fileio", .dimensions = {{"utid"}}};
static const struct track_kind disk_kind = {"etw_diskio", .dimensions = {{"utid"}}};

#define GIVEN(number, key, type) \
    { number, key, type, .optional = true }
#define FILE_ARGS(message)                                        \
    GIVEN(message##_IRP_PTR, "I/O Request Packet", ARG_POINTER),  \
        GIVEN(message##_FILE_OBJECT, "File Object", ARG_POINTER), \
        GIVEN(message##_TTID, "Thread ID", ARG_UINT)
#define KEYED_FILE_ARGS(message) \
    FILE_ARGS(message), GIVEN(message##_FILE_KEY, "File Key", ARG_POINTER)

static const struct field_arg create_args[] = {
    FILE_ARGS(CREATE),
    GIVEN(CREATE_CREATE_OPTIONS, "Create Options", ARG_POINTER),
    GIVEN(CREATE_FILE_ATTRIBUTES, "File Attributes", ARG_POINTER),
    GIVEN(CREATE_SHARE_ACCESS, "Share Access", ARG_POINTER),
    GIVEN(CREATE_OPEN_PATH, "Open Path", ARG_STRING),
    {0},
};
static const struct field_arg listing_args[] = {
    KEYED_FILE_ARGS(LISTING),
    GIVEN(LISTING_FILE_INDEX, "File Index", ARG_UINT),
    GIVEN(LISTING_FILE_NAME, "Enumeration Path", ARG_STRING),
    {0},
};
static const struct field_arg info_args[] = {KEYED_FILE_ARGS(INFO), {0}};
static const struct field_arg transfer_args[] = {
    KEYED_FILE_ARGS(TRANSFER),
    GIVEN(TRANSFER_OFFSET, "Offset", ARG_UINT),
    GIVEN(TRANSFER_IO_SIZE, "I/O Size", ARG_UINT),
    GIVEN(TRANSFER_IO_FLAGS, "I/O Flags", ARG_POINTER),
    {0},
};
static const struct field_arg simple_args[] = {KEYED_FILE_ARGS(SIMPLE), {0}};
static const struct field_arg path_args[] = {
    KEYED_FILE_ARGS(PATH_OPERATION),
    GIVEN(PATH_OPERATION_EXTRA_INFO, "Extra Info", ARG_UINT),
    GIVEN(PATH_OPERATION_FILE_NAME, "File Name", ARG_STRING),
    {0},
};
static const struct field_arg outcome_args[] = {
    GIVEN(OUTCOME_EXTRA_INFO, "Extra Info", ARG_UINT),
    GIVEN(OUTCOME_NT_STATUS, "NT Status", ARG_POINTER),
    {0},
};
static const struct field_arg disk_args[] = {
    GIVEN(DISK_IO_IRP_PTR, "Irp Ptr", ARG_POINTER),
    GIVEN(DISK_IO_DISK_NUMBER, "Disk Number", ARG_UINT),
    GIVEN(DISK_IO_IRP_FLAGS, "Irp Flags", ARG_POINTER),
    GIVEN(DISK_IO_TRANSFER_SIZE, "Transfer Size", ARG_UINT),
    GIVEN(DISK_IO_BYTE_OFFSET, "Byte Offset", ARG_INT),
    GIVEN(DISK_IO_FILE_OBJECT, "File Object", ARG_POINTER),
    GIVEN(DISK_IO_RESPONSE_TIME, "Response Time (microseconds)", ARG_INT),
    GIVEN(DISK_IO_ISSUING_THREAD_ID, "Issuing Thread ID", ARG_UINT),
    {0},
};

/* The events that begin a request. A field that one lacks is 0 here. */
static const struct request_layout {
    const char *name; /* unless its opcode has one */
    const struct field_arg *args;
    uint32_t irp, opcode, info_class, extra_info;
} layouts[ETW_FIELD_LIMIT] = {
    [ETW_FILE_IO_CREATE] = {"CreateFile", create_args, CREATE_IRP_PTR},
    [ETW_FILE_IO_DIR_ENUM] = {"DirEnum", listing_args, LISTING_IRP_PTR, LISTING_OPCODE,
                              LISTING_INFO_CLASS},
    [ETW_FILE_IO_INFO] = {"Info", info_args, INFO_IRP_PTR, INFO_OPCODE, INFO_INFO_CLASS,
                          INFO_EXTRA_INFO},
    [ETW_FILE_IO_READ_WRITE] = {"ReadOrWrite", transfer_args, TRANSFER_IRP_PTR, TRANSFER_OPCODE},
    [ETW_FILE_IO_SIMPLE_OP] = {"SimpleOp", simple_args, SIMPLE_IRP_PTR, SIMPLE_OPCODE},
    [ETW_FILE_IO_PATH_OPERATION] = {"PathOperation", path_args, PATH_OPERATION_IRP_PTR,
                                    PATH_OPERATION_OPCODE, PATH_OPERATION_INFO_CLASS},
};

struct requests {
    struct machine *machine;
    struct key_map open; /* from the address of a request's packet to its slice */
    struct args args;
};

/* A request may end on any thread, and stays on the tracks of the one that began it. */
static void end_request(struct requests *requests, struct bytes key, int64_t ts) {
    struct machine *machine = requests->machine;
    const struct slice_table *slices = slice_table(machine->trace);
    row_id slice = key_map_get_row(&requests->open, key);
    row_id track = column_row(&slices->track_id, slice);
    int64_t irp;
    memcpy(&irp, key.data, sizeof irp);
    lane_end(
        machine,
        &(struct track_spec){&file_kind, {column_int(&track_table(machine->trace)->_utid, track)}},
        irp);
    if (ts == NULL_INT) {
        ts = column_int(&slices->ts, slice);
        args_add_text(machine->trace, &requests->args, "Missing Event", BYTES("End"));
    }
    slice_end(machine->importer, &(struct slice_event){ts, track, .args = &requests->args});
}

static void init(void *state, struct machine *machine) {
    ((struct requests *)state)->machine = machine;
}

static void end_all(void *state) {
    struct requests *requests = state;
    VEC_FOR_EACH (&requests->open.entries, entry)
        end_request(requests, key_map_key(entry), NULL_INT);
}

static void destroy(void *state) {
    struct requests *requests = state;
    key_map_free(&requests->open);
    args_free(&requests->args);
}

static const struct component component = {sizeof(struct requests), .init = init,
                                           .at[PHASE_LAST_EVENTS] = end_all, .destroy = destroy};

static struct track_spec tracks_of(const struct etw_event *event, const struct track_kind *kind) {
    return (struct track_spec){kind, {thread_get(event->packet->machine, wire_uint32(event->tid))}};
}

static void add_whole(const struct etw_event *event, const struct track_kind *kind,
                      struct slice_event slice, int64_t dur) {
    struct track_spec spec = tracks_of(event, kind);
    slice.ts = event->packet->ts;
    slice.track = lane_for_span(event->packet->machine, &spec, slice.ts, dur);
    slice_complete(event->packet->importer, &slice, dur);
}

/* The class of a request's information says what its extra number is. */
static void add_information(struct args *args, const struct etw_event *event) {
    struct trace *trace = event->packet->trace;
    const struct request_layout *layout = &layouts[event->kind];
    struct wire_field class = wire_find(event->message, layout->info_class);
    struct wire_field extra = wire_find(event->message, layout->extra_info);
    const char *meaning = "Extra Info";
    if (class.value == INFO_CLASS_FILEDISPOSITIONINFORMATION)
        meaning = "Disposition";
    else if (class.value == INFO_CLASS_FILEALLOCATIONINFORMATION ||
             class.value == INFO_CLASS_FILEENDOFFILEINFORMATION)
        meaning = "File Size";
    if (extra.number)
        args_add_uint(args, trace_intern_text(trace, meaning), extra.value);
    string_id name = etw_name(trace, INFO_CLASS_VALUE_FULL_NAME, class.value);
    if (class.number)
        args_add(args, (struct arg_key){trace_intern_text(trace, "Info Class")},
                 name ? ARG_STRING : ARG_UINT, name ? name : class.value);
}

static void parse_request(struct requests *requests, const struct etw_event *event) {
    const struct packet *packet = event->packet;
    const struct request_layout *layout = &layouts[event->kind];
    struct wire_field irp = wire_find(event->message, layout->irp);
    /* The address is in use again, so the end of its last request was lost. */
    if (irp.number && key_map_find(&requests->open, KEY(irp.value)))
        end_request(requests, KEY(irp.value), NULL_INT);
    field_args_add(packet->trace, &requests->args, layout->args, event->message);
    add_information(&requests->args, event);
    string_id name = etw_name(packet->trace, FILE_OPCODE_VALUE_FULL_NAME,
                              wire_find(event->message, layout->opcode).value);
    struct slice_event slice = {
        packet->ts, .name = name ? name : trace_intern_text(packet->trace, layout->name),
        .args = &requests->args};
    if (!irp.number) {
        add_whole(event, &file_kind, slice, 0);
        return;
    }
    struct track_spec spec = tracks_of(event, &file_kind);
    slice.track = lane_begin(packet->machine, &spec, wire_int64(irp), false);
    key_map_put(&requests->open, KEY(irp.value), slice_begin(packet->importer, &slice));
}

static void parse_outcome(struct requests *requests, const struct etw_event *event) {
    struct trace *trace = event->packet->trace;
    struct wire_field irp = wire_find(event->message, OUTCOME_IRP_PTR);
    field_args_add(trace, &requests->args, outcome_args, event->message);
    if (irp.number && key_map_find(&requests->open, KEY(irp.value))) {
        end_request(requests, KEY(irp.value), event->packet->ts);
        key_map_remove(&requests->open, KEY(irp.value));
        return;
    }
    if (irp.number)
        args_add_text(trace, &requests->args, "Missing Event", BYTES("Start"));
    add_whole(event, &file_kind,
              (struct slice_event){.name = trace_intern_text(trace, "EndOperation"),
                                   .args = &requests->args},
              0);
}

static bool parse_disk(struct requests *requests, const struct etw_event *event) {
    struct trace *trace = event->packet->trace;
    string_id name = etw_name(trace, DISK_OPCODE_VALUE_FULL_NAME,
                              wire_find(event->message, DISK_IO_OPCODE).value);
    if (!name)
        return false;
    field_args_add(trace, &requests->args, disk_args, event->message);
    add_whole(event, &disk_kind,
              (struct slice_event){
                  .category = trace_intern_text(trace, "ETW Disk I/O"), name, &requests->args},
              wire_int64(wire_find(event->message, DISK_IO_RESPONSE_TIME)));
    return true;
}

bool etw_parse_io(const struct etw_event *event) {
    struct requests *requests = machine_component(event->packet->machine, &component);
    if (!requests)
        return true;
    if (event->kind == ETW_DISK_IO)
        return parse_disk(requests, event);
    if (event->kind == ETW_FILE_IO_OP_END)
        parse_outcome(requests, event);
    else if (event->kind < ETW_FIELD_LIMIT && layouts[event->kind].name)
        parse_request(requests, event);
    else
        return false;
    return true;
}
