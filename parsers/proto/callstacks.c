#include "parsers/proto/callstacks.h"

#include "store/hash.h"
#include "store/row_map.h"

enum interned_data_field {
    INTERNED_FUNCTION_NAMES = 5,
    INTERNED_FRAMES = 6,
    INTERNED_CALLSTACKS = 7,
    INTERNED_BUILD_IDS = 16,
    INTERNED_MAPPING_PATHS = 17,
    INTERNED_SOURCE_PATHS = 18,
    INTERNED_MAPPINGS = 19,
};

enum mapping_field {
    MAPPING_BUILD_ID = 2,
    MAPPING_START_OFFSET = 3,
    MAPPING_START = 4,
    MAPPING_END = 5,
    MAPPING_LOAD_BIAS = 6,
    MAPPING_PATH_IDS = 7,
    MAPPING_EXACT_OFFSET = 8,
    MAPPING_FIELDS
};

enum frame_field {
    FRAME_NAME_ID = 2,
    FRAME_MAPPING_ID = 3,
    FRAME_REL_PC = 4,
    FRAME_SOURCE_PATH_ID = 5,
    FRAME_LINE = 6,
    FRAME_KIND = 7,
    FRAME_KIND_TEXT = 8,
    FRAME_FIELDS
};

enum inline_frame_field {
    INLINE_NAME = 1,
    INLINE_SOURCE_FILE = 2,
    INLINE_LINE = 3,
    INLINE_FIELDS
};

enum {
    INTERNED_STRING_TEXT = 2,
    CALLSTACK_FRAME_IDS = 2,
    INLINE_CALLSTACK_FRAMES = 1,
    MAX_PATH_SIZE = 4096, /* of a mapping's name, which is put together from interned parts */
};

#define LOST_INTERNING \
    "Stacks are missing. Enlarge the buffer, or set incremental_state_config.clear_period_ms."

DEFINE_STAT(stackprofile_invalid_string_id, STAT_ERROR,
            "Frames and mappings that name a string which is not in the trace.");
DEFINE_STAT(stackprofile_invalid_mapping_id, STAT_ERROR,
            "Frames and symbols that name a mapping which is not in the trace.");
DEFINE_STAT(stackprofile_invalid_frame_id, STAT_ERROR,
            "Stacks that name a frame which is not in the trace.", .advice = LOST_INTERNING);
DEFINE_STAT(stackprofile_invalid_callstack_id, STAT_ERROR,
            "Samples that name a stack which is not in the trace.", .advice = LOST_INTERNING);
DEFINE_STAT(stackprofile_empty_callstack, STAT_ERROR, "Stacks without a frame.");

static const char *const frame_kinds[] = {NULL,  "native", "kernel", "interpreted",
                                          "jit", "gc",     "runtime"};

/* What a sequence's iids have turned out to be. Each map goes from a process and an iid to a row.
 */
struct resolved {
    struct row_map mappings, frames, callstacks;
    row_id no_mapping; /* for frames that name none */
    row_list stack;    /* scratch */
};

static void init_resolved(void *state, struct machine *machine) {
    (void)machine;
    ((struct resolved *)state)->no_mapping = NO_ROW;
}

static void destroy_resolved(void *state) {
    struct resolved *resolved = state;
    row_map_free(&resolved->mappings);
    row_map_free(&resolved->frames);
    row_map_free(&resolved->callstacks);
    VEC_FREE(&resolved->stack);
}

static const struct component resolved_component = {sizeof(struct resolved), .init = init_resolved,
                                                    .destroy = destroy_resolved};

/* Whose iids are being looked up. */
struct scope {
    struct machine *machine;
    struct sequence_state *state;
    struct resolved *resolved;
    row_id upid;
    uint64_t salt; /* iid ^ salt is the key in the maps */
};

static struct scope scope_of(struct machine *machine, struct sequence_state *state, row_id upid) {
    return (struct scope){machine, state, sequence_component(state, &resolved_component), upid,
                          hash_int(upid)};
}

static row_id missing(struct machine *machine, const struct stat_def *stat) {
    stats_count(machine, stat);
    return NO_ROW;
}

static row_id remember(const struct scope *scope, struct row_map *map, uint64_t iid, row_id row) {
    row_id *place = row == NO_ROW ? NULL : row_map_place(map, iid ^ scope->salt);
    if (place)
        *place = row;
    return row;
}

