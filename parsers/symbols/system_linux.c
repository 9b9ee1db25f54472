#include "parsers/symbols/system.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#include "base/file.h"

enum {
    NOTE_ALIGNMENT = 4
};

bool system_is_host(struct bytes host_name, struct bytes release) {
    struct utsname names;
    return uname(&names) == 0 && bytes_is(host_name, names.nodename) &&
           bytes_is(release, names.release);
}

static void read_kernel_file(const char *path, struct buffer *out) {
    struct file file;
    struct error unreadable = {0};
    if (file_open(&file, path, &unreadable))
        file_read_rest(&file, out, &unreadable);
    file_close(&file);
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
