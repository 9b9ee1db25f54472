/* For Windows. Each spill is one file, which goes when its handle does. To grow, it is mapped anew.
 */
#include "base/spill.h"
#include "base/win32.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <wchar.h>

#include "base/os.h"

enum {
    NAME_SIZE = 64
};

struct spill {
    HANDLE file;
    char *address;
    size_t size;
    wchar_t folder[MAX_PATH + 1];
};

static HANDLE create_file(struct spill *spill) {
    static atomic_uint count;
    wchar_t path[MAX_PATH + NAME_SIZE];
    struct win32_privacy privacy;
    if (!GetTempPathW(ARRAY_COUNT(spill->folder), spill->folder) || !win32_make_private(&privacy))
        return INVALID_HANDLE_VALUE;
    (void)swprintf(path, ARRAY_COUNT(path), L"%lsperfetto_ext-%lx-%x-%llx", spill->folder,
                   GetCurrentProcessId(), count++, os_monotonic_ns());
    return CreateFileW(path, GENERIC_READ | GENERIC_WRITE, 0, &privacy.attributes, CREATE_NEW,
                       FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, NULL);
}

static bool has_room(const struct spill *spill, size_t size) {
    ULARGE_INTEGER free_size;
    ULARGE_INTEGER disk_size;
    return !GetDiskFreeSpaceExW(spill->folder, &free_size, &disk_size, NULL) ||
           spill_fits(size, free_size.QuadPart, disk_size.QuadPart);
}

/* A mapping that is larger than its file extends it. NULL sets *problem to an errno. */
static char *map(const struct spill *spill, size_t size, int *problem) {
    HANDLE mapping = CreateFileMappingW(spill->file, NULL, PAGE_READWRITE, (DWORD)(size >> 32),
                                        (DWORD)size, NULL);
    char *address = mapping ? MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, size) : NULL;
    *problem = win32_errno();
    if (mapping)
        CloseHandle(mapping);
    return address;
}

bool spill_grow(struct spill *spill, size_t size, const char **cause) {
    size = spill_round_up(size);
    if (size <= spill->size)
        return true;
    int problem = ENOSPC;
    char *address = has_room(spill, size - spill->size) ? map(spill, size, &problem) : NULL;
    *cause = address || problem == ENOMEM ? NULL
             : problem == ENOSPC          ? SPILL_FOLDER_FULL("TMP")
                                          : SPILL_FOLDER_UNUSABLE("TMP");
    if (!address)
        return false;
    if (spill->address)
        UnmapViewOfFile(spill->address);
    spill->address = address;
    spill->size = size;
    return true;
}

struct spill *spill_create(size_t size, const char **cause) {
    *cause = NULL;
    struct spill *spill = calloc(1, sizeof *spill);
    if (!spill)
        return NULL;
    spill->file = create_file(spill);
    if (spill->file == INVALID_HANDLE_VALUE)
        *cause = SPILL_FOLDER_UNUSABLE("TMP");
    else if (spill_grow(spill, size, cause))
        return spill;
    else
        CloseHandle(spill->file);
    free(spill);
    return NULL;
}

void spill_destroy(struct spill *spill) {
    UnmapViewOfFile(spill->address);
    CloseHandle(spill->file);
    free(spill);
}

void *spill_address(const struct spill *spill) {
    return spill->address;
}

void spill_trim(size_t allowed) {
    (void)allowed;
}
