/* The ELF files of one binary. What it needs may be spread over several: a stripped file has the
 * code, and a debug file with the same build id has the names. They are read, never mapped. */
#ifndef PARSERS_SYMBOLS_BINARY_H
#define PARSERS_SYMBOLS_BINARY_H

#include "base/file.h"
#include "parsers/symbols/libdw.h"
#include "parsers/symbols/origin.h"
#include "parsers/symbols/search.h"
#include "store/schema/stacks.h"

enum binary_part {
    PART_CODE,    /* with true file offsets, .dynsym and .eh_frame */
    PART_SYMBOLS, /* .symtab */
    PART_DEBUG,   /* .debug_info */
    PART_COUNT
};

struct elf_file {
    Elf *elf;
    struct file file; /* not open if the bytes are in memory */
    struct buffer path;
    struct buffer image; /* of the vDSO */
};

struct binary {
    struct elf_file files[PART_COUNT];
    size_t file_count;
    const struct elf_file *parts[PART_COUNT]; /* NULL for one that was not found */
    const char *problem;                      /* if no file was */
};

/* Looks until it has each part whose bit is in `parts`. False if it finds no file. Either way the
 * binary is to be closed. It must not be moved. */
bool binary_open(struct binary *binary, struct symbol_search *search,
                 const struct wanted_binary *wanted, unsigned parts);

/* Closes the descriptors. What has been read stays. */
void binary_stop_reading(struct binary *binary);
void binary_close(struct binary *binary);

/* The address in the binary of a frame in one of its mappings. False if it has no code there. */
MUST_CHECK bool binary_address_of(const struct binary *binary, const struct trace *trace,
                                  enum code_kind kind, row_id frame, uint64_t *address);

/* NULL if there is no such section, or it has no contents in this file. */
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);

#endif
