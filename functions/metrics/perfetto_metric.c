/* perfetto_metric: a summary of a trace as one protobuf message.
 *
 *     SELECT perfetto_metric('android_boot') ->> '$.launcher_breakdown.cold_start_dur';
 *     SELECT writefile('boot.pb', perfetto_metric('android_boot', 'proto'));
 *
 * Metric a_b is two files in sql_stdlib/metrics/: a_b.proto declares perfetto.protos.ABMetric, and
 * a_b.sql has the tables that fill it, as message.h describes. The build lists the metrics. */
#include "functions/function.h"
#include "functions/metrics/message.h"

#define METRIC_DESCRIPTOR(name) perfetto__protos__##name##_metric__descriptor

#define METRIC(name) extern const ProtobufCMessageDescriptor METRIC_DESCRIPTOR(name);
#include "metric_list.h"
#undef METRIC

static const struct metric {
    const char *name;
    const ProtobufCMessageDescriptor *descriptor;
} metrics[] = {
#define METRIC(name) {#name, &METRIC_DESCRIPTOR(name)},
#include "metric_list.h"
#undef METRIC
};

enum {
    NAME_ARGUMENT,
    FORMAT_ARGUMENT,
    SCHEMA_ARGUMENT
};

static const struct metric *find_metric(sqlite3_context *context, struct bytes name) {
    for (size_t i = 0; i < ARRAY_COUNT(metrics); i++) {
        if (bytes_is(name, metrics[i].name))
            return &metrics[i];
    }
    struct buffer names = {0};
    for (size_t i = 0; i < ARRAY_COUNT(metrics); i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", metrics[i].name);
    function_fail(context, "no metric is called '%.*s'; the metrics are: %s", BYTES_FORMAT(name),
                  buffer_text(&names));
    buffer_free(&names);
    return NULL;
}

/* The schema that was asked for, or that of the first trace; NULL sets the function's error. */
static const char *find_schema(sqlite3_context *context, const char *wanted) {
    if (!function_trace(context, wanted))
        return NULL;
    struct host *host = function_host(context);
    for (int i = 0; !wanted && sqlite3_db_name(host->db, i); i++) {
        struct error not_a_trace = {0};
        if (host->trace(host, sqlite3_db_name(host->db, i), &not_a_trace))
            wanted = sqlite3_db_name(host->db, i);
    }
    return wanted;
}

static void pack(const ProtobufCMessage *message, struct buffer *out) {
    char *room = buffer_room(out, protobuf_c_message_get_packed_size(message));
    if (room)
        out->size += protobuf_c_message_pack(message, (uint8_t *)room);
}

static void perfetto_metric(sqlite3_context *context, int count, sqlite3_value **arguments) {
    struct bytes format =
        count > FORMAT_ARGUMENT ? host_read_text(arguments[FORMAT_ARGUMENT]) : NO_BYTES;
    struct bytes wanted =
        count > SCHEMA_ARGUMENT ? host_read_text(arguments[SCHEMA_ARGUMENT]) : NO_BYTES;
    bool as_proto = bytes_is(format, "proto");
    if (format.data && !as_proto && !bytes_is(format, "json")) {
        function_fail(context, "the format must be 'json' or 'proto', not '%.*s'",
                      BYTES_FORMAT(format));
        return;
    }
    const struct metric *metric = find_metric(context, host_read_text(arguments[NAME_ARGUMENT]));
    const char *schema = metric ? find_schema(context, wanted.data) : NULL;
    if (!schema)
        return;

    unsigned failures = mem_failures();
    struct error error = {0};
    struct arena arena = {0};
    struct buffer out = {0};
    struct metric_source source = {function_host(context)->db, schema, &arena, &error};
    const ProtobufCMessage *message = metric_read(&source, metric->name, metric->descriptor);
    if (message && as_proto)
        pack(message, &out);
    else if (message)
        metric_write_json(source.db, message, &out, &error);
    if (error_check_memory(&error, failures))
        host_return_value(context, as_proto ? value_blob(buffer_bytes(&out))
                                            : value_text(buffer_bytes(&out)));
    else
        host_return_error(context, &error);
    buffer_free(&out);
    arena_free(&arena);
}

DEFINE_FUNCTION(
    perfetto_metric, .description = "A summary of the trace, as JSON or as a protobuf message.",
    .parameters = {{"name", "STRING", "The metric, such as 'android_boot'."},
                   {"format", "STRING",
                    "'json' (the default) for text, or 'proto' for a blob in the wire format.",
                    .optional = true},
                   {"schema", "STRING", "The trace to use, if not the first.", .optional = true}},
    .returns = "ANY", .call = perfetto_metric);
