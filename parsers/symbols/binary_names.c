/* The names that a binary's ELF files give to its addresses. */
#include "parsers/symbols/lookup.h"
#include "parsers/symbols/source_lines.h"

enum {
    PLT_ENTRY_SIZE = 16,
    ARM64_PLT_HEAD_SIZE = 32,
};

struct symbol_table {
    Elf *elf;
    Elf_Data *entries; /* NULL if the file has no such table */
    size_t names;      /* the section of their strings */
};

static struct symbol_table table_named(const struct elf_file *file, const char *name) {
    GElf_Shdr header;
    Elf_Scn *section = file ? elf_section_named(file->elf, name, &header) : NULL;
    if (!section)
        return (struct symbol_table){0};
    return (struct symbol_table){file->elf, libdw.elf_getdata(section, NULL), header.sh_link};
}

/* Absent past the table's end. */
static struct bytes symbol_at(struct symbol_table table, size_t index, GElf_Sym *symbol) {
    if (!table.entries || index > INT32_MAX ||
        !libdw.gelf_getsym(table.entries, (int)index, symbol))
        return NO_BYTES;
    const char *name = libdw.elf_strptr(table.elf, table.names, symbol->st_name);
    return bytes_of(name ? name : "");
}

static enum symbol_binding binding_of(const GElf_Sym *symbol) {
    unsigned binding = GELF_ST_BIND(symbol->st_info);
    return binding == STB_WEAK    ? BINDING_WEAK
           : binding == STB_LOCAL ? BINDING_LOCAL
                                  : BINDING_GLOBAL;
}

/* Functions, and the labels of assembly code. Arm's $x and its kin only mark kinds of instruction.
 */
static void offer_table(struct places *places, struct symbol_table table) {
    GElf_Ehdr file;
    if (!table.entries || !libdw.gelf_getehdr(table.elf, &file))
        return;
    uint64_t thumb_bit = file.e_machine == EM_ARM;
    GElf_Sym entry;
    struct bytes name;
    for (size_t i = 0; (name = symbol_at(table, i, &entry)).data; i++) {
        unsigned type = GELF_ST_TYPE(entry.st_info);
        GElf_Shdr section;
        if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || !name.size ||
            name.data[0] == '$' || entry.st_shndx == SHN_UNDEF ||
            !libdw.gelf_getshdr(libdw.elf_getscn(table.elf, entry.st_shndx), &section) ||
            !(section.sh_flags & SHF_EXECINSTR))
            continue;
        uint64_t start = entry.st_value & ~thumb_bit;
        uint64_t end = entry.st_size ? start + entry.st_size : section.sh_addr + section.sh_size;
        struct offered_symbol symbol = {name, start, end, symbol_rank(name, binding_of(&entry))};
        (entry.st_size ? places_offer_sized : places_offer_unsized)(places, &symbol);
    }
}

/* The first stub, or 0 where their layout is not known. */
static uint64_t first_stub(Elf *elf, uint64_t *end) {
    GElf_Ehdr file;
    GElf_Shdr stubs;
    if (!libdw.gelf_getehdr(elf, &file) ||
        (file.e_machine != EM_X86_64 && file.e_machine != EM_AARCH64))
        return 0;
    bool has_no_head = elf_section_named(elf, ".plt.sec", &stubs);
    if (!has_no_head && !elf_section_named(elf, ".plt", &stubs))
        return 0;
    *end = stubs.sh_addr + stubs.sh_size;
    uint64_t head = file.e_machine == EM_AARCH64 ? ARM64_PLT_HEAD_SIZE : PLT_ENTRY_SIZE;
    return stubs.sh_addr + (has_no_head ? 0 : head);
}

/* A stub that calls another binary has no symbol, so it is named "<function>@plt". Stubs are in the
 * order of the table slots that they jump through, which their relocations give. */
