/* perfetto_metric and perfetto_metrics: summaries of a trace as protobuf messages.
 *
 *     SELECT perfetto_metric('android_boot') ->> '$.launcher_breakdown.cold_start_dur';
 *     SELECT writefile('metrics.pb', perfetto_metrics('android_cpu,android_mem', 'proto'));
 *
 * A metric is a field of TraceMetrics, and two files in sql_stdlib/metrics/: a .proto that declares
 * its message, and a .sql with the tables that fill it, as message.h describes. */
#include "functions/function.h"
#include "functions/metrics/message.h"
#include "sql_stdlib/metrics/trace_metrics.pb-c.h"

static const ProtobufCMessageDescriptor *const metrics =
    &perfetto__protos__trace_metrics__descriptor;

enum {
    NAME_ARGUMENT,
    FORMAT_ARGUMENT,
    SCHEMA_ARGUMENT
};

static const ProtobufCFieldDescriptor *find_metric(struct bytes name, struct error *error) {
    for (unsigned i = 0; i < metrics->n_fields; i++)
        if (bytes_is(name, metrics->fields[i].name))
            return &metrics->fields[i];
    struct buffer names = {0};
    for (unsigned i = 0; i < metrics->n_fields; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", metrics->fields[i].name);
    error_set(error, "no metric is called '%.*s'; the metrics are: %s", BYTES_FORMAT(name),
              buffer_text(&names));
    buffer_free(&names);
    return NULL;
}

static enum metric_format find_format(struct bytes name, struct error *error) {
    if (bytes_is(name, "proto"))
        return METRIC_PROTO;
    if (bytes_is(name, "text"))
        return METRIC_TEXT;
    if (name.data && !bytes_is(name, "json"))
        error_set(error, "the format must be 'json', 'proto' or 'text', not '%.*s'",
                  BYTES_FORMAT(name));
    return METRIC_JSON;
}

static const ProtobufCMessage *read_one(const struct metric_source *source, struct bytes name) {
    const ProtobufCFieldDescriptor *metric = find_metric(name, source->error);
    return metric ? metric_read(source, metric->name, metric->descriptor) : NULL;
}

static const ProtobufCMessage *read_several(const struct metric_source *source,
                                            struct bytes names) {
    char *all = arena_alloc(source->arena, metrics->sizeof_message);
    if (!all)
        return NULL;
    protobuf_c_message_init(metrics, all);
    do {
        const ProtobufCFieldDescriptor *metric =
            find_metric(bytes_trim(bytes_take_until(&names, ',')), source->error);
        const void *message = metric ? metric_read(source, metric->name, metric->descriptor) : NULL;
        if (!message)
            return NULL;
        memcpy(all + metric->offset, (const void *)&message, sizeof message);
    } while (names.data);
    return (const ProtobufCMessage *)all;
}

static void compute(sqlite3_context *context, int count, sqlite3_value **arguments,
                    const ProtobufCMessage *(*read)(const struct metric_source *, struct bytes)) {
    const char *schema = function_schema(
        context, count > SCHEMA_ARGUMENT ? host_read_text(arguments[SCHEMA_ARGUMENT]).data : NULL);
    if (!schema)
        return;
    unsigned failures = mem_failures();
    struct error error = {0};
    struct arena arena = {0};
    struct buffer out = {0};
    enum metric_format format = find_format(
        count > FORMAT_ARGUMENT ? host_read_text(arguments[FORMAT_ARGUMENT]) : NO_BYTES, &error);
    struct metric_source source = {function_host(context)->db, schema, &arena, &error};
    const ProtobufCMessage *message = read(&source, host_read_text(arguments[NAME_ARGUMENT]));
    if (message)
        metric_write(source.db, message, format, &out, &error);
    if (error_check_memory(&error, failures))
        host_return_value(context, format == METRIC_PROTO ? value_blob(buffer_bytes(&out))
                                                          : value_text(buffer_bytes(&out)));
    else if (error.code == ERROR_INVALID)
        function_fail(context, "%s", error.message);
    else
        host_return_error(context, &error);
    buffer_free(&out);
    arena_free(&arena);
}

static void perfetto_metric(sqlite3_context *context, int count, sqlite3_value **arguments) {
    compute(context, count, arguments, read_one);
}

static void perfetto_metrics(sqlite3_context *context, int count, sqlite3_value **arguments) {
    compute(context, count, arguments, read_several);
}

#define FORMAT_PARAMETER                                                                         \
    {                                                                                            \
        "format", "STRING",                                                                      \
            "'json' (the default), 'text' for protobuf's text format, or 'proto' for a blob in " \
            "the wire format.",                                                                  \
            .optional = true                                                                     \
    }
#define SCHEMA_PARAMETER \
    { "schema", "STRING", "The trace to use, if not the statement's.", .optional = true }

DEFINE_FUNCTION(perfetto_metric,
                .description = "A summary of the trace, as JSON or as a protobuf message.",
                .parameters = {{"name", "STRING",
                                "A name from trace_metrics, such as 'android_startup'."},
                               FORMAT_PARAMETER,
                               SCHEMA_PARAMETER},
                .returns = "ANY", .call = perfetto_metric);

DEFINE_FUNCTION(perfetto_metrics,
                .description = "Several metrics as one TraceMetrics message, each under its name.",
                .parameters = {{"names", "STRING", "The metrics, with commas between them."},
                               FORMAT_PARAMETER,
                               SCHEMA_PARAMETER},
                .returns = "ANY", .call = perfetto_metrics);

#define METRIC_NAME_COLUMNS(COLUMN) COLUMN(name, TEXT, "What perfetto_metric takes.")
TABLE_STRUCT(metric_name, METRIC_NAME_COLUMNS);

static void list_metrics(struct table_call *call) {
    struct metric_name_table *names = (struct metric_name_table *)call->result;
    for (unsigned i = 0; i < metrics->n_fields; i++)
        column_set_text(&names->name, table_add_row(&names->base),
                        bytes_of(metrics->fields[i].name));
}

DEFINE_TABLE_FUNCTION(trace_metrics,
                      .table = TABLE_DEF(trace_metrics, METRIC_NAME_COLUMNS, "The metrics."),
                      .run = list_metrics);
