#include "parsers/trackers/ftrace/dispatch.h"

#include "base/hash.h"
#include "parsers/load/metadata.h"

DEFINE_STAT(ftrace_cpu_has_data_loss, STAT_DATA_LOSS,
            "1 for each CPU whose kernel buffer overflowed, so that ftrace events are missing.",
            .advice =
                "Raise buffer_size_kb or lower drain_period_ms in ftrace_config (with atrace, "
                "raise -b), or record fewer kinds of event.",
            .from_trace = true, .indexed = true);
DEFINE_STAT(systrace_parse_failure, STAT_ERROR,
            "Lines of ftrace text, or atrace marks, that were not in any known form.",
            .advice = "Record again with ftrace's default options.");

static void init(void *state, struct machine *machine) {
    struct ftrace_dispatcher *dispatcher = state;
    dispatcher->trace = machine->trace;
    dispatcher->rows = ftrace_rows_of(machine->importer);
    dispatcher->memos[0].arg_set = NO_ROW; /* in any other place, set 0 is never looked for */
}

static void destroy(void *state) {
    struct ftrace_dispatcher *dispatcher = state;
    args_free(&dispatcher->args);
    buffer_free(&dispatcher->message);
}

struct ftrace_dispatcher *ftrace_dispatcher_of(struct machine *machine) {
    static const struct component component = {sizeof(struct ftrace_dispatcher), init,
                                               .destroy = destroy};
    struct ftrace_dispatcher *dispatcher = machine_component(machine, &component);
    return dispatcher && dispatcher->rows ? dispatcher : NULL;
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

void ftrace_decode_for_handlers(struct ftrace_dispatcher *dispatcher, struct ftrace_event *event,
                                row_id arg_set) {
    const struct ftrace_kind *kind = event->kind;
    if (!event->payload.data) {
        /* A copy, since a handler may store more sets. */
        dispatcher->message.size = 0;
        buffer_append(&dispatcher->message, arg_store_deferred_bytes(&event->trace->args, arg_set));
        event->payload = buffer_bytes(&dispatcher->message);
    }
    struct wire_field fields[FTRACE_MAX_FIELDS + 1];
    ftrace_index_fields(event, fields);
    struct recent_memo own;
    bool keeps_memo = kind->bindings.count == 1 && kind->bindings.items->handler->keeps_memo;
    struct recent_memo *recent =
        keeps_memo ? &dispatcher->memos[arg_set % FTRACE_RECENT_MEMOS] : &own;
    recent->arg_set = arg_set;
    event->memo = &recent->memo;
    VEC_FOR_EACH (&kind->bindings, binding) {
        event->handler = binding->handler;
        event->data = binding->data;
        if (!binding->handler->retime)
            binding->handler->parse(event);
    }
    event->fields = NULL;
    event->memo = NULL;
}

void ftrace_dispatch(struct ftrace_dispatcher *dispatcher, struct ftrace_event *event, int64_t ucpu,
                     bool row_only) {
    const struct ftrace_kind *kind = event->kind;
    if (ftrace_kind_stands_alone(kind)) {
        uint32_t hash = (uint32_t)hash_bytes(event->payload);
        ftrace_dispatch_stored(dispatcher, event, ucpu,
                               ftrace_store_message(dispatcher, kind, event->payload, hash),
                               row_only);
        return;
    }
    string_id name = kind->name_id;
    if (kind->symbol_field)
        add_args_with_symbol(event, &dispatcher->args);
    else
        name = read_self_describing(event, &dispatcher->args);
    row_id arg_set = arg_store_commit(&event->trace->args, &dispatcher->args);
    ftrace_queue_row(dispatcher->rows,
                     (struct ftrace_row){event->ts, name, event->utid, ucpu, arg_set});
    if (!row_only && kind->bindings.count)
        ftrace_decode_for_handlers(dispatcher, event, NO_ROW);
}

struct bytes ftrace_system_fact(struct machine *machine, const char *name) {
    struct value value = metadata_get(machine, METADATA_OF_MACHINE, bytes_of(name));
    return value.type == VALUE_TEXT ? value.bytes : NO_BYTES;
}
