#include "parsers/perfetto/track_event/plain_event.h"

#include "parsers/perfetto/track_event/event_fields.h"

_Static_assert(sizeof(struct plain_event) == sizeof(struct packet_gist), "it is a gist");

/* False if the field makes the event other than plain. */
static ALWAYS_INLINE bool take_field(struct plain_event *plain, struct bytes event,
                                     struct bytes *rest) {
    uint64_t value;
    if (wire_take_varint(rest, TRACK_EVENT_TYPE, &value)) {
        plain->type = value & 3;
        return value <= EVENT_TYPE_INSTANT;
    }
    if (wire_take_varint(rest, TRACK_EVENT_NAME_IID, &value)) {
        plain->name_iid = (uint16_t)value;
        return value && value <= UINT16_MAX;
    }
    if (!plain->category_iid && wire_take_varint(rest, TRACK_EVENT_CATEGORY_IIDS, &value)) {
        plain->category_iid = (uint8_t)value;
        return value && value <= UINT8_MAX;
    }
    if (wire_take_varint(rest, TRACK_EVENT_TRACK_UUID, &value)) {
        plain->uuid = value;
        plain->names_track = true;
        return true;
    }
    if (!plain->unsettled_end)
        plain->unsettled_start = (uint16_t)(rest->data - event.data);
    struct wire_field field;
    if (!wire_next(rest, &field))
        return false;
    plain->unsettled_end = (uint16_t)(rest->data - event.data);
    return !(event_field_bit(field.number) &
             (EVENT_SETTLED_FIELDS | EVENT_BIT(TRACK_EVENT_LEGACY_EVENT)));
}

bool plain_event_skim(struct bytes event, struct packet_gist *gist) {
    struct plain_event plain = {0};
    for (struct bytes rest = event; rest.size;)
        if (!take_field(&plain, event, &rest))
            return false;
    memcpy(gist, &plain, sizeof plain);
    return true;
}
