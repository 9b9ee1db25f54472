/* What the Vulkan tracing layers report: object names, queue submissions and memory. */
#include "parsers/perfetto/gpu/vulkan.h"

#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/gpu_tracker.h"
#include "parsers/trackers/process_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "parsers/trackers/system_tracks.h"
#include "protos/perfetto/gpu/vulkan.pb.h"
#include "protos/perfetto/packet.pb.h"

#define ANY_PROCESS UINT64_MAX

struct vulkan {
    struct key_map names; /* by pid, type and handle */
    struct map totals;    /* of memory, by track */
    struct args args;
};

static void destroy_vulkan(void *state) {
    struct vulkan *vulkan = state;
    key_map_free(&vulkan->names);
    map_free(&vulkan->totals);
    args_free(&vulkan->args);
}

static const struct component vulkan_component = {sizeof(struct vulkan), .destroy = destroy_vulkan};

string_id vulkan_object_name(struct machine *machine, int64_t pid, enum vulkan_object_type type,
                             uint64_t handle) {
    const struct vulkan *vulkan = source_component(machine, &vulkan_component);
    if (!vulkan)
        return NULL_STRING;
    int64_t of_no_process = key_map_get(&vulkan->names, KEY(0, type, handle), NULL_STRING);
    return (string_id)key_map_get(
        &vulkan->names, KEY(pid ? (uint64_t)pid : ANY_PROCESS, type, handle), of_no_process);
}

/* API calls. */

static void parse_object_name(struct vulkan *vulkan, struct trace *trace, struct bytes message) {
    struct wire_field fields[NAMING_FIELD_LIMIT];
    wire_index(message, fields, NAMING_FIELD_LIMIT);
    uint64_t type = fields[NAMING_OBJECT_TYPE].value;
    uint64_t handle = fields[NAMING_OBJECT].value;
    string_id name = trace_intern(trace, wire_text(fields[NAMING_OBJECT_NAME]));
    key_map_put(&vulkan->names, KEY(wire_uint32(fields[NAMING_PID]), type, handle), name);
    key_map_put(&vulkan->names, KEY(ANY_PROCESS, type, handle), name);
}

static void parse_queue_submit(struct args *args, const struct packet *packet,
                               struct bytes message) {
    static const struct track_kind kind = {.type = "vulkan_events", .name = "Vulkan Events"};
    struct trace *trace = packet->trace;
    struct wire_field fields[SUBMIT_FIELD_LIMIT];
    wire_index(message, fields, SUBMIT_FIELD_LIMIT);
    args_add_int(args, trace_intern_text(trace, "pid"), wire_uint32(fields[SUBMIT_PID]));
    args_add_int(args, trace_intern_text(trace, "tid"), wire_uint32(fields[SUBMIT_TID]));
    struct wire_numbers buffers = {message, SUBMIT_VK_COMMAND_BUFFERS};
    uint64_t buffer;
    for (size_t i = 0; wire_next_number(&buffers, &buffer); i++) {
        if (i == 0)
            args_add_uint(args, trace_intern_text(trace, "command_buffer"), buffer);
        struct arg_key key = {trace_intern_printf(trace, "command_buffers[%zu]", i),
                              trace_intern_text(trace, "command_buffers")};
        args_add(args, key, ARG_UINT, buffer);
    }
    args_add_int(args, trace_intern_text(trace, "submission_id"),
                 wire_uint32(fields[SUBMIT_SUBMISSION_ID]));
    struct slice_event slice = {.ts = packet->ts,
                                .track = track_get(packet->machine, &(struct track_spec){&kind}),
                                .name = trace_intern_text(trace, "vkQueueSubmit"),
                                .args = args};
    slice_complete(packet->importer, &slice, wire_int64(fields[SUBMIT_DURATION_NS]));
}

static void parse_api_event(const struct packet *packet) {
    struct vulkan *vulkan = source_component(packet->machine, &vulkan_component);
    if (!vulkan)
        return;
    WIRE_FOR_EACH (field, packet->payload) {
        if (field.number == VULKAN_CALL_VK_DEBUG_UTILS_OBJECT_NAME)
            parse_object_name(vulkan, packet->trace, field.bytes);
        else if (field.number == VULKAN_CALL_VK_QUEUE_SUBMIT)
            parse_queue_submit(&vulkan->args, packet, field.bytes);
    }
}

