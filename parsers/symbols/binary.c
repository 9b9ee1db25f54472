#include "parsers/symbols/binary.h"

#include "parsers/symbols/system.h"

#define VDSO_PATH "[vdso]"

enum {
    SMALLEST_PAGE = 4 << 10,
    LARGEST_PAGE = 64 << 10,
};

struct hunt {
    struct binary *binary;
    unsigned missing;       /* a bit for each part */
    struct buffer build_id; /* that a file must have */
    struct bytes recorded_path;
};

Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header) {
    size_t names;
    if (libdw.elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = libdw.elf_nextscn(elf, section));)
        if (libdw.gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            bytes_is(bytes_of(libdw.elf_strptr(elf, names, header->sh_name)), name))
            return section;
    return NULL;
}

static void close_file(struct elf_file *file) {
    libdw.elf_end(file->elf);
    file_close(&file->file);
    buffer_free(&file->path);
    buffer_free(&file->image);
}

static bool open_file(struct elf_file *file, const char *path) {
    struct file opened;
    if (!file_open_regular(&opened, path))
        return false;
    *file = (struct elf_file){libdw.elf_begin((int)opened.handle, ELF_C_READ, NULL), opened};
    buffer_append_text(&file->path, path);
    GElf_Ehdr header;
    if (libdw.gelf_getehdr(file->elf, &header))
        return true;
    close_file(file);
    return false;
}

static void print_build_id(Elf *elf, struct buffer *hex) {
    const void *raw;
    ssize_t size = elf ? libdw.dwelf_elf_gnu_build_id(elf, &raw) : 0;
    if (size > 0)
        build_id_print(hex, (struct bytes){raw, (size_t)size});
}

static void identify(const char *path, struct buffer *build_id) {
    struct elf_file file;
    if (!open_file(&file, path))
        return;
    print_build_id(file.elf, build_id);
    close_file(&file);
}

static unsigned parts_in(Elf *elf) {
    GElf_Shdr header;
    bool has_code = elf_section_named(elf, ".text", &header);
    bool has_symbols = elf_section_named(elf, ".symtab", &header);
    bool has_debug = elf_section_named(elf, ".debug_info", &header) ||
                     elf_section_named(elf, ".zdebug_info", &header);
    return (unsigned)has_code << PART_CODE | (unsigned)has_symbols << PART_SYMBOLS |
           (unsigned)has_debug << PART_DEBUG;
}

/* Keeps or closes the file. True once nothing is missing. */
static bool take_file(struct hunt *hunt, struct elf_file file) {
    struct binary *binary = hunt->binary;
    unsigned gained = parts_in(file.elf) & hunt->missing;
    if (!gained) {
        close_file(&file);
        return false;
    }
    struct elf_file *kept = &binary->files[binary->file_count++];
    *kept = file;
    for (unsigned part = 0; part < PART_COUNT; part++)
        if (gained >> part & 1)
            binary->parts[part] = kept;
    hunt->missing &= ~gained;
    return !hunt->missing;
}

static bool take_if_matching(struct hunt *hunt, struct elf_file file) {
    struct buffer actual = {0};
    print_build_id(file.elf, &actual);
    bool matches = build_ids_match(buffer_bytes(&hunt->build_id), buffer_bytes(&actual));
    buffer_free(&actual);
    if (matches)
        return take_file(hunt, file);
    if (bytes_equal(buffer_bytes(&file.path), hunt->recorded_path))
        hunt->binary->problem = "The file at this path is another build. Put the one that was "
                                "recorded in a folder of symbol_path.";
    close_file(&file);
    return false;
}

static bool try_path(void *context, const char *path) {
    struct elf_file file;
    return open_file(&file, path) && take_if_matching(context, file);
}

/* Every 64-bit process on one kernel has the same vDSO. */
static void try_own_vdso(struct hunt *hunt, const struct code_origin *origin) {
    struct elf_file file = {.file.handle = -1};
    buffer_append(&file.image, system_vdso());
    buffer_append_text(&file.path, VDSO_PATH);
    file.elf = libdw.elf_memory(file.image.data, file.image.size);
    if (!hunt->build_id.size && origin->host == HOST_THIS)
        print_build_id(file.elf, &hunt->build_id);
    take_if_matching(hunt, file);
}

/* perf leaves build ids out of a compressed or piped recording, and those of libraries that only
 * callers are in. The file that was mapped then tells its own. */
