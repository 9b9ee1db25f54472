#include "parsers/perfetto/packets/packet_outline.h"

#include "protos/perfetto/packet.pb.h"

/* False if it is not a field of a usual packet's envelope. */
static ALWAYS_INLINE bool take_number(struct packet_outline *outline, uint64_t tag,
                                      uint64_t value) {
    if (tag == WIRE_TAG(PACKET_TIMESTAMP, WIRE_VARINT)) {
        outline->timestamp = max_int((int64_t)value, -INT64_MAX);
        outline->has_timestamp = true;
    } else if (tag == WIRE_TAG(PACKET_TRUSTED_PACKET_SEQUENCE_ID, WIRE_VARINT)) {
        outline->sequence_id = (uint32_t)value;
    } else if (tag == WIRE_TAG(PACKET_SEQUENCE_FLAGS, WIRE_VARINT) &&
               value == SEQUENCE_NEEDS_STATE) {
        outline->needs_state = true;
    } else if (tag == WIRE_TAG(PACKET_TRUSTED_PID, WIRE_VARINT)) {
        outline->trusted_pid = (int32_t)(uint32_t)value;
    } else if (tag == WIRE_TAG(PACKET_TIMESTAMP_CLOCK_ID, WIRE_VARINT) && value <= UINT8_MAX) {
        outline->clock_id = (uint8_t)value;
    } else {
        return tag == WIRE_TAG(PACKET_TRUSTED_UID, WIRE_VARINT);
    }
    return true;
}

/* The number of the field of data; 0 if the packet is not usual. */
static ALWAYS_INLINE uint16_t open_usual(struct bytes whole, struct packet_outline *outline) {
    uint16_t field = 0;
    const char *end = whole.data + whole.size;
    for (const char *at = whole.data; at < end;) {
        uint64_t tag = (uint8_t)*at;
        uint64_t value = 0;
        at = LIKELY(tag < 0x80) ? at + 1 : varint_read(at, end, &tag);
        if (UNLIKELY(!at || !(at = varint_read(at, end, &value))))
            return 0;
        if ((tag & 7) != WIRE_BYTES) {
            if (!take_number(outline, tag, value))
                return 0;
            continue;
        }
        if (field || value > (size_t)(end - at) || tag < 8 || tag >> 3 >= PACKET_FIELD_LIMIT)
            return 0;
        field = (uint16_t)(tag >> 3);
        outline->data_start = (uint16_t)(at - whole.data);
        outline->data_size = (uint16_t)value;
        at += value;
    }
    return field;
}

static packet_skimmer skimmer_of(uint32_t field) {
    REGISTRY_FOR_EACH (packet_handlers, entry)
        if ((*entry)->field == field && (*entry)->skim)
            return (*entry)->skim;
    return NULL;
}

void packet_outlines_make(struct bytes fields, struct packet_outlines *outlines) {
    uint32_t recent_field = 0;
    packet_skimmer skim = NULL;
    outlines->list.count = 0;
    for (struct bytes rest = fields;;) {
        struct wire_field packet = {TRACE_PACKET};
        if (UNLIKELY(!wire_take_bytes(&rest, TRACE_PACKET, &packet.bytes)) &&
            !wire_next(&rest, &packet))
            return;
        struct bytes whole = packet.bytes;
        if (UNLIKELY(packet.number != TRACE_PACKET || !whole.size))
            continue;
        if (UNLIKELY(!VEC_PUSH(&outlines->list,
                               (struct packet_outline){(uint32_t)(whole.data - fields.data),
                                                       (uint32_t)whole.size})))
            return;
        struct packet_outline *outline = VEC_LAST(&outlines->list);
        outline->field = whole.size <= UINT16_MAX ? open_usual(whole, outline) : 0;
        if (!outline->field)
            continue;
        if (UNLIKELY(outline->field != recent_field))
            skim = skimmer_of(recent_field = outline->field);
        outline->has_gist =
            skim && skim((struct bytes){whole.data + outline->data_start, outline->data_size},
                         &outline->gist);
    }
}
