#include "functions/clusters/leak_paths.h"

#include <math.h>

#include "base/map.h"
#include "base/sort.h"
#include "functions/clusters/kmeans.h"
#include "functions/heap/library_classes.h"

/* A path is folded into a shorter one if it retains at least this much of what that does. */
#define FOLD_SHARE 0.9
/* Unrelated leaks pass through the same maps, lists and arrays, so these count for less. */
#define LIBRARY_WEIGHT 0.3

struct bytes leak_path_take_class(struct bytes *rest) {
    size_t arrow = bytes_find(*rest, "->");
    struct bytes class = bytes_trim(bytes_first(*rest, arrow));
    *rest = arrow == NOT_FOUND ? NO_BYTES : bytes_after(*rest, arrow + 2);
    return class;
}

static struct bytes bare_class(struct bytes step) {
    while (bytes_starts_with(step, "[") && bytes_contains(step, "]"))
        step = bytes_trim(bytes_after(step, bytes_find_char(step, ']') + 1));
    size_t open = bytes_find_last_char(step, '[');
    int64_t count;
    if (open != NOT_FOUND && bytes_ends_with(step, "]") &&
        bytes_to_int((struct bytes){step.data + open + 1, step.size - open - 2}, &count))
        step = bytes_trim(bytes_first(step, open));
    /* The JVM names a lambda "a.B$$Lambda$12+0x7f00", with other numbers in each run. */
    size_t lambda = bytes_find(step, "$$Lambda");
    if (lambda != NOT_FOUND && bytes_contains(step, "0x"))
        step = bytes_first(step, lambda + strlen("$$Lambda"));
    return step;
}

void leak_paths_add(struct leak_paths *paths, struct bytes trace, struct bytes path, int64_t size,
                    row_id source) {
    paths->text.size = 0;
    while (path.data) {
        struct bytes class = bare_class(leak_path_take_class(&path));
        if (class.size && paths->text.size)
            buffer_append_text(&paths->text, LEAK_PATH_ARROW);
        buffer_append(&paths->text, class);
    }
    string_id cleaned = string_pool_intern(paths->strings, buffer_bytes(&paths->text));
    if (leak_paths_text(paths, cleaned).size)
        VEC_PUSH(&paths->leaks,
                 (struct leak){string_pool_intern(paths->strings, trace), cleaned, size, source});
}

static int compare_strings(const void *a, const void *b, void *paths) {
    return bytes_compare(leak_paths_text(paths, *(const string_id *)a),
                         leak_paths_text(paths, *(const string_id *)b));
}

/* The space of an arrow sorts before any character of a name, so a path's extensions follow it. */
static int compare_leaks(const void *a, const void *b, void *paths) {
    const struct leak *first = a;
    const struct leak *second = b;
    int order = compare_strings(&first->trace, &second->trace, paths);
    if (!order)
        order = compare_strings(&first->path, &second->path, paths);
    return order ? order : (first->size < second->size) - (first->size > second->size);
}

static bool extends(const struct leak_paths *paths, const struct leak *leak,
                    const struct leak *above) {
    struct bytes path = leak_paths_text(paths, leak->path);
    struct bytes start = leak_paths_text(paths, above->path);
    return leak->trace == above->trace && bytes_equal(bytes_first(path, start.size), start) &&
           bytes_starts_with(bytes_after(path, start.size), LEAK_PATH_ARROW);
}

static void fold_chains(struct leak_paths *paths) {
    struct leak *leaks = paths->leaks.items;
    row_list above = {0}; /* the leaks that the latest one extends, and that one */
    for (row_id place = 0; place < paths->leaks.count; place++) {
        struct leak *leak = &leaks[place];
        while (above.count && !extends(paths, leak, &leaks[*VEC_LAST(&above)]))
            above.count--;
        leak->head = place;
        leak->deepest = leak->path;
        if (above.count) {
            struct leak *head = &leaks[leaks[*VEC_LAST(&above)].head];
            double larger = (double)max_int(leak->size, head->size);
            if ((double)min_int(leak->size, head->size) >= FOLD_SHARE * larger) {
                leak->head = head->head;
                if (leak_paths_text(paths, leak->path).size >
                    leak_paths_text(paths, head->deepest).size)
                    head->deepest = leak->path;
            }
        }
        VEC_PUSH(&above, place);
    }
    VEC_FREE(&above);
}

struct class_use {
    row_id paths;  /* how many have it */
    row_id latest; /* of those, plus 1 */
    double weight;
};

