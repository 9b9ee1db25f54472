/* Libraries, functions, frames and stacks. Frames of one function become one frame. */
#include <stdlib.h>

#include "base/sort.h"
#include "parsers/firefox/profile.h"
#include "parsers/trackers/stacks/callsite_tracker.h"

#define NO_LIBRARY "gecko"

struct library {
    struct stack_mapping mapping; /* only the browser's own layout has addresses */
    row_id row;                   /* NO_ROW until a frame is in it */
};

struct function {
    struct stack_symbol symbol;
    int64_t column;
    int64_t library;
    bool in_script;
};

struct frame {
    row_id row;
    int64_t category;
};

struct tables {
    const struct firefox_scope *scope;
    struct importer *importer;
    VEC(struct library) libraries;
    VEC(struct function) functions;
    VEC(struct frame) frames;
};

static uint64_t address_in(struct bytes text) {
    struct json json = json_open(text);
    struct value number = json_number(&json);
    if (number.type == VALUE_REAL) /* a kernel's, which is beyond int64_t */
        return number.real >= 0 && number.real < 0x1p64 ? (uint64_t)number.real : 0;
    return number.type == VALUE_INT ? (uint64_t)number.integer : 0;
}

static string_id either_text(const struct tables *tables, struct bytes first, struct bytes second) {
    string_id text = firefox_intern(tables->scope->reader, first);
    return trace_text(tables->importer->trace, text).size
               ? text
               : firefox_intern(tables->scope->reader, second);
}

static void read_libraries(struct tables *tables, struct bytes list) {
    struct json json = json_open(list);
    JSON_FOR_EACH_ITEM (&json) {
        struct {
            struct bytes path, name, code_id, breakpad_id, start, end, offset;
        } in = {0};
        json_keep_parts(&json, (const struct json_part[]){{"path", &in.path},
                                                          {"name", &in.name},
                                                          {"codeId", &in.code_id},
                                                          {"breakpadId", &in.breakpad_id},
                                                          {"start", &in.start},
                                                          {"end", &in.end},
                                                          {"offset", &in.offset},
                                                          {NULL}});
        struct stack_mapping mapping = {
            either_text(tables, in.path, in.name), either_text(tables, in.code_id, in.breakpad_id),
            address_in(in.start), in.end.data ? address_in(in.end) : UINT64_MAX,
            address_in(in.offset)};
        VEC_PUSH(&tables->libraries, (struct library){mapping, NO_ROW});
    }
}

static row_id mapping_of(struct tables *tables, int64_t position) {
    if ((uint64_t)position >= tables->libraries.count)
        return stack_intern_named_mapping(tables->importer, BYTES(NO_LIBRARY));
    struct library *library = &tables->libraries.items[position];
    if (library->row == NO_ROW)
        library->row = stack_intern_mapping(tables->importer, &library->mapping);
    return library->row;
}

static int compare_starts(const void *a, const void *b, void *unused) {
    (void)unused;
    uint64_t first = ((const struct library *)a)->mapping.start;
    uint64_t second = ((const struct library *)b)->mapping.start;
    return (first > second) - (first < second);
}

static int compare_with_range(const void *address, const void *library) {
    const struct stack_mapping *mapping = &((const struct library *)library)->mapping;
    return (*(const uint64_t *)address >= mapping->end) -
           (*(const uint64_t *)address < mapping->start);
}

/* The cells of a column of positions. */
typedef VEC(int64_t) positions;

static positions positions_of(struct bytes table, const char *column) {
    positions list = {0};
    for (struct cells cells = cells_of(table, column); cells_next(&cells);)
        VEC_PUSH(&list, cell_int(&cells));
    return list;
}

static int64_t position_at(const positions *list, int64_t position) {
    return (uint64_t)position < list->count ? list->items[position] : NULL_INT;
}

