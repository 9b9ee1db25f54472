#include "functions/stacks/calls.h"

#include "functions/text/demangle.h"

#define KERNEL_SUFFIX "_[k]" /* as folded stacks mark kernel frames */

enum {
    FRAMES_PER_POLL = 1 << 12
};

struct builder {
    const struct trace *trace;
    struct stack_calls *calls;
    struct map demangled; /* from one string id to another */
    struct buffer scratch;
};

static struct bytes base_name(struct bytes path) {
    size_t slash = bytes_find_last_char(path, '/');
    return slash == NOT_FOUND ? path : bytes_after(path, slash + 1);
}

static bool is_kernel_binary(struct bytes path) {
    struct bytes name = base_name(path);
    return bytes_is(path, "/kernel") || bytes_is(path, "kernel") ||
           bytes_starts_with(name, "[kernel") || bytes_starts_with(name, "[guest.kernel") ||
           bytes_starts_with(name, "vmlinu") || bytes_ends_with(name, ".ko") ||
           bytes_contains(name, ".ko.");
}

/* Unknown functions go by their binary, so that they add up. Nameless ones go by their file. */
static string_id label_of(struct builder *builder, const struct stack_call *call) {
    struct bytes name = stack_calls_text(builder->calls, call->name);
    if (name.size && !bytes_is(name, "[unknown]"))
        return call->name;
    const struct stack_profile_symbol_table *symbols = stack_profile_symbol_table(builder->trace);
    struct bytes file = base_name(column_text(&symbols->source_file, call->symbol));
    struct bytes binary = base_name(trace_text(builder->trace, call->mapping_name));
    struct buffer *label = &builder->scratch;
    label->size = 0;
    if (bytes_starts_with(binary, "["))
        buffer_printf(label, "%.*s]",
                      BYTES_FORMAT(bytes_first(binary, bytes_find_char(binary, ']'))));
    else if (binary.size)
        buffer_printf(label, "[%.*s]", BYTES_FORMAT(binary));
    else if (!name.size && call->symbol != NO_ROW)
        buffer_printf(label, "(anonymous)%s%.*s", file.size ? " " : "", BYTES_FORMAT(file));
    else
        buffer_append_text(label, "[unknown]");
    return string_pool_intern(&builder->calls->strings, buffer_bytes(label));
}

static string_id demangled(struct builder *builder, string_id name) {
    struct bytes text = trace_text(builder->trace, name);
    if (!bytes_starts_with(text, "_"))
        return name;
    string_id plain = (string_id)map_get(&builder->demangled, name, NULL_STRING);
    if (plain)
        return plain;
    builder->scratch.size = 0;
    plain = demangle_name(text, &builder->scratch)
                ? string_pool_intern(&builder->calls->strings, buffer_bytes(&builder->scratch))
                : name;
    map_put(&builder->demangled, name, plain);
    return plain;
}

static void add_call(struct builder *builder, struct stack_call call, string_id name) {
    call.name = demangled(builder, name);
    call.label = label_of(builder, &call);
    VEC_PUSH(&builder->calls->all, call);
}

static void add_frame(struct builder *builder, row_id frame) {
    const struct stack_profile_frame_table *frames = stack_profile_frame_table(builder->trace);
    const struct stack_profile_mapping_table *maps = stack_profile_mapping_table(builder->trace);
    const struct stack_profile_symbol_table *symbols = stack_profile_symbol_table(builder->trace);
    row_id mapping = column_row(&frames->mapping, frame);
    struct stack_call call = {
        .mapping_name = column_string(&maps->name, mapping),
        .symbol = column_row(&frames->symbol_set_id, frame),
        .in_kernel = column_int(&maps->_in_kernel, mapping) == 1 ||
                     is_kernel_binary(column_text(&maps->name, mapping)) ||
                     bytes_is(column_text(&frames->type, frame), "kernel") ||
                     bytes_ends_with(column_text(&frames->name, frame), KERNEL_SUFFIX),
    };
    row_id set = call.symbol;
    if (set == NO_ROW) {
        string_id name = column_string(&frames->deobfuscated_name, frame);
        add_call(builder, call, name ? name : column_string(&frames->name, frame));
        return;
    }
    do
        add_call(builder, call, column_string(&symbols->name, call.symbol));
    while (column_row(&symbols->symbol_set_id, ++call.symbol) == set);
}

static void destroy(void *product) {
    struct stack_calls *calls = product;
    string_pool_free(&calls->strings);
    VEC_FREE(&calls->all);
    mem_free(calls->frame_starts);
    mem_free(calls);
}

static void *build(struct trace *trace, void *interrupt, struct error *error) {
    unsigned failures = mem_failures();
    struct stack_calls *calls = mem_zalloc(1, sizeof *calls);
    if (!calls) {
        error_set_memory(error);
        return NULL;
    }
    row_id frame_count = stack_profile_frame_table(trace)->base.row_count;
    calls->callsites = stack_profile_callsite_table(trace);
    string_pool_init(&calls->strings, &trace->strings);
    calls->frame_starts = mem_zalloc((size_t)frame_count + 1, sizeof *calls->frame_starts);
    struct builder builder = {trace, calls};
    for (row_id frame = 0; calls->frame_starts && frame < frame_count; frame++) {
        if ((frame + 1) % FRAMES_PER_POLL == 0 && !interrupt_poll(interrupt, error))
            break;
        add_frame(&builder, frame);
        calls->frame_starts[frame + 1] = calls->all.count;
    }
    calls->has_inlined = calls->all.count > frame_count;
    map_free(&builder.demangled);
    buffer_free(&builder.scratch);
    if (error_check_memory(error, failures))
        return calls;
    destroy(calls);
    return NULL;
}

const struct stack_calls *stack_calls_of(struct trace *trace, const struct interrupt *interrupt,
                                         struct error *error) {
    static const char key;
    struct interrupt polled = *interrupt;
    return trace_product(trace, &(struct trace_product){&key, build, destroy, &polled, interrupt},
                         error);
}

static void print_folded(struct buffer *text, struct bytes label, bool in_kernel) {
    size_t start = text->size;
    buffer_append(text, label);
    for (size_t i = start; i < text->size; i++) {
        if (text->data[i] == ';')
            text->data[i] = ':';
        else if (char_is_space(text->data[i]))
            text->data[i] = ' ';
    }
    if (in_kernel && !bytes_ends_with(label, KERNEL_SUFFIX))
        buffer_append_text(text, KERNEL_SUFFIX);
}

void stack_calls_print(const struct stack_calls *calls, row_id callsite, struct stack_style style,
                       struct buffer *text) {
    const struct stack_call *path[STACK_TEXT_MAX_CALLS + 1];
    size_t depth = 0;
    for (; callsite != NO_ROW && depth < ARRAY_COUNT(path);
         callsite = stack_calls_parent(calls, callsite)) {
        struct call_span span = stack_calls_at(calls, callsite);
        for (size_t i = 0; i < span.count && depth < ARRAY_COUNT(path); i++)
            path[depth++] = &span.items[i];
    }
    while (depth--) {
        struct bytes label = stack_calls_text(calls, path[depth]->label);
        if (depth == STACK_TEXT_MAX_CALLS)
            buffer_append_text(text, "...");
        else if (style.folded)
            print_folded(text, label, path[depth]->in_kernel);
        else
            buffer_append(text, label);
        if (depth)
            buffer_append(text, style.separator);
    }
}
