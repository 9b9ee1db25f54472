#include "parsers/symbols/symbolizer.h"

#include "base/sort.h"
#include "parsers/symbols/lookup.h"
#include "store/schema/symbols.h"

struct known_mapping {
    struct code_origin origin;
    row_id first; /* of the same binary */
};

/* It outlives the load, if there is anything to look up. */
struct symbolizer {
    struct trace *trace;
    VEC(struct known_mapping) mappings;
    bool is_planned;
    row_list frames; /* to look up: those of a binary together */
    size_t done;     /* of those frames */
};

struct loading {
    struct importer *importer;
    struct symbolizer symbolizer;
    struct key_map first_mappings;
};

static struct wanted_binary binary_of(const struct symbolizer *symbolizer, row_id mapping) {
    const struct stack_profile_mapping_table *maps = stack_profile_mapping_table(symbolizer->trace);
    struct wanted_binary wanted = {column_text(&maps->name, mapping),
                                   column_text(&maps->build_id, mapping)};
    if (mapping < symbolizer->mappings.count) {
        wanted.origin = symbolizer->mappings.items[mapping].origin;
        wanted.first_mapping = symbolizer->mappings.items[mapping].first;
    }
    return wanted;
}

/* The first mapping of the frame's binary; NO_ROW if that is not looked up. */
static row_id group_of(const struct symbolizer *symbolizer, row_id frame) {
    row_id mapping = column_row(&stack_profile_frame_table(symbolizer->trace)->mapping, frame);
    return mapping < symbolizer->mappings.count && symbolizer->mappings.items[mapping].origin.kind
               ? symbolizer->mappings.items[mapping].first
               : NO_ROW;
}

/* Symbols that came with the trace stand. A frame with only a name may still gain lines. */
static void plan(struct symbolizer *symbolizer) {
    unsigned failures = mem_failures();
    const struct stack_profile_frame_table *frames = stack_profile_frame_table(symbolizer->trace);
    VEC(uint64_t) keys = {0};
    symbolizer->frames.count = 0;
    for (row_id frame = 0; frame < frames->base.row_count; frame++) {
        row_id group = group_of(symbolizer, frame);
        if (group != NO_ROW && column_row(&frames->symbol_set_id, frame) == NO_ROW &&
            VEC_PUSH(&keys, group))
            VEC_PUSH(&symbolizer->frames, frame);
    }
    symbolizer->is_planned = mem_failures() == failures &&
                             sort_rows_by_keys(symbolizer->frames.items, keys.items, keys.count);
    VEC_FREE(&keys);
}

static row_id add_symbol_set(const struct lookup *lookup, const struct place *place,
                             struct bytes outermost) {
    struct stack_profile_symbol_table *symbols = stack_profile_symbol_table(lookup->trace);
    row_id set = symbols->base.row_count;
    struct source_scope position = {.call_file = place->file, .call_line = place->line};
    size_t next = place->scope;
    do {
        struct source_scope scope =
            next ? lookup->places.scopes.items[next - 1] : (struct source_scope){0};
        row_id row = table_add_row(&symbols->base);
        column_set_row(&symbols->symbol_set_id, row, set);
        column_set_text(&symbols->name, row,
                        scope.outer || !outermost.size ? bytes_of(scope.function) : outermost);
        column_set_text(&symbols->source_file, row, bytes_of(position.call_file));
        column_set_int(&symbols->line_number, row,
                       position.call_line > 0 ? position.call_line : NULL_INT);
        column_set_int(&symbols->inlined, row, scope.outer != 0);
        position = scope;
        next = scope.outer;
    } while (next);
    return set;
}

