/* C++ and Rust symbol names as they were written in the source. Thread-safe. */
#ifndef FUNCTIONS_TEXT_DEMANGLE_H
#define FUNCTIONS_TEXT_DEMANGLE_H

#include "base/buffer.h"

/* Appends the name to `out`. False, with `out` as it was, if it is not a mangled name, or is too
 * long before or after. */
bool demangle_name(struct bytes mangled, struct buffer *out);

#endif
