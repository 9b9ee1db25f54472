/* Only the compilation units that hold a wanted address are read, each in one walk. */
#include "parsers/symbols/source_lines.h"

enum {
    UNITS_READ_PER_POLL = 32,
    /* The linker moves the debug information of code that it has dropped to address 0 or 1. */
    LOWEST_LIVE_ADDRESS = 2,
    MAX_SCOPE_DEPTH = 1024,
};

struct reading {
    struct source_lines *lines;
    Elf *elf;
    struct places *places;
    Dwarf_CU *unit; /* the last that was read */
    bool is_done;
    Dwarf_Files *files; /* of that unit; may be NULL */
};

/* Steps through the places that lie in an entry's code. */
struct place_walk {
    Dwarf_Die *entry;
    ptrdiff_t next_range;
    Dwarf_Addr base, end;
    struct place *next;
};

static struct place *next_place(struct place_walk *walk, const struct places *places) {
    while (!walk->next || walk->next == places_end(places) || walk->next->address >= walk->end) {
        Dwarf_Addr start;
        walk->next_range =
            libdw.dwarf_ranges(walk->entry, walk->next_range, &walk->base, &start, &walk->end);
        if (walk->next_range <= 0)
            return NULL;
        walk->next = start < LOWEST_LIVE_ADDRESS ? NULL : places_from(places, start);
    }
    return walk->next++;
}

static const char *function_name(Dwarf_Die *entry) {
    static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    Dwarf_Attribute attribute;
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (libdw.dwarf_attr_integrate(entry, names[i], &attribute))
            return libdw.dwarf_formstring(&attribute);
    return NULL;
}

static bool read_number(Dwarf_Die *entry, unsigned name, Dwarf_Word *number) {
    Dwarf_Attribute attribute;
    return libdw.dwarf_formudata(libdw.dwarf_attr(entry, name, &attribute), number) == 0;
}

static void enter_function(struct reading *reading, Dwarf_Die *entry, bool is_inlined) {
    struct places *places = reading->places;
    struct place_walk walk = {entry};
    struct place *place = next_place(&walk, places);
    if (!place)
        return;
    struct source_scope scope = {function_name(entry)};
    Dwarf_Word number;
    if (read_number(entry, DW_AT_call_file, &number))
        scope.call_file = libdw.dwarf_filesrc(reading->files, number, NULL, NULL);
    if (read_number(entry, DW_AT_call_line, &number))
        scope.call_line = (uint32_t)number;
    for (; place; place = next_place(&walk, places)) {
        if (is_inlined && !place->scope)
            continue;
        scope.outer = is_inlined ? place->scope : 0;
        if (VEC_PUSH(&places->scopes, scope))
            place->scope = places->scopes.count;
    }
}

/* A function comes before those inlined into it, so each place ends with its innermost. */
static void read_children(struct reading *reading, Dwarf_Die *parent, unsigned depth) {
    Dwarf_Die entry;
    if (depth == MAX_SCOPE_DEPTH || libdw.dwarf_child(parent, &entry) != 0)
        return;
    do {
        int tag = libdw.dwarf_tag(&entry);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
            enter_function(reading, &entry, tag == DW_TAG_inlined_subroutine);
        read_children(reading, &entry, depth + 1);
    } while (libdw.dwarf_siblingof(&entry, &entry) == 0);
}

/* False if no place is in the unit. */
static bool read_unit(struct reading *reading, Dwarf_Die *unit) {
    struct place_walk walk = {unit};
    struct place *place = next_place(&walk, reading->places);
    if (!place)
        return false;
    for (; place; place = next_place(&walk, reading->places)) {
        Dwarf_Line *line = libdw.dwarf_getsrc_die(unit, place->address);
        int number;
        if (line && libdw.dwarf_lineno(line, &number) == 0) {
            place->file = libdw.dwarf_linesrc(line, NULL, NULL);
            place->line = number;
        }
    }
    if (libdw.dwarf_getsrcfiles(unit, &reading->files, NULL) != 0)
        reading->files = NULL;
    read_children(reading, unit, 0);
    return true;
}

static void read_some_units(void *context) {
    struct reading *reading = context;
    for (unsigned count = 0; count < UNITS_READ_PER_POLL;) {
        Dwarf_Die unit;
        /* Asking for the split unit too would have libdw open a .dwo file, unchecked. */
        if (libdw.dwarf_get_units(reading->lines->dwarf, reading->unit, &reading->unit, NULL, NULL,
                                  &unit, NULL) != 0) {
            reading->is_done = true;
            return;
        }
        count += read_unit(reading, &unit);
    }
}

static void begin_own(void *context) {
    struct reading *reading = context;
    reading->lines->dwarf = libdw_begin(reading->elf);
}

static void begin_shared(void *context) {
    struct source_lines *lines = context;
    lines->shared_dwarf = libdw_begin(lines->shared.parts[PART_DEBUG]->elf);
    libdw.dwarf_setalt(lines->dwarf, lines->shared_dwarf);
}

/* False if there is such a file and it is missing. libdw would look for it by itself, unchecked. */
static bool open_shared(struct source_lines *lines, struct symbol_search *search) {
    const char *path;
    const void *raw;
    ssize_t size = libdw.dwelf_dwarf_gnu_debugaltlink(lines->dwarf, &path, &raw);
    if (size <= 0)
        return size == 0;
    struct buffer id = {0};
    build_id_print(&id, (struct bytes){raw, (size_t)size});
    struct wanted_binary wanted = {bytes_of(path), bytes_of(buffer_text(&id))};
    if (binary_open(&lines->shared, search, &wanted, 1 << PART_DEBUG))
        libdw_run(begin_shared, lines);
    buffer_free(&id);
    return lines->shared_dwarf;
}

void source_lines_find(struct source_lines *lines, Elf *elf, struct symbol_search *search,
                       struct places *places) {
    unsigned failures = mem_failures();
    struct reading reading = {lines, elf, places};
    libdw_run(begin_own, &reading);
    if (!lines->dwarf || !open_shared(lines, search))
        return;
    while (!reading.is_done && mem_failures() == failures &&
           interrupt_poll(search->interrupt, search->error))
        libdw_run(read_some_units, &reading);
}

void source_lines_close(struct source_lines *lines) {
    if (!lines->dwarf)
        return;
    libdw.dwarf_end(lines->dwarf);
    libdw.dwarf_end(lines->shared_dwarf);
    binary_close(&lines->shared);
}