static void add_file_row(const struct lookup *lookup, const char *path, const char *debug_path) {
    const struct stack_profile_frame_table *frames = stack_profile_frame_table(lookup->trace);
    size_t named = 0;
    VEC_FOR_EACH (&lookup->places.all, place)
        named += column_text(&frames->name, place->frame).size > 0;
    if (!path && named == lookup->places.all.count)
        return;
    const char *problem = path ? "Its file has no symbols at these addresses. Install its debug "
                                 "package, or put an unstripped copy in a folder of symbol_path."
                               : lookup->problem;
    struct symbol_files_table *files = symbol_files_table(lookup->trace);
    row_id row = table_add_row(&files->base);
    column_set_text(&files->name, row, lookup->wanted.path);
    column_set_text(&files->build_id, row, lookup->wanted.build_id);
    column_set_text(&files->path, row, bytes_of(path));
    column_set_text(&files->debug_path, row, bytes_of(debug_path));
    column_set_int(&files->frames, row, (int64_t)lookup->places.all.count);
    column_set_int(&files->named_frames, row, (int64_t)named);
    column_set_text(&files->problem, row, bytes_of(path && named ? NULL : problem));
}

static struct bytes outermost_name(const struct places *places, const struct place *place) {
    if (place->covering.name.data || !place->scope)
        return place->covering.name;
    const struct source_scope *scope = &places->scopes.items[place->scope - 1];
    while (scope->outer)
        scope = &places->scopes.items[scope->outer - 1];
    return bytes_of(scope->function);
}

static void accept_names(struct lookup *lookup, const char *path, const char *debug_path) {
    if (lookup->search->error->code)
        return;
    struct stack_profile_frame_table *frames = stack_profile_frame_table(lookup->trace);
    places_settle(&lookup->places);
    row_id set = NO_ROW;
    VEC_FOR_EACH (&lookup->places.all, place) {
        struct bytes name = outermost_name(&lookup->places, place);
        if (!name.size)
            continue;
        if (!column_text(&frames->name, place->frame).size)
            column_set_text(&frames->name, place->frame, name);
        if (!place->scope && !place->file)
            continue;
        if (set == NO_ROW || place->address != place[-1].address)
            set = add_symbol_set(lookup, place, name);
        column_set_row(&frames->symbol_set_id, place->frame, set);
    }
    add_file_row(lookup, path, debug_path);
}

static void look_up_kernel(const struct symbolizer *symbolizer, struct lookup *lookup) {
    row_id mapping = lookup->wanted.origin.kernel;
    struct wanted_binary kernel = binary_of(symbolizer, mapping);
    if (mapping != NO_ROW && lookup_in_kallsyms(lookup, &kernel))
        return;
    bool is_module = lookup->wanted.origin.kind == CODE_KERNEL_MODULE;
    if (!is_module)
        lookup_in_binary(lookup);
    if (is_module || lookup->problem)
        lookup->problem = "This kernel is not running, or kernel.kptr_restrict hides its symbols. "
                          "Put its vmlinux, or the recorder's ~/.debug, in symbol_path.";
}

/* Looks up the next binary's frames, and returns how many there were. */
static size_t look_up_next(const struct symbolizer *symbolizer, struct lookup lookup) {
    const row_id *frames = symbolizer->frames.items + symbolizer->done;
    row_id group = group_of(symbolizer, frames[0]);
    size_t count = 0;
    for (; symbolizer->done + count < symbolizer->frames.count &&
           group_of(symbolizer, frames[count]) == group;
         count++)
        VEC_PUSH(&lookup.places.all, (struct place){.frame = frames[count]});
    lookup.wanted = binary_of(symbolizer, group);
    enum code_kind kind = lookup.wanted.origin.kind;
    if (lookup.places.all.count < count)
        error_set_memory(lookup.search->error);
    else if (kind == CODE_JIT)
        lookup_in_jit_map(&lookup);
    else if (kind == CODE_KERNEL || kind == CODE_KERNEL_MODULE)
        look_up_kernel(symbolizer, &lookup);
    else
        lookup_in_binary(&lookup);
    if (lookup.problem)
        add_file_row(&lookup, NULL, NULL);
    places_free(&lookup.places);
    return count;
}

