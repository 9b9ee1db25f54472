/* The source lines of addresses, and the calls that were inlined there, from DWARF. */
#ifndef PARSERS_SYMBOLS_SOURCE_LINES_H
#define PARSERS_SYMBOLS_SOURCE_LINES_H

#include "parsers/symbols/binary.h"
#include "parsers/symbols/places.h"

/* Zeroed, it is closed. */
struct source_lines {
    Dwarf *dwarf;
    /* dwz moves what several binaries have in common to a file of its own. */
    struct binary shared;
    Dwarf *shared_dwarf;
};

/* Sets the scopes, files and lines of sorted places. Their texts last until `lines` is closed. */
void source_lines_find(struct source_lines *lines, Elf *elf, struct symbol_search *search,
                       struct places *places);
void source_lines_close(struct source_lines *lines);

#endif
