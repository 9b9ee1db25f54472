/* Arrays that give the names of an enum's values. */
#ifndef PARSERS_TRACKERS_NAMES_H
#define PARSERS_TRACKERS_NAMES_H

#include "base/base.h"

/* names[number], or `fallback` if the array has no such entry. */
#define NAME_OR(names, number, fallback) \
    name_or((names), ARRAY_COUNT(names), (uint64_t)(number), (fallback))

static inline const char *name_or(const char *const *names, size_t count, uint64_t number,
                                  const char *fallback) {
    return number < count && names[number] ? names[number] : fallback;
}

#endif
