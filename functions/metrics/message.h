/* A metric's protobuf message, filled from library tables by way of its descriptor.
 *
 * Each message field of a metric is a table named <metric>_<field>, with a row for each message.
 * Its plain fields, if it has any, are the one row of the table <metric>. In a row, a field comes
 * from the column of its name: NULL leaves it out, an enum is given by name, and a message or a
 * list is JSON, keyed in the same way. Other columns are passed over. */
#ifndef FUNCTIONS_METRICS_MESSAGE_H
#define FUNCTIONS_METRICS_MESSAGE_H

#include <protobuf-c/protobuf-c.h>

#include "base/buffer.h"
#include "functions/host.h"

struct metric_source {
    sqlite3 *db;
    const char *schema;  /* of the trace, so that a user's table of the same name is not read */
    struct arena *arena; /* owns the message */
    struct error *error;
};

/* The message, or NULL with the error set or a failed allocation counted. */
MUST_CHECK ProtobufCMessage *metric_read(const struct metric_source *source, const char *name,
                                         const ProtobufCMessageDescriptor *descriptor);

enum metric_format {
    METRIC_JSON,  /* an object, keyed by the names of the fields */
    METRIC_PROTO, /* the wire format */
    METRIC_TEXT,  /* protobuf's text format */
};

/* Appends the message to `out`. */
void metric_write(sqlite3 *db, const ProtobufCMessage *message, enum metric_format format,
                  struct buffer *out, struct error *error);

/* How protobuf-c lays out one value of a field. */
static inline size_t field_value_size(const ProtobufCFieldDescriptor *field) {
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(int64_t);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    default:
        return sizeof(int32_t);
    }
}

/* Such a field is absent when it is NULL. Other optional fields have a flag. */
static inline bool field_is_pointer(const ProtobufCFieldDescriptor *field) {
    return field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_MESSAGE;
}

#endif
