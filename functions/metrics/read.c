/* Fills a metric's message from tables. It recurses as deep as the library's tables nest, which
 * a trace has no say in. */
#include <math.h>

#include "functions/metrics/message.h"

/* The row that a message is read from. */
struct message_row {
    const char *table;
    sqlite3_stmt *statement; /* NULL for an outermost message that needs no table */
};

static ProtobufCMessage *read_message(const struct metric_source *source,
                                      const ProtobufCMessageDescriptor *descriptor,
                                      struct message_row row);

static bool comes_from_column(const ProtobufCFieldDescriptor *field) {
    return field->label != PROTOBUF_C_LABEL_REPEATED && field->type != PROTOBUF_C_TYPE_MESSAGE;
}

static int find_column(sqlite3_stmt *statement, const char *name) {
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        if (bytes_is(bytes_of(sqlite3_column_name(statement, i)), name))
            return i;
    }
    return -1;
}

static sqlite3_stmt *select_all(const struct metric_source *source, const char *table,
                                const char *condition) {
    struct buffer sql = {0};
    buffer_append_text(&sql, "SELECT * FROM ");
    buffer_append_quoted(&sql, bytes_of(source->schema), '"');
    buffer_printf(&sql, ".%s WHERE %s", table, condition);
    sqlite3_stmt *statement = host_prepare(source->db, buffer_bytes(&sql), source->error);
    buffer_free(&sql);
    return statement;
}

/* The rows of an inner table that belong to the outer row. */
static sqlite3_stmt *select_inner(const struct metric_source *source, const char *table,
                                  struct message_row outer) {
    sqlite3_stmt *rows = select_all(source, table, "1");
    int id = find_column(outer.statement, "id");
    if (id < 0 || find_column(rows, "parent_id") < 0)
        return rows;
    sqlite3_finalize(rows);
    rows = select_all(source, table, "parent_id = ?");
    if (rows)
        sqlite3_bind_int64(rows, 1, sqlite3_column_int64(outer.statement, id));
    return rows;
}

static bool next_row(const struct metric_source *source, sqlite3_stmt *rows) {
    if (!rows || source->error->code)
        return false;
    int status = sqlite3_step(rows);
    return host_check(source->db, status, source->error) && status == SQLITE_ROW;
}

/* One value of a field, as protobuf-c holds it. */
union field_value {
    int32_t narrow;
    int64_t wide;
    float single;
    double real;
    const void *pointer;
};

/* False if the column holds nothing to keep. */
static bool read_column(const struct metric_source *source, const ProtobufCFieldDescriptor *field,
                        struct message_row row, const char *name, union field_value *value) {
    int column = find_column(row.statement, name);
    if (column < 0)
        return error_set(source->error, "table %s has no column %s", row.table, name);
    if (sqlite3_column_type(row.statement, column) == SQLITE_NULL)
        return false;
    switch (field->type) {
    case PROTOBUF_C_TYPE_BOOL:
        value->narrow = sqlite3_column_int64(row.statement, column) != 0;
        return true;
    case PROTOBUF_C_TYPE_ENUM:
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_UINT32:
        value->narrow = sqlite3_column_int(row.statement, column);
        return true;
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_UINT64:
        value->wide = sqlite3_column_int64(row.statement, column);
        return true;
    case PROTOBUF_C_TYPE_FLOAT:
        value->single = (float)sqlite3_column_double(row.statement, column);
        return isfinite(value->single);
    case PROTOBUF_C_TYPE_DOUBLE:
        value->real = sqlite3_column_double(row.statement, column);
        return isfinite(value->real);
    case PROTOBUF_C_TYPE_STRING: {
        const char *text = (const char *)sqlite3_column_text(row.statement, column);
        if (!text)
            return error_set_memory(source->error);
        value->pointer = arena_copy(source->arena, bytes_of(text)).data;
        return value->pointer != NULL;
    }
    default:
        return error_set(source->error, "field %s has a type that metrics cannot use", field->name);
    }
}

