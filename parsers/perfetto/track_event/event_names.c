/* A track event's name and categories, which may be interned or spelled out. */
#include <inttypes.h>

#include "parsers/perfetto/track_event/event.h"
#include "protos/perfetto/packet.pb.h"

static string_id join_categories(const struct event *event) {
    struct sequence_state *state = event->context->state;
    struct trace *trace = state->machine->trace;
    struct buffer *text = &event->context->importer->writer.text;
    text->size = 0;
    uint64_t iid;
    for (struct wire_numbers iids = {event->whole, TRACK_EVENT_CATEGORY_IIDS};
         wire_next_number(&iids, &iid);) {
        string_id category = sequence_frequent_string(state, INTERNED_EVENT_CATEGORIES, iid);
        if (category)
            append_category(text, trace_text(trace, category));
    }
    WIRE_FOR_EACH (field, event->whole)
        if (field.number == TRACK_EVENT_CATEGORIES)
            append_category(text, field.bytes);
    return text->size ? trace_intern(trace, buffer_bytes(text)) : NULL_STRING;
}

static string_id category_of(const struct event *event) {
    const uint64_t both = EVENT_BIT(TRACK_EVENT_CATEGORY_IIDS) | EVENT_BIT(TRACK_EVENT_CATEGORIES);
    uint64_t present = event->fields.present & both;
    if (!present)
        return NULL_STRING;
    struct sequence_state *state = event->context->state;
    struct wire_field iid = event_get(event, TRACK_EVENT_CATEGORY_IIDS);
    if (UNLIKELY(present == both || (event->fields.repeated & both) || iid.bytes.data))
        return join_categories(event);
    if (!iid.number)
        return trace_intern(state->machine->trace, event_get(event, TRACK_EVENT_CATEGORIES).bytes);
    string_id category = sequence_frequent_string(state, INTERNED_EVENT_CATEGORIES, iid.value);
    return LIKELY(category)
               ? category
               : trace_intern_printf(state->machine->trace, "unknown(%" PRIu64 ")", iid.value);
}

bool event_find_names(struct event *event) {
    struct sequence_state *state = event->context->state;
    uint64_t iid = event_get(event, TRACK_EVENT_NAME_IID).value;
    if (!iid)
        iid = wire_find(event_get(event, TRACK_EVENT_LEGACY_EVENT).bytes, LEGACY_NAME_IID).value;
    event->slice.category = category_of(event);
    event->slice.name =
        iid ? sequence_frequent_string(state, INTERNED_EVENT_NAMES, iid)
            : trace_intern(state->machine->trace, event_get(event, TRACK_EVENT_NAME).bytes);
    return event->slice.name || !iid;
}
