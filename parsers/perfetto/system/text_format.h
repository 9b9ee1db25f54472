/* Protobuf's text format. */
#ifndef PARSERS_PERFETTO_SYSTEM_TEXT_FORMAT_H
#define PARSERS_PERFETTO_SYSTEM_TEXT_FORMAT_H

#include "base/buffer.h"
#include "parsers/input/descriptors.h"

/* Appends a message. A field that `type` lacks goes by its number. `type` must not contain itself,
 * as that is all that bounds the recursion. */
void text_format_append(struct buffer *text, const struct descriptor *type, struct bytes bytes);

#endif
