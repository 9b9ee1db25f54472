/* Where the files of a binary may be: the user's folders, the recorded path, perf's build-id cache
 * and the system's debug folder. It only proposes paths; the caller checks what is in them. */
#ifndef PARSERS_SYMBOLS_SEARCH_H
#define PARSERS_SYMBOLS_SEARCH_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/key_map.h"

struct symbol_search {
    const char *folders; /* with colons between; borrowed, and may be NULL */
    const struct interrupt *interrupt;
    struct error *error;

    /* Every binary below those folders, by its build id. Made on first need. */
    bool is_indexed;
    struct key_map index;
    struct arena arena;
};

/* True to stop the search. */
typedef bool (*path_visitor)(void *context, const char *path);

/* The places where a file with that name and build id is usually kept. True if it was stopped. */
bool search_usual_places(const struct symbol_search *search, struct bytes path,
                         struct bytes build_id, path_visitor visit, void *context);

/* The member `name` of each build-id cache's entry for that id. */
bool search_caches(const struct symbol_search *search, struct bytes build_id, const char *name,
                   path_visitor visit, void *context);

/* `name` in each of the user's folders. */
bool search_folders(const struct symbol_search *search, struct bytes name, path_visitor visit,
                    void *context);

/* Files at any depth below the user's folders, whatever their names. `identify` appends a file's
 * build id in hex, if it has one. */
bool search_below_folders(struct symbol_search *search, struct bytes build_id,
                          void (*identify)(const char *path, struct buffer *build_id),
                          path_visitor visit, void *context);

/* Recorders pad a short id with zeros, and cut a long one. Both are in hex. */
bool build_ids_match(struct bytes recorded, struct bytes actual);
void build_id_print(struct buffer *hex, struct bytes raw);

void search_free(struct symbol_search *search);

#endif
