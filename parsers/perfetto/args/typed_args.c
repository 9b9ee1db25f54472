/* Turns any message of a known type into args, with no code for that type. */
#include <inttypes.h>

#include "base/base64.h"
#include "parsers/load/stats.h"
#include "parsers/perfetto/args/arg_writer.h"
#include "parsers/trackers/process_tracker.h"
#include "protos/perfetto/track_event/event.pb.h"

DEFINE_STAT(unknown_extension_fields, STAT_ERROR,
            "Fields of track events that are not args because their type is unknown.",
            .advice = "Put the descriptors of your TrackEvent extensions in the trace, in an "
                      "extension_descriptor packet.");

static bool load_types(struct arg_writer *writer) {
    if (UNLIKELY(!writer->types)) {
        writer->types = type_pool_of(writer->machine->importer);
        if (!writer->types)
            return false;
        writer->event_type = types_find(writer->types, NO_BYTES, BYTES(TRACK_EVENT_FULL_NAME));
        writer->annotation_type =
            types_find(writer->types, NO_BYTES, BYTES(DEBUG_ANNOTATION_FULL_NAME));
        special_fields_init(writer);
    }
    return writer->event_type && writer->annotation_type;
}

static const struct proto_member *enum_value(struct arg_writer *writer,
                                             const struct proto_member *field, uint32_t number) {
    return field->type && field->type->is_enum ? types_member(writer->types, field->type, number)
                                               : NULL;
}

/* An array of the names of the bits, and then those without a name as one number. */
static void write_flags(struct arg_writer *writer, struct arg_key key,
                        const struct proto_member *field, uint64_t bits) {
    uint32_t count = 0;
    for (uint32_t bit = 1; bit; bit <<= 1) {
        const struct proto_member *flag = bits & bit ? enum_value(writer, field, bit) : NULL;
        if (!flag)
            continue;
        args_add(&writer->args, arg_writer_item(writer, key, count++), ARG_STRING, flag->name_id);
        bits ^= bit;
    }
    if (bits)
        args_add(&writer->args, arg_writer_item(writer, key, count), ARG_STRING,
                 trace_intern_printf(writer->trace, "0x%" PRIx64, bits));
}

/* "caller_pid" gives "caller_upid", and "owner" gives "owner_upid". */
static string_id unique_id_key(struct trace *trace, string_id key, const char *id) {
    struct bytes text = trace_text(trace, key);
    bool replace = bytes_ends_with(text, id);
    text.size -= replace ? strlen(id) : 0;
    return trace_intern_printf(trace, "%.*s%su%s", BYTES_FORMAT(text), replace ? "" : "_", id);
}

static void write_unique_id(struct arg_writer *writer, struct arg_key key, const char *id,
                            row_id row) {
    if (row != NO_ROW)
        args_add(&writer->args,
                 (struct arg_key){unique_id_key(writer->trace, key.key, id),
                                  unique_id_key(writer->trace, key.flat, id)},
                 ARG_INT, row);
}

static void write_integer(struct arg_writer *writer, struct arg_key key,
                          const struct proto_member *field, int64_t value, uint64_t bits) {
    if (field->meaning == MEANS_FLAGS && field->type) {
        write_flags(writer, key, field, bits);
        return;
    }
    args_add(&writer->args, key, ARG_INT, (uint64_t)value);
    if (field->meaning == MEANS_PID)
        write_unique_id(writer, key, "pid", process_find(writer->machine, value));
    else if (field->meaning == MEANS_TID)
        write_unique_id(writer, key, "tid", thread_find(writer->machine, value));
}

