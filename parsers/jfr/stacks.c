#include "parsers/jfr/stacks.h"

#include "parsers/trackers/stacks/callsite_tracker.h"
#include "parsers/trackers/stacks/sample_files.h"

static void append_dotted(struct buffer *name, struct bytes class) {
    for (size_t i = 0; i < class.size; i++)
        buffer_append_char(name, (char)(class.data[i] == '/' ? '.' : class.data[i]));
}

/* Takes one type off a descriptor, such as "[Ljava/lang/String;", and spells it as Java does. */
static void append_type(struct buffer *name, struct bytes *descriptor, bool with_package) {
    static const char *const primitives[] = {"boolean", "byte", "char",  "short",
                                             "int",     "long", "float", "double"};
    size_t dimensions = 0;
    while (bytes_take_prefix(descriptor, "["))
        dimensions++;
    if (bytes_take_prefix(descriptor, "L")) {
        struct bytes class = bytes_take_until(descriptor, ';');
        append_dotted(
            name, with_package ? class : bytes_after(class, bytes_find_last_char(class, '/') + 1));
    } else if (descriptor->size) {
        size_t which = bytes_find_char(BYTES("ZBCSIJFD"), descriptor->data[0]);
        buffer_append_text(name, which < ARRAY_COUNT(primitives) ? primitives[which] : "?");
        *descriptor = bytes_after(*descriptor, 1);
    }
    while (dimensions--)
        buffer_append_text(name, "[]");
}

static void append_class(struct jfr_stacks *stacks, struct jfr_value class) {
    struct bytes text = jfr_get_text(stacks->chunk, class, "name");
    if (bytes_starts_with(text, "["))
        append_type(&stacks->name, &text, true);
    else
        append_dotted(&stacks->name, text);
}

string_id jfr_class_name(struct jfr_stacks *stacks, struct jfr_value class) {
    stacks->name.size = 0;
    append_class(stacks, class);
    return trace_intern(stacks->chunk->importer->trace, buffer_bytes(&stacks->name));
}

string_id jfr_method_name(struct jfr_stacks *stacks, struct jfr_value method) {
    struct jfr_chunk *chunk = stacks->chunk;
    struct trace *trace = chunk->importer->trace;
    if (!method.type) {
        stats_count(chunk->importer->host, &stat_profile_malformed_entry);
        return trace_intern_text(trace, UNKNOWN_FUNCTION);
    }
    string_id known = (string_id)map_get(&stacks->methods, (uintptr_t)method.rest.data, 0);
    if (known)
        return known;
    struct buffer *name = &stacks->name;
    name->size = 0;
    append_class(stacks, jfr_get(chunk, method, "type"));
    if (name->size)
        buffer_append_char(name, '.');
    buffer_append(name, jfr_get_text(chunk, method, "name"));
    struct bytes descriptor = jfr_get_text(chunk, method, "descriptor");
    struct bytes parameters = bytes_after(bytes_take_until(&descriptor, ')'), 1);
    buffer_append_char(name, '(');
    while (parameters.size) {
        append_type(name, &parameters, false);
        if (parameters.size)
            buffer_append_text(name, ", ");
    }
    buffer_append_char(name, ')');
    known = trace_intern(trace, buffer_bytes(name));
    map_put(&stacks->methods, (uintptr_t)method.rest.data, known);
    return known;
}

row_id jfr_callsite(struct jfr_stacks *stacks, struct jfr_value stack) {
    struct jfr_chunk *chunk = stacks->chunk;
    const struct map_entry *known = map_find(&stacks->callsites, (uintptr_t)stack.rest.data);
    if (known)
        return (row_id)known->number;
    stacks->frames.count = 0;
    struct jfr_array frames = jfr_get_array(chunk, stack, "frames");
    for (struct jfr_value frame; jfr_next_item(chunk, &frames, &frame);) {
        int64_t line = jfr_get_int(chunk, frame, "lineNumber");
        struct stack_symbol symbol = {jfr_method_name(stacks, jfr_get(chunk, frame, "method")),
                                      .line = line > 0 ? line : NULL_INT};
        VEC_PUSH(&stacks->frames, stack_source_frame(chunk->importer, stacks->mapping, &symbol));
    }
    row_id callsite =
        stack_callsite_of_reversed(chunk->importer, stacks->frames.items, stacks->frames.count);
    map_put(&stacks->callsites, (uintptr_t)stack.rest.data, callsite);
    return callsite;
}

row_id jfr_allocation_callsite(struct jfr_stacks *stacks, row_id caller, struct jfr_value class) {
    struct importer *importer = stacks->chunk->importer;
    if (!class.type)
        return caller;
    row_id frame = map_get_row(&stacks->classes, (uintptr_t) class.rest.data);
    if (frame == NO_ROW) {
        stacks->name.size = 0;
        buffer_append_text(&stacks->name, "new ");
        append_class(stacks, class);
        frame = stack_named_frame(importer, stacks->mapping, buffer_bytes(&stacks->name));
        map_put(&stacks->classes, (uintptr_t) class.rest.data, frame);
    }
    return stack_callsite(importer, caller, frame);
}

void jfr_stacks_free(struct jfr_stacks *stacks) {
    map_free(&stacks->callsites);
    map_free(&stacks->methods);
    map_free(&stacks->classes);
    VEC_FREE(&stacks->frames);
    buffer_free(&stacks->name);
}
