/* Fills a metric's message from tables, and its inner messages from the JSON in their columns. It
 * recurses as deep as the .proto files nest, which a trace has no say in. */
#include <math.h>

#include "functions/metrics/message.h"

enum {
    MAX_NESTING = 16 /* lists and messages within a row */
};

struct reader {
    const struct metric_source *source;
    sqlite3_stmt *members[MAX_NESTING]; /* of the JSON value at each level; made on first use */
    size_t level;
};

/* One value of a field, as protobuf-c holds it. */
union field_value {
    int32_t narrow;
    int64_t wide;
    float single;
    double real;
    const void *pointer;
};

static void read_field(struct reader *reader, const ProtobufCFieldDescriptor *field,
                       sqlite3_value *given, char *message);

static bool next_row(const struct metric_source *source, sqlite3_stmt *rows) {
    if (!rows || source->error->code)
        return false;
    int status = sqlite3_step(rows);
    return host_check(source->db, status, source->error) && status == SQLITE_ROW;
}

/* The keys and values of a JSON object or array, until close_json; or NULL with the error set. */
static sqlite3_stmt *open_json(struct reader *reader, sqlite3_value *json) {
    const struct metric_source *source = reader->source;
    if (reader->level == MAX_NESTING) {
        error_set(source->error, "a metric's messages may nest %d deep at most", MAX_NESTING);
        return NULL;
    }
    sqlite3_stmt **members = &reader->members[reader->level];
    if (!*members)
        *members =
            host_prepare(source->db, BYTES("SELECT key, value FROM json_each(?)"), source->error);
    if (!*members || !host_check(source->db, sqlite3_bind_value(*members, 1, json), source->error))
        return NULL;
    reader->level++;
    return *members;
}

static void close_json(struct reader *reader, sqlite3_stmt *members) {
    if (members) {
        sqlite3_reset(members);
        reader->level--;
    }
}

static ProtobufCMessage *new_message(const struct metric_source *source,
                                     const ProtobufCMessageDescriptor *descriptor) {
    ProtobufCMessage *message = arena_alloc(source->arena, descriptor->sizeof_message);
    if (message)
        protobuf_c_message_init(descriptor, message);
    return message;
}

/* A name that is not a field's is passed over. */
static void read_named(struct reader *reader, const char *name, sqlite3_value *given,
                       ProtobufCMessage *message) {
    const ProtobufCFieldDescriptor *field =
        name ? protobuf_c_message_descriptor_get_field_by_name(message->descriptor, name) : NULL;
    if (field)
        read_field(reader, field, given, (char *)message);
}

static ProtobufCMessage *read_object(struct reader *reader,
                                     const ProtobufCMessageDescriptor *descriptor,
                                     sqlite3_value *json) {
    ProtobufCMessage *message = new_message(reader->source, descriptor);
    sqlite3_stmt *members = open_json(reader, json);
    while (message && next_row(reader->source, members))
        read_named(reader, (const char *)sqlite3_column_text(members, 0),
                   sqlite3_column_value(members, 1), message);
    close_json(reader, members);
    return message;
}

static bool read_enum(struct reader *reader, const ProtobufCFieldDescriptor *field,
                      sqlite3_value *given, union field_value *value) {
    const char *name = host_read_text(given).data;
    const ProtobufCEnumValue *known =
        name ? protobuf_c_enum_descriptor_get_value_by_name(field->descriptor, name) : NULL;
    if (!known)
        return error_set(reader->source->error, "field %s has no such value", field->name);
    value->narrow = known->value;
    return true;
}

/* False if there is nothing to keep. */
static bool read_value(struct reader *reader, const ProtobufCFieldDescriptor *field,
                       sqlite3_value *given, union field_value *value) {
    if (sqlite3_value_type(given) == SQLITE_NULL)
        return false;
    switch (field->type) {
    case PROTOBUF_C_TYPE_BOOL:
        value->narrow = sqlite3_value_int64(given) != 0;
        return true;
    case PROTOBUF_C_TYPE_ENUM:
        return read_enum(reader, field, given, value);
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_UINT32:
        value->narrow = sqlite3_value_int(given);
        return true;
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_UINT64:
        value->wide = sqlite3_value_int64(given);
        return true;
    case PROTOBUF_C_TYPE_FLOAT:
        value->single = (float)sqlite3_value_double(given);
        return isfinite(value->single);
    case PROTOBUF_C_TYPE_DOUBLE:
        value->real = sqlite3_value_double(given);
        return isfinite(value->real);
    case PROTOBUF_C_TYPE_STRING: {
        struct bytes text = host_read_text(given);
        if (!text.data)
            return error_set_memory(reader->source->error);
        value->pointer = arena_copy(reader->source->arena, text).data;
        return value->pointer != NULL;
    }
    case PROTOBUF_C_TYPE_MESSAGE:
        value->pointer = read_object(reader, field->descriptor, given);
        return value->pointer != NULL;
    default:
        return error_set(reader->source->error, "field %s has a type that metrics cannot use",
                         field->name);
    }
}

