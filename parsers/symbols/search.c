#include "parsers/symbols/search.h"

#include "base/file.h"
#include "base/os.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum {
    KEPT_DIGITS = 40,  /* of a build id */
    FOLDER_DIGITS = 2, /* a .build-id folder has a subfolder for an id's first byte */
    MAX_INDEXED_ENTRIES = 1 << 20,
};

struct visit {
    path_visitor visit;
    void *context;
};

static bool propose(struct visit visit, const char *format, ...) PRINTF_LIKE(2, 3);
static bool propose(struct visit visit, const char *format, ...) {
    struct buffer path = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&path, format, arguments);
    va_end(arguments);
    bool stopped = visit.visit(visit.context, buffer_text(&path));
    buffer_free(&path);
    return stopped;
}

/* The next of the user's folders; empty after the last. */
static struct bytes take_folder(struct bytes *rest) {
    struct bytes folder = NO_BYTES;
    while (rest->size && !folder.size)
        folder = bytes_take_until(rest, PATH_LIST_SEPARATOR);
    return folder;
}

static bool propose_by_id(struct visit visit, struct bytes folder, const char *below,
                          struct bytes id, const char *ending) {
    return id.size > FOLDER_DIGITS &&
           propose(visit, "%.*s%s/.build-id/%.*s/%.*s%s", BYTES_FORMAT(folder), below,
                   BYTES_FORMAT(bytes_first(id, FOLDER_DIGITS)),
                   BYTES_FORMAT(bytes_after(id, FOLDER_DIGITS)), ending);
}

static bool propose_in_variable(struct visit visit, const char *variable, const char *below,
                                struct bytes id, const char *ending) {
    struct buffer folder = {0};
    bool stopped = os_read_variable(variable, &folder) && folder.size &&
                   propose_by_id(visit, buffer_bytes(&folder), below, id, ending);
    buffer_free(&folder);
    return stopped;
}

bool search_caches(const struct symbol_search *search, struct bytes build_id, const char *name,
                   path_visitor visitor, void *context) {
    struct visit visit = {visitor, context};
    for (struct bytes rest = bytes_of(search->folders), folder; (folder = take_folder(&rest)).size;)
        if (propose_by_id(visit, folder, "", build_id, name))
            return true;
    return propose_in_variable(visit, "PERF_BUILDID_DIR", "", build_id, name) ||
           propose_in_variable(visit, PATH_HOME_VARIABLE, "/.debug", build_id, name);
}

bool search_folders(const struct symbol_search *search, struct bytes name, path_visitor visit,
                    void *context) {
    for (struct bytes rest = bytes_of(search->folders), folder; (folder = take_folder(&rest)).size;)
        if (propose((struct visit){visit, context}, "%.*s/%.*s", BYTES_FORMAT(folder),
                    BYTES_FORMAT(name)))
            return true;
    return false;
}

bool search_usual_places(const struct symbol_search *search, struct bytes path,
                         struct bytes build_id, path_visitor visitor, void *context) {
    static const char *const cached[] = {"/elf", "/vdso", "/debug", ".debug", ""};
    struct visit visit = {visitor, context};
    bool is_absolute = bytes_starts_with(path, "/");
    size_t slash = bytes_find_last_char(path, '/');
    struct bytes name = slash == NOT_FOUND ? path : bytes_after(path, slash + 1);
    if (search_folders(search, name, visitor, context) ||
        (is_absolute && (search_folders(search, bytes_after(path, 1), visitor, context) ||
                         propose(visit, "%.*s", BYTES_FORMAT(path)))))
        return true;
    for (size_t i = 0; i < ARRAY_COUNT(cached); i++)
        if (search_caches(search, build_id, cached[i], visitor, context))
            return true;
    if (propose_by_id(visit, BYTES(SYSTEM_DEBUG_FOLDER), "", build_id, ".debug"))
        return true;
    return is_absolute && (propose(visit, "%.*s.debug", BYTES_FORMAT(path)) ||
                           propose(visit, "%.*s/.debug/%.*s.debug",
                                   BYTES_FORMAT(bytes_first(path, slash)), BYTES_FORMAT(name)) ||
                           propose(visit, SYSTEM_DEBUG_FOLDER "%.*s.debug", BYTES_FORMAT(path)));
}