/* The values of a field that has a table, end to end. */
static void read_inner_table(const struct metric_source *source,
                             const ProtobufCFieldDescriptor *field, struct message_row outer,
                             struct buffer *values) {
    struct buffer table = {0};
    buffer_printf(&table, "%s_%s", outer.table, field->name);
    struct message_row row = {.table = buffer_text(&table)};
    row.statement = select_inner(source, row.table, outer);
    while (next_row(source, row.statement)) {
        union field_value value = {0};
        if (field->type == PROTOBUF_C_TYPE_MESSAGE)
            value.pointer = read_message(source, field->descriptor, row);
        if (field->type == PROTOBUF_C_TYPE_MESSAGE
                ? value.pointer != NULL
                : read_column(source, field, row, "value", &value))
            buffer_append(values, (struct bytes){(const char *)&value, field_value_size(field)});
        if (field->label != PROTOBUF_C_LABEL_REPEATED)
            break;
    }
    sqlite3_finalize(row.statement);
    buffer_free(&table);
}

static void store_list(const struct metric_source *source, const ProtobufCFieldDescriptor *field,
                       struct bytes values, char *message) {
    void *list = arena_alloc(source->arena, values.size);
    size_t count = values.size / field_value_size(field);
    if (list) {
        memcpy(list, values.data, values.size);
        memcpy(message + field->offset, (const void *)&list, sizeof list);
        memcpy(message + field->quantifier_offset, &count, sizeof count);
    }
}

static void store_value(const ProtobufCFieldDescriptor *field, const void *value, char *message) {
    const protobuf_c_boolean present = true;
    memcpy(message + field->offset, value, field_value_size(field));
    if (field->label == PROTOBUF_C_LABEL_OPTIONAL && !field_is_pointer(field))
        memcpy(message + field->quantifier_offset, &present, sizeof present);
}

static void read_field(const struct metric_source *source, const ProtobufCFieldDescriptor *field,
                       struct message_row row, char *message) {
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
        error_set(source->error, "field %s is in a oneof, which metrics cannot use", field->name);
    } else if (comes_from_column(field)) {
        union field_value value;
        if (read_column(source, field, row, field->name, &value))
            store_value(field, &value, message);
    } else {
        struct buffer values = {0};
        read_inner_table(source, field, row, &values);
        if (values.size && field->label == PROTOBUF_C_LABEL_REPEATED)
            store_list(source, field, buffer_bytes(&values), message);
        else if (values.size)
            store_value(field, values.data, message);
        buffer_free(&values);
    }
}

static ProtobufCMessage *new_message(const struct metric_source *source,
                                     const ProtobufCMessageDescriptor *descriptor) {
    ProtobufCMessage *message = arena_alloc(source->arena, descriptor->sizeof_message);
    if (message)
        protobuf_c_message_init(descriptor, message);
    return message;
}

static ProtobufCMessage *read_message(const struct metric_source *source,
                                      const ProtobufCMessageDescriptor *descriptor,
                                      struct message_row row) {
    ProtobufCMessage *message = new_message(source, descriptor);
    for (unsigned i = 0; message && i < descriptor->n_fields && !source->error->code; i++)
        read_field(source, &descriptor->fields[i], row, (char *)message);
    return message;
}

ProtobufCMessage *metric_read(const struct metric_source *source, const char *name,
                              const ProtobufCMessageDescriptor *descriptor) {
    bool needs_table = false;
    for (unsigned i = 0; i < descriptor->n_fields; i++)
        needs_table |= comes_from_column(&descriptor->fields[i]);
    struct message_row row = {name, needs_table ? select_all(source, name, "1") : NULL};
    ProtobufCMessage *message = !needs_table || next_row(source, row.statement)
                                    ? read_message(source, descriptor, row)
                                    : new_message(source, descriptor);
    sqlite3_finalize(row.statement);
    return source->error->code ? NULL : message;
}
