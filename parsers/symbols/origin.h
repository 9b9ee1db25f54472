/* What a recording says about a binary, beyond its row of stack_profile_mapping. */
#ifndef PARSERS_SYMBOLS_ORIGIN_H
#define PARSERS_SYMBOLS_ORIGIN_H

#include "base/bytes.h"

enum code_kind {
    CODE_NOT_LOOKED_UP,
    CODE_AT_ADDRESSES, /* a rel_pc is an address in the binary, as Perfetto's recorders give it */
    CODE_AT_OFFSETS,   /* a rel_pc is an offset in the file */
    CODE_JIT,
    CODE_KERNEL,
    CODE_KERNEL_MODULE,
};

enum recording_host {
    HOST_OTHER,
    HOST_UNKNOWN,
    HOST_THIS, /* it has this machine's name and kernel release */
};

struct code_origin {
    enum code_kind kind;
    enum recording_host host;
    /* Without a build id, the file at the recorded path serves if it is this inode, and has not
     * been written since the recording was. */
    uint64_t inode;
    int64_t recorded_ns;
    int64_t pid;     /* CODE_JIT: the process that wrote the code */
    row_id kernel;   /* the kernel's own mapping, for it and its modules; may be NO_ROW */
    uint64_t anchor; /* CODE_KERNEL: the address of the symbol that the mapping's name ends in */
};

/* A binary to look for. Its texts are NUL-terminated. */
struct wanted_binary {
    struct bytes path;
    struct bytes build_id; /* in hex; may be empty */
    struct code_origin origin;
    row_id first_mapping; /* the same for all mappings of this binary */
};

#endif