/* Memory. */

enum {
    ENUM_NAME_COUNT = 6
};
typedef const char *const enum_names[ENUM_NAME_COUNT];

static enum_names source_names = {"UNSPECIFIED",       "DRIVER",     "DEVICE",
                                  "GPU_DEVICE_MEMORY", "GPU_BUFFER", "GPU_IMAGE"};
static enum_names operation_names = {"UNSPECIFIED", "CREATE",        "DESTROY",
                                     "BIND",        "DESTROY_BOUND", "ANNOTATIONS"};
static enum_names scope_names = {"UNSPECIFIED", "COMMAND", "OBJECT", "CACHE", "DEVICE", "INSTANCE"};

static string_id name_of(struct trace *trace, enum_names names, struct wire_field field) {
    return trace_intern_text(trace, names[field.value < ENUM_NAME_COUNT ? field.value : 0]);
}

static const struct track_kind driver_kind = {
    .type = "vulkan_driver_mem",
    .events = TRACK_OF_COUNTERS,
    .dimensions = {{"upid"}, {"vulkan_allocation_scope", true}},
    .name = "vulkan.mem.driver.scope.{vulkan_allocation_scope}"};
static const struct track_kind allocated_kind = {
    .type = "vulkan_device_mem_allocation",
    .events = TRACK_OF_COUNTERS,
    .dimensions = {{"upid"}, {"vulkan_memory_type"}},
    .name = "vulkan.mem.device.memory.type.{vulkan_memory_type}.allocation"};
static const struct track_kind bound_kind = {
    .type = "vulkan_device_mem_bind",
    .events = TRACK_OF_COUNTERS,
    .dimensions = {{"upid"}, {"vulkan_memory_type"}},
    .name = "vulkan.mem.device.memory.type.{vulkan_memory_type}.bind"};

/* The running totals that events change. */
static const struct total {
    uint64_t source, adding, removing;
    const struct track_kind *kind;
} totals[] = {
    {SOURCE_DRIVER, OPERATION_CREATE, OPERATION_DESTROY, &driver_kind},
    {SOURCE_DEVICE_MEMORY, OPERATION_CREATE, OPERATION_DESTROY, &allocated_kind},
    {SOURCE_BUFFER, OPERATION_BIND, OPERATION_DESTROY_BOUND, &bound_kind},
    {SOURCE_IMAGE, OPERATION_BIND, OPERATION_DESTROY_BOUND, &bound_kind},
};

static const struct total *find_total(const struct wire_field *fields) {
    uint64_t source = fields[MEMORY_SOURCE].value;
    uint64_t operation = fields[MEMORY_OPERATION].value;
    if (source == SOURCE_DRIVER && !fields[MEMORY_ALLOCATION_SCOPE].value)
        return NULL;
    for (size_t i = 0; i < ARRAY_COUNT(totals); i++)
        if (source == totals[i].source &&
            (operation == totals[i].adding || operation == totals[i].removing))
            return &totals[i];
    return NULL;
}

static void update_total(struct vulkan *vulkan, const struct packet *packet, row_id upid,
                         const struct wire_field *fields) {
    const struct total *total = find_total(fields);
    if (!total)
        return;
    struct track_spec spec = {total->kind, {upid, wire_uint32(fields[MEMORY_MEMORY_TYPE])}};
    if (total->source == SOURCE_DRIVER)
        spec.dimensions[1] = name_of(packet->trace, scope_names, fields[MEMORY_ALLOCATION_SCOPE]);
    row_id track = track_get(packet->machine, &spec);
    int64_t size = wire_int64(fields[MEMORY_MEMORY_SIZE]);
    int64_t bytes = map_get(&vulkan->totals, track, 0);
    bytes = fields[MEMORY_OPERATION].value == total->adding ? saturating_add(bytes, size)
                                                            : saturating_sub(bytes, size);
    map_put(&vulkan->totals, track, bytes);
    counter_push(packet->importer, wire_int64(fields[MEMORY_TIMESTAMP]), track, (double)bytes);
}

