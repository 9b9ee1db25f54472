/* Bytes as text, in the alphabet of RFC 4648. */
#ifndef BASE_BASE64_H
#define BASE_BASE64_H

#include "base/buffer.h"

#define BASE64_ALPHABET "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

/* Appends the digits, with padding. */
void base64_append(struct buffer *text, struct bytes bytes);

#endif
