#include "base/machine_memory.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/bytes.h"

/* As much of the file as fits; empty if it cannot be read. */
static struct bytes read_small_file(const char *path, char *to, size_t size) {
    FILE *file = fopen(path, "re");
    struct bytes text = {to, file ? fread(to, 1, size, file) : 0};
    if (file)
        (void)fclose(file);
    return text;
}

/* A group is bound by the limits of all those above it too. */
static size_t least_limit(size_t least, const char *root, struct bytes group, const char *file) {
    for (size_t size = group.size; size != NOT_FOUND;
         size = bytes_find_last_char(bytes_first(group, size), '/')) {
        char path[PATH_MAX];
        char text[sizeof "18446744073709551615\n"];
        int64_t limit;
        (void)snprintf(path, sizeof path, "%s%.*s/%s", root, BYTES_FORMAT(bytes_first(group, size)),
                       file);
        if (bytes_to_int(bytes_trim(read_small_file(path, text, sizeof text)), &limit) && limit > 0)
            least = min_size(least, (size_t)limit);
    }
    return least;
}

size_t machine_memory(void) {
    size_t least = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    char text[PATH_MAX];
    for (struct bytes rest = read_small_file("/proc/self/cgroup", text, sizeof text); rest.size;) {
        struct bytes group = bytes_take_until(&rest, '\n');
        bytes_take_until(&group, ':');
        struct bytes controllers = bytes_take_until(&group, ':');
        if (!controllers.size)
            least = least_limit(least, "/sys/fs/cgroup", group, "memory.max");
        else if (bytes_is(controllers, "memory"))
            least = least_limit(least, "/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
    }
    return least;
}
