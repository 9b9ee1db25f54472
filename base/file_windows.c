/* base/file.h for Windows. Every file is opened so that others can still write, rename or delete
 * it, as on other systems. */
#include "base/file.h"
#include "base/win32.h"

#include <errno.h>

enum {
    LARGEST_READ = 1 << 30
};

static HANDLE handle_of(const struct file *file) {
    return (HANDLE)file->handle; /* NOLINT(performance-no-int-to-ptr): it was a handle */
}

/* A pipe is one too, and even a look at a pipe takes the place of its reader. */
static bool is_device(const char *path) {
    wchar_t *wide = win32_path(path);
    bool found = wide && wcsncmp(wide, L"\\\\.\\", 4) == 0;
    mem_free(wide);
    return found || strcmp(path, "/dev/stdin") == 0;
}

/* A file or a folder. A failure leaves its cause as the last error. */
static HANDLE open_path(const char *path, DWORD access, DWORD flags) {
    wchar_t *wide = win32_path(path);
    if (!wide)
        return INVALID_HANDLE_VALUE;
    /* The last two flags keep a pipe's server from acting as this user. */
    HANDLE handle = CreateFileW(
        wide, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL, OPEN_EXISTING,
        flags | FILE_FLAG_BACKUP_SEMANTICS | SECURITY_SQOS_PRESENT | SECURITY_ANONYMOUS, NULL);
    DWORD cause = GetLastError();
    mem_free(wide);
    SetLastError(cause);
    return handle;
}

static enum path_kind kind_with(DWORD attributes) {
    if (!(attributes & FILE_ATTRIBUTE_DIRECTORY))
        return PATH_FILE;
    return attributes & FILE_ATTRIBUTE_REPARSE_POINT ? PATH_LINKED_FOLDER : PATH_FOLDER;
}

/* If there are none, *cause is an errno. */
static DWORD attributes_of(const char *path, int *cause) {
    wchar_t *wide = win32_path(path);
    DWORD attributes = wide ? GetFileAttributesW(wide) : INVALID_FILE_ATTRIBUTES;
    *cause = win32_errno();
    mem_free(wide);
    return attributes;
}

enum path_kind path_kind_of(const char *path) {
    int cause = 0;
    DWORD attributes = is_device(path) ? INVALID_FILE_ATTRIBUTES : attributes_of(path, &cause);
    if (attributes != INVALID_FILE_ATTRIBUTES)
        return kind_with(attributes);
    return cause == ENOENT || cause == ENOTDIR || cause == ENAMETOOLONG ? PATH_ABSENT : PATH_OTHER;
}

bool path_resolve(const char *path, struct buffer *to, struct error *error) {
    HANDLE handle = open_path(path, 0, 0);
    if (handle == INVALID_HANDLE_VALUE)
        return error_set_errno(error, win32_errno());
    DWORD size = GetFinalPathNameByHandleW(handle, NULL, 0, 0);
    /* Some file systems, such as RAM disks, cannot tell. */
    wchar_t *wide = size ? mem_zalloc(size + 1, sizeof *wide) : win32_path(path);
    if (wide && size)
        GetFinalPathNameByHandleW(handle, wide, size + 1, 0);
    CloseHandle(handle);
    if (!wide)
        return error_set_memory(error);
    bool is_remote = wcsncmp(wide, L"\\\\?\\UNC\\", 8) == 0;
    const wchar_t *usual = wide + min_size(is_remote ? 7 : 4, wcslen(wide));
    buffer_append_text(to, is_remote ? "\\" : "");
    win32_append(to, usual, wcslen(usual));
    mem_free(wide);
    return true;
}

bool path_check_writable(const char *path, struct error *error) {
    HANDLE handle = open_path(path, FILE_WRITE_DATA, 0);
    if (handle == INVALID_HANDLE_VALUE)
        return error_set_errno(error, win32_errno());
    CloseHandle(handle);
    return true;
}

