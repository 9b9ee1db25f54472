/* Symbols that come as lines of text: those of JIT compilers, and the kernel's. */
#include <inttypes.h>

#include "base/file.h"
#include "parsers/symbols/lookup.h"
#include "parsers/symbols/system.h"

#define JIT_MAP_FOLDER "/tmp/"

enum {
    /* A module's first function lies this near to its start. */
    MODULE_HEAD_SIZE = 4096,
    /* The list gives no sizes, so its last symbol is taken to have this one at most. */
    LARGEST_KERNEL_FUNCTION = 1 << 20,
};

struct list_file {
    struct buffer path, text;
};

/* Anyone can write to /tmp, so, as perf does, this takes no other user's file. */
static bool read_list(void *context, const char *path) {
    struct list_file *list = context;
    struct file file;
    bool is_usable =
        file_open_regular(&file, path) &&
        (!bytes_starts_with(bytes_of(path), JIT_MAP_FOLDER "perf-") || file_is_ours(&file));
    if (is_usable) {
        file_read_rest(&file, &list->text, &(struct error){0});
        buffer_append_text(&list->path, path);
    }
    file_close(&file);
    return is_usable;
}

static void free_list(struct list_file *list) {
    buffer_free(&list->path);
    buffer_free(&list->text);
}

static void use_live_addresses(struct lookup *lookup, uint64_t moved_by) {
    VEC_FOR_EACH (&lookup->places.all, place)
        place->address = lookup_live_address(lookup, place) - moved_by;
    places_sort(&lookup->places);
}

/* "<start> <size> <name>". Memory is reused for new code, so a later line wins. */
static void offer_jit_lines(struct lookup *lookup, struct bytes rest) {
    struct pace pace = {lookup->search->interrupt, lookup->search->error};
    for (uint64_t number = 0; rest.size && pace_step(&pace); number++) {
        struct bytes line = bytes_take_until(&rest, '\n');
        uint64_t start;
        uint64_t size;
        if (bytes_to_hex(bytes_take_word(&line), &start) &&
            bytes_to_hex(bytes_take_word(&line), &size) && bytes_trim(line).size)
            places_offer_sized(&lookup->places, &(struct offered_symbol){bytes_trim(line), start,
                                                                         start + size, number});
    }
}

void lookup_in_jit_map(struct lookup *lookup) {
    struct buffer path = {0};
    buffer_printf(&path, JIT_MAP_FOLDER "perf-%" PRId64 ".map", lookup->wanted.origin.pid);
    struct bytes name = bytes_after(buffer_bytes(&path), strlen(JIT_MAP_FOLDER));
    struct list_file list = {0};
    if (search_folders(lookup->search, name, read_list, &list) ||
        (lookup->wanted.origin.host != HOST_OTHER && read_list(&list, buffer_text(&path)))) {
        use_live_addresses(lookup, 0);
        offer_jit_lines(lookup, buffer_bytes(&list.text));
        lookup->accept(lookup, buffer_text(&list.path), NULL);
    } else {
        lookup->problem = "There is no perf-PID.map for this process. Have its runtime write one, "
                          "and if that was on another machine, put it in symbol_path.";
    }
    free_list(&list);
    buffer_free(&path);
}

struct kernel_symbol {
    uint64_t address;
    char type;
    struct bytes name, module;
};

/* "<address> <type> <name> [<module>]" */
static bool take_kernel_symbol(struct bytes *rest, struct kernel_symbol *symbol) {
    while (rest->size) {
        struct bytes line = bytes_take_until(rest, '\n');
        if (!bytes_to_hex(bytes_take_word(&line), &symbol->address))
            continue;
        struct bytes type = bytes_take_word(&line);
        symbol->name = bytes_take_word(&line);
        symbol->module = bytes_take_word(&line);
        if (type.size == 1 && symbol->name.size) {
            symbol->type = type.data[0];
            return true;
        }
    }
    return false;
}

/* 0 if it is not listed, or if this user is shown no addresses. */
static uint64_t kernel_address_of(struct bytes list, struct bytes name) {
    for (struct kernel_symbol symbol; take_kernel_symbol(&list, &symbol);)
        if (bytes_equal(symbol.name, name))
            return symbol.address;
    return 0;
}

