/* The small packets about a GPU: what it is, its frequency, its memory and its driver's log. */
#include "parsers/perfetto/packets/packet.h"
#include "parsers/trackers/counter_tracker.h"
#include "parsers/trackers/gpu_tracker.h"
#include "parsers/trackers/slice_tracker.h"
#include "protos/perfetto/gpu/device.pb.h"
#include "protos/perfetto/packet.pb.h"

static void set_if_given(struct column *column, row_id row, struct bytes text) {
    if (text.size)
        column_set_text(column, row, text);
}

static row_id store_extra_info(struct trace *trace, struct bytes gpu) {
    struct args args = {0};
    WIRE_FOR_EACH (field, gpu) {
        if (field.number != GPU_EXTRA_INFO)
            continue;
        string_id key = trace_intern(trace, wire_find(field.bytes, GPU_FACT_KEY).bytes);
        string_id value = trace_intern(trace, wire_find(field.bytes, GPU_FACT_VALUE).bytes);
        if (key && value)
            args_add_string(&args, key, value);
    }
    row_id set = arg_store_commit(&trace->args, &args);
    args_free(&args);
    return set;
}

static void describe_gpu(struct trace *trace, row_id row, struct bytes gpu) {
    struct gpu_table *table = gpu_table(trace);
    struct wire_field fields[GPU_FIELD_LIMIT];
    wire_index(gpu, fields, GPU_FIELD_LIMIT);
    set_if_given(&table->name, row, fields[GPU_NAME].bytes);
    set_if_given(&table->vendor, row, fields[GPU_VENDOR].bytes);
    set_if_given(&table->model, row, fields[GPU_MODEL].bytes);
    set_if_given(&table->architecture, row, fields[GPU_ARCHITECTURE].bytes);
    set_if_given(&table->pci_bdf, row, fields[GPU_PCI_BDF].bytes);

    struct buffer uuid = {0};
    for (size_t i = 0; i < fields[GPU_UUID].bytes.size; i++)
        buffer_printf(&uuid, "%02x", (uint8_t)fields[GPU_UUID].bytes.data[i]);
    set_if_given(&table->uuid, row, buffer_bytes(&uuid));
    buffer_free(&uuid);
    column_set_row(&table->arg_set_id, row, store_extra_info(trace, gpu));
}

/* A GPU's number is its place in the list. */
static void read_info(const struct packet *packet) {
    uint32_t gpu = 0;
    WIRE_FOR_EACH (field, packet->payload)
        if (field.number == GPU_LIST_GPUS)
            describe_gpu(packet->trace, gpu_get(packet->machine, gpu++), field.bytes);
}

static void parse_frequency(const struct packet *packet) {
    uint32_t gpu = wire_uint32(wire_find(packet->payload, GPU_SPEED_GPU_ID));
    counter_push(packet->importer, packet->ts, track_of_gpu_frequency(packet->machine, gpu),
                 wire_uint32(wire_find(packet->payload, GPU_SPEED_FREQUENCY_KHZ)));
}

static void parse_memory(const struct packet *packet) {
    struct wire_field fields[GPU_MEMORY_FIELD_LIMIT];
    wire_index(packet->payload, fields, GPU_MEMORY_FIELD_LIMIT);
    gpu_record_memory(packet->machine, packet->ts, wire_uint32(fields[GPU_MEMORY_GPU_ID]),
                      wire_uint32(fields[GPU_MEMORY_PID]), fields[GPU_MEMORY_SIZE].value);
}

static void parse_log(const struct packet *packet) {
    static const struct track_kind kind = {.type = "gpu_log", .name = "GPU Log"};
    static const char *const severities[] = {"UNSPECIFIED", "VERBOSE", "DEBUG",           "INFO",
                                             "WARNING",     "ERROR",   "UNKNOWN_SEVERITY"};
    struct trace *trace = packet->trace;
    struct wire_field fields[GPU_LOG_FIELD_LIMIT];
    wire_index(packet->payload, fields, GPU_LOG_FIELD_LIMIT);
    struct args args = {0};
    if (fields[GPU_LOG_TAG].number)
        args_add_string(&args, trace_intern_text(trace, "tag"),
                        trace_intern(trace, fields[GPU_LOG_TAG].bytes));
    if (fields[GPU_LOG_LOG_MESSAGE].number)
        args_add_string(&args, trace_intern_text(trace, "message"),
                        trace_intern(trace, fields[GPU_LOG_LOG_MESSAGE].bytes));
    size_t severity = min_size(fields[GPU_LOG_SEVERITY].value, ARRAY_COUNT(severities) - 1);
    struct slice_event slice = {.ts = packet->ts,
                                .track = track_get(packet->machine, &(struct track_spec){&kind}),
                                .name = trace_intern_text(trace, severities[severity]),
                                .args = &args};
    slice_complete(packet->importer, &slice, 0);
    args_free(&args);
}

DEFINE_PACKET_HANDLER(gpu_info, .field = PACKET_GPU_INFO, .read = read_info);
DEFINE_PACKET_HANDLER(gpu_frequency, .field = PACKET_GENERIC_GPU_FREQUENCY_EVENT,
                      .parse = parse_frequency);
DEFINE_PACKET_HANDLER(gpu_memory, .field = PACKET_GPU_MEM_TOTAL_EVENT, .parse = parse_memory);
DEFINE_PACKET_HANDLER(gpu_log, .field = PACKET_GPU_LOG, .parse = parse_log);
