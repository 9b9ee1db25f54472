/* Writes a metric's message as JSON. SQLite's json_quote writes the strings and the reals. */
#include <inttypes.h>

#include "functions/metrics/message.h"

struct json_writer {
    sqlite3_stmt *quote;
    struct buffer *json;
    struct error *error;
};

static void write_message(struct json_writer *writer, const ProtobufCMessage *message);

/* `bound` is the outcome of binding the value to `quote`. */
static void write_quoted(struct json_writer *writer, int bound) {
    int status = bound == SQLITE_OK ? sqlite3_step(writer->quote) : bound;
    if (host_check(sqlite3_db_handle(writer->quote), status, writer->error))
        buffer_append(writer->json, host_read_column(writer->quote, 0).bytes);
    sqlite3_reset(writer->quote);
}

static void write_enum(struct json_writer *writer, const ProtobufCFieldDescriptor *field,
                       int number) {
    const ProtobufCEnumValue *known =
        protobuf_c_enum_descriptor_get_value(field->descriptor, number);
    if (known)
        buffer_printf(writer->json, "\"%s\"", known->name);
    else
        buffer_printf(writer->json, "%d", number);
}

static void write_value(struct json_writer *writer, const ProtobufCFieldDescriptor *field,
                        const void *value) {
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        write_message(writer, *(const ProtobufCMessage *const *)value);
        break;
    case PROTOBUF_C_TYPE_STRING:
        write_quoted(writer, sqlite3_bind_text(writer->quote, 1, *(const char *const *)value, -1,
                                               SQLITE_STATIC));
        break;
    case PROTOBUF_C_TYPE_DOUBLE:
        write_quoted(writer, sqlite3_bind_double(writer->quote, 1, *(const double *)value));
        break;
    case PROTOBUF_C_TYPE_FLOAT:
        write_quoted(writer, sqlite3_bind_double(writer->quote, 1, *(const float *)value));
        break;
    case PROTOBUF_C_TYPE_BOOL:
        buffer_append_text(writer->json, *(const protobuf_c_boolean *)value ? "true" : "false");
        break;
    case PROTOBUF_C_TYPE_ENUM:
        write_enum(writer, field, *(const int32_t *)value);
        break;
    case PROTOBUF_C_TYPE_INT64:
        buffer_printf(writer->json, "%" PRId64, *(const int64_t *)value);
        break;
    case PROTOBUF_C_TYPE_UINT64:
        buffer_printf(writer->json, "%" PRIu64, *(const uint64_t *)value);
        break;
    case PROTOBUF_C_TYPE_UINT32:
        buffer_printf(writer->json, "%" PRIu32, *(const uint32_t *)value);
        break;
    default:
        buffer_printf(writer->json, "%" PRId32, *(const int32_t *)value);
    }
}

static size_t count_values(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field) {
    const void *value = (const char *)message + field->offset;
    const void *quantifier = (const char *)message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return *(const size_t *)quantifier;
    if (field_is_pointer(field))
        return *(const void *const *)value != NULL;
    return field->label != PROTOBUF_C_LABEL_OPTIONAL || *(const protobuf_c_boolean *)quantifier;
}

static void write_list(struct json_writer *writer, const ProtobufCFieldDescriptor *field,
                       const char *values, size_t count) {
    for (size_t i = 0; i < count && !writer->error->code; i++) {
        buffer_append_char(writer->json, i ? ',' : '[');
        write_value(writer, field, values + i * field_value_size(field));
    }
    buffer_append_char(writer->json, ']');
}

static void write_message(struct json_writer *writer, const ProtobufCMessage *message) {
    const char *separator = "";
    buffer_append_char(writer->json, '{');
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        const void *value = (const char *)message + field->offset;
        size_t count = count_values(message, field);
        if (!count)
            continue;
        buffer_printf(writer->json, "%s\"%s\":", separator, field->name);
        separator = ",";
        if (field->label == PROTOBUF_C_LABEL_REPEATED)
            write_list(writer, field, *(const char *const *)value, count);
        else
            write_value(writer, field, value);
    }
    buffer_append_char(writer->json, '}');
}

void metric_write_json(sqlite3 *db, const ProtobufCMessage *message, struct buffer *json,
                       struct error *error) {
    struct json_writer writer = {host_prepare(db, BYTES("SELECT json_quote(?)"), error), json,
                                 error};
    if (writer.quote)
        write_message(&writer, message);
    sqlite3_finalize(writer.quote);
}