/* `tag` is "[snd_hda]", and `path` the same or ".../snd-hda.ko.xz". */
static bool is_module(struct bytes tag, struct bytes path) {
    if (bytes_starts_with(path, "["))
        return bytes_equal(tag, path);
    path = bytes_after(path, bytes_find_last_char(path, '/') + 1);
    path = bytes_first(path, bytes_find(path, ".ko"));
    if (!tag.data || !path.data || tag.size != path.size + 2)
        return false;
    for (size_t i = 0; i < path.size; i++)
        if (tag.data[i + 1] != (path.data[i] == '-' ? '_' : path.data[i]))
            return false;
    return true;
}

/* Returns the lowest address offered. */
static uint64_t offer_kernel_lines(struct lookup *lookup, struct bytes list) {
    bool of_module = lookup->wanted.origin.kind == CODE_KERNEL_MODULE;
    uint64_t lowest = UINT64_MAX;
    uint64_t number = 0;
    for (struct kernel_symbol symbol; take_kernel_symbol(&list, &symbol);) {
        char type = char_to_lower(symbol.type);
        if ((type != 't' && type != 'w') || bytes_starts_with(symbol.name, "$") ||
            (of_module ? !is_module(symbol.module, lookup->wanted.path) : symbol.module.size > 0))
            continue;
        lowest = symbol.address < lowest ? symbol.address : lowest;
        uint64_t end = symbol.address + LARGEST_KERNEL_FUNCTION;
        /* Of several names for one address, perf shows the last. */
        places_offer_unsized(&lookup->places,
                             &(struct offered_symbol){symbol.name, symbol.address,
                                                      end < symbol.address ? UINT64_MAX : end,
                                                      number++});
    }
    return lowest;
}

/* The kernel proper moves as a whole between boots. Its modules do not, so for them the list must
 * be from the recorded boot, as it must if there is no build id to go by. */
static bool use_kallsyms(struct lookup *lookup, const struct wanted_binary *kernel,
                         struct bytes list, const char *path) {
    uint64_t listed = kernel_address_of(list, lookup_anchor_name(kernel->path));
    uint64_t moved_by = kernel->origin.anchor - listed;
    bool of_module = lookup->wanted.origin.kind == CODE_KERNEL_MODULE;
    if (!listed || !kernel->origin.anchor || (moved_by && (of_module || !kernel->build_id.size)))
        return false;
    use_live_addresses(lookup, moved_by);
    uint64_t lowest = offer_kernel_lines(lookup, list);
    row_id mapping = column_row(&stack_profile_frame_table(lookup->trace)->mapping,
                                lookup->places.all.items[0].frame);
    uint64_t start =
        (uint64_t)column_int(&stack_profile_mapping_table(lookup->trace)->start, mapping);
    if (of_module && lowest - start >= MODULE_HEAD_SIZE) {
        VEC_FOR_EACH (&lookup->places.all, place)
            place->preceding = (struct offered_symbol){0};
        return false;
    }
    lookup->accept(lookup, path, NULL);
    return true;
}

static bool is_running_kernel(const struct wanted_binary *kernel) {
    if (!kernel->build_id.size)
        return kernel->origin.host == HOST_THIS;
    struct buffer raw = {0};
    struct buffer hex = {0};
    system_read_kernel_build_id(&raw);
    build_id_print(&hex, buffer_bytes(&raw));
    bool matches = build_ids_match(kernel->build_id, buffer_bytes(&hex));
    buffer_free(&raw);
    buffer_free(&hex);
    return matches;
}

bool lookup_in_kallsyms(struct lookup *lookup, const struct wanted_binary *kernel) {
    struct list_file list = {0};
    bool found = search_caches(lookup->search, kernel->build_id, "/kallsyms", read_list, &list) &&
                 use_kallsyms(lookup, kernel, buffer_bytes(&list.text), buffer_text(&list.path));
    free_list(&list);
    if (found || !is_running_kernel(kernel))
        return found;
    if (!lookup->running_kernel->size)
        system_read_kernel_symbols(lookup->running_kernel);
    return use_kallsyms(lookup, kernel, buffer_bytes(lookup->running_kernel), "/proc/kallsyms");
}
