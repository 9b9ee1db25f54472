/* Lists that the linker assembles, so that adding a table, format or function is one new file.
 *
 * Each list is a section of pointers to constant definitions. Their order is unspecified.
 *
 *     REGISTRY_DECLARE(formats, struct format);      in the header
 *     REGISTRY_ADD(formats, struct format, json);    beside a definition named `json`
 *     REGISTRY_FOR_EACH (formats, entry) use(*entry);
 */
#ifndef BASE_REGISTRY_H
#define BASE_REGISTRY_H

#include <stddef.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `entry` are parts of declarations. */
#define REGISTRY_DECLARE(list, type)                                           \
    extern const type *const list##_first[] __asm__("__start_registry_" #list) \
        __attribute__((weak, visibility("hidden")));                           \
    extern const type *const list##_end[] __asm__("__stop_registry_" #list)    \
        __attribute__((weak, visibility("hidden")))

#define REGISTRY_ADD(list, type, definition)                                                 \
    const type *const definition##_entry __attribute__((used, section("registry_" #list))) = \
        &definition

#define REGISTRY_COUNT(list) ((size_t)(list##_end - list##_first))

#define REGISTRY_FOR_EACH(list, entry) \
    for (__typeof__(&list##_first[0]) entry = list##_first; entry != list##_end; entry++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
