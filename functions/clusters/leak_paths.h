/* Dominator paths from many traces, cleaned up and grouped by likeness. Nothing here needs SQLite.
 *
 * A path is class names between "->". Counts like "[104]", a leading tag like "[ROOT_JNI_GLOBAL]"
 * and the addresses in the names of generated classes are dropped. */
#ifndef FUNCTIONS_CLUSTERS_LEAK_PATHS_H
#define FUNCTIONS_CLUSTERS_LEAK_PATHS_H

#include "base/buffer.h"
#include "functions/graph/graph.h"
#include "store/string_pool.h"

#define LEAK_PATH_ARROW " -> "

struct leak {
    string_id trace;
    string_id path; /* cleaned up */
    int64_t size;
    row_id source; /* the caller's number for it */

    /* The rest is set by leak_paths_group. */
    row_id head;       /* the leak that it is folded into, by its place; its own place if none */
    string_id deepest; /* of a head: the longest path that is folded into it, or its own */
    row_id group;
};

struct leak_paths {
    struct string_pool *strings; /* borrowed */
    VEC(struct leak) leaks;
    struct buffer text;
};

/* A path with no class in it is left out. */
void leak_paths_add(struct leak_paths *paths, struct bytes trace, struct bytes path, int64_t size,
                    row_id source);

/* Sorts the leaks by trace and path. In each trace, folds into a path those that extend it and
 * retain nearly as much. Then groups what is left, whatever the order that it was added in. */
MUST_CHECK bool leak_paths_group(struct leak_paths *paths, struct pace *pace);

void leak_paths_free(struct leak_paths *paths);

static inline struct bytes leak_paths_text(const struct leak_paths *paths, string_id id) {
    return string_pool_get(paths->strings, id);
}

/* Removes and returns the first class of a path. After the last, *rest is absent. */
struct bytes leak_path_take_class(struct bytes *rest);

#endif
