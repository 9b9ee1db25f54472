#include "ext/batch/paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/os.h"

#define ANY_DEPTH "**"

struct search {
    struct arena *arena;
    path_list *paths;
    path_list patterns; /* still to be matched */
    struct buffer text;
};

static void push(struct search *search, path_list *list) {
    const char *copy = arena_copy(search->arena, buffer_bytes(&search->text)).data;
    if (copy)
        VEC_PUSH(list, copy);
    search->text.size = 0;
}

/* The folder, which is empty or ends in a slash, and then the rest of a pattern. */
static void add_pattern(struct search *search, const char *folder, const char *middle,
                        struct bytes rest) {
    for (; *folder; folder++)
        buffer_printf(&search->text, strchr("*?[]{}\\~", *folder) ? "\\%c" : "%c", *folder);
    buffer_printf(&search->text, "%s%.*s", middle, BYTES_FORMAT(rest));
    push(search, &search->patterns);
}

static bool is_link(const char *folder) {
    struct stat file;
    char *path = bytes_copy(bytes_first(bytes_of(folder), strlen(folder) - 1));
    bool found = path && lstat(path, &file) == 0 && S_ISLNK(file.st_mode);
    mem_free(path);
    return found;
}

struct matches {
    struct search *search;
    path_list paths; /* a folder's ends in a slash */
};

static void add_match(void *context, const char *path) {
    struct matches *found = context;
    buffer_append_text(&found->search->text, path);
    push(found->search, &found->paths);
}

static path_list match(struct search *search, struct bytes pattern) {
    struct matches found = {search};
    char *text = bytes_copy(pattern);
    if (text && !os_match_paths(text, add_match, &found))
        mem_note_failure();
    mem_free(text);
    return found.paths;
}

/* Queues `rest` for the folder and for every folder under it. */
static void add_each_depth(struct search *search, const char *top, struct bytes rest,
                           const struct interrupt *interrupt, struct error *error) {
    path_list folders = {0};
    buffer_append_text(&search->text, top);
    push(search, &folders);
    while (folders.count && interrupt_poll(interrupt, error)) {
        const char *folder = folders.items[--folders.count];
        size_t queued = search->patterns.count;
        path_list found = {0};
        if (*folder && access(folder, R_OK | X_OK) != 0)
            VEC_PUSH(search->paths, folder);
        add_pattern(search, folder, "*", NO_BYTES);
        if (search->patterns.count > queued)
            found = match(search, bytes_of(search->patterns.items[--search->patterns.count]));
        for (size_t i = 0; i < found.count; i++)
            if (bytes_ends_with(bytes_of(found.items[i]), "/") && !is_link(found.items[i]))
                VEC_PUSH(&folders, found.items[i]);
        VEC_FREE(&found);
        add_pattern(search, folder, "", rest);
    }
    VEC_FREE(&folders);
}

/* Where the first ** that starts a part of the path lies, or NOT_FOUND. */
static size_t find_any_depth(struct bytes pattern) {
    size_t at = bytes_find(pattern, "/" ANY_DEPTH);
    return bytes_starts_with(pattern, ANY_DEPTH) ? 0 : at == NOT_FOUND ? at : at + 1;
}

static void take_pattern(struct search *search, struct bytes pattern,
                         const struct interrupt *interrupt, struct error *error) {
    size_t at = find_any_depth(pattern);
    /* Without a slash after it, as in **.json, the second star belongs to the files' names. */
    struct bytes rest = bytes_after(pattern, at == NOT_FOUND ? 0 : at + 1);
    bytes_take_prefix(&rest, "*/");
    path_list found = {0};
    if (at) /* glibc doubles the slash that ends a pattern of one star. */
        found = match(search, bytes_first(pattern, at > 1 ? at - 1 : at));
    else
        add_each_depth(search, "", rest, interrupt, error);
    for (size_t i = 0; i < found.count; i++) {
        bool is_folder = bytes_ends_with(bytes_of(found.items[i]), "/");
        if (is_folder && at != NOT_FOUND)
            add_each_depth(search, found.items[i], rest, interrupt, error);
        else if (!is_folder && at == NOT_FOUND)
            VEC_PUSH(search->paths, found.items[i]);
    }
    VEC_FREE(&found);
}

static int compare_paths(const void *a, const void *b, void *context) {
    (void)context;
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void paths_find(const char *pattern, struct arena *arena, path_list *paths,
                const struct interrupt *interrupt, struct error *error) {
    struct search search = {arena, paths};
    struct buffer expanded = {0};
    struct stat file;
    bool exists = stat(path_expand(bytes_of(pattern), &expanded), &file) == 0;
    if (exists && S_ISDIR(file.st_mode)) {
        buffer_append_text(&expanded, bytes_ends_with(buffer_bytes(&expanded), "/") ? "" : "/");
        add_each_depth(&search, buffer_text(&expanded), BYTES("*"), interrupt, error);
    } else {
        buffer_append(&search.text, exists ? buffer_bytes(&expanded) : bytes_of(pattern));
        push(&search, exists ? paths : &search.patterns);
    }
    while (search.patterns.count && interrupt_poll(interrupt, error))
        take_pattern(&search, bytes_of(search.patterns.items[--search.patterns.count]), interrupt,
                     error);
    os_sort(paths->items, paths->count, sizeof *paths->items, compare_paths, NULL);
    size_t kept = 0;
    for (size_t i = 0; i < paths->count; i++)
        if (!kept || strcmp(paths->items[kept - 1], paths->items[i]) != 0)
            paths->items[kept++] = paths->items[i];
    paths->count = kept;
    VEC_FREE(&search.patterns);
    buffer_free(&search.text);
    buffer_free(&expanded);
}
