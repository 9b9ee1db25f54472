/* Makes kinds of event from their descriptors, and binds handlers to them. */
#include "parsers/trackers/ftrace/event_kinds.h"

#include "parsers/trackers/ftrace/handler.h"

struct ftrace_kind *ftrace_kind_create(struct ftrace_kinds *kinds, struct bytes name,
                                       const struct ftrace_field *fields, uint32_t field_count) {
    struct ftrace_kind *kind = mem_zalloc(1, sizeof *kind + field_count * sizeof *fields);
    if (!kind || !VEC_PUSH(&kinds->all, kind)) {
        mem_free(kind);
        return NULL;
    }
    kind->name_id = trace_intern(kinds->trace, name);
    kind->name = trace_text(kinds->trace, kind->name_id);
    kind->field_count = field_count;
    memcpy(kind->fields, fields, field_count * sizeof *fields);
    kind->decoder = ftrace_message_decoder(kinds->trace, fields, field_count);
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

static struct ftrace_kind *make_known_kind(struct ftrace_kinds *kinds,
                                           const struct descriptor_member *event) {
    struct ftrace_field fields[FTRACE_MAX_FIELDS] = {0};
    uint32_t field_count = 0;
    uint32_t symbol_field = 0;
    DESCRIPTOR_FOR_EACH(field, descriptor_of_field(event)) {
        bool is_symbol = field->meaning == MEANS_KERNEL_SYMBOL;
        if (field->number > FTRACE_MAX_FIELDS)
            break;
        field_count = field->number;
        fields[field->number - 1] =
            (struct ftrace_field){descriptor_text(field->name),
                                  is_symbol ? FTRACE_SYMBOL : ftrace_field_type_of(field->kind)};
        if (is_symbol)
            symbol_field = field->number;
    }
    struct ftrace_kind *kind =
        ftrace_kind_create(kinds, descriptor_text(event->name), fields, field_count);
    if (!kind)
        return NULL;
    kind->number = event->number;
    kind->symbol_field = symbol_field;
    bind_handlers(kind);
    return kind;
}

static void destroy(void *state) {
    struct ftrace_kinds *kinds = state;
    VEC_FOR_EACH (&kinds->all, kind) {
        VEC_FREE(&(*kind)->bindings);
        mem_free(*kind);
    }
    VEC_FREE(&kinds->all);
}

static void init(void *state, struct machine *machine) {
    struct ftrace_kinds *kinds = state;
    kinds->trace = machine->trace;
    kinds->events = descriptor_find(BYTES(FTRACE_FULL_NAME));
}

struct ftrace_kinds *ftrace_kinds_of(struct importer *importer) {
    static const struct component component = {
        .size = sizeof(struct ftrace_kinds), .init = init, .destroy = destroy};
    return load_component(importer, &component);
}

struct ftrace_kind *ftrace_look_for_kind(struct ftrace_kinds *kinds, uint32_t number) {
    const struct descriptor_member *event = descriptor_member(kinds->events, number);
    if (!event || event->kind != KIND_MESSAGE)
        return NULL;
    return kinds->by_number[number] = make_known_kind(kinds, event);
}

struct ftrace_kind *ftrace_kind_by_name(struct ftrace_kinds *kinds, struct bytes name) {
    DESCRIPTOR_FOR_EACH(event, kinds->events)
    if (bytes_equal(descriptor_text(event->name), name))
        return ftrace_kind_by_number(kinds, event->number);
    return NULL;
}