static void try_recorded_inode(struct hunt *hunt, const struct wanted_binary *wanted) {
    hunt->binary->problem = "No build id was recorded, and the file that ran is no longer at this "
                            "path unchanged. Record with --buildid-all or --buildid-mmap.";
    struct elf_file file;
    if (!wanted->origin.inode || !bytes_starts_with(wanted->path, "/") ||
        !open_file(&file, wanted->path.data))
        return;
    if (file.file.version.inode != wanted->origin.inode ||
        file.file.version.modified_ns > wanted->origin.recorded_ns) {
        close_file(&file);
        return;
    }
    print_build_id(file.elf, &hunt->build_id);
    take_file(hunt, file);
}

bool binary_open(struct binary *binary, struct symbol_search *search,
                 const struct wanted_binary *wanted, unsigned parts) {
    *binary = (struct binary){.problem = LIBDW_MISSING};
    if (!libdw_open())
        return false;
    binary->problem = "No file with this build id was found. Put one in a folder of symbol_path.";
    struct hunt hunt = {binary, parts, .recorded_path = wanted->path};
    buffer_append(&hunt.build_id, wanted->build_id);
    if (bytes_is(wanted->path, VDSO_PATH)) {
        try_own_vdso(&hunt, &wanted->origin);
    } else if (!wanted->build_id.size) {
        try_recorded_inode(&hunt, wanted);
    }
    struct bytes id = buffer_bytes(&hunt.build_id);
    if (id.size && hunt.missing && !search_usual_places(search, wanted->path, id, try_path, &hunt))
        search_below_folders(search, id, identify, try_path, &hunt);
    buffer_free(&hunt.build_id);
    return binary->file_count;
}

void binary_stop_reading(struct binary *binary) {
    for (struct elf_file *file = binary->files; file < binary->files + binary->file_count; file++) {
        if (file->file.handle < 0)
            continue;
        libdw.elf_cntl(file->elf, ELF_C_FDDONE);
        file_close(&file->file);
    }
}

void binary_close(struct binary *binary) {
    while (binary->file_count)
        close_file(&binary->files[--binary->file_count]);
}

/* A debug file keeps the addresses of segments, but not their offsets. A mapping that is just the
 * size of the code's pages begins with the first of them. */
static bool segment_fills_mapping(const GElf_Phdr *segment, uint64_t size, uint64_t *first_page) {
    for (uint64_t page = SMALLEST_PAGE; page <= LARGEST_PAGE; page *= 2) {
        *first_page = segment->p_vaddr & -page;
        if (((segment->p_vaddr + segment->p_memsz + page - 1) & -page) - *first_page == size)
            return true;
    }
    return false;
}

bool binary_address_of(const struct binary *binary, const struct trace *trace, enum code_kind kind,
                       row_id frame, uint64_t *address) {
    const struct stack_profile_frame_table *frames = stack_profile_frame_table(trace);
    const struct stack_profile_mapping_table *maps = stack_profile_mapping_table(trace);
    row_id mapping = column_row(&frames->mapping, frame);
    uint64_t rel_pc = *address = (uint64_t)column_int(&frames->rel_pc, frame);
    const struct elf_file *code = binary->parts[PART_CODE];
    if (!code && kind == CODE_AT_ADDRESSES)
        return true;
    /* A recorder that could not read the bias gives 0, and so an offset. */
    uint64_t offset = rel_pc - (uint64_t)column_int(&maps->load_bias, mapping);
    uint64_t size =
        (uint64_t)column_int(&maps->end, mapping) - (uint64_t)column_int(&maps->start, mapping);
    Elf *elf = code ? code->elf : binary->files[0].elf;
    size_t count = 0;
    libdw.elf_getphdrnum(elf, &count);
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr segment;
        uint64_t first_page;
        if (!libdw.gelf_getphdr(elf, (int)i, &segment) || segment.p_type != PT_LOAD ||
            !(segment.p_flags & PF_X))
            continue;
        if (code && offset - segment.p_offset < segment.p_filesz) {
            *address = offset - segment.p_offset + segment.p_vaddr;
            return true;
        }
        if (!code && segment_fills_mapping(&segment, size, &first_page)) {
            *address = first_page + offset - (uint64_t)column_int(&maps->exact_offset, mapping);
            return true;
        }
    }
    return false;
}