static bool run(void *state, const char *search_path, const struct interrupt *interrupt,
                struct error *error) {
    unsigned failures = mem_failures();
    struct symbolizer *symbolizer = state;
    struct table *files = &symbol_files_table(symbolizer->trace)->base;
    struct symbol_search search = {search_path, interrupt, error};
    struct buffer running_kernel = {0};
    struct lookup lookup = {symbolizer->trace, &search, .accept = accept_names,
                            .running_kernel = &running_kernel};
    if (!symbolizer->is_planned)
        plan(symbolizer);
    while (error_check_memory(error, failures) && symbolizer->done < symbolizer->frames.count &&
           interrupt_poll(interrupt, error)) {
        row_id files_before = files->row_count;
        size_t count = look_up_next(symbolizer, lookup);
        if (error_check_memory(error, failures))
            symbolizer->done += count;
        else
            files->row_count = files_before;
    }
    buffer_free(&running_kernel);
    search_free(&search);
    return !error->code;
}

static void destroy_deferred(void *state) {
    struct symbolizer *symbolizer = state;
    VEC_FREE(&symbolizer->mappings);
    VEC_FREE(&symbolizer->frames);
    mem_free(symbolizer);
}

static void init(void *state, struct machine *machine) {
    *(struct loading *)state = (struct loading){machine->importer, {machine->trace}};
}

static void defer(void *state) {
    struct loading *loading = state;
    struct symbolizer *kept =
        loading->symbolizer.mappings.count ? mem_alloc(1, sizeof *kept) : NULL;
    if (!kept)
        return;
    *kept = loading->symbolizer;
    loading->symbolizer = (struct symbolizer){kept->trace};
    symbols_defer(kept->trace, (struct symbol_lookup){kept, run, destroy_deferred},
                  loading->importer->symbol_path);
}

static void destroy(void *state) {
    struct loading *loading = state;
    VEC_FREE(&loading->symbolizer.mappings);
    key_map_free(&loading->first_mappings);
}

static struct loading *loading_of(struct importer *importer) {
    static const struct component component = {sizeof(struct loading), .init = init,
                                               .at[PHASE_SUMMARY] = defer, .destroy = destroy};
    return load_component(importer, &component);
}

void symbolizer_set_origin(struct importer *importer, row_id mapping,
                           const struct code_origin *origin) {
    struct loading *loading = loading_of(importer);
    if (!loading || mapping == NO_ROW ||
        !VEC_EXTEND(&loading->symbolizer.mappings, (size_t)mapping + 1))
        return;
    const struct stack_profile_mapping_table *maps = stack_profile_mapping_table(importer->trace);
    uint64_t names = (uint64_t)column_string(&maps->name, mapping) << 32 |
                     column_string(&maps->build_id, mapping);
    uint64_t inode = column_text(&maps->build_id, mapping).size ? 0 : origin->inode;
    bool is_jit = origin->kind == CODE_JIT;
    bool added;
    struct key_map_entry *first =
        key_map_insert(&loading->first_mappings,
                       KEY(origin->kind, origin->host, is_jit ? (uint64_t)origin->pid : names,
                           is_jit ? 0 : inode, origin->anchor),
                       &added);
    if (first && added)
        first->number = mapping;
    if (first)
        loading->symbolizer.mappings.items[mapping] =
            (struct known_mapping){*origin, (row_id)first->number};
}

struct wanted_binary symbolizer_binary_of(struct importer *importer, row_id mapping) {
    const struct loading *loading = loading_of(importer);
    return loading ? binary_of(&loading->symbolizer, mapping) : (struct wanted_binary){0};
}

void symbolizer_note_address(struct importer *importer, row_id mapping) {
    if (column_text(&stack_profile_mapping_table(importer->trace)->build_id, mapping).size &&
        !symbolizer_binary_of(importer, mapping).origin.kind)
        symbolizer_set_origin(importer, mapping, &(struct code_origin){CODE_AT_ADDRESSES});
}
