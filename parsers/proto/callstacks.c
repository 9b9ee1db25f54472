#include "parsers/proto/callstacks.h"

#include "parsers/common/sample_tracker.h"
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
    BATCH_SIZE = 64,
    CACHE_LINE = 64,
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

/* What a sequence's iids have turned out to be in one process. */
struct process_rows {
    struct row_map mappings, frames, callstacks;
};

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

/* Whose iids are being looked up. */
struct scope {
    struct machine *machine;
    struct sequence_state *state;
    struct resolved *resolved;
    struct process_rows *rows; /* NULL if memory ran out */
    row_id upid;
};

static ALWAYS_INLINE struct scope scope_of(struct machine *machine, struct sequence_state *state,
                                           row_id upid) {
    struct resolved *resolved = sequence_component(state, &resolved_component);
    struct process_rows *rows = resolved ? map_get_pointer(&resolved->by_process, upid) : NULL;
    if (UNLIKELY(!rows) && resolved) {
        rows = arena_alloc(&machine->importer->arena, sizeof *rows);
        if (rows && !map_put_pointer(&resolved->by_process, upid, rows))
            rows = NULL;
    }
    return (struct scope){machine, state, resolved, rows, upid};
}

static row_id missing(struct machine *machine, const struct stat_def *stat) {
    stats_count(machine, stat);
    return NO_ROW;
}

static row_id remember(struct row_map *map, uint64_t iid, row_id row) {
    row_id *place = row == NO_ROW ? NULL : row_map_place(map, iid);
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
    row_id row = row_map_get(&scope->rows->mappings, iid);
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
    return remember(&scope->rows->mappings, iid, row);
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
    return remember(&scope->rows->frames, iid, frame);
}

/* Appends the frames of an interned Callstack, or none if any is missing. */
static void resolve_frames(const struct scope *scope, const struct interned *entry,
                           row_list *frames) {
    if (!entry) {
        stats_count(scope->machine, &stat_stackprofile_invalid_callstack_id);
        return;
    }
    if (!VEC_RESERVE(frames, frames->count + entry->message.size + 1))
        return;
    INVARIANT(frames->items);
    row_id *first = frames->items + frames->count;
    row_id *next = first;
    uint64_t iid;
    for (struct wire_numbers ids = {entry->message, CALLSTACK_FRAME_IDS};
         wire_next_number(&ids, &iid);) {
        row_id frame = row_map_get(&scope->rows->frames, iid);
        if (UNLIKELY(frame == NO_ROW) && (frame = resolve_frame(scope, iid)) == NO_ROW)
            return;
        *next++ = frame;
    }
    frames->count += (size_t)(next - first);
    if (next == first)
        stats_count(scope->machine, &stat_stackprofile_empty_callstack);
}

/* Samples whose stacks have not been looked up yet. In a large profile each step of a lookup waits
 * for memory, so a batch takes each step together, having asked for that memory in the one before.
 * Any other lookup settles the batch first, so rows are numbered as if there were none. */
struct batch {
    size_t count;
    struct lookup {
        struct scope scope;
        uint64_t iid;
        const struct interned *entry;
        row_id row; /* of the sample; NO_ROW if there is none */
        struct sample sample;
    } lookups[BATCH_SIZE];
    struct stack_query stacks[BATCH_SIZE];
    row_list frames;
};

static void find_known_stacks(struct batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        struct lookup *lookup = &batch->lookups[i];
        const struct scope *scope = &lookup->scope;
        __builtin_prefetch(row_map_find(&scope->rows->callstacks, lookup->iid));
        lookup->entry = sequence_interned(scope->state, INTERNED_CALLSTACKS, lookup->iid);
    }
    for (size_t i = 0; i < batch->count; i++) {
        const struct lookup *lookup = &batch->lookups[i];
        const struct scope *scope = &lookup->scope;
        row_id known = row_map_get(&scope->rows->callstacks, lookup->iid);
        batch->stacks[i] = (struct stack_query){.callsite = known};
        if (known == NO_ROW && lookup->entry) {
            __builtin_prefetch(lookup->entry);
            __builtin_prefetch((const char *)lookup->entry + CACHE_LINE);
        }
    }
}

static void settle(void *state) {
    struct batch *batch = state;
    if (!batch->count)
        return;
    find_known_stacks(batch);
    batch->frames.count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct stack_query *stack = &batch->stacks[i];
        if (stack->callsite != NO_ROW)
            continue;
        stack->first = batch->frames.count;
        resolve_frames(&batch->lookups[i].scope, batch->lookups[i].entry, &batch->frames);
        stack->depth = batch->frames.count - stack->first;
    }
    stack_callsites_of(batch->lookups[0].scope.machine->importer, batch->frames.items,
                       batch->frames.count, batch->stacks, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        struct lookup *lookup = &batch->lookups[i];
        const struct scope *scope = &lookup->scope;
        lookup->sample.callsite = batch->stacks[i].callsite;
        if (batch->stacks[i].depth)
            remember(&scope->rows->callstacks, lookup->iid, lookup->sample.callsite);
        if (lookup->row != NO_ROW)
            sample_fill_in_stack(scope->machine, lookup->row, &lookup->sample);
    }
    batch->count = 0;
}

static void destroy_batch(void *state) {
    VEC_FREE(&((struct batch *)state)->frames);
}

static struct batch *batch_of(struct machine *machine) {
    static const struct component component = {sizeof(struct batch), .settle = settle,
                                               .destroy = destroy_batch};
    return machine_component(machine->importer->host, &component);
}

static void settle_earlier_lookups(struct machine *machine) {
    struct batch *batch = batch_of(machine);
    if (batch)
        settle(batch);
}

/* NULL if memory runs out. */
static ALWAYS_INLINE struct lookup *add_lookup(struct batch *batch, struct scope scope,
                                               uint64_t iid) {
    if (!batch || !scope.rows)
        return NULL;
    if (batch->count == BATCH_SIZE)
        settle(batch);
    row_map_prefetch_page(&scope.rows->callstacks, iid);
    sequence_prefetch(scope.state, INTERNED_CALLSTACKS, iid);
    struct lookup *lookup = &batch->lookups[batch->count++];
    lookup->scope = scope;
    lookup->iid = iid;
    lookup->row = NO_ROW;
    return lookup;
}

void callstack_add_sample(struct machine *machine, struct sequence_state *state,
                          const struct sample *sample, uint64_t iid) {
    struct lookup *lookup =
        add_lookup(batch_of(machine), scope_of(machine, state, sample->upid), iid);
    if (!lookup)
        return;
    lookup->sample = *sample;
    lookup->row = sample_add(machine, sample);
}

row_id callstack_of_iid(struct machine *machine, struct sequence_state *state, row_id upid,
                        uint64_t iid) {
    struct batch *batch = batch_of(machine);
    const struct lookup *lookup = add_lookup(batch, scope_of(machine, state, upid), iid);
    if (!lookup)
        return NO_ROW;
    settle(batch);
    return lookup->sample.callsite;
}

row_id callstack_mapping_of_iid(struct machine *machine, struct sequence_state *state, row_id upid,
                                uint64_t iid) {
    settle_earlier_lookups(machine);
    struct scope scope = scope_of(machine, state, upid);
    return scope.rows ? resolve_mapping(&scope, iid) : NO_ROW;
}

row_id callstack_inline(struct machine *machine, struct bytes message) {
    settle_earlier_lookups(machine);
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