static string_id mapping_name(struct machine *machine, struct bytes message,
                              struct mapping_strings strings) {
    struct buffer path = {0};
    uint64_t iid;
    for (struct wire_numbers parts = {message, MAPPING_PATH_IDS};
         path.size < MAX_PATH_SIZE && wire_next_number(&parts, &iid);) {
        struct bytes part = strings.find(strings.context, INTERNED_MAPPING_PATHS, iid);
        if (!part.data) {
            stats_count(machine, &stat_stackprofile_invalid_string_id);
            break;
        }
        buffer_append_char(&path, '/');
        buffer_append(&path, bytes_first(part, MAX_PATH_SIZE));
    }
    /* Some writers intern the whole path as one part. */
    struct bytes name = buffer_bytes(&path);
    string_id id = trace_intern(machine->trace, bytes_after(name, bytes_starts_with(name, "//")));
    buffer_free(&path);
    return id;
}

bool callstack_decode_mapping(struct machine *machine, struct bytes message,
                              struct mapping_strings strings, struct stack_mapping *mapping) {
    struct wire_field fields[MAPPING_FIELDS];
    wire_index(message, fields, MAPPING_FIELDS);
    uint64_t build_iid = fields[MAPPING_BUILD_ID].value;
    struct bytes build_id =
        build_iid ? strings.find(strings.context, INTERNED_BUILD_IDS, build_iid) : BYTES("");
    if (!build_id.data) {
        stats_count(machine, &stat_stackprofile_invalid_string_id);
        return false;
    }
    *mapping = (struct stack_mapping){
        .name = mapping_name(machine, message, strings),
        .build_id = stack_build_id(machine->trace, build_id),
        .start = fields[MAPPING_START].value,
        .end = fields[MAPPING_END].value,
        .exact_offset = fields[MAPPING_EXACT_OFFSET].value,
        .start_offset = fields[MAPPING_START_OFFSET].value,
        .load_bias = fields[MAPPING_LOAD_BIAS].value,
    };
    return true;
}

static struct bytes find_interned_bytes(void *state, uint32_t field, uint64_t iid) {
    const struct interned *entry = sequence_interned(state, field, iid);
    return entry ? wire_text(wire_find(entry->message, INTERNED_STRING_TEXT)) : NO_BYTES;
}

static row_id resolve_mapping(const struct scope *scope, uint64_t iid) {
    row_id row = row_map_get(&scope->resolved->mappings, iid ^ scope->salt);
    if (row != NO_ROW)
        return row;
    const struct interned *entry = sequence_interned(scope->state, INTERNED_MAPPINGS, iid);
    if (!entry)
        return missing(scope->machine, &stat_stackprofile_invalid_mapping_id);
    struct stack_mapping mapping;
    struct mapping_strings strings = {find_interned_bytes, scope->state};
    if (!callstack_decode_mapping(scope->machine, entry->message, strings, &mapping))
        return NO_ROW;
    /* The kernel's mapping has no addresses, and belongs to no one process. */
    bool shared = scope->upid == NO_ROW || mapping.start == mapping.end;
    struct importer *importer = scope->machine->importer;
    row = shared ? stack_intern_mapping(importer, &mapping) : stack_add_mapping(importer, &mapping);
    return remember(scope, &scope->resolved->mappings, iid, row);
}

static row_id add_frame(const struct scope *scope, const struct wire_field *fields,
                        const struct stack_symbol *symbol) {
    struct importer *importer = scope->machine->importer;
    if (!fields[FRAME_MAPPING_ID].value) {
        if (scope->resolved->no_mapping == NO_ROW)
            scope->resolved->no_mapping = stack_add_named_mapping(importer, NULL_STRING);
        return stack_source_frame(importer, scope->resolved->no_mapping, symbol);
    }
    row_id mapping = resolve_mapping(scope, fields[FRAME_MAPPING_ID].value);
    row_id frame = stack_frame(importer, mapping, fields[FRAME_REL_PC].value, symbol->name);
    struct column *sets = &stack_profile_frame_table(importer->trace)->symbol_set_id;
    bool has_source = symbol->source_file || symbol->line != NULL_INT;
    if (has_source && frame != NO_ROW && column_row(sets, frame) == NO_ROW)
        column_set_row(sets, frame, stack_add_symbol(importer, NO_ROW, symbol));
    return frame;
}

