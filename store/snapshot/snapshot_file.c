/* A snapshot is written to a file in the same folder, flushed to the disk, and renamed into place.
 * Where the system allows, that file has no name until it is whole, so a kill leaves nothing
 * behind. */
#include "store/snapshot/snapshot_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os.h"
#include "store/snapshot/snapshot.h"

enum {
    OWNER_ONLY = S_IRUSR | S_IWUSR,
    ANYONE = OWNER_ONLY | S_IRGRP | S_IWGRP | S_IROTH | S_IWOTH /* less the umask */
};

int snapshot_file_open(const char *path) {
    char start[sizeof SNAPSHOT_MAGIC - 1];
    if (!os_file_version(path).size)
        return -1;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0 || (pread(descriptor, start, sizeof start, 0) == sizeof start &&
                           snapshot_starts((struct bytes){start, sizeof start})))
        return descriptor;
    close(descriptor);
    return -1;
}

struct draft {
    int descriptor;
    struct buffer path; /* beside the target */
    bool has_path;      /* yet */
    uint64_t size;
};

static bool check_call(bool succeeded, struct error *error) {
    return succeeded || os_fail(error, errno);
}

static int create_unnamed(struct bytes folder, mode_t mode) {
    char *path = bytes_copy(folder.size ? folder : BYTES("."));
    int descriptor = path ? os_create_unnamed(path, mode) : -1;
    mem_free(path);
    return descriptor;
}

static bool create_draft(struct draft *draft, const char *target, mode_t mode,
                         struct error *error) {
    size_t slash = bytes_find_last_char(bytes_of(target), '/');
    struct bytes folder = {target, slash == NOT_FOUND ? 0 : slash + 1};
    buffer_printf(&draft->path, "%.*s.snapshot-%016" PRIx64, BYTES_FORMAT(folder),
                  hash_pair(os_random_seed() + (uintptr_t)draft, (uint64_t)os_wall_ns()));
    if (!draft->path.size)
        return error_set_memory(error);
    draft->descriptor = create_unnamed(folder, mode);
    if (draft->descriptor >= 0)
        return true;
    draft->descriptor =
        open(buffer_text(&draft->path), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    return draft->has_path = check_call(draft->descriptor >= 0, error);
}

static bool write_draft(void *context, struct bytes bytes, struct error *error) {
    struct draft *draft = context;
    struct rlimit limit;
    /* Writing past this limit would raise a signal that ends the host. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && draft->size + bytes.size > limit.rlim_cur)
        return os_fail(error, EFBIG);
    draft->size += bytes.size;
    while (bytes.size) {
        ssize_t count = write(draft->descriptor, bytes.data, bytes.size);
        if (!check_call(count >= 0 || errno == EINTR, error))
            return false;
        bytes = bytes_after(bytes, count < 0 ? 0 : (size_t)count);
    }
    return true;
}

static bool may_replace(const char *path, struct error *error) {
    struct stat status;
    if (lstat(path, &status) != 0)
        return check_call(errno == ENOENT, error);
    int descriptor = snapshot_file_open(path);
    if (descriptor < 0)
        return error_set(error, "it exists and is not a snapshot, so it is left alone");
    close(descriptor);
    return check_call(access(path, W_OK) == 0, error);
}

static bool publish(struct draft *draft, const char *target, struct error *error) {
    if (!check_call(fsync(draft->descriptor) == 0, error) || !may_replace(target, error))
        return false;
    if (!draft->has_path)
        draft->has_path =
            check_call(os_give_name(draft->descriptor, buffer_text(&draft->path)), error);
    return draft->has_path && check_call(rename(buffer_text(&draft->path), target) == 0, error);
}

uint64_t snapshot_file_save(struct trace *trace, const char *path, enum snapshot_readers readers,
                            const struct interrupt *interrupt, struct error *error) {
    /* A link stays a link, but not in a private folder, where it can only be a trap. */
    char *resolved = readers == SNAPSHOT_USUAL_READERS ? realpath(path, NULL) : NULL;
    const char *target = resolved ? resolved : path;
    struct stat old;
    bool keeps_mode = resolved && stat(resolved, &old) == 0;
    mode_t mode = keeps_mode || readers == SNAPSHOT_OWNER_ONLY ? OWNER_ONLY : ANYONE;
    struct draft draft = {.descriptor = -1};
    bool saved = may_replace(target, error) && create_draft(&draft, target, mode, error) &&
                 snapshot_write(trace, (struct byte_sink){write_draft, &draft}, interrupt, error);
    if (saved && keeps_mode)
        fchmod(draft.descriptor, old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
    saved = saved && publish(&draft, target, error);
    if (!saved && draft.has_path)
        unlink(buffer_text(&draft.path));
    if (draft.descriptor >= 0)
        close(draft.descriptor);
    buffer_free(&draft.path);
    free(resolved);
    return saved ? draft.size : 0;
}
