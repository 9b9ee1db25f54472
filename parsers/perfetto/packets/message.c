/* Decodes messages by their protobuf-c descriptors. */
#include "parsers/perfetto/packets/message.h"

#include "parsers/load/stats.h"

DEFINE_STAT(packet_contents_malformed, STAT_ERROR,
            "Packets about the system that were skipped because they could not be decoded.",
            .advice = "The file is damaged, or its writer is at fault: record it again.");

static void *allocate(void *unused, size_t size) {
    (void)unused;
    return mem_alloc(1, size);
}

static void release(void *unused, void *block) {
    (void)unused;
    mem_free(block);
}

void *message_unpack(struct machine *machine, const ProtobufCMessageDescriptor *type,
                     struct bytes bytes) {
    ProtobufCAllocator allocator = {.alloc = allocate, .free = release};
    void *message =
        protobuf_c_message_unpack(type, &allocator, bytes.size, (const uint8_t *)bytes.data);
    if (!message)
        stats_count(machine, &stat_packet_contents_malformed);
    return message;
}

void message_free(void *message) {
    ProtobufCAllocator allocator = {.alloc = allocate, .free = release};
    if (message)
        protobuf_c_message_free_unpacked(message, &allocator);
}
