#include "parsers/trackers/ftrace/event_args.h"

#include "base/varint.h"
#include "parsers/input/wire.h"

/* A decoder's state is one of these per field. */
struct kept_field {
    string_id name;
    uint32_t name_mark;
    enum ftrace_field_type type;
};

/* It differs for nearly any two fields of an event, and is quicker to compare than their names. */
static uint32_t mark_of(struct bytes name) {
    return name.size ? (uint32_t)name.size << 16 | (uint8_t)name.data[0] << 8 |
                           (uint8_t)name.data[name.size - 1]
                     : 0;
}

/* The number of the field with that name, or 0. */
static ALWAYS_INLINE size_t field_named(const struct string_pool *strings, struct bytes state,
                                        struct bytes name) {
    const struct kept_field *fields = (const struct kept_field *)state.data;
    uint32_t mark = mark_of(name);
    for (size_t i = 0; (i + 1) * sizeof *fields <= state.size; i++)
        if (fields[i].name_mark == mark &&
            bytes_equal(name, string_pool_get(strings, fields[i].name)))
            return i + 1;
    return 0;
}

static struct arg arg_of_field(const struct string_pool *strings, struct kept_field kept,
                               struct wire_field field) {
    struct arg arg = {.key = string_pool_get(strings, kept.name), .key_id = kept.name};
    if (kept.type == FTRACE_TEXT || (kept.type == FTRACE_SYMBOL && field.bytes.data)) {
        struct bytes text = wire_text(field);
        arg.type = ARG_STRING;
        arg.value = value_text(bytes_first(text, bytes_find_char(text, '\0')));
    } else if (kept.type == FTRACE_REAL) {
        arg.type = ARG_REAL;
        arg.value = value_real(wire_real(field));
    } else if (kept.type == FTRACE_ZIGZAG) {
        arg.type = ARG_INT;
        arg.value = value_int(wire_sint64(field));
    } else {
        arg.type = kept.type == FTRACE_SIGNED ? ARG_INT : ARG_UINT;
        arg.value = value_int(wire_int64(field));
    }
    return arg;
}

static void decode_message(const struct string_pool *strings, struct bytes state, struct bytes raw,
                           const struct arg_visitor *visitor) {
    const struct kept_field *fields = (const struct kept_field *)state.data;
    size_t count = state.size / sizeof *fields;
    size_t wanted = visitor->only_key.data ? field_named(strings, state, visitor->only_key) : 0;
    if (visitor->only_key.data && !wanted)
        return;
    WIRE_FOR_EACH (field, raw) {
        if (wanted ? field.number != wanted : field.number > count)
            continue;
        if (fields[field.number - 1].type != FTRACE_UNUSED) {
            struct arg arg = arg_of_field(strings, fields[field.number - 1], field);
            visitor->visit(visitor->context, &arg);
        }
    }
}

static void decode_packed(const struct string_pool *strings, struct bytes state, struct bytes raw,
                          const struct arg_visitor *visitor) {
    const struct kept_field *fields = (const struct kept_field *)state.data;
    bool wants_all = !visitor->only_key.data;
    size_t last =
        wants_all ? state.size / sizeof *fields : field_named(strings, state, visitor->only_key);
    const char *at = raw.data;
    size_t number = 1;
    for (; !wants_all && number < last; at++)
        number += (uint8_t)*at < 0x80;
    for (; number <= last; number++) {
        int64_t value = zigzag_decode(varint_take(&at));
        struct kept_field kept = fields[number - 1];
        if (kept.type == FTRACE_UNUSED)
            continue;
        struct arg arg = {.key = string_pool_get(strings, kept.name),
                          .key_id = kept.name,
                          .type = ARG_INT,
                          .value = value_int(value)};
        if (kept.type == FTRACE_TEXT) {
            arg.type = ARG_STRING;
            arg.text_id = (string_id)value;
            arg.value = value_text(string_pool_get(strings, arg.text_id));
        }
        visitor->visit(visitor->context, &arg);
    }
}

static uint32_t new_decoder(struct trace *trace, arg_decode *decode,
                            const struct ftrace_field *fields, size_t count, uint32_t absent) {
    uint32_t decoder = arg_store_new_decoder(&trace->args, decode, NO_BYTES);
    struct buffer *state = arg_store_decoder_state(&trace->args, decoder);
    for (size_t i = 0; state && i < count; i++) {
        string_id name = trace_intern(trace, fields[i].name);
        struct kept_field kept = {name, mark_of(trace_text(trace, name)),
                                  i + 1 == absent ? FTRACE_UNUSED : fields[i].type};
        buffer_append(state, (struct bytes){(const char *)&kept, sizeof kept});
    }
    return decoder;
}

uint32_t ftrace_message_decoder(struct trace *trace, const struct ftrace_field *fields,
                                size_t count) {
    return new_decoder(trace, decode_message, fields, count, 0);
}

uint32_t ftrace_packed_decoder(struct trace *trace, const struct ftrace_field *fields, size_t count,
                               uint32_t absent) {
    return new_decoder(trace, decode_packed, fields, count, absent);
}