static void read_functions(struct tables *tables, const struct firefox_parts *parts) {
    enum {
        NAME,
        IS_JS,
        RESOURCE,
        FILE_NAME,
        SOURCE,
        LINE,
        COLUMN,
        COLUMNS
    };
    static const char *const keys[COLUMNS] = {"name",   "isJS",       "resource",    "fileName",
                                              "source", "lineNumber", "columnNumber"};
    struct cells cells[COLUMNS];
    positions libraries = positions_of(parts->resources, "lib");
    positions files = positions_of(parts->sources, "filename");
    cells_open_all(cells, parts->functions, keys, COLUMNS);
    while (cells_next_all(cells, COLUMNS) && importer_running(tables->importer)) {
        int64_t file = cells[SOURCE].text.data ? position_at(&files, cell_int(&cells[SOURCE]))
                                               : cell_int(&cells[FILE_NAME]);
        struct function function = {{firefox_string_at(tables->scope, cell_int(&cells[NAME])),
                                     firefox_string_at(tables->scope, file),
                                     cell_int(&cells[LINE])},
                                    cell_int(&cells[COLUMN]),
                                    position_at(&libraries, cell_int(&cells[RESOURCE])),
                                    cell_int(&cells[IS_JS]) == 1};
        VEC_PUSH(&tables->functions, function);
    }
    VEC_FREE(&libraries);
    VEC_FREE(&files);
}

/* Cuts ":12" off the end. */
static int64_t take_position(struct bytes *text) {
    size_t colon = bytes_find_last_char(*text, ':');
    int64_t number;
    if (colon == NOT_FOUND || !bytes_to_int(bytes_after(*text, colon + 1), &number))
        return NULL_INT;
    text->size = colon;
    return number;
}

/* A script's function is "name (url:line:column)" or "url:line:column", and then perhaps
 * "[source]". */
static bool read_script_location(struct trace *trace, struct bytes text,
                                 struct function *function) {
    if (bytes_ends_with(text, "]"))
        text = bytes_first(text, bytes_find_last_char(text, '['));
    struct bytes name = BYTES("");
    size_t open = bytes_find(text, " (");
    if (open != NOT_FOUND && bytes_ends_with(text, ")")) {
        name = bytes_first(text, open);
        text = bytes_after(bytes_first(text, text.size - 1), open + strlen(" ("));
    } else if (!bytes_contains(text, ":/")) {
        return false;
    }
    int64_t last = take_position(&text);
    if (last == NULL_INT)
        return false;
    int64_t line = take_position(&text);
    *function = (struct function){
        {trace_intern(trace, name), trace_intern(trace, text), line == NULL_INT ? last : line},
        line == NULL_INT ? NULL_INT : last,
        NULL_INT,
        true};
    return true;
}

/* In the browser's own layout, the name says all that is known: an address, "name (in library)",
 * or a script's function. Only such a profile has libraries with addresses. */
static row_id frame_of(struct tables *tables, struct function function, bool is_location) {
    static const char before_library[] = " (in ";
    struct importer *importer = tables->importer;
    if (!function.symbol.name)
        function.symbol.name = trace_intern_text(importer->trace, UNKNOWN_FUNCTION);
    struct bytes name = trace_text(importer->trace, function.symbol.name);
    size_t at = bytes_find(name, before_library);
    if (at != NOT_FOUND && function.library == NULL_INT) {
        struct bytes library = bytes_after(name, at + strlen(before_library));
        library = bytes_first(library, bytes_find_char(library, ')'));
        return stack_named_frame(importer, stack_intern_named_mapping(importer, library),
                                 bytes_first(name, at));
    }
    uint64_t address;
    if (bytes_starts_with(name, "0x") && bytes_to_hex(name, &address)) {
        const struct library *library =
            is_location && tables->libraries.count
                ? bsearch(&address, tables->libraries.items, tables->libraries.count,
                          sizeof *library, compare_with_range)
                : NULL;
        if (library && library->mapping.end != UINT64_MAX) {
            function.library = library - tables->libraries.items;
            address -= library->mapping.start - library->mapping.exact_offset;
            function.symbol.name =
                trace_intern_printf(importer->trace, "0x%llx", (unsigned long long)address);
        }
        return stack_frame(importer, mapping_of(tables, function.library), address,
                           function.symbol.name);
    }
    if (is_location)
        read_script_location(importer->trace, name, &function);
    row_id mapping = mapping_of(tables, function.library);
    return function.in_script
               ? profile_script_frame(importer, mapping, &function.symbol, function.column)
               : stack_source_frame(importer, mapping, &function.symbol);
}

