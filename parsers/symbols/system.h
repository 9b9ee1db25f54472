/* What looking up symbols asks of the running kernel. Where that is not Linux, no_kernel.c answers.
 */
#ifndef PARSERS_SYMBOLS_SYSTEM_H
#define PARSERS_SYMBOLS_SYSTEM_H

#include "base/buffer.h"

/* Whether uname gives these. */
bool system_is_host(struct bytes host_name, struct bytes release);

/* Of the running kernel. Each appends nothing if it may not be read. */
void system_read_kernel_symbols(struct buffer *out);
void system_read_kernel_build_id(struct buffer *raw);

/* The ELF image that the kernel has mapped into this process; absent if there is none. */
struct bytes system_vdso(void);

#endif