/* The distinct paths as TF-IDF vectors, with a dimension for each class. A class counts once in a
 * path, so that the length of a linked list does not matter. */
struct vectors {
    VEC(string_id) paths; /* in the order of their text */
    struct map places;    /* from a path to its place */
    struct kmeans_point *points;
    VEC(struct kmeans_term) terms;
    struct string_pool class_names; /* a dimension is an id less 1 */
    VEC(struct class_use) classes;
};

static bool list_paths(struct vectors *vectors, struct leak_paths *paths) {
    VEC_FOR_EACH (&paths->leaks, leak)
        if (leak == &paths->leaks.items[leak->head] && !map_find(&vectors->places, leak->deepest) &&
            !(map_put(&vectors->places, leak->deepest, 0) &&
              VEC_PUSH(&vectors->paths, leak->deepest)))
            return false;
    if (vectors->paths.count)
        sort_items(vectors->paths.items, vectors->paths.count, sizeof(string_id), compare_strings,
                   paths);
    for (size_t i = 0; i < vectors->paths.count; i++)
        map_find(&vectors->places, vectors->paths.items[i])->number = (int64_t)i;
    vectors->points = mem_zalloc(vectors->paths.count, sizeof *vectors->points);
    return vectors->points;
}

static bool add_terms(struct vectors *vectors, row_id place, struct bytes path) {
    while (path.data) {
        struct bytes class = leak_path_take_class(&path);
        string_id id = string_pool_intern(&vectors->class_names, class);
        if (!id || !VEC_EXTEND(&vectors->classes, id))
            return false;
        struct class_use *use = &vectors->classes.items[id - 1];
        if (use->latest == place + 1)
            continue;
        *use = (struct class_use){use->paths + 1, place + 1,
                                  heap_is_library_class(class) ? LIBRARY_WEIGHT : 1};
        if (!VEC_PUSH(&vectors->terms, (struct kmeans_term){id - 1}))
            return false;
        vectors->points[place].term_count++;
    }
    return true;
}

static void weigh_terms(struct vectors *vectors) {
    struct kmeans_term *terms = vectors->terms.items;
    for (size_t i = 0; i < vectors->paths.count; i++) {
        struct kmeans_point *point = &vectors->points[i];
        double squares = 0;
        for (size_t t = 0; t < point->term_count; t++) {
            const struct class_use *use = &vectors->classes.items[terms[t].dimension];
            double rarity = 1 + log((1.0 + (double)vectors->paths.count) / (1.0 + use->paths));
            terms[t].value = use->weight * rarity;
            squares += terms[t].value * terms[t].value;
        }
        for (size_t t = 0; t < point->term_count; t++)
            terms[t].value /= sqrt(squares);
        point->terms = terms;
        terms += point->term_count;
    }
}

static struct kmeans_point *point_of(const struct vectors *vectors, const struct leak *head) {
    return &vectors->points[map_get_row(&vectors->places, head->deepest)];
}

static bool group_heads(struct vectors *vectors, struct leak_paths *paths, struct pace *pace) {
    if (!list_paths(vectors, paths))
        return false;
    for (row_id i = 0; i < vectors->paths.count; i++)
        if (!pace_step(pace) ||
            !add_terms(vectors, i, leak_paths_text(paths, vectors->paths.items[i])))
            return false;
    weigh_terms(vectors);
    struct leak *leaks = paths->leaks.items;
    VEC_FOR_EACH (&paths->leaks, leak)
        if (leak == &leaks[leak->head])
            point_of(vectors, leak)->weight++;
    if (!kmeans_group(vectors->points, vectors->paths.count, vectors->classes.count, pace))
        return false;
    VEC_FOR_EACH (&paths->leaks, leak)
        leak->group = point_of(vectors, &leaks[leak->head])->group;
    return true;
}

bool leak_paths_group(struct leak_paths *paths, struct pace *pace) {
    if (!paths->leaks.count)
        return true;
    sort_items(paths->leaks.items, paths->leaks.count, sizeof(struct leak), compare_leaks, paths);
    fold_chains(paths);
    struct vectors vectors = {0};
    bool ok = group_heads(&vectors, paths, pace);
    VEC_FREE(&vectors.paths);
    map_free(&vectors.places);
    mem_free(vectors.points);
    VEC_FREE(&vectors.terms);
    string_pool_free(&vectors.class_names);
    VEC_FREE(&vectors.classes);
    return ok;
}

void leak_paths_free(struct leak_paths *paths) {
    VEC_FREE(&paths->leaks);
    buffer_free(&paths->text);
}
