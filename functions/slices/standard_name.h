/* Android's slice names without the ids, paths and numbers that keep like slices from grouping. */
#ifndef FUNCTIONS_SLICES_STANDARD_NAME_H
#define FUNCTIONS_SLICES_STANDARD_NAME_H

#include "base/buffer.h"

/* The result is a constant, or lies in `name` or in `scratch`, whose contents are replaced. An
 * absent name stays absent. */
struct bytes android_standard_slice_name(struct bytes name, struct buffer *scratch);

#endif
