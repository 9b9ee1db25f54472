/* Makes kinds of event from their descriptors, binds handlers to them, and decodes their args. */
#include "parsers/trackers/ftrace/event_kinds.h"

#include "parsers/trackers/ftrace/event.h"

static struct arg arg_of_field(const struct ftrace_field *described, struct wire_field field) {
    struct arg arg = {.key = described->name};
    if (described->type == FTRACE_TEXT || (described->type == FTRACE_SYMBOL && field.bytes.data)) {
        struct bytes text = wire_text(field);
        arg.type = ARG_STRING;
        arg.value = value_text(bytes_first(text, bytes_find_char(text, '\0')));
    } else if (described->type == FTRACE_REAL) {
        arg.type = ARG_REAL;
        arg.value = value_real(wire_real(field));
    } else if (described->type == FTRACE_ZIGZAG) {
        arg.type = ARG_INT;
        arg.value = value_int(wire_sint64(field));
    } else {
        arg.type = described->type == FTRACE_SIGNED ? ARG_INT : ARG_UINT;
        arg.value = value_int(wire_int64(field));
    }
    return arg;
}

static void decode_args(const void *state, struct bytes raw, const struct arg_visitor *visitor) {
    const struct ftrace_kind *kind = state;
    uint32_t wanted = 0;
    if (visitor->only_key.data) {
        wanted = ftrace_kind_field(kind, visitor->only_key);
        if (!wanted)
            return;
    }
    WIRE_FOR_EACH (field, raw) {
        if (wanted ? field.number != wanted : field.number > kind->field_count)
            continue;
        const struct ftrace_field *described = &kind->fields[field.number - 1];
        if (described->type != FTRACE_UNUSED) {
            struct arg arg = arg_of_field(described, field);
            visitor->visit(visitor->context, &arg);
        }
    }
}

static void destroy_kind(void *state) {
    struct ftrace_kind *kind = state;
    VEC_FREE(&kind->bindings);
    mem_free(kind);
}

struct ftrace_kind *ftrace_kind_create(struct trace *trace, struct bytes name,
                                       uint32_t field_count) {
    unsigned failures_before = mem_failures();
    struct ftrace_kind *kind = mem_zalloc(1, sizeof *kind + field_count * sizeof kind->fields[0]);
    if (!kind)
        return NULL;
    kind->name_id = trace_intern(trace, name);
    kind->name = trace_text(trace, kind->name_id);
    kind->field_count = field_count;
    /* If memory runs out, the store has already destroyed the kind. */
    uint32_t decoder =
        arg_store_add_decoder(&trace->args, (struct arg_decoder){decode_args, kind, destroy_kind});
    if (mem_failures() != failures_before)
        return NULL;
    kind->decoder = decoder;
    return kind;
}

static bool names_event(const char *patterns, struct bytes name) {
    for (struct bytes rest = bytes_of(patterns); rest.size;) {
        struct bytes pattern = bytes_take_word(&rest);
        size_t prefix_size = pattern.size - 1;
        if (bytes_ends_with(pattern, "*")
                ? bytes_equal(bytes_first(pattern, prefix_size), bytes_first(name, prefix_size))
                : bytes_equal(pattern, name))
            return true;
    }
    return false;
}

static void bind_handler(struct ftrace_kind *kind, const struct ftrace_handler *handler,
                         const char *patterns, const void *data) {
    if (names_event(patterns, kind->name)) {
        VEC_PUSH(&kind->bindings, (struct ftrace_binding){handler, data});
        kind->retimed |= handler->retime != NULL;
    }
}

static void bind_handlers(struct ftrace_kind *kind) {
    REGISTRY_FOR_EACH (ftrace_handlers, entry) {
        const struct ftrace_handler *handler = *entry;
        bind_handler(kind, handler, handler->events, handler->data);
        for (size_t i = 0; i < handler->row_count; i++) {
            const void *row = (const char *)handler->rows + i * handler->row_size;
            bind_handler(kind, handler, *(const char *const *)row, row);
        }
    }
}

enum ftrace_field_type ftrace_field_type_of(uint64_t field_kind) {
    static const uint8_t types[] = {
        [KIND_DOUBLE] = FTRACE_REAL,      [KIND_FLOAT] = FTRACE_REAL,
        [KIND_INT64] = FTRACE_SIGNED,     [KIND_UINT64] = FTRACE_UNSIGNED,
        [KIND_INT32] = FTRACE_SIGNED,     [KIND_FIXED64] = FTRACE_UNSIGNED,
        [KIND_FIXED32] = FTRACE_UNSIGNED, [KIND_BOOL] = FTRACE_SIGNED,
        [KIND_STRING] = FTRACE_TEXT,      [KIND_BYTES] = FTRACE_TEXT,
        [KIND_UINT32] = FTRACE_UNSIGNED,  [KIND_ENUM] = FTRACE_SIGNED,
        [KIND_SFIXED32] = FTRACE_SIGNED,  [KIND_SFIXED64] = FTRACE_SIGNED,
        [KIND_SINT32] = FTRACE_ZIGZAG,    [KIND_SINT64] = FTRACE_ZIGZAG,
    };
    return field_kind < ARRAY_COUNT(types) ? types[field_kind] : FTRACE_UNUSED;
}

static struct ftrace_kind *make_known_kind(struct trace *trace,
                                           const struct descriptor_member *event) {
    const struct descriptor *message = descriptor_of_field(event);
    uint32_t field_count = 0;
    DESCRIPTOR_FOR_EACH(field, message)
    field_count = field->number;
    struct ftrace_kind *kind = ftrace_kind_create(trace, descriptor_text(event->name), field_count);
    if (!kind)
        return NULL;
    kind->number = event->number;
    DESCRIPTOR_FOR_EACH(field, message) {
        bool is_symbol = field->meaning == MEANS_KERNEL_SYMBOL;
        kind->fields[field->number - 1] =
            (struct ftrace_field){descriptor_text(field->name),
                                  is_symbol ? FTRACE_SYMBOL : ftrace_field_type_of(field->kind)};
        if (is_symbol)
            kind->symbol_field = field->number;
    }
    bind_handlers(kind);
    return kind;
}

static void init(void *state, struct machine *machine) {
    struct ftrace_kinds *kinds = state;
    kinds->trace = machine->trace;
    kinds->events = descriptor_find(BYTES(FTRACE_FULL_NAME));
}

struct ftrace_kinds *ftrace_kinds_of(struct importer *importer) {
    static const struct component component = {.size = sizeof(struct ftrace_kinds), .init = init};
    return machine_component(importer->host, &component);
}

struct ftrace_kind *ftrace_look_for_kind(struct ftrace_kinds *kinds, uint32_t number) {
    const struct descriptor_member *event = descriptor_member(kinds->events, number);
    if (!event || event->kind != KIND_MESSAGE)
        return NULL;
    return kinds->by_number[number] = make_known_kind(kinds->trace, event);
}

struct ftrace_kind *ftrace_kind_by_name(struct ftrace_kinds *kinds, struct bytes name) {
    DESCRIPTOR_FOR_EACH(event, kinds->events)
    if (bytes_equal(descriptor_text(event->name), name))
        return ftrace_kind_by_number(kinds, event->number);
    return NULL;
}
