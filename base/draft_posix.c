/* base/draft.h for Linux and macOS. On Linux the file has no name until it is whole. */
#include "base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OWNER_ONLY = S_IRUSR | S_IWUSR,
    ANYONE = OWNER_ONLY | S_IRGRP | S_IWGRP | S_IROTH | S_IWOTH /* less the umask */
};

#define OWN_DESCRIPTORS "/proc/self/fd"

static bool check_call(bool succeeded, struct error *error) {
    return succeeded || error_set_errno(error, errno);
}

bool draft_create(struct draft *draft, struct error *error) {
    struct stat old;
    bool keeps_mode = draft->readers == DRAFT_USUAL_READERS && stat(draft->target, &old) == 0;
    mode_t mode = keeps_mode || draft->readers == DRAFT_OWNER_ONLY ? OWNER_ONLY : ANYONE;
    draft->handle = -1;
#ifdef O_TMPFILE
    if (access(OWN_DESCRIPTORS, X_OK) == 0)
        draft->handle = open(draft->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
#endif
    if (draft->handle < 0) {
        draft->handle = open(draft->path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
        draft->has_path = check_call(draft->handle >= 0, error);
    }
    if (draft->handle >= 0 && keeps_mode)
        fchmod((int)draft->handle, old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
    return draft->handle >= 0;
}

bool draft_write(struct draft *draft, struct bytes bytes, struct error *error) {
    struct rlimit limit;
    /* Writing past this limit would raise a signal that ends the host. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && draft->size + bytes.size > limit.rlim_cur)
        return error_set_errno(error, EFBIG);
    draft->size += bytes.size;
    while (bytes.size) {
        ssize_t count = write((int)draft->handle, bytes.data, bytes.size);
        if (!check_call(count >= 0 || errno == EINTR, error))
            return false;
        bytes = bytes_after(bytes, count < 0 ? 0 : (size_t)count);
    }
    return true;
}

bool draft_flush(struct draft *draft, struct error *error) {
    return check_call(fsync((int)draft->handle) == 0, error);
}

bool draft_publish(struct draft *draft, struct error *error) {
    char unnamed[sizeof OWN_DESCRIPTORS "/-2147483648"];
    (void)snprintf(unnamed, sizeof unnamed, OWN_DESCRIPTORS "/%d", (int)draft->handle);
    if (!draft->has_path)
        draft->has_path = check_call(
            linkat(AT_FDCWD, unnamed, AT_FDCWD, draft->path, AT_SYMLINK_FOLLOW) == 0, error);
    if (!draft->has_path || !check_call(rename(draft->path, draft->target) == 0, error))
        return false;
    draft->has_path = false;
    return true;
}

void draft_close(struct draft *draft) {
    if (draft->has_path)
        unlink(draft->path);
    if (draft->handle >= 0)
        close((int)draft->handle);
}
