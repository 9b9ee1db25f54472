#include "base/win32.h"

#include <aclapi.h>
#include <errno.h>
#include <limits.h>
#include <wchar.h>

wchar_t *win32_text(struct bytes text) {
    wchar_t *wide = text.size < INT_MAX ? mem_zalloc(text.size + 1, sizeof *wide) : NULL;
    if (wide && text.size)
        MultiByteToWideChar(CP_UTF8, 0, text.data, (int)text.size, wide, (int)text.size);
    return wide;
}

/* `full` has room before it. */
static const wchar_t *without_limit(wchar_t *full) {
    if (!wcsncmp(full, L"\\\\?\\", 4) || !wcsncmp(full, L"\\\\.\\", 4))
        return full;
    bool is_remote = full[1] == L'\\';
    const wchar_t *prefix = is_remote ? L"\\\\?\\UNC" : L"\\\\?\\";
    return wmemcpy(full + is_remote - wcslen(prefix), prefix, wcslen(prefix));
}

wchar_t *win32_path(const char *path) {
    enum {
        PREFIX_ROOM = 8
    };
    /* That is how a file: URI has a drive. */
    bool has_slash_before_drive = path[0] == '/' && char_is_letter(path[1]) && path[2] == ':';
    wchar_t *given = win32_text(bytes_of(path + has_slash_before_drive));
    DWORD size = given ? GetFullPathNameW(given, 0, NULL, NULL) : 0;
    wchar_t *full = size ? mem_zalloc(PREFIX_ROOM + size, sizeof *full) : NULL;
    if (full) {
        GetFullPathNameW(given, size, full + PREFIX_ROOM, NULL);
        const wchar_t *start = without_limit(full + PREFIX_ROOM);
        wmemmove(full, start, wcslen(start) + 1);
    }
    mem_free(given);
    if (!full)
        SetLastError(given && !size ? ERROR_PATH_NOT_FOUND : ERROR_NOT_ENOUGH_MEMORY);
    return full;
}

void win32_append(struct buffer *to, const wchar_t *text, size_t count) {
    enum {
        BYTES_PER_UNIT = 3,
        PIECE = 1 << 20 /* the call counts in ints */
    };
    while (count) {
        size_t piece = count <= PIECE ? count : PIECE - IS_HIGH_SURROGATE(text[PIECE - 1]);
        char *room = buffer_room(to, piece * BYTES_PER_UNIT);
        if (!room)
            return;
        to->size += (size_t)WideCharToMultiByte(CP_UTF8, 0, text, (int)piece, room,
                                                (int)piece * BYTES_PER_UNIT, NULL, NULL);
        text += piece;
        count -= piece;
    }
}

int win32_errno(void) {
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_PATHNAME:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
        return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_PIPE_BUSY:
        return EBUSY;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
    case ERROR_DISK_QUOTA_EXCEEDED:
        return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT:
        return ENOMEM;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_FILENAME_EXCED_RANGE:
        return ENAMETOOLONG;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA:
        return EPIPE;
    default:
        return EIO;
    }
}

int64_t win32_time_ns(int64_t ticks) {
    const int64_t ticks_in_1970 = INT64_C(116444736000000000);
    return saturating_mul(saturating_sub(ticks, ticks_in_1970), 100);
}

/* TOKEN_USER and TOKEN_OWNER both start with a pointer to what follows them. */
union identity {
    PSID id;
    char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
};

static bool identify(TOKEN_INFORMATION_CLASS which, union identity *identity) {
    HANDLE token;
    DWORD size;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return false;
    bool found = GetTokenInformation(token, which, identity, sizeof *identity, &size);
    CloseHandle(token);
    return found;
}

bool win32_make_private(struct win32_privacy *privacy) {
    union identity user;
    SECURITY_DESCRIPTOR *descriptor = &privacy->descriptor;
    privacy->attributes = (SECURITY_ATTRIBUTES){sizeof privacy->attributes, descriptor};
    return identify(TokenUser, &user) &&
           InitializeAcl(&privacy->list, sizeof privacy->room, ACL_REVISION) &&
           AddAccessAllowedAce(&privacy->list, ACL_REVISION, FILE_ALL_ACCESS, user.id) &&
           InitializeSecurityDescriptor(descriptor, SECURITY_DESCRIPTOR_REVISION) &&
           SetSecurityDescriptorDacl(descriptor, TRUE, &privacy->list, FALSE) &&
           SetSecurityDescriptorControl(descriptor, SE_DACL_PROTECTED, SE_DACL_PROTECTED);
}

bool win32_is_own(HANDLE file) {
    PSID owner = NULL;
    PSECURITY_DESCRIPTOR descriptor = NULL;
    union identity self;
    bool is_own = GetSecurityInfo(file, SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION, &owner, NULL,
                                  NULL, NULL, &descriptor) == ERROR_SUCCESS &&
                  owner &&
                  ((identify(TokenUser, &self) && EqualSid(owner, self.id)) ||
                   (identify(TokenOwner, &self) && EqualSid(owner, self.id)));
    LocalFree(descriptor);
    return is_own;
}
