/* base/file.h for Linux and macOS. */
#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __linux__
#include <linux/magic.h>
#include <sys/vfs.h>
#else
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

#include "base/units.h"

static enum path_kind kind_at(int folder, const char *path) {
    struct stat status;
    if (fstatat(folder, path, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG ? PATH_ABSENT
                                                                            : PATH_OTHER;
    if (S_ISDIR(status.st_mode))
        return PATH_FOLDER;
    if (S_ISLNK(status.st_mode) && fstatat(folder, path, &status, 0) != 0)
        return PATH_OTHER;
    return S_ISREG(status.st_mode)   ? PATH_FILE
           : S_ISDIR(status.st_mode) ? PATH_LINKED_FOLDER
                                     : PATH_OTHER;
}

enum path_kind path_kind_of(const char *path) {
    return kind_at(AT_FDCWD, path);
}

bool path_resolve(const char *path, struct buffer *to, struct error *error) {
    char *resolved = realpath(path, NULL);
    if (!resolved)
        return error_set_errno(error, errno);
    buffer_append_text(to, resolved);
    free(resolved);
    return true;
}

bool path_check_writable(const char *path, struct error *error) {
    return access(path, W_OK) == 0 || error_set_errno(error, errno);
}

bool path_name_matches(const char *pattern, const char *name) {
    return fnmatch(pattern, name, FNM_PERIOD) == 0;
}

bool folder_visit(const char *path,
                  void (*visit)(void *context, const char *name, enum path_kind kind),
                  void *context, struct error *error) {
    DIR *folder = opendir(path);
    if (!folder)
        return error_set_errno(error, errno);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            visit(context, entry->d_name,
                  entry->d_type == DT_REG ? PATH_FILE : kind_at(dirfd(folder), entry->d_name));
    closedir(folder);
    return true;
}

bool folder_create(const char *path, struct error *error) {
    return mkdir(path, S_IRWXU) == 0 || error_set_errno(error, errno);
}

static int64_t ns_of(struct timespec time) {
    return saturating_add(saturating_mul(time.tv_sec, NS_PER_SECOND), time.tv_nsec);
}

static struct file_version version_in(const struct stat *status) {
    if (!S_ISREG(status->st_mode))
        return (struct file_version){0};
    return (struct file_version){(uint64_t)status->st_dev, status->st_ino, status->st_size,
                                 ns_of(status->st_mtim), ns_of(status->st_ctim)};
}

struct file_version file_version_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? version_in(&status) : (struct file_version){0};
}

void file_touch(const char *path) {
    utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW);
}

void file_remove(const char *path) {
    unlink(path);
}

bool file_open(struct file *file, const char *path, struct error *error) {
    struct stat status;
    *file = (struct file){open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)};
    if (file->handle >= 0 && fstat((int)file->handle, &status) == 0) {
        file->may_stall = !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
        file->version = version_in(&status);
        return true;
    }
    error_set_errno(error, errno);
    file_close(file);
    return false;
}

/* Their files look regular, but reading one may block or take data from another reader. */
static bool is_on_kernel_file_system(const char *path) {
#ifdef __linux__
    struct statfs system;
    return statfs(path, &system) != 0 || system.f_type == PROC_SUPER_MAGIC ||
           system.f_type == SYSFS_MAGIC || system.f_type == DEBUGFS_MAGIC ||
           system.f_type == TRACEFS_MAGIC;
#else
    (void)path;
    return false;
#endif
}

bool file_open_regular(struct file *file, const char *path) {
    struct stat before;
    *file = (struct file){-1};
    if (stat(path, &before) == 0 && S_ISREG(before.st_mode) && !is_on_kernel_file_system(path) &&
        file_open(file, path, &(struct error){0}) && !file->may_stall)
        return true;
    file_close(file);
    return false;
}

void file_close(struct file *file) {
    if (file->handle >= 0)
        close((int)file->handle);
    file->handle = -1;
}

/* A pipe that no writer has opened yet would read as ended, but it does not poll as ready. */
static bool wait_until_readable(int descriptor, const struct interrupt *interrupt,
                                struct error *error) {
    struct pollfd wanted = {descriptor, POLLIN};
    while (interrupt_poll(interrupt, error)) {
        int ready = poll(&wanted, 1, INTERRUPT_POLL_NS / NS_PER_MS);
        if (ready > 0)
            return true;
        if (ready < 0 && errno != EINTR)
            return error_set_errno(error, errno);
    }
    return false;
}

size_t file_read(struct file *file, void *to, size_t size, const struct interrupt *interrupt,
                 struct error *error) {
    while (!file->may_stall || wait_until_readable((int)file->handle, interrupt, error)) {
        ssize_t count = read((int)file->handle, to, size);
        if (count >= 0)
            return (size_t)count;
        if (errno != EINTR && !(errno == EAGAIN && file->may_stall))
            return error_set_errno(error, errno);
    }
    return 0;
}

int64_t file_read_at(const struct file *file, void *to, size_t size, uint64_t offset) {
    ssize_t count;
    do
        count = pread((int)file->handle, to, size, (off_t)offset);
    while (count < 0 && errno == EINTR);
    return count;
}

bool file_is_ours(const struct file *file) {
    struct stat status;
    return fstat((int)file->handle, &status) == 0 && (!status.st_uid || status.st_uid == geteuid());
}

bool file_is_private(const struct file *file) {
    struct stat status;
    return fstat((int)file->handle, &status) == 0 && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}
