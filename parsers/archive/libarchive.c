#include "parsers/archive/libarchive.h"

#include "base/os.h"

#ifdef LIBARCHIVE_STATIC

bool libarchive_open(struct libarchive *library, struct error *error) {
#define LINKED(name) archive_##name,
    (void)error;
    *library = (struct libarchive){LIBARCHIVE_FUNCTIONS(LINKED)};
    return true;
}

#else

bool libarchive_open(struct libarchive *library, struct error *error) {
#define NAME(name) "archive_" #name "\0"
    return os_find_functions("libarchive.so.13", LIBARCHIVE_FUNCTIONS(NAME), library) ||
           error_set(error, "libarchive is not installed (on Debian: libarchive13)");
}

#endif