static row_id resolve_frame(const struct scope *scope, uint64_t iid) {
    const struct interned *entry = sequence_interned(scope->state, INTERNED_FRAMES, iid);
    if (!entry)
        return missing(scope->machine, &stat_stackprofile_invalid_frame_id);
    struct wire_field fields[FRAME_FIELDS];
    wire_index(entry->message, fields, FRAME_FIELDS);
    uint64_t name = fields[FRAME_NAME_ID].value;
    uint64_t file = fields[FRAME_SOURCE_PATH_ID].value;
    struct stack_symbol symbol = {
        name ? sequence_string(scope->state, INTERNED_FUNCTION_NAMES, name) : NULL_STRING,
        file ? sequence_string(scope->state, INTERNED_SOURCE_PATHS, file) : NULL_STRING,
        wire_optional(fields[FRAME_LINE]),
    };
    if ((name && !symbol.name) || (file && !symbol.source_file))
        return missing(scope->machine, &stat_stackprofile_invalid_string_id);

    row_id frame = add_frame(scope, fields, &symbol);
    uint64_t kind = fields[FRAME_KIND].value;
    struct bytes type = kind && kind < ARRAY_COUNT(frame_kinds) ? bytes_of(frame_kinds[kind])
                                                                : fields[FRAME_KIND_TEXT].bytes;
    if (type.data)
        column_set_text(&stack_profile_frame_table(scope->machine->trace)->type, frame, type);
    return remember(scope, &scope->resolved->frames, iid, frame);
}

static row_id resolve_callstack(const struct scope *scope, uint64_t iid,
                                const struct interned *entry) {
    if (!entry)
        return missing(scope->machine, &stat_stackprofile_invalid_callstack_id);
    row_list *stack = &scope->resolved->stack;
    stack->count = 0;
    uint64_t frame_iid;
    for (struct wire_numbers ids = {entry->message, CALLSTACK_FRAME_IDS};
         wire_next_number(&ids, &frame_iid);) {
        row_id frame = row_map_get(&scope->resolved->frames, frame_iid ^ scope->salt);
        if (frame == NO_ROW)
            frame = resolve_frame(scope, frame_iid);
        if (frame == NO_ROW || !VEC_PUSH(stack, frame))
            return NO_ROW;
    }
    if (!stack->count)
        return missing(scope->machine, &stat_stackprofile_empty_callstack);
    row_id callsite = stack_callsite_of(scope->machine->importer, stack->items, stack->count);
    return remember(scope, &scope->resolved->callstacks, iid, callsite);
}

row_id callstack_of_iid(struct machine *machine, struct sequence_state *state, row_id upid,
                        uint64_t iid) {
    struct scope scope = scope_of(machine, state, upid);
    if (!scope.resolved)
        return NO_ROW;
    /* Both are likely to miss the cache, so they are asked for together. */
    const row_id *known = row_map_find(&scope.resolved->callstacks, iid ^ scope.salt);
    const struct interned *entry = sequence_interned(state, INTERNED_CALLSTACKS, iid);
    __builtin_prefetch(entry);
    __builtin_prefetch(entry ? entry + 3 : NULL);
    return known && *known != NO_ROW ? *known : resolve_callstack(&scope, iid, entry);
}

row_id callstack_mapping_of_iid(struct machine *machine, struct sequence_state *state, row_id upid,
                                uint64_t iid) {
    struct scope scope = scope_of(machine, state, upid);
    return scope.resolved ? resolve_mapping(&scope, iid) : NO_ROW;
}

row_id callstack_inline(struct machine *machine, struct bytes message) {
    struct importer *importer = machine->importer;
    row_id mapping = stack_intern_named_mapping(importer, NO_BYTES);
    row_id callsite = NO_ROW;
    WIRE_FOR_EACH (frame, message) {
        if (frame.number != INLINE_CALLSTACK_FRAMES)
            continue;
        struct wire_field fields[INLINE_FIELDS];
        wire_index(frame.bytes, fields, INLINE_FIELDS);
        struct stack_symbol symbol = {
            trace_intern(machine->trace, fields[INLINE_NAME].bytes),
            trace_intern(machine->trace, fields[INLINE_SOURCE_FILE].bytes),
            wire_optional(fields[INLINE_LINE]),
        };
        callsite =
            stack_callsite(importer, callsite, stack_source_frame(importer, mapping, &symbol));
    }
    return callsite;
}
