#include "base/folder.h"

#include "base/os.h"
#include "base/sort.h"

enum {
    DEEPEST_WITH_LINKS = 16
};

struct inner_folder {
    char *path;
    int depth;
};

struct walk {
    struct file_list *list;
    VEC(struct inner_folder) folders; /* that are still to be read */
    const char *folder;
    int depth;
    struct buffer path;
};

static bool lacks_separator(const char *folder) {
    return path_folder_size(bytes_of(folder)) != strlen(folder);
}

static void add_entry(void *context, const char *name, enum path_kind kind) {
    struct walk *walk = context;
    bool is_folder =
        kind == PATH_FOLDER || (kind == PATH_LINKED_FOLDER && walk->list->follows_links);
    if (name[0] == '.' || (kind != PATH_FILE && !is_folder))
        return;
    walk->path.size = 0;
    buffer_printf(&walk->path, "%s%s%s", walk->folder, lacks_separator(walk->folder) ? "/" : "",
                  name);
    char *path = bytes_copy(buffer_bytes(&walk->path));
    if (path && !(is_folder ? VEC_PUSH(&walk->folders, (struct inner_folder){path, walk->depth + 1})
                            : VEC_PUSH(&walk->list->paths, path)))
        mem_free(path);
}

static bool read_inner(struct walk *walk, struct inner_folder inner, struct error *error) {
    walk->folder = inner.path;
    walk->depth = inner.depth;
    if (walk->list->follows_links && inner.depth > DEEPEST_WITH_LINKS)
        error_set(error, "folders nest more than %d deep", DEEPEST_WITH_LINKS);
    else if (folder_visit(inner.path, add_entry, walk, error))
        return true;
    return error_prefix(error, "%s: ", inner.path);
}

bool folder_list_files(const char *folder, struct file_list *list,
                       const struct interrupt *interrupt, struct error *error) {
    struct walk walk = {list, .folder = folder};
    list->prefix_size = strlen(folder) + lacks_separator(folder);
    bool ok = folder_visit(folder, add_entry, &walk, error);
    while (walk.folders.count) {
        struct inner_folder inner = walk.folders.items[--walk.folders.count];
        ok = ok && interrupt_poll(interrupt, error) && read_inner(&walk, inner, error);
        mem_free(inner.path);
    }
    VEC_FREE(&walk.folders);
    buffer_free(&walk.path);
    sort_items((void *)list->paths.items, list->paths.count, sizeof(char *), path_compare, NULL);
    return ok;
}

void file_list_free(struct file_list *list) {
    VEC_FOR_EACH (&list->paths, path)
        mem_free(*path);
    VEC_FREE(&list->paths);
}

/* Another process may be creating the same folders, so only the outcome counts. */
bool folder_create_all(const char *path, struct error *error) {
    struct error refusal = {0};
    for (size_t end = 1; end <= strlen(path); end++) {
        char *above = path[end] && !path_is_separator(path[end])
                          ? NULL
                          : bytes_copy((struct bytes){path, end});
        if (above && path_kind_of(above) == PATH_ABSENT)
            folder_create(above, &refusal);
        mem_free(above);
    }
    return path_kind_is_folder(path_kind_of(path)) ||
           error_set(error, "%s", refusal.code ? refusal.message : "it is not a folder");
}

size_t path_folder_size(struct bytes path) {
    while (path.size && !path_is_separator(path.data[path.size - 1]))
        path.size--;
    return path.size;
}

const char *path_expand(struct bytes path, struct buffer *expanded) {
    expanded->size = 0;
    bool is_at_home = bytes_starts_with(path, "~") &&
                      (path.size == 1 || path_is_separator(path.data[1])) &&
                      os_read_variable(PATH_HOME_VARIABLE, expanded);
    buffer_append(expanded, bytes_after(path, is_at_home));
    return buffer_text(expanded);
}

int path_compare(const void *left, const void *right, void *unused) {
    (void)unused;
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}
