#include "base/folder.h"

#include <stdlib.h>

#include "base/os.h"

struct walk {
    struct file_list *list;
    VEC(char *) folders; /* that are still to be read */
    const char *folder;
    struct buffer path;
};

static void add_entry(void *context, const char *name, enum os_entry_kind kind) {
    struct walk *walk = context;
    if (name[0] == '.' || kind == OS_OTHER)
        return;
    walk->path.size = 0;
    buffer_printf(&walk->path, "%s%s%s", walk->folder,
                  bytes_ends_with(bytes_of(walk->folder), "/") ? "" : "/", name);
    char *path = bytes_copy(buffer_bytes(&walk->path));
    if (path &&
        !(kind == OS_FOLDER ? VEC_PUSH(&walk->folders, path) : VEC_PUSH(&walk->list->paths, path)))
        mem_free(path);
}

static int compare_paths(const void *left, const void *right, void *unused) {
    (void)unused;
    return strcmp(*(char *const *)left, *(char *const *)right);
}

bool folder_list_files(const char *folder, struct file_list *list,
                       const struct interrupt *interrupt, struct error *error) {
    struct walk walk = {list, .folder = folder};
    list->prefix_size = strlen(folder) + !bytes_ends_with(bytes_of(folder), "/");
    bool ok = os_list_folder(folder, add_entry, &walk, error);
    while (walk.folders.count) {
        char *inner = walk.folders.items[--walk.folders.count];
        walk.folder = inner;
        ok = ok && interrupt_poll(interrupt, error) &&
             (os_list_folder(inner, add_entry, &walk, error) || error_prefix(error, "%s: ", inner));
        mem_free(inner);
    }
    VEC_FREE(&walk.folders);
    buffer_free(&walk.path);
    os_sort((void *)list->paths.items, list->paths.count, sizeof(char *), compare_paths, NULL);
    return ok;
}

void file_list_free(struct file_list *list) {
    VEC_FOR_EACH (&list->paths, path)
        mem_free(*path);
    VEC_FREE(&list->paths);
}

const char *path_expand(struct bytes path, struct buffer *expanded) {
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): only a host that changes HOME meanwhile could mind. */
    const char *home = bytes_is(path, "~") || bytes_starts_with(path, "~/") ? getenv("HOME") : NULL;
    expanded->size = 0;
    buffer_append_text(expanded, home);
    buffer_append(expanded, bytes_after(path, home != NULL));
    return buffer_text(expanded);
}