/* What follows the part of the pattern that matches the character, or NULL. */
static const wchar_t *match_one(const wchar_t *pattern, wchar_t c) {
    bool is_negated = *pattern == L'[' && (pattern[1] == L'!' || pattern[1] == L'^');
    const wchar_t *first = pattern + 1 + is_negated;
    const wchar_t *end = *pattern == L'[' && *first ? wcschr(first + 1, L']') : NULL;
    if (!end)
        return *pattern == L'?' || *pattern == c ? pattern + 1 : NULL;
    bool is_in = false;
    for (const wchar_t *at = first; at < end; at++) {
        wchar_t lowest = *at;
        at += at + 2 < end && at[1] == L'-' ? 2 : 0;
        is_in |= c >= lowest && c <= *at;
    }
    return is_in != is_negated ? end + 1 : NULL;
}

static bool matches(const wchar_t *pattern, const wchar_t *name) {
    const wchar_t *after_star = NULL;
    const wchar_t *retry = NULL;
    while (*name) {
        const wchar_t *next;
        if (*pattern == L'*') {
            after_star = ++pattern;
            retry = name;
        } else if ((next = match_one(pattern, *name))) {
            name += 1 + (IS_SURROGATE_PAIR(name[0], name[1]) && *pattern != *name);
            pattern = next;
        } else if (after_star) {
            pattern = after_star;
            name = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[wcsspn(pattern, L"*")];
}

static wchar_t *in_capitals(const char *text) {
    wchar_t *wide = win32_text(bytes_of(text));
    if (wide && *wide) {
        int count = (int)wcslen(wide);
        LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_UPPERCASE, wide, count, wide, count, NULL, NULL,
                      0);
    }
    return wide;
}

bool path_name_matches(const char *pattern, const char *name) {
    wchar_t *wide_pattern = in_capitals(pattern);
    wchar_t *wide_name = in_capitals(name);
    bool found = wide_pattern && wide_name && (*name != '.' || *pattern == '.') &&
                 matches(wide_pattern, wide_name);
    mem_free(wide_pattern);
    mem_free(wide_name);
    return found;
}

/* Folders of OneDrive have reparse points too, and are no links. */
static enum path_kind kind_of_entry(const WIN32_FIND_DATAW *entry) {
    enum path_kind kind = kind_with(entry->dwFileAttributes);
    return kind == PATH_LINKED_FOLDER && entry->dwReserved0 &&
                   !IsReparseTagNameSurrogate(entry->dwReserved0)
               ? PATH_FOLDER
               : kind;
}

bool folder_visit(const char *path,
                  void (*visit)(void *context, const char *name, enum path_kind kind),
                  void *context, struct error *error) {
    struct buffer text = {0};
    buffer_printf(&text, "%s\\*", path);
    wchar_t *pattern = win32_path(buffer_text(&text));
    WIN32_FIND_DATAW entry;
    HANDLE folder = pattern ? FindFirstFileW(pattern, &entry) : INVALID_HANDLE_VALUE;
    bool is_open = folder != INVALID_HANDLE_VALUE;
    /* The root of an empty drive has not even the entries . and .. */
    bool ok = is_open || (GetLastError() == ERROR_FILE_NOT_FOUND) ||
              error_set_errno(error, win32_errno());
    for (bool has_entry = is_open; has_entry; has_entry = FindNextFileW(folder, &entry)) {
        text.size = 0;
        win32_append(&text, entry.cFileName, wcslen(entry.cFileName));
        if (wcscmp(entry.cFileName, L".") != 0 && wcscmp(entry.cFileName, L"..") != 0)
            visit(context, buffer_text(&text), kind_of_entry(&entry));
    }
    if (is_open)
        FindClose(folder);
    mem_free(pattern);
    buffer_free(&text);
    return ok;
}

bool folder_create(const char *path, struct error *error) {
    struct win32_privacy privacy;
    wchar_t *wide = win32_path(path);
    bool ok =
        (wide && win32_make_private(&privacy) && CreateDirectoryW(wide, &privacy.attributes)) ||
        error_set_errno(error, win32_errno());
    mem_free(wide);
    return ok;
}

static struct file_version version_at(HANDLE handle) {
    BY_HANDLE_FILE_INFORMATION file;
    FILE_BASIC_INFO times;
    if (GetFileType(handle) != FILE_TYPE_DISK || !GetFileInformationByHandle(handle, &file) ||
        file.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ||
        !GetFileInformationByHandleEx(handle, FileBasicInfo, &times, sizeof times))
        return (struct file_version){0};
    /* FAT keeps no time of change. */
    int64_t changed =
        times.ChangeTime.QuadPart ? times.ChangeTime.QuadPart : times.LastWriteTime.QuadPart;
    return (struct file_version){
        file.dwVolumeSerialNumber, (uint64_t)file.nFileIndexHigh << 32 | file.nFileIndexLow,
        (int64_t)file.nFileSizeHigh << 32 | file.nFileSizeLow,
        win32_time_ns(times.LastWriteTime.QuadPart), win32_time_ns(changed)};
}

struct file_version file_version_of(const char *path) {
    HANDLE handle =
        is_device(path) ? INVALID_HANDLE_VALUE : open_path(path, FILE_READ_ATTRIBUTES, 0);
    if (handle == INVALID_HANDLE_VALUE)
        return (struct file_version){0};
    struct file_version version = version_at(handle);
    CloseHandle(handle);
    return version;
}

void file_touch(const char *path) {
    HANDLE handle = open_path(path, FILE_WRITE_ATTRIBUTES, FILE_FLAG_OPEN_REPARSE_POINT);
    if (handle == INVALID_HANDLE_VALUE)
        return;
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    SetFileTime(handle, NULL, NULL, &now);
    CloseHandle(handle);
}

void file_remove(const char *path) {
    wchar_t *wide = win32_path(path);
    if (wide)
        DeleteFileW(wide);
    mem_free(wide);
}

bool file_open(struct file *file, const char *path, struct error *error) {
    HANDLE handle = INVALID_HANDLE_VALUE;
    if (strcmp(path, "/dev/stdin") != 0)
        handle = open_path(path, GENERIC_READ, 0);
    else if (!DuplicateHandle(GetCurrentProcess(), GetStdHandle(STD_INPUT_HANDLE),
                              GetCurrentProcess(), &handle, 0, FALSE, DUPLICATE_SAME_ACCESS))
        handle = INVALID_HANDLE_VALUE;
    *file = (struct file){(intptr_t)handle};
    if (handle == INVALID_HANDLE_VALUE)
        return error_set_errno(error, win32_errno());
    file->may_stall = GetFileType(handle) != FILE_TYPE_DISK;
    file->version = version_at(handle);
    return true;
}

bool file_open_regular(struct file *file, const char *path) {
    *file = (struct file){-1};
    if (!is_device(path) && file_open(file, path, &(struct error){0}) && file->version.changed_ns)
        return true;
    file_close(file);
    return false;
}

void file_close(struct file *file) {
    if (file->handle != -1)
        CloseHandle(handle_of(file));
    file->handle = -1;
}

/* Nothing can wait on a pipe that was not made for it, so this asks again and again. */
static bool wait_until_readable(HANDLE pipe, const struct interrupt *interrupt,
                                struct error *error) {
    for (DWORD waiting = 0; interrupt_poll(interrupt, error); Sleep(1))
        if (!PeekNamedPipe(pipe, NULL, 0, NULL, &waiting, NULL) || waiting)
            return true;
    return false;
}

size_t file_read(struct file *file, void *to, size_t size, const struct interrupt *interrupt,
                 struct error *error) {
    DWORD count = 0;
    if ((!file->may_stall || wait_until_readable(handle_of(file), interrupt, error)) &&
        !ReadFile(handle_of(file), to, (DWORD)min_size(size, LARGEST_READ), &count, NULL) &&
        GetLastError() != ERROR_BROKEN_PIPE && GetLastError() != ERROR_MORE_DATA)
        error_set_errno(error,
                        file->may_stall || file->version.changed_ns ? win32_errno() : EISDIR);
    return count;
}

int64_t file_read_at(const struct file *file, void *to, size_t size, uint64_t offset) {
    OVERLAPPED place = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    DWORD count = 0;
    bool ok = ReadFile(handle_of(file), to, (DWORD)min_size(size, LARGEST_READ), &count, &place);
    return ok || GetLastError() == ERROR_HANDLE_EOF ? (int64_t)count : -1;
}

bool file_is_ours(const struct file *file) {
    return win32_is_own(handle_of(file));
}

/* Only its owner can have given others the right to change it. */
bool file_is_private(const struct file *file) {
    return win32_is_own(handle_of(file));
}
