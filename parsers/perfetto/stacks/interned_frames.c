#include "parsers/perfetto/stacks/interned_frames.h"

#include "protos/perfetto/interned_string.pb.h"
#include "protos/perfetto/packet.pb.h"
#include "protos/perfetto/profiles/stacks.pb.h"

enum {
    MAX_PATH_SIZE = 4096, /* of a mapping's name, which is put together from interned parts */
};

DEFINE_STAT(stackprofile_invalid_string_id, STAT_ERROR,
            "Frames and mappings that name a string which is not in the trace.");
DEFINE_STAT(stackprofile_invalid_mapping_id, STAT_ERROR,
            "Frames and symbols that name a mapping which is not in the trace.");
DEFINE_STAT(stackprofile_invalid_frame_id, STAT_ERROR,
            "Stacks that name a frame which is not in the trace.", .advice = LOST_INTERNING);

static const char *const frame_kinds[] = {NULL,  "native", "kernel", "interpreted",
                                          "jit", "gc",     "runtime"};

struct resolved {
    struct map by_process; /* from a upid to its struct process_rows */
    row_id no_mapping;     /* for frames that name none */
};

static void init_resolved(void *state, struct machine *machine) {
    (void)machine;
    ((struct resolved *)state)->no_mapping = NO_ROW;
}

static void destroy_resolved(void *state) {
    struct resolved *resolved = state;
    MAP_FOR_EACH (&resolved->by_process, entry) {
        struct process_rows *rows = entry->pointer;
        row_map_free(&rows->mappings);
        row_map_free(&rows->frames);
        row_map_free(&rows->callstacks);
    }
    map_free(&resolved->by_process);
}

static const struct component resolved_component = {sizeof(struct resolved), .init = init_resolved,
                                                    .destroy = destroy_resolved};

struct frame_scope frame_scope_of(struct machine *machine, struct sequence_state *state,
                                  row_id upid) {
    struct resolved *resolved = sequence_component(state, &resolved_component);
    struct process_rows *rows = resolved ? map_get_pointer(&resolved->by_process, upid) : NULL;
    if (UNLIKELY(!rows) && resolved) {
        rows = arena_alloc(&machine->importer->arena, sizeof *rows);
        if (rows && !map_put_pointer(&resolved->by_process, upid, rows))
            rows = NULL;
    }
    return (struct frame_scope){machine, state, resolved, rows, upid};
}

static string_id mapping_name(struct machine *machine, struct bytes message,
                              struct mapping_strings strings) {
    struct buffer path = {0};
    uint64_t iid;
    for (struct wire_numbers parts = {message, MAPPING_PATH_STRING_IDS};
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

bool mapping_decode(struct machine *machine, struct bytes message, struct mapping_strings strings,
                    struct stack_mapping *mapping) {
    struct wire_field fields[MAPPING_FIELD_LIMIT];
    wire_index(message, fields, MAPPING_FIELD_LIMIT);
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
    return entry ? wire_text(wire_find(entry->message, INTERNED_STRING_STR)) : NO_BYTES;
}

row_id interned_mapping(const struct frame_scope *scope, uint64_t iid) {
    row_id row = row_map_get(&scope->rows->mappings, iid);
    if (row != NO_ROW)
        return row;
    const struct interned *entry = sequence_interned(scope->state, INTERNED_MAPPINGS, iid);
    if (!entry)
        return count_missing(scope->machine, &stat_stackprofile_invalid_mapping_id);
    struct stack_mapping mapping;
    struct mapping_strings strings = {find_interned_bytes, scope->state};
    if (!mapping_decode(scope->machine, entry->message, strings, &mapping))
        return NO_ROW;
    /* The kernel's mapping has no addresses, and belongs to no one process. */
    bool shared = scope->upid == NO_ROW || mapping.start == mapping.end;
    struct importer *importer = scope->machine->importer;
    row = shared ? stack_intern_mapping(importer, &mapping) : stack_add_mapping(importer, &mapping);
    return row_map_remember(&scope->rows->mappings, iid, row);
}

static row_id add_frame(const struct frame_scope *scope, const struct wire_field *fields,
                        const struct stack_symbol *symbol) {
    struct importer *importer = scope->machine->importer;
    if (!fields[FRAME_MAPPING_ID].value) {
        if (scope->resolved->no_mapping == NO_ROW)
            scope->resolved->no_mapping = stack_add_named_mapping(importer, NULL_STRING);
        return stack_source_frame(importer, scope->resolved->no_mapping, symbol);
    }
    row_id mapping = interned_mapping(scope, fields[FRAME_MAPPING_ID].value);
    row_id frame = stack_frame(importer, mapping, fields[FRAME_REL_PC].value, symbol->name);
    struct column *sets = &stack_profile_frame_table(importer->trace)->symbol_set_id;
    bool has_source = symbol->source_file || symbol->line != NULL_INT;
    if (has_source && frame != NO_ROW && column_row(sets, frame) == NO_ROW)
        column_set_row(sets, frame, stack_add_symbol(importer, NO_ROW, symbol));
    return frame;
}

row_id interned_frame(const struct frame_scope *scope, uint64_t iid) {
    const struct interned *entry = sequence_interned(scope->state, INTERNED_FRAMES, iid);
    if (!entry)
        return count_missing(scope->machine, &stat_stackprofile_invalid_frame_id);
    struct wire_field fields[FRAME_FIELD_LIMIT];
    wire_index(entry->message, fields, FRAME_FIELD_LIMIT);
    uint64_t name = fields[FRAME_FUNCTION_NAME_ID].value;
    uint64_t file = fields[FRAME_SOURCE_PATH_IID].value;
    struct stack_symbol symbol = {
        name ? sequence_string(scope->state, INTERNED_FUNCTION_NAMES, name) : NULL_STRING,
        file ? sequence_string(scope->state, INTERNED_SOURCE_PATHS, file) : NULL_STRING,
        wire_optional(fields[FRAME_LINE_NUMBER]),
    };
    if ((name && !symbol.name) || (file && !symbol.source_file))
        return count_missing(scope->machine, &stat_stackprofile_invalid_string_id);

    row_id frame = add_frame(scope, fields, &symbol);
    uint64_t kind = fields[FRAME_KIND].value;
    struct bytes type = kind && kind < ARRAY_COUNT(frame_kinds) ? bytes_of(frame_kinds[kind])
                                                                : fields[FRAME_KIND_STR].bytes;
    if (type.data)
        column_set_text(&stack_profile_frame_table(scope->machine->trace)->type, frame, type);
    return row_map_remember(&scope->rows->frames, iid, frame);
}