static void offer_stubs(struct places *places, const struct elf_file *code, struct arena *names) {
    GElf_Shdr header;
    uint64_t end;
    uint64_t first = code ? first_stub(code->elf, &end) : 0;
    Elf_Scn *section = first ? elf_section_named(code->elf, ".rela.plt", &header) : NULL;
    Elf_Data *relocations = section ? libdw.elf_getdata(section, NULL) : NULL;
    if (!relocations || (end - first) / PLT_ENTRY_SIZE != header.sh_size / sizeof(Elf64_Rela))
        return;
    struct symbol_table imports = table_named(code, ".dynsym");
    GElf_Rela relocation;
    uint64_t first_slot = UINT64_MAX;
    for (int i = 0; libdw.gelf_getrela(relocations, i, &relocation); i++)
        first_slot = relocation.r_offset < first_slot ? relocation.r_offset : first_slot;
    struct buffer text = {0};
    for (int i = 0; libdw.gelf_getrela(relocations, i, &relocation); i++) {
        struct bytes name = symbol_at(imports, GELF_R_SYM(relocation.r_info), &(GElf_Sym){0});
        uint64_t start =
            first + (relocation.r_offset - first_slot) / sizeof(uint64_t) * PLT_ENTRY_SIZE;
        if (!name.size || start >= end)
            continue;
        text.size = 0;
        buffer_printf(&text, "%s@plt", name.data);
        places_offer_sized(places, &(struct offered_symbol){arena_copy(names, buffer_bytes(&text)),
                                                            start, start + PLT_ENTRY_SIZE});
    }
    buffer_free(&text);
}

/* How far the kernel was from the addresses in vmlinux. False if that cannot be told. */
static bool kernel_moved_by(const struct lookup *lookup, struct symbol_table table,
                            uint64_t *distance) {
    struct bytes anchor = lookup_anchor_name(lookup->wanted.path);
    GElf_Sym entry;
    struct bytes name;
    for (size_t i = 0; (name = symbol_at(table, i, &entry)).data; i++) {
        if (bytes_equal(name, anchor)) {
            *distance = lookup->wanted.origin.anchor - entry.st_value;
            return lookup->wanted.origin.anchor;
        }
    }
    return false;
}

static void set_addresses(struct lookup *lookup, const struct binary *binary,
                          struct symbol_table table) {
    enum code_kind kind = lookup->wanted.origin.kind;
    uint64_t moved_by = 0;
    bool is_placed = kind == CODE_KERNEL && kernel_moved_by(lookup, table, &moved_by);
    VEC_FOR_EACH (&lookup->places.all, place) {
        if (is_placed)
            place->address = lookup_live_address(lookup, place) - moved_by;
        else if (kind == CODE_KERNEL ||
                 !binary_address_of(binary, lookup->trace, kind, place->frame, &place->address))
            place->address = UINT64_MAX;
    }
    places_sort(&lookup->places);
}

static const char *path_of(const struct elf_file *file) {
    return buffer_text((struct buffer *)&file->path);
}

void lookup_in_binary(struct lookup *lookup) {
    struct binary binary;
    if (!binary_open(&binary, lookup->search, &lookup->wanted, (1 << PART_COUNT) - 1)) {
        lookup->problem = binary.problem;
        return;
    }
    const struct elf_file *code = binary.parts[PART_CODE];
    const struct elf_file *symbols = binary.parts[PART_SYMBOLS];
    const struct elf_file *debug = binary.parts[PART_DEBUG];
    struct symbol_table table = table_named(symbols, ".symtab");
    struct arena stub_names = {0};
    struct source_lines lines = {0};
    set_addresses(lookup, &binary, table);
    offer_table(&lookup->places, table);
    offer_table(&lookup->places, table_named(code, ".dynsym"));
    offer_stubs(&lookup->places, code, &stub_names);
    if (debug)
        source_lines_find(&lines, debug->elf, lookup->search, &lookup->places);
    lookup->accept(lookup, path_of(symbols ? symbols : binary.files),
                   lookup->places.scopes.count && debug ? path_of(debug) : NULL);
    source_lines_close(&lines);
    arena_free(&stub_names);
    binary_close(&binary);
}