static void append_value(struct buffer *values, const ProtobufCFieldDescriptor *field,
                         const union field_value *value) {
    buffer_append(values, (struct bytes){(const char *)value, field_value_size(field)});
}

static void store_value(const ProtobufCFieldDescriptor *field, const void *value, char *message) {
    const protobuf_c_boolean present = true;
    memcpy(message + field->offset, value, field_value_size(field));
    if (field->label == PROTOBUF_C_LABEL_OPTIONAL && !field_is_pointer(field))
        memcpy(message + field->quantifier_offset, &present, sizeof present);
}

/* Stores values that lie end to end, and frees them. A field that is not repeated takes the first.
 */
static void store_values(const struct metric_source *source, const ProtobufCFieldDescriptor *field,
                         struct buffer *values, char *message) {
    size_t count = values->size / field_value_size(field);
    if (count && field->label != PROTOBUF_C_LABEL_REPEATED) {
        store_value(field, values->data, message);
    } else if (count) {
        void *list = arena_alloc(source->arena, values->size);
        if (list) {
            memcpy(list, values->data, values->size);
            memcpy(message + field->offset, (const void *)&list, sizeof list);
            memcpy(message + field->quantifier_offset, &count, sizeof count);
        }
    }
    buffer_free(values);
}

static void read_field(struct reader *reader, const ProtobufCFieldDescriptor *field,
                       sqlite3_value *given, char *message) {
    union field_value value = {0};
    if (field->label != PROTOBUF_C_LABEL_REPEATED) {
        if (read_value(reader, field, given, &value))
            store_value(field, &value, message);
        return;
    }
    struct buffer values = {0};
    sqlite3_stmt *items = open_json(reader, given);
    while (next_row(reader->source, items))
        if (read_value(reader, field, sqlite3_column_value(items, 1), &value))
            append_value(&values, field, &value);
    close_json(reader, items);
    store_values(reader->source, field, &values, message);
}

/* The rows of the table <metric> or <metric>_<field>. */
static sqlite3_stmt *select_all(const struct metric_source *source, const char *metric,
                                const char *field) {
    struct buffer sql = {0};
    buffer_append_text(&sql, "SELECT * FROM ");
    buffer_append_quoted(&sql, bytes_of(source->schema), '"');
    buffer_printf(&sql, ".%s%s%s", metric, field ? "_" : "", field ? field : "");
    sqlite3_stmt *statement = host_prepare(source->db, buffer_bytes(&sql), source->error);
    buffer_free(&sql);
    return statement;
}

static void read_row(struct reader *reader, sqlite3_stmt *row, ProtobufCMessage *message) {
    for (int i = 0; i < sqlite3_column_count(row); i++)
        read_named(reader, sqlite3_column_name(row, i), sqlite3_column_value(row, i), message);
}

static void read_part(struct reader *reader, const char *metric,
                      const ProtobufCFieldDescriptor *field, ProtobufCMessage *message) {
    struct buffer values = {0};
    sqlite3_stmt *rows = select_all(reader->source, metric, field->name);
    while (next_row(reader->source, rows)) {
        ProtobufCMessage *part = new_message(reader->source, field->descriptor);
        if (!part)
            break;
        read_row(reader, rows, part);
        append_value(&values, field, &(union field_value){.pointer = part});
    }
    sqlite3_finalize(rows);
    store_values(reader->source, field, &values, (char *)message);
}

ProtobufCMessage *metric_read(const struct metric_source *source, const char *name,
                              const ProtobufCMessageDescriptor *descriptor) {
    struct reader reader = {source};
    ProtobufCMessage *message = new_message(source, descriptor);
    bool has_plain_fields = false;
    for (unsigned i = 0; message && i < descriptor->n_fields && !source->error->code; i++) {
        if (descriptor->fields[i].type == PROTOBUF_C_TYPE_MESSAGE)
            read_part(&reader, name, &descriptor->fields[i], message);
        else
            has_plain_fields = true;
    }
    sqlite3_stmt *row = has_plain_fields ? select_all(source, name, NULL) : NULL;
    if (next_row(source, row))
        read_row(&reader, row, message);
    sqlite3_finalize(row);
    for (size_t i = 0; i < MAX_NESTING; i++)
        sqlite3_finalize(reader.members[i]);
    return source->error->code ? NULL : message;
}
