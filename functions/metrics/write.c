/* Writes a metric's message as JSON or in protobuf's text format. SQLite's json_quote writes the
 * strings and the reals of both: the text format has all of its escapes. */
#include <inttypes.h>

#include "functions/metrics/message.h"

struct writer {
    sqlite3_stmt *quote;
    enum metric_format format;
    int indent; /* of the text format */
    struct buffer *out;
    struct error *error;
};

static void write_message(struct writer *writer, const ProtobufCMessage *message);

/* `bound` is the outcome of binding the value to `quote`. */
static void write_quoted(struct writer *writer, int bound) {
    int status = bound == SQLITE_OK ? sqlite3_step(writer->quote) : bound;
    if (host_check(sqlite3_db_handle(writer->quote), status, writer->error))
        buffer_append(writer->out, host_read_column(writer->quote, 0).bytes);
    sqlite3_reset(writer->quote);
}

static void write_enum(struct writer *writer, const ProtobufCFieldDescriptor *field, int number) {
    const ProtobufCEnumValue *known =
        protobuf_c_enum_descriptor_get_value(field->descriptor, number);
    if (known)
        buffer_printf(writer->out, writer->format == METRIC_JSON ? "\"%s\"" : "%s", known->name);
    else
        buffer_printf(writer->out, "%d", number);
}

static void write_value(struct writer *writer, const ProtobufCFieldDescriptor *field,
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
        buffer_append_text(writer->out, *(const protobuf_c_boolean *)value ? "true" : "false");
        break;
    case PROTOBUF_C_TYPE_ENUM:
        write_enum(writer, field, *(const int32_t *)value);
        break;
    case PROTOBUF_C_TYPE_INT64:
        buffer_printf(writer->out, "%" PRId64, *(const int64_t *)value);
        break;
    case PROTOBUF_C_TYPE_UINT64:
        buffer_printf(writer->out, "%" PRIu64, *(const uint64_t *)value);
        break;
    case PROTOBUF_C_TYPE_UINT32:
        buffer_printf(writer->out, "%" PRIu32, *(const uint32_t *)value);
        break;
    default:
        buffer_printf(writer->out, "%" PRId32, *(const int32_t *)value);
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

static const void *value_at(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                            size_t position) {
    const void *value = (const char *)message + field->offset;
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return value;
    return *(const char *const *)value + position * field_value_size(field);
}

static void write_object(struct writer *writer, const ProtobufCMessage *message) {
    const char *separator = "";
    buffer_append_char(writer->out, '{');
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        bool is_list = field->label == PROTOBUF_C_LABEL_REPEATED;
        size_t count = count_values(message, field);
        if (!count)
            continue;
        buffer_printf(writer->out, "%s\"%s\":%s", separator, field->name, is_list ? "[" : "");
        separator = ",";
        for (size_t at = 0; at < count && !writer->error->code; at++) {
            buffer_append_text(writer->out, at ? "," : "");
            write_value(writer, field, value_at(message, field, at));
        }
        buffer_append_text(writer->out, is_list ? "]" : "");
    }
    buffer_append_char(writer->out, '}');
}

static void write_lines(struct writer *writer, const ProtobufCMessage *message) {
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        for (size_t at = 0; at < count_values(message, field) && !writer->error->code; at++) {
            buffer_printf(writer->out, "%*s%s%s ", writer->indent, "", field->name,
                          field->type == PROTOBUF_C_TYPE_MESSAGE ? "" : ":");
            write_value(writer, field, value_at(message, field, at));
            buffer_append_char(writer->out, '\n');
        }
    }
}

static void write_message(struct writer *writer, const ProtobufCMessage *message) {
    if (writer->format == METRIC_JSON) {
        write_object(writer, message);
        return;
    }
    buffer_append_text(writer->out, "{\n");
    writer->indent += 2;
    write_lines(writer, message);
    writer->indent -= 2;
    buffer_printf(writer->out, "%*s}", writer->indent, "");
}

void metric_write(sqlite3 *db, const ProtobufCMessage *message, enum metric_format format,
                  struct buffer *out, struct error *error) {
    if (format == METRIC_PROTO) {
        char *room = buffer_room(out, protobuf_c_message_get_packed_size(message));
        if (room)
            out->size += protobuf_c_message_pack(message, (uint8_t *)room);
        return;
    }
    struct writer writer = {host_prepare(db, BYTES("SELECT json_quote(?)"), error), format, 0, out,
                            error};
    if (writer.quote)
        (format == METRIC_JSON ? write_object : write_lines)(&writer, message);
    sqlite3_finalize(writer.quote);
}
