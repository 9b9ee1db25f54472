#include "functions/stacks/calls.h"

#include "functions/stacks/flame_tree.h"
#include "functions/text/demangle.h"
#include "store/schema/samples.h"
#include "store/schema/symbols.h"

struct builder {
    const struct trace *trace;
    struct stack_calls *calls;
    struct map demangled; /* from one string id to another */
    struct map keys;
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
    struct bytes text = stack_calls_text(builder->calls, name);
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

/* A script's function is known by where it is defined, and a nameless one shows its line. */
static void place_in_script(struct builder *builder, struct stack_call *call, row_id frame) {
    const struct stack_profile_symbol_table *symbols = stack_profile_symbol_table(builder->trace);
    int64_t line = column_int(&symbols->line_number, call->symbol);
    struct buffer *text = &builder->scratch;
    text->size = 0;
    buffer_append(text, column_text(&symbols->source_file, call->symbol));
    if (line != NULL_INT)
        buffer_printf(
            text, ":%lld:%lld", (long long)line,
            (long long)column_int(&stack_profile_frame_table(builder->trace)->rel_pc, frame));
    if (text->size)
        call->place = string_pool_intern(&builder->calls->strings, buffer_bytes(text));
    if (call->label == call->name || line == NULL_INT)
        return;
    text->size = 0;
    buffer_printf(text, "%.*s:%lld", BYTES_FORMAT(stack_calls_text(builder->calls, call->label)),
                  (long long)line);
    call->label = string_pool_intern(&builder->calls->strings, buffer_bytes(text));
}

static void add_call(struct builder *builder, struct stack_call call, string_id name,
                     row_id frame) {
    call.name = demangled(builder, name);
    call.label = call.lasting_name = label_of(builder, &call);
    if (bytes_is(column_text(&stack_profile_frame_table(builder->trace)->type, frame),
                 FRAME_TYPE_SCRIPT))
        place_in_script(builder, &call, frame);
    call.function =
        flame_key_of_pair(&builder->keys, call.label, call.in_kernel ? UINT32_MAX : call.place);
    call.function_in_binary = flame_key_of_pair(&builder->keys, call.function, call.mapping_name);
    VEC_PUSH(&builder->calls->all, call);
}

static void add_frame(struct builder *builder, row_id frame) {
    const struct stack_profile_frame_table *frames = stack_profile_frame_table(builder->trace);
    const struct stack_profile_mapping_table *maps = stack_profile_mapping_table(builder->trace);
    const struct stack_profile_symbol_table *symbols = stack_profile_symbol_table(builder->trace);
    row_id mapping = column_row(&frames->mapping, frame);
    struct stack_call call = {
        .mapping_name = column_string(&maps->name, mapping),
        .symbol = column_row_below(&frames->symbol_set_id, frame, symbols->base.row_count),
        .in_kernel = column_int(&maps->_in_kernel, mapping) == 1 ||
                     is_kernel_binary(column_text(&maps->name, mapping)) ||
                     bytes_is(column_text(&frames->type, frame), "kernel") ||
                     bytes_ends_with(column_text(&frames->name, frame), KERNEL_SUFFIX),
    };
    row_id set = call.symbol;
    if (set == NO_ROW) {
        string_id name = column_string(&frames->deobfuscated_name, frame);
        add_call(builder, call, name ? name : column_string(&frames->name, frame), frame);
        return;
    }
    do
        add_call(builder, call, column_string(&symbols->name, call.symbol), frame);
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
    if (!symbols_resolve(trace, interrupt, error))
        return NULL;
    unsigned failures = mem_failures();
    struct stack_calls *calls = mem_zalloc(1, sizeof *calls);
    if (!calls) {
        error_set_memory(error);
        return NULL;
    }
    row_id frame_count = stack_profile_frame_table(trace)->base.row_count;
    calls->callsites = stack_profile_callsite_table(trace);
    string_pool_init(&calls->strings, symbols_strings(trace));
    calls->trace_strings = string_pool_end(&trace->strings);
    calls->frame_starts = mem_zalloc((size_t)frame_count + 2, sizeof *calls->frame_starts);
    struct builder builder = {trace, calls};
    struct pace pace = {interrupt, error};
    for (row_id frame = 0; calls->frame_starts && frame <= frame_count && pace_step(&pace);
         frame++) {
        add_frame(&builder, frame);
        calls->frame_starts[frame + 1] = calls->all.count;
    }
    calls->frame_count = frame_count;
    calls->has_inlined = calls->all.count > (size_t)frame_count + 1;
    map_free(&builder.demangled);
    map_free(&builder.keys);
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
    return trace_lazy_result(
        trace, &(struct trace_lazy_result){&key, build, destroy, &polled, interrupt}, error);
}

void stack_calls_print(const struct stack_calls *calls, row_id callsite, struct bytes separator,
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
        else
            buffer_append(text, label);
        if (depth)
            buffer_append(text, separator);
    }
}
