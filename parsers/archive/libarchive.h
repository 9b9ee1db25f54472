/* libarchive, opened when the first archive is met. Linking with it would have every process load
 * the dozen libraries that it needs. A release has the few parts that we use linked in. */
#ifndef PARSERS_ARCHIVE_LIBARCHIVE_H
#define PARSERS_ARCHIVE_LIBARCHIVE_H

#include <archive.h>
#include <archive_entry.h>

#include "base/error.h"

#define LIBARCHIVE_FUNCTIONS(FUNCTION)           \
    FUNCTION(read_new)                           \
    FUNCTION(read_support_filter_bzip2)          \
    FUNCTION(read_support_filter_xz)             \
    FUNCTION(read_support_format_raw)            \
    FUNCTION(read_support_format_tar)            \
    FUNCTION(read_support_format_zip_streamable) \
    FUNCTION(read_open)                          \
    FUNCTION(read_next_header)                   \
    FUNCTION(read_data)                          \
    FUNCTION(read_free)                          \
    FUNCTION(error_string)                       \
    FUNCTION(entry_filetype)                     \
    FUNCTION(entry_mtime)                        \
    FUNCTION(entry_pathname)                     \
    FUNCTION(entry_pathname_utf8)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member. */
#define LIBARCHIVE_MEMBER(name) __typeof__(archive_##name) *name;

struct libarchive {
    LIBARCHIVE_FUNCTIONS(LIBARCHIVE_MEMBER)
};

MUST_CHECK bool libarchive_open(struct libarchive *library, struct error *error);

#endif
