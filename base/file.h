/* Files and folders, the same on every system. A path is UTF-8. Thread-safe. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/buffer.h"
#include "base/error.h"

#ifdef _WIN32
#define PATH_SEPARATORS "/\\"
#define PATH_LIST_SEPARATOR ';'
#define PATH_HOME_VARIABLE "USERPROFILE"
#define FILE_TIME_STEP_NS INT64_C(16000000)
#else
#define PATH_SEPARATORS "/"
#define PATH_LIST_SEPARATOR ':'
#define PATH_HOME_VARIABLE "HOME"
/* File times advance in steps of up to this. */
#define FILE_TIME_STEP_NS INT64_C(10000000)
#endif

static inline bool path_is_separator(char c) {
    return c && strchr(PATH_SEPARATORS, c);
}

/* Paths */

enum path_kind {
    PATH_ABSENT,
    PATH_FILE, /* a regular one, or a link to one */
    PATH_FOLDER,
    PATH_LINKED_FOLDER,
    PATH_OTHER, /* a pipe, a device, a broken link, or what may not be looked at */
};

enum path_kind path_kind_of(const char *path);

static inline bool path_kind_is_folder(enum path_kind kind) {
    return kind == PATH_FOLDER || kind == PATH_LINKED_FOLDER;
}

/* Appends the absolute path of something that exists, with no links in it. */
MUST_CHECK bool path_resolve(const char *path, struct buffer *to, struct error *error);

MUST_CHECK bool path_check_writable(const char *path, struct error *error);

/* Whether a name fits a pattern with *, ? and [a-z], as the system compares names. Only a dot
 * matches a dot at the start. */
bool path_name_matches(const char *pattern, const char *name);

/* Calls `visit` for each entry but . and .., in no useful order. */
MUST_CHECK bool folder_visit(const char *path,
                             void (*visit)(void *context, const char *name, enum path_kind kind),
                             void *context, struct error *error);

/* A new folder that only this user can enter. */
bool folder_create(const char *path, struct error *error);

/* Tells one state of a regular file from every other. All 0 for anything else, such as a pipe. */
struct file_version {
    uint64_t device, inode;
    int64_t size, modified_ns, changed_ns;
};

struct file_version file_version_of(const char *path);

/* Neither minds a failure. Whoever has the file open can go on reading it. */
void file_touch(const char *path);
void file_remove(const char *path);

/* Files open for reading */

struct file {
    intptr_t handle; /* a descriptor, but on Windows; -1 if it is not open */
    bool may_stall;  /* a pipe, a socket or a device: a read may wait for ever */
    struct file_version version;
};

/* Never waits, not even for a pipe's writer. "/dev/stdin" works on every system. */
MUST_CHECK bool file_open(struct file *file, const char *path, struct error *error);

/* For a path that is not the user's. It opens nothing but a regular file on a real file system,
 * since merely opening anything else can have effects. */
MUST_CHECK bool file_open_regular(struct file *file, const char *path);

void file_close(struct file *file);

/* Reads up to `size` bytes and returns how many: 0 at the end, or with `error` set. While a file
 * stalls it polls `interrupt`. */
size_t file_read(struct file *file, void *to, size_t size, const struct interrupt *interrupt,
                 struct error *error);

/* Appends all that is left. */
static inline bool file_read_rest(struct file *file, struct buffer *to, struct error *error) {
    const size_t step = 64 << 10;
    for (size_t count = step; count;) {
        char *room = buffer_room(to, step);
        if (!room)
            return error_set_memory(error);
        to->size += count = file_read(file, room, step, &(struct interrupt){0}, error);
    }
    return !error->code;
}

/* For a regular file, which is then read in no other way. Gives -1 if it fails. */
int64_t file_read_at(const struct file *file, void *to, size_t size, uint64_t offset);

/* Whether it belongs to this user or to root. */
bool file_is_ours(const struct file *file);
/* Whether it belongs to this user, and others cannot change it. */
bool file_is_private(const struct file *file);

#endif