static void add_annotation(struct args *args, struct sequence_state *state, struct bytes message) {
    struct wire_field fields[MEMORY_NOTE_FIELD_LIMIT];
    wire_index(message, fields, MEMORY_NOTE_FIELD_LIMIT);
    string_id key =
        sequence_string(state, INTERNED_VULKAN_MEMORY_KEYS, fields[MEMORY_NOTE_KEY_IID].value);
    if (!key)
        return;
    if (fields[MEMORY_NOTE_INT_VALUE].number)
        args_add_int(args, key, wire_int64(fields[MEMORY_NOTE_INT_VALUE]));
    else if (fields[MEMORY_NOTE_DOUBLE_VALUE].number)
        args_add_real(args, key, wire_real(fields[MEMORY_NOTE_DOUBLE_VALUE]));
    else if (fields[MEMORY_NOTE_STRING_IID].number)
        args_add_string(args, key,
                        sequence_string(state, INTERNED_VULKAN_MEMORY_KEYS,
                                        fields[MEMORY_NOTE_STRING_IID].value));
}

static void parse_memory_event(const struct packet *packet) {
    struct vulkan *vulkan = source_component(packet->machine, &vulkan_component);
    if (!vulkan)
        return;
    struct trace *trace = packet->trace;
    struct wire_field fields[MEMORY_FIELD_LIMIT];
    wire_index(packet->payload, fields, MEMORY_FIELD_LIMIT);
    row_id upid = process_get(packet->machine, wire_uint32(fields[MEMORY_PID]));
    update_total(vulkan, packet, upid, fields);

    struct vulkan_memory_allocations_table *table = vulkan_memory_allocations_table(trace);
    row_id row = table_add_row(&table->base);
    column_set_string(&table->source, row, name_of(trace, source_names, fields[MEMORY_SOURCE]));
    column_set_string(&table->operation, row,
                      name_of(trace, operation_names, fields[MEMORY_OPERATION]));
    column_set_int(&table->timestamp, row, wire_int64(fields[MEMORY_TIMESTAMP]));
    column_set_row(&table->upid, row, upid);
    column_set_int(&table->device, row, wire_optional(fields[MEMORY_DEVICE]));
    column_set_int(&table->device_memory, row, wire_optional(fields[MEMORY_DEVICE_MEMORY]));
    column_set_int(&table->memory_type, row, wire_optional(fields[MEMORY_MEMORY_TYPE]));
    column_set_int(&table->heap, row, wire_optional(fields[MEMORY_HEAP]));
    column_set_int(&table->object_handle, row, wire_optional(fields[MEMORY_OBJECT_HANDLE]));
    column_set_int(&table->memory_address, row, wire_optional(fields[MEMORY_MEMORY_ADDRESS]));
    column_set_int(&table->memory_size, row, wire_optional(fields[MEMORY_MEMORY_SIZE]));
    if (fields[MEMORY_CALLER_IID].number)
        column_set_string(&table->function_name, row,
                          sequence_string(packet->state, INTERNED_FUNCTION_NAMES,
                                          fields[MEMORY_CALLER_IID].value));
    if (fields[MEMORY_ALLOCATION_SCOPE].number)
        column_set_string(&table->scope, row,
                          name_of(trace, scope_names, fields[MEMORY_ALLOCATION_SCOPE]));
    WIRE_FOR_EACH (field, packet->payload)
        if (field.number == MEMORY_ANNOTATIONS)
            add_annotation(&vulkan->args, packet->state, field.bytes);
    column_set_row(&table->arg_set_id, row, arg_store_commit(&trace->args, &vulkan->args));
}

DEFINE_PACKET_HANDLER(vulkan_api, .field = PACKET_VULKAN_API_EVENT, .parse = parse_api_event);
DEFINE_PACKET_HANDLER(vulkan_memory, .field = PACKET_VULKAN_MEMORY_EVENT,
                      .parse = parse_memory_event);
