/* What the files for Windows share. Our text is UTF-8, and Windows's is UTF-16. */
#ifndef BASE_WIN32_H
#define BASE_WIN32_H

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include "base/buffer.h"

/* Each gives a block for mem_free, or NULL. */
MUST_CHECK wchar_t *win32_text(struct bytes text);
/* It is absolute, and in the form that has no limit of 260 characters. NULL sets the last error. */
MUST_CHECK wchar_t *win32_path(const char *path);

/* Appends `count` units as UTF-8. */
void win32_append(struct buffer *to, const wchar_t *text, size_t count);

/* The errno that is nearest to the last error. */
int win32_errno(void);

/* Of a FILETIME: hundreds of nanoseconds since 1601. */
int64_t win32_time_ns(int64_t ticks);

/* For a new file or folder that only this user may use. It must not move. */
struct win32_privacy {
    SECURITY_ATTRIBUTES attributes;
    SECURITY_DESCRIPTOR descriptor;
    union {
        ACL list;
        char room[sizeof(ACL) + sizeof(ACCESS_ALLOWED_ACE) + SECURITY_MAX_SID_SIZE];
    };
};

/* False sets the last error. */
MUST_CHECK bool win32_make_private(struct win32_privacy *privacy);

/* Whether this user owns the file, in person or as an administrator. */
bool win32_is_own(HANDLE file);

#endif
