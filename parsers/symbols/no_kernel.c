/* On another system, no recording of Linux's is of this machine. */
#include "parsers/symbols/system.h"

bool system_is_host(struct bytes host_name, struct bytes release) {
    (void)host_name, (void)release;
    return false;
}

void system_read_kernel_symbols(struct buffer *out) {
    (void)out;
}

void system_read_kernel_build_id(struct buffer *raw) {
    (void)raw;
}

struct bytes system_vdso(void) {
    return NO_BYTES;
}
