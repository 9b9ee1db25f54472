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
    void *handle = os_open_library("libarchive.so.13");
    bool is_whole = handle;
#define FIND(name) \
    is_whole = is_whole && os_find_function(handle, "archive_" #name, (void *)&library->name);
    LIBARCHIVE_FUNCTIONS(FIND)
    return is_whole || error_set(error, "libarchive is not installed (on Debian: libarchive13)");
}

#endif
