/* base/draft.h for Windows. The file is marked for deletion until it is whole. */
#include "base/draft.h"
#include "base/win32.h"

enum {
    LARGEST_WRITE = 1 << 30
};

static HANDLE handle_of(const struct draft *draft) {
    return (HANDLE)draft->handle; /* NOLINT(performance-no-int-to-ptr): it was a handle */
}

static bool check_call(bool succeeded, struct error *error) {
    return succeeded || error_set_errno(error, win32_errno());
}

static bool mark_for_deletion(const struct draft *draft, bool is_marked) {
    return SetFileInformationByHandle(handle_of(draft), FileDispositionInfo,
                                      &(FILE_DISPOSITION_INFO){is_marked},
                                      sizeof(FILE_DISPOSITION_INFO));
}

/* Who may use the file, for mem_free; NULL if there is no such file. */
static void *readers_of(const char *path) {
    wchar_t *wide = win32_path(path);
    DWORD size = 0;
    if (wide)
        GetFileSecurityW(wide, DACL_SECURITY_INFORMATION, NULL, 0, &size);
    void *readers = size ? mem_alloc(size, 1) : NULL;
    if (readers && !GetFileSecurityW(wide, DACL_SECURITY_INFORMATION, readers, size, &size)) {
        mem_free(readers);
        readers = NULL;
    }
    mem_free(wide);
    return readers;
}

bool draft_create(struct draft *draft, struct error *error) {
    bool is_private = draft->readers == DRAFT_OWNER_ONLY;
    SECURITY_ATTRIBUTES usual = {sizeof usual, is_private ? NULL : readers_of(draft->target)};
    struct win32_privacy privacy;
    wchar_t *path = win32_path(draft->path);
    draft->handle = -1;
    if (path && (!is_private || win32_make_private(&privacy)))
        draft->handle = (intptr_t)CreateFileW(
            path, GENERIC_WRITE | DELETE, FILE_SHARE_READ | FILE_SHARE_DELETE,
            is_private ? &privacy.attributes : &usual, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL);
    draft->has_path = check_call(draft->handle != -1, error);
    if (draft->has_path)
        mark_for_deletion(draft, true);
    mem_free(path);
    mem_free(usual.lpSecurityDescriptor);
    return draft->has_path;
}

bool draft_write(struct draft *draft, struct bytes bytes, struct error *error) {
    draft->size += bytes.size;
    for (DWORD count; bytes.size; bytes = bytes_after(bytes, count))
        if (!WriteFile(handle_of(draft), bytes.data, (DWORD)min_size(bytes.size, LARGEST_WRITE),
                       &count, NULL))
            return check_call(false, error);
    return true;
}

bool draft_flush(struct draft *draft, struct error *error) {
    return check_call(FlushFileBuffers(handle_of(draft)), error);
}

/* Only the newer call can replace a file that is open, and only NTFS has it. */
static bool rename_over(const struct draft *draft, FILE_RENAME_INFO *request, DWORD size) {
    request->Flags = FILE_RENAME_FLAG_REPLACE_IF_EXISTS | FILE_RENAME_FLAG_POSIX_SEMANTICS;
    if (SetFileInformationByHandle(handle_of(draft), FileRenameInfoEx, request, size))
        return true;
    request->Flags = FILE_RENAME_FLAG_REPLACE_IF_EXISTS;
    return SetFileInformationByHandle(handle_of(draft), FileRenameInfo, request, size);
}

bool draft_publish(struct draft *draft, struct error *error) {
    wchar_t *target = win32_path(draft->target);
    size_t name_size = target ? wcslen(target) * sizeof *target : 0;
    FILE_RENAME_INFO *request = target ? mem_zalloc(sizeof *request + name_size, 1) : NULL;
    if (request) {
        request->FileNameLength = (DWORD)name_size;
        memcpy((char *)request + offsetof(FILE_RENAME_INFO, FileName), target, name_size);
        draft->has_path = !check_call(mark_for_deletion(draft, false) &&
                                          rename_over(draft, request, (DWORD)mem_size(request)),
                                      error);
    }
    mem_free(target);
    mem_free(request);
    return !draft->has_path || error_set_memory(error);
}

void draft_close(struct draft *draft) {
    if (draft->has_path)
        mark_for_deletion(draft, true);
    if (draft->handle != -1)
        CloseHandle(handle_of(draft));
}
