/* Lists that the build assembles, so that adding a table, format or function is one new file.
 *
 *     REGISTRY_DECLARE(formats, struct format);      in a header, at the start of a line
 *     const struct format json_format = {...};
 *     REGISTRY_ADD(formats, struct format, json_format);
 *     REGISTRY_FOR_EACH (formats, entry) use(*entry);
 *
 * REGISTRY_ADD leaves a symbol in the object file. From those, tools/list_registries.sh writes each
 * list as an array of pointers, in the order of the definitions' names.
 */
#ifndef BASE_REGISTRY_H
#define BASE_REGISTRY_H

#include <stddef.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `entry` are parts of declarations. */
#define REGISTRY_DECLARE(list, type)         \
    extern const type *const list##_first[]; \
    extern const size_t list##_count

/* The definition must not be static. `<definition>_position` is its place in the list. */
#define REGISTRY_ADD(list, type, definition) \
    extern const type definition;            \
    const char registered__##list##__##definition = 0

#define REGISTRY_COUNT(list) list##_count

#define REGISTRY_FOR_EACH(list, entry) \
    for (__typeof__(&list##_first[0]) entry = list##_first; *entry; entry++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
