/* Fills templates from events. The conversions that any event may use are here too. */
#include "parsers/trackers/ftrace/rules/template.h"

#include <inttypes.h>

#include "base/template.h"
#include "parsers/trackers/process_tracker.h"

enum {
    KB = 1024
};

struct bound_hole {
    struct bytes before;
    uint32_t field; /* 0 if it names none, or one that this kind of event does not have */
    string_id field_name;
    const struct conversion *conversion; /* may be NULL */
};

DEFINE_CONVERSION(cpu) {
    return datum_uint(event->cpu);
}
DEFINE_CONVERSION(signed_cpu) {
    return datum_int(event->cpu);
}
DEFINE_CONVERSION(tid) {
    return datum_int(event->tid);
}
DEFINE_CONVERSION(utid) {
    return datum_uint(event->utid);
}
DEFINE_CONVERSION(event) {
    return datum_string(event->kind->name_id);
}
DEFINE_CONVERSION(null_text) {
    return (struct datum){ARG_STRING, NULL_STRING};
}
DEFINE_CONVERSION(int) {
    return datum_int(wire_int64(field));
}
DEFINE_CONVERSION(uint) {
    return datum_uint(field.value);
}
DEFINE_CONVERSION(bool) {
    return (struct datum){ARG_BOOL, field.value != 0};
}
DEFINE_CONVERSION(if_present) {
    return field.number ? datum_uint(field.value) : NO_DATUM;
}
DEFINE_CONVERSION(kb) {
    return datum_int(wire_int64(field) / KB);
}

/* From a tid to its utid. */
DEFINE_CONVERSION(thread) {
    return datum_uint(thread_get(event->machine, wire_uint32(field)));
}

DEFINE_CONVERSION(hex) {
    return datum_string(trace_intern_printf(event->trace, "%#" PRIx64, field.value));
}

static const struct conversion *find_conversion(struct bytes name) {
    REGISTRY_FOR_EACH (conversions, entry)
        if (bytes_is(name, (*entry)->name))
            return *entry;
    return NULL;
}

struct text_template template_compile(const struct ftrace_event *event, struct bytes source) {
    struct text_template template = {.tail = source};
    for (size_t i = 0; i < source.size; i++)
        template.hole_count += source.data[i] == '{';
    if (!template.hole_count)
        return (struct text_template){trace_intern(event->trace, source)};
    template.holes =
        arena_alloc(&event->importer->arena, template.hole_count * sizeof *template.holes);
    if (!template.holes)
        return (struct text_template){0};
    struct bound_hole *bound = template.holes;
    for (struct template_hole hole; template_take_hole(&template.tail, &hole);)
        *bound++ = (struct bound_hole){
            hole.before, hole.name.size ? ftrace_kind_field(event->kind, hole.name) : 0,
            trace_intern(event->trace, hole.name), find_conversion(hole.style)};
    return template;
}

static struct datum value_of(const struct bound_hole *hole, const struct ftrace_event *event) {
    struct wire_field field = event->fields[hole->field];
    if (hole->conversion)
        return hole->conversion->convert(event, field);
    if (!hole->field)
        return NO_DATUM;
    const struct ftrace_field *declared = &event->kind->fields[hole->field - 1];
    if (declared->type == FTRACE_TEXT)
        return (struct datum){ARG_STRING, trace_intern(event->trace, field.bytes)};
    if (declared->type == FTRACE_SYMBOL) {
        string_id symbol = ftrace_symbol(event, trace_text(event->trace, hole->field_name).data);
        return symbol ? datum_string(symbol) : convert_hex(event, field);
    }
    return (struct datum){declared->type == FTRACE_SIGNED ? ARG_INT : ARG_UINT, field.value};
}

struct datum template_fill_holes(const struct text_template *template,
                                 const struct ftrace_event *event, struct buffer *scratch) {
    if (template->hole_count == 1 && !template->holes->before.size && !template->tail.size)
        return value_of(template->holes, event);
    scratch->size = 0;
    for (uint32_t i = 0; i < template->hole_count; i++) {
        struct datum value = value_of(&template->holes[i], event);
        if (value.type == ARG_NULL)
            return NO_DATUM;
        buffer_append(scratch, template->holes[i].before);
        if (value.type == ARG_STRING)
            buffer_append(scratch, trace_text(event->trace, (string_id)value.payload));
        else if (value.type == ARG_INT)
            buffer_printf(scratch, "%" PRId64, (int64_t)value.payload);
        else
            buffer_printf(scratch, "%" PRIu64, value.payload);
    }
    buffer_append(scratch, template->tail);
    return datum_string(trace_intern(event->trace, buffer_bytes(scratch)));
}
