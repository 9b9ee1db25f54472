/* Growable arrays of any type. A zeroed one is empty. The macros evaluate `vec` more than once.
 *
 *     VEC(int64_t) times = {0};
 *     VEC_PUSH(&times, 42);
 *     VEC_FOR_EACH (&times, time) use(*time);
 *     VEC_FREE(&times);
 */
#ifndef BASE_VEC_H
#define BASE_VEC_H

#include <string.h>

#include "base/mem.h"

/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-sizeof-expression): any type, pointers too. */
#define VEC(type)               \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* These three yield false when memory runs out, and leave the array as it was. */
#define VEC_RESERVE(vec, wanted)                  \
    (INVARIANT((vec)->items || !(vec)->capacity), \
     vec_reserve(&(vec)->items, &(vec)->capacity, (wanted), sizeof *(vec)->items))
#define VEC_PUSH(vec, ...)                            \
    vec_outcome(VEC_RESERVE(vec, (vec)->count + 1) && \
                ((vec)->items[(vec)->count] = (__VA_ARGS__), ++(vec)->count))
/* Lengthens the array to at least `wanted` elements. New ones are zeroed. */
#define VEC_EXTEND(vec, wanted) \
    vec_extend(&(vec)->items, &(vec)->count, &(vec)->capacity, (wanted), sizeof *(vec)->items)

#define VEC_LAST(vec) (&(vec)->items[(vec)->count - 1])
#define VEC_FREE(vec) \
    (mem_free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)
#define VEC_FOR_EACH(vec, item)                          \
    for (__typeof__(&*(vec)->items) item = (vec)->items; \
         item && item < (vec)->items + (vec)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses,bugprone-sizeof-expression) */

typedef VEC(row_id) row_list;

/* Lets VEC_PUSH stand as a statement without an unused-value warning. */
static inline bool vec_outcome(bool pushed) {
    return pushed;
}

static inline bool vec_reserve(void *items_pointer, size_t *capacity, size_t wanted, size_t size) {
    return LIKELY(wanted <= *capacity) || mem_grow(items_pointer, capacity, wanted, size);
}

static inline bool vec_extend(void *items_pointer, size_t *count, size_t *capacity, size_t wanted,
                              size_t size) {
    if (LIKELY(wanted <= *count))
        return true;
    if (!vec_reserve(items_pointer, capacity, wanted, size))
        return false;
    char *items;
    memcpy(&items, items_pointer, sizeof items);
    memset(items + *count * size, 0, (wanted - *count) * size);
    *count = wanted;
    return true;
}

#endif
