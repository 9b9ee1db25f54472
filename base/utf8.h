/* Text that SQL sees is always UTF-8. A file's is mended as it is interned or decoded. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include "base/buffer.h"

#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/* The size of the longest prefix that is UTF-8. */
size_t utf8_valid_size(struct bytes text);

/* `text` itself if it is UTF-8. Otherwise a copy in `scratch` with U+FFFD for each broken
 * character, as Unicode recommends and as Python and browsers do. */
struct bytes utf8_mend(struct bytes text, struct buffer *scratch);

#endif