static void read_frames(struct tables *tables, const struct firefox_parts *parts) {
    enum {
        FUNCTION,
        CATEGORY,
        LIBRARY,
        COLUMNS
    };
    struct trace *trace = tables->importer->trace;
    bool has_locations = cells_of(parts->frames, "location").open;
    if (has_locations)
        sort_items(tables->libraries.items, tables->libraries.count, sizeof(struct library),
                   compare_starts, NULL);
    const char *const keys[COLUMNS] = {has_locations ? "location" : "func", "category", "lib"};
    struct cells cells[COLUMNS];
    cells_open_all(cells, parts->frames, keys, COLUMNS);
    while (cells_next_all(cells, COLUMNS) && importer_running(tables->importer)) {
        struct function function = {{.line = NULL_INT}, NULL_INT, NULL_INT};
        int64_t position = cell_int(&cells[FUNCTION]);
        if (has_locations)
            function.symbol.name = firefox_string_at(tables->scope, position);
        else if ((uint64_t)position < tables->functions.count)
            function = tables->functions.items[position];
        if (!function.symbol.name)
            stats_count(tables->importer->host, &stat_profile_malformed_entry);
        if (cell_int(&cells[LIBRARY]) >= 0)
            function.library = cell_int(&cells[LIBRARY]);
        struct frame frame = {frame_of(tables, function, has_locations),
                              cell_int(&cells[CATEGORY])};
        if (bytes_is(
                trace_text(trace, firefox_category_at(tables->scope->profile, frame.category).name),
                "Kernel"))
            column_set_text(&stack_profile_frame_table(trace)->type, frame.row, BYTES("kernel"));
        VEC_PUSH(&tables->frames, frame);
    }
}

/* The place of a stack's caller: NULL_INT at a root, and -1 if the table does not say. */
static int64_t caller_of(const struct cells *prefix, const struct cells *offset, size_t stack) {
    if (!offset->text.data)
        return prefix->text.data ? cell_int(prefix) : -1;
    int64_t distance = cell_int(offset);
    return distance == 0 ? NULL_INT : distance < 0 ? -1 : (int64_t)stack - distance;
}

/* A stack whose frame or caller is missing has no callsite, nor have its callees. */
static void link_stacks(const struct tables *tables, struct bytes table,
                        struct firefox_lookups *lookups) {
    enum {
        FRAME,
        PREFIX,
        PREFIX_OFFSET,
        COLUMNS
    };
    static const char *const keys[COLUMNS] = {"frame", "prefix", "prefixOffset"};
    struct cells cells[COLUMNS];
    cells_open_all(cells, table, keys, COLUMNS);
    while (cells_next_all(cells, COLUMNS) && importer_running(tables->importer)) {
        int64_t caller = caller_of(&cells[PREFIX], &cells[PREFIX_OFFSET], lookups->stacks.count);
        int64_t position = cell_int(&cells[FRAME]);
        struct firefox_stack stack = (uint64_t)caller < lookups->stacks.count
                                         ? lookups->stacks.items[caller]
                                         : (struct firefox_stack){NO_ROW};
        if ((uint64_t)position >= tables->frames.count ||
            (caller != NULL_INT && stack.callsite == NO_ROW)) {
            stack.callsite = NO_ROW;
        } else {
            struct frame frame = tables->frames.items[position];
            stack.callsite = stack_callsite(tables->importer, stack.callsite, frame.row);
            if (frame.category != NULL_INT) /* otherwise it has its caller's */
                stack.is_idle = firefox_category_at(tables->scope->profile, frame.category).is_idle;
        }
        VEC_PUSH(&lookups->stacks, stack);
    }
}

void firefox_read_stacks(const struct firefox_scope *scope, const struct firefox_parts *parts,
                         struct firefox_lookups *lookups) {
    if (!parts->stacks.data)
        return;
    struct tables tables = {scope, scope->reader->importer};
    read_libraries(&tables, parts->libraries.data ? parts->libraries : scope->profile->libraries);
    read_functions(&tables, parts);
    read_frames(&tables, parts);
    link_stacks(&tables, parts->stacks, lookups);
    VEC_FREE(&tables.libraries);
    VEC_FREE(&tables.functions);
    VEC_FREE(&tables.frames);
}
