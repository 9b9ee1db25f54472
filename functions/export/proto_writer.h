/* Appends protobuf fields to a buffer, for messages that are too many to build as structs first.
 *
 *     size_t packet = proto_begin(&out, TRACE_PACKET);
 *     proto_number(&out, PACKET_TIMESTAMP, ts);
 *     proto_end(&out, packet);
 */
#ifndef FUNCTIONS_EXPORT_PROTO_WRITER_H
#define FUNCTIONS_EXPORT_PROTO_WRITER_H

#include "base/buffer.h"

void proto_number(struct buffer *out, uint32_t field, int64_t number);
void proto_fixed64(struct buffer *out, uint32_t field, uint64_t bits);
/* Absent text is left out. */
void proto_text(struct buffer *out, uint32_t field, struct bytes text);

/* A nested message: proto_end takes what proto_begin gave. */
size_t proto_begin(struct buffer *out, uint32_t field);
void proto_end(struct buffer *out, size_t start);

#endif
