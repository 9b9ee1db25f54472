#include "parsers/symbols/system.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/units.h"

enum {
    READ_SIZE = 1 << 16,
    NOTE_ALIGNMENT = 4,
};

/* Their files look regular, but reading one may block or take data from another reader. */
static bool is_on_kernel_file_system(const char *path) {
    struct statfs system;
    return statfs(path, &system) != 0 || system.f_type == PROC_SUPER_MAGIC ||
           system.f_type == SYSFS_MAGIC || system.f_type == DEBUGFS_MAGIC ||
           system.f_type == TRACEFS_MAGIC;
}

bool system_open_regular(const char *path, struct regular_file *file) {
    /* Merely opening a device can have effects, so the type is checked before as well as after. */
    struct stat before;
    if (stat(path, &before) != 0 || !S_ISREG(before.st_mode) || is_on_kernel_file_system(path))
        return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return false;
    struct stat opened;
    if (fstat(descriptor, &opened) != 0 || opened.st_dev != before.st_dev ||
        opened.st_ino != before.st_ino) {
        close(descriptor);
        return false;
    }
    int64_t seconds = saturating_mul(opened.st_mtim.tv_sec, NS_PER_SECOND);
    *file = (struct regular_file){descriptor, opened.st_ino,
                                  saturating_add(seconds, opened.st_mtim.tv_nsec),
                                  !opened.st_uid || opened.st_uid == geteuid()};
    return true;
}

void system_read_and_close(int descriptor, struct buffer *out) {
    for (char *room; (room = buffer_room(out, READ_SIZE));) {
        ssize_t size = read(descriptor, room, READ_SIZE);
        if (size > 0)
            out->size += (size_t)size;
        else if (size == 0 || errno != EINTR)
            break;
    }
    close(descriptor);
}

bool system_is_host(struct bytes host_name, struct bytes release) {
    struct utsname names;
    return uname(&names) == 0 && bytes_is(host_name, names.nodename) &&
           bytes_is(release, names.release);
}

static void read_kernel_file(const char *path, struct buffer *out) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0)
        system_read_and_close(descriptor, out);
}

void system_read_kernel_symbols(struct buffer *out) {
    read_kernel_file("/proc/kallsyms", out);
}

static struct bytes take_note_part(struct bytes *rest, size_t size) {
    struct bytes part = bytes_first(*rest, size);
    *rest = bytes_after(*rest, (size + NOTE_ALIGNMENT - 1) / NOTE_ALIGNMENT * NOTE_ALIGNMENT);
    return part;
}

void system_read_kernel_build_id(struct buffer *raw) {
    struct buffer notes = {0};
    read_kernel_file("/sys/kernel/notes", &notes);
    ElfW(Nhdr) note;
    for (struct bytes rest = buffer_bytes(&notes); rest.size >= sizeof note;) {
        memcpy(&note, take_note_part(&rest, sizeof note).data, sizeof note);
        struct bytes owner = take_note_part(&rest, note.n_namesz);
        struct bytes content = take_note_part(&rest, note.n_descsz);
        if (note.n_type == NT_GNU_BUILD_ID && bytes_equal(owner, BYTES("GNU\0"))) {
            buffer_append(raw, content);
            break;
        }
    }
    buffer_free(&notes);
}

struct bytes system_vdso(void) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NO_BYTES;
    return (struct bytes){(const char *)header,
                          header->e_shoff + (size_t)header->e_shnum * header->e_shentsize};
}
