/* Packets that are rare enough to be decoded whole by protobuf-c, into the structs that protoc-c
 * makes from protos/perfetto/unpacked/:
 *
 *     static void read_uuid(const struct packet *packet, const Probe__TraceUuid *uuid) { ... }
 *     DEFINE_MESSAGE_HANDLER(trace_uuid, PACKET_TRACE_UUID, read, probe__trace_uuid, read_uuid);
 */
#ifndef PARSERS_PERFETTO_PACKETS_MESSAGE_H
#define PARSERS_PERFETTO_PACKETS_MESSAGE_H

#include <protobuf-c/protobuf-c.h>

#include "parsers/perfetto/packets/packet.h"

/* The decoded message, for message_free. NULL, and counted, if it is malformed. */
MUST_CHECK void *message_unpack(struct machine *machine, const ProtobufCMessageDescriptor *type,
                                struct bytes bytes);
void message_free(void *message);

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and designators. */

/* A member of a decoded message, or NULL_INT if it was absent. */
#define MESSAGE_OPTIONAL(message, member) \
    ((message)->has_##member ? (int64_t)(message)->member : NULL_INT)

/* `stage` is `read` or `parse`, as in struct packet_handler. */
#define DEFINE_MESSAGE_HANDLER(id, number, stage, type, function)                              \
    static void unpack_##id(const struct packet *packet) {                                     \
        void *message = message_unpack(packet->machine, &type##__descriptor, packet->payload); \
        if (message)                                                                           \
            function(packet, message);                                                         \
        message_free(message);                                                                 \
    }                                                                                          \
    DEFINE_PACKET_HANDLER(id, .field = (number), .stage = unpack_##id)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
