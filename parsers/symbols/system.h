/* What looking up symbols asks of the system. A path here may come from a trace, so nothing but a
 * regular file on a real file system is ever opened. */
#ifndef PARSERS_SYMBOLS_SYSTEM_H
#define PARSERS_SYMBOLS_SYSTEM_H

#include "base/buffer.h"

struct regular_file {
    int descriptor;
    uint64_t inode;
    int64_t modified_ns;
    bool is_ours; /* it belongs to this user or to root */
};

/* If true, the caller closes the descriptor. */
MUST_CHECK bool system_open_regular(const char *path, struct regular_file *file);

/* Appends the rest of the file, and closes it. */
void system_read_and_close(int descriptor, struct buffer *out);

/* Whether uname gives these. */
bool system_is_host(struct bytes host_name, struct bytes release);

/* Of the running kernel. Each appends nothing if it may not be read. */
void system_read_kernel_symbols(struct buffer *out);
void system_read_kernel_build_id(struct buffer *raw);

/* The ELF image that the kernel has mapped into this process; absent if there is none. */
struct bytes system_vdso(void);

#endif