static struct bytes significant_digits(struct bytes id) {
    id = bytes_first(id, KEPT_DIGITS);
    while (id.size && id.data[id.size - 1] == '0')
        id.size--;
    return id;
}

bool build_ids_match(struct bytes recorded, struct bytes actual) {
    recorded = significant_digits(recorded);
    return recorded.size && bytes_equal(recorded, significant_digits(actual));
}

void build_id_print(struct buffer *hex, struct bytes raw) {
    for (size_t i = 0; i < raw.size; i++)
        buffer_printf(hex, "%02x", (uint8_t)raw.data[i]);
}

struct indexed_file {
    const char *path;
    const struct indexed_file *next; /* with the same build id */
};

struct walk {
    struct symbol_search *search;
    void (*identify)(const char *path, struct buffer *build_id);
    VEC(const char *) folders;
    const char *folder; /* the one being listed */
    struct buffer build_id;
    size_t entries;
};

static void index_path(struct walk *walk, const char *path, bool is_folder) {
    struct symbol_search *search = walk->search;
    if (++walk->entries > MAX_INDEXED_ENTRIES)
        return;
    walk->build_id.size = 0;
    if (!is_folder)
        walk->identify(path, &walk->build_id);
    struct bytes id = significant_digits(buffer_bytes(&walk->build_id));
    const char *kept =
        is_folder || id.size ? arena_copy(&search->arena, bytes_of(path)).data : NULL;
    struct indexed_file *file = kept && id.size ? arena_alloc(&search->arena, sizeof *file) : NULL;
    if (file) {
        *file = (struct indexed_file){kept, key_map_get_pointer(&search->index, id)};
        key_map_put_pointer(&search->index, id, file);
    } else if (kept && is_folder) {
        VEC_PUSH(&walk->folders, kept);
    }
}

static void index_entry(void *context, const char *name, enum path_kind kind) {
    struct walk *walk = context;
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s", walk->folder, name);
    index_path(walk, buffer_text(&path), kind == PATH_FOLDER);
    buffer_free(&path);
}

static void build_index(struct walk *walk) {
    struct symbol_search *search = walk->search;
    for (struct bytes rest = bytes_of(search->folders), entry; (entry = take_folder(&rest)).size;) {
        const char *path = arena_copy(&search->arena, entry).data;
        if (path && VEC_PUSH(&walk->folders, path))
            index_path(walk, path, false); /* the user may have named a file */
    }
    for (size_t i = 0; i < walk->folders.count && walk->entries < MAX_INDEXED_ENTRIES &&
                       interrupt_poll(search->interrupt, search->error);
         i++) {
        walk->folder = walk->folders.items[i];
        if (!folder_visit(walk->folder, index_entry, walk, &(struct error){0}))
            continue; /* a folder that may not be read holds nothing for us */
    }
    VEC_FREE(&walk->folders);
    buffer_free(&walk->build_id);
}

bool search_below_folders(struct symbol_search *search, struct bytes build_id,
                          void (*identify)(const char *path, struct buffer *build_id),
                          path_visitor visit, void *context) {
    if (!search->is_indexed)
        build_index(&(struct walk){search, identify});
    search->is_indexed = true;
    for (const struct indexed_file *file =
             key_map_get_pointer(&search->index, significant_digits(build_id));
         file; file = file->next)
        if (visit(context, file->path))
            return true;
    return false;
}

void search_free(struct symbol_search *search) {
    key_map_free(&search->index);
    arena_free(&search->arena);
}
