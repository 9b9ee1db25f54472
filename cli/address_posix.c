#include "cli/address.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"

static bool is_plain_name(const char *name) {
    for (const char *at = name; *at; at++)
        if (!char_is_letter(*at) && !char_is_digit(*at) && (at == name || !strchr("_-.", *at)))
            return false;
    return *name;
}

/* Another user may have made it first, to listen in. */
static bool require_private_folder(const char *path, struct error *error) {
    struct stat folder;
    if ((mkdir(path, S_IRWXU) != 0 && errno != EEXIST) || lstat(path, &folder) != 0)
        return error_set(error, "cannot make %s: %s", path, strerror(errno));
    if (!S_ISDIR(folder.st_mode) || folder.st_uid != geteuid() ||
        folder.st_mode & (S_IRWXG | S_IRWXO))
        return error_set(error,
                         "%s must be a folder of your own with mode 0700; remove it, or set "
                         "XDG_RUNTIME_DIR to another place",
                         path);
    return true;
}

static const char *absolute_setting(const char *variable) {
    const char *path = getenv(variable);
    return path && path[0] == '/' ? path : NULL;
}

bool server_address_of(const char *name, struct server_address *address, struct error *error) {
    if (!is_plain_name(name))
        return error_set(error,
                         "'%s' is not a server's name: use letters and digits, and after the "
                         "first also _ - and .",
                         name);
    const char *parent = absolute_setting("XDG_RUNTIME_DIR");
    if (!parent)
        parent = absolute_setting("TMPDIR");
    char folder[sizeof address->lock];
    (void)snprintf(folder, sizeof folder, "%s/perfetto-sql-%u", parent ? parent : "/tmp",
                   (unsigned)geteuid());
    address->socket.sun_family = AF_UNIX;
    int size = snprintf(address->socket.sun_path, sizeof address->lock, "%s/%s.sock", folder, name);
    if (size < 0 || (size_t)size >= sizeof address->lock ||
        snprintf(address->lock, sizeof address->lock, "%s/%s.lock", folder, name) != size)
        return error_set(error, "the path of the socket for '%s' in %s would be too long", name,
                         folder);
    return require_private_folder(folder, error);
}
