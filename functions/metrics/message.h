/* A metric's protobuf message, filled from library tables by way of its descriptor.
 *
 * The table of the outermost message has the metric's name. A message is a row of its table:
 *   - a field with one plain value comes from the column of the same name; NULL leaves it out
 *   - any other field comes from the table <table>_<field>: all its rows if the field is repeated,
 *     and otherwise the first. A repeated plain value is that table's `value` column.
 *   - if that inner table has a `parent_id` column, only the rows whose parent_id is the `id` of
 *     the outer row are taken.
 * An outermost message with no plain values needs no table of its own. */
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

/* Appends the message as a JSON object, keyed by the names of its fields. */
void metric_write_json(sqlite3 *db, const ProtobufCMessage *message, struct buffer *json,
                       struct error *error);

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