static void write_scalar(struct arg_writer *writer, struct arg_key key,
                         const struct proto_member *field, struct wire_field wire) {
    const struct proto_member *named;
    switch (field->kind) {
    case KIND_INT32:
    case KIND_SFIXED32:
        write_integer(writer, key, field, wire_int32(wire), wire_uint32(wire));
        break;
    case KIND_INT64:
    case KIND_SFIXED64:
        write_integer(writer, key, field, wire_int64(wire), wire.value);
        break;
    case KIND_SINT32:
    case KIND_SINT64:
        args_add(&writer->args, key, ARG_INT, (uint64_t)wire_sint64(wire));
        break;
    case KIND_UINT32:
    case KIND_FIXED32:
        args_add(&writer->args, key, ARG_UINT, wire_uint32(wire));
        break;
    case KIND_BOOL:
        args_add(&writer->args, key, ARG_BOOL, wire.value != 0);
        break;
    case KIND_DOUBLE:
    case KIND_FLOAT:
        args_add(&writer->args, key, ARG_REAL, arg_real_payload(wire_real(wire)));
        break;
    case KIND_STRING:
        arg_writer_text(writer, key, wire_text(wire));
        break;
    case KIND_BYTES:
        writer->text.size = 0;
        base64_append(&writer->text, wire.bytes);
        arg_writer_text(writer, key, buffer_bytes(&writer->text));
        break;
    case KIND_ENUM:
        named = enum_value(writer, field, wire_uint32(wire));
        args_add(&writer->args, key, ARG_STRING,
                 named ? named->name_id
                       : trace_intern_printf(writer->trace, "%" PRId32, wire_int32(wire)));
        break;
    default:
        args_add(&writer->args, key, ARG_UINT, wire.value);
    }
}

/* A message whose fields are being written. */
struct level {
    struct arg_key key;
    struct bytes message;
    uint64_t serial;
};

/* Recursive: MAX_ARG_DEPTH bounds it. */
static bool write_message(struct arg_writer *writer, struct arg_key key,
                          const struct proto_type *type, struct bytes message);

static bool write_value(struct arg_writer *writer, const struct level *level,
                        const struct proto_member *field, struct wire_field wire) {
    if (field->type == writer->annotation_type)
        return write_annotation(writer, level->key, wire.bytes);
    struct arg_key key = arg_writer_member(writer, level->key, field->name_id);
    if (field->repeated)
        key = arg_writer_item(writer, key,
                              arg_writer_next_repeat(writer, level->serial, wire.number));
    if (field->kind == KIND_MESSAGE)
        return write_message(writer, key, field->type, wire.bytes);
    if (!write_special_field(writer, key, wire, level->message))
        write_scalar(writer, key, field, wire);
    return true;
}

static bool write_field(struct arg_writer *writer, const struct level *level,
                        const struct proto_type *type, struct wire_field wire) {
    const struct proto_member *field = types_member(writer->types, type, wire.number);
    if (!field) {
        stats_count(writer->machine, &stat_unknown_extension_fields);
        return true;
    }
    if (wire.type != WIRE_BYTES || !field->repeated || wire_type_of(field->kind) == WIRE_BYTES)
        return write_value(writer, level, field, wire);
    struct wire_field item = {wire.number, wire_type_of(field->kind)};
    while (wire_next_packed_as(&wire.bytes, item.type, &item.value))
        write_value(writer, level, field, item);
    return true;
}

static bool write_message(struct arg_writer *writer, struct arg_key key,
                          const struct proto_type *type, struct bytes message) {
    if (!type || type->is_enum || writer->depth >= MAX_ARG_DEPTH)
        return false;
    if (!message.size)
        args_add(&writer->args, key, ARG_NULL, 0);
    struct level level = {key, message, ++writer->message_serial};
    bool sound = true;
    writer->depth++;
    for (struct wire_field wire; sound && wire_next(&message, &wire);)
        sound = write_field(writer, &level, type, wire);
    writer->depth--;
    return sound;
}

bool write_named_message(struct arg_writer *writer, struct arg_key key, struct bytes type_name,
                         struct bytes message) {
    if (!load_types(writer))
        return false;
    const struct proto_type *type = types_find(writer->types, NO_BYTES, type_name);
    return type == writer->annotation_type ? write_annotation(writer, key, message)
                                           : write_message(writer, key, type, message);
}

bool write_typed_fields(struct arg_writer *writer, struct bytes event, bool (*is_typed)(uint32_t)) {
    if (!load_types(writer))
        return false;
    struct level level = {.message = event, .serial = ++writer->message_serial};
    WIRE_FOR_EACH (wire, event)
        if (is_typed(wire.number) && !write_field(writer, &level, writer->event_type, wire))
            return false;
    return true;
}
