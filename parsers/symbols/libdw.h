/* elfutils' libdw and libelf. They are opened on first use, because linking them, and the three
 * compression libraries that they need, would slow every start. `libdw.elf_begin(...)` calls one.
 */
#ifndef PARSERS_SYMBOLS_LIBDW_H
#define PARSERS_SYMBOLS_LIBDW_H

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>

#include "base/base.h"

/* clang-format off */
#define LIBDW_FUNCTIONS(F) \
    F(elf_version) F(elf_begin) F(elf_memory) F(elf_end) F(elf_cntl) F(elf_nextscn) F(elf_getscn) \
    F(elf_getdata) F(elf_getshdrstrndx) F(elf_getphdrnum) F(elf_strptr) \
    F(gelf_getehdr) F(gelf_getshdr) F(gelf_getphdr) F(gelf_getsym) F(gelf_getrela) \
    F(dwelf_elf_gnu_build_id) F(dwelf_dwarf_gnu_debugaltlink) \
    F(dwarf_begin_elf) F(dwarf_end) F(dwarf_setalt) F(dwarf_new_oom_handler) F(dwarf_get_units) \
    F(dwarf_child) F(dwarf_siblingof) F(dwarf_tag) F(dwarf_ranges) F(dwarf_attr) \
    F(dwarf_attr_integrate) F(dwarf_formstring) F(dwarf_formudata) F(dwarf_getsrcfiles) \
    F(dwarf_filesrc) F(dwarf_getsrc_die) F(dwarf_linesrc) F(dwarf_lineno) \
    F(dwarf_getcfi) F(dwarf_getcfi_elf) F(dwarf_cfi_end) F(dwarf_cfi_addrframe) \
    F(dwarf_frame_info) F(dwarf_frame_cfa) F(dwarf_frame_register)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is declared here. */
#define LIBDW_MEMBER(name) __typeof__(name) *name;

extern struct libdw { LIBDW_FUNCTIONS(LIBDW_MEMBER) } libdw;

/* False if the library is not installed. Nothing else here may be used then. */
MUST_CHECK bool libdw_open(void);

/* Runs work that reads a Dwarf. libdw takes hundreds of kilobytes of stack for a line table, and
 * would end the process if it ran out of memory: here that ends `work`, and counts as a failed
 * allocation. `work` is on another thread, so it cannot poll for interrupts. */
void libdw_run(void (*work)(void *context), void *context);

/* Only within libdw_run. NULL if the file has no debug information. */
Dwarf *libdw_begin(Elf *elf);

#define LIBDW_MISSING "libdw.so.1 is not installed. It is in the package libdw1 or elfutils-libs."

#endif
