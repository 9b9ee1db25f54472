#include "ext/batch/paths.h"

#include "base/folder.h"
#include "base/sort.h"

/* Where the backslash parts no folders, it makes the next character plain. */
#define HAS_ESCAPES (!path_is_separator('\\'))

/* What is left of a pattern, to be matched in a folder. */
struct step {
    const char *folder; /* empty, or it ends in a separator */
    const char *rest;
};

struct search {
    struct arena *arena;
    path_list *paths;
    VEC(struct step) steps;
    struct buffer text;

    /* For the folder at hand */
    struct step step;
    const char *name_pattern;
    const char *below; /* what follows that and its separator; NULL if nothing does */
};

/* Takes the text. NULL if memory ran out. */
static const char *keep(struct search *search) {
    const char *copy = arena_copy(search->arena, buffer_bytes(&search->text)).data;
    search->text.size = 0;
    return copy;
}

static void add_step(struct search *search, const char *folder, const char *rest) {
    if (folder && rest)
        VEC_PUSH(&search->steps, (struct step){folder, rest});
}

static void add_path(struct search *search, const char *path) {
    if (path)
        VEC_PUSH(search->paths, path);
}

/* A path that the user wrote with backslashes goes on with them. */
static const char *as_folder(struct search *search, struct bytes above, struct bytes name) {
    buffer_append(&search->text, above);
    buffer_append(&search->text, name);
    struct bytes path = buffer_bytes(&search->text);
    size_t size = path_folder_size(path);
    if (size < path.size)
        buffer_append_char(&search->text, (char)(size ? path.data[size - 1] : '/'));
    return keep(search);
}

static void match_entry(void *context, const char *name, enum path_kind kind) {
    struct search *search = context;
    if (path_kind_is_folder(kind) != (search->below != NULL) ||
        !path_name_matches(search->name_pattern, name))
        return;
    if (search->below) {
        add_step(search, as_folder(search, bytes_of(search->step.folder), bytes_of(name)),
                 search->below);
    } else {
        buffer_printf(&search->text, "%s%s", search->step.folder, name);
        add_path(search, keep(search));
    }
}

static void descend(void *context, const char *name, enum path_kind kind) {
    struct search *search = context;
    if (kind == PATH_FOLDER && name[0] != '.')
        add_step(search, as_folder(search, bytes_of(search->step.folder), bytes_of(name)),
                 search->step.rest);
}

static void take_plain_name(struct search *search, struct bytes name) {
    buffer_append_text(&search->text, search->step.folder);
    buffer_append(&search->text, (struct bytes){name.data, name.size + !!search->below});
    const char *path = keep(search);
    enum path_kind kind = path && !search->below ? path_kind_of(path) : PATH_ABSENT;
    if (search->below)
        add_step(search, path, search->below);
    else if (kind == PATH_FILE || kind == PATH_OTHER)
        add_path(search, path);
}

static void take_step(struct search *search, struct step step) {
    const char *folder = *step.folder ? step.folder : ".";
    struct bytes name = {step.rest, strcspn(step.rest, PATH_SEPARATORS)};
    struct error unreadable = {0};
    search->step = step;
    search->below = step.rest[name.size] ? step.rest + name.size + 1 : NULL;
    if (bytes_starts_with(name, "**")) {
        /* Without a separator after it, as in **.json, the second star belongs to the names. */
        const char *rest = name.size == 2 && search->below ? search->below : step.rest + 1;
        if (folder_visit(folder, descend, search, &unreadable))
            add_step(search, step.folder, rest);
        else if (path_kind_is_folder(path_kind_of(folder)))
            add_path(search, folder);
    } else if (strcspn(step.rest, "*?[\\") >= name.size) {
        take_plain_name(search, name);
    } else {
        buffer_append(&search->text, name);
        search->name_pattern = keep(search);
        if (search->name_pattern && !folder_visit(folder, match_entry, search, &unreadable))
            return; /* as in a shell, it holds no match */
    }
}

/* The next comma or closing brace of the group that `at` is in, or the pattern's end. */
static const char *end_of_choice(const char *at) {
    for (size_t depth = 0; *at && (depth || (*at != ',' && *at != '}')); at++) {
        depth += (size_t)((*at == '{') - (*at == '}'));
        at += HAS_ESCAPES && *at == '\\' && at[1];
    }
    return at;
}

/* Adds a pattern for each choice of the first {a,b}. False if there is none. */
static bool add_choices(struct search *search, const char *pattern, path_list *patterns) {
    const char *open = pattern;
    for (; *open && *open != '{'; open++)
        open += HAS_ESCAPES && *open == '\\' && open[1];
    const char *close = open;
    while (*close && *close != '}')
        close = end_of_choice(close + 1);
    for (const char *at = open; *close && at < close; at = end_of_choice(at + 1)) {
        buffer_append(&search->text, (struct bytes){pattern, (size_t)(open - pattern)});
        buffer_append(&search->text,
                      (struct bytes){at + 1, (size_t)(end_of_choice(at + 1) - at - 1)});
        buffer_append_text(&search->text, close + 1);
        const char *choice = keep(search);
        if (choice)
            VEC_PUSH(patterns, choice);
    }
    return *close;
}

/* Neither the home folder nor Windows's \\?\ is a pattern. */
static void add_first_step(struct search *search, const char *pattern) {
    size_t size = pattern[0] == '~' && path_is_separator(pattern[1])                ? 2
                  : !HAS_ESCAPES && bytes_starts_with(bytes_of(pattern), "\\\\?\\") ? 4
                                                                                    : 0;
    path_expand((struct bytes){pattern, size}, &search->text);
    add_step(search, keep(search), pattern + size);
}

void paths_find(const char *pattern, struct arena *arena, path_list *paths,
                const struct interrupt *interrupt, struct error *error) {
    struct search search = {arena, paths};
    struct pace pace = {interrupt, error};
    path_list patterns = {0};
    path_expand(bytes_of(pattern), &search.text);
    const char *whole = keep(&search);
    enum path_kind kind = whole ? path_kind_of(whole) : PATH_ABSENT;
    if (path_kind_is_folder(kind))
        add_step(&search, as_folder(&search, bytes_of(whole), NO_BYTES), "**");
    else if (kind != PATH_ABSENT)
        add_path(&search, whole);
    else
        VEC_PUSH(&patterns, pattern);
    for (unsigned failures = mem_failures();
         patterns.count && pace_step(&pace) && mem_failures() == failures;) {
        const char *next = patterns.items[--patterns.count];
        if (!add_choices(&search, next, &patterns))
            add_first_step(&search, next);
    }
    while (search.steps.count && interrupt_poll(interrupt, error))
        take_step(&search, search.steps.items[--search.steps.count]);
    sort_items((void *)paths->items, paths->count, sizeof *paths->items, path_compare, NULL);
    size_t kept = 0;
    for (size_t i = 0; i < paths->count; i++)
        if (!kept || strcmp(paths->items[kept - 1], paths->items[i]) != 0)
            paths->items[kept++] = paths->items[i];
    paths->count = kept;
    VEC_FREE(&patterns);
    VEC_FREE(&search.steps);
    buffer_free(&search.text);
}
