#include "parsers/trackers/ftrace/dispatch.h"

#include "parsers/load/metadata.h"

DEFINE_STAT(ftrace_cpu_has_data_loss, STAT_DATA_LOSS,
            "1 for each CPU whose kernel buffer overflowed, so that ftrace events are missing.",
            .advice =
                "Raise buffer_size_kb or lower drain_period_ms in ftrace_config (with atrace, "
                "raise -b), or record fewer kinds of event.",
            .from_trace = true, .indexed = true);
DEFINE_STAT(systrace_parse_failure, STAT_ERROR,
            "Lines of ftrace text, or atrace marks, that were not in any known form.",
            .advice = "If they are text that a program wrote to trace_marker, nothing is missing. "
                      "Otherwise record again with ftrace's default options.");

static void init(void *state, struct machine *machine) {
    struct ftrace_dispatcher *dispatcher = state;
    dispatcher->trace = machine->trace;
    dispatcher->table = ftrace_event_table(machine->trace);
}

static void destroy(void *state) {
    struct ftrace_dispatcher *dispatcher = state;
    args_free(&dispatcher->args);
}

static const struct component dispatcher_component = {
    .size = sizeof(struct ftrace_dispatcher), .init = init, .destroy = destroy};

struct ftrace_dispatcher *ftrace_dispatcher_of(struct machine *machine) {
    return machine_component(machine, &dispatcher_component);
}

static string_id symbol_of(const struct ftrace_event *event, struct wire_field field) {
    if (field.bytes.data)
        return trace_intern(event->trace, field.bytes);
    return event->symbols ? event->symbols->find(event->symbols->context, field.value)
                          : NULL_STRING;
}

string_id ftrace_symbol(const struct ftrace_event *event, const char *name) {
    return symbol_of(event, ftrace_field(event, name));
}

static void add_undecoded(const struct ftrace_kind *kind, struct bytes fields, struct args *args) {
    if (fields.size)
        args_add_deferred(args, kind->decoder, fields);
}

/* The symbols are gone when the load ends, so that field cannot wait to be decoded. */
static void add_args_with_symbol(const struct ftrace_event *event, struct args *args) {
    const struct ftrace_kind *kind = event->kind;
    struct bytes unadded = event->payload;
    struct wire_field field;
    for (struct bytes rest = unadded, at = rest; wire_next(&rest, &field); at = rest) {
        string_id symbol =
            field.number == kind->symbol_field ? symbol_of(event, field) : NULL_STRING;
        if (!symbol)
            continue;
        add_undecoded(kind, bytes_first(unadded, unadded.size - at.size), args);
        args_add_string(args, trace_intern(event->trace, kind->fields[field.number - 1].name),
                        symbol);
        unadded = rest;
    }
    add_undecoded(kind, unadded, args);
}

/* Adds the fields of an event that names them itself, and returns its name. */
static string_id read_self_describing(const struct ftrace_event *event, struct args *args) {
    struct trace *trace = event->trace;
    WIRE_FOR_EACH (entry, event->payload) {
        if (entry.number != SELF_DESCRIBING_FIELD)
            continue;
        struct wire_field field[NAMED_VALUE_FIELD_LIMIT];
        wire_index(entry.bytes, field, ARRAY_COUNT(field));
        string_id key = trace_intern(trace, wire_text(field[NAMED_VALUE_NAME]));
        struct wire_field number = field[NAMED_VALUE_INT_VALUE].number
                                       ? field[NAMED_VALUE_INT_VALUE]
                                       : field[NAMED_VALUE_UINT_VALUE];
        if (number.number)
            args_add_int(args, key, wire_int64(number));
        else if (field[NAMED_VALUE_STR_VALUE].number)
            args_add_string(args, key,
                            trace_intern(trace, wire_text(field[NAMED_VALUE_STR_VALUE])));
    }
    return trace_intern(trace, wire_text(wire_find(event->payload, SELF_DESCRIBING_EVENT_NAME)));
}

static void store_message(struct ftrace_dispatcher *dispatcher, const struct ftrace_event *event,
                          struct recent_message *recent) {
    if (event->kind->symbol_field) {
        /* In another sequence the same bytes may mean another symbol, so they are not kept. */
        add_args_with_symbol(event, &dispatcher->args);
        *recent = (struct recent_message){
            .arg_set = arg_store_commit(&event->trace->args, &dispatcher->args)};
        return;
    }
    if (event->kind->number == FTRACE_GENERIC)
        recent->memo.texts[0] = read_self_describing(event, &dispatcher->args);
    else
        add_undecoded(event->kind, event->payload, &dispatcher->args);
    ftrace_store_args(dispatcher, recent);
}

static ALWAYS_INLINE void call_handler(struct ftrace_event *event,
                                       const struct ftrace_binding *binding) {
    event->handler = binding->handler;
    event->data = binding->data;
    binding->handler->parse(event);
}

static __attribute__((noinline)) void decode_for_handlers(struct ftrace_event *event,
                                                          struct recent_message *recent) {
    const struct ftrace_kind *kind = event->kind;
    struct wire_field fields[FTRACE_MAX_FIELDS + 1];
    ftrace_index_fields(event, fields);
    for (size_t i = 0; i < kind->bindings.count; i++)
        if (!kind->bindings.items[i].handler->retime)
            call_handler(event, &kind->bindings.items[i]);
    event->fields = NULL;
    recent->has_memo = kind->bindings.count == 1 && kind->bindings.items[0].handler->keeps_memo;
}

void ftrace_dispatch(struct ftrace_dispatcher *dispatcher, struct ftrace_event *event, int64_t ucpu,
                     bool row_only) {
    const struct ftrace_kind *kind = event->kind;
    bool is_new;
    struct recent_message *recent =
        ftrace_recall(dispatcher, kind->decoder, event->payload, &is_new);
    if (is_new)
        store_message(dispatcher, event, recent);
    string_id name = kind->number == FTRACE_GENERIC ? recent->memo.texts[0] : kind->name_id;
    ftrace_add_row(dispatcher->table,
                   (struct ftrace_row){event->ts, name, event->utid, ucpu, recent->arg_set});
    if (row_only || !kind->bindings.count)
        return;
    event->memo = &recent->memo;
    if (recent->has_memo)
        call_handler(event, kind->bindings.items);
    else
        decode_for_handlers(event, recent);
}

struct bytes ftrace_system_fact(struct machine *machine, const char *name) {
    struct value value = metadata_get(machine, METADATA_OF_MACHINE, bytes_of(name));
    return value.type == VALUE_TEXT ? value.bytes : NO_BYTES;
}
