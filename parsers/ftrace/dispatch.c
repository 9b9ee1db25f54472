#include "parsers/ftrace/dispatch.h"

#include "parsers/common/metadata.h"

enum {
    INTERNED_KERNEL_SYMBOLS = 26
};

DEFINE_STAT(ftrace_cpu_has_data_loss, STAT_DATA_LOSS,
            "1 for each CPU whose kernel buffer overflowed, so that ftrace events are missing.",
            .advice =
                "Raise buffer_size_kb or lower drain_period_ms in ftrace_config (with atrace, "
                "raise -b), or record fewer kinds of event.",
            .from_trace = true, .indexed = true);
DEFINE_STAT(ftrace_event_skipped, STAT_INFO,
            "Ftrace events of a kind that is not read, by its name or number.", .indexed = true);
DEFINE_STAT(systrace_parse_failure, STAT_ERROR,
            "Lines of ftrace text, or atrace marks, that were not in any known form.");

static string_id symbol_of(const struct ftrace_event *event, struct wire_field field) {
    if (field.bytes.data)
        return trace_intern(event->trace, field.bytes);
    if (!event->sequence)
        return NULL_STRING;
    return sequence_string(event->sequence, INTERNED_KERNEL_SYMBOLS, field.value);
}

string_id ftrace_symbol(const struct ftrace_event *event, const char *name) {
    return symbol_of(event, ftrace_field(event, name));
}

static void add_undecoded(const struct ftrace_kind *kind, struct bytes fields, struct args *args) {
    if (fields.size)
        args_add_deferred(args, kind->decoder, fields);
}

void ftrace_add_args(const struct ftrace_event *event, struct args *args) {
    const struct ftrace_kind *kind = event->kind;
    struct bytes unadded = event->payload;
    /* The symbols are gone when the load ends, so that field cannot wait. */
    struct wire_field field;
    for (struct bytes rest = unadded, at = rest; kind->symbol_field && wire_next(&rest, &field);
         at = rest) {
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

void ftrace_run_handlers(struct ftrace_event *event) {
    if (!event->kind->bindings.count)
        return;
    struct wire_field fields[FTRACE_MAX_FIELDS + 1];
    ftrace_index_fields(event, fields);
    for (size_t i = 0; i < event->kind->bindings.count; i++) {
        const struct ftrace_binding *binding = &event->kind->bindings.items[i];
        if (binding->handler->retime)
            continue;
        event->handler = binding->handler;
        event->data = binding->data;
        binding->handler->parse(event);
    }
    event->fields = NULL;
}

struct bytes ftrace_system_fact(struct machine *machine, const char *name) {
    struct value value = metadata_get(machine, METADATA_OF_MACHINE, bytes_of(name));
    return value.type == VALUE_TEXT ? value.bytes : NO_BYTES;
}
